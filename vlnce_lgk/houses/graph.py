"""Lays a navigation graph over a furnished plan: nodes in doorways, on stairs and spread through rooms."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from scipy.sparse.csgraph import connected_components

from vlnce_lgk.geometry import Array
from vlnce_lgk.houses.furnish import Piece
from vlnce_lgk.houses.furniture.kinds import Rng
from vlnce_lgk.houses.plan import RUN, STOREY, Plan, Stairs, UnusableError
from vlnce_lgk.houses.shell import wall_boxes

SPACING = 1.5
"""No two nodes of a room are nearer than this, in metres."""

_CELL = 0.05
_LONGEST_EDGE = 3.3
_EDGE_CLEARANCE, _NODE_CLEARANCE = 0.3, 0.48
_LANDING = 0.75
_TRIES = 6


@dataclass(frozen=True, eq=False)
class Spot:
    """A node's place on the floor (3,), Z-up. The stairs are the room after the plan's last."""

    point: Array
    rooms: tuple[int, ...]
    through: Array | None = None
    """For a doorway, the direction (3,) from its first room to its second."""


def _clearance(plan: Plan, pieces: list[Piece], index: int) -> Array:
    """Metres from each cell of the plan to the nearest obstacle of one room."""
    areas = [box[:, :2] for _, _, box in wall_boxes(plan, index) if box[0, 2] == plan.rooms[index].floor]
    areas += [piece.box[:, :2] for piece in pieces if piece.room == index and piece.stands]
    if stairs := plan.stairs_in(index):
        areas.append(stairs.area(0.08) + np.array([(0, 0), (0.08, 0)]))
    free = np.ones(_cells(plan.size) + 1, bool)
    for (x0, y0), (x1, y1) in _cells(np.array(areas)).clip(0):
        free[x0 : x1 + 1, y0 : y1 + 1] = False
    return distance_transform_edt(free) * _CELL


def _cells(points: Array) -> NDArray[np.int64]:
    return np.rint(points / _CELL).astype(np.int64)


def _open(clearance: Array, starts: Array, ends: Array) -> NDArray[np.bool_]:
    """Whether each of `starts` (S, 2) may have an edge to each of `ends` (E, 2)."""
    offsets = ends - starts[:, None]
    cells = _cells(starts[:, None, None] + offsets[:, :, None] * np.linspace(0, 1, 25)[:, None])
    clear = clearance[cells[..., 0], cells[..., 1]].min(-1) >= _EDGE_CLEARANCE
    return clear & (np.linalg.norm(offsets, axis=-1) <= _LONGEST_EDGE)


def _scatter(rng: Rng, clearance: Array, places: Array, fixed: Array) -> Array:
    """`fixed` (F, 2), then as many of `places` (P, 2) as fit, each a walk of at most 2.5 m from another."""
    points = fixed
    spacing = rng.uniform(SPACING + 0.01, 1.75)
    appeal = clearance[tuple(_cells(places).T)].clip(0, 0.8) + rng.uniform(0, 0.25, len(places))
    while True:
        gaps = np.linalg.norm(places[:, None] - points, axis=-1).min(1)
        options = np.flatnonzero((gaps >= spacing) & (gaps <= 2.5))
        options = options[np.argsort(-appeal[options], kind="stable")[:40]]
        options = options[_open(clearance, places[options], points).any(1)]
        if not len(options):
            return points
        points = np.concatenate([points, places[options[:1]]])


def _fill_room(rng: Rng, clearance: Array, area: Array, fixed: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Points (N, 2), starting with `fixed`, and edges (N, N): the richest of a few connected graphs."""
    axes = [np.arange(low + 0.5, high - 0.5, 0.15) for low, high in area.T]
    places = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    places = places[clearance[tuple(_cells(places).T)] >= _NODE_CLEARANCE]
    graphs = []
    for _ in range(_TRIES):
        points = _scatter(rng, clearance, places, fixed)
        edges = _open(clearance, points, points)
        edges &= edges.T
        if len(points) > len(fixed) and connected_components(edges)[0] == 1:
            graphs.append((points, edges))
    if not graphs:
        raise UnusableError
    return max(graphs, key=lambda graph: graph[1].sum())


def _stair_spots(stairs: Stairs, room: int) -> list[Spot]:
    """From the lower landing to the upper one."""
    x, up = stairs.area()[:, 0].mean(), np.array([0, stairs.direction, 0.0])
    points = [
        np.array([x, stairs.foot + stairs.direction * along, STOREY * np.clip(along / RUN, 0, 1)])
        for along in np.linspace(-_LANDING, RUN + _LANDING, 4)
    ]
    foot, head = Spot(points[0], (stairs.rooms[0], room), up), Spot(points[3], (room, stairs.rooms[1]), up)
    return [foot, Spot(points[1], (room,)), Spot(points[2], (room,)), head]


def lay_graph(rng: Rng, plan: Plan, pieces: list[Piece]) -> tuple[list[Spot], list[tuple[int, int]]]:
    """Nodes, and the pairs of them between which the plan leaves a straight way free."""
    spots = _stair_spots(plan.stairs, len(plan.rooms)) if plan.stairs else []
    edges = list(itertools.pairwise(range(len(spots))))
    for door in plan.doors:
        point = np.append(door.centre, plan.rooms[door.rooms[0]].floor)
        spots.append(Spot(point, door.rooms, np.eye(3)[door.axis]))
    for index, room in enumerate(plan.rooms):
        members = [number for number, spot in enumerate(spots) if index in spot.rooms]
        fixed = np.array([spots[number].point[:2] for number in members])
        points, joined = _fill_room(rng, _clearance(plan, pieces, index), room.area, fixed)
        for point in points[len(fixed) :]:
            members.append(len(spots))
            spots.append(Spot(np.append(point, room.floor), (index,)))
        edges += [(members[i], members[j]) for i, j in np.argwhere(np.triu(joined, 1))]
    return spots, edges
