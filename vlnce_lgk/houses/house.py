"""Builds one house from its name: the glb, a navmesh for each body, and the truth."""

import hashlib
import itertools
import math
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from vlnce_lgk.files import atomic, write_json
from vlnce_lgk.geometry import Array, from_matterport, heading_of, horizontal_length, to_matterport, wrap
from vlnce_lgk.houses.furnish import Piece, furnish
from vlnce_lgk.houses.furniture import KINDS
from vlnce_lgk.houses.furniture.kinds import Rng, pick
from vlnce_lgk.houses.graph import lay_graph
from vlnce_lgk.houses.plan import CEILING, LAYOUTS, STOREY, Layout, Plan, UnusableError
from vlnce_lgk.houses.shading import build_glb
from vlnce_lgk.houses.sight import shares_in_sight
from vlnce_lgk.houses.truth import STAIRS, Furniture, House, Node, Room, scene_path, turned
from vlnce_lgk.navmesh.bake import bake
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.scene import load_geometry
from vlnce_lgk.tasks.episodes import ContinuousTask
from vlnce_lgk.tasks.records import Point
from vlnce_lgk.tasks.settings import task_settings

DESIGN = 1
"""Part of every house's name. Raise it when a seed gives other scenes, so that no cache goes stale."""

NAVMESHES: dict[ContinuousTask, str] = {"r2r-ce": ".navmesh", "rxr-ce": ".rxr.navmesh"}


def scan_name(split: str, seed: int, index: int) -> str:
    """A house's name, which is also its seed."""
    return hashlib.sha256(f"{DESIGN} {split} {seed} {index}".encode()).hexdigest()[:12]


def eyes(positions: Array) -> Array:
    """The camera centres (..., 3) above nodes."""
    return positions + np.array([0, task_settings("r2r-ce").rgb.mount_height, 0])


def _box(box: Array) -> tuple[Point, Point]:
    low, high = np.sort(from_matterport(box), axis=0).round(3).tolist()
    return tuple(low), tuple(high)


def _rooms(plan: Plan) -> list[Room]:
    rooms = [
        Room(
            kind=room.kind, storey=room.storey, box=_box(np.c_[room.area, (room.floor, room.floor + CEILING)])
        )
        for room in plan.rooms
    ]
    if plan.stairs:
        rooms.append(Room(kind=STAIRS, storey=0, box=_box(np.c_[plan.stairs.area(), (0, STOREY + CEILING)])))
    return rooms


def _heading(direction: Array, yaw: float) -> float:
    return round(wrap(yaw + heading_of(from_matterport(direction)).item()), 4)


def _furniture(piece: Piece, yaw: float) -> Furniture:
    colour, material = ("", "") if KINDS[piece.kind].plain else (piece.colour, piece.material)
    return Furniture(
        kind=piece.kind,
        colour=colour,
        material=material,
        shape=piece.shape,
        room=piece.room,
        facing=_heading(piece.front, yaw),
        box=_box(piece.box),
    )


def _walks_straight(navmesh: NavMesh, start: Array, end: Array) -> bool:
    miss = navmesh.step(navmesh.snap(start), end, sliding=False) - end
    return bool(horizontal_length(miss) < 0.01 and abs(miss[1]) < 0.5)


def _draw(rng: Rng, layout: Layout, scene: Path) -> House:
    plan = layout(rng)
    pieces = furnish(rng, plan)
    spots, edges = lay_graph(rng, plan, pieces)
    # Habitat's step without sliding sticks to navmesh edges far more often when they follow its axes.
    yaw = round(rng.integers(4) * math.pi / 2 + rng.uniform(0.15, math.pi / 2 - 0.15), 4)
    scene.write_bytes(build_glb(rng, plan, pieces, yaw))
    vertices, faces = load_geometry(scene)
    navmeshes = []
    for task, suffix in NAVMESHES.items():
        navmeshes.append(bake(vertices, faces, task_settings(task).height, task_settings(task).radius))
        navmeshes[-1].save(scene.with_suffix(suffix))

    points = turned(from_matterport([spot.point for spot in spots]), yaw)
    positions = np.array([navmeshes[0].snap(point) for point in points]).round(4)
    neighbours: list[list[int]] = [[] for _ in spots]
    joined = DisjointSet(range(len(spots)))
    for i, j in edges:
        ways = itertools.product(navmeshes, ([i, j], [j, i]))
        if all(_walks_straight(navmesh, *positions[ends]) for navmesh, ends in ways):
            neighbours[i].append(j)
            neighbours[j].append(i)
            joined.merge(i, j)
    if joined.n_subsets > 1:
        raise UnusableError

    shares = shares_in_sight(plan, pieces, to_matterport(eyes(turned(positions, -yaw)))).round(2)
    nodes = [
        Node(
            id=f"v{index:03d}",
            position=positions[index].tolist(),
            rooms=list(spot.rooms),
            through=None if spot.through is None else _heading(spot.through, yaw),
            neighbours=sorted(neighbours[index]),
            sees={piece: share for piece, share in enumerate(shares[index].tolist()) if share},
        )
        for index, spot in enumerate(spots)
    ]
    return House(
        scan=scene.stem,
        yaw=yaw,
        rooms=_rooms(plan),
        furniture=[_furniture(piece, yaw) for piece in pieces],
        nodes=nodes,
    )


def build_house(root: Path, scan: str) -> None:
    """Write the scene's folder, whole or not at all."""
    scene, seed = scene_path(root, scan), int(scan, 16)
    # Chosen once, or the layouts that fail more often would become rare.
    layout = pick(np.random.default_rng(seed), LAYOUTS)
    with atomic(scene.parent) as folder:
        folder.mkdir()
        for attempt in itertools.count(1):
            try:
                house = _draw(np.random.default_rng([seed, attempt]), layout, folder / scene.name)
            except UnusableError:
                continue
            write_json((folder / scene.name).with_suffix(".house.json"), house.model_dump())
            return
