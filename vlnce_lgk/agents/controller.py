"""Walks to points with forward steps and turns, from pose, depth and collisions alone."""

import math
from collections.abc import Generator, Iterator, Sequence
from typing import Literal

import numpy as np

from vlnce_lgk.agents.local_planner import plan_steps
from vlnce_lgk.agents.obstacle_memory import LEVEL, ObstacleMemory
from vlnce_lgk.geometry import Array, Pose, forward, heading_of, horizontal_length, wrap
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.settings import TaskSettings
from waypoint.base import VIEWS, Body, DepthCamera
from waypoint.freespace import free_space_finder

ControllerKind = Literal["default", "etpnav", "plain"]

REACHED = 0.5
"""A walk that ends within this many metres of its last target has reached it."""

_TRYOUT = np.radians([90, 60, 30, -30, -60, -90])
_MAX_BUMPS = 6
"""Blocked steps on one leg before the default controller gives it up."""
_CAUTION, _CAUTION_SLIDING = 12.0, 3.0
"""How many steps of detour it is worth not to graze an obstacle."""
_OTHER_STOREY = 2.0
_ASTRAY = 0.9
"""A leg that ends up this far above or below both its ends has taken stairs by mistake."""
_LOOK_AGAIN = 0.7
"""Metres of stairs between panoramas."""


def depth_rig(settings: TaskSettings) -> tuple[DepthCamera, Body]:
    """A task's depth camera and body, as waypoint predictors take them."""
    c = settings.depth
    camera = DepthCamera(c.width, c.height, c.hfov, c.mount_height, c.min_depth, c.max_depth)
    return camera, Body(settings.height, settings.radius)


def estimate_actions(pose: Pose, targets: Sequence[Array], settings: TaskSettings) -> int:
    """About how many actions a walk through `targets` takes if nothing is in the way."""
    position, heading, actions = pose.position, pose.heading, 0
    for target in targets:
        steps = round(float(horizontal_length(target - position)) / settings.step)
        if steps:
            bearing = float(heading_of(target - position))
            actions += steps + round(abs(wrap(bearing - heading)) / settings.turn)
            position, heading = target, bearing
    return actions


class Controller:
    """One episode's legs. Call `start`, then `act` with each observation until it returns None.

    `plain` turns once and walks straight. `etpnav` adds ETPNav's tryout where sliding is off. `default`
    remembers the obstacles in the panorama that each walk starts with, and each bump, and plans around them.
    """

    def __init__(self, settings: TaskSettings, kind: ControllerKind, rng: np.random.Generator) -> None:
        self.settings, self.kind, self.rng = settings, kind, rng
        self.sensing = Sensing.NOTHING
        """What the next observation must hold."""
        self.reached = False
        """Whether the last finished walk ended at its last target."""
        self.stuck = False
        """Whether a step in every direction was blocked. Later walks then end at once."""
        self._actions: Iterator[Action] = iter(())
        self._now: Observation
        self._memory = ObstacleMemory()

    def start(self, targets: Sequence[Array]) -> None:
        """Begin a walk through points (3,): visited nodes to pass, then the place to go."""
        self.reached = False
        self._actions = self._walk([np.asarray(target, dtype=np.float64) for target in targets])

    def act(self, observation: Observation) -> Action | None:
        """The next action, or None once the walk is over."""
        self._now = observation
        self.sensing = Sensing.NOTHING
        return next(self._actions, None)

    def _look(self) -> None:
        """Called only at set moments, so that a simulator that always renders gives the same walk."""
        if (depth := self._now.depth) is not None and len(depth) == VIEWS:
            self._memory.see(self._now.pose, free_space_finder(*depth_rig(self.settings))(depth))

    def _walk(self, targets: list[Array]) -> Iterator[Action]:
        if self.kind == "default":
            self._look()
        for number, target in enumerate(targets, 1):
            if self.kind == "default":
                yield from self._planned_leg(target, 0.15 if number == len(targets) else 0.4)
            else:
                yield from self._straight_leg(target)
            if self.kind == "default" and not self._near(target, 2 * REACHED):
                return
        self.reached = not targets or self._near(targets[-1], REACHED)

    def _near(self, target: Array, metres: float) -> bool:
        rise = abs(target[1] - self._now.pose.position[1])
        return self._distance(target) <= metres and rise < _OTHER_STOREY

    def _distance(self, target: Array) -> float:
        return float(horizontal_length(target - self._now.pose.position))

    def _face(self, heading: float) -> Iterator[Action]:
        turns = round(wrap(heading - self._now.pose.heading) / self.settings.turn)
        yield from [Action.TURN_LEFT if turns > 0 else Action.TURN_RIGHT] * abs(turns)

    def _advance(self, steps: int, until_collision: bool) -> Generator[Action, None, int]:
        """Walk ahead, and return how many steps are left, a blocked one included."""
        for taken in range(steps):
            yield Action.MOVE_FORWARD
            if until_collision and self._now.collided:
                return steps - taken
        return 0

    def _straight_leg(self, target: Array) -> Iterator[Action]:
        tryout = self.kind == "etpnav" and not self.settings.sliding
        steps = int(self._distance(target) / self.settings.step)
        yield from self._face(float(heading_of(target - self._now.pose.position)))
        left = yield from self._advance(steps, until_collision=tryout)
        if not left:
            return
        blocked = self._now.pose
        for angle in _TRYOUT * self.rng.choice([1, -1]):
            yield from self._face(blocked.heading + angle)
            yield Action.MOVE_FORWARD
            if not np.array_equal(self._now.pose.position, blocked.position):
                yield from self._face(blocked.heading)
                yield from self._advance(left, until_collision=True)
                return

    def _planned_leg(self, target: Array, tolerance: float) -> Iterator[Action]:
        step, sliding, bumps = self.settings.step, self.settings.sliding, 0
        low, high = sorted([self._now.pose.position[1], target[1]])
        route = self._plan(target, tolerance)
        for _ in range(2 * math.ceil(self._distance(target) / step) + 8):
            astray = not low - _ASTRAY < self._now.pose.position[1] < high + _ASTRAY
            if not route or astray or self.stuck or bumps == _MAX_BUMPS:
                return
            yield from self._face(route.pop(0))
            before = self._now.pose
            on_stairs = abs(target[1] - before.position[1]) > LEVEL
            look = on_stairs and not sliding and self._distance(self._memory.viewpoint) > _LOOK_AGAIN - step
            self.sensing = Sensing.DEPTH if look else Sensing.NOTHING
            yield Action.MOVE_FORWARD
            if look:
                self._look()
            collided, position = self._now.collided, self._now.pose.position
            # What is lost of a step points at the obstacle, with sliding or without.
            lost = before.position + step * forward(before.heading) - position
            if collided and (not sliding or horizontal_length(lost) > step / 2):
                bumps += 1
                self._memory.bump(position, float(heading_of(lost)))
                self.stuck = not (sliding or (yield from self._back_off()))
                if self._distance(target) <= REACHED:
                    return
            if collided:
                route = self._plan(target, tolerance)
            elif look and len(fresh := self._plan(target, tolerance)) >= len(route) - 2:
                # Steps this close are easily misread, so a look may bend the route but not end it.
                route = fresh

    def _back_off(self) -> Generator[Action, None, bool]:
        """Leave the obstacle that stopped the last step, and return whether that worked.

        Without sliding, Habitat stops a body exactly on the navmesh's edge, where rounding can block steps in
        free directions too. Each blocked step rounds anew, so all are tried, the way back first.
        """
        blocked = self._now.pose
        count = round(math.tau / self.settings.turn)
        for turns in range(count // 2, count // 2 + count):
            yield from self._face(blocked.heading + turns * self.settings.turn)
            yield Action.MOVE_FORWARD
            if self._distance(blocked.position) > 0.02:
                return True
        return False

    def _plan(self, target: Array, tolerance: float) -> list[float]:
        """The heading of each step to take."""
        settings, pose = self.settings, self._now.pose
        headings = pose.heading + settings.turn * np.arange(round(math.tau / settings.turn))
        seen, bumps = self._memory.between(pose.position, target)
        goal, moves = (target - pose.position)[::2], forward(headings)[:, ::2]
        caution = _CAUTION_SLIDING if settings.sliding else _CAUTION
        route = plan_steps(goal, seen, bumps, moves, settings.step, settings.radius, caution, tolerance)
        return headings[route].tolist()
