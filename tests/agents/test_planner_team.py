from dataclasses import replace

import numpy as np
import pytest

from vlnce_lgk.agents.catalog import SHIPPED, load_agent, load_team
from vlnce_lgk.agents.planner_team import PlannerTeam
from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.embedded import EmbeddedSimulator
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.episodes import Instruction
from vlnce_lgk.tasks.protocols import protocol


def team(folder, task="r2r-ce", **changes):
    checkpoint = Checkpoint.load(folder)
    checkpoint = replace(checkpoint, config=replace(checkpoint.config, **changes))
    return PlannerTeam(checkpoint, folder, task, protocol("official", task), AgentOptions())


def test_another_knowledge_base_is_refused(tiny_checkpoint):
    with pytest.raises(MismatchError, match="--knowledge"):
        team(tiny_checkpoint, knowledge_fingerprint="another")


def test_a_checkpoint_of_other_features_is_refused_in_a_continuous_world(tiny_checkpoint):
    with pytest.raises(MismatchError, match="not known to be CLIP's"):
        team(tiny_checkpoint, graphs_only=True)


def test_graphs_need_features(tiny_checkpoint):
    with pytest.raises(UserError, match="--features"):
        team(tiny_checkpoint, "r2r")


@pytest.mark.parametrize("name", ["lgk-smal", "no_such_module:Agent", "json:loads"])
def test_an_unknown_agent_is_named(name):
    with pytest.raises(UserError, match=name):
        load_team(name, "r2r-ce", protocol("official", "r2r-ce"), AgentOptions())


def test_the_shipped_agent_is_small_and_needs_no_parser():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 20e6
    config = Checkpoint.load(SHIPPED).config
    assert (config.landmarks, config.perception.knowledge) == ("rules", "indoor")
    assert config.planner.kgl and config.planner.kgda == "dynamic" and config.planner.local_layers


def test_odd_instructions_are_followed_and_flagged(houses):
    agent, episode = load_agent(), load_episodes("r2r-ce", houses, "val_unseen").episodes[0]
    simulator = EmbeddedSimulator(agent.settings)
    simulator.load(episode.scene)
    observation = simulator.observe(episode.start, Sensing.RGBD)
    simulator.close()
    for instruction, flags in [
        (Instruction(""), (False, False)),
        (Instruction("Go."), (False, False)),
        (Instruction("Walk past the sofa. " * 5000), (True, False)),
        (Instruction("सोफ़े के पास रुकें", "hi-IN"), (False, True)),
    ]:
        agent.reset(instruction)
        assert agent.act(observation) is not None
        assert (agent.notes["truncated"], agent.notes["language_mismatch"]) == flags
        assert np.sum(agent.decisions[0]["probabilities"]) == pytest.approx(1, abs=0.01)
