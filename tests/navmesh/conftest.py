from types import SimpleNamespace

import numpy as np
import pytest

from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.settings import task_settings

WITH_SCENES = [
    f"{scene}.{body}" for scene in ("stairhouse", "small_house", "hotel") for body in ("r2r", "rxr")
]
VERSION_1 = ["apartment_1", "van-gogh-room"]


def open_recording(request):
    """What Habitat answered, with the navmesh that it used, the scene and the task's settings."""
    name, _, body = request.param.partition(".")
    if name == "stairhouse":
        folder = request.getfixturevalue("stairhouse").parent
    else:
        root = request.getfixturevalue("reference") / "habitat_reference"
        folder = root / "scene_datasets" / "reference" / name if body else root / "navmeshes"
    with np.load(folder / f"{request.param}.npz") as arrays:
        return SimpleNamespace(
            navmesh=NavMesh.load(folder / f"{request.param.removesuffix('.r2r')}.navmesh"),
            scene=folder / f"{name}.glb",
            settings=task_settings(f"{body or 'r2r'}-ce", "official"),
            **arrays,
        )


@pytest.fixture(scope="session", params=WITH_SCENES + VERSION_1)
def recording(request):
    return open_recording(request)


@pytest.fixture(scope="session", params=WITH_SCENES)
def scene_recording(request):
    return open_recording(request)


@pytest.fixture(scope="session")
def navmesh(stairhouse):
    return NavMesh.load(stairhouse.with_suffix(".navmesh"))
