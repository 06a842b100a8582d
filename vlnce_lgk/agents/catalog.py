"""Agents by name."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from vlnce_lgk.agents.base import Actor, Agent
from vlnce_lgk.agents.baselines import HandcraftedAgent, RandomAgent, RandomPolicy
from vlnce_lgk.agents.eyes import Eyes, load_predictor
from vlnce_lgk.agents.graph_agent import GraphAgent
from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.agents.teachers import GraphTeacher, continuous_teacher
from vlnce_lgk.agents.team import AgentOptions, Team
from vlnce_lgk.agents.waypoint_agent import WaypointAgent
from vlnce_lgk.errors import UserError
from vlnce_lgk.planner.topomap import MapConfig
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.tasks.episodes import ContinuousTask, Task
from vlnce_lgk.tasks.protocols import Protocol, protocol

SHIPPED = Path(__file__).parent.parent / "checkpoints" / "lgk-small"
ORACLE_DECISIONS = 50


class RandomTeam(Team):
    rig = "official"

    def agent(self) -> Agent:
        return RandomAgent()

    def actor(self, world: Walk | GraphWalk) -> Actor[Any, Any]:
        if self.on_graph:
            return GraphAgent(
                RandomPolicy(), None, MapConfig(), self.protocol.max_decisions or ORACLE_DECISIONS
            )
        return self.agent()


class HandcraftedTeam(Team):
    rig = "official"

    def agent(self) -> Agent:
        return HandcraftedAgent(self.settings)


class OracleTeam(Team):
    """The teacher chooses among the predicted waypoints: the best that any planner could do with them."""

    def __init__(self, task: Task, protocol: Protocol, options: AgentOptions) -> None:
        super().__init__(task, protocol, options)
        if not self.on_graph:
            self.eyes = Eyes(load_predictor(self.settings, options.waypoints, options.device))

    def agent(self) -> Agent:
        raise UserError("The oracle needs an episode's goal, so it runs only in `vlnce-lgk eval`.")

    def actor(self, world: Walk | GraphWalk) -> Actor[Any, Any]:
        decisions = self.protocol.max_decisions or ORACLE_DECISIONS
        if isinstance(world, GraphWalk):
            return GraphAgent(GraphTeacher(world.episode, world.graph), None, MapConfig(), decisions)
        return WaypointAgent(
            continuous_teacher(world, self.options.controller),
            self.eyes,
            self.settings,
            MapConfig(),
            decisions,
            self.protocol.max_actions,
            self.options.controller,
        )


class PluginTeam(Team):
    """A user's subclass of `Agent`, named as `module:Class` and made without arguments."""

    def __init__(self, name: str, task: Task, protocol: Protocol, options: AgentOptions) -> None:
        super().__init__(task, protocol, options)
        sys.path.append(str(Path.cwd()))
        try:
            self.kind = pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"The agent {name} cannot be imported: {error}.") from None
        if self.on_graph or not (isinstance(self.kind, type) and issubclass(self.kind, Agent)):
            raise UserError(
                f"{name} must be a subclass of vlnce_lgk.agents.base.Agent, run on r2r-ce or rxr-ce."
            )
        self.rig = self.kind.rig

    def source_files(self) -> list[Path]:
        """The modules that define the class and its bases, each with the rest of its package."""
        names = {base.__module__.partition(".")[0] for base in self.kind.__mro__ if issubclass(base, Agent)}
        files = []
        for module in (sys.modules[name] for name in sorted(names - {"vlnce_lgk"})):
            for folder in dict.fromkeys(getattr(module, "__path__", ())):  # a namespace's may repeat
                files += sorted(Path(folder).rglob("*.py"))
            if file := getattr(module, "__file__", None):
                files.append(Path(file))
        return [file for file in files if file.is_file()]

    def agent(self) -> Agent:
        return self.kind()


def load_team(name: str, task: Task, protocol: Protocol, options: AgentOptions) -> Team:
    """`name` is a built-in agent, a checkpoint's folder, or `module:Class`."""
    if name == "random":
        return RandomTeam(task, protocol, options)
    if name == "oracle":
        return OracleTeam(task, protocol, options)
    if name in ("handcrafted", "zero-shot") and task in ("r2r", "reverie"):
        raise UserError(f"The {name} agent is for r2r-ce and rxr-ce.")
    if name == "handcrafted":
        return HandcraftedTeam(task, protocol, options)
    if name == "zero-shot":
        from vlnce_lgk.agents.zero_shot.team import ZeroShotTeam

        return ZeroShotTeam(task, protocol, options)
    folder = SHIPPED if name == "lgk-small" else Path(name)
    if folder.is_dir():
        from vlnce_lgk.agents.planner_team import PlannerTeam
        from vlnce_lgk.planner.checkpoint import Checkpoint

        team = PlannerTeam(Checkpoint.load(folder), folder, task, protocol, options)
        team.brain.freeze()
        return team
    if ":" in name:
        return PluginTeam(name, task, protocol, options)
    raise UserError(
        f"There is no agent or folder {name!r}. Choose lgk-small, zero-shot, oracle, random, handcrafted, "
        "a checkpoint's folder, or your own as module:Class."
    )


def load_agent(
    name: str = "lgk-small", task: ContinuousTask = "r2r-ce", options: AgentOptions | None = None
) -> Agent:
    """An agent with the task's body and cameras, to be driven by any simulator or robot."""
    return load_team(name, task, protocol("official", task), options or AgentOptions()).agent()
