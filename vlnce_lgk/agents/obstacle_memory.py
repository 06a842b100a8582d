"""What the controller knows of the obstacles around it.

The floor near a level camera is out of its view, so the low obstacles that matter most to the next steps are
known only from earlier panoramas.
"""

import math

import numpy as np

from vlnce_lgk.geometry import Array, Pose, forward, heading_of, horizontal_length
from waypoint.freespace import ANGLES, CELL, RAYS, SIGHT, FreeSpace

LEVEL = 0.3
"""Floors that differ by less than this many metres are one level."""

_SAME_STOREY = 1.2
_MAX_POINTS = 20_000


class ObstacleMemory:
    """World points (N, 3), each at the height of the floor in front of it."""

    def __init__(self) -> None:
        self.viewpoint = np.full(3, np.inf)
        """Where the latest panorama was taken."""
        self._outline = np.empty((0, 3))
        self._feet = np.empty((0, 3))
        self._solids = np.empty((0, 3))
        self._brinks = np.empty((0, 3))
        self._bumps = np.empty((0, 5))

    def see(self, pose: Pose, space: FreeSpace) -> None:
        """Add a panorama, and forget what it shows to be open floor."""

        def place(rays: np.ndarray, distances: Array) -> Array:
            points = pose.position + distances[:, None] * forward(pose.heading + ANGLES[rays])
            points[:, 1] += space.rises(rays, np.minimum(distances, space.limit[rays]) - 0.2)
            return points

        def unrefuted(points: Array) -> Array:
            offsets = points - pose.position
            rays = np.rint((heading_of(offsets) - pose.heading) * (RAYS / math.tau)).astype(int) % RAYS
            distances = horizontal_length(offsets)
            free = np.minimum(space.reach, space.edge)
            free = np.minimum(free, np.minimum(np.roll(free, 2), np.roll(free, -2)))
            shown = (distances > space.blind[rays]) & (distances < free[rays] - 0.3)
            return points[~shown | (np.abs(space.rises(rays, distances) - offsets[:, 1]) > 0.4)][
                -_MAX_POINTS:
            ]

        blocked = np.flatnonzero(space.reach < SIGHT)
        drops = np.flatnonzero(space.brinks)
        rays, cells = np.nonzero(space.occupied)
        self.viewpoint = pose.position
        self._outline = place(blocked, space.reach[blocked])
        self._feet = np.vstack(
            [unrefuted(self._feet), self._outline[(space.reach > space.blind + 0.2)[blocked]]]
        )
        self._solids = np.vstack([unrefuted(self._solids), place(rays, (cells + 0.5) * CELL)])
        brinks, heads = place(drops, space.edge[drops]), space.stairheads[drops]
        self._outline = np.vstack([self._outline, brinks[~heads]])
        self._brinks = np.vstack([unrefuted(self._brinks), brinks[heads]])

    def bump(self, position: Array, heading: float) -> None:
        """Something at `heading` stopped the body at `position`."""
        self._bumps = np.vstack([self._bumps, [*position, *forward(heading)[::2]]])

    def between(self, position: Array, target: Array) -> tuple[Array, Array]:
        """The obstacles (N, 2) and bumps (M, 4) that bear on a walk, in x and z from `position`."""
        walk = target - position

        def around(points: Array, margin: float) -> Array:
            """Those at about the height that the walk will have when it passes them."""
            offsets = points[:, :3] - position
            along = (offsets[:, ::2] @ walk[::2] / max(walk[::2] @ walk[::2], 1e-6)).clip(0, 1)
            return np.hstack([offsets[:, ::2], points[:, 3:]])[
                np.abs(offsets[:, 1] - along * walk[1]) < margin
            ]

        seen = [around(self._outline, _SAME_STOREY)]
        # From the side stairs are solid, and from above a drop. A walk on them heeds their outline alone.
        if abs(walk[1]) < LEVEL:
            seen += [around(self._solids, LEVEL), around(self._brinks, 0.1)]
        else:
            seen += [around(self._feet, 2 * LEVEL)]
        return np.vstack(seen), around(self._bumps, 2 * LEVEL)
