import pytest
import transformers

from vlnce_lgk.cli.main import main
from vlnce_lgk.perception.config import PerceptionConfig
from vlnce_lgk.planner.config import AgentConfig
from vlnce_lgk.training.config import OptimiserConfig, TrainConfig


@pytest.fixture(scope="session")
def school_root(tmp_path_factory):
    """One generated house in `train`, with real CLIP features in `features/`."""
    root = tmp_path_factory.mktemp("school")
    # The soft labels only have to be distributions that depend on the view.
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    classifier = transformers.ViTConfig(image_size=32, num_labels=1000, initializer_range=1.0, **size)
    transformers.ViTForImageClassification(classifier).save_pretrained(root / "labeller")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(root / "labeller")
    assert main(["houses", "--out", str(root), "--split", "train", "--count", "1", "--episodes", "6"]) == 0
    extras = ["--objects", "--soft-labels", "--labeller", str(root / "labeller")]
    assert main(["features", "--data", str(root), "--out", str(root / "features"), *extras]) == 0
    return root


@pytest.fixture
def lesson(school_root, tiny_planner, tmp_path):
    """A few steps of the tiny planner in that house."""
    return TrainConfig(
        out=tmp_path / "run",
        data=school_root,
        validation=None,
        features=(school_root / "features",),
        agent=AgentConfig(tiny_planner, perception=PerceptionConfig(), max_decisions=8),
        optimiser=OptimiserConfig(rate=3e-3),
        steps=4,
        batch=4,
        micro_batch=3,
        precision="float32",
    )
