import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

from vlnce_lgk.cli.main import main
from vlnce_lgk.evaluation.folder import RunFolder
from vlnce_lgk.sim.base import Action

PROJECT = Path(__file__).parent.parent
ROBOT = str(PROJECT / "examples" / "robot.py")


def test_a_network_drives_the_robot(tiny_checkpoint, capsys):
    example = runpy.run_path(ROBOT)
    done, do = [], example["Robot"].do
    example["Robot"].do = lambda robot, action: (done.append(action), do(robot, action))
    example["main"](str(tiny_checkpoint))
    assert capsys.readouterr().out.startswith("Stopped at")
    assert set(done) <= {Action.MOVE_FORWARD, Action.TURN_LEFT, Action.TURN_RIGHT}


def test_the_robots_cameras_follow_the_documented_convention():
    example = runpy.run_path(ROBOT)
    settings = example["task_settings"]("r2r-ce", "panoramic")
    robot = example["Robot"](settings)
    robot.position = np.array([1.0, 0, 0])
    middles = robot.metres(settings.depth)[::3, 128, 128]
    np.testing.assert_allclose(middles, [6, 4, 2, 2])  # ahead, left, behind, right


def test_the_robot_needs_no_renderer():
    script = f"import runpy, sys; runpy.run_path({ROBOT!r})['main']('handcrafted'); print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert said.startswith("Stopped at")
    assert not {"moderngl", "habitat_sim"} & set(said.split())


def test_eval_runs_a_users_agent(houses, tmp_path, monkeypatch):
    monkeypatch.chdir(PROJECT)
    words = "eval --task r2r-ce --split val_unseen --agent examples.own_agent:Wanderer --limit 2"
    assert main([*words.split(), "--data", str(houses), "--out", str(tmp_path)]) == 0
    folder = RunFolder(tmp_path)
    assert folder.metrics()["episodes"] == 2
    for row in folder.rows():
        trace = folder.trace(row["episode_id"])
        assert trace["stopped"]
        assert trace["actions"].count(Action.MOVE_FORWARD) == len(trace["instruction"].split())
