"""Dynamic time warping: exact, and the FastDTW approximation that the official nDTW is defined by.

Both search a band of the cost table, whose row i holds columns `first[i]` to `last[i]`.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from vlnce_lgk.geometry import Array

Columns = NDArray[np.int64]


def exact_dtw(costs: Array) -> float:
    """The cheapest alignment of a (P, R) table of costs between a path and its reference."""
    rows, columns = costs.shape
    return _align(costs.flatten(), np.zeros(rows, np.int64), np.full(rows, columns - 1, np.int64))


def fast_dtw(path: Array, reference: Array) -> float:
    """FastDTW with radius 1 and Euclidean costs, of (P, 3) against (R, 3). Never below the exact cost."""
    return _fast_dtw(np.array(path, np.float64, order="C"), np.array(reference, np.float64, order="C"))


@njit(cache=True)
def _align(band: Array, first: Columns, last: Columns) -> float:
    """The cheapest alignment's cost. Overwrites `band`, and narrows `first` and `last` to the alignment."""
    moves = np.empty(len(band), np.int64)
    origins = np.empty(len(first), np.int64)
    cell = 0
    for i in range(len(first)):
        origins[i] = cell - first[i]
        for j in range(first[i], last[i] + 1):
            cost = band[cell]
            best, move = (cost if cell == 0 else np.inf), 0
            # Ties go to the path, then the reference, then both; the next finer band depends on it.
            if i > 0 and j <= last[i - 1]:
                best = band[origins[i - 1] + j] + cost
            if j > first[i] and band[cell - 1] + cost < best:
                best, move = band[cell - 1] + cost, 1
            if i > 0 and first[i - 1] < j <= last[i - 1] + 1 and band[origins[i - 1] + j - 1] + cost < best:
                best, move = band[origins[i - 1] + j - 1] + cost, 2
            band[cell], moves[cell] = best, move
            cell += 1
    j = last[-1]
    for i in range(len(first) - 1, -1, -1):
        last[i] = j
        while moves[origins[i] + j] == 1:
            j -= 1
        first[i] = j
        if moves[origins[i] + j] == 2:
            j -= 1
    return band[-1]


@njit(cache=True)
def _halve(points: Array, times: int) -> Array:
    for _ in range(times):
        halved = np.empty((len(points) // 2, 3))
        for i in range(len(halved)):
            for axis in range(3):
                halved[i, axis] = (points[2 * i, axis] + points[2 * i + 1, axis]) / 2
        points = halved
    return points


@njit(cache=True)
def _fast_dtw(path: Array, reference: Array) -> float:
    coarsest = 0
    while len(path) >> coarsest >= 3 and len(reference) >> coarsest >= 3:
        coarsest += 1
    first, last, cost = np.empty(0, np.int64), np.empty(0, np.int64), 0.0
    for level in range(coarsest, -1, -1):
        x, y = _halve(path, level), _halve(reference, level)
        coarse_first, coarse_last = first, last
        first, last, cells = np.empty(len(x), np.int64), np.empty(len(x), np.int64), 0
        for i in range(len(x)):
            first[i], last[i] = 0, len(y) - 1
            if level < coarsest:
                # The coarser alignment, widened by one cell all round and doubled.
                first[i] = max(0, 2 * coarse_first[max(0, i // 2 - 1)] - 2)
                last[i] = min(last[i], 2 * coarse_last[min(i // 2 + 1, len(coarse_last) - 1)] + 3)
            cells += last[i] - first[i] + 1
        band, cell = np.empty(cells), 0
        for i in range(len(x)):
            for j in range(first[i], last[i] + 1):
                dx, dy, dz = x[i, 0] - y[j, 0], x[i, 1] - y[j, 1], x[i, 2] - y[j, 2]
                band[cell] = np.sqrt(dx * dx + dy * dy + dz * dz)
                cell += 1
        cost = _align(band, first, last)
    return cost
