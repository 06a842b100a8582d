import numpy as np
import pytest

from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import wrap
from vlnce_lgk.sim.base import Action
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.discrete import load_boxes, load_graph_episodes
from vlnce_lgk.tasks.metrics import score_walk
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import task_settings


def length(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()


@pytest.mark.parametrize(("task", "gt_file"), [("r2r-ce", "layouts_gt"), ("rxr-ce", "layouts_guide_gt")])
def test_gt_actions_walk_to_the_goal_without_a_collision(layouts, task, gt_file):
    episodes = load_episodes(task, layouts, "layouts").episodes
    gt = read_json(next(layouts.glob(f"datasets/*/layouts/{gt_file}.json.gz")))
    simulator = make_simulator("embedded", task_settings(task))
    assert len(episodes) == 3 * 60 * 3
    for episode in episodes[::3]:
        simulator.load(episode.scene)
        *actions, last = gt[episode.id]["actions"]
        poses = [episode.start]
        for action in actions:
            pose, collided = simulator.step(poses[-1], Action(action))
            assert not collided
            poses.append(pose)
        positions = [pose.position for pose in poses]
        scores = score_walk(
            episode, positions, last == Action.STOP, simulator.navmesh, protocol("official", task)
        )
        assert scores["sr"] == 1 and scores["ne"] < 0.5 and scores["ndtw"] > 0.999
        assert 4.99 <= length(episode.reference_path) <= 20.1
    simulator.close()
    assert any(np.ptp(episode.reference_path[:, 1]) > 2 for episode in episodes)


def test_r2r_ce_has_the_routes_headings_and_words_of_r2r(layouts, surveys):
    continuous = load_episodes("r2r-ce", layouts, "layouts").episodes
    for episode, twin in zip(
        continuous, load_graph_episodes("r2r", layouts, "layouts").episodes, strict=True
    ):
        survey = surveys[twin.scan]
        nodes = [survey.graph.index[viewpoint] for viewpoint in twin.path]
        assert episode.instruction == twin.instruction
        assert episode.reference_path == pytest.approx(survey.positions[nodes], abs=1e-3)
        assert wrap(episode.start.heading - twin.heading) == pytest.approx(0, abs=1e-9)
        assert length(episode.reference_path) == pytest.approx(
            survey.graph.distances[nodes[0], nodes[-1]], abs=0.01
        )


def test_some_rxr_routes_are_not_shortest_paths(layouts, surveys):
    ratios = []
    for episode in load_episodes("rxr-ce", layouts, "layouts").episodes:
        survey = surveys[episode.scene.stem]
        ends = np.linalg.norm(survey.positions - episode.reference_path[[0, -1], None], axis=-1).argmin(1)
        ratios.append(length(episode.reference_path) / survey.graph.distances[tuple(ends)])
    assert 0.1 < np.mean(np.array(ratios) > 1.15) < 0.6


def test_no_one_place_is_near_many_goals(layouts, surveys):
    episodes = load_graph_episodes("r2r", layouts, "layouts").episodes
    for scan, survey in surveys.items():
        goals = [survey.graph.index[episode.path[-1]] for episode in episodes if episode.scan == scan]
        assert (survey.graph.distances[:, goals] < 3).mean(1).max() < 0.45


def test_reverie_targets_are_named_and_have_a_box_at_the_goal_only(layouts, surveys):
    boxes = load_boxes(layouts)
    for episode in load_graph_episodes("reverie", layouts, "layouts").episodes:
        assert episode.object_id in boxes[episode.scan, episode.path[-1]]
        assert episode.object_id not in boxes[episode.scan, episode.path[0]]
        names = surveys[episode.scan].names[int(episode.object_id)]
        assert any(f"the {name}" in episode.instruction.text for name in names)
