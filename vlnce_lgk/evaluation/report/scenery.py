"""Pictures of a scene: floor plans, panoramas, and what lies ahead."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from vlnce_lgk.evaluation.report.site import Site
from vlnce_lgk.geometry import VIEW_HEADINGS, VIEWS, Array, Pose, heading_of, horizontal_length, wrap
from vlnce_lgk.scene import Up, load_geometry
from vlnce_lgk.sim.render import Renderer
from vlnce_lgk.tasks.settings import Camera

_SLICE = math.tau / VIEWS
_SLICE_WIDTH, _ABOVE, _BELOW = 120, 130, 210
"""A panorama is twelve narrow views side by side. In pixels; it shows more below the horizon than above."""
_FOCAL = _SLICE_WIDTH / 2 / math.tan(_SLICE / 2)

_EYE_LEVEL = 1.35
"""Metres above the floor at which plans are cut, and at which a graph's cameras roughly stand."""
_ALTITUDE = 400.0
"""From so high, a plan has no perspective to speak of."""
_PLAN_SIDE = 1400
_PAPER, _WALL = (247, 248, 250), (40, 46, 58)


class Scenery:
    """Close it when done. Cameras stand `mount_height` above positions, which is 0 on a graph."""

    def __init__(self, site: Site, up: Up, mount_height: float) -> None:
        assert site.scene is not None
        self._site, self._scene, self._up = site, site.scene, up
        self._mount_height = mount_height
        self._renderer = Renderer(site.scene, up)

    def plan(self, storey: int, bounds: Array) -> Image.Image:
        """A storey from above, cut at eye level, over (least x, least z, greatest x, greatest z)."""
        cut = self._site.levels[storey] + (0 if self._site.on_graph else _EYE_LEVEL)
        (x, z), sides = (bounds[:2] + bounds[2:]) / 2, bounds[2:] - bounds[:2]
        scale = _PLAN_SIDE / sides.max()
        width, height = np.rint(sides * scale).astype(int).tolist()
        camera = Camera(width, height, 2 * math.atan(sides[0] / 2 / (_ALTITUDE + _EYE_LEVEL)), _ALTITUDE)
        pose = Pose(np.array([x, cut, z]), 0.0, -math.pi / 2)
        (rgb,), (depth,) = self._renderer.rgbd([pose], camera, near=_ALTITUDE)
        # The storey below fades out, and all is pale enough for paths to stand out.
        sunk = np.where(depth > 0, depth - _ALTITUDE - _EYE_LEVEL, np.inf)
        strength = np.interp(sunk, (0.6, 2.2), (170, 0)).astype(np.uint8)
        paper = Image.new("RGB", (width, height), _PAPER)
        image = Image.composite(Image.fromarray(rgb), paper, Image.fromarray(strength))
        # Seen from straight above, walls have no area.
        walls = trimesh.intersections.mesh_plane(self._mesh, (0, 1, 0), (0, cut, 0))
        pen = ImageDraw.Draw(image)
        for wall in ((walls[..., ::2] - bounds[:2]) * scale).reshape(-1, 4).tolist():
            pen.line(wall, _WALL, width=3)
        return image

    def panorama(self, pose: Pose) -> Image.Image:
        """All round, with the pose's heading in the middle."""
        # The view straight behind is rendered for both ends, and half of each is cut off.
        lefts = math.pi - np.append(VIEW_HEADINGS, math.tau)
        camera = Camera(_SLICE_WIDTH, 2 * _BELOW, _SLICE, self._mount_height)
        views = self._renderer.rgbd([replace(pose, heading=pose.heading + left) for left in lefts], camera)[0]
        return Image.fromarray(
            np.hstack(list(views))[_BELOW - _ABOVE :, _SLICE_WIDTH // 2 : -_SLICE_WIDTH // 2]
        )

    def in_panorama(self, pose: Pose, point: Array) -> tuple[float, float]:
        """Where the floor at a position shows, as shares of the width and the height."""
        offset = point - pose.position
        left = wrap(float(heading_of(offset)) - pose.heading)
        drop = (self._mount_height or _EYE_LEVEL) - offset[1]
        depth = max(float(horizontal_length(offset)) * math.cos(math.remainder(left, _SLICE)), 1e-3)
        return 0.5 - left / math.tau, (_ABOVE + _FOCAL * drop / depth) / (_ABOVE + _BELOW)

    def ahead(self, poses: Sequence[Pose], width: int, height: int) -> NDArray[np.uint8]:
        """Views (V, H, W, 3), a quarter turn wide."""
        camera = Camera(width, height, math.pi / 2, self._mount_height)
        return self._renderer.rgbd(poses, camera, (width // 2, height // 2))[0]

    def close(self) -> None:
        self._renderer.close()

    @cached_property
    def _mesh(self) -> trimesh.Trimesh:
        return trimesh.Trimesh(*load_geometry(self._scene, self._up), process=False)
