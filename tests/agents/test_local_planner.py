import numpy as np
import pytest

from vlnce_lgk.agents.local_planner import plan_steps
from waypoint.base import planar

HEADINGS = planar(np.radians(np.arange(0, 360, 30)), np.ones(12))
RADIUS = 0.18


def route(goal, seen=(), bumps=()):
    """Points every few centimetres along the planned walk."""
    seen, bumps = np.reshape(seen, (-1, 2)), np.reshape(bumps, (-1, 4))
    moves = plan_steps(np.array(goal, float), seen, bumps, HEADINGS, 0.25, RADIUS, 12.0, 0.15)
    return np.cumsum(np.repeat(HEADINGS[moves] * 0.05, 5, axis=0), axis=0)


def wall(*spans):
    return np.array([(1.0, y) for low, high in spans for y in np.arange(low, high, 0.02)])


@pytest.mark.parametrize("degrees", [0, 15, 100, 200])
def test_a_free_route_is_nearly_straight(degrees):
    goal = planar(np.radians(degrees), np.array(2.0))
    points = route(goal)
    assert np.linalg.norm(points[-1] - goal) <= 0.15
    assert len(points) * 0.05 < 2.3


def test_it_threads_a_narrow_door_off_to_one_side():
    seen = wall((-3, 0.4), (1.0, 3))
    points = route((2, 0), seen)
    assert np.linalg.norm(points[-1] - (2, 0)) <= 0.15
    assert np.linalg.norm(points[:, None] - seen, axis=2).min() > RADIUS + 0.05


def test_it_stops_short_of_a_goal_inside_a_wall():
    assert 0.4 < route((1, 0), wall((-3, 3)))[-1, 0] < 1 - RADIUS


def test_it_goes_round_a_bump():
    points = route((2, 0), bumps=[(0.5, 0, 1, 0)])
    assert np.linalg.norm(points[-1] - (2, 0)) <= 0.15
    assert np.linalg.norm(points - (0.8, 0), axis=1).min() > 0.28
