"""Which device and precision the networks run in."""

import os
from typing import Literal

import torch

from vlnce_lgk.errors import SetupError


def pick_device(name: str = "auto") -> torch.device:
    """The named device; `auto` and `cuda` mean this process's own GPU; with none, `auto` is the CPU."""
    if name == "auto" and not torch.cuda.is_available():
        return torch.device("cpu")
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise SetupError(f"PyTorch cannot use the device {name!r}: {error}") from None


def resolve_precision(name: str, device: torch.device) -> Literal["float32", "bfloat16"]:
    """`auto` means bfloat16 only where the hardware has instructions for it; emulation is slower."""
    if name != "auto":
        return "bfloat16" if name == "bfloat16" else "float32"
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """Mixed precision, or nothing in float32."""
    enabled = resolve_precision(precision, device) == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
