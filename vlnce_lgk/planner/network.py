"""The planner: figure 2 of the paper."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from vlnce_lgk.planner.batch import Facts, Maps, Panoramas, Texts
from vlnce_lgk.planner.branches import DynamicFusion, GlobalBranch, LocalBranch
from vlnce_lgk.planner.config import PlannerConfig
from vlnce_lgk.planner.encoders import PanoramaEncoder, TextEncoder
from vlnce_lgk.planner.kgda import DynamicAugmentation
from vlnce_lgk.planner.kgl import FactEmbedding, KnowledgeGuidedByLandmark
from vlnce_lgk.planner.layers import Layer, Tokens, head
from vlnce_lgk.planner.situation import CANDIDATE, OBJECT


@dataclass
class Scores:
    """For D decisions. Logits are -inf where there is nothing to choose; absent modules leave None."""

    logits: Tensor  # (D, M)
    global_logits: Tensor  # (D, M), weighted
    local_logits: Tensor | None = None  # (D, 1 + P), weighted
    object_logits: Tensor | None = None  # (D, P)
    local_states: Tensor | None = None  # (D, 1 + P, W)
    global_share: Tensor | None = None  # (D,)
    instruction_gate: Tensor | None = None  # (D, L)
    local_gate: Tensor | None = None  # (D, 1 + P)


class Planner(nn.Module):
    """Scores the entries of a map.

    The text is encoded once an episode and each panorama once, so `read` and `panorama` stand apart from
    `forward`.
    """

    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        self.config = config
        self.text = TextEncoder(config)
        self.panorama = PanoramaEncoder(config)
        self.global_branch = GlobalBranch(config)
        if config.local_layers:
            self.local_branch = LocalBranch(config)
            self.fusion = DynamicFusion(config)
        if config.knowledge:
            self.facts = FactEmbedding(config)
        if config.kgl:
            self.kgl = KnowledgeGuidedByLandmark(config)
        if config.kgda != "off":
            self.instruction_kgda = DynamicAugmentation(config)
            if config.local_layers:
                self.object_encoder = Layer(config, cross=True)
                self.local_kgda = DynamicAugmentation(config)
        if config.grounding:
            self.object_head = head(config.width, config)

    def read(self, texts: Texts) -> tuple[Tokens, Tokens]:
        """The instruction I' and its landmarks N'."""
        instruction = self.text(texts)
        landmarks = texts.landmarks.to(instruction.states.dtype) @ instruction.states
        return instruction, Tokens(landmarks, texts.landmark_mask)

    def forward(
        self,
        text: tuple[Tokens, Tokens],
        panoramas: Panoramas,
        views: Tokens,
        facts: Facts | None,
        maps: Maps,
        memory: Tensor,
    ) -> Scores:
        """`text` comes from `read`, with a row for each decision; `views` and `memory` from `panorama`."""
        config = self.config
        instruction, landmarks = text
        instruction_gate = local_gate = None
        if config.knowledge:
            knowledge = self.facts(facts)
            if config.kgl:
                knowledge = self.kgl(knowledge, landmarks)
            if config.kgda == "off":
                instruction = instruction.join(knowledge)
            else:
                instruction, instruction_gate = self.instruction_kgda(instruction, knowledge)

        closed = ~maps.mask | (maps.steps > 0)
        global_tokens = self.global_branch(maps, memory, instruction)
        global_logits = self.global_branch.head(global_tokens.states)[..., 0].float()
        if not config.local_layers:
            global_logits = global_logits.masked_fill(closed, -torch.inf)
            return Scores(global_logits, global_logits, instruction_gate=instruction_gate)

        local_tokens = self.local_branch(maps, views, instruction)
        if config.kgda != "off":
            objects = self.object_encoder(self._objects(panoramas, views), knowledge)
            local_tokens, local_gate = self.local_kgda(local_tokens, objects)
        share = self.fusion(global_tokens, local_tokens)
        global_logits = (share * global_logits).masked_fill(closed, -torch.inf)
        local_logits = (1 - share) * self.local_branch.head(local_tokens.states)[..., 0].float()
        object_logits = None
        if config.grounding:
            object_logits = self.object_head(local_tokens.states[:, 1:])[..., 0].float()
            object_logits = object_logits.masked_fill(panoramas.kinds != OBJECT, -torch.inf)
        return Scores(
            logits=global_logits + (maps.local_to_map * local_logits[:, None]).sum(-1),  # equation 7
            global_logits=global_logits,
            local_logits=local_logits.masked_fill(
                functional.pad(panoramas.kinds != CANDIDATE, (1, 0)), -torch.inf
            ),
            object_logits=object_logits,
            local_states=local_tokens.states,
            global_share=share[:, 0],
            instruction_gate=instruction_gate,
            local_gate=local_gate,
        )

    @staticmethod
    def _objects(panoramas: Panoramas, views: Tokens) -> Tokens:
        """O_t: the object tokens, or the views where a panorama has no boxes."""
        boxed = panoramas.kinds == OBJECT
        return Tokens(views.states, torch.where(boxed.any(1, keepdim=True), boxed, views.mask))
