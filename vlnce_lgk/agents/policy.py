"""What picks an entry of the map: a network, a teacher, or a rule."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import TopoMap
from vlnce_lgk.tasks.episodes import Instruction


@dataclass(frozen=True, eq=False)
class Question:
    """A map just updated with a sighting, whose candidates became `entries`."""

    sighting: Sighting
    topomap: TopoMap
    entries: list[int]


@dataclass(frozen=True, eq=False)
class Choice:
    entry: int
    """STOP or a ghost."""
    stop_score: float
    """How good a place this is to stop. The agent ends at the node with the highest."""
    object_id: str | None = None
    """REVERIE: the object to name, should the agent end here."""
    notes: dict[str, Any] = field(default_factory=dict)
    """For the log: probabilities, facts, gates."""


class Policy(ABC):
    """Holds one episode's state."""

    notes: dict[str, Any]
    """What the log says of the instruction: `landmarks`, `truncated`, `language_mismatch`."""

    def reset(self, instruction: Instruction, rng: np.random.Generator) -> None:
        self.notes = {}
        self.rng = rng

    @classmethod
    @abstractmethod
    def choose(cls, policies: Sequence[Self], questions: Sequence[Question]) -> list[Choice]:
        """Answer one question for each of several episodes."""
