"""Finds the triangles that a view can show, so that the driver is handed few others.

A software driver spends most of a large scene's time on triangles that end up hidden or between pixels.
Clusters, then single triangles, are dropped if they lie outside the view, face away, cover no pixel's
centre, or lie behind what has been drawn.

A view is a (3, 4) matrix from the world to (x, y, z): z is the depth, and the image spans x/z and y/z
from -1 to 1. Bounds are a rectangle in those coordinates (left, right, bottom, top), then the least depth.
"""

from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.sim.clusters import MOST_FACES, Clusters, Faces, Floats, Ints

Real = Any
"""A single-precision number inside compiled code."""

NEAR, FAR = 0.01, 1000.0
"""Habitat's clipping planes, in metres."""
TILE = 4
"""The side, in pixels, of the squares over which the farthest depth is kept."""

# A Python number would turn the kernels' arithmetic to double precision, and halve their vector width.
_ONE: Real = np.float32(1)
_HALF: Real = np.float32(0.5)
_NEAR: Real = np.float32(NEAR)
_SNAP: Real = np.float32(0.01)
"""Drivers move corners to a grid of 1/256 pixel, so a triangle can reach this much farther."""
_EMPTY = np.uint32(0xFFFFFF00)
_CREASE = np.float32(1.05)
"""A room's corner that falls between two pixels is a little farther than either, and is no crack."""

_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class Sightings(NamedTuple):
    """Clusters as views see them."""

    views: Ints
    clusters: Ints
    bounds: Floats
    """(N, 6): the bounds, then the depth of the centre."""

    def take(self, which: Ints) -> "Sightings":
        return Sightings(self.views[which], self.clusters[which], self.bounds.take(which, axis=0))


class Horizon(NamedTuple):
    """How far one can see in each tile of each view, given what has been drawn."""

    tiles: Floats
    """(V, rows, columns), bottom row first."""
    width: int
    height: int

    @classmethod
    def clear(cls, views: int, width: int, height: int) -> Self:
        """Before anything is drawn."""
        return cls(np.full((views, -(-height // TILE), -(-width // TILE)), FAR, np.float32), width, height)

    def unhidden(self, sightings: Sightings) -> Sightings:
        keep = np.empty(len(sightings.views), np.bool_)
        _unhidden(sightings.views, sightings.bounds, self, keep)
        return sightings.take(np.flatnonzero(keep))

    def cracks(self, buffer: NDArray[np.uint32]) -> "Horizon":
        """Open only where depth buffers (V, H, W) of another size see well past this horizon.

        Their pixels then look through a gap that falls between ours, and what is behind it was dropped.
        """
        opened = np.zeros_like(self.tiles)
        _cracks(buffer, self, opened)
        return self._replace(tiles=opened)


def sight(clusters: Clusters, views: Floats) -> Sightings:
    """The clusters inside each of the views (V, 3, 4)."""
    room = len(views) * len(clusters.materials)
    found = Sightings(np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, 6), np.float32))
    count = _sight(clusters.boxes, views, found)
    return Sightings(found.views[:count], found.clusters[:count], found.bounds[:count])


def triangles(
    clusters: Clusters, sightings: Sightings, views: Floats, horizon: Horizon, width: int, height: int
) -> tuple[Faces, Ints]:
    """The faces (F, 3) to draw in images of a size, and where each sighting's begin (N + 1,)."""
    faces = np.empty((len(sightings.views) * MOST_FACES, 3), np.uint32)
    starts = np.zeros(len(sightings.views) + 1, np.int64)
    _triangles(clusters, sightings, views, horizon, width, height, faces, starts)
    return faces[: starts[-1]], starts


@_compiled
def resolve(buffer: NDArray[np.uint32], tiles: Floats, depth: Floats) -> None:
    """Turn depth buffers (V, H, W), bottom row first, into the horizon's tiles and upright images."""
    views, height, width = buffer.shape
    farthest = np.zeros(tiles.shape[2] * TILE, np.float32)
    for view in range(views):
        for row in range(tiles.shape[1]):
            for x in range(width):
                farthest[x] = 0
            for y in range(row * TILE, min(row * TILE + TILE, height)):
                for x in range(width):
                    metres = _ONE / _nearness(buffer[view, y, x])
                    farthest[x] = max(farthest[x], metres)
                    depth[view, height - 1 - y, x] = metres if buffer[view, y, x] < _EMPTY else np.float32(0)
            for column in range(tiles.shape[2]):
                most = np.float32(0)
                for x in range(TILE):
                    most = max(most, farthest[np.uint32(column * TILE + x)])
                tiles[view, row, column] = most


@_compiled
def _nearness(stored: np.uint32) -> np.float32:
    """One over the depth, from a 24-bit depth buffer's value in the high bits."""
    steps = np.int32(0xFFFFFF - (stored >> 8))
    return np.float32(steps) * np.float32((1 / NEAR - 1 / FAR) / 0xFFFFFF) + np.float32(1 / FAR)


@_compiled
def _project(view: tuple[Real, ...], x: Real, y: Real, z: Real) -> tuple[Real, Real, Real]:
    return (
        view[0] * x + view[1] * y + view[2] * z + view[3],
        view[4] * x + view[5] * y + view[6] * z + view[7],
        view[8] * x + view[9] * y + view[10] * z + view[11],
    )


@_compiled
def _numbers(views: Floats, index: int) -> tuple[Real, ...]:
    """A view as a tuple, which stays in registers."""
    x, y, z = views[index, 0], views[index, 1], views[index, 2]
    return x[0], x[1], x[2], x[3], y[0], y[1], y[2], y[3], z[0], z[1], z[2], z[3]


@_compiled
def _span(centre: Real, reach: Real, near: Real, far: Real) -> tuple[Real, Real]:
    """The part of the image, along one axis, that holds centre +- reach at depths from near to far."""
    low, high = centre - reach, centre + reach
    return max(min(low / far, low / near), -_ONE), min(max(high / far, high / near), _ONE)


@_compiled
def _sight(boxes: Floats, views: Floats, found: Sightings) -> int:
    seen_by, seen, bounds = found
    count = 0
    for index in range(len(views)):
        view = _numbers(views, index)
        for box in range(boxes.shape[1]):
            x, y, z = _project(view, boxes[0, box], boxes[1, box], boxes[2, box])
            a, b, c = boxes[3, box], boxes[4, box], boxes[5, box]
            dx = abs(view[0]) * a + abs(view[1]) * b + abs(view[2]) * c
            dy = abs(view[4]) * a + abs(view[5]) * b + abs(view[6]) * c
            dz = abs(view[8]) * a + abs(view[9]) * b + abs(view[10]) * c
            near, far = max(z - dz, _NEAR), z + dz
            if far > max(_NEAR, abs(x) - dx, abs(y) - dy):
                seen_by[count], seen[count], bounds[count, 4], bounds[count, 5] = index, box, near, z
                bounds[count, 0], bounds[count, 1] = _span(x, dx, near, far)
                bounds[count, 2], bounds[count, 3] = _span(y, dy, near, far)
                count += 1
    return count


@_compiled
def _tiles(low: Real, high: Real, pixels: int) -> range:
    """The tiles within a pixel of a span.

    The extra pixel lets a horizon serve an image of another size, whose pixels' centres lie elsewhere.
    """
    first, last = int((low + _ONE) * pixels * _HALF) - 1, int((high + _ONE) * pixels * _HALF) + 1
    return range(max(first, 0) // TILE, min(last, pixels - 1) // TILE + 1)


@numba.njit(inline="always")
def _shows(tiles: Floats, view: int, width: int, height: int, bounds: tuple[Real, ...]) -> bool:
    """Whether one can see as far as the bounds' least depth anywhere in them."""
    left, right, bottom, top, near = bounds
    # The margin covers the rounding of the depth buffer, which grows with the square of the depth.
    near -= 1e-3 + 2e-5 * near * near
    shows = False
    for row in _tiles(bottom, top, height):
        for column in _tiles(left, right, width):
            shows |= tiles[view, np.uint32(row), np.uint32(column)] >= near
        if shows:
            break
    return shows


@_compiled
def _unhidden(views: Ints, bounds: Floats, horizon: Horizon, keep: NDArray[np.bool_]) -> None:
    tiles, width, height = horizon
    for i in range(len(views)):
        row = bounds[i, 0], bounds[i, 1], bounds[i, 2], bounds[i, 3], bounds[i, 4]
        keep[i] = _shows(tiles, views[i], width, height, row)


@_compiled
def _cracks(buffer: NDArray[np.uint32], horizon: Horizon, opened: Floats) -> None:
    tiles, horizon_width, horizon_height = horizon
    views, height, width = buffer.shape
    columns, limits = np.empty(width, np.uint32), np.empty(width, np.float32)
    for x in range(width):
        columns[x] = (2 * x + 1) * horizon_width // (2 * width * TILE)
    for view in range(views):
        row = -1
        for y in range(height):
            before, row = row, (2 * y + 1) * horizon_height // (2 * height * TILE)
            if row != before:
                for x in range(width):
                    limits[x] = tiles[view, row, columns[x]] * _CREASE
            suspect = False
            for x in range(width):
                suspect |= _nearness(buffer[view, y, x]) * limits[x] < _ONE
            for x in range(width if suspect else 0):
                metres = _ONE / _nearness(buffer[view, y, x])
                if metres > limits[x]:
                    u, v = np.float32((2 * x + 1) / width - 1), np.float32((2 * y + 1) / height - 1)
                    if not _shows(tiles, view, horizon_width, horizon_height, (u, u, v, v, metres / _CREASE)):
                        opened[view, row, columns[x]] = metres


@_compiled
def _centres(low: Real, high: Real, half: Real) -> tuple[Real, Real]:
    """The first pixel centre in a span of an image `2 * half` wide, and how many more follow it."""
    first = np.ceil(low * half + (half - _HALF - _SNAP))
    return (first + _HALF) / half - _ONE, np.floor(high * half + (half - _HALF + _SNAP)) - first


@_compiled
def _triangles(
    clusters: Clusters,
    sightings: Sightings,
    views: Floats,
    horizon: Horizon,
    width: int,
    height: int,
    kept: Faces,
    starts: Ints,
) -> None:
    faces, corners, firsts, _, _ = clusters
    seen_by, seen, _ = sightings
    tiles, horizon_width, horizon_height = horizon
    half_width, half_height = np.float32(width / 2), np.float32(height / 2)
    snap = np.float32(4 * _SNAP / min(width, height))
    bounds = np.empty((5, MOST_FACES), np.float32)
    count = 0
    for index in range(len(seen)):
        view = _numbers(views, seen_by[index])
        first, size = firsts[seen[index]], firsts[seen[index] + 1] - firsts[seen[index]]
        # No branch in this loop, so that it runs on several triangles at once.
        for i in range(size):
            face = np.uint64(first + i)
            ax, ay, az = _project(view, corners[0, face], corners[1, face], corners[2, face])
            bx, by, bz = _project(view, corners[3, face], corners[4, face], corners[5, face])
            cx, cy, cz = _project(view, corners[6, face], corners[7, face], corners[8, face])
            near, far = min(az, bz, cz), max(az, bz, cz)
            az, bz, cz = _ONE / max(az, _NEAR), _ONE / max(bz, _NEAR), _ONE / max(cz, _NEAR)
            ax, ay, bx, by, cx, cy = ax * az, ay * az, bx * bz, by * bz, cx * cz, cy * cz
            left, right, bottom, top = min(ax, bx, cx), max(ax, bx, cx), min(ay, by, cy), max(ay, by, cy)
            # Snapping can turn a sliver over, and its neighbours then leave its pixels to it.
            slack = (left - right + bottom - top) * snap - snap * snap
            facing = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax) > slack
            left, right, bottom, top = max(left, -_ONE), min(right, _ONE), max(bottom, -_ONE), min(top, _ONE)
            (x, more_x), (y, more_y) = _centres(left, right, half_width), _centres(bottom, top, half_height)
            ax, ay, bx, by, cx, cy = ax - x, ay - y, bx - x, by - y, cx - x, cy - y
            holds_first = min(ax * by - ay * bx, bx * cy - by * cx, cx * ay - cy * ax) > slack
            covers = facing & (min(more_x, more_y) >= 0) & (holds_first | (more_x + more_y > 0))
            # What crosses the near plane has no bounds, and is left to the driver.
            whole = near > _NEAR
            bounds[0, i], bounds[1, i], bounds[2, i], bounds[3, i] = left, right, bottom, top
            bounds[4, i] = near if (whole & covers) | ((not whole) & (far > _NEAR)) else np.float32(FAR)
        for i in range(size):
            row = bounds[0, i], bounds[1, i], bounds[2, i], bounds[3, i], bounds[4, i]
            if row[4] < FAR and (
                row[4] <= _NEAR or _shows(tiles, seen_by[index], horizon_width, horizon_height, row)
            ):
                for corner in range(3):
                    kept[count, corner] = faces[first + i, corner]
                count += 1
        starts[index + 1] = count
