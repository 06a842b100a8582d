"""The public face of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, Self, TypeVar

from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.episodes import Instruction
from vlnce_lgk.tasks.settings import Rig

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

    @property
    def deciding(self) -> bool:
        """Whether the next `act` may run a network, and so is worth batching with other episodes."""
        return True

    @abstractmethod
    def act(self, observation: ObservationT) -> ActionT | None:
        """The next action.

        None asks to look again from the same pose, with what `sensing` now names: the actor has just found
        that it has arrived. An actor that is always given all images never returns it.
        """

    def go_on(self, observation: ObservationT) -> ActionT | None:
        """`act` while not `deciding`, but None rather than a decision, which the caller wants to batch."""
        return self.act(observation)

    @classmethod
    def act_together(
        cls, actors: Sequence[Self], observations: Sequence[ObservationT]
    ) -> list[ActionT | None]:
        """One action for each of several episodes. Actors with a network batch it here."""
        return [actor.act(observation) for actor, observation in zip(actors, observations, strict=True)]


def as_instruction(instruction: Instruction | str) -> Instruction:
    """A plain string is English."""
    return Instruction(instruction) if isinstance(instruction, str) else instruction


class Agent(Actor[Observation, Action]):
    """An actor in a continuous world."""

    rig: ClassVar[Rig] = "official"
    """The cameras that `vlnce-lgk eval` mounts for it."""
