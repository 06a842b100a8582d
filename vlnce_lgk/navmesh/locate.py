"""Which navmesh a scene has for a body."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.files import atomic, cache_folder, file_hash
from vlnce_lgk.navmesh.format import read
from vlnce_lgk.navmesh.mesh import NavMesh

Baker = Callable[[Path, float, float, Path], None]
"""Has Habitat bake a scene for a height and a radius, and save the navmesh at the last path."""

_BAKE_VERSION = 1
"""Part of the cache's key: raise it whenever `bake` gives other results."""


def navmesh_for(
    scene: Path, height: float, radius: float, up: Literal["y", "z"] = "z", baker: Baker | None = None
) -> NavMesh:
    """A fitting file beside the scene; else Habitat's, cached or from `baker`; else an approximate one.

    Whatever is baked is cached, so a later call without a baker (the scorer's) finds the same navmesh.
    """
    if navmesh := navmesh_beside(scene, height, radius):
        return navmesh
    if not scene.is_file():
        raise MissingDataError(f"{scene} does not exist, and no navmesh beside it fits the agent's body.")

    key = hashlib.sha256(f"{file_hash(scene)} {height:.5f} {radius:.5f} {up}".encode()).hexdigest()
    exact = cache_folder("navmeshes") / f"{key}.habitat.navmesh"
    if baker and not exact.exists():
        with atomic(exact) as partial:
            baker(scene, height, radius, partial)
    if exact.exists():
        return NavMesh.load(exact)

    own = exact.with_name(f"{key}.own-{_BAKE_VERSION}.navmesh")
    if not own.exists():
        # Runs that have their navmeshes should not wait for these imports.
        from vlnce_lgk.navmesh.bake import bake
        from vlnce_lgk.scene import load_geometry

        vertices, faces = load_geometry(scene, up)
        try:
            bake(vertices, faces, height, radius).save(own)
        except BadFileError as error:
            raise BadFileError(f"{scene}: {error}") from None
    return NavMesh.load(own, approximate=True)


def navmesh_beside(scene: Path, height: float, radius: float) -> NavMesh | None:
    """The content of `file_beside`."""
    path = file_beside(scene, height, radius)
    return NavMesh.load(path) if path else None


def file_beside(scene: Path, height: float, radius: float) -> Path | None:
    """The first file that fits the body, of `NAME.navmesh` and those named like `NAME.rxr.navmesh`."""
    # In one folder with `house_2.glb`, `house_2.navmesh` is not a navmesh of `house.glb`.
    longer = [
        other.stem for other in scene.parent.glob(f"*{scene.suffix}") if len(other.stem) > len(scene.stem)
    ]
    for path in sorted(scene.parent.glob("*.navmesh"), key=lambda path: (len(path.name), path.name)):
        ours = _named_after(path, scene.stem) and not any(_named_after(path, stem) for stem in longer)
        if ours and read(path).settings.fit(height, radius):
            return path
    return None


def _named_after(path: Path, stem: str) -> bool:
    return re.match(re.escape(stem) + "[._-]", path.name) is not None
