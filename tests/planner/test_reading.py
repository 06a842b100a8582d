import numpy as np
import pytest

from vlnce_lgk.planner.reading import read
from vlnce_lgk.training.fresh import word_tokenizer

TEXT = "Pass the round table, stop."


@pytest.fixture
def tokenizer():
    return word_tokenizer([TEXT] * 3)


def test_a_landmark_averages_its_own_tokens(tokenizer):
    reading = read(TEXT, [(9, 20)], tokenizer)
    assert [tokenizer.id_to_token(i) for i in reading.ids[reading.landmarks[0] > 0]] == ["round", "table"]
    assert reading.landmarks.sum() == 1


@pytest.mark.parametrize("text", ["", "  ", "stop.", "बाएं मुड़ें"])
def test_with_no_landmark_every_token_stands_in(tokenizer, text):
    reading = read(text, [], tokenizer)
    assert np.array_equal(reading.landmarks, np.eye(len(reading.ids)))


def test_a_cut_is_flagged_and_drops_later_landmarks(tokenizer):
    assert not read(TEXT, [], tokenizer).truncated
    tokenizer.enable_truncation(4)
    reading = read(TEXT, [(0, 4), (9, 20)], tokenizer)
    assert reading.truncated
    assert reading.landmarks.shape == (1, 4)
