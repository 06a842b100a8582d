"""95% intervals of means over episodes.

The instructions of one route succeed and fail together, so routes, not episodes, count as independent.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

Interval = tuple[float, float]

_RATES = ("sr", "osr", "rgs")
_RANGES = {"ne": (0.0, math.inf), "tl": (0.0, math.inf)}


def _spread(values: Sequence[float], routes: Sequence[str]) -> tuple[float, float, int]:
    """The mean, its cluster-robust standard error, and the number of routes."""
    mean = math.fsum(values) / len(values)
    totals = np.bincount(np.unique(routes, return_inverse=True)[1], np.subtract(values, mean))
    count = len(totals)
    return mean, math.sqrt(math.fsum(totals**2) * count / max(count - 1, 1)) / len(values), count


def mean_interval(values: Sequence[float], routes: Sequence[str]) -> Interval | None:
    """Student's interval. One route alone has none."""
    mean, error, count = _spread(values, routes)
    if count < 2:
        return None
    half = float(stdtrit(count - 1, 0.975)) * error
    return mean - half, mean + half


def rate_interval(values: Sequence[float], routes: Sequence[str]) -> Interval:
    """Wilson's interval at the effective sample size, which has a width even if all succeed or all fail."""
    rate, error, count = _spread(values, routes)
    size = min(rate * (1 - rate) / error**2, len(values)) if error > 1e-12 else count
    weight = 1.959964**2 / size
    half = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    low, high = ((rate + weight / 2 + side * half) / (1 + weight) for side in (-1, 1))
    return max(0.0, min(low, rate)), min(1.0, max(high, rate))


def metric_interval(name: str, values: Sequence[float], routes: Sequence[str]) -> Interval | None:
    """The interval that suits a metric, within the metric's range."""
    if name in _RATES:
        return rate_interval(values, routes)
    found = mean_interval(values, routes)
    least, most = _RANGES.get(name, (0.0, 1.0))
    return found and (max(least, found[0]), min(most, found[1]))
