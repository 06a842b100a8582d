import math
import shutil

import numpy as np
import pytest

from vlnce_lgk.cli.main import main
from vlnce_lgk.files import exclusive, write_json
from vlnce_lgk.geometry import Pose, forward, to_matterport
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.perception.objects import encode_objects
from vlnce_lgk.perception.panorama import Perception
from vlnce_lgk.perception.store import FeatureStore
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.embedded import EmbeddedSimulator
from vlnce_lgk.tasks.discrete import Box
from vlnce_lgk.tasks.settings import task_settings

BOX = {"name": "door", "visible_pos": [12, 15], "bbox2d": [[0, 0, 10, 10], [240, 180, 160, 120]]}


def write_graph(root, scan, feet):
    nodes = []
    for name, point in zip("ab", feet, strict=False):
        pose = np.eye(4)
        pose[:3, 3] = to_matterport(point + np.array([0, 1.25, 0]))
        nodes.append(
            {
                "image_id": name,
                "pose": pose.ravel().tolist(),
                "included": True,
                "unobstructed": [True] * len(feet),
            }
        )
    write_json(root / "connectivity" / f"{scan}_connectivity.json", nodes)


@pytest.fixture
def feet(stairhouse):
    return NavMesh.load(stairhouse.with_suffix(".navmesh")).random_points(np.random.default_rng(0), 2)


@pytest.fixture
def command(tmp_path, stairhouse, feet, tiny_base):
    root = tmp_path / "données 1"
    for scan in ("one", "two"):
        (root / "scene_datasets/mp3d" / scan).mkdir(parents=True)
        shutil.copy(stairhouse, root / "scene_datasets/mp3d" / scan / f"{scan}.glb")
        write_graph(root, scan, feet)
    write_json(root / "datasets/REVERIE/BBoxes.json", {"one_b": {"7": BOX}})
    options = {"data": root, "out": tmp_path / "out", "clip": tiny_base.clip, "knowledge": tiny_base.folder}
    return ["features", "--precision", "float32", *(f"--{name}={value}" for name, value in options.items())]


def test_a_node_holds_what_the_continuous_agent_sees_there(command, tmp_path, stairhouse, feet):
    assert main(command) == 0
    store = FeatureStore(tmp_path / "out")
    simulator = EmbeddedSimulator(task_settings("r2r-ce", "panoramic"))
    simulator.load(stairhouse)
    rgb = simulator.observe(Pose(feet[1], 0.0), Sensing.RGBD).rgb
    simulator.close()
    seen = Perception(store.config, precision="float32").see(rgb)
    node = store.get("two", "b")
    np.testing.assert_allclose(node.views, seen.views, atol=5e-3)
    assert (node.fact_ids == seen.fact_ids).mean() > 0.98
    assert (node.objects, node.soft_labels) == (None, None)


def test_only_missing_damaged_or_changed_houses_are_computed(command, tmp_path, feet, capsys, monkeypatch):
    see, calls = Perception.see, iter(range(3, -9, -1))

    def interrupted(self, rgb):
        if next(calls) == 0:
            raise KeyboardInterrupt
        return see(self, rgb)

    def computed():
        assert main(command) == 0
        return capsys.readouterr().out.split(": ")[1][0]

    monkeypatch.setattr(Perception, "see", interrupted)
    assert main(command) == 130
    assert [path.name for path in (tmp_path / "out").glob("*.safetensors")] == ["one.safetensors"]
    assert (computed(), computed()) == ("1", "0")
    write_graph(tmp_path / "données 1", "one", feet[::-1])
    assert computed() == "1"
    (tmp_path / "out/two.safetensors").write_bytes(b"half")
    assert computed() == "1"


def test_refusals(command, tmp_path, capsys):
    def refused(*extra):
        assert main([*command, *extra]) == 1
        return capsys.readouterr().err

    assert "1 of 2 scenes are missing: three" in refused("--scans", "one", "three")
    with exclusive(tmp_path / "out"):
        assert "Another run" in refused()
    assert main([*command, "--scans", "one"]) == 0
    assert "made otherwise, with views 12" in refused("--views", "36")
    write_json(tmp_path / "données 1/datasets/REVERIE/BBoxes.json", {"one_b": {"7": BOX | {"bbox2d": []}}})
    assert "at one_b: object 7" in refused("--objects")


def test_36_views_with_objects_and_soft_labels(command, tmp_path, feet):
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    ViTForImageClassification(ViTConfig(image_size=32, num_labels=10, **sizes)).save_pretrained(
        tmp_path / "vit"
    )
    ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path / "vit")
    extra = [
        "--scans",
        "one",
        "--views",
        "36",
        "--objects",
        "--soft-labels",
        "--labeller",
        str(tmp_path / "vit"),
    ]
    assert main([*command, *extra]) == 0
    store = FeatureStore(tmp_path / "out")
    node = store.get("one", "b")
    assert (node.views.shape, node.fact_ids.shape) == ((36, 32), (36, 5, 5))
    np.testing.assert_allclose(node.soft_labels.sum(1), np.ones(36), atol=2e-3)
    assert (store.get("one", "a").objects.ids, node.objects.ids) == ((), ("7",))
    np.testing.assert_allclose(forward(node.objects.directions[0, 0]), (1, 0, 0), atol=1e-6)
    np.testing.assert_allclose(node.objects.sizes, [[0.25, 0.25]])


def test_a_box_gives_its_own_pixels_and_direction(tiny_clip):
    picture = np.zeros((1, 480, 640, 3), np.uint8)
    picture[:, :60, 290:350] = (255, 0, 0)
    boxes = {
        "top": Box(name="", visible_pos=[24], bbox2d=[(290, 0, 60, 60)]),
        "right edge": Box(name="", visible_pos=[12], bbox2d=[(630, 230, 20, 20)]),
    }
    objects = encode_objects(boxes, tiny_clip, lambda directions: picture.repeat(len(directions), 0))
    np.testing.assert_allclose(
        objects.features[:1], tiny_clip.encode_images(picture[:, :60, 290:350]), atol=1e-5
    )
    half = math.tan(math.radians(30))
    expected = [[0, math.radians(30) + math.atan(half * 210 / 240)], [-math.atan(half * 4 / 3), 0]]
    np.testing.assert_allclose(objects.directions, expected, atol=1e-9)
