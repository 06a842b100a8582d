"""One instruction in any scene, with no episode files and so no goal."""

import math
import os
from collections.abc import Sequence
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np

from vlnce_lgk import __version__
from vlnce_lgk.agents.team import Team
from vlnce_lgk.errors import MismatchError, MissingDataError, UserError
from vlnce_lgk.evaluation.player import Player
from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.drawing import export
from vlnce_lgk.evaluation.report.page import PAGE, Heading, write_page
from vlnce_lgk.evaluation.report.pictures import write_pictures
from vlnce_lgk.evaluation.report.scenery import Scenery
from vlnce_lgk.evaluation.report.site import Site
from vlnce_lgk.files import write_json
from vlnce_lgk.geometry import VIEW_HEADINGS, Array, Pose, forward, horizontal_length
from vlnce_lgk.scene import Up, load_geometry
from vlnce_lgk.sim.navmeshes import scene_navmesh
from vlnce_lgk.sim.select import SimulatorName
from vlnce_lgk.tasks.continuous import MAX_START_OFFSET
from vlnce_lgk.tasks.episodes import ContinuousTask, Episode, Instruction
from vlnce_lgk.tasks.settings import task_settings

FORMAT = 1
PATH = "path.json"

_SAMPLES = 100
_MOST_STEPS = 24
_WARNINGS = {
    "truncated": "The instruction was cut to the checkpoint's length.",
    "language_mismatch": "The checkpoint was not trained on this language.",
}


class Errand:
    def __init__(self, scene: Path, up: Up | None, task: ContinuousTask, instruction: Instruction) -> None:
        # Path.is_file raises on a name as long as an instruction.
        if not os.path.isfile(scene):  # noqa: PTH113
            raise MissingDataError(
                f"{scene} is not a file. Name a .glb scene first, and the instruction second."
            )
        self.scene, self.up, self.instruction = scene, up or likely_up(scene), instruction
        self.settings = task_settings(task)
        self.navmesh = scene_navmesh(scene, self.settings, self.up)

    def start(self, position: Sequence[float] | None, degrees: float | None, seed: int) -> Pose:
        """The pose asked for, put on the floor. What is left out is chosen."""
        if seed < 0 or not np.isfinite([*(position or ()), degrees or 0]).all():
            raise UserError("--start and --heading must be finite numbers, and --seed not negative.")
        if position is None:
            place = self._open_place(seed)
        else:
            place = self.navmesh.snap(position)
            offset = place - position
            if not (horizontal_length(offset) <= MAX_START_OFFSET and abs(offset[1]) <= 2 * MAX_START_OFFSET):
                near = place if np.isfinite(place).all() else self._open_place(seed)
                raise UserError(
                    f"{self.scene} has no floor at {_words(position)}, in Habitat's frame (Y up). "
                    f"Try --start {_words(near)}, or check --up."
                )
        if degrees is not None:
            return Pose(place, math.radians(degrees))
        return Pose(place, float(VIEW_HEADINGS[np.argmax(self._room(place))]))

    def follow(self, team: Team, start: Pose, sim: SimulatorName, seed: int) -> Course:
        team.agent()  # refuses a team that needs a goal
        episode = Episode("1", self.scene, start, self.instruction)
        with closing(Player(team, self.scene.parent, [episode], sim=sim, up=self.up, seed=seed)) as player:
            ((row, trace),) = player.play([episode])
        return Course.of_walk(episode, row, trace, Site.of_navmesh(self.scene, self.navmesh))

    def write(self, out: Path, course: Course, agent: str, video: str | None) -> list[Path]:
        """The path, the report, and a video in the format named."""
        about = {
            "format": FORMAT,
            "up": self.up,
            "scene": str(self.scene.absolute()),
            "task": self.settings.task,
            "agent": agent,
        }
        write_json(out / PATH, about | course.trace)
        for earlier in ("video.mp4", "video.gif"):
            (out / earlier).unlink(missing_ok=True)
        videos = [out / f"video.{video}"] if video else []
        facts = {"Body": self.settings.task, "vlnce-lgk": __version__}
        with closing(Scenery(course.site, self.up, self.settings.rgb.mount_height)) as scenery:
            write_pictures(out, course, scenery)
            write_page(out, Heading(f"{Path(agent).name} in {self.scene.name}", facts), [course])
            for file in videos:
                export(file, course, scenery)
        return [out / PATH, *videos, out / PAGE]

    def _open_place(self, seed: int) -> Array:
        """Far from any wall, low on a large island: roofs and table tops are islands too."""
        points = self.navmesh.random_points(np.random.default_rng(seed), _SAMPLES)
        _, islands, sizes = np.unique(
            list(map(self.navmesh.island, points)), return_inverse=True, return_counts=True
        )
        points = points[sizes[islands] >= sizes.max() / 3]
        lowest = points[points[:, 1] < np.quantile(points[:, 1], 0.1) + 0.5]
        return self.navmesh.snap(max(lowest, key=lambda point: min(self._room(point))))

    def _room(self, place: Array) -> list[int]:
        """How many steps the body can take along each of twelve headings."""
        room = []
        for step in self.settings.step * forward(VIEW_HEADINGS):
            here, taken = place, 0
            while taken < _MOST_STEPS:
                target, here = here + step, self.navmesh.step(here, here + step, sliding=False)
                if horizontal_length(target - here) > 0.01:
                    break
                taken += 1
            room.append(taken)
        return room


def likely_up(scene: Path) -> Up:
    """Z for a scene prepared for Habitat. Otherwise a building is taken to be lower than it is deep."""
    if scene.with_suffix(".navmesh").exists():
        return "z"
    _, y, z = np.ptp(load_geometry(scene, "y")[0], axis=0)
    return "y" if y < z else "z"


def output_folder(out: Path | None, scene: Path) -> Path:
    """`out`, unless an evaluation is there; or else a name under runs/ that is not taken."""
    if out is None:
        return next(path for n in count(1) if not (path := Path("runs") / f"{scene.stem}-{n}").exists())
    if (out / "run.json").exists():
        raise MismatchError(f"{out} holds an evaluation, whose report would be lost. Choose another --out.")
    return out


def account(course: Course) -> str:
    """What happened, with the start as the options that repeat it."""
    positions, row = course.positions, course.row
    length = np.linalg.norm(np.diff(positions, axis=0), axis=1).sum()
    ending = "stopped" if course.trace["stopped"] else "ran out of actions"
    story = (
        f"From --start {_words(positions[0])} --heading {math.degrees(course.headings[0]):.0f}, the agent "
        f"walked {length:.1f} m in {row['steps']} actions, and {ending} at {_words(positions[-1])}."
    )
    return "\n".join([story, *(warning for flag, warning in _WARNINGS.items() if flag in row)])


def _words(position: Sequence[float] | Array) -> str:
    return " ".join(f"{value:.2f}" for value in position)
