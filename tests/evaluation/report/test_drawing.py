import shutil
import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from vlnce_lgk.cli.main import main
from vlnce_lgk.evaluation.report.drawing import choose
from vlnce_lgk.evaluation.report.log import RunLog
from vlnce_lgk.evaluation.report.outcomes import outcome
from vlnce_lgk.evaluation.report.steps import steps_of
from vlnce_lgk.files import write_json


def report(folder, *words):
    return main(["report", str(folder.path), *map(str, words)])


def test_videos_and_figures_are_exported(run):
    folder = run("eval", agent="oracle", limit=1)
    assert report(folder, "--export", "mp4", "pdf", "png") == 0
    (video,), (pdf,), (png,) = (list(folder.path.glob(f"report/*.{kind}")) for kind in ("mp4", "pdf", "png"))
    reader = imageio_ffmpeg.read_frames(str(video))
    width, height = next(reader)["size"]
    frames = [
        np.frombuffer(frame, np.uint8).reshape(height, width, 3)[:480:4, ::4].astype(int) for frame in reader
    ]
    for half in (np.s_[:, :160], np.s_[:, 170:]):  # the view, and the map
        assert (np.abs(frames[0][half] - frames[-1][half]) > 50).any()
    assert pdf.read_bytes().startswith(b"%PDF") and b"/Type3" not in pdf.read_bytes()
    with Image.open(png) as figure:
        assert figure.width == 7 * 300


def test_steps_follow_the_log(run):
    log = RunLog(run("eval", agent="oracle", limit=2).path)
    for course in log.courses():
        *going, last = steps = steps_of(course)
        assert last.verdict.startswith("Stop") and last.choice is None
        for step, following in zip(going, steps[1:], strict=True):
            np.testing.assert_allclose(step.pose.position, course.positions[step.action], atol=1e-3)
            assert np.linalg.norm(step.choice.position - following.pose.position) < 0.6
            assert step.verdict == f"Go to {step.choice.label}"


@pytest.mark.parametrize("task", ["r2r", "reverie"])
def test_a_graph_run_is_drawn_without_its_scenes(run, task, capsys):
    folder = run("eval", task=task, agent="oracle")
    assert report(folder, "--count", 1, "--export", "svg", "gif") == 0
    assert "Without pictures" in capsys.readouterr().out
    assert sorted(file.suffix for file in folder.path.glob("report/*")) == [".gif", ".js", ".svg"]


def test_a_submission_of_a_test_split_needs_no_scenes(run, small_root, tmp_path):
    predictions = run("eval", task="rxr-ce", split="test").path / "predictions.jsonl"
    shutil.copytree(small_root / "datasets", tmp_path / "bare" / "datasets")
    folder = run("score", predictions, task="rxr-ce", split="test", data=tmp_path / "bare", out="scored")
    assert report(folder, "--count", 1, "--export", "svg") == 0
    assert "not scored" in (folder.path / "report.html").read_text(encoding="utf-8")


def test_episodes_are_chosen_from_each_kind_in_turn(run):
    log = RunLog(run("eval").path)
    kinds = {course.id: outcome(course) for course in log.courses()}
    count = len(set(kinds.values()))
    assert count > 1
    assert len({kinds[id] for id in choose(log, count)}) == count
    assert choose(log, 99, "success") == [id for id in kinds if kinds[id] == "success"]


def test_mistakes_name_their_fix(run, small_root, tmp_path, capsys):
    shutil.copytree(small_root, root := tmp_path / "root")
    folder = run("eval", data=root, limit=2)
    id = folder.rows()[0]["episode_id"]

    def refused(*words):
        capsys.readouterr()
        assert report(folder, *words) == 1
        return capsys.readouterr().err

    assert "has no episode 99" in refused("--episodes", 99)
    assert "There are:" in refused("--outcome", "no-route")
    assert "at least 1" in refused("--count", 0)
    shutil.rmtree(root)
    assert "--data" in refused()
    assert report(folder, "--episodes", id, "--data", small_root) == 0
    write_json(folder.path / "trajectories" / f"{id}.json.gz", folder.trace(id) | {"positions": [[1, 2]]})
    assert f"episode {id}" in refused("--data", small_root)


def test_the_page_is_written_without_a_renderer_or_a_network(run):
    folder = run("eval", limit=1)
    (folder.path / "report.html").unlink()
    script = (
        "import pathlib, sys; from vlnce_lgk.evaluation.report.log import write_report; "
        "write_report(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    said = subprocess.run(
        [sys.executable, "-c", script, folder.path], capture_output=True, text=True, check=True
    )
    assert not {"moderngl", "torch", "matplotlib"} & set(said.stdout.split())
    assert (folder.path / "report.html").is_file()
