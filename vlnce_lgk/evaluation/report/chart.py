"""The parts that figures and videos share: a storey's map, and the instruction with its landmarks."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path
from PIL import Image

from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.steps import Step
from vlnce_lgk.geometry import Array

INK, SOFT, WALKED, CHOSEN = "#1d2433", "#5d6778", "#0b63ce", "#e8590c"
_REFERENCE, _PAPER, _OUTLINE, _HIGHLIGHT = "#0a8f5b", "#f7f8fa", "#a9b2c1", "#ffe9a3"

_INDIC_FONTS = (
    "Noto Sans Devanagari",
    "Noto Sans Telugu",
    "Kohinoor Devanagari",
    "Kohinoor Telugu",
    "Nirmala UI",
)
_MOST_CHARACTERS = 2500
_LEADING = 1.5

_HALO = [withStroke(linewidth=3, foreground="white")]
_SIGN: dict[str, Any] = {"linestyle": "", "markeredgecolor": "white", "markeredgewidth": 0.7}
_STYLES: dict[str, dict[str, Any]] = {
    "walked": {"color": WALKED, "linewidth": 1.8},
    "reference": {"color": _REFERENCE, "linewidth": 6, "alpha": 0.45, "solid_capstyle": "butt"},
    "start": {"color": INK, "marker": "^", "markersize": 15, **_SIGN},
    "end": {"color": INK, "marker": "s", "markersize": 11.5, **_SIGN},
    "goal": {"color": _REFERENCE, "marker": "*", "markersize": 15, "zorder": 5, **_SIGN},
}


def style() -> AbstractContextManager[None]:
    """Hold this while drawing and saving. Text is never read as TeX, and PDFs hold no Type 3 font."""
    installed = font_manager.get_font_names()
    return matplotlib.rc_context(
        {
            "font.family": ["DejaVu Sans", *(font for font in _INDIC_FONTS if font in installed)],
            "font.size": 8,
            "text.color": INK,
            "text.parse_math": False,
            "text.usetex": False,
            "text.hinting": "no_hinting",
            "pdf.fonttype": 42,
        }
    )


def axes_at(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Bare axes, placed in inches from the figure's top left."""
    across, down = figure.get_size_inches()
    axes = figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))
    axes.set_axis_off()
    return axes


class Paragraph:
    """An instruction, wrapped to a `width` in inches at a `size` in points. A very long one is cut."""

    def __init__(self, course: Course, width: float, size: float) -> None:
        text = course.instruction
        text = text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]} …"
        self._text = "".join(" " if character < " " else character for character in text)
        self._landmarks, self._width, self._size = course.landmarks, 72 * width, size
        self._lines, used, end = [[0, 0]], 0.0, 0
        for word in self._text.split(" "):
            start, end, length = end, end + len(word) + 1, self._measure(f"{word} ")
            if used and used + length > self._width:
                self._lines.append([start, end])
                used = 0
            self._lines[-1][1], used = end, used + length
        self.height = len(self._lines) * _LEADING * size / 72

    def draw(self, figure: Figure, left: float, top: float) -> None:
        axes = axes_at(figure, left, top, self._width / 72, self.height)
        axes.set(xlim=(0, self._width), ylim=(len(self._lines), 0))
        for line, (first, last) in enumerate(self._lines):
            axes.text(0, line + 0.72, self._text[first:last], size=self._size)
            for start, end in self._landmarks:
                if start < last - 1 and end > first:
                    ends = max(start, first), min(end, last - 1)
                    begin, finish = (self._measure(self._text[first:index]) for index in ends)
                    box = Rectangle(
                        (begin - 1, line + 0.08), finish - begin + 2, 0.86, color=_HIGHLIGHT, linewidth=0
                    )
                    axes.add_patch(box).set_clip_on(False)

    def _measure(self, text: str) -> float:
        # Only ink is measured, so bars stand in for the spaces at either end.
        return (_ink(f"|{text}|") - _ink("||")) * self._size


@cache
def _ink(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, font_manager.FontProperties(size=1), False)[0]


class StoreyMap:
    """One storey of an episode from above, with the reference path, the start and the goal."""

    def __init__(
        self, axes: Axes, course: Course, storey: int, bounds: Array, plan: Image.Image | None
    ) -> None:
        self.axes, self._course, self._storey = axes, course, storey
        left, top, right, bottom = bounds
        if plan:
            axes.imshow(plan, extent=(left, right, bottom, top))
        else:
            axes.add_patch(Rectangle((left, top), right - left, bottom - top, color=_PAPER, zorder=0))
        if not plan or course.site.on_graph:
            lines = [line[:, ::2] for line in course.site.lines[storey]]
            axes.add_collection(LineCollection(lines, colors=_OUTLINE, linewidths=0.6, zorder=1))
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", autoscale_on=False)
        metres, inset = 5 if right - left > 25 else 2, (bottom - top) / 25
        axes.plot([left + inset, left + inset + metres], [bottom - inset] * 2, color=INK, path_effects=_HALO)
        axes.text(left + inset, bottom - 1.5 * inset, f"{metres} m", size=7, path_effects=_HALO)
        if len(course.storeys) > 1:
            axes.text(
                left + inset, top + inset, f"Storey {storey + 1}", va="top", weight="bold", path_effects=_HALO
            )
        self.line(course.reference, "reference")
        self.line(course.positions[:1], "start")
        self.line(course.reference[-1:], "goal")

    def line(self, points: Array, kind: str) -> Line2D:
        return self.axes.plot(*self.visible(points), **_STYLES[kind])[0]

    def visible(self, points: Array) -> Array:
        """The x and z (2, N) of a line (N, 3), NaN once it has left this storey."""
        here = self._course.site.storeys(points) == self._storey
        beside = np.pad(here, 1)
        return np.where(here | beside[:-2] | beside[2:], points[:, ::2].T, np.nan)

    def ghosts(self, step: Step) -> None:
        in_sight = {candidate.label for candidate in step.candidates}
        for ghost in reversed(step.ghosts):
            if ghost.label in in_sight:
                sight = self.visible(np.array([step.pose.position, ghost.position]))
                self.axes.plot(*sight, color=CHOSEN, linewidth=0.6)
            colours = (CHOSEN, "white") if ghost.chosen else ("white", CHOSEN)
            probability = ghost.probability or 0
            self.dot(ghost.position, *colours, above=f"{probability:.0%}" if probability >= 0.05 else "")

    def dot(self, point: Array, fill: str, edge: str, label: str = "", above: str = "") -> None:
        if self._course.site.storeys(point) == self._storey:
            where = point[0], point[2]
            self.axes.plot(
                *where,
                "o",
                markersize=8.5 if label else 6,
                color=fill,
                markeredgecolor=edge,
                markeredgewidth=0.8,
            )
            self.axes.text(
                *where, label, size=5, weight="bold", color=edge, ha="center", va="center_baseline"
            )
            self.axes.annotate(
                above,
                where,
                (0, 5),
                textcoords="offset points",
                ha="center",
                weight="bold",
                size=7,
                path_effects=_HALO,
            )


def legend(axes: Axes, course: Course) -> None:
    kinds = [kind for kind in _STYLES if len(course.reference) or kind not in ("reference", "goal")]
    handles = [Line2D([], [], label=kind, **_STYLES[kind]) for kind in kinds]
    axes.legend(
        handles=handles,
        loc="center right",
        ncols=5,
        frameon=False,
        markerscale=0.6,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.4,
    )
