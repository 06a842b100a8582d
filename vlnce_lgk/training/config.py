"""Everything that a training run is."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vlnce_lgk.errors import UserError
from vlnce_lgk.perception.config import Precision
from vlnce_lgk.planner.config import AgentConfig
from vlnce_lgk.tasks.episodes import Task

PretrainingTask = Literal["mlm", "mrc", "sap", "og"]


@dataclass(frozen=True)
class OptimiserConfig:
    """How the weights are updated."""

    kind: Literal["adamw", "muon"] = "adamw"
    """`muon` updates the hidden matrices with Muon and the rest with AdamW."""
    rate: float = 1e-5
    """The peak learning rate."""
    betas: tuple[float, float] = (0.9, 0.999)
    """AdamW's."""
    decay: float = 0.01
    """Weight decay of the matrices."""
    clip: float | None = 40.0
    """The largest gradient norm."""
    warmup: int = 0
    """Steps of linear warm-up."""
    anneal: bool = False
    """Let the rate fall linearly to zero at the last step."""

    def __post_init__(self) -> None:
        if not (self.rate > 0 and (self.clip is None or self.clip > 0)):
            raise UserError(
                "--optimiser.rate and --optimiser.clip must be above 0. For no clipping, say None."
            )
        if not (self.decay >= 0 and self.warmup >= 0 and all(0 <= beta < 1 for beta in self.betas)):
            raise UserError(
                "--optimiser.decay, .warmup and .betas cannot be negative, and betas are below 1."
            )


@dataclass(frozen=True)
class RolloutConfig:
    """Who acts while examples are gathered. The teacher always labels them."""

    forced_share: float = 0.5
    """The share of episodes in which the teacher takes every decision."""
    forced_weight: float = 0.2
    """The weight of those episodes in the loss."""
    teacher_ratio: float = 0.0
    """In the others it acts with probability ratio ** (step // interval + 1); else the planner samples."""
    teacher_interval: int = 3000
    """Steps between falls of that probability."""
    mirror: float = 0.0
    """The share of episodes with left and right swapped, in the world and in the English instruction."""
    augment_waypoints: bool = False
    """Resample the learned predictor's peaks, as ETPNav does."""
    sliding: bool | None = None
    """Overrides the task's rule while training; ETPNav trains RxR-CE with sliding."""
    depth_size: int | None = None
    """Render depth at this many pixels a side while training, to save time."""

    def __post_init__(self) -> None:
        for name in ("forced_share", "teacher_ratio", "mirror"):
            if not 0 <= getattr(self, name) <= 1:
                raise UserError(f"--rollout.{name.replace('_', '-')} is a fraction, from 0 to 1.")
        if self.teacher_interval < 1 or not self.forced_weight >= 0:
            raise UserError("--rollout.teacher-interval must be at least 1, and .forced-weight at least 0.")


@dataclass(frozen=True)
class TrainConfig:
    """Train a planner. The same command goes on after an interruption."""

    out: Path = Path("runs/train")
    """Receives `best/`, `last/`, the state to resume from and TensorBoard's log."""
    data: Path = Path("data")
    """The data root."""
    task: Task = "r2r"
    """Whose episodes to train on."""
    dataset_version: str | None = None
    """Such as v1-2, which ETPNav trained on. Otherwise the newest that has the split."""
    splits: tuple[str, ...] = ("train",)
    """The training split, and any augmented ones."""
    validation: str | None = "val_unseen"
    """The split whose SPL picks `best/`."""
    validation_episodes: int | None = None
    """Validate on this many episodes only."""
    features: tuple[Path, ...] = ()
    """Stored features. Each episode draws one set, as in EnvEdit; validation takes the first. In a continuous
    task they replace CLIP: the agent borrows the features of the nearest graph node."""
    features_are_clip: bool = False
    """Vouch that HDF5 features are those of `agent.perception.clip`, as ETPNav's are. Only then may the
    checkpoint run in continuous worlds."""
    sim: Literal["auto", "embedded", "habitat"] = "auto"
    """The simulator of a continuous task."""
    waypoints: Path | None = None
    """A learned waypoint predictor's folder."""
    init: Path | None = None
    """A checkpoint to start from, whose configuration then replaces `agent`."""
    over_init: tuple[str, ...] = ()
    """Fields of `agent`, such as planner.dropout, that `init` does not replace. Those that the command line
    changes count too. One that the weights depend on must equal the checkpoint's."""
    grow: bool = False
    """Add LGK's modules to an imported `init`, with `agent.perception`."""
    language_model: str | None = None
    """LXMERT, BERT or XLM-R (a Hugging Face name or folder), for the tokenizer and the first weights. With
    None, the vocabulary is the words of the training instructions."""
    agent: AgentConfig = field(default_factory=AgentConfig)
    pretraining: tuple[PretrainingTask, ...] = ()
    """Tasks that take turns on the teacher's paths. None at all means fine-tuning."""
    rollout: RolloutConfig = field(default_factory=RolloutConfig)
    optimiser: OptimiserConfig = field(default_factory=OptimiserConfig)
    steps: int = 200_000
    """Optimiser steps."""
    batch: int = 16
    """Episodes a step, over all devices."""
    micro_batch: int = 4
    """Episodes a backward pass; gradients accumulate. It sets the memory needed, not the result."""
    save_every: int = 500
    """Steps between checkpoints."""
    validate_every: int = 2000
    """Steps between validations."""
    device: str = "auto"
    """auto, cpu, cuda or cuda:N."""
    precision: Precision = "auto"
    """`auto` is bfloat16 mixed precision where the hardware has instructions for it."""
    seed: int = 0
    """Of the first weights, the order of episodes, sampling and dropout."""

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "micro_batch", "save_every", "validate_every", "validation_episodes"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise UserError(f"--{name.replace('_', '-')} must be at least 1.")
        if self.seed < 0 or not self.splits:
            raise UserError("Training needs at least one of --splits, and a --seed of 0 or more.")
