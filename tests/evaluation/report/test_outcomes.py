import numpy as np
import pytest

from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.outcomes import outcome
from vlnce_lgk.evaluation.report.site import Site

WALK = np.arange(41)[:, None] * np.array([0.25, 0, 0])
FAILED = {"sr": 0.0, "osr": 0.0}
LAST = dict.fromkeys(("action_index", "position", "heading", "candidates", "neighbours", "ghosts", "entries"))


@pytest.mark.parametrize(
    ("row", "trace", "positions", "kind"),
    [
        ({}, {}, WALK, "not scored"),
        ({"sr": 1.0, "osr": 1.0}, {}, WALK.clip(max=2), "success"),
        (FAILED, {}, WALK, "never near"),
        (FAILED | {"osr": 1.0}, {}, WALK, "passed the goal"),
        (FAILED | {"unreachable": True}, {}, WALK, "no route"),
        (FAILED | {"osr": 1.0, "timeout": True}, {}, WALK, "out of actions"),
        (
            FAILED,
            {"decisions": [LAST | {"entry": 0, "probabilities": [0.1, 0, 0.9]}]},
            WALK,
            "out of actions",
        ),
        (FAILED, {"decisions": [LAST | {"entry": 0, "probabilities": [0.9, 0, 0.1]}]}, WALK, "never near"),
        (FAILED, {"decisions": ["a plug-in's own log"]}, WALK, "never near"),
        (FAILED | {"timeout": True}, {}, WALK.clip(max=2), "stuck"),
        (FAILED, {"actions": [1, 2] * 20, "collisions": [False] * 20 + [True, False] * 10}, WALK, "stuck"),
        (FAILED, {"actions": [1] * 40, "collisions": [True] * 34 + [False] * 6}, WALK, "never near"),
        (FAILED, {}, WALK[:1], "never near"),
    ],
)
def test_each_ending_has_its_kind(row, trace, positions, kind):
    assert outcome(Course(row, trace, Site.unknown(positions), positions, 0.0, WALK[-1:])) == kind
