import math

import imageio_ffmpeg
import numpy as np
import pytest
import trimesh

from vlnce_lgk.cli.main import main
from vlnce_lgk.evaluation.errand import Errand, likely_up, output_folder
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import forward, to_matterport
from vlnce_lgk.scene import load_geometry
from vlnce_lgk.tasks.episodes import Instruction


@pytest.fixture
def errand(stairhouse):
    return Errand(stairhouse, "z", "r2r-ce", Instruction("Go."))


def test_run_writes_the_path_a_video_and_a_report(stairhouse, errand, tmp_path, capsys):
    start = errand.start(None, None, 3).position
    words = [
        "run",
        str(stairhouse),
        "Go $x^$ <b>",
        "--agent",
        "random",
        "--out",
        str(tmp_path),
        "--seed",
        "1",
    ]
    assert (
        main([*words, "--start", *(f"{value:.3f}" for value in start), "--heading", "-90", "--video", "gif"])
        == 0
    )
    path = read_json(tmp_path / "path.json")
    np.testing.assert_allclose(path["positions"][0], start, atol=0.01)
    assert path["headings"][0] == pytest.approx(-math.pi / 2)
    assert (path["instruction"], len(path["positions"])) == ("Go $x^$ <b>", len(path["actions"]) + 1)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "video.gif")[0] >= len(path["actions"])
    assert "pictures-" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "--heading -90" in capsys.readouterr().out


def test_the_default_start_is_downstairs_and_faces_open_floor(errand):
    for seed in range(3):
        pose = errand.start(None, None, seed)
        assert pose.position[1] < 0.5
        assert all(errand.navmesh.is_navigable(pose.position + k * forward(pose.heading)) for k in range(4))


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_bare_scene_is_stood_the_right_way_up(stairhouse, tmp_path, up):
    vertices, faces = load_geometry(stairhouse)
    trimesh.Trimesh(vertices if up == "y" else to_matterport(vertices), faces).export(tmp_path / "bare.glb")
    assert likely_up(tmp_path / "bare.glb") == up


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--start 100 0 0", "Try --start"),
        ("--start nan 0 0", "finite"),
        ("--heading inf", "finite"),
        ("--agent oracle", "needs an episode's goal"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(stairhouse, tmp_path, capsys, options, message):
    assert main(["run", str(stairhouse), "Go.", "--out", str(tmp_path / "out"), *options.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_swapped_arguments_are_explained(stairhouse, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    assert main(["run", "Go to the door. " * 40, str(stairhouse)]) == 1
    assert "scene first" in capsys.readouterr().err


def test_earlier_results_are_not_overwritten(run, stairhouse, tmp_path, monkeypatch, capsys):
    folder = run("eval", limit=1)
    assert main(["run", str(stairhouse), "Go.", "--out", str(folder.path)]) == 1
    assert "holds an evaluation" in capsys.readouterr().err
    monkeypatch.chdir(tmp_path)
    output_folder(None, stairhouse).mkdir(parents=True)
    assert output_folder(None, stairhouse).name == "stairhouse-2"
