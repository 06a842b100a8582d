from dataclasses import replace

import numpy as np
import pytest

from vlnce_lgk.agents.baselines import RandomPolicy
from vlnce_lgk.agents.eyes import Eyes, load_predictor
from vlnce_lgk.agents.waypoint_agent import WaypointAgent
from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import Pose
from vlnce_lgk.planner.topomap import MapConfig
from vlnce_lgk.sim.base import Action, Observation
from vlnce_lgk.tasks.settings import task_settings

DARK = Observation(Pose(np.zeros(3), 0.0), depth=np.zeros((12, 256, 256), np.float32))


@pytest.fixture
def agent():
    settings = task_settings("r2r-ce", "panoramic")
    agent = WaypointAgent(RandomPolicy(), Eyes(load_predictor(settings)), settings, MapConfig(), 15, 500)
    agent.reset("Go.")
    return agent


def test_a_panorama_without_candidates_ends_the_episode(agent):
    assert agent.act(DARK) == Action.STOP


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ({"depth": DARK.depth[..., None]}, "Depth has shape"),
        ({"depth": DARK.depth + 2.5}, "onto 0 to 1"),
        ({"depth": DARK.depth + np.nan}, "nothing was measured"),
        ({"rgb": np.zeros((12, 8, 8, 3))}, "Give uint8"),
        ({"rgb": np.zeros((12, 3, 8, 8), np.uint8)}, "Give uint8"),
    ],
)
def test_images_that_would_be_misread_are_refused(agent, images, message):
    with pytest.raises(UserError, match=message):
        agent.act(replace(DARK, **images))
