"""The policy in a plan of rooms whose "pictures" are CLIP's vectors of what they would show."""

import json

import numpy as np
import pytest
import torch

from vlnce_lgk.agents.policy import Question
from vlnce_lgk.agents.zero_shot.looks import Looks
from vlnce_lgk.agents.zero_shot.policy import MAX_STEPS, ZeroShotPolicy
from vlnce_lgk.cli.main import main
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose, heading_of, nearest_view
from vlnce_lgk.perception.config import PerceptionConfig
from vlnce_lgk.perception.panorama import Perception
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import STOP, MapConfig, TopoMap
from vlnce_lgk.tasks.episodes import Instruction

# Cells 2 m apart, as (right, ahead) of the start. There are two fridges, and the bedroom has a bend.
PLAN = {
    (0, 0): "hallway",
    (0, 1): "hallway",
    (-1, 1): "kitchen",
    (-2, 1): "refrigerator in a kitchen",
    (1, 1): "kitchen",
    (2, 1): "refrigerator in a kitchen",
    (0, 2): "bedroom",
    (0, 3): "bedroom",
    (1, 3): "piano in a bedroom",
    (0, -1): "bathroom",
    (0, -2): "toilet in a bathroom",
}
POSITIONS = np.array([(2.0 * right, 0, -2.0 * ahead) for right, ahead in PLAN])


@pytest.fixture(scope="module")
def follow():
    perception = Perception(PerceptionConfig(), precision="float32")
    looks = Looks(perception.clip, perception.knowledge)
    pictures = perception.clip.encode_text(list(PLAN.values()))
    facts = perception.knowledge.match(torch.from_numpy(pictures)[:, None].expand(-1, 5, -1))
    directions = np.stack([VIEW_HEADINGS, np.zeros(12)], axis=1)

    def follow(instruction):
        """The cell where the policy would stop, and its notes."""
        policy, topomap, cell, choices = ZeroShotPolicy(looks), TopoMap(MapConfig()), 0, []
        policy.reset(instruction, np.random.default_rng(0))
        while True:
            offsets = POSITIONS - POSITIONS[cell]
            beside = np.flatnonzero(np.linalg.norm(offsets, axis=1) == 2)
            views, shown = nearest_view(heading_of(offsets[beside])), np.full(12, cell)
            shown[views] = beside
            pose = Pose(POSITIONS[cell], 0.0)
            sighting = Sighting(pose, POSITIONS[beside], views, directions, pictures[shown], facts[shown])
            question = Question(sighting, topomap, topomap.visit(pose.position, sighting.candidates))
            (choice,) = policy.choose([policy], [question])
            choices.append((choice.stop_score, list(PLAN)[cell]))
            if choice.entry == STOP:
                return max(choices)[1], policy.notes
            cell = int(np.abs(POSITIONS - topomap.depart(choice.entry)[-1]).sum(axis=1).argmin())

    return follow


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("Go forward and turn left into the kitchen. Stop at the refrigerator.", (-2, 1)),
        ("Go forward and turn right into the kitchen. Stop at the refrigerator.", (2, 1)),
        ("Leave the hallway, cross the bedroom and wait by the piano.", (1, 3)),
        ("Enter the bathroom and wait by the toilet.", (0, -2)),
        ("", (0, 0)),
    ],
)
def test_words_decide_where_it_stops(follow, text, cell):
    assert follow(Instruction(text))[0] == cell


def test_long_and_foreign_instructions_are_flagged(follow):
    _, notes = follow(Instruction("Pass the sofa. " * 200 + "Stop at the piano."))
    assert notes["truncated"] and not notes["language_mismatch"]
    assert len(notes["steps"]) == MAX_STEPS and notes["steps"][-1]["landmark"] == "piano"
    _, notes = follow(Instruction("रसोई में जाएं।", "hi-IN"))
    assert notes["language_mismatch"] and not notes["truncated"]


def test_it_walks_and_stops_in_eval(houses, tmp_path):
    words = ["--data", str(houses), "--split", "val_unseen", "--limit", "1", "--out", str(tmp_path)]
    assert main(["eval", "--task", "r2r-ce", "--agent", "zero-shot", *words]) == 0
    (steps,) = json.loads((tmp_path / "predictions.json").read_bytes()).values()
    assert steps[-1]["stop"] and steps[-1]["position"] != steps[0]["position"]
