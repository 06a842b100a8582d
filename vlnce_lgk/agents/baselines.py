"""The agents that learn nothing and look at nothing."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from vlnce_lgk.agents.base import Agent
from vlnce_lgk.agents.policy import Choice, Policy, Question
from vlnce_lgk.planner.topomap import STOP
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.episodes import Instruction
from vlnce_lgk.tasks.settings import TaskSettings


class BlindAgent(Agent):
    @property
    def sensing(self) -> Sensing:
        return Sensing.NOTHING

    @property
    def deciding(self) -> bool:
        return False


class RandomAgent(BlindAgent):
    """Draws STOP, forward, left and right as often as R2R-CE's training paths take them."""

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)

    def act(self, observation: Observation) -> Action:
        return Action(self.rng.choice(4, p=(0.02, 0.68, 0.15, 0.15)))


class HandcraftedAgent(BlindAgent):
    """Faces a random way, takes the 37 steps of an average path, and stops."""

    def __init__(self, settings: TaskSettings) -> None:
        self.full_turn = round(math.tau / settings.turn)

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        turns = int(np.random.default_rng(seed).integers(self.full_turn, endpoint=True))
        self.plan = iter([Action.TURN_RIGHT] * turns + [Action.MOVE_FORWARD] * 37)

    def act(self, observation: Observation) -> Action:
        return next(self.plan, Action.STOP)


class RandomPolicy(Policy):
    """The random agent on graphs: any unvisited neighbour, and STOP after an average path's five moves."""

    @classmethod
    def choose(cls, policies: Sequence[Self], questions: Sequence[Question]) -> list[Choice]:
        choices = []
        for policy, question in zip(policies, questions, strict=True):
            topomap = question.topomap
            ghosts = [entry for entry in question.entries if entry >= topomap.first_ghost]
            entry = int(policy.rng.choice(ghosts)) if ghosts and topomap.current < 5 else STOP
            choices.append(Choice(entry, stop_score=topomap.current))
        return choices
