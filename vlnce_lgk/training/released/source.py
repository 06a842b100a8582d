"""A foreign state dictionary, from which every tensor must be taken exactly once."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from vlnce_lgk.errors import BadFileError

MAX_WEIGHTS = 1 << 30
"""The most numbers in one network. ETPNav for RxR-CE has 0.3 billion."""

ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Source:
    """`origin` names the file in messages, and `prefix` is what its keys have before those of `tensors`."""

    def __init__(self, tensors: Mapping[str, Tensor], origin: str, prefix: str = "") -> None:
        self.tensors, self.origin, self.prefix = dict(tensors), origin, prefix

    def has(self, prefix: str) -> bool:
        return any(key.startswith(prefix) for key in self.tensors)

    def split_off(self, prefix: str) -> "Source":
        """Move the tensors under a prefix to a source of their own."""
        keys = [key for key in self.tensors if key.startswith(prefix)]
        moved = {key.removeprefix(prefix): self.tensors.pop(key) for key in keys}
        return Source(moved, self.origin, self.prefix + prefix)

    def discard(self, pattern: str) -> None:
        """Drop the tensors, known to play no part in navigation, whose keys begin with a match."""
        self.tensors = {key: value for key, value in self.tensors.items() if not re.match(pattern, key)}

    def matrix_shape(self, key: str) -> tuple[int, int]:
        shape = self._get(key).shape
        if len(shape) != 2 or 0 in shape:
            raise BadFileError(f"{self.origin}: {self.prefix}{key} has shape {tuple(shape)}, not a matrix's.")
        return shape[0], shape[1]

    def take(self, key: str, shape: Sequence[int]) -> Tensor:
        tensor, name = self._get(key), f"{self.origin}: {self.prefix}{key}"
        if tensor.shape != tuple(shape):
            raise BadFileError(f"{name} has shape {tuple(tensor.shape)}, not {tuple(shape)}.")
        plain = tensor.is_cpu and tensor.layout == torch.strided and tensor.is_floating_point()
        if not plain or not tensor.isfinite().all():
            raise BadFileError(f"{name} does not hold finite, real weights.")
        return self.tensors.pop(key)

    def fill(self, module: nn.Module, *names: str) -> None:
        """Set each parameter of a module to that of the named one, or to those of several stacked."""
        for kind, parameter in module.named_parameters():
            shape = len(parameter) // len(names), *parameter.shape[1:]
            parameter.data.copy_(torch.cat([self.take(f"{name}.{kind}", shape) for name in names]))

    def build(self, make: Callable[[], ModuleT], fill: Callable[["Source", ModuleT], None]) -> ModuleT:
        """A network in evaluation mode, all of whose weights `fill` takes from here, leaving none over."""
        with torch.device("meta"):
            network = make()
        if sum(parameter.numel() for parameter in network.parameters()) > MAX_WEIGHTS:
            raise BadFileError(f"{self.origin} has more than the limit of {MAX_WEIGHTS:,} weights.")
        weights = network.to_empty(device="cpu").state_dict()
        for weight in weights.values():
            weight.fill_(torch.nan)
        with torch.no_grad():
            fill(self, network)
        self.finish()
        unset = [key for key, weight in weights.items() if weight.flatten()[0].isnan()]
        assert not unset, f"The adapter does not know {unset}."
        return network.eval()

    def finish(self) -> None:
        if self.tensors:
            shown = ", ".join(self.prefix + key for key in list(self.tensors)[:3])
            raise BadFileError(
                f"{self.origin} has {len(self.tensors)} unknown key(s), such as {shown}. "
                "It comes from another model than the released one."
            )

    def _get(self, key: str) -> Tensor:
        if key not in self.tensors:
            raise BadFileError(f"{self.origin} lacks the key {self.prefix}{key}.")
        return self.tensors[key]
