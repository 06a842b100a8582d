import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A shell's background jobs inherit an ignored SIGINT, and the tests of Ctrl-C would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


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


@pytest.fixture(scope="session")
def tiny_planner():
    """The real architecture, with every module of the paper, at a size that costs nothing."""
    from vlnce_lgk.planner.config import PlannerConfig

    layers = {"text_layers": 1, "panorama_layers": 1, "global_layers": 1, "local_layers": 1}
    return PlannerConfig(width=32, heads=2, feed_forward=32, dropout=0.0, feature_dropout=0.0, **layers)


@pytest.fixture(scope="session")
def tiny_checkpoint(tiny_planner, tmp_path_factory):
    """An untrained checkpoint's folder. It sees through real CLIP."""
    import torch

    from vlnce_lgk.perception.config import PerceptionConfig
    from vlnce_lgk.planner.config import AgentConfig
    from vlnce_lgk.training.fresh import fresh_checkpoint

    folder = tmp_path_factory.mktemp("checkpoint")
    config = AgentConfig(tiny_planner, perception=PerceptionConfig(), max_decisions=3)
    torch.manual_seed(0)
    fresh_checkpoint(config, ["Walk past the sofa, turn left or right, and stop by the table."] * 3).save(
        folder
    )
    return folder
