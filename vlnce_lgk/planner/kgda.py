"""Knowledge-Guided Dynamic Augmentation (section 3.4.2)."""

import torch
from torch import Tensor, nn

from vlnce_lgk.planner.config import PlannerConfig
from vlnce_lgk.planner.layers import Attention, Tokens


class DynamicAugmentation(nn.Module):
    """Equations 2 to 4: a gate for each token and channel mixes tokens with what they read."""

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.attention = Attention(config)
        # One matrix over [I', I''] is the paper's W_g and W_c side by side.
        self.gate = nn.Linear(2 * config.width, config.width) if config.kgda == "dynamic" else None
        # At 0 the module changes nothing yet still learns, which lets it be added to a trained planner.
        self.opening = nn.Parameter(torch.ones(()))

    def forward(self, tokens: Tokens, source: Tokens) -> tuple[Tokens, Tensor]:
        """The augmented tokens, and each token's mean gate (B, L)."""
        states = tokens.states
        enhanced = self.attention(states, source)
        if self.gate is None:
            omega = torch.full_like(states, 0.5)
        else:
            omega = self.gate(torch.cat([states, enhanced], -1)).sigmoid()
        omega = omega * self.opening
        return Tokens(states + omega * (enhanced - states), tokens.mask), omega.detach().mean(-1)
