"""Gathers examples: what the planner would see at each decision, and what the teacher chose there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from vlnce_lgk.agents.network_policy import Brain, NetworkPolicy
from vlnce_lgk.agents.policy import Choice, Question
from vlnce_lgk.agents.teachers import Teacher
from vlnce_lgk.planner.reading import Reading
from vlnce_lgk.planner.situation import Floats, Situation, situate
from vlnce_lgk.planner.topomap import STOP
from vlnce_lgk.tasks.episodes import Instruction

IGNORE = -100
"""The label that PyTorch's cross-entropy skips."""

_SIDES = re.compile(r"\b(left|right)(?=(most|hand)?\b)", re.IGNORECASE)


@dataclass(eq=False)
class Trace:
    """One episode's examples, enough to run all its decisions again in one pass with gradients."""

    reading: Reading
    weight: float
    situations: list[Situation] = field(default_factory=list)
    entries: list[int] = field(default_factory=list)
    objects: list[int] = field(default_factory=list)
    """The panorama token of REVERIE's target where the teacher stops; else IGNORE."""
    soft_labels: Floats | None = None
    """(V, classes) of the last panorama's views, for MRC."""

    @property
    def size(self) -> int:
        """Roughly what its largest decision costs: a map entry passes more layers than a word."""
        return len(self.reading.ids) + 3 * len(self.situations[-1].steps)


class Imitator(NetworkPolicy):
    """Takes the teacher's choice with some probability, and otherwise samples from the planner."""

    def __init__(
        self, brain: Brain, teacher: Teacher, obedience: float, weight: float, mirrored: bool
    ) -> None:
        super().__init__(brain)
        self.teacher, self.obedience, self.weight, self.mirrored = teacher, obedience, weight, mirrored

    def reset(self, instruction: Instruction, rng: np.random.Generator) -> None:
        self.mirrored &= instruction.language.startswith("en")
        if self.mirrored:
            swapped = _SIDES.sub(
                lambda side: "right" if side[1].lower() == "left" else "left", instruction.text
            )
            instruction = replace(instruction, text=swapped)
        super().reset(instruction, rng)
        self.teacher.reset(instruction, rng)
        self.trace = Trace(self.reading, self.weight)

    @classmethod
    def choose(cls, policies: Sequence[Self], questions: Sequence[Question]) -> list[Choice]:
        entries = [policy._record(question) for policy, question in zip(policies, questions, strict=True)]
        if free := [i for i, policy in enumerate(policies) if policy.obedience < 1]:
            scores = cls.score([policies[i] for i in free], [policies[i].trace.situations[-1] for i in free])
            for i, logits in zip(free, scores.logits.cpu().numpy(), strict=True):
                rng = policies[i].rng
                if rng.random() >= policies[i].obedience:
                    # Noise for this map's entries only, so that the batch's padding changes no draw.
                    count = len(policies[i].trace.situations[-1].steps)
                    entries[i] = int((logits[:count] + rng.gumbel(size=count)).argmax())
        # The newest node is always the best: walking back before stopping would teach nothing.
        return [Choice(entry, each.topomap.current) for entry, each in zip(entries, questions, strict=True)]

    def _record(self, question: Question) -> int:
        situation = situate(question.sighting, question.topomap, question.entries, self.brain.config.planner)
        if self.mirrored:
            # Only the sines of headings tell left from right.
            for features in (situation.locations, situation.fact_locations, situation.positions):
                features[:, 0] *= -1
            situation.local_positions[:, [0, 7]] *= -1
        answer, objects = self.teacher.answer(question), question.sighting.objects
        target = IGNORE
        if answer.entry == STOP and objects and answer.object_id and answer.object_id in objects.ids:
            target = len(situation.token_views) + objects.ids.index(answer.object_id)
        self.trace.situations.append(situation)
        self.trace.entries.append(answer.entry)
        self.trace.objects.append(target)
        return answer.entry
