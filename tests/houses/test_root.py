import errno
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vlnce_lgk.cli.main import main
from vlnce_lgk.files import exclusive, file_hash, read_json
from vlnce_lgk.tasks.discrete import load_boxes


def command(root, *more):
    """What made the `houses` fixture. Later options override earlier ones."""
    return ["houses", "--out", str(root), "--split", "val_unseen", "--count", "2", "--seed", "1", *more]


def contents(root):
    files = [path for path in root.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(root): file_hash(path) for path in files}


def scenes(root):
    return {path.stem: path.stat().st_mtime_ns for path in root.glob("scene_datasets/mp3d/[!.]*/*.glb")}


def test_a_killed_run_goes_on_and_ends_with_the_same_bytes(houses, tmp_path):
    run = subprocess.Popen([sys.executable, "-m", "vlnce_lgk", *command(tmp_path)])
    while run.poll() is None and not (scenes(tmp_path) and any(tmp_path.glob("*/mp3d/.partial-*/*.glb"))):
        time.sleep(0.005)
    run.kill()
    run.wait()
    finished = scenes(tmp_path)
    assert len(finished) == 1 and not (tmp_path / "datasets").exists()
    assert main(command(tmp_path)) == 0
    assert finished.items() < scenes(tmp_path).items()
    assert contents(tmp_path) == contents(houses)


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_an_interrupt_leaves_no_part_of_a_house(tmp_path, monkeypatch, fault, status):
    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2] if path.suffix == ".navmesh" else data)
        if path.suffix == ".navmesh":
            raise fault

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert main(command(tmp_path)) == status
    assert list(contents(tmp_path)) == [Path("houses.json")]


def test_more_episodes_keep_the_scenes_and_the_first_routes(houses, tmp_path):
    root = shutil.copytree(houses, tmp_path / "root")
    assert main(command(root, "--episodes", "15", "--tasks", "r2r")) == 0
    before, after = (read_json(folder / "datasets/R2R/R2R_val_unseen.json") for folder in (houses, root))
    assert scenes(root) == scenes(houses)
    assert len(after) == 30 and after[:10] == before[:10]
    assert len({record["path_id"] for record in after}) == 30


def test_splits_share_a_root_but_no_house(houses, tmp_path):
    root = shutil.copytree(houses, tmp_path / "root")
    assert main(command(root, "--split", "train", "--count", "1")) == 0
    assert len({file_hash(path) for path in root.rglob("*.glb")}) == 3
    assert {scan for scan, _ in load_boxes(root)} == set(scenes(root))


def test_a_second_run_on_one_root_is_refused(tmp_path, capsys):
    with exclusive(tmp_path):
        assert main(command(tmp_path)) == 1
    assert "Another run" in capsys.readouterr().err


def test_a_root_of_real_data_is_left_alone(tmp_path, capsys):
    (tmp_path / "datasets").mkdir()
    assert main(command(tmp_path)) == 1
    assert "not generated" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["datasets"]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--split", "../train", "letters, digits"),
        ("--count", "0", "at least one"),
        ("--episodes", "-1", "at least one"),
        ("--episodes", "1000000", "at most"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, capsys, option, value, cause):
    assert main(command(tmp_path, option, value)) == 1
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
