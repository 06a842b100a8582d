"""The transformer pieces that every module of the planner is made of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vlnce_lgk.planner.config import PlannerConfig

BERT_EPSILON = 1e-12


class Tokens(NamedTuple):
    """A padded batch of sequences."""

    states: Tensor  # (B, L, W)
    mask: Tensor  # (B, L), true where there is a token

    def select(self, index: Tensor) -> "Tokens":
        return Tokens(self.states.index_select(0, index), self.mask[index])

    def join(self, other: "Tokens") -> "Tokens":
        return Tokens(torch.cat([self.states, other.states], 1), torch.cat([self.mask, other.mask], 1))


def norm(config: PlannerConfig) -> nn.LayerNorm:
    return nn.LayerNorm(config.width, BERT_EPSILON)


def layer_norm(config: PlannerConfig) -> nn.LayerNorm:
    return nn.LayerNorm(config.width, config.conventions.layer_epsilon)


def projection(features: int, config: PlannerConfig) -> nn.Sequential:
    return nn.Sequential(nn.Linear(features, config.width), norm(config))


def head(features: int, config: PlannerConfig, outputs: int = 1) -> nn.Sequential:
    """The FFN of equations 5 and 6."""
    return nn.Sequential(
        nn.Linear(features, config.width), nn.ReLU(), norm(config), nn.Linear(config.width, outputs)
    )


def feed_forward(config: PlannerConfig) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(config.width, config.feed_forward), nn.GELU(), nn.Linear(config.feed_forward, config.width)
    )


class Attention(nn.Module):
    """Multi-head attention on PyTorch's fused kernel."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, config.dropout
        self.query = nn.Linear(config.width, config.width)
        self.key_value = nn.Linear(config.width, 2 * config.width)
        self.output = nn.Linear(config.width, config.width)

    def forward(self, states: Tensor, context: Tokens, bias: Tensor | None = None) -> Tensor:
        """(B, L, W) states attend to (B, S, W) context; `bias` (B, L, S) is added to the scores."""
        query = self.query(states).unflatten(2, (self.heads, -1)).transpose(1, 2)
        key, value = self.key_value(context.states).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mask = context.mask[:, None, None]
        if bias is not None:
            mask = bias[:, None].to(query.dtype).masked_fill(~mask, -torch.inf)
        dropout = self.dropout if self.training else 0.0
        attended = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
        return self.output(attended.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """A post-norm layer: BERT's, or with cross-attention first, one side of LXMERT's."""

    def __init__(self, config: PlannerConfig, cross: bool) -> None:
        super().__init__()
        if cross:
            self.cross_attention, self.cross_norm = Attention(config), layer_norm(config)
        self.attention, self.attention_norm = Attention(config), layer_norm(config)
        self.feed_forward, self.output_norm = feed_forward(config), layer_norm(config)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, tokens: Tokens, context: Tokens | None = None, bias: Tensor | None = None) -> Tokens:
        states, mask = tokens
        if context is not None:
            states = self.cross_norm(states + self.dropout(self.cross_attention(states, context)))
        states = self.attention_norm(
            states + self.dropout(self.attention(states, Tokens(states, mask), bias))
        )
        return Tokens(self.output_norm(states + self.dropout(self.feed_forward(states))), mask)


class Stack(nn.ModuleList):
    """Layers in a row, all reading the same context."""

    def __init__(self, config: PlannerConfig, depth: int, cross: bool) -> None:
        super().__init__(Layer(config, cross) for _ in range(depth))

    def forward(self, tokens: Tokens, context: Tokens | None = None, bias: Tensor | None = None) -> Tokens:
        for layer in self:
            tokens = layer(tokens, context, bias)
        return tokens
