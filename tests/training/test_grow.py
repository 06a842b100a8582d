from dataclasses import replace

import numpy as np
import pytest
import torch

from vlnce_lgk.agents.network_policy import Brain, NetworkPolicy
from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose, forward, nearest_view
from vlnce_lgk.perception.config import VIT_B16, PerceptionConfig
from vlnce_lgk.perception.panorama import open_knowledge
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.planner.config import AgentConfig, PlannerConfig
from vlnce_lgk.planner.network import Planner
from vlnce_lgk.planner.situation import Sighting, situate
from vlnce_lgk.planner.topomap import TopoMap
from vlnce_lgk.tasks.episodes import Instruction
from vlnce_lgk.training.fresh import word_tokenizer
from vlnce_lgk.training.grow import grow
from vlnce_lgk.training.released.planners import DUET, ETPNAV

TEXT = "Walk past the sofa, turn left and stop at the round table."

both_parents = pytest.mark.parametrize("released", [ETPNAV, DUET], ids=["etpnav", "duet"])


def parent_like(released):
    torch.manual_seed(0)
    sizes = {"width": 32, "heads": 2, "feed_forward": 64, "vocabulary": 32, "text_layers": 1}
    config = replace(released, planner=replace(released.planner, **sizes))
    planner = Planner(config.planner)
    planner.global_branch.head[-1].weight.data *= 10  # so that it has opinions
    return Checkpoint(config, planner.eval(), word_tokenizer([TEXT] * 3))


def start(checkpoint):
    knowledge = open_knowledge(PerceptionConfig())
    policy = NetworkPolicy(Brain(checkpoint, torch.device("cpu"), "float32", knowledge))
    policy.reset(Instruction(TEXT), np.random.default_rng(0))
    return policy


def situations(checkpoint, decisions):
    """A walk from ghost to ghost through random panoramas, the same for a parent and its child."""
    rng, config = np.random.default_rng(1), checkpoint.config
    topomap, position = TopoMap(config.map), np.zeros(3)
    for _ in range(decisions):
        angles = rng.uniform(0, 2 * np.pi, 5)
        sighting = Sighting(
            Pose(position, 0.0),
            position + forward(angles) * rng.uniform(0.5, 2, (5, 1)),
            nearest_view(angles),
            np.stack([VIEW_HEADINGS, np.zeros(12)], axis=1),
            rng.normal(size=(12, config.planner.view_features)),
            rng.integers(1000, size=(12, 5, 5)),
            rng.normal(size=(12, 128)),
        )
        yield situate(sighting, topomap, topomap.visit(position, sighting.candidates), config.planner)
        position = topomap.depart(topomap.first_ghost + rng.integers(len(topomap.ghosts)))[-1]


def probabilities(checkpoint):
    policy = start(checkpoint)
    return [policy.score([policy], [each]).logits[0].softmax(0) for each in situations(checkpoint, 8)]


@both_parents
@pytest.mark.parametrize("wanted", [PlannerConfig(), PlannerConfig(kgl=False, kgda="static", local_layers=0)])
def test_a_grown_planner_decides_as_its_parent_does(released, wanted, tmp_path):
    parent = parent_like(released)
    grow(parent, AgentConfig(wanted)).save(tmp_path)
    child = Checkpoint.load(tmp_path)

    assert child.config.planner.knowledge
    assert child.config.planner.local_layers == (released.planner.local_layers or wanted.local_layers)
    for before, after in zip(probabilities(parent), probabilities(child), strict=True):
        assert before[before > 0].std() > 0.01
        assert after.argmax() == before.argmax()
        torch.testing.assert_close(after, before, rtol=0, atol=1e-6)


@both_parents
def test_training_moves_every_new_weight(released):
    parent = parent_like(released)
    child = grow(parent, AgentConfig())
    planner, policy = child.planner, start(child)
    old = parent.planner.state_dict()
    new = {name: weight.detach().clone() for name, weight in planner.named_parameters() if name not in old}
    collator, batch = policy.brain.collator, list(situations(child, 1))
    optimiser = torch.optim.Adam(planner.parameters(), 1e-3)  # no weight decay, which would move anything

    for _ in range(3):
        panoramas = collator.panoramas(batch)
        views, memory = planner.panorama(panoramas)
        text = planner.read(collator.texts([policy.reading]))
        scores = planner(text, panoramas, views, collator.facts(batch), collator.maps(batch, [0]), memory)
        optimiser.zero_grad()
        (-scores.logits.log_softmax(1)[0, -1]).backward()
        optimiser.step()

    modules = {"facts", "kgl", "instruction_kgda", "object_encoder", "local_kgda"}
    modules |= {"local_branch", "fusion"} if released is ETPNAV else set()
    assert {name.split(".")[0] for name in new} == modules
    assert [name for name, first in new.items() if torch.equal(planner.get_parameter(name), first)] == []


def test_what_cannot_grow_unchanged_is_refused():
    parent = parent_like(ETPNAV)
    with pytest.raises(UserError, match="needs KGDA"):
        grow(parent, AgentConfig(PlannerConfig(kgda="off")))
    with pytest.raises(MismatchError, match="sees through"):
        grow(parent, AgentConfig(perception=PerceptionConfig(VIT_B16)))
    with pytest.raises(UserError, match="already"):
        grow(grow(parent, AgentConfig()), AgentConfig())
