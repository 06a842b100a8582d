import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vlnce_lgk.geometry import forward, horizontal_length
from vlnce_lgk.navmesh.bake import bake
from vlnce_lgk.scene import load_geometry
from vlnce_lgk.sim.base import Action


def share_within(found, expected, metres):
    return np.mean(np.linalg.norm(np.subtract(found, expected), axis=-1) <= metres)


def test_geodesics_are_habitats(recording):
    found = np.array(list(map(recording.navmesh.geodesic, recording.path_start, recording.path_end)))
    assert np.array_equal(np.isinf(found), np.isinf(recording.path_length))
    finite = np.isfinite(found)
    assert np.mean(np.abs(found[finite] - recording.path_length[finite]) <= 0.01) >= 0.99


@pytest.mark.parametrize("sliding", [True, False])
def test_steps_are_habitats(recording, sliding):
    moves = zip(recording.step_start, recording.step_target, strict=True)
    found = [recording.navmesh.step(start, target, sliding) for start, target in moves]
    expected = recording.step_sliding if sliding else recording.step_no_sliding
    assert share_within(found, expected, 0.001) >= 0.995


def test_snapping_and_area_are_habitats(recording):
    navmesh = recording.navmesh
    np.testing.assert_allclose([navmesh.snap(p) for p in recording.probe], recording.probe_snapped, atol=1e-5)
    assert [navmesh.is_navigable(p) for p in recording.probe] == recording.probe_navigable.tolist()
    assert navmesh.area == pytest.approx(recording.navigable_area, rel=1e-5)


@pytest.mark.parametrize("scene_recording", ["stairhouse.r2r", "small_house.r2r", "hotel.r2r"], indirect=True)
def test_sliding_walks_end_where_habitats_do(scene_recording):
    walks, settings = scene_recording, scene_recording.settings
    turns = (walks.walk_actions == Action.TURN_LEFT).astype(int) - (walks.walk_actions == Action.TURN_RIGHT)
    offsets = settings.step * forward(walks.walk_heading[:, None] + settings.turn * turns.cumsum(axis=1))
    agreed = []
    for walk, position in enumerate(walks.walk_start):
        collided = np.zeros_like(walks.walk_collided[walk])
        for at in np.flatnonzero(walks.walk_actions[walk] == Action.MOVE_FORWARD):
            before, position = position, walks.navmesh.step(position, position + offsets[walk, at], True)
            collided[at] = np.sum((position - before) ** 2) + 1e-5 < settings.step**2
        arrived = math.dist(position, walks.walk_positions[walk, -1]) <= 0.01
        agreed.append(arrived and np.array_equal(collided, walks.walk_collided[walk]))
    assert np.mean(agreed) >= 0.95


def test_paths_batches_and_islands_agree_with_geodesic(navmesh):
    starts = navmesh.random_points(np.random.default_rng(0), 200)
    end = starts[0] + (0.01, 0, 0)
    lengths = navmesh.geodesics(starts, end)
    assert 0 < np.isinf(lengths).sum() < len(starts)
    for start, length in zip(starts, lengths, strict=True):
        path = navmesh.path(start, end)
        assert length == navmesh.geodesic(start, end)
        assert (path is None) == math.isinf(length) == (navmesh.island(start) != navmesh.island(end))
        if path is not None:
            assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() == pytest.approx(length, abs=1e-4)
            np.testing.assert_allclose(path[0], start, atol=1e-4)
    assert navmesh.geodesics(np.empty((0, 3)), end).shape == (0,)
    assert navmesh.geodesic(end, end) == 0


def test_random_points_are_navigable_and_even(navmesh):
    points = navmesh.random_points(np.random.default_rng(1), 3000)
    assert all(map(navmesh.is_navigable, points))
    a, b, c = navmesh.triangles.transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    np.testing.assert_allclose(points.mean(axis=0), np.average(a + b + c, 0, areas) / 3, atol=0.2)


@pytest.mark.parametrize("value", [math.nan, math.inf, -1e30, 500.0])
def test_points_far_away_or_not_finite_belong_nowhere(navmesh, value):
    good, bad = navmesh.triangles[0].mean(axis=0).astype(np.float32), (value, 0, 0)
    assert np.isnan(navmesh.snap(bad)).all()
    assert not navmesh.is_navigable(bad)
    assert navmesh.island(bad) == -1
    assert navmesh.geodesic(good, bad) == navmesh.geodesic(bad, bad) == math.inf
    assert np.array_equal(navmesh.step(good, bad, True), good)


def test_a_point_of_the_wrong_shape_never_reaches_compiled_code(navmesh):
    with pytest.raises(ValueError, match="reshape"):
        navmesh.snap((1.0, 2.0))


@pytest.fixture(scope="module", params=["habitat's", "own"])
def either_navmesh(request, navmesh, stairhouse):
    return bake(*load_geometry(stairhouse), 0.88, 0.18) if request.param == "own" else navmesh


@given(seed=st.integers(0, 2**32), length=st.floats(0, 3), sliding=st.booleans())
def test_a_step_never_leaves_the_navmesh_or_its_island(either_navmesh, seed, length, sliding):
    rng = np.random.default_rng(seed)
    position = either_navmesh.random_points(rng, 1)[0]
    island = either_navmesh.island(position)
    for offset in length * forward(np.cumsum(rng.normal(0, 0.7, 60))):
        before, position = position, either_navmesh.step(position, position + offset, sliding)
        assert either_navmesh.is_navigable(position)
        assert either_navmesh.island(position) == island
        assert horizontal_length(position - before - offset) <= length + 1e-3
