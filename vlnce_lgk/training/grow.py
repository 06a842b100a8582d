"""Adds LGK's modules to a trained planner without changing what it decides."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.perception.config import PerceptionConfig
from vlnce_lgk.perception.panorama import open_knowledge
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.planner.config import AgentConfig
from vlnce_lgk.planner.kgda import DynamicAugmentation
from vlnce_lgk.planner.layers import Layer
from vlnce_lgk.planner.network import Planner


@torch.no_grad()
def grow(parent: Checkpoint, target: AgentConfig) -> Checkpoint:
    """The parent with knowledge modules and, if it has none, a local branch.

    Of `target`, only these count: `perception`, `landmarks`, and the planner's `kgl`, `kgda`,
    `facts_per_token` and `local_layers`. Each addition is silent through one zero (a gate's opening, a head's
    last layer), which has a gradient from the first step; what lies behind it has one from the second.
    """
    old, wanted = parent.config.planner, target.planner
    if old.knowledge:
        raise UserError("This checkpoint has knowledge modules already. Train it without growing.")
    if wanted.kgda == "off":
        raise UserError(
            "Growing needs KGDA: without its gates, knowledge would change the decisions at once."
        )
    seen_with = parent.config.perception
    perception = target.perception or seen_with or PerceptionConfig()
    if seen_with and perception.clip != seen_with.clip:
        raise MismatchError(f"The checkpoint sees through {seen_with.clip}, not {perception.clip}.")
    knowledge = open_knowledge(perception)
    facts = knowledge.sample()

    planner = Planner(
        replace(
            old,
            kgl=wanted.kgl,
            kgda=wanted.kgda,
            facts_per_token=wanted.facts_per_token,
            fact_features=facts.shape[1],
            local_layers=old.local_layers or wanted.local_layers,
        )
    )
    for name, module in parent.planner.named_children():
        planner.get_submodule(name).load_state_dict(module.state_dict())
    planner.facts.mean.copy_(torch.from_numpy(facts.mean(axis=0, dtype=np.float32)))
    trained: list[Any] = list(planner.global_branch.layers)
    for module in planner.children():
        if isinstance(module, DynamicAugmentation):
            module.opening.zero_()
        elif isinstance(module, Layer):
            module.load_state_dict(trained[0].state_dict())
    if planner.config.local_layers and not old.local_layers:
        _silence_local_branch(planner)
    config = replace(
        parent.config,
        planner=planner.config,
        perception=perception,
        knowledge_fingerprint=knowledge.fingerprint,
        landmarks=target.landmarks,
    )
    return Checkpoint(config, planner.eval(), parent.tokenizer)


def _silence_local_branch(planner: Planner) -> None:
    """The branch starts as a copy of the global one, scores 0, and takes half of the fusion.

    Doubling the global scores makes up for the half, and leaves the fusion's sigmoid where it learns best.
    """
    for layer, trained in zip(planner.local_branch.layers, planner.global_branch.layers, strict=False):
        layer.load_state_dict(trained.state_dict())
    for head in (planner.local_branch.head, planner.fusion.head):
        for parameter in head[-1].parameters():
            nn.init.zeros_(parameter)
    for parameter in planner.global_branch.head[-1].parameters():
        parameter.mul_(2)
