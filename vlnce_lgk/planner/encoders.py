"""The text and panorama encoders (section 4.3)."""

import torch
from torch import Tensor, nn

from vlnce_lgk.planner.batch import Panoramas, Texts
from vlnce_lgk.planner.config import PlannerConfig
from vlnce_lgk.planner.layers import Attention, Stack, Tokens, feed_forward, layer_norm, norm, projection


class TextEncoder(nn.Module):
    """Takes the weights of BERT, LXMERT's language layers or XLM-R."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Embedding(config.text_positions, config.width)
        self.modality = nn.Parameter(torch.zeros(config.width))
        self.norm, self.dropout = layer_norm(config), nn.Dropout(config.dropout)
        self.layers = Stack(config, config.text_layers, cross=False)

    def forward(self, texts: Texts) -> Tokens:
        embedded = self.words(texts.ids) + self.positions.weight[: texts.ids.shape[1]] + self.modality
        return self.layers(Tokens(self.dropout(self.norm(embedded)), texts.mask))


class PanoramaLayer(nn.Module):
    """Pre-norm, unlike the planner's other layers."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.attention, self.attention_norm = Attention(config), nn.LayerNorm(config.width)
        self.feed_forward, self.output_norm = feed_forward(config), nn.LayerNorm(config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        normed = self.attention_norm(states)
        states = states + self.dropout(self.attention(normed, Tokens(normed, mask)))
        return states + self.dropout(self.feed_forward(self.output_norm(states)))


class PanoramaEncoder(nn.Module):
    """Relates the views and objects of one panorama: [R_t, O_t]."""

    view_mean: Tensor

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.config = config
        if config.view_features:
            # Indoor views have most of their CLIP vector in common, which slows learning from scratch.
            self.register_buffer("view_mean", torch.zeros(config.view_features))
            self.image = projection(config.view_features, config)
        if config.depth_features:
            self.depth = projection(config.depth_features, config)
        self.location = projection(7 if config.boxes else 4, config)
        self.kinds = nn.Embedding(3 if config.boxes else 2, config.width)
        self.modality = nn.Parameter(torch.zeros(config.width))
        self.norm, self.output_norm = norm(config), norm(config)
        self.feature_dropout, self.dropout = nn.Dropout(config.feature_dropout), nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(PanoramaLayer(config) for _ in range(config.panorama_layers))

    def forward(self, panoramas: Panoramas) -> tuple[Tokens, Tensor]:
        """The tokens, and the (R, W) rows that they add to the map's memory."""
        states = self.location(panoramas.locations) + self.kinds(panoramas.kinds) + self.modality
        if self.config.view_features:
            states = states + self.image(self.feature_dropout(panoramas.features - self.view_mean))
        if self.config.depth_features:
            states = states + self.depth(panoramas.depths)
        states = self.dropout(self.norm(states))
        for layer in self.layers:
            states = layer(states, panoramas.mask)
        states = self.output_norm(states)
        weights = panoramas.mask[..., None]
        means = (states * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
        rows = torch.cat([means, states], 1).flatten(0, 1).index_select(0, panoramas.remembered)
        return Tokens(states, panoramas.mask), rows
