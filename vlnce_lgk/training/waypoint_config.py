"""What `waypoint train` and `waypoint eval` are asked to do."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from vlnce_lgk.scene import Up
from vlnce_lgk.sim.select import SimulatorName
from vlnce_lgk.tasks.episodes import ContinuousTask


@dataclass(frozen=True, kw_only=True)
class PanoramaConfig:
    data: Path
    """The data root. Only the split's scenes and start positions are used."""
    split: str
    """Such as train or val_unseen."""
    out: Path
    """The folder to write."""
    task: ContinuousTask = "r2r-ce"
    """Whose body and panoramic depth camera."""
    graphs: Path | None = None
    """Habitat-adapted graphs (JSON), whose edges are the true waypoints. Otherwise the navmesh gives them."""
    panoramas: int = 100
    """In each scene: random places, or at most this many of its graph's nodes."""
    seed: int = 0
    """The source of all randomness."""
    sim: SimulatorName = "auto"
    """`auto` is Habitat where it is installed, else the embedded simulator."""
    up: Up = "z"
    """The scenes' upward axis: z for Matterport3D and generated houses, y for most other glb files."""
    device: str = "auto"
    """Where a network runs: auto, cpu, cuda or cuda:N."""

    def described(self) -> dict[str, Any]:
        """The options, ready for JSON."""
        return {name: str(value) if isinstance(value, Path) else value for name, value in vars(self).items()}

    def _require(self, **ranges: tuple[float, float]) -> None:
        for name, (low, high) in {"panoramas": (1, 100_000), "seed": (0, math.inf), **ranges}.items():
            if not low <= getattr(self, name) <= high:
                bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise ValueError(f"--{name.replace('_', '-')} must be {bounds}, not {getattr(self, name)}.")


@dataclass(frozen=True, kw_only=True)
class WaypointTrainConfig(PanoramaConfig):
    size: Literal["published", "small"] = "published"
    """`small` is the same architecture, narrow and shallow enough to train whole on a CPU."""
    start: Path | None = None
    """A predictor's folder to start from, such as an imported DD-PPO encoder. It sets the size."""
    freeze_encoder: bool = False
    """Train on the depth encoder's features, computed once, as the published recipe does."""
    epochs: int = 10
    """Passes over the panoramas."""
    batch: int = 16
    """Panoramas a step."""
    learning_rate: float = 3e-4
    """AdamW's at its peak, after a warm-up and before a cosine decay."""

    def __post_init__(self) -> None:
        self._require(epochs=(1, math.inf), batch=(1, math.inf), learning_rate=(1e-9, 1))


@dataclass(frozen=True, kw_only=True)
class WaypointEvalConfig(PanoramaConfig):
    waypoints: Path | None = None
    """A learned predictor's folder. Otherwise the geometric one."""
    noise: float = 0.0
    """The standard deviation of noise added to each pixel, as a share of its depth, such as 0.02."""
    holes: float = 0.0
    """The share of each view's pixels that is lost in patches, such as 0.1."""
    pictures: int = 4
    """How many panoramas of each scene to draw."""

    def __post_init__(self) -> None:
        self._require(noise=(0, 1), holes=(0, 0.9), pictures=(0, math.inf))
