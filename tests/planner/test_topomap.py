import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path

from vlnce_lgk.planner.topomap import MapConfig, TopoMap


def at(*points):
    return np.array([[x, 0, z] for x, z in points], dtype=float).reshape(-1, 3)


def test_candidates_merge_into_nodes_then_ghosts():
    topomap = TopoMap(MapConfig(merge_radius=0.5))
    assert topomap.visit(*at((0, 0)), at((2, 0), (0, 2))) == [2, 3]
    assert np.array_equal(topomap.depart(2), at((2, 0)))
    assert topomap.visit(*at((2, 0)), at((0.5, 0), (0.4, 2), (4, 0))) == [1, 3, 4]
    assert np.allclose(topomap.positions, at((0, 0), (2, 0), (0.2, 2), (4, 0)))
    assert topomap.rows == [[], [0], [3, 1], [2, 5], [6]]


@pytest.mark.parametrize(("front_only", "legs"), [(True, 2), (False, 1)])
def test_etpnav_walks_back_to_the_nearest_observer(front_only, legs):
    topomap = TopoMap(MapConfig(front_only=front_only))
    topomap.visit(*at((0, 0)), at((2, 0), (0, 1)))
    topomap.depart(2)
    topomap.visit(*at((2, 0)), at((0, 1)))
    assert len(topomap.depart(3)) == legs


def test_a_ghost_that_could_not_be_reached_is_not_offered_again():
    topomap = TopoMap(MapConfig())
    topomap.visit(*at((0, 0)), at((2, 0)))
    topomap.depart(2)
    topomap.fell_short(*at((0.8, 0)))
    assert topomap.visit(*at((0.8, 0)), at((2.1, 0))) == [-1]
    assert not topomap.ghosts


@given(st.integers(0, 2**32), st.booleans())
def test_invariants_of_a_random_exploration(seed, front_only):
    rng = np.random.default_rng(seed)
    topomap, position = TopoMap(MapConfig(front_only=front_only)), np.zeros(3)
    for _ in range(10):
        candidates = position + at(*rng.uniform(-1.5, 1.5, (rng.integers(6), 2)))
        entries = topomap.visit(position, candidates)
        assert len(entries) == len(candidates)
        nodes, (metres, hops) = len(topomap.nodes), topomap.distances()
        exact = shortest_path(csgraph_from_dense(topomap.edges, null_value=np.inf))
        assert np.allclose(metres[:nodes, :nodes], exact)
        assert np.isfinite(metres).all()
        assert np.allclose(metres, metres.T)
        straight = np.linalg.norm(topomap.positions[:, None] - topomap.positions, axis=2)
        assert (metres >= straight - 1e-9).all()
        rows = [row for bag in topomap.rows for row in bag]
        assert len(set(rows)) == len(rows)
        if not topomap.ghosts:
            break
        entry = topomap.first_ghost + rng.integers(len(topomap.ghosts))
        points = topomap.depart(entry)
        walked = np.linalg.norm(np.diff([position, *points], axis=0), axis=1).sum()
        assert walked == pytest.approx(metres[topomap.current, entry - 1], abs=1e-4)
        assert len(points) == hops[entry - 1]
        # Sometimes the agent does not move at all, and the new node lies on the old one.
        position = points[-1] if rng.random() < 0.8 else position
