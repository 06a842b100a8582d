"""CLIP's transformer layer, for inference only. The image and text towers share it."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

Weights = Callable[[str], Tensor]
"""A float32 tensor by its name."""

_QUICK_GELU = 1.702


class Linear:
    """A linear layer with its activation, or with its residual sum.

    In bfloat16 on a CPU, oneDNN gets the weights in its own layout once, and fuses what follows the product.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        device: torch.device,
        dtype: torch.dtype,
        activation: Literal["none", "swish", "gelu"] = "none",
    ) -> None:
        self.weight, self.bias = weight.to(device, dtype), bias.to(device, dtype)
        self.activation = activation
        if (
            (device.type, dtype) == ("cpu", torch.bfloat16)
            and torch.backends.mkldnn.is_available()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        ):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 600)

    def __call__(self, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, self.activation, [], "none")
        x = functional.linear(x, self.weight, self.bias)
        if self.activation == "none":
            return x
        return functional.silu(x, inplace=True) if self.activation == "swish" else functional.gelu(x)

    def add_to(self, residual: Tensor, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise.binary(x, residual, self.weight, self.bias, "add")
        return self(x).add_(residual)


class Norm:
    def __init__(self, weights: Weights, name: str, device: torch.device, dtype: torch.dtype) -> None:
        self.weight = weights(f"{name}.weight").to(device, dtype)
        self.bias = weights(f"{name}.bias").to(device, dtype)

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias)


class Layer:
    """Pre-norm attention and feed-forward, from OpenCLIP's weights under `name`."""

    def __init__(
        self, weights: Weights, name: str, heads: int, quick: bool, device: torch.device, dtype: torch.dtype
    ) -> None:
        def pair(part: str) -> tuple[Tensor, Tensor]:
            return weights(f"{name}.{part}weight"), weights(f"{name}.{part}bias")

        self.heads = heads
        self.norm1 = Norm(weights, f"{name}.ln_1", device, dtype)
        self.norm2 = Norm(weights, f"{name}.ln_2", device, dtype)
        self.qkv = Linear(*pair("attn.in_proj_"), device, dtype)
        self.out = Linear(*pair("attn.out_proj."), device, dtype)
        # QuickGELU(x) is swish(1.702 x) / 1.702: with the factors in the weights it is one fused operation.
        scale = _QUICK_GELU if quick else 1.0
        weight, bias = pair("mlp.c_fc.")
        self.widen = Linear(weight * scale, bias * scale, device, dtype, "swish" if quick else "gelu")
        weight, bias = pair("mlp.c_proj.")
        self.narrow = Linear(weight / scale, bias, device, dtype)

    def __call__(self, x: Tensor, mask: Tensor | None = None, keep: slice = slice(None)) -> Tensor:
        """The next states of the tokens `keep` of x (B, T, W). `mask` (..., T, T) adds to the logits."""
        query, key, value = self.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(
            query[:, :, keep], key, value, None if mask is None else mask[..., keep, :]
        )
        x = self.out.add_to(x[:, keep].contiguous(), attended.transpose(1, 2).flatten(2))
        return self.narrow.add_to(x, self.widen(self.norm2(x)))
