"""CLIP features of REVERIE's boxes, which are given in the pixels of Matterport3D's 36 views."""

import math
from collections.abc import Callable

import numpy as np
import torch

from vlnce_lgk.geometry import Array, elevation_of, heading_of
from vlnce_lgk.perception.clip import Clip, Images, as_tensor, fit
from vlnce_lgk.perception.nodes import MATTERPORT_SIZE, MATTERPORT_VIEWS, Objects, view_angles
from vlnce_lgk.tasks.discrete import Box
from vlnce_lgk.tasks.settings import Camera

_SIZE = np.array(MATTERPORT_SIZE)
_FOCAL = _SIZE[1] / 2 / math.tan(math.radians(30))
MATTERPORT_CAMERA = Camera(*MATTERPORT_SIZE, hfov=2 * math.atan(_SIZE[0] / 2 / _FOCAL), mount_height=0.0)

_SMALLEST_CROP = 32


def encode_objects(boxes: dict[str, Box], clip: Clip, render: Callable[[Array], Images]) -> Objects:
    """Each object from the view in which its box is largest, as a square crop around the box.

    `render` draws `MATTERPORT_CAMERA` along absolute (V, 2) headings and elevations.
    """
    if not boxes:
        return Objects((), np.zeros((0, clip.width)), np.zeros((0, 2)), np.zeros((0, 2)))
    largest = [
        max(zip(box.visible_pos, box.bbox2d, strict=True), key=lambda seen: seen[1][2] * seen[1][3])
        for box in boxes.values()
    ]
    views, rectangles = map(np.array, zip(*largest, strict=True))
    sizes = rectangles[:, 2:]
    centres = rectangles[:, :2] + sizes / 2
    angles = np.stack(view_angles(MATTERPORT_VIEWS), axis=1)

    needed, picture_of = np.unique(views, return_inverse=True)
    pictures = as_tensor(render(angles[needed]))
    sides = sizes.max(1, keepdims=True).clip(_SMALLEST_CROP, _SIZE).astype(int)
    corners = (centres - sides / 2).clip(0, _SIZE - sides).astype(int)
    crops = [
        fit(pictures[None, picture, top : top + height, left : left + width], clip.size)
        for picture, (left, top), (width, height) in zip(picture_of, corners, sides, strict=True)
    ]
    features = clip.encode_images(torch.cat(crops)).cpu().numpy()

    # The ray through each box's centre, for a camera that is pitched but not yet turned.
    right, down = (centres - _SIZE / 2).T
    headings, pitches = angles[views].T
    cos, sin = np.cos(pitches), np.sin(pitches)
    rays = np.stack([right, _FOCAL * sin - down * cos, -_FOCAL * cos - down * sin], axis=1)
    directions = np.stack([headings + heading_of(rays), elevation_of(rays)], axis=1)
    return Objects(tuple(boxes), features, directions, (sizes / _SIZE)[:, ::-1].copy())
