from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from vlnce_lgk.agents.catalog import load_team
from vlnce_lgk.agents.policy import Question
from vlnce_lgk.agents.rollout import Walk, rollout
from vlnce_lgk.agents.teachers import GoalTeacher
from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.geometry import Pose
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import STOP, MapConfig, TopoMap
from vlnce_lgk.sim.embedded import EmbeddedSimulator
from vlnce_lgk.tasks.episodes import Episode, Instruction
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import task_settings

DOWNSTAIRS, UPSTAIRS, NEXT_DOOR = (4.0, 0.2, -5.0), (8.5, 3.0, -9.0), (9.0, 0.2, -9.0)


def follow(scene, task, *stops):
    """The oracle's walk along a route through `stops`, and how far it ends from the last."""
    team = load_team("oracle", task, protocol("official", task), AgentOptions())
    with closing(EmbeddedSimulator(team.settings)) as simulator:
        simulator.load(scene)
        navmesh = simulator.navmesh
        corners = np.vstack([navmesh.path(*leg) for leg in pairwise(stops)])
        route = np.vstack([np.linspace(*leg, 10) for leg in pairwise(corners)])
        episode = Episode("1", scene, Pose(route[0], 1.0), Instruction(""), route[-1], corners, route)
        walk = Walk(simulator, episode, 500)
        list(rollout([(walk, team.start(walk, 0))]))
        return walk, navmesh.geodesic(walk.poses[-1].position, route[-1])


@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce"])
@pytest.mark.parametrize("stops", [(DOWNSTAIRS, UPSTAIRS), (UPSTAIRS, DOWNSTAIRS)], ids=["up", "down"])
def test_the_oracle_takes_the_stairs(stairhouse, task, stops):
    walk, error = follow(stairhouse, task, *stops)
    assert walk.stopped and error < 1.5


def test_only_rxrs_teacher_follows_a_route_that_is_not_the_shortest(stairhouse):
    def closest(task):
        walk, error = follow(stairhouse, task, DOWNSTAIRS, NEXT_DOOR, (3.0, 0.2, -9.5))
        assert error < 1.5
        return min(np.linalg.norm(pose.position - NEXT_DOOR) for pose in walk.poses)

    assert closest("rxr-ce") < 3 < closest("r2r-ce")


def test_a_pupil_may_walk_on_after_the_teacher_said_stop(stairhouse):
    settings, goal = task_settings("r2r-ce", "panoramic"), np.array(DOWNSTAIRS)
    episode = Episode("1", stairhouse, Pose(goal, 0.0), Instruction(""), goal)
    teacher = GoalTeacher(episode, NavMesh.load(stairhouse.with_suffix(".navmesh")), settings, detours=True)
    topomap = TopoMap(MapConfig())

    def answer(position, candidates):
        sighting = Sighting(
            Pose(position, 0.0), candidates, np.zeros(len(candidates), int), np.zeros((12, 2))
        )
        return teacher.answer(Question(sighting, topomap, topomap.visit(position, candidates))).entry

    assert answer(goal, goal + np.array([(0, 0, -2.4), (1, 0, 0)])) == STOP
    away = topomap.depart(topomap.first_ghost)[-1]
    assert answer(away, np.empty((0, 3))) == topomap.first_ghost
