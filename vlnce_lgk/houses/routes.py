"""Chooses routes on a house's graph, and walks them with a task's actions."""

import itertools
import math
from collections.abc import Iterator
from random import Random

import numpy as np

from vlnce_lgk.geometry import Array, Pose, forward, heading_of, horizontal_length, wrap
from vlnce_lgk.houses.survey import Survey
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.sim.base import Action
from vlnce_lgk.tasks.settings import TaskSettings

SHORTEST, LONGEST = 5.0, 20.0
"""Metres: the least from start to goal on the navmesh, and the most along the route."""

_DOORWAY_WEIGHT = 0.09
_STAIRS_WEIGHT = 3
"""Few pairs of nodes on different storeys are near enough to each other."""
_SLACK = 1.25
"""The most by which the graph may lengthen the navmesh's shortest way."""
_ARRIVED = 0.3


def _is_direct(survey: Survey, navmesh: NavMesh, path: list[int]) -> bool:
    """Whether the navmesh's shortest way takes the same doorways, so that teachers agree with the words."""
    corners = navmesh.path(survey.positions[path[0]], survey.positions[path[-1]])
    assert corners is not None
    way = np.linspace(corners[:-1], corners[1:], 16).reshape(-1, 3)
    doorways = survey.positions[[nodes[0] for _, nodes in survey.stretches(path)]]
    return bool((np.linalg.norm(way - doorways[:, None], axis=-1).min(1) < 1.1).all())


def shortest_routes(survey: Survey, navmesh: NavMesh, rng: Random, goals: list[int]) -> Iterator[list[int]]:
    """Endless routes, none repeated until all are used. Every room is about as likely to be the goal's."""
    nodes, starts = survey.house.nodes, survey.inner_nodes
    pairs, weights = [], []
    for goal in goals:
        sharing = sum(nodes[other].rooms == nodes[goal].rooms for other in goals)
        weight = _DOORWAY_WEIGHT if len(nodes[goal].rooms) == 2 else 1 / sharing
        geodesics = navmesh.geodesics(survey.positions[starts], survey.positions[goal])
        for start, geodesic in zip(starts, geodesics, strict=True):
            if geodesic >= SHORTEST and survey.graph.distances[start, goal] <= min(
                LONGEST, _SLACK * geodesic
            ):
                pairs.append((start, goal))
                climbs = abs(survey.positions[goal, 1] - survey.positions[start, 1]) > 1
                weights.append(weight * (_STAIRS_WEIGHT if climbs else 1))
    while True:
        for index in np.argsort([rng.expovariate(weight) for weight in weights]):
            if _is_direct(survey, navmesh, path := survey.graph.path(*pairs[index])):
                yield path


def detour(survey: Survey, rng: Random, path: list[int]) -> list[int]:
    """A clearly longer way between the same ends, through other rooms, or `path` if there is none."""
    options = []
    for via in itertools.chain.from_iterable(survey.doorways):
        other = survey.graph.path(path[0], via) + survey.graph.path(via, path[-1])[1:]
        if len(set(other)) == len(other) and 1.2 * survey.length(path) <= survey.length(other) <= LONGEST:
            rooms = [room for room, _ in survey.stretches(other)]
            if len(set(rooms)) == len(rooms) and rooms != [room for room, _ in survey.stretches(path)]:
                options.append(other)
    return rng.choice(options) if options else path


def follow(navmesh: NavMesh, settings: TaskSettings, start: Pose, nodes: Array) -> dict | None:
    """A gt record: actions that pass each of `nodes` (N, 3) without a collision. None if that fails."""
    position, heading = start.position, start.heading
    actions: list[Action] = []
    locations = [position]
    for node in nodes:
        while horizontal_length(node - position) > _ARRIVED:
            wanted = wrap(float(heading_of(node - position)) - heading) / settings.turn
            # Holding the heading a little longer than rounding would keeps the walk from zigzagging.
            first = 0 if abs(wanted) < 0.7 else round(wanted)
            side = int(math.copysign(1, wanted - first))
            for turns in (first, first + side, first - side):
                target = position + settings.step * forward(heading + turns * settings.turn)
                reached = navmesh.step(position, target, settings.sliding)
                if horizontal_length(reached - target) < 1e-5:
                    break
            else:
                return None
            actions += [Action.TURN_LEFT if turns > 0 else Action.TURN_RIGHT] * abs(turns)
            actions.append(Action.MOVE_FORWARD)
            position, heading = reached, heading + turns * settings.turn
            locations.append(position)
            if len(actions) >= settings.max_actions:
                return None
    return {
        "actions": [*actions, Action.STOP],
        "forward_steps": len(locations) - 1,
        "locations": np.round(locations, 4).tolist(),
    }
