"""A panorama, its heatmap and its candidates in one picture."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from vlnce_lgk.geometry import Array, forward
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.training.waypoint_data import Sample
from waypoint.base import VIEWS, Candidates, Depth, planar

_SIDE, _STRIP = 600, 160
_SCALE = _SIDE / 7
"""Pixels a metre."""
_LEGEND = (
    "grey: navmesh   orange: heatmap   ring: true waypoint   green / red: candidate in / out of open space"
)


def draw(
    sample: Sample,
    depth: Depth,
    navmesh: NavMesh,
    heatmap: tuple[Array, Array, Array],
    found: Candidates,
    in_the_open: Sequence[float],
) -> Image.Image:
    """The view from above with the agent facing up, under a strip of depth with its front in the middle."""
    plan = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen = ImageDraw.Draw(plan)
    offsets = navmesh.triangles - sample.pose.position
    axes = forward(sample.pose.heading + np.array([0, math.pi / 2])).T
    for triangle in offsets[np.abs(offsets[..., 1]).min(axis=1) < 1.2]:
        pen.polygon(_pixels(triangle @ axes).ravel().tolist(), "#d0d0d0")
    plan.paste("#f08000", mask=_heat(*heatmap))

    for point in _pixels(planar(sample.angles, sample.distances)):
        pen.circle(tuple(point), 9, outline="black", width=2)
    for point, good in zip(_pixels(planar(found.angles, found.distances)), in_the_open, strict=True):
        pen.circle(tuple(point), 6, "#008040" if good else "#d00000")
    pen.regular_polygon((_SIDE / 2, _SIDE / 2, 9), 3, fill="#2050c0")
    pen.text((6, _SIDE - 16), _LEGEND, "black")

    third = depth.shape[2] // 3
    strip = np.hstack([depth[view % VIEWS, :, third:-third] for view in range(VIEWS // 2, -VIEWS // 2, -1)])
    picture = Image.new("RGB", (_SIDE, _STRIP + _SIDE))
    picture.paste(Image.fromarray((255 * np.sqrt(strip)).astype(np.uint8)).resize((_SIDE, _STRIP)))
    picture.paste(plan, (0, _STRIP))
    return picture


def _pixels(points: Array) -> Array:
    """Points (N, 2), ahead and to the left, as x and y."""
    return _SIDE / 2 - _SCALE * points[:, ::-1]


def _heat(angles: Array, distances: Array, scores: Array) -> Image.Image:
    """The polar scores as the opacity of each pixel."""
    known = scores[np.isfinite(scores)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    opacity = 220 * ((scores - low) / max(high - low, 1e-9)).clip(0, 1) ** 2
    ahead, left = (_SIDE / 2 - np.indices((_SIDE, _SIDE))) / _SCALE
    rows = np.rint((np.arctan2(left, ahead) - angles[0]) / (angles[1] - angles[0])).astype(int) % len(angles)
    rings = np.rint((np.hypot(left, ahead) - distances[0]) / (distances[1] - distances[0])).astype(int)
    return Image.fromarray(
        np.pad(opacity, ((0, 0), (0, 1)))[rows, rings.clip(-1, len(distances))].astype(np.uint8)
    )
