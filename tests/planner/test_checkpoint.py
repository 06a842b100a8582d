import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

from vlnce_lgk.errors import UserError
from vlnce_lgk.planner.checkpoint import Checkpoint, checkpoint_hash


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    return shutil.copytree(tiny_checkpoint, tmp_path / "copy")


def test_round_trip(folder, tmp_path):
    Checkpoint.load(folder).save(tmp_path / "again")
    assert checkpoint_hash(tmp_path / "again") == checkpoint_hash(folder)


def test_loaded_weights_are_aligned_and_outlive_their_file(folder):
    weights = Checkpoint.load(folder).planner.state_dict()
    first = {key: value.clone() for key, value in weights.items()}
    file = folder / "model.safetensors"
    file.write_bytes(bytes(file.stat().st_size))  # in place, as `cp` writes
    torch.testing.assert_close(weights, first, rtol=0, atol=0)
    assert {value.data_ptr() % 64 for value in weights.values()} == {0}


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_truncated_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(UserError, match=name):
        Checkpoint.load(folder)
    (folder / name).unlink()
    with pytest.raises(UserError, match=name):
        Checkpoint.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("text.modality"), "text.modality"),
        (lambda weights: weights.update(stray=torch.zeros(1)), "stray"),
        (lambda weights: weights["text.modality"].fill_(torch.nan), "not finite"),
    ],
)
def test_weights_are_loaded_strictly(folder, change, cause):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    change(weights)
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(UserError, match=cause):
        Checkpoint.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "later release"),
        ({"landmarks": "magic"}, "landmarks"),
        ({"planner": {"widht": 3}}, "widht"),
        ({"planner": {"heads": 7}}, "heads"),
    ],
)
def test_a_bad_configuration_names_its_field(folder, change, cause):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(UserError, match=cause):
        Checkpoint.load(folder)


def test_a_pickle_in_place_of_the_weights_is_never_run(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (tmp_path / "ran", "w")

    torch.save(Trap(), folder / "model.safetensors")
    with pytest.raises(UserError, match="damaged"):
        Checkpoint.load(folder)
    assert not (tmp_path / "ran").exists()


def test_format_1_still_opens_whole():
    folder = Path(__file__).parents[1] / "data" / "checkpoint-1"
    checkpoint, stored = Checkpoint.load(folder), safetensors.torch.load_file(folder / "model.safetensors")
    assert (checkpoint.config.planner.width, checkpoint.config.perception.regions) == (4, "one-pass")
    assert checkpoint.tokenizer.encode("Stop.").tokens == ["[CLS]", "stop", ".", "[SEP]"]
    torch.testing.assert_close(checkpoint.planner.state_dict(), stored, check_dtype=False)
