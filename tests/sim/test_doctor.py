import os
import shutil

import pytest

from vlnce_lgk import doctor
from vlnce_lgk.cli.main import main
from vlnce_lgk.errors import BadFileError, SetupError


def test_the_command_reports_every_check_and_fails_on_a_fault(root, tmp_path, capsys):
    shutil.copytree(root / "datasets", tmp_path / "datasets")
    assert main(["doctor", "--data", str(tmp_path), "--split", "val"]) == 1
    out, err = capsys.readouterr()
    statuses = {line[7:18].strip(): line[:7].strip() for line in out.splitlines() if line[0] != " "}
    assert list(statuses)[1:] == ["EGL", "CUDA", "Habitat", "lgk-small", "CLIP", "spaCy", "r2r-ce", "rxr-ce"]
    assert statuses["EGL"] == "ok" and statuses["Habitat"] != "fault"
    assert "R2R_VLNCE_v1-3_preprocessed, val: 3 episodes. 1 of 1 scenes are missing: stairhouse" in out
    assert "r2r-ce, rxr-ce" in err


def test_a_frame_that_cannot_be_drawn_is_reported_with_its_fix(monkeypatch):
    doctor.draw_test_frame("embedded")
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", os.devnull)
    with pytest.raises(SetupError, match=r"No test frame .*: EGL found no driver.*apt install"):
        doctor.check_rendering()


def test_scenes_and_navmeshes_are_checked(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy")
    assert doctor.check_data("rxr-ce", copy, "val") == ("ok", "RxR_VLNCE_v0, val: 3 episodes in 1 scenes")
    next(copy.rglob("*.rxr.navmesh")).unlink()
    status, text = doctor.check_data("rxr-ce", copy, "val")
    assert status == "note" and "vlnce-lgk navmesh" in text
    next(copy.rglob("*.glb")).write_text("<html>")
    with pytest.raises(BadFileError, match=r"stairhouse\.glb"):
        doctor.check_data("r2r-ce", copy, "val")


@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce", "r2r", "reverie"])
def test_generated_houses_are_a_sound_data_root(houses, task):
    assert doctor.check_data(task, houses, "val_unseen").status == "ok"
