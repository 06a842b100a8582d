"""R2R-CE and RxR-CE for habitat-lab. Importing this registers the types that `habitat_configs/` names."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attr
import habitat
import habitat_sim
import numpy as np
from gym import spaces
from habitat.core.registry import registry
from habitat.sims.habitat_simulator.habitat_simulator import HabitatSim
from habitat.tasks.nav.nav import DistanceToGoal, NavigationEpisode, NavigationGoal, Success

import habitat_configs
from vlnce_lgk.geometry import Pose, heading_from_quaternion, quaternion_from_heading, wrap
from vlnce_lgk.scene import has_materials
from vlnce_lgk.sim import egl
from vlnce_lgk.tasks.continuous import load_episodes, require_scenes
from vlnce_lgk.tasks.episodes import ContinuousTask, Episode
from vlnce_lgk.tasks.metrics import ndtw
from vlnce_lgk.tasks.protocols import SUCCESS_DISTANCE
from vlnce_lgk.tasks.settings import Rig, config_path

_UNLIT = str(Path(habitat_configs.__file__).with_name("unlit.scene_dataset_config.json"))


def scene_dataset(scene: Path) -> str:
    """Spares Habitat its lighting map, seconds on a CPU, unless a mesh without a material needs it."""
    return _UNLIT if has_materials(scene) else "default"


def load_config(
    task: ContinuousTask,
    rig: Rig = "official",
    data: str | Path = "data",
    split: str = "val_unseen",
    overrides: Sequence[str] = (),
) -> Any:
    """The configuration for `habitat.Env`. `overrides` are Hydra's, such as `habitat.seed=1`."""
    config = habitat.get_config(str(config_path(task, rig)), list(overrides))
    with habitat.config.read_write(config):
        config.habitat.dataset.data_path, config.habitat.dataset.split = str(data), split
    return config


def sensor_names(kind: str, views: int) -> list[str]:
    """The keys of a rig's `rgb` or `depth` images, in the order of a panorama's views."""
    return [kind] + [f"{kind}_{360 * view // views}" for view in range(1, views)]


@registry.register_simulator(name="VLN-CE-Sim")
class SharedContextSim(HabitatSim):
    """habitat-lab's simulator, which also starts without a GPU, and beside other simulators."""

    def __init__(self, config: Any) -> None:
        # Habitat ends the process if EGL lacks the CUDA device that it is told to use; -1 takes any driver.
        _hold_context(config.habitat_sim_v0.gpu_device_id if egl.is_nvidia() else -1)
        super().__init__(config)


@functools.cache
def _hold_context(device: int) -> object:
    """Keep an empty simulator until the process ends.

    Simulators borrow the OpenGL context of the first. If that one closed, it would take the context from
    the others, and EGL's display from the embedded renderer.
    """
    config, camera = habitat_sim.SimulatorConfiguration(), habitat_sim.CameraSensorSpec()
    config.scene_dataset_config_file = _UNLIT
    config.scene_id, config.gpu_device_id, camera.resolution = "NONE", device, [1, 1]
    agent = habitat_sim.AgentConfiguration(sensor_specifications=[camera])
    return habitat_sim.Simulator(habitat_sim.Configuration(config, [agent]))


@attr.s(auto_attribs=True, kw_only=True)
class InstructedEpisode(NavigationEpisode):
    source: Episode


class _Episodes(habitat.Dataset):
    """Reads the official files from the data root that `data_path` names."""

    task: ContinuousTask

    def __init__(self, config: Any = None) -> None:
        self.episodes = []
        if config is None:
            return
        episodes = load_episodes(self.task, Path(config.data_path), config.split).episodes
        if "*" not in config.content_scenes:
            episodes = [episode for episode in episodes if episode.scene.stem in config.content_scenes]
        require_scenes(episodes)
        datasets = {scene: scene_dataset(scene) for scene in {episode.scene for episode in episodes}}
        for episode in episodes:
            goals = [] if episode.goal is None else [episode.goal.tolist()]
            self.episodes.append(
                InstructedEpisode(
                    episode_id=episode.id,
                    scene_id=str(episode.scene),
                    scene_dataset_config=datasets[episode.scene],
                    start_position=episode.start.position.tolist(),
                    start_rotation=quaternion_from_heading(episode.start.heading),
                    goals=[NavigationGoal(position=goal, radius=SUCCESS_DISTANCE) for goal in goals],
                    source=episode,
                )
            )


@registry.register_dataset(name="R2R-CE")
class R2REpisodes(_Episodes):
    task = "r2r-ce"


@registry.register_dataset(name="RxR-CE")
class RxREpisodes(_Episodes):
    task = "rxr-ce"


class _Sensor(habitat.Sensor):
    name: str

    def __init__(self, sim: HabitatSim, **options: Any) -> None:
        self._sim = sim
        super().__init__(**options)

    def _get_uuid(self, **_: Any) -> str:
        return self.name

    def _get_sensor_type(self, **_: Any) -> Any:
        return habitat.SensorTypes.MEASUREMENT

    def _get_observation_space(self, **_: Any) -> Any:
        return spaces.Dict()


@registry.register_sensor
class InstructionTextSensor(_Sensor):
    name = "instruction"

    def get_observation(self, episode: InstructedEpisode, **_: Any) -> dict[str, str]:
        return {"text": episode.source.instruction.text, "language": episode.source.instruction.language}


@registry.register_sensor
class BodyPoseSensor(_Sensor):
    """What the field's agents know of themselves: the pose, and whether the last step fell short."""

    name = "body"

    def get_observation(self, **_: Any) -> dict[str, Any]:
        agent = self._sim.get_agent(0)
        body, camera = agent.scene_node, agent.sensors["depth"].node
        heading = heading_from_quaternion([*body.rotation.vector, body.rotation.scalar])
        tilt = wrap(2 * math.atan2(camera.rotation.vector.x, camera.rotation.scalar))
        pose = Pose(np.array(body.translation, dtype=np.float64), heading, tilt)
        return {"pose": pose, "collided": bool(self._sim.previous_step_collided)}


class _Measure(habitat.Measure):
    """Follows the walk. Its value is worked out only when asked for, which spares a DTW at each step."""

    name: str

    def __init__(self, sim: HabitatSim, **_: Any) -> None:
        self._sim = sim
        super().__init__()

    def _get_uuid(self, **_: Any) -> str:
        return self.name

    def reset_metric(self, episode: InstructedEpisode, task: Any, **_: Any) -> None:
        self._episode, self._others = episode.source, task.measurements.measures
        self._positions: list[list[float]] = []
        self.update_metric()

    def update_metric(self, **_: Any) -> None:
        self._positions.append(list(self._sim.get_agent(0).scene_node.translation))


@registry.register_measure
class PathLength(_Measure):
    name = "path_length"

    def get_metric(self) -> float:
        return float(np.linalg.norm(np.diff(self._positions, axis=0), axis=1).sum())


@registry.register_measure
class OracleSuccess(_Measure):
    name = "oracle_success"

    def reset_metric(self, episode: InstructedEpisode, task: Any, **_: Any) -> None:
        self._metric = 0.0
        super().reset_metric(episode, task)

    def update_metric(self, **_: Any) -> None:
        if self._others[DistanceToGoal.cls_uuid].get_metric() < SUCCESS_DISTANCE:
            self._metric = 1.0


@registry.register_measure
class NDTW(_Measure):
    name = "ndtw"

    def get_metric(self) -> float | None:
        reference = self._episode.locations
        return None if reference is None else ndtw(np.array(self._positions), reference)


@registry.register_measure
class SDTW(NDTW):
    name = "sdtw"

    def get_metric(self) -> float | None:
        fidelity = super().get_metric()
        return None if fidelity is None else fidelity * self._others[Success.cls_uuid].get_metric()
