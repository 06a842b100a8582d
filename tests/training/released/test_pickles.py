import argparse
import os
import sys

import pytest
import torch

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.training.released import pickles

both_formats = pytest.mark.parametrize("old_format", [False, True])


class Call:
    """Unpickling it calls a function."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@both_formats
def test_tensors_are_read_from_beside_habitats_objects(save, tmp_path, old_format):
    weights = torch.nn.Linear(3, 2).state_dict()
    content = {"config": None, "model_args": argparse.Namespace(hidden_size=512), "state_dict": weights}
    path = save(content, tmp_path / "poids é.pth", old_format)
    habitat = sys.modules.get("habitat")

    loaded = pickles.load(path)

    torch.testing.assert_close(loaded["state_dict"], weights, rtol=0, atol=0)
    assert sys.modules.get("habitat") is habitat


@both_formats
def test_a_file_that_would_run_code_is_refused(save, run_import, tmp_path, capsys, old_format):
    mark = tmp_path / "ran"
    path = save({"state_dict": {}, "iteration": Call(os.mkdir, str(mark))}, tmp_path / "a.pth", old_format)

    assert run_import(tmp_path / "out", path) == 1

    message = capsys.readouterr().err
    assert "could run code" in message and "mkdir" in message and "a.pth" in message
    assert sorted(tmp_path.iterdir()) == [path]
    torch.load(path, weights_only=False)
    assert mark.is_dir(), "the file was harmless, so this test shows nothing"


@both_formats
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_truncated_download_is_named(save, tmp_path, old_format, share):
    path = save({"state_dict": {"weight": torch.ones(1000)}}, tmp_path / "cut.pth", old_format)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(BadFileError, match=r"cut\.pth is not a whole PyTorch checkpoint"):
        pickles.load(path)


def test_a_web_page_a_missing_file_and_a_huge_one(tmp_path):
    path = tmp_path / "ckpt.pth"
    with pytest.raises(MissingDataError, match=r"ckpt\.pth"):
        pickles.load(path)
    path.write_text("<!DOCTYPE html><title>Virus scan warning</title>")
    with pytest.raises(BadFileError, match="Download it again"):
        pickles.load(path)
    os.truncate(path, pickles.MAX_FILE_BYTES + 1)
    with pytest.raises(BadFileError, match="limit of 16 GiB"):
        pickles.load(path)
