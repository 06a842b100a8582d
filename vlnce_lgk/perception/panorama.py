"""What the agent makes of its cameras: a CLIP vector for each view, and facts for each region of it."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from vlnce_lgk.perception.clip import Clip, Images, Vectors, as_tensor, five_crops
from vlnce_lgk.perception.config import INDOOR, PerceptionConfig
from vlnce_lgk.perception.indoor import open_indoor
from vlnce_lgk.perception.knowledge import KnowledgeBase


@dataclass(frozen=True, eq=False)
class Percept:
    views: Vectors
    """(V, D), as CLIP gives them: not normalised."""
    fact_ids: NDArray[np.int64] | None
    """(V, 5, 5): for each region, its facts from the best key down."""


def open_knowledge(config: PerceptionConfig) -> KnowledgeBase:
    """The configured base. CLIP is loaded only the first time that the embedded one is used."""
    if config.knowledge == INDOOR:
        return open_indoor(config.clip)
    return KnowledgeBase(config.knowledge, config.clip)


class Perception:
    """Knowledge Matching (LGK section 3.2.2), for any views at any time. Without `match`, views only."""

    def __init__(
        self,
        config: PerceptionConfig,
        device: torch.device | str = "cpu",
        precision: str = "auto",
        match: bool = True,
    ) -> None:
        self.config = config
        self.clip = Clip(config.clip, device, precision)
        self._knowledge = open_knowledge(config) if match else None

    @property
    def knowledge(self) -> KnowledgeBase:
        assert self._knowledge, "made with match=False"
        return self._knowledge

    def encode(self, rgb: Images) -> tuple[torch.Tensor, torch.Tensor]:
        """Vectors of views (V, D) and of their regions (V, 5, D), from uint8 (V, H, W, 3)."""
        if self.config.regions == "one-pass":
            vectors = self.clip.encode_images(rgb, regions=True)
            return vectors[:, 0], vectors[:, 1:]
        images = as_tensor(rgb).to(self.clip.device)
        regions = self.clip.encode_images(five_crops(images).flatten(0, 1))
        return self.clip.encode_images(images), regions.unflatten(0, (len(rgb), -1))

    def see(self, rgb: Images) -> Percept:
        """Encode and match uint8 views (V, H, W, 3). They may belong to several panoramas."""
        if self._knowledge is None:
            return Percept(self.clip.encode_images(rgb).cpu().numpy(), None)
        views, regions = self.encode(rgb)
        return Percept(views.contiguous().cpu().numpy(), self.knowledge.match(regions, self.clip.dtype))
