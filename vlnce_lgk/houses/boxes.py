"""REVERIE's object boxes: where nearby furniture appears in each viewpoint's 36 views."""

import itertools
import math

import numpy as np

from vlnce_lgk.geometry import VIEW_HEADINGS, Array, forward, horizontal_length
from vlnce_lgk.houses.house import eyes
from vlnce_lgk.houses.survey import Survey

_REACH = 3.0
_IMAGE = np.array([640, 480])
_FOCAL = 240 / math.tan(math.radians(30))
_SMALLEST = 16
_LATTICE = np.array(list(itertools.product(np.linspace(0, 1, 7), repeat=3)))


def _cameras() -> Array:
    """Right, down and ahead (36, 3, 3) for Matterport3D's views: rows upward, columns clockwise."""
    cameras = []
    for elevation, heading in itertools.product(np.radians([-30, 0, 30]), -VIEW_HEADINGS):
        ahead = math.cos(elevation) * forward(heading) + (0, math.sin(elevation), 0)
        right = forward(heading - math.pi / 2)
        cameras.append([right, np.cross(ahead, right), ahead])
    return np.array(cameras)


_CAMERAS = _cameras()


def boxes_at(survey: Survey, node: int) -> dict[str, dict]:
    """By object id, the pieces in sight whose centres are within 3 m."""
    eye, found = eyes(survey.positions[node]), {}
    for piece in sorted(survey.sees[node]):
        low, high = survey.boxes[piece]
        if horizontal_length(survey.centres[piece] - eye) > _REACH:
            continue
        # Points all through the box, since its corners alone may lie outside a view or behind it.
        points = _CAMERAS @ (survey.house.in_world(low + _LATTICE * (high - low)) - eye).T
        pixels = _FOCAL * points[:, :2] / points[:, 2:].clip(1e-3) + _IMAGE[:, None] / 2
        ahead = points[:, 2:] > 0.05
        inside = (ahead & (pixels >= 0) & (pixels <= _IMAGE[:, None])).all(1)
        first = np.where(ahead, pixels, np.inf).min(-1).clip(0, _IMAGE).astype(int)
        size = np.where(ahead, pixels, -np.inf).max(-1).clip(0, _IMAGE).astype(int) - first
        views = np.flatnonzero((inside.mean(1) >= 0.2) & (size.min(1) >= _SMALLEST))
        if len(views):
            found[str(piece)] = {
                "name": survey.house.furniture[piece].kind,
                "visible_pos": views.tolist(),
                "bbox2d": np.c_[first, size][views].tolist(),
            }
    return found
