"""The navmesh that both simulators and the scorer use for a scene, baked by Habitat where it is installed."""

import functools
import importlib.util
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vlnce_lgk.errors import BadFileError, SetupError
from vlnce_lgk.navmesh.locate import navmesh_for
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.scene import Up, load_parts
from vlnce_lgk.tasks.settings import TaskSettings

_PACKAGES = ("habitat_sim", "habitat")


def habitat_installed() -> bool:
    """Whether habitat-sim and habitat-lab are both there. Neither is imported."""
    return all(importlib.util.find_spec(name) for name in _PACKAGES)


def require_habitat(purpose: str) -> None:
    if not habitat_installed():
        raise SetupError(
            f"{purpose} needs habitat-sim and habitat-lab, which are not both installed. "
            "docs/habitat.md says how to install them; the embedded simulator runs without."
        )


def scene_navmesh(scene: Path, settings: TaskSettings, up: Up = "z") -> NavMesh:
    """A fitting file beside the scene; else Habitat's bake; else an approximate one. Bakes are cached."""
    baker = functools.partial(_bake_with_habitat, up=up) if habitat_installed() else None
    return navmesh_for(scene, settings.height, settings.radius, up, baker)


@contextmanager
def habitat_scene(scene: Path, up: Up) -> Iterator[str]:
    """The name under which Habitat loads a scene the right way up, and none of the files beside it."""
    for variable in ("MAGNUM_LOG", "HABITAT_SIM_LOG"):
        os.environ.setdefault(variable, "quiet")
    load_parts(scene, up)  # Habitat ends the process on a file that it cannot read.
    axes = {"up": [0, 0, 1], "front": [0, 1, 0]} if up == "z" else {"up": [0, 1, 0], "front": [0, 0, -1]}
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder) / "scene.stage_config.json"
        stage.with_name("scene.glb").symlink_to(scene.resolve())
        stage.write_text(json.dumps({"render_asset": "scene.glb", **axes}))
        yield str(stage)


def _bake_with_habitat(scene: Path, height: float, radius: float, out: Path, up: Up) -> None:
    import habitat_sim

    wanted = habitat_sim.NavMeshSettings()
    wanted.set_defaults()
    wanted.agent_height, wanted.agent_radius = height, radius
    config = habitat_sim.SimulatorConfiguration()
    with habitat_scene(scene, up) as config.scene_id:
        blind = habitat_sim.AgentConfiguration(sensor_specifications=[])
        with habitat_sim.Simulator(habitat_sim.Configuration(config, [blind])) as sim:
            if not sim.recompute_navmesh(sim.pathfinder, wanted):
                raise BadFileError(f"Habitat finds no floor in {scene}. Is its {up.upper()} axis really up?")
            if not sim.pathfinder.save_nav_mesh(str(out)):
                raise OSError(f"Habitat could not write {out}.")
