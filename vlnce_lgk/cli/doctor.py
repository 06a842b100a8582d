"""`vlnce-lgk doctor`."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from vlnce_lgk.errors import SetupError


@dataclass(frozen=True)
class Command:
    """Check the installation and the data. Each fault comes with its fix; a note stops nothing."""

    data: Path | None = None
    """A data root to check as well."""
    split: str = "val_unseen"
    """The split whose episodes and scenes are checked."""

    def run(self) -> None:
        from vlnce_lgk.doctor import examine

        faults = []
        for name, (status, text) in examine(self.data, self.split):
            print(f"{status:<7}{name:<11}{textwrap.indent(text, ' ' * 18).lstrip()}", flush=True)
            if status == "fault":
                faults.append(name)
        if faults:
            raise SetupError(f"These checks failed: {', '.join(faults)}.")
