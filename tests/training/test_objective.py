from dataclasses import replace

import numpy as np
import pytest
import torch

from vlnce_lgk.agents.network_policy import NetworkPolicy
from vlnce_lgk.planner.config import PlannerConfig
from vlnce_lgk.training.recipes import ABLATIONS, with_planner
from vlnce_lgk.training.trainer import Trainer


def examples(trainer, slots=range(4)):
    return zip(*trainer.lessons.gather(0, slots), strict=True)


def without_gradient(planner):
    return {
        name for name, weight in planner.named_parameters() if weight.grad is None or not weight.grad.any()
    }


def test_at_the_papers_size_a_decision_runs_and_gradients_reach_every_module(lesson):
    agent = replace(lesson.agent, planner=PlannerConfig(), landmarks="spacy", max_decisions=2)
    # No stored features: the simulator renders, and CLIP matches knowledge, at each decision.
    trainer = Trainer(replace(lesson, task="r2r-ce", sim="embedded", features=(), agent=agent))
    planner = trainer.team.brain.planner
    stacks = planner.text, planner.panorama, planner.global_branch, planner.local_branch
    assert [planner.config.width, *(len(stack.layers) for stack in stacks)] == [768, 9, 2, 4, 4]
    traces, rngs = examples(trainer, [3])
    assert traces[0].situations[0].fact_ids.size == 12 * 5 * 5
    trainer.objective(traces, None, rngs).backward()
    # The global head's last bias shifts all logits alike, so it may have none.
    assert without_gradient(planner) <= {"global_branch.head.3.bias"}
    named = {"text", "panorama", "facts", "kgl", "object_encoder", "instruction_kgda", "local_kgda"}
    assert dict(planner.named_children()).keys() == named | {"global_branch", "local_branch", "fusion"}


@pytest.mark.parametrize("changes", [{}, *ABLATIONS.values(), {"local_layers": 0}, {"facts_per_token": 25}])
def test_replaying_a_padded_batch_gives_the_logits_of_deciding_one_at_a_time(lesson, changes):
    trainer = Trainer(with_planner(lesson, **changes))
    traces, rngs = examples(trainer)
    together = iter(trainer.objective.replay(traces).scores.logits)
    for trace, rng in zip(traces, rngs, strict=True):
        policy = NetworkPolicy(trainer.team.brain)
        policy.reset(trainer.lessons.episodes[0].instruction, rng)
        policy.reading = trace.reading
        for situation in trace.situations:
            alone, padded = NetworkPolicy.score([policy], [situation]).logits[0], next(together).detach()
            torch.testing.assert_close(padded[: len(alone)], alone, atol=1e-5, rtol=0)
            assert padded[len(alone) :].isneginf().all()
    trainer.objective(traces, None, rngs).backward()
    assert without_gradient(trainer.team.brain.planner) <= {"global_branch.head.3.bias"}


@pytest.mark.parametrize("task", ["mlm", "mrc", "sap", "og"])
def test_each_pretraining_task_is_learned(lesson, task):
    config = replace(lesson, task="reverie", pretraining=(task,), batch=6, micro_batch=6)
    trainer = Trainer(with_planner(config, grounding=True, facts_per_token=25))

    def loss():
        traces, rngs = examples(trainer, range(6))
        return trainer.objective(traces, task, rngs).item()

    before = loss()
    for step in range(1, 16):
        trainer.step(step)
    assert 0 < loss() < 0.9 * before


def test_mirroring_swaps_the_words_and_the_world_together(lesson):
    trainers = [
        Trainer(replace(lesson, rollout=replace(lesson.rollout, mirror=share))) for share in (0.0, 1.0)
    ]
    (plain, _), (mirrored, _) = (examples(trainer, [0, 1]) for trainer in trainers)
    left, right = map(trainers[0].team.brain.checkpoint.tokenizer.token_to_id, ("left", "right"))
    assert any(np.isin(trace.reading.ids, (left, right)).any() for trace in plain)
    for one, other in zip(plain, mirrored, strict=True):
        assert [{left: right, right: left}.get(i, i) for i in one.reading.ids] == other.reading.ids.tolist()
        assert np.array_equal(
            one.situations[0].positions * [-1, 1, 1, 1, 1, 1, 1], other.situations[0].positions
        )
        assert one.entries == other.entries
