from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from vlnce_lgk.training.config import OptimiserConfig
from vlnce_lgk.training.optimiser import Optimiser
from vlnce_lgk.training.trainer import Trainer

MUON = OptimiserConfig("muon", rate=1e-2, decay=0.0)


class Products(TorchDispatchMode):
    """Collects the types that matrices are multiplied in."""

    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.__name__.endswith("mm.default"):
            self.dtypes.add(args[0].dtype)
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_muon_multiplies_in_the_precision_of_the_run(lesson, precision):
    optimiser = Trainer(replace(lesson, optimiser=MUON, precision=precision)).optimiser
    for parameter in optimiser.parameters:
        parameter.grad = torch.ones_like(parameter)
    with Products() as products:
        optimiser.step(0)
    assert products.dtypes == {getattr(torch, precision)}


def test_muon_takes_the_same_steps_in_either_precision():
    gradients = torch.randn(3, 48, 32, generator=torch.Generator().manual_seed(0))
    ends = []
    for precision in ("float32", "bfloat16"):
        layer = torch.nn.Linear(32, 48)
        torch.nn.init.zeros_(layer.weight)
        optimiser = Optimiser(layer, MUON, len(gradients), precision)
        for step, gradient in enumerate(gradients):
            layer.weight.grad = gradient.clone()
            optimiser.step(step)
        ends.append(layer.weight.detach())
    assert (ends[0] - ends[1]).norm() < 0.03 * ends[1].norm()
