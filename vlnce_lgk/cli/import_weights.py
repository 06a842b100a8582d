"""`vlnce-lgk import`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro


@dataclass(frozen=True)
class Command:
    """Convert ETPNav's or DUET's released weights into a folder for `eval` and `train`."""

    files: tyro.conf.Positional[tuple[Path, ...]]
    """In any order: ETPNav's planner with its waypoint predictor (and DD-PPO's depth encoder, if the planner
    is only pretrained); or DUET's planner; or the depth encoder, with or without the predictor."""
    out: Path
    """The folder to create."""
    task: Literal["r2r-ce", "rxr-ce"] | None = None
    """Whose camera the waypoint predictor is for, if neither the planner nor the file's name says."""
    tokenizer: str | None = None
    """A folder with the planner's tokenizer.json. Otherwise BERT's or XLM-R's comes from Hugging Face."""

    def run(self) -> None:
        from vlnce_lgk.training.released.importer import import_files

        print(import_files(self.files, self.out, self.task, self.tokenizer))
