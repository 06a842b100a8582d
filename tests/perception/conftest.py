import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from vlnce_lgk.perception.build import build
from vlnce_lgk.perception.clip import WEIGHTS, Clip

THINGS = ("sofa", "table", "bed", "lamp", "chair", "rug", "mirror", "piano")


@pytest.fixture(scope="session")
def tiny_model():
    """OpenCLIP's own network, small and random, with its configuration."""
    import open_clip

    torch.manual_seed(0)
    config = {
        "embed_dim": 32,
        "quick_gelu": True,
        "vision_cfg": {"image_size": 56, "layers": 4, "width": 64, "patch_size": 8, "head_width": 32},
        "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 32, "heads": 2, "layers": 2},
    }
    model = open_clip.CLIP(**config).eval().requires_grad_(False)
    for parameter in model.parameters():  # biases start at zero, where a dropped one would not show
        parameter += 0.05 * torch.randn_like(parameter)
    pixels = {"mean": open_clip.OPENAI_DATASET_MEAN, "std": open_clip.OPENAI_DATASET_STD}
    return model, {"model_cfg": config, "preprocess_cfg": pixels}


@pytest.fixture(scope="session")
def tiny_clip(tiny_model, tmp_path_factory):
    model, config = tiny_model
    folder = tmp_path_factory.mktemp("clip")
    save_file(model.state_dict(), folder / WEIGHTS)
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    return Clip(str(folder), precision="float32")


@pytest.fixture(scope="session")
def facts():
    """Each fact with its key. "shiny" has no noun."""
    keyed = {f"{colour} {thing}": thing for thing in THINGS for colour in ("red", "green", "blue")}
    return keyed | {"lamp on table": "lamp table", "shiny": ""}


@pytest.fixture(scope="session")
def tiny_base(facts, tiny_clip, tmp_path_factory):
    return build(list(facts), list(facts.values()), tiny_clip, tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def pictures():
    """Three pictures of coloured blocks, 640x480."""
    blocks = np.random.default_rng(0).integers(0, 256, (3, 6, 8, 3), dtype=np.uint8)
    return blocks.repeat(80, axis=1).repeat(80, axis=2)
