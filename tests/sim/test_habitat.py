"""What needs the real habitat-sim and habitat-lab, and what happens without them."""

import shutil

import numpy as np
import pytest

from vlnce_lgk.agents.base import Agent
from vlnce_lgk.agents.catalog import load_agent
from vlnce_lgk.cli.main import main
from vlnce_lgk.errors import MismatchError, SetupError
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.sim import navmeshes
from vlnce_lgk.sim.base import Action, Sensing
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.metrics import score_walk
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import task_settings


class Scripted(Agent):
    def __init__(self, rig, script):
        self.rig, self.script = rig, script

    def reset(self, instruction, seed=0):
        self.instruction, self.seen = instruction, []

    def act(self, observation):
        self.seen.append(observation)
        return Action(self.script[len(self.seen) - 1])


@pytest.fixture
def lab(with_habitat, root):
    import habitat

    from vlnce_lgk.sim.habitat_task import load_config

    def lab(task, rig):
        return habitat.Env(load_config(task, rig, data=root, split="val"))

    return lab


def drive(env, agent):
    from vlnce_lgk.agents.habitat_agent import HabitatAgent

    driver = HabitatAgent(agent)
    observations = env.reset()
    driver.reset()
    while not env.episode_over:
        observations = env.step(driver.act(observations))
    return env.get_metrics()


@pytest.mark.parametrize("rig", ["official", "panoramic"])
@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce"])
def test_habitat_labs_env_shows_and_scores_what_the_embedded_simulator_does(lab, opened, task, rig):
    looks = [4, 4, 1, 5] if task_settings(task, rig).tilt else []
    agent = Scripted(rig, [1] * 6 + looks + [2, 1, 3, 3, 1, 0])
    with lab(task, rig) as env:
        drive(env, agent)
        metrics, episode = drive(env, agent), env.current_episode.source
    assert agent.instruction == episode.instruction and episode.instruction.language == "hi-IN"

    simulator, pose, collided, positions = (
        opened("embedded", episode.scene, task, rig),
        episode.start,
        False,
        [],
    )
    for action, theirs in zip(agent.script, agent.seen, strict=True):
        ours = simulator.observe(pose, Sensing.RGBD)
        assert theirs.pose.position == pytest.approx(pose.position, abs=1e-4) and theirs.collided == collided
        assert (theirs.pose.heading, theirs.pose.tilt) == pytest.approx((pose.heading, pose.tilt), abs=1e-4)
        assert abs(ours.rgb.astype(int) - theirs.rgb).mean() < 1
        assert (abs(ours.depth - theirs.depth) < 1e-3).mean() > 0.995
        positions.append(pose.position)
        pose, collided = simulator.step(pose, Action(action))
    scores = score_walk(episode, positions, True, simulator.navmesh, protocol("official", task))
    names = {"distance_to_goal": "ne", "success": "sr", "oracle_success": "osr", "path_length": "tl"}
    assert {names.get(name, name): value for name, value in metrics.items()} == pytest.approx(
        scores, abs=1e-4
    )
    assert scores["sr"] == 1


def test_a_built_in_agent_drives_the_env_and_a_wrong_rig_is_named(lab):
    with lab("r2r-ce", "official") as env:
        assert drive(env, load_agent("handcrafted"))["path_length"] > 0
        with pytest.raises(MismatchError, match=r"lack 'rgb_30'.*'panoramic'"):
            drive(env, Scripted("panoramic", [0]))


@pytest.fixture
def as_shipped(stairhouse, tmp_path):
    """A data root like Matterport3D's, with no navmesh for RxR-CE's body, and its scenes behind a link."""
    (folder := tmp_path / "elsewhere/stairhouse").mkdir(parents=True)
    for suffix in (".glb", ".navmesh"):
        shutil.copy(stairhouse.with_suffix(suffix), folder)
    (tmp_path / "scene_datasets").mkdir()
    (tmp_path / "scene_datasets/mp3d").symlink_to(folder.parent)
    return folder / "stairhouse.glb"


def test_the_navmesh_command_saves_what_habitat_builds(
    with_habitat, as_shipped, stairhouse, tmp_path, capsys
):
    saved, words = as_shipped.with_suffix(".rxr.navmesh"), ["navmesh", "--data", str(tmp_path)]
    assert main([*words, "--cache-only"]) == 0 and not saved.exists()
    shutil.copy(stairhouse.with_suffix(".navmesh"), saved)
    assert main(words) == 1 and "other settings" in capsys.readouterr().err
    saved.unlink()
    assert main(words) == 0
    assert np.array_equal(
        NavMesh.load(saved).triangles, NavMesh.load(stairhouse.with_name(saved.name)).triangles
    )
    assert main(words) == 0 and "0 navmeshes saved" in capsys.readouterr().out.splitlines()[-1]


def test_where_habitat_is_installed_it_is_the_default_and_the_baker(with_habitat, as_shipped, opened):
    assert opened("auto", as_shipped).name == "habitat"
    assert not opened("embedded", as_shipped, "rxr-ce").navmesh.approximate


def test_without_habitat(as_shipped, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(navmeshes, "_PACKAGES", ("habitat_that_is_absent",))
    assert make_simulator("auto", task_settings("r2r-ce")).name == "embedded"
    with pytest.raises(SetupError, match=r"docs/habitat\.md"):
        make_simulator("habitat", task_settings("r2r-ce"))
    assert main(["navmesh", "--data", str(tmp_path), "--task", "r2r-ce"]) == 0
    assert main(["navmesh", "--data", str(tmp_path)]) == 1
    assert "needs habitat-sim" in capsys.readouterr().err
    assert main(["navmesh", "--data", str(tmp_path / "elsewhere")]) == 1
    assert "no glb file" in capsys.readouterr().err
