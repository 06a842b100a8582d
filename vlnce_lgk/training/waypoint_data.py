"""Depth panoramas with their true waypoints, from a navmesh alone or from a Habitat-adapted graph."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vlnce_lgk.errors import BadFileError, MismatchError
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import Array, Pose, forward, heading_of, horizontal_length
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.continuous import require_scenes
from vlnce_lgk.tasks.loading import load_dataset
from vlnce_lgk.tasks.records import Id, Point, Record, parse, some
from vlnce_lgk.tasks.settings import task_settings
from vlnce_lgk.training.waypoint_config import PanoramaConfig
from waypoint.base import Depth
from waypoint.heatmap import ROW_ANGLES, ROWS

_STRIDE = 0.25
_LONGEST_WALK = 4.5
_SHORTEST, _LONGEST = 0.75, 2.25
"""How far from the agent the navmesh's waypoints lie."""
_APART = round(ROWS * 50 / 360)
_OFF_NAVMESH = 0.5

Station = tuple[Array, Array | None]
"""A position (3,), and its graph's neighbours (N, 3) if it has a graph."""


@dataclass(frozen=True, eq=False)
class Sample:
    pose: Pose
    depth: Depth
    walkable: Array
    """(ROWS,) metres that a straight walk covers along each row of the heatmap."""
    angles: Array
    """(N,) of the true waypoints, to the left."""
    distances: Array
    """(N,)"""


class _Edge(Record):
    nodes: tuple[Id, Id]


class _Graph(Record):
    nodes: dict[Id, Point]
    edges: dict[Id, _Edge]


def straight_walk(navmesh: NavMesh, start: Array, heading: float, length: float) -> float:
    """How many of `length` metres a body covers before it touches anything."""
    position, direction, covered = start, forward(heading), 0.0
    while covered < length:
        stride = min(_STRIDE, length - covered)
        end = navmesh.step(position, position + stride * direction, False)
        if (moved := float((end - position) @ direction)) < stride - 1e-3:
            return covered + max(moved, 0.0)
        position, covered = end, covered + stride
    return length


def navmesh_waypoints(walkable: Array) -> tuple[Array, Array]:
    """Angles and distances of waypoints along the longest straight walks that lie 50 degrees apart."""
    # Smoothing moves each waypoint to the middle of its opening.
    promise = np.where(walkable >= _SHORTEST + _STRIDE, gaussian_filter1d(walkable, 2, mode="wrap"), 0)
    rows = []
    while promise.any():
        rows.append(row := int(promise.argmax()))
        promise[np.arange(row - _APART, row + _APART + 1) % ROWS] = 0
    return ROW_ANGLES[rows], np.minimum(walkable[rows] - _STRIDE, _LONGEST)


def read_graphs(path: Path) -> dict[str, list[Station]]:
    """Each scan's nodes that have an edge, from a file in the layout of Hong et al.'s adapted graphs."""
    graphs = parse(path, read_json(path), dict[str, _Graph], "a file of Habitat-adapted graphs", "scan")
    stations: dict[str, list[Station]] = {}
    for scan, graph in graphs.items():
        neighbours = defaultdict(set)
        for name, edge in graph.edges.items():
            if unknown := [node for node in edge.nodes if node not in graph.nodes]:
                raise BadFileError(
                    f"{path}, scan {scan}: edge {name} ends at {unknown[0]}, which is no node."
                )
            for node, other in (edge.nodes, edge.nodes[::-1]):
                neighbours[node].add(graph.nodes[other])
        stations[scan] = [
            (np.array(graph.nodes[n]), np.array(sorted(neighbours[n]))) for n in sorted(neighbours)
        ]
    return stations


class Panoramas:
    """A split's samples. Those of a scene depend only on it and the config."""

    def __init__(self, config: PanoramaConfig) -> None:
        self.config, self.settings = config, task_settings(config.task, "panoramic")
        self.dataset = load_dataset(config.task, config.data, config.split)
        require_scenes(self.dataset.episodes)
        self._starts: dict[Path, list[Array]] = defaultdict(list)
        for episode in self.dataset.episodes:
            self._starts[episode.scene].append(episode.start.position)
        self.scenes = sorted(self._starts)
        self._graphs = None if config.graphs is None else read_graphs(config.graphs)
        if self._graphs is not None and (
            lacking := [s.stem for s in self.scenes if not self._graphs.get(s.stem)]
        ):
            raise MismatchError(
                f"{config.graphs} has no graph of {some(lacking)}. Give {config.split}'s file."
            )

    def of(self, scene: Path) -> Iterator[tuple[Sample, NavMesh]]:
        rng = np.random.default_rng([self.config.seed, zlib.crc32(scene.stem.encode())])
        with closing(make_simulator(self.config.sim, self.settings, self.config.up)) as simulator:
            simulator.load(scene)
            navmesh = simulator.navmesh
            for position, neighbours in self._stations(scene, navmesh, rng):
                pose = Pose(position, rng.uniform(-math.pi, math.pi))
                depth = simulator.observe(pose, Sensing.DEPTH).depth
                assert depth is not None
                headings = pose.heading + ROW_ANGLES
                walkable = np.array([straight_walk(navmesh, position, h, _LONGEST_WALK) for h in headings])
                if neighbours is None:
                    angles, distances = navmesh_waypoints(walkable)
                else:
                    angles = heading_of(neighbours - position) - pose.heading
                    distances = horizontal_length(neighbours - position)
                yield Sample(pose, depth, walkable, angles, distances), navmesh

    def _stations(self, scene: Path, navmesh: NavMesh, rng: np.random.Generator) -> list[Station]:
        count = self.config.panoramas
        found: list[Station]
        if self._graphs is None:
            # Table tops and roofs are on the navmesh too, but no episode starts there.
            islands = {navmesh.island(start) for start in self._starts[scene]}
            found = [
                (p, None)
                for p in navmesh.random_points(rng, 20 * count + 200)
                if navmesh.island(p) in islands
            ]
        else:
            nodes = self._graphs[scene.stem]
            found = [
                (snapped, neighbours)
                for position, neighbours in (nodes[index] for index in rng.permutation(len(nodes)))
                if np.linalg.norm((snapped := navmesh.snap(position)) - position) < _OFF_NAVMESH
            ]
        if not found:
            source = self.config.graphs or f"the split {self.config.split}"
            raise MismatchError(f"No position in {source} lies on the navmesh of {scene}.")
        return found[:count]
