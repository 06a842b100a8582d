from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from vlnce_lgk.agents.controller import Controller, estimate_actions
from vlnce_lgk.geometry import Pose, forward, horizontal_length
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.sim.body import turn
from vlnce_lgk.sim.embedded import EmbeddedSimulator
from vlnce_lgk.tasks.settings import task_settings

RXR = task_settings("rxr-ce", "panoramic")
ORIGIN = Pose(np.zeros(3), 0.0)
LETTERS = {Action.MOVE_FORWARD: "F", Action.TURN_LEFT: "L", Action.TURN_RIGHT: "R"}


def walk_blind(controller, targets, free):
    """The actions as letters, `x` for a blocked step, on a plane where `free(point)` says what is open."""
    pose, collided, letters = ORIGIN, False, ""
    controller.start(targets)
    while (action := controller.act(Observation(pose, collided))) is not None:
        ahead = pose.position + 0.25 * forward(pose.heading)
        collided = action == Action.MOVE_FORWARD and not free(ahead)
        if action != Action.MOVE_FORWARD:
            pose = turn(pose, action, controller.settings)
        elif not collided:
            pose = replace(pose, position=ahead)
        letters += "x" if collided else LETTERS[action]
    return letters


def controller(kind, settings=RXR, seed=0):
    return Controller(settings, kind, np.random.default_rng(seed))


def pillar(point):
    return horizontal_length(point - (0, 0, -0.8)) > 0.2


def test_a_plain_leg_turns_once_and_rounds_its_steps_down():
    targets = [forward(np.radians(-70)) * 1.2]
    assert walk_blind(controller("plain"), targets, lambda _: True) == "RRFFFF"
    assert estimate_actions(ORIGIN, targets, RXR) == 7


def test_the_tryout_steps_to_a_random_side_then_takes_the_remaining_steps():
    walks = {walk_blind(controller("etpnav", seed=seed), [forward(0) * 1.6], pillar) for seed in range(8)}
    assert walks == {"FFxLLLFRRRFFFF", "FFxRRRFLLLFFFF"}


def test_the_tryout_probes_six_headings_once():
    letters = walk_blind(controller("etpnav"), [forward(0) * 2], lambda _: False)
    assert letters in ("xLLLxRxRxRRxRxRx", "xRRRxLxLxLLxLxLx")


def test_there_is_no_tryout_with_sliding():
    sliding = replace(RXR, sliding=True)
    assert walk_blind(controller("etpnav", sliding), [forward(0) * 1.6], pillar) == "FFxxxx"


def test_the_default_recovers_more_than_once_on_a_leg():
    def pillars(point):
        return pillar(point) and not (abs(point[2] + 2.4) < 0.15 and abs(point[0]) < 0.6)

    default, etpnav = controller("default"), controller("etpnav")
    assert 2 <= walk_blind(default, [forward(0) * 3.5], pillars).count("x") <= 4
    walk_blind(etpnav, [forward(0) * 3.5], pillars)
    assert default.reached and not etpnav.reached


def test_the_default_gives_up_at_a_wall_and_says_so():
    default = controller("default")
    letters = walk_blind(default, [forward(0) * 2, forward(0) * 4], lambda point: point[2] > -0.6)
    assert 0 < letters.count("x") <= 6
    assert not default.reached and not default.stuck


def test_the_default_notices_being_stuck_and_spends_no_more_actions():
    default = controller("default")
    assert walk_blind(default, [forward(0) * 2], lambda _: False).count("x") == 13
    assert default.stuck
    assert walk_blind(default, [forward(1) * 2], lambda _: False) == ""


@pytest.mark.parametrize(
    ("start", "target"),
    [((4.2, 0.2, -7.4), (4.2, 0.2, -9.6)), ((4.9, 3.0, -3.4), (8.0, 3.0, -4.1))],
    ids=["overhang", "low box"],
)
def test_the_default_walks_round_what_it_saw_without_touching_it(stairhouse, start, target):
    def collisions(walker):
        with closing(EmbeddedSimulator(RXR)) as simulator:
            simulator.load(stairhouse)
            pose, count = Pose(simulator.navmesh.snap(start), 0.0), 0
            observation = simulator.observe(pose, Sensing.DEPTH)
            walker.start([simulator.navmesh.snap(target)])
            while (action := walker.act(observation)) is not None:
                pose, collided = simulator.step(pose, action)
                observation, count = simulator.observe(pose, walker.sensing, collided), count + collided
            return count

    default = controller("default")
    assert collisions(default) == 0 and default.reached
    assert collisions(controller("plain")) > 0
