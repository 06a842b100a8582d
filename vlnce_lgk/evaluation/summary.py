"""A run's record, and the summary of its episodes with all that a reader must know to trust it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from vlnce_lgk import __version__
from vlnce_lgk.evaluation.folder import Row, RunFolder
from vlnce_lgk.evaluation.intervals import metric_interval
from vlnce_lgk.evaluation.split_config import SplitConfig
from vlnce_lgk.files import write_json
from vlnce_lgk.tasks.dataset import AnyEpisode, Dataset, fingerprint
from vlnce_lgk.tasks.metrics import means
from vlnce_lgk.tasks.protocols import Protocol

GENERATED_MARKER = "houses.json"
"""What `vlnce-lgk houses` leaves in a data root."""

TASK_NAMES = {"r2r-ce": "R2R-CE", "rxr-ce": "RxR-CE", "r2r": "R2R", "reverie": "REVERIE"}

FLAGS = {
    "unreachable": "had no route to the goal from the start or the end. They stay in every mean but that of "
    "NE, where an infinite distance has no place.",
    "timeout": "ended without STOP.",
    "over_limit": "ran past the protocol's limit of actions, and were scored up to it, without STOP.",
    "approximate_navmesh": "used an approximate navmesh, not Habitat's, so their distances may differ from "
    "the official ones. `vlnce-lgk navmesh` saves Habitat's.",
    "truncated": "had their instruction truncated to the checkpoint's length.",
    "language_mismatch": "are in a language that the checkpoint was not trained on.",
}
"""What a row may be marked with, and what the summary then says of those episodes."""


def describe_data(
    dataset: Dataset[Any], config: SplitConfig, episodes: Sequence[AnyEpisode], protocol: Protocol
) -> dict[str, Any]:
    """The part of a run's record that `eval` and `score` share."""
    return {
        "vlnce_lgk": __version__,
        "task": dataset.task,
        "split": dataset.split,
        "dataset": {
            "version": dataset.version,
            "hash": dataset.hash,
            "episodes": len(dataset.episodes),
            "has_goals": dataset.has_goals,
            "generated": (config.data / GENERATED_MARKER).is_file(),
            "up": config.up,
        },
        "selection": {"episodes": len(episodes), "hash": fingerprint(sorted(each.id for each in episodes))},
        "protocol": asdict(protocol),
    }


def describe_invocation(config: SplitConfig) -> dict[str, Any]:
    """Every option, with whole paths."""
    return {"invocation": json.loads(json.dumps(asdict(config), default=lambda path: str(path.absolute())))}


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    """The count, the means and their 95% intervals."""
    averages, intervals = means(rows), {}
    for name in averages:
        scored = [row for row in rows if row.get(name) is not None]
        intervals[name] = metric_interval(
            name, [row[name] for row in scored], [row["route"] for row in scored]
        )
    return {"episodes": len(rows), **averages, "intervals": intervals}


def finish(folder: RunFolder, rows: Sequence[Row]) -> dict[str, Any]:
    """Put the lines in their final order, and write and return metrics.json."""
    record, summary = folder.record(), summarise(rows)
    if record["task"] == "rxr-ce":
        summary["by_language"] = {
            language: summarise([row for row in rows if row["language"] == language])
            for language in sorted({row["language"] for row in rows})
        }
    summary["counts"] = {flag: sum(flag in row for row in rows) for flag in FLAGS}
    summary["notes"] = _notes(record, summary)
    folder.rewrite(rows)
    write_json(folder.path / "metrics.json", summary | record, indent=2)
    return folder.metrics()


def _notes(record: dict[str, Any], summary: dict[str, Any]) -> list[str]:
    dataset, count, task = record["dataset"], summary["episodes"], TASK_NAMES[record["task"]]
    notes = []
    if dataset["generated"]:
        notes.append(f"These are generated houses, not Matterport3D: the scores are not {task} scores.")
    if not dataset["has_goals"]:
        notes.append("This split has no goals, so it has no metrics.")
    elif "ndtw" not in summary:
        notes.append("The split's gt file is absent, so nDTW and SDTW are not given.")
    if count < dataset["episodes"]:
        notes.append(f"These are {count} of the split's {dataset['episodes']} episodes.")
    if record.get("ablation"):
        notes.append(f"This is an ablation: {record['ablation']}.")
    if record["task"] == "rxr-ce" and record.get("rig") == "panoramic":
        notes.append("The rig is panoramic, which the rules of the RxR-Habitat challenge exclude.")
    if record["task"] in ("r2r-ce", "rxr-ce") and record["protocol"]["dtw"] == "exact":
        notes.append("nDTW uses exact DTW, not the official FastDTW.")
    return notes + [f"{n} of {count} episodes {FLAGS[flag]}" for flag, n in summary["counts"].items() if n]
