"""Real processes: workers, torchrun, and signals."""

import os
import signal
import subprocess
import sys
import time

import pytest

from vlnce_lgk.evaluation.folder import RunFolder
from vlnce_lgk.evaluation.pool import Schedule
from vlnce_lgk.tasks.episodes import GraphEpisode, Instruction

# Walks as `random` does. The file `fault` says what happens in the episode with door 6, its scene's third.
AGENT = """
import os, signal, time
from pathlib import Path
from vlnce_lgk.agents.baselines import RandomAgent

FAULT = Path(__file__).with_name("fault")

class Fragile(RandomAgent):
    def reset(self, instruction, seed=0):
        super().reset(instruction, seed)
        if "door 6." in instruction.text and FAULT.exists():
            if FAULT.read_text() == "hang":
                FAULT.with_name("hanging").touch()
                time.sleep(120)
            os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def fragile(tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text(AGENT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    yield {"agent": "fragile:Fragile", "batch": 1}
    sys.modules.pop("fragile", None)


def results(folder):
    return [(folder.path / name).read_bytes() for name in ("episodes.jsonl", "predictions.json")]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_workers_keep_to_their_scenes_and_share_the_last():
    schedule = Schedule(
        [GraphEpisode(id, id[0], (), 0, Instruction("")) for id in ["a1", "b1", "b2", "b3", "b4", "c1"]]
    )
    assert [schedule.take(worker) for worker in "xyxyy"] == ["b1", "a1", "b2", "c1", "b3"]
    schedule.finish("x", "b1")
    assert schedule.abandon("x") == ["b2"]
    assert [schedule.take("y") for _ in range(3)] == ["b4", "b2", None]


def test_a_network_gives_the_same_episodes_however_it_is_run(run, words, tmp_path):
    import torch

    from vlnce_lgk.planner.config import AgentConfig, PlannerConfig
    from vlnce_lgk.training.fresh import fresh_checkpoint

    sizes = {"width": 16, "heads": 2, "feed_forward": 16, "text_layers": 1, "panorama_layers": 1}
    planner = PlannerConfig(**sizes, global_layers=1, local_layers=1, view_features=0, kgl=False, kgda="off")
    options = {"agent": tmp_path / "tiny", "precision": "float32", "device": "cpu", "limit": 6}

    for seed in range(20):  # Many untrained networks stop at once, which would show nothing.
        torch.manual_seed(seed)
        fresh_checkpoint(AgentConfig(planner, max_decisions=3), ["Walk to door"] * 3).save(tmp_path / "tiny")
        alone = run("eval", **options, batch=1, out=f"alone-{seed}")
        if (metrics := alone.metrics())["tl"] > 1:
            break
    assert metrics["tl"] > 1 and len(metrics["checkpoint_hash"]) == 64 and metrics["precision"] == "float32"
    assert results(run("eval", **options, workers=2, batch=3, out="workers")) == results(alone)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*torchrun, "--nproc-per-node=2", "-m", "--", "vlnce_lgk", *words("eval", **options, batch=2)]
    subprocess.run(command, check=True, timeout=300)
    assert results(RunFolder(tmp_path / "run")) == results(alone)


def test_a_dead_worker_loses_nothing_and_hangs_nobody(run, refusal, fragile, tmp_path):
    whole = results(run("eval", **fragile, out="whole"))
    (tmp_path / "fault").write_text("die")
    assert "A worker died in episode 7" in refusal("eval", **fragile, workers=2)
    assert {"3", "4"} <= {row["episode_id"] for row in RunFolder(tmp_path / "run").rows()}
    (tmp_path / "fault").unlink()
    assert results(run("eval", **fragile)) == whole


def test_a_users_error_in_a_worker_is_one_short_message(refusal):
    assert refusal("eval", agent="nobody", workers=2).startswith("error: There is no agent")


@pytest.mark.parametrize(
    ("number", "workers"), [(signal.SIGKILL, 2), (signal.SIGTERM, 1), (signal.SIGINT, 2)]
)
def test_a_killed_run_leaves_no_worker_and_resumes(run, words, fragile, tmp_path, number, workers):
    whole = results(run("eval", **fragile, out="whole"))
    (tmp_path / "fault").write_text("hang")
    command = [sys.executable, "-m", "vlnce_lgk", *words("eval", **fragile, workers=workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_for((tmp_path / "hanging").exists)
        # Ctrl-C goes to the whole group. The pipe closes only when every worker has gone.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    assert 2 <= len(RunFolder(tmp_path / "run").rows()) < 12
    (tmp_path / "fault").unlink()
    assert results(run("eval", **fragile)) == whole
