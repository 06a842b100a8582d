"""What is stored for a graph node, whichever files it comes from."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.geometry import VIEW_HEADINGS, VIEWS, Array

MATTERPORT_VIEWS = 36
MATTERPORT_SIZE = (640, 480)
"""Width and height of those views, in which REVERIE's boxes are given."""


@dataclass(frozen=True, eq=False)
class Objects:
    """The O boxed objects that can be seen from a node."""

    ids: tuple[str, ...]
    features: NDArray[np.floating]
    """(O, D)"""
    directions: NDArray[np.floating]
    """(O, 2): absolute heading, in Habitat's convention, and elevation."""
    sizes: NDArray[np.floating]
    """(O, 2): the box's height and width, as shares of the view's."""


@dataclass(frozen=True, eq=False)
class NodeFeatures:
    """What is stored for one node. The arrays are the store's own: copy them before changing them."""

    views: NDArray[np.floating]
    """(V, D), not normalised; float16 in this project's stores."""
    fact_ids: NDArray[np.integer] | None = None
    """(V, 5, 5)"""
    objects: Objects | None = None
    soft_labels: NDArray[np.floating] | None = None
    """(V, 1000) ImageNet probabilities."""
    depth: NDArray[np.floating] | None = None
    """(V, 128), ETPNav's pooled depth features."""


def view_angles(views: int) -> tuple[Array, Array]:
    """Absolute headings and elevations (V,) of the continuous agent's 12 views, or of Matterport3D's 36."""
    if views == VIEWS:
        return VIEW_HEADINGS, np.zeros(VIEWS)
    return np.tile(-VIEW_HEADINGS % math.tau, 3), np.repeat(np.radians([-30.0, 0.0, 30.0]), VIEWS)
