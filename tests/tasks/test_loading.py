from collections import Counter

import pytest

from vlnce_lgk.errors import UserError
from vlnce_lgk.tasks.episodes import GraphEpisode, Instruction
from vlnce_lgk.tasks.loading import in_languages, spread

EPISODES = [
    GraphEpisode(f"{scan}{route}_{language}", scan, ("start", str(route)), 0.0, Instruction("", language))
    for scan, routes in (("a", 20), ("b", 5), ("c", 5))
    for route in range(routes)
    for language in ("en-US", "en-IN", "hi-IN")
]


def test_a_limit_spreads_over_scenes_then_routes():
    assert Counter(episode.scan for episode in spread(EPISODES, 9)) == {"a": 3, "b": 3, "c": 3}
    thirty = spread(EPISODES, 30)
    assert len({(episode.scan, episode.path) for episode in thirty}) == 30
    assert len({episode.instruction.language for episode in thirty}) == 3
    assert set(spread(EPISODES, 9)) < set(thirty) == set(spread(EPISODES[::-1], 30))
    assert spread(EPISODES, 1000) == EPISODES


def test_languages_are_chosen_whole_or_by_region():
    counts = [len(in_languages(EPISODES, names)) for names in ([], ["en"], ["en-in"], ["hi", "en-US"])]
    assert counts == [90, 60, 30, 60]
    with pytest.raises(UserError, match="There are: en-IN, en-US, hi-IN"):
        in_languages(EPISODES, ["e"])
