import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VLNCE_LGK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data: habitat_reference/, field_data/ and released_models/."""
    folder = os.environ.get("VLNCE_LGK_REFERENCE")
    if not folder:
        pytest.skip("VLNCE_LGK_REFERENCE does not name the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def stairhouse():
    """A two-storey scene, with Habitat's navmeshes and recordings beside it."""
    return Path(__file__).parent / "data" / "stairhouse" / "stairhouse.glb"


@pytest.fixture(scope="session")
def houses(tmp_path_factory):
    """A data root with two generated houses in `val_unseen`. Tests must not write to it."""
    from vlnce_lgk.cli.main import main

    root = tmp_path_factory.mktemp("houses")
    assert main(["houses", "--out", str(root), "--split", "val_unseen", "--count", "2", "--seed", "1"]) == 0
    return root
