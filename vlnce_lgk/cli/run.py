"""`vlnce-lgk run`"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import tyro

from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.tasks.episodes import ContinuousTask, Instruction


@dataclass(frozen=True)
class Command:
    """Follow one instruction in one scene. Writes the path, a video and a report."""

    scene: tyro.conf.Positional[Path]
    """A glb file, in metres."""
    instruction: tyro.conf.Positional[str]
    """What to do, in quotes."""
    agent: str = "lgk-small"
    """lgk-small, zero-shot, random, handcrafted, a checkpoint's folder, or module:Class."""
    out: Path | None = None
    """The folder for the results, which replace those of an earlier `run`. Otherwise a new one in runs/."""
    start: tuple[float, float, float] | None = None
    """X, Y and Z of the feet, in Habitat's frame (Y up). Otherwise an open place on the lowest floor."""
    heading: float | None = None
    """Degrees to the left of -Z. Otherwise the way with the most room."""
    up: Literal["z", "y"] | None = None
    """The file's upward axis: z for Matterport3D, y for most others. Otherwise judged from its shape."""
    task: ContinuousTask = "r2r-ce"
    """Whose body, cameras and actions to use."""
    language: str = "en-US"
    """The instruction's language, such as hi-IN."""
    video: Literal["mp4", "gif", "none"] = "mp4"
    """The video's format."""
    sim: Literal["auto", "embedded", "habitat"] = "auto"
    """`auto` is Habitat where it is installed, else the embedded simulator."""
    seed: int = 0
    """Of the agent's randomness, and of the start if none is given."""
    runtime: tyro.conf.OmitArgPrefixes[AgentOptions] = field(default_factory=AgentOptions)

    def run(self) -> None:
        from vlnce_lgk.agents.catalog import load_team
        from vlnce_lgk.evaluation import errand
        from vlnce_lgk.files import exclusive
        from vlnce_lgk.tasks.protocols import protocol

        task = errand.Errand(self.scene, self.up, self.task, Instruction(self.instruction, self.language))
        out = errand.output_folder(self.out, self.scene)
        if self.up is None:
            print(f"Taking {task.up.upper()} as the scene's upward axis; --up changes that.")
        start = task.start(self.start, self.heading, self.seed)
        team = load_team(self.agent, self.task, protocol("official", self.task), self.runtime)
        course = task.follow(team, start, self.sim, self.seed)
        print(errand.account(course))
        with exclusive(out):
            for file in task.write(out, course, self.agent, None if self.video == "none" else self.video):
                print(file)
