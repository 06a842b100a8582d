import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from waypoint.learned import LearnedPredictor
from waypoint.network import SIZES, WaypointNetwork

SAMPLE = Path(__file__).parent.parent / "data" / "waypoint-predictor-1"


@pytest.fixture(scope="module")
def depth():
    return np.random.default_rng(0).random((12, 96, 96), dtype=np.float32)


@pytest.fixture
def predictor():
    torch.manual_seed(0)
    return replace(LearnedPredictor.load(SAMPLE), network=WaypointNetwork(SIZES["small"]))


def test_the_first_format_still_opens(depth):
    found = LearnedPredictor.load(SAMPLE)(depth)
    assert 3 <= len(found) <= 5
    assert found.depth_features.shape == (12, 2)


def test_saving_keeps_the_heatmap_and_the_settings(predictor, depth, tmp_path):
    replace(predictor, suppression="etpnav").save(tmp_path)
    loaded = LearnedPredictor.load(tmp_path)
    assert (loaded.camera, loaded.suppression) == (predictor.camera, "etpnav")
    assert np.array_equal(loaded.heatmap(depth)[2], predictor.heatmap(depth)[2])


def test_a_view_reaches_its_own_rows_and_two_views_to_each_side(predictor, depth):
    changed = depth.copy()
    changed[3] = 0.5
    moved = np.abs(predictor.heatmap(changed)[2] - predictor.heatmap(depth)[2]).max(axis=1) > 1e-5
    assert np.flatnonzero(moved).tolist() == list(range(65, 115))


def test_augmentation_moves_candidates_within_their_views(predictor, depth):
    plain, drawn = predictor(depth), replace(predictor, augmentation=np.random.default_rng(0))(depth)
    assert np.array_equal(plain.views, drawn.views)
    assert not np.array_equal(plain.angles, drawn.angles)


def edit(**changes):
    def spoil(folder):
        config = json.loads((folder / "config.json").read_text())
        for key, value in changes.items():
            config[key] = config[key] | value if isinstance(value, dict) else value
        (folder / "config.json").write_text(json.dumps(config))

    return spoil


def poison(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: weight * torch.nan for name, weight in weights.items()}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (edit(format="waypoint-predictor/2"), "format"),
        (edit(suppression="box"), "suppression"),
        (edit(network={"width": 1 << 20}), "size mismatch"),
        (edit(network={"layers": 10**9}), "more than"),
        (edit(camera={"hfov": "wide"}), "TypeError"),
        (poison, "not finite"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"PK"), "header"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
    ],
)
def test_a_spoilt_folder_is_refused_with_its_cause(tmp_path, spoil, cause):
    folder = shutil.copytree(SAMPLE, tmp_path / "spoilt")
    spoil(folder)
    with pytest.raises(ValueError, match=f"does not hold a waypoint predictor.*{cause}"):
        LearnedPredictor.load(folder)
