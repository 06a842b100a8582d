"""Aligns an instruction's steps with a walk, one leg at a time, as a hidden Markov model does.

Scores are log-odds. A walk's `progress[j]` says how well it is explained if j steps are done at its end.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vlnce_lgk.agents.zero_shot.steps import DOORWAY, Kind, Step, is_room
from vlnce_lgk.geometry import Array, heading_of, wrap

_METRES: dict[Kind, float] = {
    "turn": 0.3,
    "climb": 3.0,
    "enter": 1.5,
    "cross": 1.5,
    "leave": 1.0,
    "door": 1.2,
    "pass": 1.2,
    "approach": 1.5,
}
"""How far each kind of step usually leads."""

_ROOM_LEVEL, _THING_LEVEL = 2.7, 1.8  # the look at which the odds are even
_ROOM_SLOPE, _THING_SLOPE = 3.0, 1.5
_BOUND = 3.0  # on any one piece of evidence, so that a walk survives what CLIP misses
_FIRST_TURN, _LATER_TURN = 5.0, 1.5  # the first is from a known heading; others depend on the waypoints
_DOOR, _DETAIL = 0.3, 0.3  # weights of a doorway ahead, and of things that describe a landmark
_GLIMPSE = 0.6  # weight of the view towards a ghost, against a panorama taken there
_PACE = 0.5  # cost of each metre by which a leg differs from its steps' usual length
_BEND = 1.0  # cost of a right angle that no step asks for
_ASTRAY = 0.5  # weight of not being in the room that the steps have led into
_FAR = 1.0  # cost of each metre of open floor before a thing that should be reached
_HOPE = 0.5  # expected gain of each step still to do
_IMPOSSIBLE = -1e3


@dataclass(frozen=True, eq=False)
class Panorama:
    view_headings: Array
    """(V,)"""
    looks: Array
    """(V, phrases)"""
    clearances: Array
    """(V,) metres of open floor in the middle of each view."""


@dataclass(frozen=True, eq=False)
class Walked:
    """A walk from the start to a visited node."""

    position: Array
    heading: float
    """On arrival."""
    panorama: Panorama
    progress: Array
    """(steps + 1,)"""


class _Odds(NamedTuple):
    """For each phrase, that it is in a relation to a place."""

    around: Array
    left: Array
    right: Array
    ahead: Array
    beside: Array


class Route:
    """One instruction's steps, and the phrases to look for."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        named = [phrase for step in steps for phrase in (step.landmark, *step.details) if phrase]
        self.phrases = list(dict.fromkeys([DOORWAY, *named]))
        self._column = {phrase: column for column, phrase in enumerate(self.phrases)}
        self._is_room = np.array([is_room(phrase) for phrase in self.phrases])
        # These have an item for each count of steps done.
        self._metres = np.cumsum([0, *(_METRES[step.kind] for step in steps)])
        self._turns = np.cumsum([0, *(step.kind == "turn" and step.amount != 0 for step in steps)])
        self._rooms: list[int | None] = [None]
        for step in steps:
            if step.kind in ("enter", "cross") and is_room(step.landmark):
                self._rooms.append(self._column[step.landmark])
            else:
                moves_on = step.kind in ("enter", "leave", "climb", "door") or is_room(step.landmark)
                self._rooms.append(None if moves_on else self._rooms[-1])

    def begin(self, position: Array, heading: float, panorama: Panorama) -> Walked:
        return Walked(position, heading, panorama, np.array([0.0] + [_IMPOSSIBLE] * len(self.steps)))

    def extend(self, walked: Walked, position: Array, panorama: Panorama) -> Walked:
        """The walk with one more leg, to a visited node."""
        heading = float(heading_of(position - walked.position))
        return Walked(position, heading, panorama, self.advance(walked, position, panorama))

    def promise(self, progress: Array) -> float:
        """The score that a walk may hope for once its remaining steps are done."""
        return float(np.logaddexp.reduce(progress + _HOPE * np.arange(len(self.steps), -1, -1)))

    def advance(self, walked: Walked, position: Array, panorama: Panorama | None = None) -> Array:
        """The progress after a leg on which any number of steps may get done. A ghost has no panorama."""
        offset = position - walked.position
        heading, length = float(heading_of(offset)), float(np.linalg.norm(offset))
        turn = wrap(heading - walked.heading)
        before = self._odds(walked.panorama, heading)
        after = self._odds(panorama, heading) if panorama else _Odds._make([_GLIMPSE * before.ahead] * 5)
        fits = [self._fit(index, turn, offset[1], before, after) for index in range(len(self.steps))]
        gains = np.cumsum([0, *fits])
        # From i steps done (rows) to j (columns). No step is undone, and a finished walk goes no further.
        moves = gains - gains[:, None]
        moves -= _PACE * np.abs(self._metres - self._metres[:, None] - length)
        moves -= _BEND * (1 - math.cos(turn)) * (self._turns == self._turns[:, None])
        moves[np.tril_indices_from(moves, -1)] = moves[-1] = -np.inf
        astray = np.array([0.0 if room is None else min(after.around[room], 0.0) for room in self._rooms])
        return np.logaddexp.reduce(walked.progress[:, None] + moves, axis=0) + _ASTRAY * astray

    def _odds(self, panorama: Panorama, heading: float) -> _Odds:
        looks, turns = panorama.looks, panorama.view_headings - heading
        levels = np.where(self._is_room, _ROOM_LEVEL, _THING_LEVEL)
        slopes = np.where(self._is_room, _ROOM_SLOPE, _THING_SLOPE)

        def odds(views: Array) -> Array:
            # Views overlap, so what is really there shows in about three.
            return _BOUND * np.tanh(slopes * (np.sort(views, axis=0)[-3:].mean(axis=0) - levels) / _BOUND)

        towards = (2 * looks + np.roll(looks, 1, axis=0) + np.roll(looks, -1, axis=0)).argmax(axis=0)
        return _Odds(
            around=(around := odds(looks)),
            left=odds(looks[np.sin(turns) > 0.3]),
            right=odds(looks[np.sin(turns) < -0.3]),
            ahead=odds(looks[None, np.cos(turns).argmax()]),
            beside=around - _FAR * panorama.clearances[towards] * ~self._is_room,
        )

    def _fit(self, index: int, turn: float, rise: float, before: _Odds, after: _Odds) -> float:
        """The odds that a leg does one step."""
        step = self.steps[index]
        if step.kind == "turn":
            return (_LATER_TURN if index else _FIRST_TURN) * (math.cos(turn - step.amount) - 0.7)
        if step.kind == "climb":
            return _BOUND * float(np.clip(2 * step.amount * rise - 0.5, -1, 1))
        details = [self._column[phrase] for phrase in step.details]
        fit = _DETAIL * np.maximum(before.around, after.around)[details].sum()
        if step.kind in ("door", "enter", "leave"):
            fit += _DOOR * before.ahead[self._column[DOORWAY]]
        if not step.landmark or step.kind == "door":
            return fit
        column = self._column[step.landmark]
        if step.kind == "leave":
            return fit + (min(before.around[column], 0) - after.around[column]) / 2
        if step.kind in ("pass", "cross"):
            side = "left" if step.amount > 0 else "right" if step.amount < 0 else "around"
            return fit + max(getattr(end, side)[column] for end in (before, after))
        return fit + after.beside[column]
