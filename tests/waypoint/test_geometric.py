import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from waypoint.base import planar
from waypoint.geometric import GeometricPredictor

ALL, TALL = (-9, 9), (-3, 3)
FLOOR = (ALL, ALL, (-1, 0))
ROOM = [FLOOR, ((-2.1, -2), ALL, TALL), (ALL, (2.5, 2.6), TALL), (ALL, (-2.6, -2.5), TALL)]
CORRIDOR = [(ALL, (0.6, 0.7), TALL), (ALL, (-0.7, -0.6), TALL)]


def wall_with_door(right, left):
    return [((2, 2.1), (-9, right), TALL), ((2, 2.1), (left, 9), TALL)]


def stairs_up(start, width=ALL):
    return [((start + 0.28 * i, 9), width, (-3, 0.18 * (i + 1))) for i in range(12)]


@pytest.fixture
def places(rig, see):
    """The candidates among boxes, as rows of ahead, left and up."""

    def find(boxes):
        found = GeometricPredictor(*rig)(see(boxes))
        return np.column_stack([planar(found.angles, found.distances), found.rises])

    return find


def test_open_floor_gets_candidates_all_round_but_no_dense_fan(rig, see):
    found = GeometricPredictor(*rig)(see([FLOOR]))
    gaps = np.degrees(np.diff(found.angles, append=found.angles[0] + math.tau))
    assert gaps.min() >= 45 and gaps.max() < 100
    assert found.distances == pytest.approx(2, abs=0.3)
    assert found.rises == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("middle", [0, 0.9, -1.6])
def test_a_narrow_door_gets_a_candidate(places, middle):
    found = places([*ROOM, *wall_with_door(middle - 0.35, middle + 0.35)])
    assert np.linalg.norm(found[:, :2] - (2.05, middle), axis=1).min() < 0.5


def test_two_doors_side_by_side_get_one_each(places):
    found = places([*ROOM, *wall_with_door(-1, 1), ((2, 2.1), (-0.2, 0.2), TALL)])
    for middle in (-0.6, 0.6):
        assert np.linalg.norm(found[:, :2] - (2.05, middle), axis=1).min() < 0.5


def test_a_slit_narrower_than_the_body_is_no_way_on(places):
    assert places([*ROOM, *wall_with_door(-0.08, 0.08)])[:, 0].max() < 1.8


def test_a_door_in_the_side_of_a_corridor_gets_a_candidate(places):
    side = [((-9, 1.2), (0.6, 0.7), TALL), ((2.1, 9), (0.6, 0.7), TALL)]
    assert np.linalg.norm(places([FLOOR, CORRIDOR[1], *side])[:, :2] - (1.65, 0.65), axis=1).min() < 0.5


def test_an_overhang_stops_only_a_body_too_tall_for_it(rig, places):
    furthest = places([FLOOR, *CORRIDOR, ((1.3, 1.6), ALL, (1.45, 3))])[:, 0].max()
    assert (furthest < 1.3) == (rig[1].height > 1.45)


@pytest.mark.parametrize("near", [0.4, 1.0, 1.9])
def test_a_bed_is_not_taken_for_stairs(places, near):
    ahead, left, _ = places([FLOOR, ((near, near + 2), (-0.9, 0.9), (0, 0.55))]).T
    assert not ((ahead > near + 0.3) & (np.abs(left) < 0.9)).any()


@pytest.mark.parametrize("start", [0.2, 0.7, 1.2])
def test_stairs_up_get_a_candidate_at_their_height(places, start):
    ahead, _, rise = max(places([FLOOR, *CORRIDOR, *stairs_up(start)]), key=lambda place: place[0])
    assert ahead > start + 0.4
    assert rise == pytest.approx((ahead - start) * 0.18 / 0.28 + 0.09, abs=0.2)


def test_stairs_down_get_a_candidate_though_no_step_is_in_sight(places):
    steps = [((-9, 0.4 + 0.28 * i), ALL, (-3, -0.18 * i)) for i in range(14)]
    ahead, _, rise = max(places([*CORRIDOR, *steps, (ALL, ALL, (-3, -2.5))]), key=lambda place: place[0])
    assert ahead > 1.2 and rise < -0.4


def test_candidates_stay_on_a_flight_whose_sides_are_open(places):
    flight = [((-1.82 + 0.28 * i, 9), (-0.6, 0.6), (-3, 0.18 * (i - 6))) for i in range(16)]
    ahead, left, _ = places([(ALL, ALL, (-3, -1.26)), *flight]).T
    assert np.abs(left).max() < 0.6
    assert ahead.min() < -1 and ahead.max() > 1


def test_candidates_stop_short_of_a_drop_seen_from_afar(places):
    assert 1.2 < places([((-9, 2), ALL, (-1, 0)), (ALL, ALL, (-4, -3))])[:, 0].max() < 2


def test_candidates_keep_off_a_wall_nearer_than_the_cameras_range(rig, places):
    assert places([FLOOR, ((0.3, 0.4), ALL, TALL)])[:, 0].max() < 0.3 - rig[1].radius


def test_a_hole_in_the_floor_and_a_lost_view_hide_no_door(rig, see):
    depth = see([*ROOM, *wall_with_door(-0.4, 0.4)])
    rows = len(depth[0])
    depth[:, rows - rows // 8 :] = 0
    depth[0] = np.nan
    found = GeometricPredictor(*rig)(depth)
    assert np.linalg.norm(planar(found.angles, found.distances) - (2.05, 0), axis=1).min() < 0.5


def test_an_agent_that_is_boxed_in_or_sees_nothing_has_no_candidates(places):
    cupboard = [*CORRIDOR, ((0.6, 0.7), ALL, TALL), ((-0.7, -0.6), ALL, TALL)]
    assert len(places([FLOOR, *cupboard])) == len(places([])) == 0


def test_turning_by_a_view_turns_the_candidates(rig, see):
    depth, predictor = see([*ROOM, *wall_with_door(0.5, 1.3)]), GeometricPredictor(*rig)
    before, after = predictor.heatmap(depth)[2], predictor.heatmap(np.roll(depth, 1, axis=0))[2]
    assert after == pytest.approx(np.roll(before, len(before) // 12, axis=0), abs=1e-6)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 2**32), width=st.integers(4, 80), height=st.integers(4, 80), scale=st.floats(0, 2))
def test_any_image_of_any_size_gives_finite_candidates(rig, seed, width, height, scale):
    depth = scale * np.random.default_rng(seed).random((12, height, width), dtype=np.float32)
    found = GeometricPredictor(replace(rig[0], width=width, height=height), rig[1])(depth)
    assert len(found) <= 7
    assert np.isfinite([found.angles, found.distances, found.rises]).all()


def test_a_wrong_shape_or_degrees_are_refused(rig):
    with pytest.raises(ValueError, match="shape"):
        GeometricPredictor(*rig)(np.zeros((12, 10, 10), np.float32))
    with pytest.raises(ValueError, match="radians"):
        GeometricPredictor(replace(rig[0], hfov=90), rig[1])


def test_it_needs_neither_pytorch_nor_the_agents_package():
    code = "import sys, waypoint.geometric; sys.exit(bool({'torch', 'vlnce_lgk'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
