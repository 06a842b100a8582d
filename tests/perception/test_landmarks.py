import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vlnce_lgk.files import read_json
from vlnce_lgk.perception.landmarks import find_landmarks
from vlnce_lgk.tasks.continuous import load_episodes


@pytest.fixture(params=["rules", "spacy"])
def method(request):
    if request.param == "spacy":
        pytest.importorskip("en_core_web_sm")
    return request.param


def phrases(text, method, language="en-US"):
    return [text[start:end] for start, end in find_landmarks(text, language, method)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Walk past the round wooden table and turn left.", ["round wooden table"]),
        ("You will see a red sofa on your right. Wait by the end table.", ["red sofa", "end table"]),
        ("Exit the dining room, and stop at the top of the stairs.", ["dining room", "stairs"]),
        ("Go to the far end of the hallway and wait near the front door.", ["hallway", "front door"]),
        ("Turn slightly left, then turn right and stop.", []),
        ("", []),
    ],
)
def test_english(text, expected, method):
    assert phrases(text, method) == expected


@pytest.mark.parametrize("space", ["\xa0", "  ", "\t"])
def test_spacing_changes_no_landmark(method, space):
    text = "Exit the dining room. Walk past the round wooden table, turn left and wait near the front door."
    found = phrases(f" {text} \r\n".replace(" ", space), method)
    assert [" ".join(each.split()) for each in found] == ["dining room", "round wooden table", "front door"]


def test_rules_need_no_punctuation():
    text = "at the sofa turn left exit the room walk to the painting hanging by the exit sign"
    assert phrases(text, "rules") == ["sofa", "room", "painting", "exit sign"]


def test_hindi_and_telugu_need_no_parser(method):
    assert phrases("लाल सोफ़े के पास से बाएं मुड़िए और रसोई में रुक जाइए।", method, "hi-IN") == ["लाल सोफ़े", "रसोई"]
    assert phrases("ఎర్ర సోఫా దగ్గర ఎడమవైపు తిరిగి, వంటగది వద్ద ఆగండి.", method, "te-IN") == ["ఎర్ర సోఫా", "వంటగది"]


@given(st.text() | st.lists(st.sampled_from(["the", "red", "sofa", "left", "turn", ",", "2"])).map(" ".join))
def test_spans_are_ordered_and_inside_the_text(text):
    edges = [edge for span in find_landmarks(text, "en", "rules") for edge in span]
    assert all(a < b for a, b in pairwise([-1, *edges, len(text) + 1]))


def test_a_very_long_instruction():
    assert phrases("Pass the sofa. " * 100_000, "rules")[:2] == ["sofa", "sofa"]


def test_rules_import_no_parser():
    code = (
        "import sys; from vlnce_lgk.perception.landmarks import find_landmarks;"
        "assert find_landmarks('the sofa', 'en', 'rules'); assert not {'spacy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_precision_and_recall_on_real_instructions(reference, method):
    """The labels are the head noun of every mention of a thing or a place, model-labelled."""
    labels = read_json(Path(__file__).parents[1] / "data" / "landmark_labels.json")
    episodes = load_episodes("r2r-ce", reference / "field_data", "train").episodes
    right = found = 0
    for episode in episodes:
        if episode.id in labels:
            heads = Counter(labels[episode.id].split())
            ends = Counter(phrase.lower().split()[-1] for phrase in phrases(episode.instruction.text, method))
            right, found = right + (heads & ends).total(), found + ends.total()
    precision, recall = right / found, right / len(" ".join(labels.values()).split())
    print(f"{method}: precision {precision:.1%}, recall {recall:.1%}")
    assert min(precision, recall) > 0.9
