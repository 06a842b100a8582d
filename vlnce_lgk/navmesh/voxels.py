"""A triangle mesh as columns of solid spans, on the grid that Habitat would choose."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.navmesh.compiled import Floats, Ints, entry, inner
from vlnce_lgk.navmesh.format import MAX_COORDINATE, Settings

MAX_COLUMNS = 25_000_000
MAX_LEVELS = 8191
MAX_SPANS = 25_000_000

_BOTTOM, _TOP, _GENTLE, _NEXT = range(4)


@dataclass(frozen=True, eq=False)
class Spans:
    """Solid runs of voxels (S,), sorted by column and then upward. Heights count levels from `origin`.

    Column `z * stride + x` is cell (x, z). Each row ends in an empty column, so rows are never adjacent.
    """

    origin: Floats
    stride: int
    columns: Ints
    bottoms: Ints
    tops: Ints
    gentle: NDArray[np.bool_]  # whether the top is flat enough to stand on


def voxelise(vertices: Floats, faces: Ints, settings: Settings) -> Spans:
    if not len(faces) or faces.min() < 0 or faces.max() >= len(vertices):
        raise BadFileError("The mesh has no triangles, or one names a missing vertex.")
    origin, corner = vertices.min(axis=0), vertices.max(axis=0)
    if not np.all(np.abs([origin, corner]) <= MAX_COORDINATE):
        raise BadFileError("A vertex is not finite, or beyond 100 km.")
    cell, level = np.array([settings.cell_size, settings.cell_height], np.float32)
    size = corner - origin
    width, depth = (max(1, int(side / cell + 0.5)) for side in size[::2])
    if width * depth > MAX_COLUMNS or size[1] / level >= MAX_LEVELS:
        raise BadFileError(
            f"The mesh measures {size[0]:.0f} x {size[2]:.0f} m and is {size[1]:.0f} m high, past the limit "
            f"for baking of {MAX_COLUMNS * cell**2:,.0f} square metres and {MAX_LEVELS * level:.0f} m. "
            "Check that its unit is the metre."
        )

    heads = np.zeros((depth, width + 1), np.int32)
    pool = np.empty((MAX_SPANS, 4), np.int32)  # memory is taken only as it is written
    flat = math.cos(math.radians(settings.slope_degrees))
    count = _rasterise(
        vertices, faces, origin, cell, level, flat, heads, pool, np.empty((4, 12, 3), np.float32)
    )
    if count == MAX_SPANS:
        raise BadFileError(
            f"The mesh has more than the limit for baking of {MAX_SPANS:,} stacked surface cells."
        )

    columns = np.flatnonzero(heads)
    layers = [(columns, heads.ravel()[columns])]
    while len(layers[-1][0]):
        columns, following = layers[-1][0], pool[layers[-1][1], _NEXT]
        layers.append((columns[following > 0], following[following > 0]))
    columns, slots = map(np.concatenate, zip(*layers, strict=True))
    order = np.argsort(columns, kind="stable")
    bottoms, tops, gentle = (pool[slots[order], field] for field in (_BOTTOM, _TOP, _GENTLE))
    return Spans(origin, width + 1, columns[order], bottoms, tops, gentle > 0)


@inner
def _cut(shapes: Floats, whole: int, count: int, piece: int, axis: int, limit: Any) -> tuple[int, int]:
    """Cut what lies below `limit` off polygon `whole` into `piece`; the rest goes to `whole ^ 1`.

    Returns the corner counts of the piece and the rest.
    """
    below = above = 0
    rest, previous = whole ^ 1, count - 1
    for corner in range(count):
        before, here = limit - shapes[whole, previous, axis], limit - shapes[whole, corner, axis]
        crossed = (before >= 0) != (here >= 0)
        if max(below, above) >= shapes.shape[1] - 1:
            break
        if crossed:
            share = before / (before - here)
            for k in range(3):
                start = shapes[whole, previous, k]
                shapes[piece, below, k] = shapes[rest, above, k] = (
                    start + (shapes[whole, corner, k] - start) * share
                )
            below, above = below + 1, above + 1
        for k in range(3):
            shapes[piece, below, k] = shapes[rest, above, k] = shapes[whole, corner, k]
        if here != 0 or not crossed:
            below, above = below + (here >= 0), above + (here <= 0)
        previous = corner
    return below, above


@inner
def _extent(shapes: Floats, shape: int, count: int, axis: int) -> tuple[Any, Any]:
    low = high = shapes[shape, 0, axis]
    for corner in range(1, count):
        value = shapes[shape, corner, axis]
        low, high = value if value < low else low, value if value > high else high
    return low, high


@inner
def _upness(shapes: Floats) -> Any:
    """The upward part of the unit normal of the triangle in the first shape; NaN if it has no area."""
    x, y, z = shapes[0, 0, 0], shapes[0, 0, 1], shapes[0, 0, 2]
    ux, uy, uz = shapes[0, 1, 0] - x, shapes[0, 1, 1] - y, shapes[0, 1, 2] - z
    vx, vy, vz = shapes[0, 2, 0] - x, shapes[0, 2, 1] - y, shapes[0, 2, 2] - z
    nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    return ny / math.sqrt(nx * nx + ny * ny + nz * nz)


@inner
def _insert(pool: Ints, used: int, head: int, bottom: int, top: int, gentle: int) -> tuple[int, int]:
    """Add a span to a column's list, fused with those that it touches. Returns the new head and pool size."""
    pool[0, _NEXT], before, slot = head, 0, used
    while pool[before, _NEXT] and pool[pool[before, _NEXT], _TOP] < bottom:
        before = pool[before, _NEXT]
    after = pool[before, _NEXT]
    while after and pool[after, _BOTTOM] <= top:
        bottom, top = min(bottom, pool[after, _BOTTOM]), max(top, pool[after, _TOP])
        if top - pool[after, _TOP] <= 1:
            gentle |= pool[after, _GENTLE]
        slot, after = after, pool[after, _NEXT]
    pool[slot, _BOTTOM], pool[slot, _TOP], pool[slot, _GENTLE], pool[slot, _NEXT] = bottom, top, gentle, after
    pool[before, _NEXT] = slot
    return pool[0, _NEXT], used + (slot == used)


@entry
def _rasterise(
    vertices: Floats,
    faces: Ints,
    origin: Floats,
    cell: Any,
    level: Any,
    flat: float,
    heads: Ints,
    pool: Ints,
    shapes: Floats,
) -> int:
    """Slice each triangle into rows and each row into cells. Returns how much of `pool` is used.

    `heads` starts each column's list in `pool`, where slot 0 is none. `shapes` is room for four polygons.
    It is float32 because walls often lie exactly between cells, where rounding picks Habitat's side.
    """
    across, up, along = np.intp(0), np.intp(1), np.intp(2)
    per_cell, per_level = np.float32(1) / cell, np.float32(1) / level
    used = 1
    for face in range(len(faces)):
        for corner in range(3):
            for k in range(3):
                shapes[0, corner, k] = vertices[faces[face, corner], k]
        gentle = np.intp(_upness(shapes) > flat)

        triangle, left = np.intp(0), np.intp(3)
        near, far = _extent(shapes, triangle, left, along)
        last_row = min(int((far - origin[2]) * per_cell), heads.shape[0] - 1)
        for z in range(min(int((near - origin[2]) * per_cell), last_row), last_row + 1):
            row = np.intp(2)
            in_row, left = _cut(shapes, triangle, left, row, along, origin[2] + np.float32(z) * cell + cell)
            piece, triangle = triangle, triangle ^ 1
            if in_row < 3:
                continue
            near, far = _extent(shapes, row, in_row, across)
            last_cell = min(int((far - origin[0]) * per_cell), heads.shape[1] - 2)
            for x in range(max(int((near - origin[0]) * per_cell), 0), last_cell + 1):
                in_cell, in_row = _cut(
                    shapes, row, in_row, piece, across, origin[0] + np.float32(x) * cell + cell
                )
                row ^= 1
                if in_cell < 3:
                    continue
                low, high = _extent(shapes, piece, in_cell, up)
                bottom = int((low - origin[1]) * per_level)
                top = max(math.ceil((high - origin[1]) * per_level), bottom + 1)
                heads[z, x], used = _insert(pool, used, heads[z, x], bottom, top, gentle)
                if used == len(pool):
                    return used
    return used
