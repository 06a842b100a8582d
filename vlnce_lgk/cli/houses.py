"""`vlnce-lgk houses`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from vlnce_lgk.errors import UserError
from vlnce_lgk.tasks.episodes import Task

MAX_HOUSES, MAX_ROUTES = 5_000, 100_000
"""In one split. Its files are built in memory, and must stay within what the readers accept."""


@dataclass(frozen=True)
class Command:
    """Generate furnished houses with episodes, as a data root. Houses that are already there are kept."""

    out: Path
    """The data root. Several splits may share one."""
    split: str = "val_unseen"
    """The split's name. No two splits share a house."""
    count: int = 10
    """How many houses."""
    seed: int = 0
    """The same split and seed give the same houses; another seed gives others."""
    episodes: int = 10
    """Routes a house for each task. Each route has three instructions."""
    tasks: tuple[Task, ...] = get_args(Task)
    """Which tasks to write episodes for."""

    def run(self) -> None:
        from vlnce_lgk.houses.episodes import WORDINGS
        from vlnce_lgk.houses.root import generate

        if not re.fullmatch(r"\w[\w-]{0,63}", self.split):
            raise UserError(f"--split {self.split!r} must be at most 64 letters, digits, '_' and '-'.")
        if min(self.count, self.episodes, len(self.tasks)) < 1:
            raise UserError("Ask for at least one house (--count), route (--episodes) and task (--tasks).")
        routes = self.count * self.episodes
        if self.count > MAX_HOUSES or routes > MAX_ROUTES:
            raise UserError(
                f"A split holds at most {MAX_HOUSES:,} houses and {MAX_ROUTES:,} routes. Make several."
            )
        generate(self.out, self.split, self.count, self.seed, self.episodes, self.tasks)
        print(
            f"{self.split} in {self.out}: {self.count:,} houses, with {routes:,} routes and "
            f"{WORDINGS * routes:,} instructions for each of {', '.join(self.tasks)}."
        )
