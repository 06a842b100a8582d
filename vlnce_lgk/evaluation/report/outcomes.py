"""How an episode ended: one kind for each, so that the kinds add up to the run."""

import numpy as np

from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.planner.topomap import STOP
from vlnce_lgk.sim.base import Action

_LAST_ACTIONS = 30
"""More than a full turn takes."""
_LAST_STEPS, _LEAST_COLLISIONS = 15, 10

OUTCOMES = {
    "success": "Ended at the goal, by the protocol's rules.",
    "no route": "No route joins the start or the end to the goal.",
    "stuck": f"Spent its last {_LAST_ACTIONS} actions within half a metre, or collided on "
    f"{_LEAST_COLLISIONS} of its last {_LAST_STEPS} steps.",
    "out of actions": "Used up its actions or decisions before it chose to stop.",
    "passed the goal": "Came near enough to the goal, and ended elsewhere.",
    "never near": "Never came near enough to the goal.",
    "not scored": "The episode has no goal.",
}
"""An episode is of the first kind that fits."""


def outcome(course: Course) -> str:
    row = course.row
    if "sr" not in row:
        return "not scored"
    if row["sr"]:
        return "success"
    if row.get("unreachable"):
        return "no route"
    if _stuck(course):
        return "stuck"
    if row.get("timeout") or row.get("over_limit") or made_to_stop(course):
        return "out of actions"
    return "passed the goal" if row["osr"] else "never near"


def made_to_stop(course: Course) -> bool:
    """Whether a map-building agent would have gone on at its last decision, had the limits allowed."""
    if not course.decisions:
        return False
    last = course.decisions[-1]
    return bool(last["entry"] != STOP or np.argmax(last.get("probabilities", [1])) != STOP)


def _stuck(course: Course) -> bool:
    last = course.positions[-1 - _LAST_ACTIONS :]
    if len(last) > _LAST_ACTIONS and np.linalg.norm(last - last[-1], axis=1).max() < 0.5:
        return True
    taken = zip(course.trace.get("actions", []), course.trace.get("collisions", []), strict=True)
    steps = [collided for action, collided in taken if action == Action.MOVE_FORWARD]
    return sum(steps[-_LAST_STEPS:]) >= _LEAST_COLLISIONS
