"""Where episodes took place: a scene's storeys and their walkable outline, found without rendering."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray

from vlnce_lgk.geometry import Array
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.graphs import NavGraph

_STOREY_GAP = 1.7
"""Metres within which two floors are one storey."""
_LEAST_FLOOR = 5.0
"""Square metres. Less is a table top or a landing."""
_FLOOR_PER_VIEWPOINT = 3.0


@dataclass(frozen=True, eq=False)
class Site:
    scene: Path | None
    """The glb file. Graph tasks run without one."""
    levels: Array
    """(S,) the height of each storey's positions, lowest first."""
    lines: list[list[Array]]
    """For each storey, lines (N, 3): the rings round its walkable floor, or the edges of its graph."""
    on_graph: bool = False
    """Positions on a graph are those of cameras, not of feet."""

    @classmethod
    def of_navmesh(cls, scene: Path | None, navmesh: NavMesh) -> Self:
        triangles = navmesh.triangles
        flat, centres = shapely.polygons(triangles[..., ::2]), triangles.mean(axis=1)
        _, islands = np.unique([navmesh.island(centre) for centre in centres], return_inverse=True)
        areas = np.bincount(islands, shapely.area(flat))
        floor = areas[islands] >= min(_LEAST_FLOOR, areas.max())
        flat, heights = flat[floor], centres[floor, 1]
        levels = _levels(heights, shapely.area(flat))
        storeys, lines = _nearest(levels, heights), []
        for storey, level in enumerate(levels):
            # Growing each triangle a little closes the seams that rounding leaves between them.
            joined = shapely.union_all(shapely.buffer(flat[storeys == storey], 0.01, quad_segs=1))
            rings = shapely.get_rings(shapely.get_parts(joined.simplify(0.03)))
            lines.append([np.insert(shapely.get_coordinates(ring), 1, level, axis=1) for ring in rings])
        return cls(scene, levels, lines)

    @classmethod
    def of_graph(cls, scene: Path | None, graph: NavGraph) -> Self:
        heights = graph.positions[:, 1]
        levels = _levels(heights, np.full(len(heights), _FLOOR_PER_VIEWPOINT))
        storeys = _nearest(levels, heights)
        lines: list[list[Array]] = [[] for _ in levels]
        for node, neighbours in enumerate(graph.neighbours):
            for other in neighbours[neighbours > node]:
                for storey in {storeys[node], storeys[other]}:
                    lines[storey].append(graph.positions[[node, other]])
        return cls(scene, levels, lines, on_graph=True)

    @classmethod
    def unknown(cls, positions: Array) -> Self:
        """A scene that is not on this machine, of which only some positions (N, 3) are known."""
        levels = _levels(positions[:, 1], np.ones(len(positions)))
        return cls(None, levels, [[] for _ in levels])

    def storeys(self, points: Array) -> NDArray[np.int64]:
        """The storey (...) of points (..., 3). A staircase is shared between its two."""
        return _nearest(self.levels, points[..., 1])


def _nearest(levels: Array, heights: Array) -> NDArray[np.int64]:
    return np.abs(np.subtract.outer(heights, levels)).argmin(axis=-1)


def _levels(heights: Array, areas: Array) -> Array:
    """The heights at which most of the floor lies."""
    heights, which = np.unique(heights.round(1), return_inverse=True)
    floor: Array = np.bincount(which, areas).astype(float)
    apart = np.abs(heights[:, None] - heights)
    levels: list[float] = []
    while (around := (apart < 0.25) @ floor * (floor > 0)).max() >= _LEAST_FLOOR or not levels:
        best = around.argmax()
        levels.append(np.average(heights, weights=(apart[best] < 0.25) * floor + 1e-12))
        floor = floor * (apart[best] >= _STOREY_GAP)
    return np.sort(levels)
