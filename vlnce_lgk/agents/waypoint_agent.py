"""The agent for continuous worlds: predicted waypoints, the map, and the controller."""

import numpy as np

from vlnce_lgk.agents.base import Agent
from vlnce_lgk.agents.controller import Controller, ControllerKind, estimate_actions
from vlnce_lgk.agents.eyes import Eyes
from vlnce_lgk.agents.mapper import Mapper
from vlnce_lgk.agents.policy import Policy, Question
from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import VIEWS, Array
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import MapConfig
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.episodes import Instruction
from vlnce_lgk.tasks.settings import TaskSettings


class WaypointAgent(Mapper[Observation, Action], Agent):
    """Issues only steps, turns and STOP, and stops within `max_actions`."""

    rig = "panoramic"

    def __init__(
        self,
        policy: Policy,
        eyes: Eyes,
        settings: TaskSettings,
        map_config: MapConfig,
        max_decisions: int,
        max_actions: int | None,
        controller: ControllerKind = "default",
    ) -> None:
        super().__init__(policy, map_config, max_decisions)
        self.eyes, self.settings = eyes, settings
        self.max_actions, self.controller_kind = max_actions, controller

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        super().reset(instruction, seed)
        self.controller = Controller(self.settings, self.controller_kind, self.rng)

    @property
    def sensing(self) -> Sensing:
        return self.eyes.sensing if self.deciding else self.controller.sensing

    def can_sight(self, observation: Observation) -> bool:
        return observation.depth is not None and (observation.rgb is not None or not self.eyes.perception)

    def sight(self, observation: Observation) -> Sighting:
        depth, rgb, camera = observation.depth, observation.rgb, self.settings.depth
        shape = VIEWS, camera.height, camera.width
        assert depth is not None
        if depth.shape != shape:
            raise UserError(f"Depth has shape {depth.shape}. This agent's cameras give {shape}.")
        if not 0 <= depth.min() <= depth.max() <= 1:
            raise UserError(
                f"Depth runs from {depth.min()} to {depth.max()}. Map {camera.min_depth} to "
                f"{camera.max_depth} m onto 0 to 1, clip the rest, and put 0 where nothing was measured."
            )
        if rgb is not None and (rgb.dtype, rgb.ndim, rgb.shape[::3]) != (np.uint8, 4, (VIEWS, 3)):
            raise UserError(f"RGB is {rgb.dtype} of shape {rgb.shape}. Give uint8 of shape (12, H, W, 3).")
        return self.eyes(observation)

    def affords(self, question: Question, entry: int) -> bool:
        if self.controller.stuck:
            return False
        if self.max_actions is None:
            return True
        topomap = self.topomap
        there = topomap.nodes[topomap.route(topomap.fronts()[entry - topomap.first_ghost])]
        back = topomap.nodes[topomap.route(self.best_node)]
        points = [*there[1:], topomap.positions[entry - 1], *there[::-1], *back[1:]]
        return (
            self.actions_taken + estimate_actions(question.sighting.pose, points, self.settings)
            < self.max_actions
        )

    def set_out(self, points: list[Array]) -> None:
        self.controller.start(points)

    def move(self, observation: Observation) -> Action | None:
        if self.actions_taken + 1 == self.max_actions:
            return Action.STOP
        action = self.controller.act(observation)
        if action is None and not self.controller.reached:
            self.topomap.fell_short(observation.pose.position)
        return action

    def stop(self) -> Action:
        return Action.STOP
