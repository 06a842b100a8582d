"""The global and local cross-modal encoders, and their fusion (sections 3.4.2 and 3.5)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vlnce_lgk.planner.batch import Maps
from vlnce_lgk.planner.config import PlannerConfig
from vlnce_lgk.planner.layers import Stack, Tokens, head, projection
from vlnce_lgk.planner.situation import MAX_STEP
from vlnce_lgk.planner.topomap import STOP


class GlobalBranch(nn.Module):
    """The map reads the instruction, and its self-attention knows the distances between entries."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.steps = nn.Embedding(MAX_STEP + 1, config.width)
        self.position = projection(7, config)
        self.distance_weight = nn.Parameter(torch.zeros(()))
        self.layers = Stack(config, config.global_layers, cross=True)
        self.head = head(config.width, config)

    def embed(self, maps: Maps, memory: Tensor) -> Tokens:
        features = functional.embedding_bag(maps.rows, memory, maps.offsets).unflatten(0, maps.mask.shape)
        return Tokens(features + self.steps(maps.steps) + self.position(maps.positions), maps.mask)

    def forward(self, maps: Maps, memory: Tensor, instruction: Tokens) -> Tokens:
        return self.layers(self.embed(maps, memory), instruction, self.distance_weight * maps.distances)


class LocalBranch(nn.Module):
    """A STOP token and the current panorama read the instruction."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.position = projection(14, config)
        self.layers = Stack(config, config.local_layers, cross=True)
        self.head = head(config.width, config)

    def embed(self, maps: Maps, panorama: Tokens) -> Tokens:
        states = functional.pad(panorama.states, (0, 0, 1, 0)) + self.position(maps.local_positions)
        return Tokens(states, functional.pad(panorama.mask, (1, 0), value=True))

    def forward(self, maps: Maps, panorama: Tokens, instruction: Tokens) -> Tokens:
        return self.layers(self.embed(maps, panorama), instruction)


class DynamicFusion(nn.Module):
    """Equation 5: the global branch's share (D, 1), from the two STOP tokens."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.head = head(2 * config.width, config)

    def forward(self, global_tokens: Tokens, local_tokens: Tokens) -> Tensor:
        stops = torch.cat([global_tokens.states[:, STOP], local_tokens.states[:, STOP]], -1)
        return self.head(stops).float().sigmoid()
