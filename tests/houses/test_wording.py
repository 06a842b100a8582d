"""Reads the finished instructions, and holds them to the house."""

import itertools
import math
import re
from random import Random

import numpy as np
import pytest

from vlnce_lgk.geometry import forward, heading_of, wrap
from vlnce_lgk.houses.directions import Cue, Leg, choose_cues
from vlnce_lgk.houses.furniture import KINDS
from vlnce_lgk.tasks.discrete import load_graph_episodes


@pytest.fixture(scope="module")
def told(layouts, surveys):
    """(survey, nodes, start heading, lower-case text) for each R2R instruction."""
    return [
        (
            survey,
            [survey.graph.index[v] for v in episode.path],
            episode.heading,
            episode.instruction.text.lower(),
        )
        for episode in load_graph_episodes("r2r", layouts, "layouts").episodes
        for survey in [surveys[episode.scan]]
    ]


def fits(phrase, piece):
    nouns = [name.lower() for name in KINDS[piece.kind].names]
    adjectives = {piece.colour, piece.material, piece.shape}
    return any(phrase.endswith(noun) and {*phrase.removesuffix(noun).split()} <= adjectives for noun in nouns)


def test_instructions_are_whole_sentences_and_differ(told):
    texts = [text for *_, text in told]
    assert len(set(texts)) > 0.98 * len(texts)
    assert all(re.fullmatch(r"[a-z]+((,|\.)? [a-z]+)*\.", text) for text in texts)


def test_the_first_words_turn_toward_the_route(told):
    for survey, nodes, heading, text in told:
        end = survey.stretches(nodes)[0][1][-1]
        angle = wrap(float(heading_of(survey.positions[end] - survey.positions[nodes[0]])) - heading)
        word = re.search("left|right|around|straight|forward", text)[0]
        meant = {"left": 1.4, "right": -1.4, "around": math.pi}.get(word, 0)
        # In a hallway the turn is into its line, which may pass the door by.
        assert abs(wrap(angle - meant)) < math.pi / 2, text


def test_the_last_landmark_is_the_only_one_of_its_description_and_stands_by_the_goal(told):
    checked = 0
    for survey, nodes, _, text in told:
        goal = survey.house.nodes[nodes[-1]]
        if len(goal.rooms) == 1:
            phrase = re.search(r".* the (.*?)( and (stop|wait)( there)?)?\.$", text)[1]
            (piece,) = [i for i in survey.contents[goal.rooms[0]] if fits(phrase, survey.house.furniture[i])]
            assert survey.gaps[nodes[-1], piece] < 1.5 and goal.sees[piece] >= 0.5
            checked += 1
    assert checked > 200


def test_landmarks_are_passed_on_the_side_that_is_said(told):
    checked = 0
    for survey, nodes, _, text in told:
        for phrase, side in re.findall(r"(?:past|pass|keep|walk by) the ((?:\w+ ){1,4}?)on your (\w+)", text):
            sides = {
                np.cross(survey.positions[end] - at, survey.centres[piece] - at)[1] > 0
                for start, end in itertools.pairwise(nodes)
                for at in [survey.positions[start]]
                for piece in survey.house.nodes[start].sees
                if fits(phrase.strip(), survey.house.furniture[piece]) and survey.gaps[start, piece] < 4.5
            }
            assert (side == "left") in sides, text
            checked += 1
    assert checked > 20


def test_counting_doors_along_a_hallway_finds_the_one_taken(told):
    checked = 0
    for survey, nodes, _, text in told:
        halls = [(room, own) for room, own in survey.stretches(nodes) if survey.kind(room) == "hallway"]
        said = re.search(r"(first|second|third|fourth|last) door\w* on \w+ (left|right)", text)
        if said and len(halls) == 1:
            room, own = halls[0]
            start, taken = survey.positions[[own[0], own[-1]]]
            lines = forward(survey.house.yaw + np.arange(4) * math.pi / 2)
            line = lines[
                (
                    lines
                    @ (taken - start)
                    * np.abs(lines @ survey.house.in_world(np.ptp(survey.house.rooms[room].box, axis=0)))
                ).argmax()
            ]
            middle = survey.house.in_world(np.mean(survey.house.rooms[room].box, axis=0))
            doors = sorted(
                (line @ (survey.positions[door] - start), door)
                for door in survey.doorways[room]
                if (np.cross(line, survey.positions[door] - middle)[1] > 0) == (said[2] == "left")
                and line @ (survey.positions[door] - start) > 0.1
            )
            assert doors[["last", "first", "second", "third", "fourth"].index(said[1]) - 1][1] == own[-1], (
                text
            )
            checked += 1
    assert checked > 10


def test_cues_are_added_until_no_other_doorway_fits():
    cues = {"turn": Cue(["left"], frozenset({1})), "room": Cue(["bedroom"], frozenset({1, 2}))}
    leg = Leg(0, [5, 6], [], frozenset({1, 2, 3}), cues | {"holds": Cue(["red bed"], frozenset({2}))})
    for seed in range(20):
        assert choose_cues(Random(seed), leg, with_turn=False) >= {"turn", "holds"}


def test_a_doorway_that_its_room_identifies_can_be_told_without_a_turn():
    leg = Leg(0, [5, 6], [], frozenset({1}), {"turn": Cue(["left"]), "room": Cue(["kitchen"])})
    assert all(choose_cues(Random(seed), leg, with_turn=False) == {"room"} for seed in range(20))
