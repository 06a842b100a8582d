"""The worlds that a planner learns in. Each pairs an episode with a teacher, and scores validation runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from vlnce_lgk.agents.eyes import Eyes, load_predictor
from vlnce_lgk.agents.graph_agent import closest_views, view_directions
from vlnce_lgk.agents.mapper import Mapper
from vlnce_lgk.agents.planner_team import PlannerTeam
from vlnce_lgk.agents.policy import Policy
from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.agents.teachers import GraphTeacher, Teacher, continuous_teacher
from vlnce_lgk.errors import MissingDataError
from vlnce_lgk.geometry import heading_of
from vlnce_lgk.perception.store import FeatureStore
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.sim.base import Observation
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.continuous import require_scenes
from vlnce_lgk.tasks.dataset import Dataset, scene_of
from vlnce_lgk.tasks.discrete import load_boxes
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.graphs import NavGraph, load_graph
from vlnce_lgk.tasks.loading import load_dataset
from vlnce_lgk.tasks.metrics import Scores, score_path, score_walk
from vlnce_lgk.training.config import TrainConfig
from waypoint.learned import LearnedPredictor

Pupil = Callable[[Teacher], Policy]


def load_split(config: TrainConfig, split: str) -> Dataset[Any]:
    dataset = load_dataset(config.task, config.data, split, config.dataset_version)
    if isinstance(dataset.episodes[0], Episode):
        require_scenes(dataset.episodes)
    if not dataset.has_goals:
        raise MissingDataError(f"{dataset.file} has no goals, so it can neither train nor validate.")
    return dataset


class School(ABC):
    def __init__(self, config: TrainConfig, team: PlannerTeam) -> None:
        self.config, self.team = config, team
        self.graph = cache(partial(load_graph, config.data))

    @abstractmethod
    def enrol(
        self, episode: Any, pupil: Pupil, store: FeatureStore | None, rng: np.random.Generator | None
    ) -> tuple[Any, Mapper[Any, Any]]:
        """An episode's world, and an agent whose policy `pupil` makes from its teacher. `rng` augments."""

    @abstractmethod
    def score(self, world: Any) -> Scores:
        """The metrics of an episode that has ended."""

    def groups(self, episodes: Sequence[Any]) -> list[list[int]]:
        """Which episodes can be under way together."""
        return [list(range(len(episodes)))]


class GraphSchool(School):
    def __init__(self, config: TrainConfig, team: PlannerTeam) -> None:
        super().__init__(config, team)
        self.boxes = load_boxes(config.data) if config.task == "reverie" else None

    def enrol(
        self, episode: GraphEpisode, pupil: Pupil, store: FeatureStore | None, rng: np.random.Generator | None
    ) -> tuple[GraphWalk, Mapper[Any, Any]]:
        graph = self.graph(episode.scan)
        return GraphWalk(graph, episode), self.team.graph_agent(pupil(GraphTeacher(episode, graph)), store)

    def score(self, world: GraphWalk) -> Scores:
        return score_path(
            world.episode, world.viewpoints, world.graph, self.team.protocol, self.boxes, world.object_id
        )


@dataclass(frozen=True, kw_only=True)
class BorrowedEyes(Eyes):
    """Real candidates, with the features stored at the nearest graph node: no CLIP pass while training."""

    walk: Walk
    graph: NavGraph
    store: FeatureStore

    def __call__(self, observation: Observation) -> Sighting:
        sighting, simulator = super().__call__(observation), self.walk.simulator
        position = observation.pose.position
        floor = self.graph.positions - (0, simulator.settings.rgb.mount_height, 0)
        # The nearest in a straight line may lie behind a wall.
        near = np.square(floor - position).sum(axis=1).argsort()[:4]
        viewpoint = self.graph.viewpoints[near[simulator.navmesh.geodesics(floor[near], position).argmin()]]
        node, directions = self.store.get(scene_of(self.walk.episode), viewpoint), view_directions(self.store)
        headings = heading_of(sighting.candidates - position)
        views = closest_views(headings, np.zeros_like(headings), directions)
        return replace(
            sighting,
            candidate_views=views,
            view_directions=directions,
            views=node.views,
            fact_ids=node.fact_ids,
        )


class ContinuousSchool(School):
    def __init__(self, config: TrainConfig, team: PlannerTeam) -> None:
        super().__init__(config, team)
        settings, rollout = team.settings, config.rollout
        if rollout.sliding is not None:
            settings = replace(settings, sliding=rollout.sliding)
        if size := rollout.depth_size:
            settings = replace(settings, depth=replace(settings.depth, width=size, height=size))
        team.settings = settings
        self.simulator = make_simulator(config.sim, settings)
        self.predictor = load_predictor(settings, team.waypoints, config.device)

    def enrol(
        self, episode: Episode, pupil: Pupil, store: FeatureStore | None, rng: np.random.Generator | None
    ) -> tuple[Walk, Mapper[Any, Any]]:
        walk, team = Walk(self.simulator, episode, self.team.protocol.max_actions), self.team
        predictor = self.predictor
        if self.config.rollout.augment_waypoints and isinstance(predictor, LearnedPredictor):
            predictor = replace(predictor, augmentation=rng)
        eyes: Eyes
        if store:
            level = team.config.planner.conventions.level_candidates
            graph = self.graph(scene_of(episode))
            eyes = BorrowedEyes(predictor, None, level, walk=walk, graph=graph, store=store)
        else:
            eyes = replace(team.eyes, predictor=predictor)
        return walk, team.agent(pupil(continuous_teacher(walk)), eyes)

    def score(self, world: Walk) -> Scores:
        positions = [pose.position for pose in world.poses]
        return score_walk(world.episode, positions, world.stopped, self.simulator.navmesh, self.team.protocol)

    def groups(self, episodes: Sequence[Episode]) -> list[list[int]]:
        """A simulator holds one scene."""
        scenes = dict.fromkeys(episode.scene for episode in episodes)
        return [[i for i, episode in enumerate(episodes) if episode.scene == scene] for scene in scenes]
