"""The decision loop, driven through a real simulator and on a hand-made graph."""

import json

import numpy as np
import pytest

from vlnce_lgk.agents.baselines import HandcraftedAgent, RandomAgent
from vlnce_lgk.agents.eyes import Eyes, load_predictor
from vlnce_lgk.agents.graph_agent import GraphAgent
from vlnce_lgk.agents.policy import Choice, Policy
from vlnce_lgk.agents.rollout import Walk, rollout
from vlnce_lgk.agents.waypoint_agent import WaypointAgent
from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import Pose
from vlnce_lgk.planner.topomap import STOP, MapConfig
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.sim.embedded import EmbeddedSimulator
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode, Instruction
from vlnce_lgk.tasks.graphs import NavGraph
from vlnce_lgk.tasks.settings import task_settings

SETTINGS = task_settings("r2r-ce", "panoramic")


class Wanderer(Policy):
    """Takes the newest ghost while there is one, and likes one node best."""

    def __init__(self, favourite=0):
        self.favourite, self.batches = favourite, []

    @classmethod
    def choose(cls, policies, questions):
        choices = []
        for policy, question in zip(policies, questions, strict=True):
            policy.batches.append(len(policies))
            topomap = question.topomap
            entry = len(topomap.positions) if topomap.ghosts else STOP
            choices.append(
                Choice(entry, float(topomap.current == policy.favourite), f"seen at {topomap.current}")
            )
        return choices


@pytest.fixture(scope="module")
def simulator():
    simulator = EmbeddedSimulator(SETTINGS)
    yield simulator
    simulator.close()


@pytest.fixture
def episode(stairhouse):
    start = np.load(stairhouse.with_suffix(".r2r.npz"))["walk_start"][0]
    return Episode("1", stairhouse, Pose(start.astype(float), 0.0), Instruction("Go."))


def wanderer(decisions=4, actions=500, favourite=0):
    agent = WaypointAgent(
        Wanderer(favourite), Eyes(load_predictor(SETTINGS)), SETTINGS, MapConfig(), decisions, actions
    )
    agent.reset("Go.")
    return agent


def corridor(length):
    """Viewpoints 0.3 m apart, closer than the radius in which continuous candidates merge."""
    names, steps = [str(i) for i in range(length)], np.arange(length)
    neighbours = [np.flatnonzero(abs(steps - i) == 1) for i in steps]
    index, distances = {name: int(name) for name in names}, 0.3 * abs(steps[:, None] - steps)
    graph = NavGraph(names, index, np.outer(steps, [0.3, 0, 0]), neighbours, distances, None)
    return GraphWalk(graph, GraphEpisode("1", "corridor", ("0",), 0.0, Instruction("Go.")))


def test_it_walks_back_to_the_best_node_and_stops(simulator, episode):
    ((walk, agent),) = rollout([(Walk(simulator, episode, 500), wanderer(favourite=1))])
    assert walk.stopped
    assert set(walk.actions) <= {Action.STOP, Action.MOVE_FORWARD, Action.TURN_LEFT, Action.TURN_RIGHT}
    positions = np.array([pose.position for pose in walk.poses])
    assert np.linalg.norm(np.diff(positions[:, ::2], axis=0), axis=1).max() < 0.251
    assert np.linalg.norm(positions[-1] - agent.topomap.nodes[1]) < 0.4
    assert len(json.loads(json.dumps(agent.decisions))) == 4


@pytest.mark.parametrize("budget", [1, 2, 30, 70])
def test_it_stops_within_its_budget(simulator, episode, budget):
    ((walk, _),) = rollout([(Walk(simulator, episode, budget), wanderer(50, budget))])
    assert walk.stopped


def test_batched_episodes_decide_together_and_act_as_they_would_alone(simulator, episode):
    pairs = [(Walk(simulator, episode, 500), wanderer(decisions)) for decisions in (3, 2)]
    assert len(list(rollout(pairs, batch=2))) == 2
    assert pairs[0][1].policy.batches == [2, 2, 1]
    # A robot that always hands over every image never gets None, and walks the same way.
    agent, walk = wanderer(3), Walk(simulator, episode, 500)
    while not walk.done:
        walk.step(agent.act(walk.observe(Sensing.DEPTH)))
    assert walk.actions == pairs[0][0].actions


def test_boxed_in_with_no_candidate_it_stops():
    walls = np.full((12, 256, 256), 0.015, dtype=np.float32)
    agent = wanderer()
    assert agent.act(Observation(Pose(np.zeros(3), 0.0), depth=walls)) == Action.STOP
    assert agent.decisions[0]["candidates"] == []


@pytest.mark.parametrize(("length", "walked"), [(1, "0"), (4, "012321")])
def test_with_no_ghost_left_on_a_graph_it_ends_at_the_best_node(length, walked):
    agent = GraphAgent(Wanderer(favourite=1), None, MapConfig(), 15)
    agent.reset("Go.")
    ((walk, _),) = rollout([(corridor(length), agent)])
    assert "".join(walk.viewpoints) == walked
    assert walk.object_id == f"seen at {walked[-1]}"


def test_the_baselines(simulator, episode):
    def actions(agent, seed):
        agent.reset("Go.", seed)
        return next(rollout([(Walk(simulator, episode, 500), agent)]))[0].actions

    assert actions(RandomAgent(), 1) == actions(RandomAgent(), 1) != actions(RandomAgent(), 2)
    assert actions(HandcraftedAgent(SETTINGS), 0)[-39:] == [Action.TURN_RIGHT] + [
        Action.MOVE_FORWARD
    ] * 37 + [Action.STOP]


def test_an_agent_that_never_acts_is_an_error_and_not_a_hang(simulator, episode):
    class Mute(RandomAgent):
        def act(self, observation):
            return None

    with pytest.raises(UserError, match="Mute"):
        list(rollout([(Walk(simulator, episode, 500), Mute())]))
