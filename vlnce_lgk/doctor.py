"""Checks of the installation and of a data root. Each fault comes with its fix."""

import math
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from vlnce_lgk import __version__
from vlnce_lgk.errors import MissingDataError, SetupError, UserError
from vlnce_lgk.geometry import Pose
from vlnce_lgk.navmesh.locate import navmesh_beside
from vlnce_lgk.scene import load_parts
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.navmeshes import habitat_installed
from vlnce_lgk.sim.select import SimulatorName, make_simulator
from vlnce_lgk.tasks.continuous import require_scenes
from vlnce_lgk.tasks.discrete import load_boxes, load_graphs
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.loading import load_dataset
from vlnce_lgk.tasks.settings import task_settings

_FOLDERS: dict[Task, str] = {
    "r2r-ce": "R2R_VLNCE*",
    "rxr-ce": "RxR_VLNCE*",
    "r2r": "R2R",
    "reverie": "REVERIE",
}


class Finding(NamedTuple):
    status: Literal["ok", "note", "fault"]
    """A note is something that the project runs without."""
    text: str


Check = Callable[[], Finding]


def examine(data: Path | None, split: str) -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding, as it ends."""
    checks: dict[str, Check] = {
        "vlnce-lgk": lambda: Finding("ok", f"{__version__} on Python {platform.python_version()}"),
        "EGL": check_rendering,
        "CUDA": check_cuda,
        "Habitat": check_habitat,
        "lgk-small": check_shipped_agent,
        "CLIP": check_clip,
        "spaCy": check_parser,
    }
    if data is not None:
        tasks = [task for task in get_args(Task) if any((data / "datasets").glob(_FOLDERS[task]))]
        # In a root that has no task, the main one's error says what should be there.
        checks |= {task: partial(check_data, task, data, split) for task in tasks or ["r2r-ce"]}
    for name, check in checks.items():
        try:
            yield name, check()
        except (UserError, OSError) as error:
            yield name, Finding("fault", str(error))
        except ImportError as error:
            yield name, Finding("fault", f"{error}. Install the package again, in a new environment.")


def draw_test_frame(sim: SimulatorName) -> str:
    """Look down on an orange floor, and return the simulator's version if the picture is right."""
    import trimesh

    settings, orange = task_settings("r2r-ce"), [255, 128, 0]
    floor = trimesh.creation.box(bounds=[[-2, -2, -1], [2, 2, 0]])
    floor.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=np.array([*orange, 255], np.uint8))
    )
    with tempfile.TemporaryDirectory() as folder, closing(make_simulator(sim, settings)) as simulator:
        floor.export(scene := Path(folder) / "floor.glb")
        simulator.load(scene)
        seen = simulator.observe(Pose(np.zeros(3), 0, -math.pi / 2), Sensing.RGBD)
    assert seen.rgb is not None and seen.depth is not None
    metres = seen.depth * settings.depth.max_depth
    if not (
        np.allclose(seen.rgb, orange, atol=1) and np.allclose(metres, settings.depth.mount_height, atol=0.01)
    ):
        raise SetupError("The test frame is wrong. Update the graphics driver, or render with Mesa.")
    return simulator.version


def check_rendering() -> Finding:
    from vlnce_lgk.sim import egl

    driver = egl.driver()
    _in_own_process("embedded")
    return Finding("ok", f"{driver}; the test frame is right")


def check_cuda() -> Finding:
    import torch

    if torch.cuda.is_available():
        names = ", ".join(torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count()))
        return Finding("ok", f"PyTorch {torch.__version__} sees {names}")
    fix = "check `nvidia-smi` and CUDA_VISIBLE_DEVICES" if torch.version.cuda else "install its CUDA build"
    return Finding("note", f"PyTorch {torch.__version__} runs on the CPU. If there is a GPU, {fix}.")


def check_habitat() -> Finding:
    if not habitat_installed():
        return Finding(
            "note", "Not installed, so the embedded simulator is the default. See docs/habitat.md."
        )
    return Finding("ok", f"{_in_own_process('habitat')}; the test frame is right")


def check_shipped_agent() -> Finding:
    from vlnce_lgk.agents.catalog import SHIPPED
    from vlnce_lgk.planner.checkpoint import Checkpoint

    if not SHIPPED.is_dir():
        raise MissingDataError(f"{SHIPPED} is missing. Install the package again.")
    Checkpoint.load(SHIPPED)
    return Finding("ok", "its weights load")


def check_clip() -> Finding:
    import huggingface_hub

    from vlnce_lgk.perception.clip import WEIGHTS
    from vlnce_lgk.perception.config import PerceptionConfig

    model = PerceptionConfig().clip
    if isinstance(huggingface_hub.try_to_load_from_cache(model, WEIGHTS), str):
        return Finding("ok", f"{model} is downloaded")
    return Finding("note", f"{model} is downloaded on first use. To do it now, run `hf download {model}`.")


def check_parser() -> Finding:
    from vlnce_lgk.perception.landmarks import english

    try:
        return Finding("ok", f"en_core_web_sm {english().meta['version']}")
    except SetupError as error:
        return Finding("note", f"{error} lgk-small runs without it.")


def check_data(task: Task, root: Path, split: str) -> Finding:
    dataset = load_dataset(task, root, split)
    found = f"{dataset.version}, {split}: {len(dataset.episodes):,} episodes"
    try:
        if task == "r2r" or task == "reverie":
            if task == "reverie":
                load_boxes(root)
            return Finding("ok", f"{found} on {len(load_graphs(root, dataset.episodes))} graphs")
        require_scenes(dataset.episodes)
    except MissingDataError as error:
        return Finding("fault", f"{found}. {error}")
    settings, scenes = task_settings(task), {episode.scene for episode in dataset.episodes}
    for scene in sorted(scenes):
        load_parts(scene)
    found += f" in {len(scenes)} scenes"
    if lacking := sum(not navmesh_beside(scene, settings.height, settings.radius) for scene in scenes):
        return Finding(
            "note",
            f"{found}. {lacking} have no navmesh for this body beside them, so without Habitat results are "
            f"approximate. Where Habitat is installed, `vlnce-lgk navmesh --task {task}` saves them.",
        )
    return Finding("ok", found)


def _in_own_process(sim: SimulatorName) -> str:
    """A faulty driver or Habitat ends the process that meets the fault."""
    code = f"from vlnce_lgk.doctor import draw_test_frame; print(draw_test_frame({sim!r}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("vlnce_lgk.errors.SetupError: ")
        raise SetupError(f"No test frame (exit status {done.returncode}): {cause} See docs/simulators.md.")
    return done.stdout.strip().rpartition("\n")[2]
