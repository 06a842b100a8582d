"""The losses. Each is summed over episodes, so that any split into devices and micro-batches adds up."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from vlnce_lgk.agents.network_policy import Brain
from vlnce_lgk.errors import MismatchError
from vlnce_lgk.planner.batch import Maps
from vlnce_lgk.planner.branches import GlobalBranch, LocalBranch
from vlnce_lgk.planner.layers import Stack, Tokens, head, norm
from vlnce_lgk.planner.network import Scores
from vlnce_lgk.planner.situation import CANDIDATE, Situation
from vlnce_lgk.training.config import PretrainingTask
from vlnce_lgk.training.imitation import IGNORE, Trace

MASKED_SHARE = 0.15
IMAGENET_CLASSES = 1000


@dataclass(frozen=True)
class Replay:
    """All decisions of some traces, encoded, one episode after another."""

    text: tuple[Tokens, Tokens]
    views: Tokens
    maps: Maps
    memory: Tensor
    scores: Scores
    last: Tensor
    """(episodes,) the index of each one's last decision"""


class Objective(nn.Module):
    """The planner with the heads that only pretraining uses."""

    def __init__(self, brain: Brain, tasks: Sequence[PretrainingTask]) -> None:
        super().__init__()
        self.brain, self.planner, self.collator = brain, brain.planner, brain.collator
        config = brain.config.planner
        if "mlm" in tasks:
            # The language side of each branch, which shares its cross-attention as in LXMERT.
            self.language_sides = nn.ModuleList()
            for branch in self._branches():
                side = Stack(config, len(branch.layers), cross=True)
                for mine, theirs in zip(side, branch.layers, strict=True):
                    mine.cross_attention, mine.cross_norm = theirs.cross_attention, theirs.cross_norm
                self.language_sides.append(side)
            self.word_head = nn.Sequential(nn.Linear(config.width, config.width), nn.GELU(), norm(config))
            self.word_bias = nn.Parameter(torch.zeros(config.vocabulary))
        if "mrc" in tasks:
            self.region_head = head(config.width, config, IMAGENET_CLASSES)

    def forward(
        self, traces: Sequence[Trace], task: PretrainingTask | None, rngs: Sequence[np.random.Generator]
    ) -> Tensor:
        """The loss of a pretraining task or, with None, of fine-tuning. `rngs` draw each episode's masks."""
        # On a CPU the fused attention's backward pass is the slower one for sequences this short.
        kernel = sdpa_kernel(SDPBackend.MATH) if self.collator.device.type == "cpu" else nullcontext()
        with self.brain.autocast(), kernel:
            if task == "mlm":
                return self._masked_words(traces, rngs)
            if task == "mrc":
                return self._masked_regions(traces, rngs)
            scores = self.replay(traces).scores
        weights = np.array([trace.weight for trace in traces for _ in trace.entries], dtype=np.float32)
        entries = [entry for trace in traces for entry in trace.entries]
        terms = [] if task == "og" else [(scores.logits, entries)]
        if task == "sap" and scores.local_logits is not None:
            situations = [situation for trace in traces for situation in trace.situations]
            terms += [(scores.global_logits, entries)]
            terms += [(scores.local_logits, list(map(_local_label, situations, entries)))]
        if task != "sap" and scores.object_logits is not None:
            # A panorama with no object has no finite logit, and its ignored label would still give NaN.
            labels = [token for trace in traces for token in trace.objects]
            terms += [(scores.object_logits.clamp(min=-1e4), labels)]
        losses = [
            functional.cross_entropy(logits, self.collator.tensor(np.array(labels)), reduction="none")
            for logits, labels in terms
        ]
        return (torch.stack(losses) * self.collator.tensor(weights)).sum()

    def replay(self, traces: Sequence[Trace]) -> Replay:
        """Run every decision at once: a map's entries only name rows of earlier panoramas."""
        collator = self.collator
        situations = [situation for trace in traces for situation in trace.situations]
        lengths = np.array([len(trace.situations) for trace in traces])
        rows = np.array([0] + [1 + np.count_nonzero(each.kinds == CANDIDATE) for each in situations]).cumsum()
        episodes = collator.tensor(np.arange(len(traces)).repeat(lengths))
        words, landmarks = self.planner.read(collator.texts([trace.reading for trace in traces]))
        panoramas = collator.panoramas(situations)
        views, memory = self.planner.panorama(panoramas)
        maps = collator.maps(situations, rows[lengths.cumsum() - lengths].repeat(lengths).tolist())
        text = words.select(episodes), landmarks.select(episodes)
        scores = self.planner(text, panoramas, views, collator.facts(situations), maps, memory)
        return Replay(text, views, maps, memory, scores, collator.tensor(lengths.cumsum() - 1))

    def _branches(self) -> list[GlobalBranch | LocalBranch]:
        return [self.planner.global_branch] + (
            [self.planner.local_branch] if self.planner.config.local_layers else []
        )

    def _masked_words(self, traces: Sequence[Trace], rngs: Sequence[np.random.Generator]) -> Tensor:
        """MLM, with BERT's corruption: most chosen tokens are masked, some replaced, some left."""
        tokenizer = self.brain.checkpoint.tokenizer
        mask_id = tokenizer.token_to_id("[MASK]") or tokenizer.token_to_id("<mask>")
        if mask_id is None:
            raise MismatchError("MLM needs a tokenizer with a [MASK] or <mask> token.")
        corrupted, labels = [], []
        for trace, rng in zip(traces, rngs, strict=True):
            ids = trace.reading.ids
            chosen = np.pad(_choose(len(ids) - 2, rng), 1)
            draw = rng.random(len(ids))
            other = rng.integers(self.planner.config.vocabulary, size=len(ids))
            changed = np.where(chosen & (draw < 0.9), np.where(draw < 0.8, mask_id, other), ids)
            corrupted.append(replace(trace, reading=replace(trace.reading, ids=changed)))
            labels.append(np.where(chosen, ids, IGNORE))
        replay = self.replay(corrupted)
        contexts = [self.planner.global_branch.embed(replay.maps, replay.memory)]
        if self.planner.config.local_layers:
            contexts.append(self.planner.local_branch.embed(replay.maps, replay.views))
        words = replay.text[0].select(replay.last)
        states = torch.stack(
            [
                side(words, context.select(replay.last)).states
                for side, context in zip(self.language_sides, contexts, strict=True)
            ]
        ).sum(0)
        targets = self.collator.pad(labels, np.int64, IGNORE)
        hidden = self.word_head(states[targets != IGNORE])
        logits = functional.linear(hidden, self.planner.text.words.weight, self.word_bias)
        return functional.cross_entropy(logits.float(), targets[targets != IGNORE], reduction="sum")

    def _masked_regions(self, traces: Sequence[Trace], rngs: Sequence[np.random.Generator]) -> Tensor:
        """MRC: name the ImageNet classes of views that are hidden, with their facts, in the last panorama."""
        corrupted, masks, targets = [], [], []
        for trace, rng in zip(traces, rngs, strict=True):
            assert trace.soft_labels is not None
            last = trace.situations[-1]
            hidden = _choose(len(trace.soft_labels), rng)
            tokens = np.pad(hidden[last.token_views], (0, len(last.kinds) - len(last.token_views)))
            fact_ids = last.fact_ids.copy()
            fact_ids[hidden.repeat(len(fact_ids) // len(hidden))] = 0
            last = replace(last, features=last.features * ~tokens[:, None], fact_ids=fact_ids)
            corrupted.append(replace(trace, situations=[*trace.situations[:-1], last]))
            masks.append(tokens)
            targets.append(trace.soft_labels[last.token_views[hidden[last.token_views]]])
        replay = self.replay(corrupted)
        assert replay.scores.local_states is not None
        mask = self.collator.pad(masks, bool)
        states = replay.scores.local_states[replay.last, 1 : 1 + mask.shape[1]][mask]
        target = self.collator.tensor(np.concatenate(targets).astype(np.float32))
        return functional.kl_div(self.region_head(states).float().log_softmax(1), target, reduction="sum")


def _choose(count: int, rng: np.random.Generator) -> np.ndarray:
    """A mask with about 15% set, and at least one."""
    draw = rng.random(count)
    return (draw < MASKED_SHARE) | (draw == draw.min(initial=1))


def _local_label(situation: Situation, entry: int) -> int:
    """The local token that leads to an entry, if one does."""
    tokens = [0, *situation.candidate_entries]
    return tokens.index(entry) if entry in tokens else IGNORE
