"""`python -m benchmarks.eval_memory`: resident memory along 2,000 episodes in 50 scenes. Linux only."""

import os
import tempfile
from pathlib import Path
from typing import ClassVar

from benchmarks.splits import repeated_split
from vlnce_lgk.agents.baselines import RandomAgent
from vlnce_lgk.evaluation.config import EvalConfig
from vlnce_lgk.evaluation.runner import evaluate
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.episodes import Instruction

EPISODES, SCENES = 2000, 50


class Glancing(RandomAgent):
    """Looks once before it walks at random, so that every scene is drawn."""

    resident: ClassVar[list[float]] = []
    """MiB at the start of each episode."""

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        super().reset(instruction, seed)
        self.looked = False
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        self.resident.append(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)

    @property
    def sensing(self) -> Sensing:
        return Sensing.NOTHING if self.looked else Sensing.RGBD

    def act(self, observation: Observation) -> Action:
        self.looked = True
        return super().act(observation)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        repeated_split(root, "long", EPISODES, SCENES)
        evaluate(
            EvalConfig(task="r2r-ce", data=root, split="long", agent="__main__:Glancing", out=root / "out")
        )
    for first in range(0, EPISODES, 200):
        most = max(Glancing.resident[first : first + 200])
        print(f"episodes {first + 1} to {first + 200}: at most {most:.1f} MiB")
