"""The benchmark's own simulator: habitat-sim, configured and driven through habitat-lab."""

import tempfile
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

import habitat
import habitat_sim
import magnum
import numpy as np
from habitat.sims import make_sim

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.geometry import Pose
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.scene import Up
from vlnce_lgk.sim import egl
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.sim.body import turn
from vlnce_lgk.sim.habitat_task import load_config, scene_dataset, sensor_names
from vlnce_lgk.sim.navmeshes import habitat_scene, scene_navmesh
from vlnce_lgk.tasks.settings import TaskSettings


class HabitatSimulator:
    """A `Simulator`. Habitat loads a scene at the first step or image in it. Use it from one thread."""

    name = "habitat"
    version = f"habitat-sim {habitat_sim.__version__}, habitat-lab {habitat.__version__}"

    navmesh: NavMesh

    def __init__(self, settings: TaskSettings, up: Up = "z") -> None:
        self.settings = settings
        self._up = up
        self._scene: Path | None = None
        self._sim: Any = None
        # Habitat is handed the scorer's navmesh, which spares it a rebuild at each load.
        overrides = ["habitat.simulator.default_agent_navmesh=false"]
        if egl.is_nvidia():
            from vlnce_lgk.hardware import pick_device

            device = pick_device().index
            overrides += [
                f"habitat.simulator.habitat_sim_v0.gpu_device_id={-1 if device is None else device}"
            ]
        self._config = load_config(settings.task, settings.rig, overrides=overrides).habitat.simulator

    def load(self, scene: Path) -> None:
        if scene != self._scene:
            self.navmesh = scene_navmesh(scene, self.settings, self._up)
            self.close()
            self._scene = scene

    def step(self, pose: Pose, action: Action) -> tuple[Pose, bool]:
        if action != Action.MOVE_FORWARD:
            return turn(pose, action, self.settings), False
        agent = self._place(pose)
        collided = agent.act(int(action))
        return replace(pose, position=np.array(agent.scene_node.translation, dtype=np.float64)), collided

    def observe(self, pose: Pose, sensing: Sensing, collided: bool = False) -> Observation:
        if sensing is Sensing.NOTHING:
            return Observation(pose, collided)
        self._place(pose)
        rgb = self._images("rgb", pose.tilt) if sensing is Sensing.RGBD else None
        return Observation(pose, collided, rgb, self._images("depth", pose.tilt)[..., 0])

    def close(self) -> None:
        if self._sim is not None:
            self._close_sim()
            self._sim = None

    def _place(self, pose: Pose) -> Any:
        if self._sim is None:
            self._start()
        agent = self._sim.get_agent(0)
        agent.scene_node.translation = magnum.Vector3(*pose.position)
        agent.scene_node.rotation = magnum.Quaternion.rotation(
            magnum.Rad(pose.heading), magnum.Vector3.y_axis()
        )
        return agent

    def _start(self) -> None:
        assert self._scene is not None, "load a scene first"
        with (
            habitat.config.read_write(self._config),
            habitat_scene(self._scene, self._up) as self._config.scene,
        ):
            self._config.scene_dataset = scene_dataset(self._scene)
            self._sim = make_sim(self._config.type, config=self._config)
        # Left to the collector, it could be freed after the context that it borrows.
        self._close_sim = weakref.finalize(self, self._sim.close)
        with tempfile.TemporaryDirectory() as folder:
            self.navmesh.save(Path(folder) / "navmesh")
            if not self._sim.pathfinder.load_nav_mesh(f"{folder}/navmesh"):
                raise BadFileError(f"Habitat cannot load the navmesh of {self._scene}.")

    def _images(self, kind: str, tilt: float) -> Any:
        names = sensor_names(kind, self.settings.views)
        cameras = [self._sim.sensors[name] for name in names]
        for camera in cameras:
            camera.sensor_object.set_transformation_from_spec()
            camera.sensor_object.node.rotate_x_local(magnum.Rad(tilt))
        raw = self._sim.render_sensors(cameras)
        return np.stack([self._sim.sensor_suite.get(name).get_observation(raw) for name in names])
