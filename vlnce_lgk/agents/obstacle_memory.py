"""What the controller knows of the obstacles around it.

The floor near a level camera is out of its view, so the low obstacles that matter most to the next steps are
known only from earlier panoramas.
"""

import math

import numpy as np
from scipy.ndimage import minimum_filter1d

from vlnce_lgk.geometry import Array, Pose, forward, heading_of, horizontal_length
from waypoint.freespace import ANGLES, CELL, RAYS, SIGHT, FreeSpace

LEVEL = 0.3
"""Floors that differ by less than this many metres are one level."""

_SAME_STOREY = 1.2
_STEP = 0.25
_MAX_POINTS = 20_000


class ObstacleMemory:
    """World points, each at the height of the floor in front of it."""

    def __init__(self) -> None:
        self.viewpoint = np.full(3, np.inf)
        """Where the latest panorama was taken."""
        self._outline = np.empty((0, 3))
        """What bounds the free space of the latest panorama."""
        self._feet = np.empty((0, 3))
        """Where obstacles were seen to meet the floor."""
        self._solids = np.empty((0, 4))
        """Every point seen on an obstacle, with its own height as a fourth number."""
        self._stairheads = np.empty((0, 3))
        self._bumps = np.empty((0, 5))
        """Where the body was stopped, then the obstacle's direction in x and z."""

    def see(self, pose: Pose, space: FreeSpace) -> None:
        """Add a panorama, and forget what it shows to be open floor."""
        limit, heads = space.limit, space.stairheads

        def place(rays: np.ndarray, distances: Array) -> Array:
            points = pose.position + distances[:, None] * forward(pose.heading + ANGLES[rays])
            points[:, 1] += space.rises(rays, np.minimum(distances, limit[rays]) - 0.2)
            return points

        def merged(old: Array, new: Array) -> Array:
            return np.vstack([old[~_on_open_floor(old[:, :3], pose, space)], new])[-_MAX_POINTS:]

        walls, ends = place(np.arange(RAYS), space.reach), place(np.arange(RAYS), limit)
        blocked = space.reach < SIGHT
        rays, cells = np.nonzero(np.isfinite(space.tops))
        tops = pose.position[1] + space.tops[rays, cells]
        self.viewpoint = pose.position
        self._outline = np.vstack([walls[blocked], ends[space.brinks & ~heads]])
        self._feet = merged(self._feet, walls[blocked & (space.reach > space.blind + 0.2)])
        self._solids = merged(self._solids, np.column_stack([place(rays, (cells + 0.5) * CELL), tops]))
        self._stairheads = merged(self._stairheads, ends[heads])

    def bump(self, position: Array, heading: float) -> None:
        """Something at `heading` stopped the body at `position`."""
        self._bumps = np.vstack([self._bumps, [*position, *forward(heading)[::2]]])

    def between(self, position: Array, target: Array) -> tuple[Array, Array]:
        """The obstacles (N, 2) and bumps (M, 4) that bear on a walk, in x and z from `position`."""
        walk = target - position

        def around(points: Array, margin: float) -> Array:
            """Those at about the height that the walk will have when it passes them."""
            offsets = points[:, :3] - position
            along = (offsets[:, ::2] @ walk[::2] / (walk[::2] @ walk[::2] + 1e-9)).clip(0, 1)
            level = np.abs(offsets[:, 1] - along * walk[1]) < margin
            return np.hstack([offsets[level, ::2], points[level, 3:]])

        seen = [around(self._outline, _SAME_STOREY)]
        # From the side stairs are solid, and from above a drop. A walk on them heeds their outline alone.
        if abs(walk[1]) < LEVEL:
            # What looked solid from two steps lower may be this level's floor.
            solids = self._solids[self._solids[:, 3] > position[1] + _STEP, :3]
            seen += [around(solids, LEVEL), around(self._stairheads, 0.1)]
        else:
            seen += [around(self._feet, 2 * LEVEL)]
        return np.vstack(seen), around(self._bumps, 2 * LEVEL)


def _on_open_floor(points: Array, pose: Pose, space: FreeSpace) -> np.ndarray:
    """Which points (N, 3) a panorama shows to have nothing on or near them."""
    offsets = points - pose.position
    rays = np.rint((heading_of(offsets) - pose.heading) * (RAYS / math.tau)).astype(int) % RAYS
    distances = horizontal_length(offsets)
    free = minimum_filter1d(np.minimum(space.reach, space.edge), 5, mode="wrap")
    in_view = (distances > space.blind[rays]) & (distances < free[rays] - 0.3)
    return in_view & (np.abs(space.rises(rays, distances) - offsets[:, 1]) < 0.4)
