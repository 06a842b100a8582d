import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import Pose
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.episodes import Episode, Instruction
from vlnce_lgk.tasks.metrics import means, ndtw, score_walk
from vlnce_lgk.tasks.protocols import protocol

OFFICIAL, ETPNAV = protocol("official", "r2r-ce"), protocol("etpnav", "r2r-ce")


@pytest.fixture(scope="module")
def navmesh(stairhouse):
    return NavMesh.load(stairhouse.with_suffix(".navmesh"))


@pytest.fixture(scope="module")
def pairs(stairhouse):
    recording = np.load(stairhouse.with_suffix(".r2r.npz"))
    return list(zip(recording["path_start"], recording["path_end"], recording["path_length"], strict=True))


def episode_along(path):
    return Episode("1", None, Pose(path[0], 0.0), Instruction(""), goal=path[-1], locations=path)


@pytest.fixture(scope="module")
def path(navmesh, pairs):
    return next(navmesh.path(start, end) for start, end, length in pairs if 8 < length < 12)


def test_the_shortest_path_is_perfect_and_there_and_back_again_is_a_third(navmesh, path):
    scores = score_walk(episode_along(path), np.repeat(path, 2, axis=0), True, navmesh, OFFICIAL)
    assert scores == pytest.approx(dict.fromkeys(scores, 1.0) | {"ne": 0, "tl": scores["tl"]}, abs=1e-5)
    again = score_walk(episode_along(path), [*path, *path[::-1], *path], True, navmesh, OFFICIAL)
    assert (again["spl"], again["tl"]) == pytest.approx((1 / 3, 3 * scores["tl"]))


def test_official_needs_a_stop_within_500_actions_and_etpnav_does_not(navmesh, path):
    def success(length, stopped, rules):
        walked = [*path, *[path[-1]] * (length - len(path))]
        return score_walk(episode_along(path), walked, stopped, navmesh, rules)["sr"]

    assert [success(501, True, OFFICIAL), success(501, False, OFFICIAL), success(502, True, OFFICIAL)] == [
        1,
        0,
        0,
    ]
    assert success(502, False, ETPNAV) == 1
    assert (OFFICIAL.near(3.0), ETPNAV.near(3.0)) == (False, True)
    assert (ETPNAV.max_decisions, protocol("etpnav", "rxr-ce").max_decisions) == (15, 25)
    with pytest.raises(UserError, match="r2r-ce and rxr-ce"):
        protocol("etpnav", "r2r")


def test_an_unreachable_goal_is_marked_and_never_infinite(navmesh, pairs, path):
    cut_off = next(np.array([start, end]) for start, end, length in pairs if np.isinf(length))
    lost = score_walk(episode_along(cut_off), cut_off[:1], True, navmesh, OFFICIAL)
    assert (lost["unreachable"], lost["ne"], lost["sr"], lost["spl"]) == (True, None, 0, 0)
    both = means([lost, score_walk(episode_along(path), path, True, navmesh, OFFICIAL)])
    assert (both["sr"], both["ne"]) == pytest.approx((0.5, 0), abs=1e-5)


def test_nothing_is_invented_without_a_goal_or_gt(navmesh, path):
    assert score_walk(replace(episode_along(path), goal=None), path, True, navmesh, OFFICIAL) == {}
    scores = score_walk(replace(episode_along(path), locations=None), path, True, navmesh, OFFICIAL)
    assert list(means([scores])) == ["ne", "osr", "sr", "spl", "tl"]


def test_ndtw_divides_by_three_times_the_reference_length():
    reference = np.array([[0.0, 0, 0], [1, 0, 0], [2, 0, 0]])
    assert ndtw(np.zeros((4, 3)), reference) == pytest.approx(math.exp(-3 / 9))


@given(seed=st.integers(0, 2**32), count=st.integers(1, 12), stopped=st.booleans())
def test_bounds_hold_for_any_walk(navmesh, seed, count, stopped):
    rng = np.random.default_rng(seed)
    walked, gt = navmesh.random_points(rng, count), navmesh.random_points(rng, 9)
    gt[0] = walked[0]
    scores = score_walk(episode_along(gt), walked, stopped, navmesh, OFFICIAL)
    assert 0 <= scores["spl"] <= scores["sr"] <= scores["osr"] <= 1
    assert 0 <= scores["sdtw"] <= scores["ndtw"] <= ndtw(walked, gt, "exact") + 1e-12 <= 1 + 1e-12
    assert scores["osr"] == (navmesh.geodesics(walked, gt[-1]).min() < 3)
