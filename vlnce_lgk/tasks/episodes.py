"""What an episode is, in continuous and in discrete worlds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vlnce_lgk.geometry import Array, Pose

ContinuousTask = Literal["r2r-ce", "rxr-ce"]
DiscreteTask = Literal["r2r", "reverie"]
Task = Literal["r2r-ce", "rxr-ce", "r2r", "reverie"]


@dataclass(frozen=True)
class Instruction:
    """All that an agent is told about its episode."""

    text: str
    language: str = "en-US"


@dataclass(frozen=True, eq=False)
class Episode:
    """One R2R-CE or RxR-CE episode. Test splits have no goal and no paths."""

    id: str
    scene: Path
    """The glb file, which need not exist."""
    start: Pose
    instruction: Instruction
    goal: Array | None = None
    reference_path: Array | None = None
    """(N, 3) graph nodes from the start to the goal."""
    locations: Array | None = None
    """(N, 3) positions of the gt file, which nDTW is measured against."""
    instruction_id: int | None = None
    """RxR's id, which keys its submission files."""


@dataclass(frozen=True, eq=False)
class GraphEpisode:
    """One R2R or REVERIE instruction. In test splits the path holds only the start."""

    id: str
    scan: str
    path: tuple[str, ...]
    heading: float
    """At the start, in Habitat's convention."""
    instruction: Instruction
    object_id: str | None = None
    """REVERIE's target."""
