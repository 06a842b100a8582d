"""Runs side by side, each paired with the first on the episodes that they share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vlnce_lgk.errors import UserError
from vlnce_lgk.evaluation.folder import Row, RunFolder, differences
from vlnce_lgk.evaluation.intervals import Interval, mean_interval
from vlnce_lgk.evaluation.tables import LABELS, Table, cell
from vlnce_lgk.tasks.metrics import METRICS

_CONDITIONS = ("task", "split", "protocol", "rig", "simulator")


def pair(first: Sequence[Row], second: Sequence[Row]) -> list[tuple[Row, Row]]:
    """The episodes of both runs. Splits reuse ids, so the route must agree too."""
    by_key = {(row["episode_id"], row["route"]): row for row in second}
    return [(row, by_key[key]) for row in first if (key := (row["episode_id"], row["route"])) in by_key]


def paired_difference(pairs: Sequence[tuple[Row, Row]], name: str) -> tuple[float | None, Interval | None]:
    """The second run's metric less the first's, and its 95% interval."""
    both = [(a, b) for a, b in pairs if a.get(name) is not None and b.get(name) is not None]
    if not both:
        return None, None
    gains = [b[name] - a[name] for a, b in both]
    return math.fsum(gains) / len(gains), mean_interval(gains, [a["route"] for a, _ in both])


def compare(paths: Sequence[Path]) -> Table:
    """A column for each run, then one for each later run's difference from the first."""
    if len(paths) < 2:
        raise UserError("Name at least two folders of `eval` or `score`.")
    folders = [RunFolder(path) for path in paths]
    runs = [folder.metrics() for folder in folders]
    rows = [folder.rows() for folder in folders]
    pairings = [pair(rows[0], other) for other in rows[1:]]
    names = [path.resolve().name for path in paths]
    if len(set(names)) < len(names):
        names = [str(path) for path in paths]

    body = [["episodes", *(str(count) for count in (*map(len, rows), *map(len, pairings)))]]
    for metric in METRICS:
        if any(metric in run for run in runs):
            own = [cell(metric, run.get(metric), run["intervals"].get(metric)) for run in runs]
            gains = [cell(metric, *paired_difference(pairs, metric), sign="+") for pairs in pairings]
            body.append([LABELS[metric], *own, *gains])

    notes = []
    for name, run, pairs in zip(names[1:], runs[1:], pairings, strict=True):
        notes += [f"{name} against {names[0]}: {each}" for each in _disagreements(runs[0], run, len(pairs))]
    for note in dict.fromkeys(note for run in runs for note in run["notes"]):
        holders = [name for name, run in zip(names, runs, strict=True) if note in run["notes"]]
        notes.append(note if len(holders) == len(names) else f"{', '.join(holders)}: {note}")
    title = "Means, and differences paired by episode, with 95% intervals. Rates are in percent."
    return Table(title, ["", *names, *(f"{name} - {names[0]}" for name in names[1:])], body, notes)


def _disagreements(first: dict[str, Any], run: dict[str, Any], shared: int) -> list[str]:
    found = [
        f"the {key}s differ ({changes[0]})."
        for key in _CONDITIONS
        if first.get(key) and run.get(key) and (changes := differences(run[key], first[key], key))
    ]
    if run["dataset"]["hash"] != first["dataset"]["hash"]:
        versions = f"{run['dataset']['version']} and {first['dataset']['version']}"
        found.append(f"the datasets differ in content ({versions}).")
    if not shared == run["episodes"] == first["episodes"]:
        found.append(f"the episodes differ, and the differences cover the {shared} that both have.")
    return found
