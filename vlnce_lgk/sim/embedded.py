"""The simulator that installs with pip: a renderer and a navmesh, held to Habitat's behaviour."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vlnce_lgk import __version__
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose, forward
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.scene import Up
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.sim.body import turn
from vlnce_lgk.sim.navmeshes import scene_navmesh
from vlnce_lgk.sim.render import Renderer
from vlnce_lgk.tasks.settings import TaskSettings


class EmbeddedSimulator:
    """A `Simulator`. A scene's mesh is read only when something is first rendered."""

    name = "embedded"
    version = __version__

    navmesh: NavMesh

    def __init__(self, settings: TaskSettings, up: Up = "z") -> None:
        self.settings = settings
        self._up = up
        self._scene: Path | None = None
        self._renderer: Renderer | None = None

    def load(self, scene: Path) -> None:
        if scene != self._scene:
            self.navmesh = scene_navmesh(scene, self.settings, self._up)
            self.close()
            self._scene = scene

    def step(self, pose: Pose, action: Action) -> tuple[Pose, bool]:
        if action != Action.MOVE_FORWARD:
            return turn(pose, action, self.settings), False
        target = pose.position + self.settings.step * forward(pose.heading)
        end = self.navmesh.step(pose.position, target, self.settings.sliding)
        moved = end - pose.position
        # Habitat's test. A step up a slope that slides along a wall can be long enough not to count.
        return replace(pose, position=end), bool(moved @ moved + 1e-5 < self.settings.step**2)

    def observe(self, pose: Pose, sensing: Sensing, collided: bool = False) -> Observation:
        if sensing is Sensing.NOTHING:
            return Observation(pose, collided)
        if self._renderer is None:
            assert self._scene is not None, "load a scene first"
            self._renderer = Renderer(self._scene, self._up)
        camera = self.settings.depth
        poses = [replace(pose, heading=pose.heading + left) for left in VIEW_HEADINGS[: self.settings.views]]
        if sensing is Sensing.DEPTH:
            rgb, depth = None, self._renderer.depth(poses, camera)
        else:
            rgb, depth = self._renderer.rgbd(poses, self.settings.rgb, (camera.width, camera.height))
        depth -= camera.min_depth
        depth /= camera.max_depth - camera.min_depth
        return Observation(pose, collided, rgb, np.clip(depth, 0, 1, out=depth))

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None
