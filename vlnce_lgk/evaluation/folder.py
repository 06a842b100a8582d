"""A run's folder, which survives a kill at any moment.

run.json                  what was run; written first
trajectories/ID.json.gz   an episode's trajectory and decisions; written before its line
episodes.jsonl            a line for each finished episode
metrics.json              the summary; written last, so it marks the run as whole
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError, UserError
from vlnce_lgk.files import atomic, read_bytes, read_json, write_json
from vlnce_lgk.tasks.metrics import METRICS
from vlnce_lgk.tasks.records import some

FORMAT = 1

Row = dict[str, Any]
"""A line of episodes.jsonl."""
Trace = dict[str, Any]
"""The fields of a `Trajectory` or `GraphTrajectory`, and whatever else is known of the episode's course."""

_REQUIRED = {"task", "split", "dataset", "protocol", "agent"}
_OUTPUTS = ("episodes.jsonl", "metrics.json", "predictions.json", "predictions.jsonl")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def record(self) -> dict[str, Any]:
        """What was run."""
        return self._versioned("run.json", "holds no run. Name the --out folder of `eval` or `score`.")

    def metrics(self) -> dict[str, Any]:
        """The summary of a finished run, which repeats its record."""
        self.record()
        return self._versioned("metrics.json", "holds an unfinished run. Repeat its command to finish it.")

    def rows(self) -> list[Row]:
        """The finished episodes. A last line that was cut short is none."""
        file = self.path / "episodes.jsonl"
        lines = read_bytes(file).split(b"\n") if file.exists() else []
        rows = {}
        for number, line in enumerate(lines, 1):
            if row := _row(line):
                rows[row["episode_id"]] = row
            elif line.strip() and any(later.strip() for later in lines[number:]):
                raise BadFileError(f"{file}, line {number} is damaged. Delete it, and repeat the command.")
        return list(rows.values())

    def trace(self, episode_id: str) -> Trace:
        return dict(read_json(self._trace_file(episode_id)))

    def begin(self, record: dict[str, Any]) -> list[Row]:
        """Claim the folder for a run, and return what it has finished already. Hold `exclusive` meanwhile.

        Only the record's `invocation`, which cannot change a result, may differ from the folder's.
        """
        record = {"format": FORMAT, **json.loads(json.dumps(record))}
        rows = self.rows()
        if (self.path / "run.json").exists():
            # Release 0.1.0 recorded no `inputs`.
            earlier = {"inputs": record.get("inputs")} | self.record() | {"invocation": None}
            changes = differences(earlier, record | {"invocation": None})
            if changes and rows:
                raise MismatchError(
                    f"{self.path} holds a different run ({some(changes, 3)}). Choose another --out."
                )
        elif found := [name for name in _OUTPUTS if (self.path / name).exists()]:
            raise MismatchError(f"{self.path} holds {some(found)} of a different run. Choose another --out.")
        for leftover in (*self.path.glob(".partial-*.json*"), *self.path.glob("trajectories/.partial-*")):
            leftover.unlink()
        (self.path / "metrics.json").unlink(missing_ok=True)
        write_json(self.path / "run.json", record, indent=2)
        rows = [row for row in rows if self._has_trace(row["episode_id"])]
        self.rewrite(rows)
        return rows

    def keep_trace(self, episode_id: str, trace: Trace) -> None:
        write_json(self._trace_file(episode_id), trace)

    def add(self, row: Row, trace: Trace) -> None:
        self.keep_trace(row["episode_id"], trace)
        with (self.path / "episodes.jsonl").open("a", encoding="utf-8") as file:
            file.write(_line(row))

    def rewrite(self, rows: Iterable[Row]) -> None:
        with atomic(self.path / "episodes.jsonl") as partial:
            partial.write_text("".join(map(_line, rows)), encoding="utf-8")

    def _has_trace(self, episode_id: str) -> bool:
        """A power cut can leave a line whose trace never reached the disk."""
        try:
            return bool(self.trace(episode_id))
        except UserError:
            return False

    def _trace_file(self, episode_id: str) -> Path:
        return self.path / "trajectories" / f"{quote(episode_id, safe='')}.json.gz"

    def _versioned(self, name: str, if_absent: str) -> dict[str, Any]:
        file = self.path / name
        if not file.is_file():
            raise MissingDataError(f"{self.path} {if_absent}")
        content = read_json(file)
        if not isinstance(content, dict) or content.get("format") != FORMAT or _REQUIRED - content.keys():
            raise BadFileError(f"{file} is not a result of format {FORMAT}. Is it of a later release?")
        return content


def differences(old: Any, new: Any, name: str = "") -> list[str]:
    """Where two JSON values differ, as `protocol.name: official, not etpnav`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            change
            for key in old | new
            for change in differences(old.get(key), new.get(key), f"{name}.{key}" if name else key)
        ]
    return [] if old == new else [f"{name} is {old!s:.24}, not {new!s:.24}"]


def _line(row: Row) -> str:
    return json.dumps(row, allow_nan=False) + "\n"


def _row(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
        named = all(isinstance(row[key], str) for key in ("episode_id", "route", "language"))
        return row if named and all(isinstance(row.get(key) or 0, int | float) for key in METRICS) else None
    except (ValueError, KeyError, TypeError):
        return None
