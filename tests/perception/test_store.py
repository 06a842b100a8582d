import math
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import read_json, write_json
from vlnce_lgk.perception.config import VIT_B16
from vlnce_lgk.perception.knowledge import KnowledgeBase
from vlnce_lgk.perception.store import FeatureStore

SAMPLE = Path(__file__).parents[1] / "data" / "features_v1"


def hdf5(path, shape, keys=("house_a", "house_b"), **attributes):
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    with h5py.File(path, "w") as file:
        for key in keys:
            file.create_dataset(key, data=values).attrs.update(attributes)
    return values


def test_format_1_still_opens_and_a_warm_lookup_reads_no_file(tmp_path):
    store = FeatureStore(shutil.copytree(SAMPLE, tmp_path / "store"))
    first = store.get("stairhouse", "a")
    shutil.rmtree(store.path)
    assert (store.config.regions, first.views.shape, first.fact_ids.shape) == (
        "one-pass",
        (12, 32),
        (12, 5, 5),
    )
    assert (first.objects.ids, store.get("stairhouse", "b").objects.ids) == (("7",), ())
    with pytest.raises(MissingDataError, match="viewpoint c of stairhouse"):
        store.get("stairhouse", "c")
    with pytest.raises(MissingDataError, match="no features for other"):
        store.get("other", "a")


def test_damaged_and_mismatched_stores(tmp_path, tiny_base):
    with pytest.raises(MissingDataError, match="vlnce-lgk features"):
        FeatureStore(tmp_path)
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    with pytest.raises(MismatchError, match="another knowledge base"):
        FeatureStore(tmp_path, tiny_base)
    manifest = read_json(SAMPLE / "features.json")
    write_json(tmp_path / "features.json", manifest | {"width": 512})
    with pytest.raises(BadFileError, match="shape"):
        FeatureStore(tmp_path).get("stairhouse", "a")
    (tmp_path / "stairhouse.safetensors").write_bytes((SAMPLE / "stairhouse.safetensors").read_bytes()[:-9])
    with pytest.raises(BadFileError, match=r"stairhouse\.safetensors is damaged"):
        FeatureStore(tmp_path).get("stairhouse", "a")
    write_json(tmp_path / "features.json", manifest | {"format": 99})
    with pytest.raises(BadFileError, match="format is 99"):
        FeatureStore(tmp_path)


def test_duets_views_logits_and_objects(tmp_path):
    rows = hdf5(tmp_path / "views.hdf5", (36, 1768))
    boxes = {
        "directions": [[0.5, 0.1]] * 25,
        "sizes": [[320, 120]] * 25,
        "obj_ids": [str(n) for n in range(25)],
    }
    features = hdf5(tmp_path / "obj.avg.top3.hdf5", (25, 1768), ["house_a"], **boxes)
    store = FeatureStore(tmp_path / "views.hdf5")
    node = store.get("house", "a")
    assert (store.width, store.config, node.fact_ids) == (768, None, None)
    np.testing.assert_array_equal(node.views, rows[:, :768])
    np.testing.assert_allclose(node.soft_labels, torch.tensor(rows[:, 768:]).softmax(1), atol=1e-4)
    np.testing.assert_array_equal(node.objects.features, features[:20, :768])
    assert node.objects.ids[19] == "19"
    assert (node.objects.directions[0].tolist(), node.objects.sizes[0].tolist()) == ([-0.5, 0.1], [0.25, 0.5])
    assert store.get("house", "b").objects.features.shape == (0, 768)
    # View 15 is level, and a quarter turn to the right.
    assert (store.view_headings[15], store.view_elevations[15]) == pytest.approx((1.5 * math.pi, 0))
    assert store.view_elevations[0] == pytest.approx(-math.pi / 6)


def test_etpnavs_views_and_depth(tmp_path):
    hdf5(tmp_path / "views.hdf5", (36, 512))
    depth = hdf5(tmp_path / "ddppo_resnet50_depth_features.hdf5", (36, 128))
    node = FeatureStore(tmp_path / "views.hdf5").get("house", "b")
    assert (node.views.shape, node.soft_labels, node.objects) == ((36, 512), None, None)
    np.testing.assert_array_equal(node.depth, depth)


def test_kerms_matches_and_crops(tmp_path, tiny_base):
    views = tmp_path / "views.hdf5"
    hdf5(views, (36, 512), ["house_a"])
    with pytest.raises(MismatchError, match="has no facts"):
        FeatureStore(views, tiny_base)
    matches = {f"house_a_{v}_{c}": [v % 20, c, 2, 3, 4, *[0.3] * 5] for v in range(36) for c in range(5)}
    write_json(tmp_path / "knowledge.json", matches)
    assert FeatureStore(views, tiny_base).get("house", "a").fact_ids[7, 3].tolist() == [7, 3, 2, 3, 4]
    write_json(tmp_path / "knowledge.json", matches | {"house_a_0_0": [600_000] * 10})
    with pytest.raises(MismatchError, match=r"vg\.json"):
        FeatureStore(views, tiny_base).get("house", "a")

    crops = hdf5(tmp_path / "clip_crop_image.hdf5", (180, 32))
    with pytest.raises(MismatchError, match=VIT_B16):
        FeatureStore(views, tiny_base)
    base = KnowledgeBase(tiny_base.folder)
    base.clip = VIT_B16
    matched = FeatureStore(views, base).get("house", "a").fact_ids
    np.testing.assert_array_equal(matched[7, 3], base.match(torch.tensor(crops[5 * 7 + 3])))


def test_bad_hdf5_files_are_named(tmp_path):
    path = tmp_path / "views.hdf5"
    hdf5(path, (180, 512))
    with pytest.raises(BadFileError, match=r"views.hdf5.*house_a has the shape \(180, 512\)"):
        FeatureStore(path)
    for values, cause in ((np.zeros((36, 768)), "shape"), (np.full((36, 512), np.nan), "not finite")):
        hdf5(path, (36, 512))
        with h5py.File(path, "a") as file:
            file["house_c"] = values
        with pytest.raises(BadFileError, match=f"house_c.*{cause}"):
            FeatureStore(path).get("house", "a")
    for content in (path.read_bytes()[:5000], b"{}"):
        path.write_bytes(content)
        with pytest.raises(BadFileError, match="not a whole HDF5"):
            FeatureStore(path)
