import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vlnce_lgk.agents.zero_shot.steps import Step, split_steps
from vlnce_lgk.geometry import heading_of
from vlnce_lgk.tasks.discrete import load_graph_episodes, load_graphs

LEFT, RIGHT = Step("turn", amount=math.pi / 2), Step("turn", amount=-math.pi / 2)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("TURN  LEFT AND EXIT THE BEDROOM", [LEFT, Step("leave", "bedroom")]),
        ("At the sofa hang a right", [Step("approach", "sofa"), RIGHT]),
        ("Take a left after the piano.", [Step("approach", "piano"), LEFT]),
        ("Spin around, then veer left", [Step("turn", amount=math.pi), Step("turn", amount=math.pi / 4)]),
        ("Go past the bed on your right.", [Step("pass", "bed", -1)]),
        ("Wait right next to the oven.", [Step("approach", "oven")]),
        ("Go down the hall past the stairs", [Step("cross", "hall"), Step("pass", "stairs")]),
        ("Go down two flights of stairs and turn right", [Step("climb", amount=-1), RIGHT]),
        ("Head upstairs into the next room.", [Step("climb", amount=1), Step("enter")]),
        (
            "Take the door beside the clock into the kitchen",
            [Step("door", "door", details=("clock",)), Step("enter", "kitchen")],
        ),
        ("Stop at the round table with a vase", [Step("approach", "round table", details=("vase",))]),
        ("the red armchair", [Step("approach", "red armchair")]),
        ("Make a U-turn", [Step("turn", amount=math.pi)]),
        ("", []),
        ("Stop.", []),
    ],
)
def test_steps(text, steps):
    assert split_steps(text) == steps


@given(
    st.lists(
        st.sampled_from(
            ["turn", "left", "up", "stairs", "the", "sofa", "and", ",", "on", "your", "İ", "ß", "\n"]
        )
        | st.text()
    )
)
def test_any_text_gives_steps_that_quote_it(words):
    text = " ".join(words)
    for step in split_steps(text):
        assert abs(step.amount) <= math.pi
        assert all(word in text.lower() for word in step.landmark.split())


def test_steps_agree_with_the_routes_of_real_r2r_instructions(reference):
    root = reference / "field_data"
    episodes = load_graph_episodes("r2r", root, "val_unseen").episodes
    graphs = load_graphs(root, episodes)
    empty, turns, climbs, storeys = [], [], [], []
    for episode in episodes:
        graph, steps = graphs[episode.scan], split_steps(episode.instruction.text)
        path = graph.positions[[graph.index[viewpoint] for viewpoint in episode.path]]
        empty.append(not steps)
        if steps and steps[0].kind == "turn":
            turns.append(math.cos(heading_of(path[1] - path[0]) - episode.heading - steps[0].amount) > 0)
        said, rise = sum(step.amount for step in steps if step.kind == "climb"), path[-1, 1] - path[0, 1]
        if said:
            climbs.append(said * rise > 0)
        if abs(rise) > 1.5:
            storeys.append(said * rise > 0)
    assert np.mean(empty) < 0.01
    assert np.mean(turns) > 0.75  # by chance, 0.5
    assert np.mean(climbs) > 0.9 and np.mean(storeys) > 0.8
