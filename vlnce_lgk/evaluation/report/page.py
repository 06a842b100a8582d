"""`report.html`: one file with every episode's line and paths. Pictures lie beside it, and load on demand."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.outcomes import OUTCOMES, outcome
from vlnce_lgk.evaluation.summary import FLAGS
from vlnce_lgk.evaluation.tables import LABELS, cell
from vlnce_lgk.files import atomic
from vlnce_lgk.geometry import Array
from vlnce_lgk.perception.config import REGIONS
from vlnce_lgk.tasks.dataset import fingerprint
from vlnce_lgk.tasks.metrics import METRICS, without_repeats

PAGE, PICTURES = "report.html", "report"

_COLUMNS = LABELS | {"steps": "Actions", "collisions": "Collisions", "decisions": "Decisions"}
_MEANINGS = {
    "ne": "navigation error",
    "osr": "oracle success",
    "sr": "success",
    "spl": "success by path length",
    "tl": "path length",
    "ndtw": "path fidelity",
    "sdtw": "success by fidelity",
    "rgs": "object grounded",
    "rgspl": "grounded by path length",
}


@dataclass(frozen=True)
class Heading:
    """What the page says of the run as a whole."""

    title: str
    facts: dict[str, str]
    metrics: dict[str, Any] = field(default_factory=dict)
    """As in metrics.json."""


def pictures_file(folder: Path, course: Course) -> Path:
    """Named by what happened, so that the pictures of an earlier run in this folder are never shown."""
    first = json.dumps([course.row, course.instruction, course.decisions[:1]], sort_keys=True)
    return folder / PICTURES / f"pictures-{fingerprint([first, course.positions.tobytes().hex()])[:16]}.js"


def write_page(folder: Path, heading: Heading, courses: Iterable[Course]) -> None:
    """The courses are read one at a time, and little of each is kept."""
    anything_drawn = (folder / PICTURES).is_dir()
    episodes, sites = [], {}
    for course in courses:
        row, site = course.row, course.site
        if row["scene"] not in sites:
            lines = [[_packed(line) for line in storey] for storey in site.lines]
            sites[row["scene"]] = {
                "levels": site.levels.round(2).tolist(),
                "lines": lines,
                "graph": site.on_graph,
            }
        episode = {name: round(row[name], 4) for name in _COLUMNS if row.get(name) is not None}
        episode |= {
            "id": course.id,
            "scene": row["scene"],
            "language": row["language"],
            "flags": [flag.replace("_", " ") for flag in FLAGS if flag in row],
            "outcome": outcome(course),
            "instruction": course.instruction,
            "landmarks": course.landmarks,
            "storeys": course.storeys,
            "bounds": course.bounds().tolist(),
            "path": _packed(course.positions),
            "reference": _packed(course.reference),
        }
        if anything_drawn and (file := pictures_file(folder, course)).is_file():
            episode["pictures"] = f"{PICTURES}/{file.name}"
        episodes.append(episode)
    data = {
        "episodes": episodes,
        "sites": sites,
        "columns": {
            name: label for name, label in _COLUMNS.items() if any(name in each for each in episodes)
        },
        "outcomes": OUTCOMES,
        "regions": REGIONS,
    }
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "assets"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = templates.get_template("page.html").render(
        heading=heading,
        names=[name for name in METRICS if name in heading.metrics],
        labels=LABELS,
        meanings=_MEANINGS,
        cell=cell,
        data=data,
    )
    with atomic(folder / PAGE) as partial:
        partial.write_text(page, encoding="utf-8")


def _packed(points: Array) -> list[int]:
    """Points (N, 3) as a flat list of centimetres, each from the point before, which keeps the page small."""
    if not len(points):
        return []
    return np.diff(without_repeats(np.rint(points * 100)), axis=0, prepend=0).astype(int).ravel().tolist()
