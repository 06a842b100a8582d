"""Each step's examples. They depend on the seed and the step alone, so no data state is ever stored."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from vlnce_lgk.agents.network_policy import NetworkPolicy
from vlnce_lgk.agents.rollout import rollout
from vlnce_lgk.tasks.dataset import AnyEpisode, scene_of
from vlnce_lgk.tasks.metrics import Scores
from vlnce_lgk.training.imitation import Imitator, Trace
from vlnce_lgk.training.schools import School

SCENE_RUN = 4
"""Continuous episodes come in runs of this many from one scene, since changing the scene is slow."""


class Lessons:
    def __init__(self, school: School, episodes: Sequence[AnyEpisode]) -> None:
        self.school, self.config, self.episodes, self.stores = (
            school,
            school.config,
            episodes,
            school.team.stores,
        )
        self._order = lru_cache(2)(self._shuffle)

    def gather(self, step: int, slots: Sequence[int]) -> list[tuple[Trace, np.random.Generator]]:
        """Roll out some places of a step's batch. Each trace comes with its own random generator."""
        config, rules = self.config, self.config.rollout
        numbers = [divmod(step * config.batch + slot, len(self.episodes)) for slot in slots]
        episodes = [self.episodes[self._order(epoch)[place]] for epoch, place in numbers]
        obedience = rules.teacher_ratio ** (step // rules.teacher_interval + 1)
        gathered = []
        for group in self.school.groups(episodes):
            pairs, extras = [], []
            for i in group:
                rng = np.random.default_rng([config.seed, step, slots[i]])
                forced = bool(config.pretraining) or slots[i] < rules.forced_share * config.batch
                pupil = partial(
                    Imitator,
                    self.school.team.brain,
                    obedience=1.0 if forced else obedience,
                    weight=rules.forced_weight if forced and not config.pretraining else 1.0,
                    mirrored=rng.random() < rules.mirror,
                )
                store = self.stores[rng.integers(len(self.stores))] if self.stores else None
                world, agent = self.school.enrol(episodes[i], pupil, store, rng)
                agent.reset(episodes[i].instruction, int(rng.integers(2**32)))
                pairs.append((world, agent))
                extras.append((store, rng))
            for _ in rollout(pairs, len(pairs)):
                pass
            for (world, agent), (store, rng) in zip(pairs, extras, strict=True):
                assert isinstance(agent.policy, Imitator)
                trace = agent.policy.trace
                if "mrc" in config.pretraining and store:
                    trace.soft_labels = store.get(world.episode.scan, world.viewpoints[-1]).soft_labels
                gathered.append((trace, rng))
        return gathered

    def examine(self, episodes: Sequence[AnyEpisode]) -> list[Scores]:
        """Run the planner as `eval` does, and score it."""
        school, store = self.school, self.stores[0] if self.stores else None

        def start(episode: AnyEpisode) -> tuple[Any, Any]:
            world, agent = school.enrol(episode, lambda _: NetworkPolicy(school.team.brain), store, None)
            agent.reset(episode.instruction)
            return world, agent

        return [
            school.score(world)
            for group in school.groups(episodes)
            for world, _ in rollout((start(episodes[i]) for i in group), self.config.batch)
        ]

    def _shuffle(self, epoch: int) -> list[int]:
        rng = np.random.default_rng([self.config.seed, epoch])
        order = rng.permutation(len(self.episodes)).tolist()
        if self.school.team.on_graph:
            return order
        by_scene = defaultdict(list)
        for index in order:
            by_scene[scene_of(self.episodes[index])].append(index)
        runs = [each[i : i + SCENE_RUN] for each in by_scene.values() for i in range(0, len(each), SCENE_RUN)]
        return [index for run in rng.permutation(len(runs)) for index in runs[run]]
