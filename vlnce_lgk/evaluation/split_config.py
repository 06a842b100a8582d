"""Which split is scored and by which rules, and what `score` adds to that. It imports no renderer."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from vlnce_lgk.scene import Up
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.protocols import ProtocolName, Warping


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
