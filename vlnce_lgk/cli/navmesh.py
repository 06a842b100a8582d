"""`vlnce-lgk navmesh`."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vlnce_lgk.errors import MismatchError, MissingDataError


@dataclass(frozen=True)
class Command:
    """Save, beside each scene, the navmesh that Habitat builds for a task's body.

    Matterport3D ships none for RxR-CE's. With these files the embedded simulator and the scorer are exact
    without Habitat. Scenes that already have a fitting navmesh are skipped.
    """

    data: Path
    """The data root. Every glb under its scene_datasets/ is visited."""
    task: Literal["r2r-ce", "rxr-ce"] = "rxr-ce"
    """Whose body."""
    up: Literal["z", "y"] = "z"
    """Which axis of the glb files points up."""
    cache_only: bool = False
    """Keep the navmeshes in this machine's cache alone, for a data root that is read-only."""

    def run(self) -> None:
        from vlnce_lgk.navmesh.locate import navmesh_beside
        from vlnce_lgk.progress import track
        from vlnce_lgk.sim.navmeshes import require_habitat, scene_navmesh
        from vlnce_lgk.tasks.settings import task_settings

        settings = task_settings(self.task)
        folder = self.data / "scene_datasets"
        # Unlike Path.rglob, glob follows the links that data roots are often made of.
        scenes = sorted(folder / name for name in glob.glob("**/*.glb", root_dir=folder, recursive=True))  # noqa: PTH207
        if not scenes:
            raise MissingDataError(f"There is no glb file under {folder}.")
        lacking = [scene for scene in scenes if not navmesh_beside(scene, settings.height, settings.radius)]
        if lacking:
            require_habitat("Saving Habitat's navmeshes")
        for scene in track(lacking, "Baking", len(lacking)):
            navmesh = scene_navmesh(scene, settings, self.up)
            target = scene.with_suffix(f".{self.task.removesuffix('-ce')}.navmesh")
            if self.cache_only:
                continue
            if target.exists():
                raise MismatchError(f"{target} was made with other settings. Move it away, and run again.")
            if not os.access(target.parent, os.W_OK):
                raise MismatchError(f"{target.parent} is read-only. Pass --cache-only.")
            navmesh.save(target)
        place = "in the cache" if self.cache_only else "beside their scenes"
        print(f"{len(lacking)} navmeshes saved {place}; {len(scenes) - len(lacking)} scenes had one already.")
