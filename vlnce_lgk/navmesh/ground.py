"""The cells that a body can stand on, by the rules of Habitat's baker. It can climb one level."""

import math
from dataclasses import dataclass

import numpy as np

from vlnce_lgk.navmesh.compiled import Ints
from vlnce_lgk.navmesh.format import Settings
from vlnce_lgk.navmesh.mesh import components
from vlnce_lgk.navmesh.voxels import Spans

SIDES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
"""The (x, z) offsets of a cell's neighbours, going round it."""

_SKY = 1 << 16


@dataclass(frozen=True, eq=False)
class Ground:
    """Cells (N,) by column and level, with the neighbour (4, N) on each of `SIDES`, or -1."""

    columns: Ints
    levels: Ints
    neighbours: Ints

    def keep(self, kept: Ints) -> "Ground":
        """Only the cells of a mask (N,)."""
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return Ground(self.columns[kept], self.levels[kept], renumbered[self.neighbours[:, kept]])

    def links(self) -> tuple[Ints, Ints]:
        """Each pair of neighbours, once."""
        sides, cells = np.nonzero(self.neighbours[:2] >= 0)
        return cells, self.neighbours[sides, cells]


def headroom(settings: Settings) -> int:
    """The body's height in levels."""
    return math.ceil(np.float32(settings.height) / np.float32(settings.cell_height))


def walkable_ground(spans: Spans, settings: Settings) -> Ground:
    """Where the body's centre can be: its radius away from walls and ledges, and on no tiny island."""
    ground = _standing_room(spans, headroom(settings))
    ground = _erode(ground, math.ceil(np.float32(settings.radius) / np.float32(settings.cell_size)))
    islands = components(len(ground.levels), *ground.links())
    return ground.keep(np.bincount(islands)[islands] >= settings.region_min_size**2)


def _standing_room(spans: Spans, height: int) -> Ground:
    # A last span in no column lets every search look one past its result.
    columns, bottoms = np.append(spans.columns, -_SKY * _SKY), np.append(spans.bottoms, _SKY)
    stacked = columns[1:] == columns[:-1]
    ceilings = np.where(stacked, bottoms[1:], _SKY)
    cells = np.flatnonzero(spans.gentle & (ceilings - spans.tops >= height))
    floor, ceiling = spans.tops[cells], ceilings[cells]
    numbers = np.full(len(ceilings), -1, np.int32)
    numbers[cells] = np.arange(len(cells))

    keys = spans.columns * _SKY + spans.tops
    neighbours = np.empty((4, len(cells)), np.int32)
    lowest, highest = floor, floor
    for side, (x, z) in enumerate(SIDES):
        # Of the gaps in the next column, only the one just above the body's step can have room for it.
        column = columns[cells] + z * spans.stride + x
        below = np.searchsorted(keys, column * _SKY + floor + 1, side="right") - 1
        next_floor = np.where(columns[below] == column, spans.tops[below], -2)
        next_ceiling = np.where(columns[below + 1] == column, bottoms[below + 1], _SKY)
        room = np.minimum(ceiling, next_ceiling) - np.maximum(floor, next_floor)
        neighbours[side] = np.where((room >= height) & (next_floor >= floor - 1), numbers[below], -1)
        reached = np.where(room > height, next_floor, floor)
        lowest, highest = np.minimum(lowest, reached), np.maximum(highest, reached)
    # A greater spread is a ledge, or a slope too steep.
    return Ground(columns[cells], floor, neighbours).keep(highest - lowest <= 1)


def _erode(ground: Ground, radius: int) -> Ground:
    """Drop cells within `radius` cells of the rim, where a side counts 2 and a diagonal 3 half cells."""
    neighbours = np.pad(ground.neighbours, ((0, 0), (0, 1)), constant_values=-1)
    distance = np.where((neighbours < 0).any(axis=0), 0, 2 * radius).astype(np.int16)
    distance[-1] = 2 * radius
    for _ in range(radius - 1):
        beside = distance[neighbours]
        diagonal = np.take_along_axis(np.roll(beside, -1, axis=0), neighbours, axis=1)
        distance = np.minimum(distance, np.minimum(beside + 2, diagonal + 3).min(axis=0))
    return ground.keep(distance[:-1] >= 2 * radius)
