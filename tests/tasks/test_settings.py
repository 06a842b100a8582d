import math
from dataclasses import astuple

import pytest

from vlnce_lgk.tasks.settings import task_settings


@pytest.mark.parametrize(
    ("task", "rig", "body", "sizes", "camera"),
    [
        ("r2r-ce", "official", (1.5, 0.1, 15, None, True, 1), (224, 224, 256, 256), (90, 1.25, 0, 10)),
        ("r2r-ce", "panoramic", (1.5, 0.1, 15, None, True, 12), (224, 224, 256, 256), (90, 1.25, 0, 10)),
        ("rxr-ce", "official", (0.88, 0.18, 30, 30, False, 1), (640, 480, 640, 480), (79, 0.88, 0.5, 5)),
        ("rxr-ce", "panoramic", (0.88, 0.18, 30, None, False, 12), (224, 224, 256, 256), (63, 0.88, 0.5, 5)),
    ],
)
def test_the_settings_are_the_published_ones(task, rig, body, sizes, camera):
    settings = task_settings(task, rig)
    turn, tilt = (angle and round(math.degrees(angle), 6) for angle in (settings.turn, settings.tilt))
    assert (settings.height, settings.radius, turn, tilt, settings.sliding, settings.views) == body
    assert (settings.step, settings.max_actions) == (0.25, 500)
    assert astuple(settings.rgb) == (*sizes[:2], math.radians(camera[0]), *camera[1:])
    assert astuple(settings.depth) == (*sizes[2:], math.radians(camera[0]), *camera[1:])
