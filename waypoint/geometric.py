"""A waypoint predictor without weights: one candidate for each distinct way on."""

import math

import numpy as np
from numba import njit

from waypoint.base import Array, Body, Candidates, Depth, DepthCamera, planar
from waypoint.freespace import ANGLES, RAYS, SIGHT, FreeSpace, free_space_finder

DISTANCES = np.arange(1, 31) * 0.1
"""Candidates are chosen among the places at these distances along each ray."""
_PLACES = planar(ANGLES[:, None], DISTANCES[None])
_NEAREST, _THROUGH, _USUAL = 0.7, 1.7, 2.0
_TIGHT, _ROOMY = 0.25, 0.6
"""With less room to spare a place may be off the navmesh; more room does not make it better."""
_SAME_WAY = math.radians(50)
_WIDEST_DOOR = 1.6


class GeometricPredictor:
    """Puts candidates in the passages that lead out of sight, then spreads more over the open floor."""

    def __init__(self, camera: DepthCamera, body: Body, max_candidates: int = 7) -> None:
        self.body, self.max_candidates = body, max_candidates
        self._find = free_space_finder(camera, body)

    def __call__(self, depth: Depth) -> Candidates:
        space = self._find(depth)
        scores = self._score(space)
        left = scores.copy()
        chosen: list[tuple[int, int]] = []

        def choose(among: Array) -> None:
            ray, ring = divmod(int(among.argmax()), len(DISTANCES))
            chosen.append((ray, ring))
            left[_same_way(ray, ring, space.limit, _PLACES)] = -np.inf

        for middle in _passages(space, self.body)[: self.max_candidates - 2]:
            near = scores - 2 * np.linalg.norm(_PLACES - middle, axis=-1)
            if np.isfinite(left.flat[near.argmax()]):
                choose(near)
        while len(chosen) < self.max_candidates and left.max() > (-0.4 if len(chosen) >= 3 else -np.inf):
            choose(left)

        rays, rings = np.array(sorted(chosen), dtype=int).reshape(-1, 2).T
        return Candidates(ANGLES[rays], DISTANCES[rings], space.rises(rays, DISTANCES[rings]))

    def heatmap(self, depth: Depth) -> tuple[Array, Array, Array]:
        """The grid's angles (A,) and distances (D,), and how good each place is (A, D); -inf out of reach."""
        return ANGLES, DISTANCES, self._score(self._find(depth))

    def _score(self, space: FreeSpace) -> Array:
        radius = self.body.radius
        room = _room(_outline(space.limit), _PLACES)
        # Candidates stop short of a drop that is seen from afar. From its brink, it is taken for stairs.
        seen = np.where(space.edge == 0, np.minimum(space.reach, _USUAL), space.limit)[:, None] > DISTANCES
        reachable = _flood(seen & ((room > radius + 0.02) | (DISTANCES < 0.25)))
        tightest = np.minimum.accumulate(room[:, 2:], axis=1)
        straight = np.pad(np.minimum(tightest - radius, 0.15), ((0, 0), (2, 0)))
        scores = (
            2 * np.minimum(room - radius, _ROOMY)
            + 4 * np.minimum(room - radius - _TIGHT, 0)
            + 2 * straight
            - 0.8 * np.abs(DISTANCES - _USUAL)
            + 0.15 * (space.limit[:, None] - SIGHT)
        )
        possible = seen & (room > radius + 0.1) & (DISTANCES >= _NEAREST)
        # The agent got here somehow, so if every way out looks too tight, one of them is not.
        return np.where(possible & reachable if (possible & reachable).any() else possible, scores, -np.inf)


def _walls(ends: Array) -> np.ndarray:
    """(RAYS,) whether each ray's end (RAYS, 2) and the next lie on one wall with a third beside them."""
    steps = np.roll(ends, -1, axis=0) - ends
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    straight = (directions * np.roll(directions, 1, axis=0)).sum(axis=1) > math.cos(math.radians(4))
    return straight | np.roll(straight, -1)


def _outline(limit: Array) -> Array:
    """Points (N, 2) around the free space, with more between the rays that graze a wall."""
    ends = planar(ANGLES, limit)
    grazing = np.flatnonzero(_walls(ends) & (np.abs(np.roll(limit, -1) - limit) > 0.15))
    filled = np.linspace(ends[grazing], ends[(grazing + 1) % RAYS], 8)
    return np.vstack([ends, filled.reshape(-1, 2)])


def _passages(space: FreeSpace, body: Body) -> list[Array]:
    """Points (2,) in the gaps through which the floor leads out of sight, the most promising first.

    Where the reach jumps between two rays, the nearer one ends on a corner, such as a door's jamb. The gap
    runs from there to the closest obstacle on the open side. The head of a staircase is a passage too.
    """
    limit = space.limit
    ends = planar(ANGLES, limit)
    walls = _walls(ends)
    found = []
    for side in (1, -1):
        jumps = (np.roll(limit, -side) - limit > 0.4) & ~np.roll(walls, side == -1)
        for corner in np.flatnonzero(jumps & (limit < 3.5) & ~space.brinks):
            rays = (corner + side * np.arange(1, RAYS // 2 - 10)) % RAYS
            widths = np.linalg.norm(ends[rays] - ends[corner], axis=1)
            closest = widths.argmin()
            width = widths[closest]
            if width < 2 * body.radius + 0.2:
                continue
            middle = ends[corner] + (ends[rays[closest]] - ends[corner]) * min(0.5, _WIDEST_DOOR / 2 / width)
            beyond = limit[rays[: closest + 1]].max() - limit[corner]
            found.append((min(beyond, 2.0) + 2.0 * (width < _WIDEST_DOOR), middle))
    heads = space.stairheads & (limit < 3.5)
    if heads.sum() > 5:
        found.append((3.0, ends[heads][limit[heads].argmin()]))
    # A passage close by is better walked through than stopped in.
    aims = []
    for _, middle in sorted(found, key=lambda gap: -gap[0]):
        through = limit[round(math.atan2(middle[1], middle[0]) / ANGLES[1]) % RAYS] - 0.5
        aims.append(middle * max(1.0, min(_THROUGH, through) / math.hypot(*middle)))
    return aims


@njit(cache=True, fastmath=True)
def _room(obstacles: Array, places: Array) -> Array:
    """Distances (RAYS, rings) from places (RAYS, rings, 2) to the closest of obstacles (N, 2)."""
    room = np.empty(places.shape[:2])
    for ray in range(places.shape[0]):
        for ring in range(places.shape[1]):
            x, y, least = places[ray, ring, 0], places[ray, ring, 1], 1e9
            for n in range(len(obstacles)):
                least = min(least, (obstacles[n, 0] - x) ** 2 + (obstacles[n, 1] - y) ** 2)
            room[ray, ring] = math.sqrt(least)
    return room


@njit(cache=True)
def _flood(free: np.ndarray) -> np.ndarray:
    """Which free places (RAYS, rings) the body gets to by moving outward and sideways."""
    reached = free.copy()
    for ring in range(1, free.shape[1]):
        for ray in range(RAYS):
            reached[ray, ring] = free[ray, ring] and reached[ray, ring - 1]
        for side in (1, -1):
            for turn in range(2 * RAYS):
                ray = side * turn % RAYS
                if free[ray, ring] and reached[(ray - side) % RAYS, ring]:
                    reached[ray, ring] = True
    return reached


@njit(cache=True)
def _same_way(ray: int, ring: int, reach: Array, places: Array) -> np.ndarray:
    """Which places (RAYS, rings) add nothing to a chosen one: the close, and those in open view beside it."""
    same = np.zeros(places.shape[:2], np.bool_)
    x, y = places[ray, ring, 0], places[ray, ring, 1]
    step, chosen = math.tau / RAYS, DISTANCES[ring]
    for side in (1, -1):
        # The line from the chosen place is in view while its bearing passes inside every obstacle so far.
        bearing = math.inf
        for turn in range(RAYS // 2):
            other = (ray + side * turn) % RAYS
            cos, sin = math.cos(turn * step), math.sin(turn * step)
            if turn > 0:
                bearing = min(bearing, (reach[other] * cos - chosen) / (reach[other] * sin))
            for k, distance in enumerate(DISTANCES):
                in_view = turn == 0 or (distance * cos - chosen) <= bearing * distance * sin
                apart = (places[other, k, 0] - x) ** 2 + (places[other, k, 1] - y) ** 2
                if apart < 0.8**2 or (in_view and turn * step < _SAME_WAY):
                    same[other, k] = True
    return same
