"""Draws chosen episodes of a finished run, from its log. No agent runs."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain, groupby, zip_longest
from pathlib import Path
from urllib.parse import quote

from vlnce_lgk.errors import UserError
from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.log import RunLog
from vlnce_lgk.evaluation.report.outcomes import OUTCOMES, outcome
from vlnce_lgk.evaluation.report.page import PICTURES
from vlnce_lgk.evaluation.report.pictures import write_pictures
from vlnce_lgk.evaluation.report.scenery import Scenery
from vlnce_lgk.files import exclusive
from vlnce_lgk.progress import track
from vlnce_lgk.tasks.records import some
from vlnce_lgk.tasks.settings import task_settings


def choose(log: RunLog, count: int, kind: str | None = None) -> list[str]:
    """Up to `count` episodes: of one kind of ending, or of each kind in turn."""
    by_kind: dict[str, list[str]] = {each: [] for each in OUTCOMES}
    for course in log.courses():
        by_kind[outcome(course)].append(course.id)
    if kind and not by_kind[kind]:
        present = ", ".join(each for each, ids in by_kind.items() if ids)
        raise UserError(f"No episode of {log.folder.path} ended as {kind!r}. There are: {present}.")
    turns = zip_longest(*([by_kind[kind]] if kind else by_kind.values()))
    return [id for id in chain.from_iterable(turns) if id is not None][:count]


def draw(log: RunLog, ids: Sequence[str], exports: Collection[str] = ()) -> list[Path]:
    """Add the episodes' pictures to the page, and return the files made in each format of `exports`."""
    if unknown := [id for id in ids if id not in log.rows]:
        raise UserError(f"{log.folder.path} has no episode {some(unknown)}. It has {some(list(log.rows))}.")
    ids = sorted(dict.fromkeys(ids), key=lambda id: log.rows[id]["scene"])
    folder, files = log.folder.path, []
    with exclusive(folder):
        try:
            for course, scenery in track(_with_scenery(log, ids), "Drawing", len(ids)):
                write_pictures(folder, course, scenery)
                for suffix in dict.fromkeys(exports):
                    files.append(folder / PICTURES / f"episode-{quote(course.id, safe='')}.{suffix}")
                    export(files[-1], course, scenery)
        finally:
            log.write_page()
    return files


def export(path: Path, course: Course, scenery: Scenery | None) -> None:
    """A video or a figure, by the suffix. Matplotlib is imported only here, as it is slow to start."""
    from vlnce_lgk.evaluation.report.figure import write_figure
    from vlnce_lgk.evaluation.report.video import write_video

    (write_video if path.suffix in (".mp4", ".gif") else write_figure)(path, course, scenery)


def _with_scenery(log: RunLog, ids: Sequence[str]) -> Iterator[tuple[Course, Scenery | None]]:
    task, up = log.metrics["task"], log.metrics["dataset"]["up"]
    for site, courses in groupby(map(log.course, ids), lambda course: course.site):
        mount_height = 0.0 if site.on_graph else task_settings(task).rgb.mount_height
        with closing(Scenery(site, up, mount_height)) if site.scene else nullcontext() as scenery:
            yield from ((course, scenery) for course in courses)
