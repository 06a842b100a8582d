import json
import shutil

import pytest

from vlnce_lgk.cli.main import main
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
