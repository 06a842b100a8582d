import math

import numpy as np
import pytest

from waypoint.base import Body, DepthCamera

RIGS = {
    "r2r": (DepthCamera(128, 128, math.radians(90), 1.25, 0.0, 10.0), Body(1.5, 0.1)),
    "r2r-small": (DepthCamera(64, 64, math.radians(90), 1.25, 0.0, 10.0), Body(1.5, 0.1)),
    "rxr": (DepthCamera(128, 128, math.radians(63), 0.88, 0.5, 5.0), Body(0.88, 0.18)),
}


def render_boxes(camera, boxes):
    """The panorama of boxes ((ahead), (left), (up)), each a pair of bounds, from feet 0.1 m above z = 0."""
    focal = camera.width / 2 / math.tan(camera.hfov / 2)
    left = (camera.width / 2 - 0.5 - np.arange(camera.width))[None, None] / focal
    up = (camera.height / 2 - 0.5 - np.arange(camera.height))[None, :, None] / focal
    turn = np.radians(30 * np.arange(12))[:, None, None]
    rays = np.broadcast_arrays(np.cos(turn) - left * np.sin(turn), np.sin(turn) + left * np.cos(turn), up)
    depth = np.full(rays[0].shape, np.inf)
    for box in np.reshape(boxes, (-1, 3, 2)) - np.array([0, 0, camera.mount_height + 0.1])[:, None]:
        crossings = [(low / ray, high / ray) for (low, high), ray in zip(box, rays, strict=True)]
        enter = np.max([np.minimum(*pair) for pair in crossings], axis=0)
        leave = np.min([np.maximum(*pair) for pair in crossings], axis=0)
        depth = np.where((enter > 0) & (enter < leave), np.minimum(depth, enter), depth)
    depth = np.nan_to_num(depth, posinf=0).clip(camera.min_depth, camera.max_depth)
    return ((depth - camera.min_depth) / (camera.max_depth - camera.min_depth)).astype(np.float32)


@pytest.fixture(params=RIGS)
def rig(request):
    return RIGS[request.param]


@pytest.fixture
def see(rig):
    return lambda boxes: render_boxes(rig[0], boxes)
