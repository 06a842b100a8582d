"""A team is what agents of one kind share (networks, predictor, settings). It makes one for each episode."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from vlnce_lgk.agents.base import Actor, Agent
from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.perception.config import Precision
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.protocols import Protocol
from vlnce_lgk.tasks.settings import Rig, TaskSettings, task_settings


@dataclass(frozen=True)
class AgentOptions:
    """How the agent runs."""

    device: str = "auto"
    """Where the networks run: auto, cpu, cuda or cuda:N."""
    precision: Precision = "auto"
    """`auto` is bfloat16 where the hardware has instructions for it, else float32."""
    controller: Literal["default", "etpnav", "plain"] = "default"
    """`etpnav` is the published tryout; `plain` never recovers from a collision."""
    waypoints: Path | None = None
    """A learned waypoint predictor's folder. Otherwise the checkpoint's own, or else the geometric one."""
    knowledge: Path | None = None
    """Where the checkpoint's knowledge base lies now, if it has moved."""
    features: Path | None = None
    """The stored features, for r2r and reverie."""


class Team(ABC):
    rig: Rig = "panoramic"

    def __init__(self, task: Task, protocol: Protocol, options: AgentOptions) -> None:
        self.task, self.protocol, self.options = task, protocol, options

    @property
    def on_graph(self) -> bool:
        return self.task in ("r2r", "reverie")

    @cached_property
    def settings(self) -> TaskSettings:
        """The body and cameras that the agents need, in a continuous task."""
        return task_settings(self.task, self.rig)

    def describe(self) -> dict[str, Any]:
        """What results record about the agent."""
        return {}

    def feature_files(self, scans: Sequence[str]) -> list[Path]:
        """The stored features that the agents read in these scans."""
        return []

    def source_files(self) -> list[Path]:
        """The agents' code, where this package's version does not identify it."""
        return []

    @abstractmethod
    def agent(self) -> Agent:
        """A new agent for a continuous world. It is told nothing of any episode."""

    def actor(self, world: Walk | GraphWalk) -> Actor[Any, Any]:
        """A new actor for one episode. Only a teacher's team looks into `world`."""
        return self.agent()

    def start(self, world: Walk | GraphWalk, seed: int) -> Actor[Any, Any]:
        """An actor that has read the episode's instruction."""
        actor = self.actor(world)
        actor.reset(world.episode.instruction, seed)
        return actor
