"""A course's logged decisions, put in the terms in which they are shown."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

import numpy as np

from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.outcomes import made_to_stop
from vlnce_lgk.geometry import VIEW_HEADINGS, Array, Pose, forward
from vlnce_lgk.perception.nodes import view_angles
from vlnce_lgk.planner.topomap import STOP

_MOMENTS = 8
"""How many steps stand in for the decisions of an agent that logs none."""


@dataclass(frozen=True, eq=False)
class Ghost:
    label: str
    position: Array
    probability: float | None
    chosen: bool


@dataclass(frozen=True, eq=False)
class Candidate:
    position: Array
    label: str
    """That of the ghost or visited node that it was taken for; empty if it is known to be unreachable."""
    gate: float | None


@dataclass(frozen=True, eq=False)
class Step:
    """Step t stands on node t, whose label is t + 1."""

    action: int
    """How many actions came before."""
    pose: Pose
    verdict: str = ""
    neighbours: list[int] = field(default_factory=list)
    ghosts: list[Ghost] = field(default_factory=list)
    """The most probable first."""
    candidates: list[Candidate] = field(default_factory=list)
    stop_probability: float | None = None
    facts: list[list[str]] = field(default_factory=list)
    """For each of the twelve level views, the best fact of each region."""
    word_gates: list[float] = field(default_factory=list)
    global_share: float | None = None

    @property
    def choice(self) -> Ghost | None:
        return next((ghost for ghost in self.ghosts if ghost.chosen), None)


def steps_of(course: Course) -> list[Step]:
    if course.decisions:
        return [_step(course, node) for node in range(len(course.decisions))]
    actions = np.unique(np.linspace(0, len(course.positions) - 1, _MOMENTS).round().astype(int)).tolist()
    return [Step(action, Pose(course.positions[action], course.headings[action])) for action in actions]


def _step(course: Course, node: int) -> Step:
    decision = course.decisions[node]
    first_ghost, probabilities = node + 2, decision.get("probabilities")
    entries = list(range(first_ghost, first_ghost + len(decision["ghosts"])))
    entries.sort(key=lambda entry: -probabilities[entry] if probabilities else entry != decision["entry"])
    labels = {entry: str(entry) for entry in range(1, first_ghost)}
    labels |= {entry: f"{ascii_uppercase[rank % 26]}{rank // 26 or ''}" for rank, entry in enumerate(entries)}
    ghosts = [
        Ghost(
            labels[entry],
            np.array(decision["ghosts"][entry - first_ghost]),
            probabilities[entry] if probabilities else None,
            entry == decision["entry"],
        )
        for entry in entries
    ]
    gates = decision.get("local_gate")
    candidates = [
        Candidate(np.array(position), labels.get(entry, ""), gates[token] if gates else None)
        for token, (position, entry) in enumerate(
            zip(decision["candidates"], decision["entries"], strict=True), 1
        )
    ]
    return Step(
        decision["action_index"],
        Pose(np.array(decision["position"]), decision["heading"]),
        _last_verdict(course) if decision["entry"] == STOP else f"Go to {labels[decision['entry']]}",
        decision["neighbours"],
        ghosts,
        candidates,
        probabilities[STOP] if probabilities else None,
        _facts(course, decision),
        decision.get("instruction_gate", []),
        decision.get("global_share"),
    )


def _last_verdict(course: Course) -> str:
    nodes = np.array([decision["position"] for decision in course.decisions])
    back = int(np.linalg.norm(nodes[::-1] - course.positions[-1], axis=1).argmin())
    verdict = "Made to stop" if made_to_stop(course) else "Stop"
    return f"{verdict}, back at node {len(nodes) - back}" if back else verdict


def _facts(course: Course, decision: dict[str, Any]) -> list[list[str]]:
    if "fact_ids" not in decision:
        return []
    ids = decision["fact_ids"]
    if course.site.on_graph:
        # Stored views face fixed ways, whichever way the agent does.
        headings, elevations = view_angles(len(ids))
        likeness = forward(decision["heading"] + VIEW_HEADINGS) @ forward(headings).T - np.abs(elevations)
        ids = [ids[view] for view in likeness.argmax(axis=1)]
    return [[course.notes["facts"][str(fact)] for fact in view] for view in ids]
