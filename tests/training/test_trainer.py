import pickle
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace

import h5py
import numpy as np
import pytest
import safetensors.torch
import torch

from vlnce_lgk.agents.catalog import load_agent
from vlnce_lgk.cli.main import main
from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.tasks.graphs import load_graph
from vlnce_lgk.tasks.metrics import means
from vlnce_lgk.training.config import OptimiserConfig
from vlnce_lgk.training.recipes import with_planner
from vlnce_lgk.training.trainer import Trainer, train

SCRIPT = """
import pickle, sys
from vlnce_lgk.training.trainer import train
train(pickle.load(open(sys.argv[1], "rb")))
"""
# A process group that outlives `train` keeps its threads, which only now and then abort the exit.
RANK_SCRIPT = f"""
import weakref
from torch import distributed
groups, destroy = [], distributed.destroy_process_group
distributed.destroy_process_group = lambda: (groups.append(weakref.ref(distributed.group.WORLD)), destroy())
{SCRIPT}
assert [group() for group in groups] == [None]
"""


def weights(config):
    return safetensors.torch.load_file(config.out / "last" / "model.safetensors")


def launch(config, tmp_path, *launcher, script=SCRIPT):
    (tmp_path / "config.pickle").write_bytes(pickle.dumps(config))
    (tmp_path / "script.py").write_text(script)
    return subprocess.Popen([sys.executable, *launcher, tmp_path / "script.py", tmp_path / "config.pickle"])


def test_a_killed_and_resumed_run_ends_with_the_weights_of_an_unbroken_one(lesson, tmp_path):
    optimiser = OptimiserConfig("muon", rate=1e-3, warmup=2, anneal=True)
    unbroken = with_planner(replace(lesson, steps=12, save_every=2, optimiser=optimiser), dropout=0.1)
    broken = replace(unbroken, out=tmp_path / "broken")
    process = launch(broken, tmp_path)
    while not (broken.out / "state.pt").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert torch.load(broken.out / "state.pt")["done"] < broken.steps
    train(broken)
    train(unbroken)
    torch.testing.assert_close(weights(broken), weights(unbroken), rtol=0, atol=0)


def test_two_ranks_match_one(lesson, tmp_path):
    one = replace(lesson, validation="train", validation_episodes=4, optimiser=OptimiserConfig(rate=1e-3))
    two = replace(one, out=tmp_path / "two", micro_batch=1)
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"
    assert launch(two, tmp_path, *launcher, script=RANK_SCRIPT).wait() == 0
    first = {key: value.clone() for key, value in Trainer(one).team.brain.planner.state_dict().items()}
    train(one)
    # Adam blows rounding up to a whole step where a gradient is zero, so compare the updates as a whole.
    ours, theirs = (
        torch.cat([(weights(run)[key] - first[key]).ravel() for key in first]) for run in (one, two)
    )
    assert (ours - theirs).norm() < 0.02 * ours.norm()
    assert (two.out / "best" / "config.json").exists()


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(lesson):
    config = replace(lesson, save_every=1, optimiser=OptimiserConfig(rate=1e20))
    with pytest.raises(UserError, match="not finite at step 2"):
        train(config)
    assert torch.load(config.out / "state.pt")["done"] == 1
    assert all(tensor.isfinite().all() for tensor in weights(config).values())


@pytest.mark.parametrize("accident", ["SIGINT", "SIGTERM", "full disk"])
def test_after_an_accident_the_same_command_goes_on(school_root, tmp_path, monkeypatch, capsys, accident):
    command = [
        "train",
        "r2r-blind",
        "--data",
        str(school_root),
        "--out",
        str(tmp_path),
        "--validation",
        "None",
    ]
    command += ["--steps", "4", "--batch", "2", "--save-every", "1"]
    step, limits = Trainer.step, resource.getrlimit(resource.RLIMIT_FSIZE)

    def unlucky(trainer, number):
        if number == 2 and accident == "full disk":
            # Room for the weights, but not for the state, which holds the optimiser too.
            resource.setrlimit(
                resource.RLIMIT_FSIZE, ((tmp_path / "state.pt").stat().st_size - 1000, limits[1])
            )
        elif number == 2:
            signal.raise_signal(getattr(signal, accident))
        return step(trainer, number)

    try:
        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "step", unlucky)
            assert main(command) == (1 if accident == "full disk" else 130)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ("disk" if accident == "full disk" else "Interrupted") in capsys.readouterr().err
    assert torch.load(tmp_path / "state.pt")["done"] == 2
    assert main(command) == 0
    assert torch.load(tmp_path / "state.pt")["done"] == 4
    assert not list(tmp_path.rglob(".partial*"))


def test_weights_trained_on_the_fields_features_stay_on_graphs(lesson, tmp_path):
    scan, rng = next((lesson.data / "scene_datasets" / "mp3d").iterdir()).name, np.random.default_rng(0)
    with h5py.File(tmp_path / "views.hdf5", "w") as file:
        for viewpoint in load_graph(lesson.data, scan).viewpoints:
            file[f"{scan}_{viewpoint}"] = rng.standard_normal((36, 512), dtype=np.float32)
    config = replace(lesson, features=(tmp_path / "views.hdf5",), steps=1)
    train(with_planner(config, kgl=False, kgda="off"))
    with pytest.raises(MismatchError, match="not known to be CLIP's"):
        load_agent(str(config.out / "last"))


def test_a_folder_with_another_run_is_refused(lesson):
    train(replace(lesson, steps=1))
    before = weights(lesson)
    with pytest.raises(MismatchError, match="other seed"):
        train(replace(lesson, steps=1, seed=1))
    torch.testing.assert_close(weights(lesson), before, rtol=0, atol=0)


def test_reverie_learns_to_go_and_to_ground(lesson):
    config = with_planner(
        replace(lesson, task="reverie", steps=80, batch=6), grounding=True, facts_per_token=25
    )
    trainer = Trainer(replace(config, micro_batch=6, rollout=replace(config.rollout, forced_share=1.0)))
    episodes = trainer.lessons.episodes
    before = means(trainer.lessons.examine(episodes))
    for step in range(config.steps):
        trainer.step(step)
    trainer.objective.eval()
    assert before["rgs"] < 0.25
    assert means(trainer.lessons.examine(episodes))["rgs"] > 0.6


@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce"])
def test_a_discrete_checkpoint_is_fine_tuned_in_a_continuous_world(lesson, tmp_path, task):
    train(replace(lesson, steps=1))
    rollout = replace(lesson.rollout, teacher_ratio=0.75, depth_size=64, sliding=True)
    continuous = replace(
        lesson, task=task, sim="embedded", init=lesson.out / "last", out=tmp_path / "ce", steps=1
    )
    train(replace(continuous, rollout=rollout, batch=2, validation="train", validation_episodes=1))
    assert not torch.equal(weights(continuous)["text.modality"], weights(lesson)["text.modality"])
