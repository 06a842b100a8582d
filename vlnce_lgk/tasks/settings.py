"""Each task's body, cameras and actions, read from `habitat_configs/` without importing Habitat."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from omegaconf import OmegaConf

import habitat_configs
from vlnce_lgk.errors import UserError
from vlnce_lgk.tasks.episodes import ContinuousTask

Rig = Literal["official", "panoramic"]

_CONFIGS = Path(habitat_configs.__file__).parent


@dataclass(frozen=True)
class Camera:
    """A pinhole camera with square pixels, in pixels, radians and metres."""

    width: int
    height: int
    hfov: float
    mount_height: float
    """Above the body's position, which lies on the navmesh."""
    min_depth: float = 0.0
    max_depth: float = 10.0


@dataclass(frozen=True)
class TaskSettings:
    """In metres and radians."""

    task: ContinuousTask
    rig: Rig
    height: float
    radius: float
    step: float
    turn: float
    tilt: float | None
    """What LOOK_UP adds; None where the camera cannot tilt."""
    sliding: bool
    max_actions: int
    views: int
    rgb: Camera
    depth: Camera


def config_path(task: ContinuousTask, rig: Rig = "official") -> Path:
    """The file to give `habitat.get_config`."""
    for kind, name, names in (("continuous task", task, ContinuousTask), ("rig", rig, Rig)):
        if name not in get_args(names):
            raise UserError(f"{name!r} is not a {kind}. Choose {' or '.join(get_args(names))}.")
    return _CONFIGS / f"{task.replace('-', '_')}{'' if rig == 'official' else '_panoramic'}.yaml"


@functools.cache
def task_settings(task: ContinuousTask, rig: Rig = "official") -> TaskSettings:
    """The settings that `habitat.Env` would get from `config_path(task, rig)`."""
    config = OmegaConf.merge(*_layers(config_path(task, rig))).habitat
    body = config.simulator.agents.main_agent
    sensors = body.sim_sensors
    tilt = OmegaConf.select(config, "task.actions.look_up.tilt_angle")
    depth_range = sensors.depth_sensor.min_depth, sensors.depth_sensor.max_depth
    rgb, depth = (
        Camera(sensor.width, sensor.height, math.radians(sensor.hfov), sensor.position[1], *depth_range)
        for sensor in (sensors.rgb_sensor, sensors.depth_sensor)
    )
    return TaskSettings(
        task=task,
        rig=rig,
        height=body.height,
        radius=body.radius,
        step=config.simulator.forward_step_size,
        turn=math.radians(config.simulator.turn_angle),
        tilt=None if tilt is None else math.radians(tilt),
        sliding=config.simulator.habitat_sim_v0.allow_sliding,
        max_actions=config.environment.max_episode_steps,
        views=len(sensors) // 2,
        rgb=rgb,
        depth=depth,
    )


def _layers(path: Path) -> list[Any]:
    """A file, after those of its `defaults` that are ours. The others are habitat-lab's schemas."""
    config: Any = OmegaConf.load(path)
    names = [name for name in config.pop("defaults", []) if isinstance(name, str)]
    parents = [_CONFIGS / f"{name[1:]}.yaml" for name in names if not name.startswith(("/habitat", "_self_"))]
    return [layer for parent in parents for layer in _layers(parent)] + [config]
