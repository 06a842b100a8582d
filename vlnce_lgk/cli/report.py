"""`vlnce-lgk report`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from vlnce_lgk.errors import UserError


@dataclass(frozen=True)
class Command:
    """Draw episodes of a finished run into its report.html, and export videos and figures. No agent runs."""

    folder: tyro.conf.Positional[Path]
    """The --out folder of `eval` or `score`."""
    episodes: tuple[str, ...] = ()
    """The ids of the episodes to draw. Otherwise --count of them are chosen."""
    count: int = 6
    """How many episodes to choose, taking each kind of ending in turn."""
    outcome: (
        Literal["success", "no-route", "stuck", "out-of-actions", "passed-the-goal", "never-near"] | None
    ) = None
    """Choose only episodes that ended in this way."""
    export: tuple[Literal["mp4", "gif", "pdf", "svg", "png"], ...] = ()
    """Also write each episode as a video (mp4, gif) or as a figure for a paper (pdf, svg, png)."""
    data: Path | None = None
    """The data root, if it has moved since the run."""

    def run(self) -> None:
        from vlnce_lgk.evaluation.report.drawing import choose, draw
        from vlnce_lgk.evaluation.report.log import RunLog
        from vlnce_lgk.evaluation.report.page import PAGE

        if self.count < 1:
            raise UserError(f"--count must be at least 1, not {self.count}.")
        if self.episodes and self.outcome:
            raise UserError("--outcome chooses the episodes. Give it or --episodes, not both.")
        log = RunLog(self.folder, data=self.data)
        ids = self.episodes or choose(log, self.count, self.outcome and self.outcome.replace("-", " "))
        for file in draw(log, ids, self.export):
            print(file)
        if lacking := [id for id in ids if not log.course(id).site.scene]:
            print(f"Without pictures, as their scenes are not in {log.root}: {', '.join(lacking)}.")
        print(f"Drew episode {', '.join(ids)}. Open {self.folder / PAGE} in a browser.")
