"""The one scorer: an episode's metrics from its trajectory, as the official code defines them.

Rates are fractions and lengths are metres. A metric that does not exist is None, never infinite.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from vlnce_lgk.geometry import Array, horizontal_length
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.discrete import Boxes
from vlnce_lgk.tasks.dtw import exact_dtw, fast_dtw
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.graphs import NavGraph
from vlnce_lgk.tasks.protocols import SUCCESS_DISTANCE, Protocol, Warping

METRICS = ("ne", "osr", "sr", "spl", "tl", "ndtw", "sdtw", "rgs", "rgspl")

Scores = dict[str, float | None]
"""Metrics by name, and `unreachable: True` where no route joins the start or the end to the goal."""

_OFF_MESH = 1.0
"""How far beside the navmesh a walked position may lie and still be tried for oracle success."""


def without_repeats(positions: Array) -> Array:
    """Positions (N, 3) less those equal to the one before, which turns and blocked steps leave."""
    return positions[np.concatenate(([True], (positions[1:] != positions[:-1]).any(axis=1)))]


def ndtw(positions: Array, reference: Array, dtw: Warping = "fast") -> float:
    """Normalised DTW of walked positions (P, 3), start included, against the gt locations (R, 3)."""
    path = without_repeats(positions)
    cost = fast_dtw(path, reference) if dtw == "fast" else exact_dtw(cdist(path, reference))
    return _normalised(cost, len(reference))


def score_walk(
    episode: Episode, positions: ArrayLike, stopped: bool, navmesh: NavMesh, protocol: Protocol
) -> Scores:
    """Score positions (N, 3): the start, then one for each action. Empty if the episode has no goal."""
    goal = episode.goal
    if goal is None:
        return {}
    walked = np.asarray(positions, dtype=np.float64)
    if protocol.max_actions is not None and len(walked) > protocol.max_actions + 1:
        walked, stopped = walked[: protocol.max_actions + 1], False
    walked = without_repeats(walked)
    # Habitat's geodesics are asymmetric, so each is asked from the position to the goal.
    error = navmesh.geodesic(walked[-1], goal)
    passed = protocol.near(error)
    if not passed:
        # No route is shorter than the straight line, which rules out most positions without a search.
        close = walked[horizontal_length(walked - navmesh.snap(goal)) < SUCCESS_DISTANCE + _OFF_MESH]
        passed = len(close) > 0 and protocol.near(navmesh.geodesics(close, goal).min())
    return _scores(
        error=error,
        success=protocol.near(error) and (stopped or not protocol.stop_required),
        passed=passed,
        shortest=navmesh.geodesic(episode.start.position, goal),
        length=np.linalg.norm(np.diff(walked, axis=0), axis=1).sum(),
        fidelity=None if episode.locations is None else ndtw(walked, episode.locations, protocol.dtw),
    )


def score_path(
    episode: GraphEpisode,
    viewpoints: Sequence[str],
    graph: NavGraph,
    protocol: Protocol,
    boxes: Boxes | None = None,
    object_id: str | None = None,
) -> Scores:
    """Score the viewpoints walked, start included. REVERIE needs its `boxes`, and the object chosen."""
    nodes = [graph.index[viewpoint] for viewpoint, _ in groupby(viewpoints)]
    reference = [graph.index[viewpoint] for viewpoint in episode.path]
    to_goal = graph.distances[:, reference[-1]]
    if episode.object_id is None:
        arrived = [protocol.near(to_goal[node]) for node in nodes]
    elif boxes is None:
        raise ValueError("REVERIE's success is seeing the target, so scoring it needs the boxes.")
    else:
        arrived = [episode.object_id in boxes.get((episode.scan, viewpoint), ()) for viewpoint in viewpoints]
    shortest, length = to_goal[reference[0]], graph.distances[nodes[:-1], nodes[1:]].sum()
    scores = _scores(
        error=to_goal[nodes[-1]],
        success=arrived[-1],
        passed=any(arrived),
        shortest=shortest,
        length=length,
        fidelity=_normalised(exact_dtw(graph.distances[np.ix_(nodes, reference)]), len(reference)),
    )
    if episode.object_id is not None:
        grounded = float(object_id == episode.object_id)
        scores |= {"rgs": grounded, "rgspl": grounded * _efficiency(shortest, length)}
    return scores


def columns(rows: Iterable[Mapping[str, Any]]) -> dict[str, list[float]]:
    """Each metric's values, from the episodes that have it."""
    rows = list(rows)
    values = {name: [row[name] for row in rows if row.get(name) is not None] for name in METRICS}
    return {name: column for name, column in values.items() if column}


def means(rows: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """Each metric's mean, which does not depend on the episodes' order."""
    return {name: math.fsum(column) / len(column) for name, column in columns(rows).items()}


def _normalised(cost: float, reference_length: int) -> float:
    return math.exp(-cost / (SUCCESS_DISTANCE * reference_length))


def _efficiency(shortest: float, length: float) -> float:
    if math.isinf(shortest):
        return 0.0
    return float(shortest / length) if length > shortest else 1.0


def _scores(
    *, error: float, success: bool, passed: bool, shortest: float, length: float, fidelity: float | None
) -> Scores:
    scores: Scores = {
        "ne": float(error) if math.isfinite(error) else None,
        "osr": float(passed),
        "sr": float(success),
        "spl": float(success) * _efficiency(shortest, length),
        "tl": float(length),
        "ndtw": fidelity,
        "sdtw": None if fidelity is None else float(success) * fidelity,
    }
    if math.isinf(error) or math.isinf(shortest):
        scores["unreachable"] = True
    return scores
