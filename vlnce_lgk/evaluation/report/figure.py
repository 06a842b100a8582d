"""One episode as a figure as wide as a paper's page: the instruction, the maps, and views on the way."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from vlnce_lgk.evaluation.report import chart
from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.outcomes import outcome
from vlnce_lgk.evaluation.report.scenery import Scenery
from vlnce_lgk.evaluation.report.steps import Step, steps_of
from vlnce_lgk.evaluation.tables import LABELS, cell
from vlnce_lgk.files import atomic
from vlnce_lgk.geometry import Pose, heading_of, nearest_view

_WIDTH, _GAP, _TALLEST_MAP, _LEGEND, _CAPTION = 7.0, 0.06, 3.0, 0.22, 0.4
"""Inches."""
_VIEWS = 5


def write_figure(path: Path, course: Course, scenery: Scenery | None) -> None:
    """The format follows the suffix: .pdf, .svg or .png."""
    steps, count = steps_of(course), len(course.storeys)
    map_width = (_WIDTH - _GAP) / count - _GAP
    map_height = min(map_width, _TALLEST_MAP)
    bounds = course.bounds(map_width / map_height)
    view_width = (_WIDTH - _GAP) / _VIEWS - _GAP
    with chart.style():
        paragraph = chart.Paragraph(course, _WIDTH - 2 * _GAP, 9)
        maps_top = paragraph.height + 2 * _GAP
        views_top = maps_top + map_height + _GAP + _LEGEND + _GAP
        figure = Figure(
            (
                _WIDTH,
                views_top + (0.75 * view_width + _CAPTION / (1 if steps[0].facts else 2) if scenery else 0),
            ),
            dpi=300,
        )
        paragraph.draw(figure, _GAP, _GAP)

        for place, storey in enumerate(course.storeys):
            axes = chart.axes_at(figure, _GAP + place * (map_width + _GAP), maps_top, map_width, map_height)
            plan = scenery.plan(storey, bounds) if scenery else None
            storey_map = chart.StoreyMap(axes, course, storey, bounds, plan)
            storey_map.line(course.positions, "walked")
            storey_map.line(course.positions[-1:], "end")
            for number, step in enumerate(steps, 1):
                storey_map.dot(step.pose.position, chart.WALKED, "white", str(number))
        strip = chart.axes_at(figure, _GAP, views_top - _GAP - _LEGEND, _WIDTH - 2 * _GAP, _LEGEND)
        strip.text(0, 0.5, _scores(course), va="center")
        chart.legend(strip, course)

        if scenery:
            numbers = np.unique(np.linspace(0, len(steps) - 1, _VIEWS).round().astype(int)).tolist()
            poses = [_toward_choice(steps[number]) for number in numbers]
            for place, (number, view) in enumerate(zip(numbers, scenery.ahead(poses, 560, 420), strict=True)):
                left = (_WIDTH + _GAP) / 2 + (place - len(numbers) / 2) * (view_width + _GAP)
                axes = chart.axes_at(figure, left, views_top, view_width, 0.75 * view_width)
                axes.imshow(view)
                caption = _caption(number, steps[number], poses[place])
                axes.text(0, -0.05, caption, size=6.5, va="top", transform=axes.transAxes)
        with atomic(path) as partial:
            figure.savefig(partial)


def _scores(course: Course) -> str:
    row = course.row
    scores = [f"{LABELS[name]} {cell(name, row[name])}" for name in ("ne", "spl") if name in row]
    return ",  ".join([outcome(course).capitalize(), *scores]) if scores else ""


def _toward_choice(step: Step) -> Pose:
    position = step.pose.position
    return Pose(position, float(heading_of(step.choice.position - position))) if step.choice else step.pose


def _caption(number: int, step: Step, view: Pose) -> str:
    """What was chosen, and the fact matched to the middle of the view."""
    probability = step.choice.probability if step.choice else step.stop_probability
    verdict = "Go on" if step.choice else step.verdict or f"Action {step.action}"
    caption = f"{number + 1}. {verdict}" + ("" if probability is None else f" ({probability:.0%})")
    if step.facts:
        fact = step.facts[nearest_view(view.heading - step.pose.heading)][-1]
        caption += "\n" + textwrap.fill(f"“{fact}”", 27, max_lines=2, placeholder="…")
    return caption
