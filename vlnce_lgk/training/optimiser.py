"""The optimisers and their schedule."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from vlnce_lgk.planner.kgda import DynamicAugmentation
from vlnce_lgk.training.config import OptimiserConfig


class _StayInFloat32(TorchFunctionMode):
    """PyTorch's Muon casts to bfloat16 on any hardware. Emulated, that is most of a small model's step."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **(kwargs or {}))


class Optimiser:
    def __init__(self, model: nn.Module, config: OptimiserConfig, steps: int, precision: str) -> None:
        """`precision` is the run's: float32 or bfloat16."""
        self.config, self.steps, self.precision = config, steps, precision
        self.parameters = list(model.parameters())
        # Muon suits maps between wide spaces, not tables, the few-input projections or the heads' last rows.
        linear = (module.weight for module in model.modules() if isinstance(module, nn.Linear))
        hidden = [weight for weight in linear if config.kind == "muon" and min(weight.shape) >= 16]
        openings = [module.opening for module in model.modules() if isinstance(module, DynamicAugmentation)]
        taken = {*hidden, *openings}
        rest = [parameter for parameter in self.parameters if parameter not in taken]
        groups = [
            {"params": [each for each in rest if each.ndim > 1], "weight_decay": config.decay},
            {"params": [each for each in rest if each.ndim <= 1], "weight_decay": 0.0},
            # Adam moves a scalar by about the rate a step, and a grown planner's gates have 0 to 1 to go.
            {"params": openings, "weight_decay": 0.0, "boost": max(1.0, 1e-3 / config.rate)},
        ]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, betas=config.betas, fused=True)]
        if hidden:
            self.parts.append(
                torch.optim.Muon(hidden, weight_decay=config.decay, adjust_lr_fn="match_rms_adamw")
            )

    def rate(self, step: int) -> float:
        config = self.config
        if step < config.warmup:
            return config.rate * (step + 1) / config.warmup
        return config.rate * ((self.steps - step) / (self.steps - config.warmup) if config.anneal else 1)

    def clip(self) -> float:
        """Clip the gradients, and return their norm before it."""
        return float(nn.utils.clip_grad_norm_(self.parameters, self.config.clip or torch.inf))

    def step(self, step: int) -> None:
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.rate(step) * group.get("boost", 1.0)
            with _StayInFloat32() if self.precision == "float32" else nullcontext():
                part.step()
            part.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
