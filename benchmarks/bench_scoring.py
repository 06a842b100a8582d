"""nDTW and `score` on a split of the size of R2R-CE's val_unseen."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
from fastdtw import fastdtw

from benchmarks.splits import repeated_split
from benchmarks.timing import Row, race
from vlnce_lgk.geometry import Array, forward
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.episodes import Episode
from vlnce_lgk.tasks.metrics import ndtw, without_repeats
from vlnce_lgk.tasks.submission import Trajectory, write_submission

EPISODES, SCENES = 1839, 11


def stray(episode: Episode, navmesh: NavMesh, rng: np.random.Generator) -> Array:
    """Follows half or more of the gt path, then wanders for up to 10 m, with a turn before each step."""
    assert episode.locations is not None
    walked = list(episode.locations[: rng.integers(len(episode.locations) // 2, len(episode.locations)) + 1])
    for heading in rng.uniform(0, 7) + rng.normal(0, 0.3, rng.integers(40)).cumsum():
        walked.append(navmesh.step(walked[-1], walked[-1] + 0.25 * forward(heading), True))
    return np.repeat(walked, 2, axis=0)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        root, rng = Path(name), np.random.default_rng(0)
        repeated_split(root, "large", EPISODES, SCENES)
        episodes = load_episodes("r2r-ce", root, "large").episodes
        navmeshes = {
            each.scene: NavMesh.load(each.scene.with_suffix(".navmesh")) for each in episodes[:SCENES]
        }
        walks = [stray(episode, navmeshes[episode.scene], rng) for episode in episodes]
        pairs = [(walk, np.array(episode.locations)) for walk, episode in zip(walks, episodes, strict=True)]
        moves = [(without_repeats(walk), reference) for walk, reference in pairs]

        ours, theirs = race(
            lambda: [ndtw(*pair) for pair in pairs],
            lambda: [fastdtw(*pair, dist=lambda a, b: np.linalg.norm(b - a)) for pair in moves],
            rounds=1,
        )
        yield Row(f"nDTW of {EPISODES:,} episodes", ours, "the `fastdtw` package, once an episode", theirs)

        file, outs = root / "predictions.json", (root / f"out-{number}" for number in count())
        trajectories = (Trajectory(walk.tolist(), [0.0] * len(walk), True) for walk in walks)
        write_submission(file, "r2r-ce", zip(episodes, trajectories, strict=True))
        command = [sys.executable, "-m", "vlnce_lgk", "score", str(file), "--task=r2r-ce", "--split=large"]
        (seconds,) = race(
            lambda: subprocess.run(
                [*command, "--data", root, "--out", next(outs)], check=True, capture_output=True
            ),
            rounds=1,
        )
        yield Row(f"`score`, the whole command, {EPISODES:,} R2R-CE episodes", seconds)
