import numpy as np
import pytest

from waypoint.base import Candidates
from waypoint.heatmap import COLUMNS, ROW_ANGLES, ROWS, peaks, resample, target

OPEN = np.full(ROWS, 9.0)


def test_etpnav_suppression_matches_its_own_code(reference):
    recorded = np.load(reference / "released_models" / "etpnav_waypoint.npz")
    for logits, expected in zip(recorded["nms_heatmaps"], recorded["nms_peaks"], strict=True):
        assert peaks(logits, "etpnav").tolist() == expected[expected[:, 0] >= 0].tolist()


def test_circular_suppression_wraps_around_and_leaves_out_weak_extras():
    logits = np.zeros((ROWS, COLUMNS))
    logits[[119, 2, 40, 70, 95], [5, 1, 3, 7, 4]] = 10, 9, 8, 1, 0.5
    assert peaks(logits, "circular").tolist() == [[40, 3], [70, 7], [119, 5]]


def test_augmentation_covers_each_candidates_own_view_and_no_other():
    def views(cells):
        return Candidates(ROW_ANGLES[cells[:, 0]], cells[:, 1], cells[:, 1]).views.tolist()

    cells = np.repeat([[0, 3], [5, 3], [115, 3]], 200, axis=0)
    drawn = resample(np.zeros((ROWS, COLUMNS)), cells, np.random.default_rng(0))
    assert views(drawn) == views(cells) == [0] * 200 + [11] * 200 + [0] * 200
    assert set(drawn[:200, 0]) == {*range(5), *range(115, 120)}


def test_a_target_peaks_at_its_waypoint_and_wraps_around():
    left = target(np.radians([90]), np.array([2.1]), OPEN)
    assert left[90, 7] == left.max() == pytest.approx(10)
    ahead = target(np.zeros(1), np.ones(1), OPEN)
    assert ahead[119, 3] == pytest.approx(10 * np.exp(-1 / 2))
    assert ahead[0, 5] == pytest.approx(10 * np.exp(-1 / 2))


def test_waypoints_out_of_range_are_skipped():
    assert not target(np.zeros(2), np.array([0.1, 4.0]), OPEN).any()


def test_cells_past_an_obstacle_are_zero():
    heatmap = target(np.zeros(1), np.array([2.0]), np.full(ROWS, 1.1))
    assert heatmap[0, :4].all() and not heatmap[:, 4:].any()
