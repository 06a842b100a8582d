"""What every continuous simulator offers, and what an agent receives from one."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.geometry import Pose
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.settings import TaskSettings


class Action(IntEnum):
    """The official action ids. Only RxR-CE has the last two."""

    STOP = 0
    MOVE_FORWARD = 1
    TURN_LEFT = 2
    TURN_RIGHT = 3
    LOOK_UP = 4
    LOOK_DOWN = 5


class Sensing(Enum):
    """What to render for the next observation."""

    NOTHING = 0
    DEPTH = 1
    RGBD = 2


@dataclass(frozen=True, eq=False)
class Observation:
    """All that an agent perceives. V is 1 for the official rig and 12 for the panoramic one."""

    pose: Pose
    collided: bool = False
    """Whether the last action was a step that fell short."""
    rgb: NDArray[np.uint8] | None = None
    """(V, H, W, 3); view k looks 30k degrees to the left."""
    depth: NDArray[np.float32] | None = None
    """(V, H, W), clipped to the camera's range and mapped to [0, 1]; 0 where nothing is hit."""


class Simulator(Protocol):
    """One scene at a time. The caller keeps the pose, so many episodes can share a simulator."""

    name: str
    version: str
    settings: TaskSettings

    @property
    def navmesh(self) -> NavMesh:
        """The loaded scene's navmesh for this task's body."""

    def load(self, scene: Path) -> None:
        """Make a glb file the current scene; free if it already is."""

    def step(self, pose: Pose, action: Action) -> tuple[Pose, bool]:
        """The pose after an action, and whether it collided."""

    def observe(self, pose: Pose, sensing: Sensing, collided: bool = False) -> Observation:
        """Render what `sensing` asks for, and nothing more."""

    def close(self) -> None:
        """Free the renderer."""
