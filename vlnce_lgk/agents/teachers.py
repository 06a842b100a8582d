"""The only code on an agent's side that knows the goal: for training, and for the `oracle` agent."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from vlnce_lgk.agents.controller import REACHED, ControllerKind
from vlnce_lgk.agents.policy import Choice, Policy, Question
from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.errors import MissingDataError
from vlnce_lgk.geometry import Array, horizontal_length
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.planner.topomap import STOP, Ghost, TopoMap
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.graphs import NavGraph
from vlnce_lgk.tasks.settings import TaskSettings

STOP_DISTANCE = 1.5
SUBGOAL_DISTANCE = 3.0
DETOUR, BLOCKED = 0.5, 2.0
"""A ghost behind a longer detour than `DETOUR` metres counts as `BLOCKED` metres further from the goal."""


class Teacher(Policy, ABC):
    @abstractmethod
    def answer(self, question: Question) -> Choice:
        """The right choice. Its stop score is minus the distance to the goal."""

    @classmethod
    def choose(cls, policies: Sequence[Self], questions: Sequence[Question]) -> list[Choice]:
        return [policy.answer(question) for policy, question in zip(policies, questions, strict=True)]


def _cheapest_ghost(topomap: TopoMap, costs: Array) -> int:
    return topomap.first_ghost + int(costs.argmin()) if np.isfinite(costs).any() else STOP


class GoalTeacher(Teacher):
    """ETPNav's `spl` teacher: the ghost nearest the goal, judged where the walk to it would end.

    That walk is straight, as in ETPNav, unless the controller makes `detours`.
    """

    def __init__(self, episode: Episode, navmesh: NavMesh, settings: TaskSettings, detours: bool) -> None:
        if episode.goal is None:
            raise MissingDataError(f"Episode {episode.id} has no goal, which the teacher needs.")
        self.goal, self.navmesh, self.settings, self.detours = episode.goal, navmesh, settings, detours
        self._ends: dict[Ghost, tuple[Array, float]] = {}

    def answer(self, question: Question) -> Choice:
        topomap, position = question.topomap, question.sighting.pose.position
        # Before any STOP: a pupil may walk on, and these ghosts stay on its map.
        for ghost in topomap.ghosts:
            if ghost.observers[-1] == topomap.current:
                self._ends[ghost] = self._walk(position, ghost.position)
        distance = self.navmesh.geodesic(position, self.goal)
        subgoal = self.subgoal(position)
        if (subgoal is self.goal and distance < STOP_DISTANCE) or not topomap.ghosts:
            return Choice(STOP, -distance)
        ends, penalties = zip(*(self._ends[ghost] for ghost in topomap.ghosts), strict=True)
        costs = self.navmesh.geodesics(np.array(ends), subgoal) + penalties
        return Choice(_cheapest_ghost(topomap, costs), -distance)

    def subgoal(self, position: Array) -> Array:
        return self.goal

    def _walk(self, position: Array, target: Array) -> tuple[Array, float]:
        """Where a walk ends, and the metres that are held against it for ending in an obstacle."""
        length = float(horizontal_length(target - position))
        if self.detours:
            end = self.navmesh.snap(target)
            around = self.navmesh.geodesic(position, end) - np.linalg.norm(end - position)
            if horizontal_length(end - target) < REACHED and around < DETOUR:
                return end, 0.0
        stride = (target - position) * (1, 0, 1) * self.settings.step / max(length, 1e-9)
        for _ in range(math.floor(length / self.settings.step)):
            position = self.navmesh.step(position, position + stride, self.settings.sliding)
        return position, BLOCKED if self.detours else 0.0


class PathTeacher(GoalTeacher):
    """ETPNav's `ndtw` teacher, for routes that are not shortest paths: it heads for a subgoal on them."""

    def __init__(self, episode: Episode, navmesh: NavMesh, settings: TaskSettings, detours: bool) -> None:
        super().__init__(episode, navmesh, settings, detours)
        if episode.locations is None:
            raise MissingDataError(f"Episode {episode.id} has no gt path, which the teacher needs.")
        self.locations, self.progress = episode.locations, 0

    def subgoal(self, position: Array) -> Array:
        """The end of the first run of gt locations within reach, from the last subgoal on."""
        near = self.navmesh.geodesics(self.locations[self.progress :], position) <= SUBGOAL_DISTANCE
        if near.any():
            first = int(near.argmax())
            self.progress += first + int(np.append(near[first:], False).argmin()) - 1
        return self.goal if self.progress == len(self.locations) - 1 else self.locations[self.progress]


def continuous_teacher(walk: Walk, controller: ControllerKind = "default") -> Teacher:
    """R2R-CE's routes are shortest paths; RxR-CE's need not be."""
    simulator = walk.simulator
    simulator.load(walk.episode.scene)
    kind = PathTeacher if simulator.settings.task == "rxr-ce" else GoalTeacher
    return kind(walk.episode, simulator.navmesh, simulator.settings, controller == "default")


class GraphTeacher(Teacher):
    """Follows the annotated path; once off it, DUET's pseudo-interactive demonstrator."""

    def __init__(self, episode: GraphEpisode, graph: NavGraph) -> None:
        self.graph, self.object_id = graph, episode.object_id
        self.path = [graph.index[viewpoint] for viewpoint in episode.path]

    def answer(self, question: Question) -> Choice:
        topomap, distances, goal = question.topomap, self.graph.distances, self.path[-1]
        nodes = np.square(topomap.positions[:, None] - self.graph.positions).sum(axis=2).argmin(axis=1)
        visited, ghosts = nodes[: len(topomap.nodes)].tolist(), nodes[len(topomap.nodes) :]
        ahead = self.path[len(visited) : len(visited) + 1] if visited == self.path[: len(visited)] else []
        if ahead and ahead[0] in ghosts:
            entry = topomap.first_ghost + ghosts.tolist().index(ahead[0])
        elif visited[-1] == goal:
            entry = STOP
        else:
            entry = _cheapest_ghost(topomap, distances[visited[-1], ghosts] + distances[ghosts, goal])
        return Choice(entry, -float(distances[visited[-1], goal]), self.object_id)
