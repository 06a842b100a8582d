"""The policy that asks the planner network."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vlnce_lgk.agents.policy import Choice, Policy, Question
from vlnce_lgk.hardware import autocast
from vlnce_lgk.perception.knowledge import KnowledgeBase
from vlnce_lgk.perception.landmarks import find_landmarks
from vlnce_lgk.perception.transformer import Linear
from vlnce_lgk.planner.batch import Collator
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.planner.layers import Tokens
from vlnce_lgk.planner.network import Scores
from vlnce_lgk.planner.reading import read
from vlnce_lgk.planner.situation import CANDIDATE, Situation, situate
from vlnce_lgk.planner.topomap import STOP
from vlnce_lgk.tasks.episodes import Instruction


class FrozenLinear(torch.nn.Module):
    """A trained linear layer in bfloat16, laid out once as CLIP's are."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.apply_to = Linear(
            layer.weight.detach(), layer.bias.detach(), layer.weight.device, torch.bfloat16
        )

    def forward(self, states: Tensor) -> Tensor:
        return self.apply_to(states.bfloat16())


class Brain:
    """A checkpoint on a device, shared by all episodes."""

    def __init__(
        self, checkpoint: Checkpoint, device: torch.device, precision: str, knowledge: KnowledgeBase | None
    ) -> None:
        self.checkpoint, self.config, self.precision = checkpoint, checkpoint.config, precision
        self.planner = checkpoint.planner.to(device)
        self.knowledge = knowledge
        self.collator = Collator(device, knowledge.vectors if knowledge else None)

    def freeze(self) -> None:
        """For evaluation only. Autocast would otherwise convert every matrix again at every decision."""
        if self.precision == "bfloat16":
            for parent in list(self.planner.modules()):
                for name, module in parent.named_children():
                    if isinstance(module, torch.nn.Linear):
                        setattr(parent, name, FrozenLinear(module))

    def autocast(self) -> torch.autocast:
        return autocast(self.collator.device, self.precision)


class NetworkPolicy(Policy):
    """Takes the most probable entry. It keeps the encoded instruction and the memory of panoramas."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain

    def reset(self, instruction: Instruction, rng: np.random.Generator) -> None:
        super().reset(instruction, rng)
        config = self.brain.config
        spans = (
            find_landmarks(instruction.text, instruction.language, config.landmarks)
            if config.planner.kgl
            else []
        )
        self.reading = read(instruction.text, spans, self.brain.checkpoint.tokenizer)
        self.notes = {
            "landmarks": spans,
            "tokens": self.reading.offsets,
            "facts": {},
            "truncated": self.reading.truncated,
            "language_mismatch": instruction.language.split("-")[0] not in config.languages,
        }
        self.text: tuple[Tensor, Tensor] | None = None
        self.memory: list[Tensor] = []

    @classmethod
    def choose(cls, policies: Sequence[Self], questions: Sequence[Question]) -> list[Choice]:
        config = policies[0].brain.config.planner
        situations = [situate(each.sighting, each.topomap, each.entries, config) for each in questions]
        scores = cls.score(policies, situations)
        outputs = {
            "probabilities": scores.logits.softmax(1),
            "objects": scores.object_logits,
            "global_share": scores.global_share,
            "instruction_gate": scores.instruction_gate,
            "local_gate": scores.local_gate,
        }
        on_host = {name: value.float().cpu().numpy() for name, value in outputs.items() if value is not None}
        return [
            policy._choice(question, situation, {name: value[i] for name, value in on_host.items()})
            for i, (policy, question, situation) in enumerate(
                zip(policies, questions, situations, strict=True)
            )
        ]

    @classmethod
    def score(cls, policies: Sequence["NetworkPolicy"], situations: Sequence[Situation]) -> Scores:
        """Run the network on each episode's next decision, and remember the panoramas."""
        brain = policies[0].brain
        planner, collator = brain.planner, brain.collator
        with torch.no_grad(), brain.autocast():
            if fresh := [policy for policy in policies if policy.text is None]:
                words, landmarks = planner.read(collator.texts([policy.reading for policy in fresh]))
                for i, policy in enumerate(fresh):
                    landmark_count, length = policy.reading.landmarks.shape
                    policy.text = words.states[i, :length], landmarks.states[i, :landmark_count]
            texts = [policy.text for policy in policies if policy.text]
            words, landmarks = (
                Tokens(pad_sequence(list(part), batch_first=True), collator.mask(part))
                for part in zip(*texts, strict=True)
            )
            panoramas = collator.panoramas(situations)
            views, rows = planner.panorama(panoramas)
            counts = [1 + np.count_nonzero(each.kinds == CANDIDATE) for each in situations]
            for policy, new in zip(policies, rows.split(counts), strict=True):
                policy.memory.append(new)
            first_rows = list(
                accumulate((sum(map(len, policy.memory)) for policy in policies[:-1]), initial=0)
            )
            memory = torch.cat([rows for policy in policies for rows in policy.memory])
            maps = collator.maps(situations, first_rows)
            return planner((words, landmarks), panoramas, views, collator.facts(situations), maps, memory)

    def _choice(self, question: Question, situation: Situation, outputs: dict[str, Any]) -> Choice:
        probabilities = outputs["probabilities"][: len(situation.steps)]
        notes = {"probabilities": probabilities}
        for name, length in (
            ("instruction_gate", len(self.reading.ids)),
            ("local_gate", 1 + len(situation.kinds)),
        ):
            if name in outputs:
                notes[name] = outputs[name][:length]
        if "global_share" in outputs:
            notes["global_share"] = np.asarray(outputs["global_share"])
        if self.brain.knowledge and question.sighting.fact_ids is not None:
            notes["fact_ids"] = best = question.sighting.fact_ids[:, :, 0]
            self.notes["facts"] |= {str(fact): self.brain.knowledge.text(fact) for fact in np.unique(best)}
        object_id = None
        if "objects" in outputs and (objects := question.sighting.objects) and objects.ids:
            object_id = objects.ids[int(outputs["objects"].argmax()) - len(situation.token_views)]
        return Choice(int(probabilities.argmax()), float(probabilities[STOP]), object_id, notes)
