"""The public face of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, Self, TypeVar

from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.episodes import Instruction

ObservationT = TypeVar("ObservationT")
ActionT = TypeVar("ActionT")


class Actor(ABC, Generic[ObservationT, ActionT]):
    """Follows one instruction at a time in any kind of world, and never owns that world."""

    @abstractmethod
    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        """Begin an episode. All of its randomness comes from `seed`."""

    @property
    def sensing(self) -> Sensing:
        """Which images the next observation must hold."""
        return Sensing.RGBD

    @abstractmethod
    def act(self, observation: ObservationT) -> ActionT:
        """The next action."""

    @classmethod
    def act_together(cls, actors: Sequence[Self], observations: Sequence[ObservationT]) -> list[ActionT]:
        """One action for each of several episodes. Actors with a network batch it here."""
        return [actor.act(observation) for actor, observation in zip(actors, observations, strict=True)]


class Agent(Actor[Observation, Action]):
    """An actor in a continuous world."""
