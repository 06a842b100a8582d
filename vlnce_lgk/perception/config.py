"""How pictures become features and facts. Checkpoints and feature stores record this."""

from dataclasses import dataclass
from typing import Literal

VIT_B32 = "timm/vit_base_patch32_clip_224.openai"
VIT_B16 = "timm/vit_base_patch16_clip_224.openai"
INDOOR = "indoor"

REGIONS = ("top left", "top right", "bottom left", "bottom right", "centre")
REGION_SIDE = 0.6
"""A region's share of the view's height and of its width."""
FACTS_PER_REGION = 5

RegionEncoder = Literal["crops", "one-pass"]
Precision = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True)
class PerceptionConfig:
    """The CLIP model, the region encoder and the knowledge base."""

    clip: str = VIT_B32
    """A CLIP ViT in OpenCLIP's format: a Hugging Face repository, or a folder."""
    regions: RegionEncoder = "one-pass"
    """`crops` encodes five crops of each view, as the paper does; `one-pass` reads the regions out of the
    view's own forward pass."""
    knowledge: str = INDOOR
    """`indoor` (embedded), or a folder made by `vlnce-lgk knowledge build`."""
