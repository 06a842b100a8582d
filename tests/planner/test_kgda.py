from dataclasses import replace

import pytest
import torch

from vlnce_lgk.planner.kgda import DynamicAugmentation
from vlnce_lgk.planner.layers import Tokens


@pytest.mark.parametrize("kind", ["dynamic", "static"])
def test_equations_2_to_4(tiny_planner, kind):
    torch.manual_seed(0)
    module = DynamicAugmentation(replace(tiny_planner, kgda=kind))
    instruction, knowledge = torch.randn(1, 5, 32), torch.randn(1, 7, 32)
    ours, attention = module.attention, torch.nn.MultiheadAttention(32, 2, batch_first=True)
    attention.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    attention.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    attention.out_proj.load_state_dict(ours.output.state_dict())
    enhanced, _ = attention(instruction, knowledge, knowledge)
    omega = 0.5
    if kind == "dynamic":
        w_g, w_c = module.gate.weight.T.chunk(2)
        omega = torch.sigmoid(instruction @ w_g + enhanced @ w_c + module.gate.bias)
    result, _ = module(
        *(Tokens(each, torch.ones(each.shape[:2], dtype=bool)) for each in (instruction, knowledge))
    )
    assert torch.allclose(result.states, omega * enhanced + (1 - omega) * instruction, atol=1e-5)
