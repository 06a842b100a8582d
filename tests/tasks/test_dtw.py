import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vlnce_lgk.tasks.dtw import exact_dtw, fast_dtw


def walks(count):
    """Half of them on a lattice, where costs tie."""
    rng = np.random.default_rng(0)
    for number in range(count):
        steps = (rng.normal(size=(rng.integers(1, 40), 3)) for _ in range(2))
        yield [
            np.cumsum(np.sign(each) * (1, 0, number % 4 == 1) if number % 2 else each, 0) for each in steps
        ]


def test_both_equal_the_fastdtw_package_ties_included():
    package = pytest.importorskip("fastdtw")
    above = 0
    for path, reference in walks(120):
        fast, exact = fast_dtw(path, reference), exact_dtw(cdist(path, reference))
        assert fast == pytest.approx(package.fastdtw(path, reference, dist=2)[0], abs=1e-9)
        assert exact == pytest.approx(package.dtw(path, reference, dist=2)[0], abs=1e-9)
        above += fast > exact + 1e-6
    assert above > 5


def test_a_worked_example():
    costs = np.array([[1.0, 9.0, 9.0], [2.0, 9.0, 9.0], [9.0, 3.0, 4.0]])
    assert exact_dtw(costs) == 10
    assert costs[2, 2] == 4
    assert exact_dtw(np.full((2, 3), np.inf)) == np.inf
