"""The one rollout loop, for continuous and discrete worlds, for training and evaluation."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Protocol, TypeVar

from vlnce_lgk.agents.base import Actor
from vlnce_lgk.errors import UserError
from vlnce_lgk.sim.base import Action, Observation, Sensing, Simulator
from vlnce_lgk.tasks.episodes import Episode


class World(Protocol):
    """One episode under way."""

    @property
    def done(self) -> bool: ...

    def observe(self, sensing: Sensing) -> Any: ...

    def step(self, action: Any) -> None: ...


class Walk:
    """A continuous episode under way. Walks in one scene share a simulator at no cost."""

    def __init__(self, simulator: Simulator, episode: Episode, max_actions: int | None) -> None:
        self.simulator, self.episode, self.max_actions = simulator, episode, max_actions
        self.poses = [episode.start]
        """The start, then the pose after each action."""
        self.actions: list[Action] = []
        self.collisions: list[bool] = []
        """For each action, whether it was a step that fell short."""

    @property
    def stopped(self) -> bool:
        return self.actions[-1:] == [Action.STOP]

    @property
    def done(self) -> bool:
        return self.stopped or len(self.actions) == self.max_actions

    def observe(self, sensing: Sensing) -> Observation:
        self.simulator.load(self.episode.scene)
        return self.simulator.observe(self.poses[-1], sensing, collided=any(self.collisions[-1:]))

    def step(self, action: Action) -> None:
        self.simulator.load(self.episode.scene)
        pose, collided = self.simulator.step(self.poses[-1], Action(action))
        self.poses.append(pose)
        self.actions.append(Action(action))
        self.collisions.append(collided)


WorldT = TypeVar("WorldT", bound=World)
ActorT = TypeVar("ActorT", bound=Actor[Any, Any])


def rollout(pairs: Iterable[tuple[WorldT, ActorT]], batch: int = 1) -> Iterator[tuple[WorldT, ActorT]]:
    """Run up to `batch` episodes at once, and yield each as it ends. The actors are of one class, and reset.

    Each actor walks on its own until it needs a decision. The decisions are then made together.
    """
    waiting = iter(pairs)
    active: list[tuple[WorldT, ActorT]] = []
    while active := [*active, *islice(waiting, batch - len(active))]:
        actors = [actor for _, actor in active]
        observations = [world.observe(actor.sensing) for world, actor in active]
        actions = actors[0].act_together(actors, observations)
        for (world, actor), action in zip(list(active), actions, strict=True):
            if action is None:
                raise UserError(
                    f"{type(actor).__name__}.act returned None, though it had the images it asked for."
                )
            while action is not None:
                world.step(action)
                action = None if world.done or actor.deciding else actor.go_on(world.observe(actor.sensing))
            if world.done:
                active.remove((world, actor))
                yield world, actor
