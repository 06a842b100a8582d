"""`vlnce-lgk compare`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro


@dataclass(frozen=True)
class Command:
    """Put runs side by side, with each one's paired difference from the first."""

    folders: tyro.conf.Positional[tuple[Path, ...]]
    """The --out folders of `eval` or `score`."""
    format: Literal["terminal", "markdown", "latex"] = "terminal"
    """How the table is written to stdout."""

    def run(self) -> None:
        from vlnce_lgk.evaluation.comparison import compare
        from vlnce_lgk.evaluation.tables import show

        show(compare(self.folders), self.format)
