"""Poses, headings and view order: the only place that knows a convention.

Everything is in Habitat's frame, in metres and radians: +Y is up, heading 0 faces -Z, and headings grow
to the left. Matterport3D's files are Z-up, with headings that grow to the right from +Y.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

VIEWS = 12
VIEW_HEADINGS = np.arange(VIEWS) * (math.tau / VIEWS)
"""View k of a panorama looks this far to the left of the agent's heading."""


@dataclass(frozen=True, eq=False)
class Pose:
    """Where the body stands (3,), which way it faces, and how far its camera is tilted up."""

    position: Array
    heading: float
    tilt: float = 0.0


def wrap(angle: float) -> float:
    """The same direction in [-pi, pi]."""
    return math.remainder(angle, math.tau)


def forward(heading: ArrayLike) -> Array:
    """Unit vectors (..., 3) along headings (...)."""
    heading = np.asarray(heading, dtype=np.float64)
    return np.stack([-np.sin(heading), np.zeros_like(heading), -np.cos(heading)], axis=-1)


def heading_of(offset: ArrayLike) -> Array:
    """Headings (...) that face along offsets (..., 3). A zero offset has heading 0."""
    offset = np.asarray(offset, dtype=np.float64)
    return np.arctan2(0.0 - offset[..., 0], 0.0 - offset[..., 2])


def elevation_of(offset: ArrayLike) -> Array:
    """How far offsets (..., 3) point above the horizon."""
    return np.arctan2(np.asarray(offset)[..., 1], horizontal_length(offset))


def horizontal_length(offset: ArrayLike) -> Array:
    """Lengths (...) of offsets (..., 3) as seen from above."""
    offset = np.asarray(offset, dtype=np.float64)
    return np.hypot(offset[..., 0], offset[..., 2])


def nearest_view(angle: ArrayLike) -> NDArray[np.int64]:
    """The panorama's view that looks closest to each angle to the left of the agent's heading."""
    return np.rint(np.asarray(angle) * (VIEWS / math.tau)).astype(np.int64) % VIEWS


def angle_features(left: ArrayLike, up: ArrayLike = 0.0) -> Array:
    """The planner's (..., 4): sine and cosine of the clockwise heading, then of the elevation."""
    left, up = np.broadcast_arrays(left, up)
    return np.stack([-np.sin(left), np.cos(left), np.sin(up), np.cos(up)], axis=-1)


def heading_from_quaternion(rotation: ArrayLike) -> float:
    """The heading of an (x, y, z, w) quaternion of any length and either sign."""
    x, y, z, w = np.asarray(rotation, dtype=np.float64)
    return math.atan2(2 * (w * y + x * z), w * w + z * z - x * x - y * y)


def quaternion_from_heading(heading: float) -> list[float]:
    """The (x, y, z, w) quaternion of a heading."""
    return [0.0, math.sin(heading / 2), 0.0, math.cos(heading / 2)]


def from_matterport(points: ArrayLike) -> Array:
    """Z-up points (..., 3) in Habitat's frame."""
    return np.asarray(points, dtype=np.float64)[..., [0, 2, 1]] * (1, 1, -1)


def to_matterport(points: ArrayLike) -> Array:
    """Points (..., 3) of Habitat's frame in the Z-up one."""
    return np.asarray(points, dtype=np.float64)[..., [0, 2, 1]] * (1, -1, 1)


def swap_heading_convention(heading: float) -> float:
    """A Matterport3D heading as Habitat's, or the other way round."""
    return wrap(-heading)
