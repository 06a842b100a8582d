"""A navmesh and the questions that it answers. Points are in Habitat's frame, in metres."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vlnce_lgk.files import atomic
from vlnce_lgk.geometry import Array, horizontal_length
from vlnce_lgk.navmesh import queries
from vlnce_lgk.navmesh.format import MAX_CORNERS, WALKABLE, Tile, encode, read

_MIN_POLYGON_AREA = 1e-5


class NavMesh:
    """Where a body can stand and walk, with habitat-sim's answers.

    `triangles` (T, 3, 3) is the surface and `area` its size in square metres, over all islands.
    `approximate` says that it stands in for a navmesh that Habitat would have baked differently.
    """

    def __init__(self, tile: Tile, approximate: bool = False) -> None:
        self.approximate = approximate
        self.settings = tile.settings
        self._tile = tile

        triangles, owners = _triangles(tile), tile.owners
        corners = triangles["corners"].astype(np.float64)
        sides = np.diff(corners, axis=1)
        areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
        polygons = _polygons(tile, np.bincount(owners, areas, len(tile.polygons)))
        enabled = polygons["island"][owners] >= 0
        self.triangles: Array = corners[enabled]
        self._areas = areas[enabled]
        self.area = float(self._areas.sum())

        frame = np.array([(tile.bounds, tile.boxes_per_metre, tile.climb)], queries.FRAME)
        self._arrays = (polygons, triangles, tile.nodes, frame)
        self._islands = polygons["island"]
        # Threads may share these: compiled code holds the interpreter's lock while it uses them.
        self._visits = np.zeros(len(polygons), queries.VISIT)
        self._queue = np.zeros(queries.MAX_SEARCHED, np.int32)

    @classmethod
    def load(cls, path: Path | str, approximate: bool = False) -> Self:
        return cls(read(Path(path)), approximate)

    def save(self, path: Path | str) -> None:
        """Write a version 2 file, which Habitat keeps for a body that its settings fit."""
        with atomic(Path(path)) as partial:
            partial.write_bytes(encode(self._tile))

    def geodesic(self, start: ArrayLike, end: ArrayLike) -> float:
        """The length of `path(start, end)`, infinite if there is none. Swapping the ends can change it."""
        return float(self._route(_points(start, end))[0][0])

    def geodesics(self, starts: ArrayLike, end: ArrayLike) -> Array:
        """`geodesic` (N,) from each of `starts` (N, 3)."""
        points = np.concatenate([np.reshape(starts, (-1, 3)), _points(end)], dtype=np.float32)
        return self._route(np.ascontiguousarray(points))[0]

    def path(self, start: ArrayLike, end: ArrayLike) -> Array | None:
        """The corners (K, 3) of Habitat's route, both ends included, or None if there is none."""
        path = self._route(_points(start, end))[1]
        return path.astype(np.float64) if len(path) else None

    def step(self, start: ArrayLike, target: ArrayLike, sliding: bool) -> Array:
        """Where (3,) a body that moves toward `target` ends, sliding along walls or stopping at them."""
        return np.array(queries.step(*self._arrays, self._queue, _points(start, target), bool(sliding)))

    def snap(self, point: ArrayLike) -> Array:
        """The nearest point (3,) of the navmesh within about 2 m across and 4 m up or down, else NaN."""
        return np.array(queries.locate(*self._arrays, _points(point))[1])

    def is_navigable(self, point: ArrayLike) -> bool:
        """Whether the navmesh passes within 1 cm across and 0.5 m up or down."""
        offset = self.snap(point) - np.asarray(point)
        return bool(abs(offset[1]) <= 0.5 and horizontal_length(offset) <= 0.01)

    def island(self, point: ArrayLike) -> int:
        """A number shared by the points that are connected; -1 if `point` cannot be snapped."""
        polygon = queries.locate(*self._arrays, _points(point))[0]
        return int(self._islands[polygon]) if polygon >= 0 else -1

    def random_points(self, rng: np.random.Generator, n: int) -> Array:
        """Points (n, 3) spread evenly over all islands."""
        chosen = self.triangles[rng.choice(len(self._areas), n, p=self._areas / self.area)]
        return np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), n), chosen)

    def _route(self, points: NDArray[np.float32]) -> tuple[Array, NDArray[np.float32]]:
        lengths, path = np.empty(len(points) - 1), np.empty((queries.MAX_CORRIDOR, 3), np.float32)
        count = queries.route(*self._arrays, self._visits, self._queue, points, lengths, path)
        return lengths, path[:count]


def components(count: int, first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.int32]:
    """The connected component (count,) of each node of a graph with edges from `first` to `second`."""
    edges = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(edges, directed=False)[1]


def _points(*points: ArrayLike) -> NDArray[np.float32]:
    return np.array(points, np.float32).reshape(len(points), 3)


def _triangles(tile: Tile) -> NDArray[Any]:
    polygons, details = tile.polygons[tile.owners], tile.details[tile.owners]
    local = tile.triangles["corners"].astype(np.int64)
    beyond = local - polygons["count"][:, None]
    shared = np.take_along_axis(polygons["vertices"], np.minimum(local, MAX_CORNERS - 1), axis=1)
    index = np.where(beyond < 0, shared, beyond + details["first_vertex"][:, None] + len(tile.vertices))
    triangles = np.zeros(len(local), queries.TRIANGLE)
    triangles["corners"] = np.concatenate([tile.vertices, tile.detail_vertices])[index]
    triangles["rim"] = tile.triangles["rim"][:, None] >> [0, 2, 4] & 1
    triangles["drawn"] = local >= np.roll(local, -1, axis=1)  # of an inner edge's two copies, this one
    return triangles


def _polygons(tile: Tile, areas: NDArray[Any]) -> NDArray[Any]:
    stored = tile.polygons
    slots = np.arange(MAX_CORNERS + 1)
    used = slots < stored["count"][:, None]
    across = np.where(used[:, :-1], stored["neighbours"].astype(np.int32) - 1, queries.WALL)
    walkable = stored["flags"] & WALKABLE > 0
    linked = (across >= 0) & walkable[:, None] & walkable[across]
    # As in Habitat, a polygon without area joins islands although no path may cross it.
    islands = components(len(stored), np.nonzero(linked)[0], across[linked])
    enabled = walkable & (areas >= _MIN_POLYGON_AREA)

    polygons = np.zeros(len(stored), queries.POLYGON)
    polygons["corners"] = tile.vertices[np.take_along_axis(stored["vertices"], slots * used, axis=1)]
    polygons["across"] = np.where((across < 0) | enabled[across], across, queries.DISABLED)
    polygons["count"] = stored["count"]
    polygons["island"] = np.where(enabled, islands, -1)
    polygons["first_triangle"] = tile.details["first_triangle"]
    polygons["end_triangle"] = tile.details["first_triangle"] + tile.details["triangles"]
    return polygons
