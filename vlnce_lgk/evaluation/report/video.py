"""One episode as an MP4 or a GIF: what the agent faces, beside its map as it grows."""

import math
import subprocess
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from vlnce_lgk.evaluation.report import chart
from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.outcomes import outcome
from vlnce_lgk.evaluation.report.scenery import Scenery
from vlnce_lgk.evaluation.report.steps import steps_of
from vlnce_lgk.files import atomic
from vlnce_lgk.geometry import Pose, forward, horizontal_length, wrap

_WIDTH, _HEIGHT, _VIEW_WIDTH, _GAP, _STRIP = 7.5, 3.0, 4.0, 0.1, 0.3
"""Inches: of the frame, of the view and the map, of the view."""
_METRES_A_SECOND, _RADIANS_A_SECOND = 2.0, math.radians(120)
_DECISION_SECONDS, _END_SECONDS = 0.5, 2.0


_PALETTE = "split[a][b];[a]palettegen=128[p];[b][p]paletteuse=dither=none:diff_mode=rectangle"
_FORMATS = {
    ".mp4": (160, 16, "-c:v libx264 -pix_fmt yuv420p -crf 23 -preset veryfast -movflags +faststart"),
    ".gif": (100, 8, f"-vf {_PALETTE}"),
}
"""Pixels an inch, frames a second, and FFmpeg's options."""


def write_video(path: Path, course: Course, scenery: Scenery | None) -> None:
    """The format follows the suffix. Without `scenery` the video is of the map alone."""
    dpi, fps, options = _FORMATS[path.suffix]
    with chart.style(), atomic(path.absolute()) as partial:
        screen = _Screen(course, scenery, dpi)
        width, height = screen.canvas.get_width_height()
        words = f"-v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i - {options}".split()
        # imageio's writer ignores FFmpeg's exit status, and so would keep a video cut short by a full disk.
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *words, str(partial)]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
            assert ffmpeg.stdin is not None
            ffmpeg.stdin.writelines(frame.tobytes() for frame in _frames(course, screen, fps))
        if ffmpeg.returncode:
            raise OSError(f"FFmpeg could not write {path}.")


def _frames(course: Course, screen: "_Screen", fps: int) -> Iterator[NDArray[np.uint8]]:
    poses = [Pose(*each) for each in zip(course.positions, course.headings, strict=True)]
    decided = {decision["action_index"] for decision in course.decisions}
    for action, (before, after) in enumerate(pairwise(poses)):
        if action in decided or not action:
            yield from [screen.frame(before, action)] * round(_DECISION_SECONDS * fps)
        yield from (screen.frame(pose, action) for pose in _between(before, after, fps))
    yield from [screen.frame(poses[-1], len(poses) - 1)] * round(_END_SECONDS * fps)


def _between(before: Pose, after: Pose, fps: int) -> Iterator[Pose]:
    """A turn and then a walk, at an even pace: an edge of a graph is many frames, an action one or two."""
    turn, move = wrap(after.heading - before.heading), after.position - before.position
    for share in np.linspace(0, 1, 1 + round(abs(turn) / _RADIANS_A_SECOND * fps))[1:]:
        yield Pose(before.position, before.heading + share * turn)
    for share in np.linspace(0, 1, 1 + math.ceil(horizontal_length(move) / _METRES_A_SECOND * fps - 0.1))[1:]:
        yield Pose(before.position + share * move, after.heading)


class _Screen:
    """Draws the map anew only at a decision or on another storey, and the agent over it for each frame."""

    def __init__(self, course: Course, scenery: Scenery | None, dpi: int) -> None:
        self._course, self._scenery, self._dpi = course, scenery, dpi
        self._steps = steps_of(course) if course.decisions else []
        self._plan = cache(lambda storey: scenery.plan(storey, self._bounds).reduce(2) if scenery else None)
        paragraph = chart.Paragraph(course, _WIDTH - 2 * _GAP, 10)
        # Video codecs want an even number of rows.
        rows = 2 * math.ceil((_GAP + _HEIGHT + _STRIP + paragraph.height + _GAP) * dpi / 2)
        figure = Figure((_WIDTH, rows / dpi), dpi=dpi)
        self.canvas = FigureCanvasAgg(figure)
        paragraph.draw(figure, _GAP, _GAP + _HEIGHT + _STRIP)
        strip = chart.axes_at(figure, _GAP, _GAP + _HEIGHT, _WIDTH - 2 * _GAP, _STRIP)
        chart.legend(strip, course)
        self._status = strip.text(0, 0.5, "", va="center", color=chart.SOFT, animated=True)
        self.canvas.draw()
        self._blank = self.canvas.copy_from_bbox(figure.bbox)
        left = 2 * _GAP + _VIEW_WIDTH if scenery else _GAP
        self._axes = chart.axes_at(figure, left, _GAP, _WIDTH - _GAP - left, _HEIGHT)
        self._bounds = course.bounds((_WIDTH - _GAP - left) / _HEIGHT)
        self._shown: tuple[int, int, bool] | None = None

    def frame(self, pose: Pose, action: int) -> NDArray[np.uint8]:
        """(H, W, 3) at a pose that is reached after `action` whole actions."""
        course = self._course
        ended = action == len(course.positions) - 1
        made = sum(step.action <= action for step in self._steps)
        self._show(int(course.site.storeys(pose.position)), made, ended)
        self.canvas.restore_region(self._background)
        self._path.set_data(self._map.visible(np.vstack([course.positions[: action + 1], pose.position])))
        reach = (self._bounds[3] - self._bounds[1]) / 12
        cone = pose.position + reach * forward(pose.heading + np.linspace(-math.pi / 4, math.pi / 4, 7))
        self._cone.set_xy(np.vstack([pose.position, cone])[:, ::2])
        status = [f"action {action}"] + [f"decision {made}"] * bool(made)
        self._status.set_text(" · ".join(status + [outcome(course)] * (ended and "sr" in course.row)))
        for artist in (self._path, self._cone, self._status):
            self.canvas.figure.draw_artist(artist)
        frame = np.array(self.canvas.buffer_rgba())[..., :3].copy()
        if self._scenery:
            gap, width, height = (round(inches * self._dpi) for inches in (_GAP, _VIEW_WIDTH, _HEIGHT))
            frame[gap : gap + height, gap : gap + width] = self._scenery.ahead([pose], width, height)[0]
        return frame

    def _show(self, storey: int, made: int, ended: bool) -> None:
        if self._shown == (storey, made, ended):
            return
        self._shown, axes = (storey, made, ended), self._axes
        for artist in (*axes.lines, *axes.texts, *axes.patches, *axes.images, *axes.collections):
            artist.remove()
        self._map = chart.StoreyMap(axes, self._course, storey, self._bounds, self._plan(storey))
        for step in self._steps[:made]:
            self._map.dot(step.pose.position, chart.WALKED, "white")
        if ended:
            self._map.line(self._course.positions[-1:], "end")
        elif made:
            self._map.ghosts(self._steps[made - 1])
        self.canvas.restore_region(self._blank)
        self.canvas.figure.draw_artist(axes)
        self._background = self.canvas.copy_from_bbox(self.canvas.figure.bbox)
        self._path = self._map.line(self._course.positions[:1], "walked")
        self._cone = axes.fill([0], [0], color=chart.WALKED, alpha=0.4, linewidth=0)[0]
