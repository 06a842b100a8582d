"""Best-first search on the map for the walk that fits the instruction."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Self

import numpy as np
from scipy.special import softmax

from vlnce_lgk.agents.policy import Choice, Policy, Question
from vlnce_lgk.agents.zero_shot.looks import Looks
from vlnce_lgk.agents.zero_shot.progress import Panorama, Route, Walked
from vlnce_lgk.agents.zero_shot.steps import split_steps
from vlnce_lgk.geometry import heading_of, horizontal_length
from vlnce_lgk.perception.landmarks import MAX_CHARACTERS, find_landmarks
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import STOP, Ghost
from vlnce_lgk.tasks.episodes import Instruction

MAX_STEPS = 60
"""Later steps are dropped, all but the last."""

_TRAVEL = 0.2  # cost of each metre to a ghost
_MIDDLE = np.radians(25)  # of a view, to either side


class ZeroShotPolicy(Policy):
    """Goes to the most promising ghost, and stops once a finished walk is better than any of them."""

    def __init__(self, looks: Looks) -> None:
        self.looks = looks

    def reset(self, instruction: Instruction, rng: np.random.Generator) -> None:
        super().reset(instruction, rng)
        steps = split_steps(instruction.text)
        self.route = Route(steps[: MAX_STEPS - 1] + steps[MAX_STEPS - 1 :][-1:])
        self.notes = {
            "landmarks": find_landmarks(instruction.text, instruction.language, "rules"),
            "steps": [asdict(step) for step in self.route.steps],
            "facts": {},
            "truncated": len(steps) > MAX_STEPS or len(instruction.text) > MAX_CHARACTERS,
            "language_mismatch": not instruction.language.lower().startswith("en"),
        }
        self.phrases = self.looks.encode(self.route.phrases)
        self.walks: list[Walked] = []
        """The best one to each visited node."""
        self.promises: dict[Ghost, float] = {}

    @classmethod
    def choose(cls, policies: Sequence[Self], questions: Sequence[Question]) -> list[Choice]:
        return [policy._choose(question) for policy, question in zip(policies, questions, strict=True)]

    def _choose(self, question: Question) -> Choice:
        route, sighting, topomap = self.route, question.sighting, question.topomap
        if not route.steps:
            return Choice(STOP, 0.0)
        pose, panorama = sighting.pose, self._panorama(sighting)
        neighbours = np.flatnonzero(np.isfinite(topomap.edges[topomap.current]))
        walked = max(
            (route.extend(self.walks[node], pose.position, panorama) for node in neighbours),
            key=lambda each: route.promise(each.progress),
            default=route.begin(pose.position, pose.heading, panorama),
        )
        self.walks.append(walked)
        for ghost in topomap.ghosts:
            if ghost.observers[-1] == topomap.current:
                promise = route.promise(route.advance(walked, ghost.position))
                self.promises[ghost] = max(promise, self.promises.get(ghost, -np.inf))

        metres = topomap.distances()[0][topomap.current, len(topomap.nodes) :]
        scores = np.full(topomap.first_ghost + len(topomap.ghosts), -np.inf)
        scores[STOP] = max(each.progress[-1] for each in self.walks)
        scores[topomap.first_ghost :] = [self.promises[ghost] for ghost in topomap.ghosts] - _TRAVEL * metres

        assert sighting.fact_ids is not None
        facts = sighting.fact_ids[:, :, 0]
        self.notes["facts"] |= {str(fact): self.looks.knowledge.text(fact) for fact in np.unique(facts)}
        notes = {
            "probabilities": softmax(scores),
            "fact_ids": facts,
            "steps_done": int(walked.progress.argmax()),
        }
        return Choice(int(scores.argmax()), float(walked.progress[-1]), notes=notes)

    def _panorama(self, sighting: Sighting) -> Panorama:
        headings, offsets = sighting.view_directions[:, 0], sighting.candidates - sighting.pose.position
        facing = np.cos(headings[:, None] - heading_of(offsets)) > np.cos(_MIDDLE)
        clearances = (facing * horizontal_length(offsets)).max(axis=1, initial=0)
        return Panorama(headings, self.looks(sighting, self.phrases), clearances)
