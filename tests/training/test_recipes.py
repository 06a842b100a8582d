import json
import shutil
from dataclasses import replace

import pytest
import torch

from vlnce_lgk.cli.main import main
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.training.inherit import inherit
from vlnce_lgk.training.recipes import recipes


def test_each_ablation_differs_from_its_base_in_the_planners_knowledge_alone():
    found = {name: config for name, (_, config) in recipes().items()}
    base = found["reverie-finetune"]
    ablations = [config for name, config in found.items() if name.startswith("reverie-finetune-")]
    assert len({(config.agent.planner.kgl, config.agent.planner.kgda) for config in [base, *ablations]}) == 5
    assert {(config.steps, config.batch, config.optimiser) for config in ablations} == {
        (base.steps, base.batch, base.optimiser)
    }


def test_a_recipe_trains_from_the_command_line_and_its_checkpoint_is_evaluated(school_root, tmp_path):
    shared = ["--data", str(school_root), "--features", str(school_root / "features")]
    overrides = ["--steps", "2", "--batch", "2", "--validation", "train", "--agent.planner.width", "64"]
    assert main(["train", "small-graph", "--out", str(tmp_path), *shared, *overrides]) == 0
    assert json.loads((tmp_path / "best" / "config.json").read_text())["planner"]["width"] == 64
    assert list((tmp_path / "tensorboard").iterdir())
    run = [
        "--task",
        "r2r",
        "--split",
        "train",
        "--agent",
        str(tmp_path / "best"),
        "--out",
        str(tmp_path / "eval"),
    ]
    assert main(["eval", *run, *shared]) == 0
    assert json.loads((tmp_path / "eval" / "metrics.json").read_text())["episodes"] == 18


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--features"], "needs stored features"),
        (["--splits", "nowhere"], "nowhere"),
        (["--steps", "0"], "--steps"),
        (["--optimiser.rate", "0"], "--optimiser.rate"),
        (["--optimiser.clip", "0"], "say None"),
        (["--optimiser.betas", "0.9", "98"], "betas"),
        (["--rollout.teacher-interval", "0"], "teacher-interval"),
        (["--rollout.teacher-ratio", "75"], "fraction"),
        (["--agent.planner.dropout", "10"], "dropout"),
        (["--validation-episodes", "0"], "--validation-episodes"),
        (["--grow"], "--init"),
        (["--pretraining", "og"], "grounding"),
    ],
)
def test_mistakes_are_named_before_training_starts(school_root, tmp_path, capsys, options, cause):
    usual = ["--data", str(school_root), "--features", str(school_root / "features"), "--validation", "None"]
    assert main(["train", "small-graph", "--out", str(tmp_path / "run"), *usual, *options]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_features_of_another_encoder_than_the_checkpoints_are_refused(
    school_root, tiny_checkpoint, tmp_path, capsys
):
    features = shutil.copytree(school_root / "features", tmp_path / "features")
    (features / "features.json").write_text(
        (features / "features.json").read_text().replace("one-pass", "crops")
    )
    run = ["--task", "r2r", "--data", str(school_root), "--split", "train", "--out", str(tmp_path / "eval")]
    assert main(["eval", *run, "--agent", str(tiny_checkpoint), "--features", str(features)]) == 1
    assert "region encoder" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["eval", "train"])
def test_a_run_does_not_go_on_with_other_features(school_root, tiny_checkpoint, tmp_path, capsys, command):
    features = shutil.copytree(school_root / "features", tmp_path / "features")
    own = {
        "eval": ["--task", "r2r", "--split", "train", "--limit", 1, "--agent"],
        "train": ["small-graph", "--validation", "None", "--steps", 1, "--batch", 1, "--init"],
    }
    shared = [tiny_checkpoint, "--data", school_root, "--features", features, "--out", tmp_path / "run"]
    run = [str(word) for word in (command, *own[command], *shared)]
    assert main(run) == main(run) == 0
    (house,) = features.glob("*.safetensors")
    content = bytearray(house.read_bytes())
    content[-2] ^= 1
    house.write_bytes(content)
    assert main(run) == 1
    assert {"eval": "inputs.features", "train": "stored_features"}[command] in capsys.readouterr().err


@pytest.fixture
def fine_tune(school_root, tiny_checkpoint, tmp_path):
    """One step from the tiny checkpoint, which has every module. Returns the exit status."""
    words = ["--data", school_root, "--features", school_root / "features", "--init", tiny_checkpoint]
    words += ["--validation", "None", "--steps", 1, "--batch", 2, "--out", tmp_path / "run"]
    return lambda recipe, *options: main(["train", recipe, *map(str, words), *options])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["small-graph-no-knowledge"], "planner.kgl = False"),
        (["small-graph-static-gate"], "planner.kgda = static"),
        (["small-graph", "--agent.planner.width", "64"], "made for 32"),
        (["small-graph", "--over-init", "dropout"], "no setting 'dropout'"),
    ],
)
def test_a_setting_that_the_first_weights_contradict_is_refused(fine_tune, capsys, options, cause):
    assert fine_tune(*options) == 1
    assert cause in capsys.readouterr().err


def test_overrides_hold_over_the_first_checkpoint_and_the_rest_is_inherited(
    fine_tune, tiny_checkpoint, tmp_path
):
    changes = ["--agent.planner.dropout", "0.25", "--agent.max-tokens", "9", "--agent.planner.width", "32"]
    assert fine_tune("small-graph", *changes, "--optimiser.rate", "1e-12", "--optimiser.warmup", "1000") == 0
    parent, child = Checkpoint.load(tiny_checkpoint), Checkpoint.load(tmp_path / "run/last")
    planner = replace(parent.config.planner, dropout=0.25)
    assert child.config == replace(parent.config, planner=planner, max_tokens=9)
    torch.testing.assert_close(child.planner.state_dict(), parent.planner.state_dict())
    changed = inherit(parent, child.config, ["planner.dropout", "max_tokens"])
    assert changed.planner.facts.dropout.p == 0.25
    assert len(changed.tokenizer.encode("walk " * 20).ids) == 9
