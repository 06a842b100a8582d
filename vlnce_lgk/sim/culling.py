"""Finds the triangles that a view can show, so that the driver is handed few others.

A software driver spends most of a large scene's time on triangles that end up hidden or between pixels.
Triangles are grouped into clusters of neighbours. Clusters, then single triangles, are dropped if they
lie outside the view, face away, cover no pixel's centre, or lie behind what has been drawn.

A view is a (3, 4) matrix from the world to (x, y, z): z is the depth, and the image spans x/z and y/z
from -1 to 1.
"""

import itertools
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

NEAR, FAR = 0.01, 1000.0
CLUSTER = 64
"""The most triangles in a cluster."""
TILE = 8
"""The side, in pixels, of the squares over which the farthest depth is kept."""

_SNAP = 0.01
"""Drivers move corners to a grid of 1/256 pixel, so a triangle can reach this much farther."""

_compiled = numba.njit(cache=True, nogil=True, fastmath={"contract", "arcp", "nsz"}, error_model="numpy")


class Clusters(NamedTuple):
    vertices: Floats
    """(V, 3)"""
    faces: NDArray[np.uint32]
    """(F, 3), cluster after cluster."""
    starts: Ints
    """(C + 1,) each cluster's first face."""
    boxes: Floats
    """(C, 6) centres and half sides."""
    materials: Ints
    """(C,)"""


class Sightings(NamedTuple):
    """Clusters as views see them."""

    views: Ints
    clusters: Ints
    bounds: Floats
    """(N, 5) left, right, bottom and top in the image, and the nearest depth."""

    def take(self, which: Ints) -> "Sightings":
        return Sightings(self.views[which], self.clusters[which], self.bounds.take(which, axis=0))


def cluster(vertices: Floats, faces: NDArray[np.uint32], materials: Ints) -> Clusters:
    """Group faces (F, 3) of one material (F,) that follow each other on a curve through space."""
    low = vertices.min(axis=0)
    side = max(float((vertices.max(axis=0) - low).max()), 1e-6)
    order = np.argsort(_curve_keys(vertices, faces, materials, low, side))
    faces, materials = faces.take(order, axis=0), materials[order]
    edges = [0, *(np.flatnonzero(np.diff(materials)) + 1), len(faces)]
    runs = [np.arange(first, last, CLUSTER) for first, last in itertools.pairwise(edges)]
    starts = np.concatenate([*runs, [len(faces)]])
    return Clusters(vertices, faces, starts, _boxes(vertices, faces, starts), materials[starts[:-1]])


def sight(clusters: Clusters, views: Floats) -> Sightings:
    """The clusters inside each of the views (V, 3, 4)."""
    room = len(views) * len(clusters.boxes)
    found = Sightings(np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, 5), np.float32))
    count = _sight(clusters.boxes, views, *found)
    return Sightings(found.views[:count], found.clusters[:count], found.bounds[:count])


class Horizon(NamedTuple):
    """How far one can see in each tile of each view, given what has been drawn."""

    tiles: Floats
    """(V, rows, columns), bottom row first."""
    width: int
    height: int

    @classmethod
    def open(cls, views: int, width: int, height: int) -> "Horizon":
        """Before anything is drawn."""
        return cls(np.full((views, -(-height // TILE), -(-width // TILE)), FAR, np.float32), width, height)

    def unhidden(self, sightings: Sightings) -> Sightings:
        keep = np.empty(len(sightings.views), np.bool_)
        _unhidden(sightings.views, sightings.bounds, *self, keep)
        return sightings.take(np.flatnonzero(keep))


def triangles(
    clusters: Clusters, sightings: Sightings, views: Floats, horizon: Horizon, width: int, height: int
) -> tuple[NDArray[np.uint32], Ints]:
    """The faces (F, 3) to draw in images of a size, and where each sighting's begin (N + 1,)."""
    faces = np.empty((len(sightings.views) * CLUSTER, 3), np.uint32)
    starts = np.zeros(len(sightings.views) + 1, np.int64)
    _triangles(*clusters[:3], *sightings[:2], views, *horizon, width, height, faces, starts)
    return faces[: starts[-1]], starts


@_compiled
def resolve(nearness: Floats, tiles: Floats, depth: Floats) -> None:
    """Turn 1/depth (V, H, W), bottom row first, into the horizon's tiles and an upright depth image."""
    views, height, width = nearness.shape
    least = np.empty(width, np.float32)
    for view in range(views):
        for row in range(tiles.shape[1]):
            least[:] = 1 / NEAR
            for y in range(row * TILE, min(row * TILE + TILE, height)):
                source, target = nearness[view, y], depth[view, height - 1 - y]
                for x in range(width):
                    least[x] = source[x] if source[x] < least[x] else least[x]
                    target[x] = np.float32(1) / source[x] if source[x] > 0 else np.float32(0)
            for column in range(tiles.shape[2]):
                lowest = least[column * TILE]
                for x in range(column * TILE, min(column * TILE + TILE, width)):
                    lowest = min(lowest, least[x])
                tiles[view, row, column] = 1 / max(lowest, 1 / FAR)


@_compiled
def _curve_keys(vertices: Floats, faces: Ints, materials: Ints, low: Floats, side: float) -> Ints:
    """The material, then the Morton code of the face's centre."""
    keys = np.empty(len(faces), np.int64)
    for face in range(len(faces)):
        key = materials[face] << 36
        for axis in range(3):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            centre = (np.float64(vertices[a, axis]) + vertices[b, axis] + vertices[c, axis]) / 3
            cell = int((centre - low[axis]) / side * 4095)
            for bit in range(12):
                key |= (cell >> bit & 1) << (3 * bit + axis)
        keys[face] = key
    return keys


@_compiled
def _boxes(vertices: Floats, faces: Ints, starts: Ints) -> Floats:
    boxes = np.empty((len(starts) - 1, 6), np.float32)
    for index in range(len(boxes)):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for face in range(starts[index], starts[index + 1]):
                for corner in range(3):
                    value = vertices[faces[face, corner], axis]
                    low, high = min(low, value), max(high, value)
            boxes[index, axis], boxes[index, axis + 3] = (low + high) / 2, (high - low) / 2 + 1e-4
    return boxes


@_compiled
def _project(view: Floats, points: Floats, index: int) -> tuple[float, float, float]:
    x, y, z = points[index, 0], points[index, 1], points[index, 2]
    return (
        view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3],
        view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3],
        view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3],
    )


@_compiled
def _span(centre: float, reach: float, near: float, far: float) -> tuple[float, float]:
    """The part of the image, along one axis, that holds centre +- reach at depths from near to far."""
    low, high = centre - reach, centre + reach
    return max(low / (far if low > 0 else near), -1.0), min(high / (near if high > 0 else far), 1.0)


@_compiled
def _sight(boxes: Floats, views: Floats, seen_by: Ints, seen: Ints, bounds: Floats) -> int:
    count = 0
    for index in range(len(views)):
        view = views[index]
        for box in range(len(boxes)):
            x, y, z = _project(view, boxes, box)
            a, b, c = boxes[box, 3], boxes[box, 4], boxes[box, 5]
            dx = abs(view[0, 0]) * a + abs(view[0, 1]) * b + abs(view[0, 2]) * c
            dy = abs(view[1, 0]) * a + abs(view[1, 1]) * b + abs(view[1, 2]) * c
            dz = abs(view[2, 0]) * a + abs(view[2, 1]) * b + abs(view[2, 2]) * c
            near, far = max(z - dz, NEAR), z + dz
            if far > NEAR and abs(x) - dx < far and abs(y) - dy < far:
                seen_by[count], seen[count], bounds[count, 4] = index, box, near
                bounds[count, 0], bounds[count, 1] = _span(x, dx, near, far)
                bounds[count, 2], bounds[count, 3] = _span(y, dy, near, far)
                count += 1
    return count


@_compiled
def _shows(tiles: Floats, view: int, width: int, height: int, bounds: tuple[float, ...]) -> bool:
    """Whether anything within a pixel of the bounds is as far as their nearest depth.

    The extra pixel lets a horizon serve an image of another size, whose pixels' centres lie elsewhere.
    """
    left, right, bottom, top, near = bounds
    # The margin covers the rounding of the depth buffer, which grows with the square of the depth.
    near -= 1e-3 + 2e-5 * near * near
    first = int(max(0.0, (left + 1) * width / 2 - 1)) // TILE
    last = int(min(width - 1.0, (right + 1) * width / 2 + 1)) // TILE
    lowest = int(max(0.0, (bottom + 1) * height / 2 - 1)) // TILE
    highest = int(min(height - 1.0, (top + 1) * height / 2 + 1)) // TILE
    for row in range(lowest, highest + 1):
        for column in range(first, last + 1):
            if tiles[view, row, column] >= near:
                return True
    return False


@_compiled
def _unhidden(
    views: Ints, bounds: Floats, tiles: Floats, width: int, height: int, keep: NDArray[np.bool_]
) -> None:
    for i in range(len(views)):
        row = bounds[i, 0], bounds[i, 1], bounds[i, 2], bounds[i, 3], bounds[i, 4]
        keep[i] = _shows(tiles, views[i], width, height, row)


@_compiled
def _holds_centre(low: float, high: float, pixels: int) -> bool:
    """Whether a pixel's centre lies between two image coordinates."""
    half = pixels / 2
    return np.ceil(low * half + (half - 0.5 - _SNAP)) <= high * half + (half - 0.5 + _SNAP)


@_compiled
def _triangles(
    vertices: Floats,
    faces: Ints,
    firsts: Ints,
    seen_by: Ints,
    seen: Ints,
    views: Floats,
    tiles: Floats,
    horizon_width: int,
    horizon_height: int,
    width: int,
    height: int,
    kept: Ints,
    starts: Ints,
) -> None:
    count = 0
    for index in range(len(seen)):
        view = views[seen_by[index]]
        for face in range(firsts[seen[index]], firsts[seen[index] + 1]):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            ax, ay, az = _project(view, vertices, a)
            bx, by, bz = _project(view, vertices, b)
            cx, cy, cz = _project(view, vertices, c)
            near = min(az, bz, cz)
            if near > NEAR:
                ax, ay, bx, by, cx, cy = ax / az, ay / az, bx / bz, by / bz, cx / cz, cy / cz
                left, right = max(min(ax, bx, cx), np.float32(-1)), min(max(ax, bx, cx), np.float32(1))
                bottom, top = max(min(ay, by, cy), np.float32(-1)), min(max(ay, by, cy), np.float32(1))
                # Snapping can turn a sliver over, and its neighbours then leave its pixels to it.
                slack = (right - left + top - bottom) * (4 * _SNAP / min(width, height))
                faces_us = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax) > -slack
                if not (faces_us & _holds_centre(left, right, width) & _holds_centre(bottom, top, height)):
                    continue
                bounds = left, right, bottom, top, near
                if not _shows(tiles, seen_by[index], horizon_width, horizon_height, bounds):
                    continue
            elif max(az, bz, cz) < NEAR:
                continue
            kept[count, 0], kept[count, 1], kept[count, 2] = a, b, c
            count += 1
        starts[index + 1] = count
