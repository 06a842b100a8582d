"""What every benchmark returns, and how it times."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float | None = None


def race(*contenders: Callable[[], object], rounds: int = 5) -> list[float]:
    """Median seconds of each, after a warm-up. They take turns, so drift favours none of them."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, taken in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]
