"""One decision's inputs as arrays: a sighting and a map, seen from the agent's pose."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.geometry import Array, Pose, angle_features, elevation_of, heading_of
from vlnce_lgk.perception.nodes import Objects
from vlnce_lgk.planner.config import Conventions, PlannerConfig
from vlnce_lgk.planner.topomap import STOP, TopoMap

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]

VIEW, CANDIDATE, OBJECT = range(3)
MAX_STEP = 99
_HOPS_UNIT = 10


@dataclass(frozen=True, eq=False)
class Sighting:
    """What an agent makes of one panorama, in a continuous world or on a graph."""

    pose: Pose
    candidates: Array
    """(C, 3) world positions."""
    candidate_views: Integers
    """(C,) the view that shows each."""
    view_directions: Array
    """(V, 2) world heading and elevation."""
    views: Floats | None = None
    """(V, F) image features."""
    fact_ids: Integers | None = None
    """(V, 5, 5) the facts matched to each region."""
    depths: Floats | None = None
    """(V, 128) pooled depth features."""
    objects: Objects | None = None


@dataclass(frozen=True, eq=False)
class Situation:
    """P panorama tokens (candidates, the other views, objects), Q knowledge tokens and M map entries."""

    token_views: Integers
    """(P - objects,) the view behind each token."""
    features: Floats
    """(P, F)"""
    depths: Floats
    """(P, 128), or (P, 0)"""
    locations: Floats
    """(P, 4), or (P, 7) with box sizes"""
    kinds: Integers
    """(P,) VIEW, CANDIDATE or OBJECT"""
    fact_ids: Integers
    """(Q, facts a token)"""
    fact_locations: Floats
    """(Q, 4)"""
    rows: list[list[int]]
    """The memory rows of each entry."""
    steps: Integers
    """(M,) visit numbers; 0 for STOP and ghosts"""
    positions: Floats
    """(M, 7)"""
    distances: Floats
    """(M, M)"""
    local_positions: Floats
    """(1 + P, 14), STOP first"""
    local_to_map: Floats
    """(M, 1 + P) turns local scores into scores of entries."""
    candidate_entries: list[int]


def situate(sighting: Sighting, topomap: TopoMap, entries: list[int], config: PlannerConfig) -> Situation:
    """`entries` is what `topomap.visit` returned for the sighting's candidates."""
    pose, count = sighting.pose, len(sighting.candidates)
    view_count = len(sighting.view_directions)
    plain = np.ones(view_count, dtype=bool)
    plain[sighting.candidate_views] = False
    token_views = np.concatenate([sighting.candidate_views, np.flatnonzero(plain)])
    offsets = sighting.candidates - pose.position
    directions = sighting.view_directions[token_views]
    directions[:count, 0], directions[:count, 1] = heading_of(offsets), elevation_of(offsets)
    kinds = np.where(np.arange(len(token_views)) < count, CANDIDATE, VIEW)
    features = _rows(sighting.views if config.view_features else None, token_views)
    sizes = np.ones((len(token_views), 2))
    if config.grounding and (objects := sighting.objects):
        features = np.vstack([features, objects.features])
        directions = np.vstack([directions, objects.directions])
        sizes = np.vstack([sizes, objects.sizes])
        kinds = np.concatenate([kinds, np.full(len(objects.ids), OBJECT)])
    locations = _relative(directions, pose)
    if config.boxes:
        locations = np.hstack([locations, sizes, sizes.prod(axis=1, keepdims=True)])

    fact_ids: Integers = np.zeros((0, config.facts_per_token), dtype=np.int64)
    fact_locations: Floats = np.zeros((0, 4))
    if config.knowledge and sighting.fact_ids is not None:
        fact_ids = sighting.fact_ids.reshape(-1, config.facts_per_token)
        fact_locations = _relative(sighting.view_directions, pose).repeat(len(fact_ids) // view_count, axis=0)

    metres, hops = topomap.distances()
    positions = _positions(topomap.positions, metres[topomap.current], hops, pose, config.conventions)
    distances = np.zeros((len(positions), len(positions)))
    distances[1:, 1:] = metres / config.conventions.pair_distance_unit
    steps = np.zeros(len(positions), dtype=np.int64)
    steps[1 : topomap.first_ghost] = np.arange(1, topomap.first_ghost).clip(max=MAX_STEP)
    local_positions = np.zeros((1 + len(kinds), 14))
    local_positions[:, :7] = positions[1]
    local_positions[1 : 1 + count, 7:] = positions[np.maximum(entries, STOP).astype(np.int64)]
    return Situation(
        token_views=token_views,
        features=features,
        depths=_rows(sighting.depths if config.depth_features else None, token_views),
        locations=locations,
        kinds=kinds,
        fact_ids=fact_ids,
        fact_locations=fact_locations,
        rows=[list(rows) for rows in topomap.rows],
        steps=steps,
        positions=positions,
        distances=distances,
        local_positions=local_positions,
        local_to_map=_local_to_map(topomap, entries, len(kinds)),
        candidate_entries=entries,
    )


def _rows(table: Floats | None, views: Integers) -> Floats:
    return np.zeros((len(views), 0)) if table is None else table[views]


def _relative(directions: Floats, pose: Pose) -> Array:
    return angle_features(directions[:, 0] - pose.heading, directions[:, 1] - pose.tilt)


def _positions(points: Array, along: Array, hops: Array, pose: Pose, conventions: Conventions) -> Array:
    """(1 + N, 7), STOP first: angle features, straight distance, distance along the map, hops."""
    offsets = points - pose.position
    straight = np.linalg.norm(offsets, axis=1)
    directions = np.stack([heading_of(offsets), elevation_of(offsets)], axis=1)
    if not conventions.own_bearing_is_north:
        directions[straight == 0] = pose.heading, pose.tilt
    if conventions.elevation_from_z:
        directions[:, 1] = np.arcsin(offsets[:, 2] / straight.clip(1e-8))
    features = np.zeros((1 + len(points), 7))
    features[STOP, [1, 3]] = 1
    features[1:, :4] = _relative(directions, pose)
    features[1:, 4] = straight / conventions.distance_unit
    features[1:, 5] = along / conventions.distance_unit
    features[1:, 6] = (hops + conventions.hops_count_nodes) / _HOPS_UNIT
    return features


def _local_to_map(topomap: TopoMap, entries: list[int], tokens: int) -> Array:
    """DUET's conversion. A ghost in sight takes its candidates' mean; others, the sum of the ways back."""
    matrix = np.zeros((topomap.first_ghost + len(topomap.ghosts), 1 + tokens))
    matrix[STOP, STOP] = 1
    back = np.zeros(1 + tokens)
    for token, entry in enumerate(entries, 1):
        if entry >= topomap.first_ghost:
            matrix[entry, token] = 1 / entries.count(entry)
        elif STOP < entry <= topomap.current:
            back[token] = 1
    ghosts = matrix[topomap.first_ghost :]
    ghosts[~ghosts.any(axis=1)] = back
    return matrix
