"""What `eval` is asked to do."""

from dataclasses import dataclass, field
from typing import Literal

import tyro

from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.evaluation.split_config import SplitConfig
from vlnce_lgk.sim.select import SimulatorName

Ablation = Literal["shuffled-instructions", "blank-images"]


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
    runtime: tyro.conf.OmitArgPrefixes[AgentOptions] = field(default_factory=AgentOptions)

    def __post_init__(self) -> None:
        for name in ("limit", "workers", "batch"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise ValueError(f"--{name} must be at least 1, not {count}.")
