import json

import numpy as np
import pytest

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import write_json
from vlnce_lgk.tasks.discrete import load_boxes, load_graph_episodes, load_graphs
from vlnce_lgk.tasks.graphs import load_graph

PATH = {"scan": "s", "path_id": 7, "path": ["a", "b"], "heading": 1.0, "instructions": list("wxyz")}


def viewpoint(name, x, y, unobstructed, included=True):
    pose = [1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, 1.5, 0, 0, 0, 1]
    return {"image_id": name, "pose": pose, "included": included, "unobstructed": unobstructed}


@pytest.fixture
def root(tmp_path):
    graph = [
        viewpoint("a", 0, 0, [0, 1, 1, 0, 0]),
        viewpoint("left out", 1, 1, [1, 0, 0, 1, 0], included=False),
        viewpoint("b", 3, 0, [1, 0, 0, 1, 0]),
        viewpoint("c", 3, 4, [0, 1, 1, 0, 0]),
        viewpoint("alone", 9, 9, [0] * 5),
    ]
    write_json(tmp_path / "connectivity/s_connectivity.json", graph)
    return tmp_path


def test_a_graph_has_only_included_viewpoints_in_habitats_frame(root):
    graph = load_graph(root, "s")
    assert graph.viewpoints == ["a", "b", "c", "alone"]
    assert graph.positions[2].tolist() == [3, 1.5, -4]
    assert graph.distances[0].tolist() == [0, 3, 7, np.inf]
    assert (graph.path(0, 2), graph.path(0, 3), graph.neighbours[1].tolist()) == ([0, 1, 2], [], [0, 2])


def test_bad_and_missing_graphs_are_named(root):
    write_json(root / "connectivity/t_connectivity.json", [viewpoint("a", 0, 0, [0, 1])])
    with pytest.raises(BadFileError, match="viewpoint a: `unobstructed` has 2"):
        load_graph(root, "t")
    with pytest.raises(MissingDataError, match=r"u_connectivity.*Matterport3DSimulator"):
        load_graph(root, "u")
    write_json(root / "datasets/R2R/R2R_val.json", [PATH | {"path": ["a", "left out"]}])
    with pytest.raises(MismatchError, match="Episode 7_0 passes left out"):
        load_graphs(root, load_graph_episodes("r2r", root, "val").episodes)


@pytest.mark.parametrize("name", ["R2R_val.json", "R2R_val.json.gz", "annotations/R2R_val_enc.json"])
def test_r2r_has_three_instructions_a_path(root, name):
    write_json(root / "datasets/R2R" / name, [PATH])
    episodes = load_graph_episodes("r2r", root, "val").episodes
    assert [(each.id, each.instruction.text) for each in episodes] == [
        ("7_0", "w"),
        ("7_1", "x"),
        ("7_2", "y"),
    ]
    assert episodes[0].heading == -1.0


def test_boxes_read_the_same_merged_or_one_file_a_viewpoint(tmp_path):
    objects = {
        "4": {"name": "lamp", "visible_pos": [13], "bbox2d": [[1, 2, 3, 4]]},
        "5": {"name": "rug", "visible_pos": [], "bbox2d": []},
    }
    write_json(tmp_path / "duet/datasets/REVERIE/annotations/BBoxes.json", {"my_house_a": objects})
    write_json(tmp_path / "official/datasets/REVERIE/BBox/my_house_a.json", {"a": objects})
    boxes = load_boxes(tmp_path / "duet")
    assert boxes == load_boxes(tmp_path / "official")
    assert {id: box.name for id, box in boxes["my_house", "a"].items()} == {"4": "lamp"}


@pytest.mark.parametrize("split", ["train", "val_unseen", "test"])
def test_the_real_splits_load(reference, split):
    root = reference / "field_data"
    for task, most in (("r2r", 3), ("reverie", None)):
        paths = json.loads((root / f"datasets/{task.upper()}/{task.upper()}_{split}.json").read_text())
        dataset = load_graph_episodes(task, root, split)
        assert len(dataset.episodes) == sum(len(path["instructions"][:most]) for path in paths)
        assert dataset.has_goals == (split != "test")
