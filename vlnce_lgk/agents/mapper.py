"""The part of an agent that is the same in every world: sight, map, choose, move, and stop."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from vlnce_lgk.agents.base import ActionT, Actor, ObservationT, as_instruction
from vlnce_lgk.agents.policy import Choice, Policy, Question
from vlnce_lgk.geometry import Array
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import STOP, MapConfig, TopoMap
from vlnce_lgk.tasks.episodes import Instruction


class Mapper(Actor[ObservationT, ActionT]):
    """Builds a topological map and lets a policy choose on it.

    Subclasses say only where candidates come from and how a move is made. On STOP, at the last decision or
    with no ghost left, the agent returns to the node with the highest stop score and stops there.
    """

    def __init__(self, policy: Policy, map_config: MapConfig, max_decisions: int) -> None:
        self.policy, self.map_config, self.max_decisions = policy, map_config, max_decisions

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        self.policy.reset(as_instruction(instruction), self.rng)
        self.topomap = TopoMap(self.map_config)
        self.choices: list[Choice] = []
        self.actions_taken = 0
        self._log: list[dict[str, Any]] = []
        self._deciding, self._ending = True, False

    @abstractmethod
    def can_sight(self, observation: ObservationT) -> bool:
        """Whether the observation holds the images that a decision needs."""

    @abstractmethod
    def sight(self, observation: ObservationT) -> Sighting:
        """Find candidates and features."""

    @abstractmethod
    def set_out(self, points: list[Array]) -> None:
        """Begin to walk through the points."""

    @abstractmethod
    def move(self, observation: ObservationT) -> ActionT | None:
        """The walk's next action, or None once it is over."""

    @abstractmethod
    def stop(self) -> ActionT:
        """The action that ends the episode."""

    def affords(self, question: Question, entry: int) -> bool:
        """Whether enough actions are left to go to a ghost and still end well."""
        return True

    @property
    def deciding(self) -> bool:
        return self._deciding

    @property
    def notes(self) -> dict[str, Any]:
        return self.policy.notes

    @property
    def best_node(self) -> int:
        """The visited node with the highest stop score."""
        return int(np.argmax([choice.stop_score for choice in self.choices]))

    @property
    def decisions(self) -> list[dict[str, Any]]:
        """A JSON-ready record of each decision. Decision t made node t; `entry` 0 is STOP."""
        return [{key: _plain(value) for key, value in decision.items()} for decision in self._log]

    def act(self, observation: ObservationT) -> ActionT | None:
        return self.act_together([self], [observation])[0]

    @classmethod
    def act_together(
        cls, actors: Sequence[Self], observations: Sequence[ObservationT]
    ) -> list[ActionT | None]:
        pairs = list(zip(actors, observations, strict=True))
        actions = [None if actor.deciding else actor.go_on(observation) for actor, observation in pairs]
        # A move can be over before its first action, and then the same observation serves again.
        while due := [i for i, (actor, seen) in enumerate(pairs) if actor.deciding and actor.can_sight(seen)]:
            questions = [actors[i]._ask(observations[i]) for i in due]
            policies = [actors[i].policy for i in due]
            for i, question, choice in zip(
                due, questions, policies[0].choose(policies, questions), strict=True
            ):
                actors[i]._commit(question, choice)
                actions[i] = actors[i].go_on(observations[i])
        return actions

    def _ask(self, observation: ObservationT) -> Question:
        sighting = self.sight(observation)
        return Question(
            sighting, self.topomap, self.topomap.visit(sighting.pose.position, sighting.candidates)
        )

    def _commit(self, question: Question, choice: Choice) -> None:
        topomap, pose = self.topomap, question.sighting.pose
        self.choices.append(choice)
        self._ending = (
            choice.entry == STOP
            or len(self.choices) >= self.max_decisions
            or not self.affords(question, choice.entry)
        )
        self._log.append(
            {
                "action_index": self.actions_taken,
                "position": pose.position,
                "heading": pose.heading,
                "candidates": question.sighting.candidates,
                "entries": question.entries,
                "neighbours": np.flatnonzero(np.isfinite(topomap.edges[topomap.current])),
                "ghosts": topomap.positions[len(topomap.nodes) :],
                "entry": STOP if self._ending else choice.entry,
                **choice.notes,
            }
        )
        self.set_out(topomap.depart(1 + self.best_node if self._ending else choice.entry))
        self._deciding = False

    def go_on(self, observation: ObservationT) -> ActionT | None:
        action = self.move(observation)
        if action is None and self._ending:
            action = self.stop()
        self._deciding = action is None
        self.actions_taken += action is not None
        return action


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return (value.astype(np.float64).round(3) if value.dtype.kind == "f" else value).tolist()
