"""The `zero-shot` agent: its policy on the same waypoints, map and controller as the trained ones."""

from typing import Any

from vlnce_lgk.agents.eyes import Eyes, load_predictor
from vlnce_lgk.agents.team import AgentOptions, Team
from vlnce_lgk.agents.waypoint_agent import WaypointAgent
from vlnce_lgk.agents.zero_shot.looks import Looks
from vlnce_lgk.agents.zero_shot.policy import ZeroShotPolicy
from vlnce_lgk.hardware import pick_device
from vlnce_lgk.perception.config import INDOOR, PerceptionConfig
from vlnce_lgk.perception.panorama import Perception
from vlnce_lgk.planner.topomap import MapConfig
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.protocols import Protocol

DECISIONS = {"r2r-ce": 20, "rxr-ce": 30}


class ZeroShotTeam(Team):
    """Nothing was trained on a knowledge base, so `options.knowledge` may name any."""

    def __init__(self, task: Task, protocol: Protocol, options: AgentOptions) -> None:
        super().__init__(task, protocol, options)
        config = PerceptionConfig(knowledge=str(options.knowledge or INDOOR))
        self.perception = Perception(config, pick_device(options.device), options.precision)
        self.eyes = Eyes(load_predictor(self.settings, options.waypoints, options.device), self.perception)
        self.looks = Looks(self.perception.clip, self.perception.knowledge)
        self.max_decisions = protocol.max_decisions or DECISIONS[task]

    def describe(self) -> dict[str, Any]:
        return {
            "device": self.perception.clip.device.type,
            "precision": self.perception.clip.precision,
            "perception": vars(self.perception.config),
            "max_decisions": self.max_decisions,
        }

    def agent(self) -> WaypointAgent:
        return WaypointAgent(
            ZeroShotPolicy(self.looks),
            self.eyes,
            self.settings,
            MapConfig(),
            self.max_decisions,
            self.protocol.max_actions,
            self.options.controller,
        )
