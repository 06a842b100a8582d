"""Every kind of released file, and every mistake with them. The planners are 64 channels wide."""

import json
import math

import pytest
import torch

from vlnce_lgk.cli.main import main
from vlnce_lgk.planner.checkpoint import WAYPOINTS, Checkpoint
from waypoint.learned import LearnedPredictor

WORDS = "net.vln_bert.embeddings.word_embeddings.weight"
QUERY = "net.vln_bert.lang_encoder.layer.8.attention.self.query.weight"


@pytest.fixture(scope="module")
def narrow(formula):
    return formula("etpnav_planner", 64)


def as_pretrained(state, prefix):
    """The flat dictionary of pretraining, with the modules that only it has."""
    flat = {"mlm_head.predictions.bias": torch.zeros(3)}
    for key, value in state.items():
        if key.startswith(prefix):
            key = key.removeprefix(prefix)
            flat[key if "_head" in key or "sap_fuse" in key else f"bert.{key}"] = value
            if "visn_" in key:
                flat[f"bert.{key.replace('visn_', 'lang_')}"] = value
    return flat


def test_an_imported_etpnav_runs_in_eval(narrow, predictor_file, save, run_import, reference, tmp_path):
    planner = save({"state_dict": narrow, "config": None}, tmp_path / "ckpt.iter1.pth")
    assert run_import(tmp_path / "etpnav", planner, predictor_file) == 0
    config = tmp_path / "etpnav" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"max_decisions": 2}))
    words = [
        "--data",
        reference / "habitat_reference",
        "--agent",
        tmp_path / "etpnav",
        "--out",
        tmp_path / "run",
    ]

    assert main(["eval", "--task", "r2r-ce", "--split", "val_unseen", "--limit", "1", *map(str, words)]) == 0

    (steps,) = json.loads((tmp_path / "run" / "predictions.json").read_bytes()).values()
    assert steps[-1]["stop"]


def test_pretrained_etpnav_keeps_pretrainings_conventions(
    narrow, predictor_file, encoder_file, save, run_import, tmp_path, capsys
):
    path = save(as_pretrained(narrow, "net.vln_bert."), tmp_path / "model_step_82500.pt")
    assert run_import(tmp_path / "out", path, predictor_file) == 1
    assert "gibson-2plus-resnet50.pth" in capsys.readouterr().err

    assert run_import(tmp_path / "out", path, predictor_file, encoder_file) == 0

    checkpoint = Checkpoint.load(tmp_path / "out")
    conventions = checkpoint.config.planner.conventions
    assert not conventions.elevation_from_z and not conventions.hops_count_nodes
    assert torch.equal(checkpoint.planner.text.layers[8].attention.query.weight, narrow[QUERY])
    assert checkpoint.tokenizer.encode("Turn left.").ids == [101, 2735, 2187, 1012, 102]


def test_rxr_takes_xlm_r_and_the_narrow_camera(narrow, predictor_file, save, run_import, tmp_path, capsys):
    changed = {
        WORDS: torch.ones(1, 64).expand(250002, 64),
        WORDS.replace("word", "position"): torch.ones(514, 64),
    }
    path = save({"state_dict": narrow | changed}, tmp_path / "ckpt.iter19600.pth")
    assert run_import(tmp_path / "out", path, predictor_file) == 1
    assert "predictor for r2r-ce, not for rxr-ce" in capsys.readouterr().err
    (tmp_path / "check_cwp_bestdist_hfov63").symlink_to(predictor_file)

    assert run_import(tmp_path / "out", path, tmp_path / "check_cwp_bestdist_hfov63") == 0

    checkpoint = Checkpoint.load(tmp_path / "out")
    assert (checkpoint.config.languages, checkpoint.config.max_tokens) == (("en", "hi", "te"), 200)
    assert checkpoint.planner.text.norm.eps == 1e-5
    tokens = checkpoint.tokenizer.encode("बाएं मुड़ें").tokens
    assert tokens[0] == "<s>" and "<unk>" not in tokens
    assert LearnedPredictor.load(tmp_path / "out" / WAYPOINTS).camera.hfov == pytest.approx(math.radians(63))


def test_pretrained_duet_for_reverie_has_its_object_head(formula, save, run_import, tmp_path):
    state = as_pretrained(formula("duet_planner", 64), "vln_bert.")
    state |= {key.replace("local_sap", "og"): value + 1 for key, value in state.items() if "local_sap" in key}
    state["image_classifier.net.0.weight"] = torch.zeros(64, 64)

    assert run_import(tmp_path / "out", save(state, tmp_path / "model_step_1.pt")) == 0

    planner = Checkpoint.load(tmp_path / "out").planner
    assert torch.equal(planner.object_head[0].weight, state["og_head.net.0.weight"])


def test_a_depth_encoder_alone_starts_a_predictor(encoder_file, formula, run_import, tmp_path, capsys):
    assert run_import(tmp_path / "out", encoder_file) == 0
    assert "untrained" in capsys.readouterr().out
    stem = formula("ddppo_depth")["actor_critic.net.visual_encoder.backbone.conv1.0.weight"]
    assert torch.equal(LearnedPredictor.load(tmp_path / "out").network.encoder.stem[0].weight, stem)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (QUERY, None, "lacks the key"),
        (QUERY, torch.zeros(64, 65), "has shape (64, 65), not (64, 64)"),
        (QUERY, torch.full((64, 64), torch.nan), "finite"),
        (QUERY.replace("layer.8", "layer.9"), torch.zeros(64, 64), "unknown key"),
        ("net.vln_bert.img_embeddings.obj_linear.bias", torch.zeros(64), "unknown key"),
        ("net.critic.weight", torch.zeros(1), "unknown key"),
        ("net.depth_encoder.visual_encoder.compression.1.bias", None, "lacks the key"),
        ("net.depth_encoder.visual_encoder.compression.2.bias", torch.zeros(1), "unknown key"),
    ],
)
def test_loading_is_strict(narrow, predictor_file, save, run_import, tmp_path, capsys, key, value, cause):
    state = {name: tensor for name, tensor in (narrow | {key: value}).items() if tensor is not None}
    path = save({"state_dict": state}, tmp_path / "changed.pth")

    assert run_import(tmp_path / "out", path, predictor_file) == 1

    message = capsys.readouterr().err
    assert "changed.pth" in message and key in message and cause in message
    assert list(tmp_path.iterdir()) == [path]


def test_mistakes_in_the_choice_of_files(
    narrow, predictor_file, encoder_file, save, run_import, tmp_path, capsys
):
    planner = save({"state_dict": narrow}, tmp_path / "planner.pth")
    other = save({"state_dict": {"fc.weight": torch.ones(2)}}, tmp_path / "other.pth")
    rgbd = save({"predictor": {"state_dict": {"visual_fc_rgb.1.bias": torch.ones(2)}}}, tmp_path / "rgbd")
    (tmp_path / "renamed").symlink_to(predictor_file)
    for words, cause in (
        ([planner], "waypoint predictor too"),
        ([planner, planner], "each hold a planner"),
        ([planner, predictor_file, "--tokenizer", tmp_path], "is not a tokenizer"),
        ([other], "holds none of"),
        ([rgbd], "RGB-D"),
        ([tmp_path / "renamed", encoder_file], "Give --task"),
    ):
        assert run_import(tmp_path / "out", *words) == 1
        assert cause in capsys.readouterr().err
    assert run_import(tmp_path, encoder_file) == 1
    assert "exists already" in capsys.readouterr().err
