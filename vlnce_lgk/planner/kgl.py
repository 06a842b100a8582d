"""Knowledge Guided by Landmark (section 3.3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vlnce_lgk.planner.batch import Facts
from vlnce_lgk.planner.config import PlannerConfig
from vlnce_lgk.planner.layers import Layer, Tokens, norm, projection


class FactEmbedding(nn.Module):
    """K': the matched facts' CLIP vectors, each with the direction that it was seen in."""

    mean: Tensor

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(config.fact_features))
        self.text = projection(config.fact_features, config)
        self.location = projection(4, config)
        self.norm, self.dropout = norm(config), nn.Dropout(config.dropout)

    def forward(self, facts: Facts) -> Tokens:
        pooled = functional.embedding_bag(facts.index.flatten(0, 1), self.text(facts.vectors - self.mean))
        states = self.norm(pooled.unflatten(0, facts.index.shape[:2]) + self.location(facts.locations))
        return Tokens(self.dropout(states), states.new_ones(states.shape[:2], dtype=torch.bool))


class KnowledgeGuidedByLandmark(Layer):
    """Equation 1: facts query the landmarks, attend to each other, and pass a feed-forward network."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__(config, cross=True)
