"""What every waypoint predictor takes and gives. Units are metres and radians."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Depth = NDArray[np.float32]
"""(12, H, W), clipped to the camera's range and mapped to [0, 1]; view k looks 30k degrees to the left."""

VIEWS = 12


@dataclass(frozen=True)
class DepthCamera:
    """Each of a panorama's level pinhole cameras, `mount_height` above the agent's feet."""

    width: int
    height: int
    hfov: float
    mount_height: float
    min_depth: float
    max_depth: float


@dataclass(frozen=True)
class Body:
    """The upright cylinder that has to fit."""

    height: float
    radius: float


@dataclass(frozen=True, eq=False)
class Candidates:
    """The C places where the agent could go next. C may be 0."""

    angles: Array
    """(C,) to the left of the agent's heading."""
    distances: Array
    """(C,) as seen from above."""
    rises: Array
    """(C,) how much higher the agent's feet would be there; 0 from a predictor that cannot tell."""
    depth_features: NDArray[np.float32] | None = None
    """(12, F) pooled features of each view, from a predictor with a depth encoder."""

    def __len__(self) -> int:
        return len(self.angles)

    @property
    def views(self) -> NDArray[np.int64]:
        """(C,) the view that faces each. One exactly between two goes to the right one, as in ETPNav."""
        return np.ceil(self.angles * (VIEWS / math.tau) - 0.5 - 1e-9).astype(np.int64) % VIEWS


class Predictor(Protocol):
    def __call__(self, depth: Depth) -> Candidates:
        """The candidates of one panorama."""

    def heatmap(self, depth: Depth) -> tuple[Array, Array, Array]:
        """For pictures: angles (A,), distances (D,), and the (A, D) scores that candidates are drawn from."""


def planar(angles: Array, distances: Array) -> Array:
    """Polar coordinates (...) as points (..., 2): ahead, then to the left."""
    return np.stack([distances * np.cos(angles), distances * np.sin(angles)], axis=-1)
