"""What `eval` and `score` are asked to do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import tyro

from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.scene import Up
from vlnce_lgk.sim.select import SimulatorName
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.protocols import ProtocolName, Warping

Ablation = Literal["shuffled-instructions", "blank-images"]


@dataclass(frozen=True, kw_only=True)
class SplitConfig:
    task: Task
    """R2R-CE, RxR-CE, or one of the two tasks on navigation graphs."""
    data: Path
    """The data root, which holds datasets/, and scene_datasets/ or connectivity/."""
    split: str
    """Such as val_unseen. A test split has no goals, and gets no metrics."""
    out: Path
    """The folder for the results. One that holds a different run is refused."""
    protocol: ProtocolName = "official"
    """`official`: 500 actions, STOP, under 3 m. `etpnav`: 15 or 25 decisions, STOP forced, up to 3 m."""
    dtw: Warping = "fast"
    """`fast` is the official FastDTW. On graphs DTW is always exact."""
    language: tuple[str, ...] = ()
    """Keep only these languages of RxR-CE, such as en, or en-IN and hi."""
    dataset_version: str | None = None
    """Such as v1-2, or a folder's name under datasets/. Otherwise the newest that has the split."""
    up: Up = "z"
    """The scenes' upward axis: z for Matterport3D and generated houses, y for most other glb files."""


@dataclass(frozen=True, kw_only=True)
class ScoreConfig(SplitConfig):
    file: tyro.conf.Positional[Path]
    """The submission file, gzipped or not."""
    partial: bool = False
    """Score the episodes that the file has, and say so, instead of refusing one that lacks some."""


@dataclass(frozen=True, kw_only=True)
class EvalConfig(SplitConfig):
    agent: str
    """lgk-small, zero-shot, oracle, random, handcrafted, a checkpoint's folder, or module:Class."""
    sim: SimulatorName = "auto"
    """`auto` is Habitat where it is installed, else the embedded simulator."""
    limit: int | None = None
    """Run this many episodes, spread over the scenes and routes. The choice does not depend on --seed."""
    seed: int = 0
    """With an episode's id, the source of all its randomness."""
    ablate: Ablation | None = None
    """Give each episode the instruction of another route, or black RGB images beside the true depth."""
    workers: int = 1
    """Processes on this machine. They share its cores and take its GPUs in turn."""
    batch: int = 8
    """Episodes that a worker runs at once, with one network call for their decisions."""
    options: tyro.conf.OmitArgPrefixes[AgentOptions] = field(default_factory=AgentOptions)

    def __post_init__(self) -> None:
        for name in ("limit", "workers", "batch"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise ValueError(f"--{name} must be at least 1, not {count}.")
