import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from vlnce_lgk.cli.main import main
from vlnce_lgk.files import write_json
from vlnce_lgk.geometry import forward, heading_of
from vlnce_lgk.tasks.settings import task_settings
from vlnce_lgk.training import waypoint_train
from vlnce_lgk.training.waypoint_config import PanoramaConfig
from vlnce_lgk.training.waypoint_data import Panoramas, straight_walk
from vlnce_lgk.training.waypoint_eval import damage, measure
from waypoint.base import Candidates
from waypoint.heatmap import ROWS, target

TINY = Path(__file__).parent.parent / "data" / "waypoint-predictor-1"
NODES = {"a": [4.0, 0.2, -5.0], "b": [4.0, 0.2, -3.8], "c": [5.0, 0.2, -6.0], "alone": [3.0, 0.2, -5.0]}
EDGES = {"0": {"nodes": ["a", "b"]}, "1": {"nodes": ["c", "a"]}}


@pytest.fixture(scope="module")
def root(tmp_path_factory, stairhouse):
    root = tmp_path_factory.mktemp("root")
    (root / "scene_datasets").symlink_to(stairhouse.parent.parent)
    episode = {
        "episode_id": 1,
        "trajectory_id": 1,
        "scene_id": "stairhouse/stairhouse.glb",
        "start_position": NODES["a"],
        "start_rotation": [0, 0, 0, 1],
        "instruction": {"instruction_text": "Wait."},
    }
    write_json(root / "datasets/R2R_VLNCE_v1-3_preprocessed/test/test.json.gz", {"episodes": [episode]})
    return root


def run(verb, root, out, *options):
    where = ["--data", root, "--split", "test", "--out", out, "--sim", "embedded", "--device", "cpu"]
    return main(["waypoint", verb, *map(str, [*where, *options])])


def samples(root, **options):
    panoramas = Panoramas(PanoramaConfig(data=root, split="test", out=root, sim="embedded", **options))
    return list(panoramas.of(panoramas.scenes[0]))


def test_the_navmeshs_waypoints_can_be_walked_to(root):
    for sample, navmesh in samples(root, panoramas=5):
        assert navmesh.island(sample.pose.position) == navmesh.island(NODES["a"])
        assert len(sample.angles) >= 2
        for heading, distance in zip(sample.pose.heading + sample.angles, sample.distances, strict=True):
            assert straight_walk(navmesh, sample.pose.position, heading, distance) == distance >= 0.75


def test_a_graphs_edges_are_its_nodes_waypoints(root, tmp_path):
    write_json(tmp_path / "graphs.json", {"stairhouse": {"nodes": NODES, "edges": EDGES}})
    found = [sample for sample, _ in samples(root, graphs=tmp_path / "graphs.json")]
    assert sorted(len(sample.angles) for sample in found) == [1, 1, 2]
    hub = max(found, key=lambda sample: len(sample.angles))
    ends = hub.pose.position + hub.distances[:, None] * forward(hub.pose.heading + hub.angles)
    assert ends == pytest.approx(np.array([NODES["b"], NODES["c"]]), abs=0.01)


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ({"other": {"nodes": NODES, "edges": EDGES}}, "has no graph of stairhouse"),
        ({"stairhouse": {"nodes": NODES, "edges": {"7": {"nodes": ["a", "z"]}}}}, "edge 7 ends at z"),
        ({"stairhouse": {"nodes": {"a": [1, 2]}, "edges": {}}}, "scan stairhouse, at nodes.a"),
        ({"stairhouse": {"nodes": dict.fromkeys("abc", (90, 0, 0)), "edges": EDGES}}, "lies on the navmesh"),
        ([], "is not a file of Habitat-adapted graphs"),
    ],
)
def test_bad_graphs_are_explained(root, tmp_path, capsys, graphs, message):
    write_json(tmp_path / "graphs.json", graphs)
    assert run("eval", root, tmp_path / "out", "--graphs", tmp_path / "graphs.json") == 1
    assert message in capsys.readouterr().err


def test_measures_tell_straight_from_open_from_blocked(root, tmp_path):
    nodes = {"here": [4.2, 0.2, -7.4], "truth": [4.2, 0.2, -7.9]}
    graph = {"nodes": nodes, "edges": {"0": {"nodes": list(nodes)}}}
    write_json(tmp_path / "graphs.json", {"stairhouse": graph})
    both = samples(root, graphs=tmp_path / "graphs.json")
    sample, navmesh = max(both, key=lambda pair: pair[0].pose.position[2])
    # An overhang stands between 0.7 and 1.6 m from here.
    angles = np.full(3, heading_of((0, 0, -1)) - sample.pose.heading)
    measures = measure(Candidates(angles, np.array([0.25, 1.1, 2.2]), np.zeros(3)), sample, navmesh)
    assert (measures["straight"], measures["open"]) == ([True, False, False], [True, False, True])
    assert measures["chamfer"] == pytest.approx([((0.25 + 0.6 + 1.7) / 3 + 0.25) / 2], abs=0.01)
    assert measures["hausdorff"] == pytest.approx([1.7], abs=0.01)


def test_damage_is_as_large_as_asked():
    camera = task_settings("rxr-ce", "panoramic").depth
    damaged = damage(np.full((12, 128, 128), 1 / 3, np.float32), camera, 0.02, 0.1, np.random.default_rng(0))
    assert 0.1 <= (damaged == 0).mean() < 0.13
    assert (0.5 + 4.5 * damaged[damaged > 0]).std() == pytest.approx(0.02 * 2, rel=0.02)


@pytest.mark.parametrize(("options", "least"), [((), 0.95), (("--noise", 0.02, "--holes", 0.1), 0.9)])
def test_eval_writes_figures_and_pictures(root, tmp_path, capsys, options, least):
    assert run("eval", root, tmp_path, "--panoramas", 20, "--pictures", 1, *options) == 0
    metrics = json.loads((tmp_path / "waypoints.json").read_text())
    assert metrics["open"] >= least and metrics["candidates"] >= 3 and metrics["distance"] >= 1.5
    assert f"{metrics['open']:.1%}" in capsys.readouterr().out
    (picture,) = (tmp_path / "pictures").iterdir()
    assert (np.array(Image.open(picture)) == (0, 128, 64)).all(axis=2).any()


@pytest.mark.parametrize("mirror", [False, True])
def test_turning_and_mirroring_keep_a_waypoint_in_its_part_of_the_image(mirror):
    def example(view, to_the_left):
        depth = torch.zeros(1, 12, 1, 2)
        depth[0, view, 0, 0 if to_the_left else 1] = 1
        angle = math.radians(30 * view + (9 if to_the_left else -9))
        return depth, torch.tensor(target(np.array([angle]), np.ones(1), np.full(ROWS, 9)))[None]

    expected = example(1, False) if mirror else example(5, True)
    torch.testing.assert_close(waypoint_train.turned(*example(2, True), 3, mirror), expected)


def test_training_learns_and_eval_takes_the_result(root, tmp_path):
    options = "--size", "small", "--panoramas", 4, "--epochs", 12, "--learning-rate", 2e-3
    assert run("train", root, tmp_path / "model", *options) == 0
    losses = json.loads((tmp_path / "model" / "training.json").read_text())["losses"]
    assert losses[-1] < 0.9 * losses[0]
    assert not (tmp_path / "model" / "unfinished").exists()
    assert run("eval", root, tmp_path / "out", "--waypoints", tmp_path / "model", "--panoramas", 1) == 0


def test_an_interrupted_run_ends_as_an_unbroken_one(root, tmp_path, monkeypatch, capsys):
    options = "--start", TINY, "--freeze-encoder", "--panoramas", 3, "--epochs", 3
    assert run("train", root, tmp_path / "whole", *options) == 0
    calls, loss = [], waypoint_train.loss

    def interrupt_the_third(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(waypoint_train, "loss", interrupt_the_third)
    assert run("train", root, tmp_path / "broken", *options) == 130
    assert not (tmp_path / "broken" / "config.json").exists()
    assert run("train", root, tmp_path / "broken", *options) == 0
    assert len(calls) == 4
    start, whole, broken = (
        load_file(f / "model.safetensors") for f in (TINY, tmp_path / "whole", tmp_path / "broken")
    )
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)
    assert {name.split(".")[0] for name in start if not start[name].equal(whole[name])} == {
        "project",
        "layers",
        "head",
    }

    assert run("train", root, tmp_path / "broken", *options, "--seed", 1) == 1
    assert "another model or run" in capsys.readouterr().err


def test_a_predictor_for_another_camera_or_none_at_all_is_refused(reference, tmp_path, capsys):
    for folder, message in (
        (TINY, "is for 90 degree views"),
        (tmp_path, "does not hold a waypoint predictor"),
    ):
        options = "--task", "rxr-ce", "--split", "val_unseen", "--waypoints", folder
        assert run("eval", reference / "habitat_reference", tmp_path / "out", *options) == 1
        assert message in capsys.readouterr().err
