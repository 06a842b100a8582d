"""What an instruction may say about a route, and what it must say to leave no other way open.

A route is cut into legs, one for each room. A leg that ends in a doorway comes with cues, each of which rules
out some of the room's other doorways. An instruction says enough of them to rule out all.
"""

import itertools
import math
from dataclasses import dataclass, field
from random import Random
from typing import Literal

import numpy as np

from vlnce_lgk.geometry import forward, heading_of, wrap
from vlnce_lgk.houses.survey import Survey
from vlnce_lgk.houses.truth import STAIRS

CueName = Literal["turn", "count", "room", "beside", "holds"]
"""Which way to turn; which door along a hallway; the next room's kind; a piece by the door; one behind it."""

_CLEAR_ANGLE = math.radians(30)
_ORDINALS = ("first", "second", "third", "fourth")


@dataclass(frozen=True)
class Cue:
    words: list[str]
    """Ways of saying it."""
    fits: frozenset[int] = frozenset()
    """The wrong doorways that it fits too."""


@dataclass(frozen=True)
class Leg:
    room: int
    nodes: list[int]
    passes: list[tuple[int, str]]
    """Pieces on the way, with "left", "right" or "over"."""
    rivals: frozenset[int] = frozenset()
    """The doorways that could be taken by mistake."""
    cues: dict[CueName, Cue] = field(default_factory=dict)
    hall_turn: str = ""
    """The turn into the line of a hallway, from which its doors are counted."""


def turn_name(angle: float) -> str:
    """A turn of this many radians to the left: "straight", "slightly left", "right", "around"..."""
    side, degrees = "left" if angle > 0 else "right", abs(math.degrees(angle))
    return (
        "straight"
        if degrees < 22
        else f"slightly {side}"
        if degrees < 50
        else side
        if degrees < 140
        else "around"
    )


def _through(survey: Survey, doorway: int, into: int) -> float:
    """The heading of someone who walks through a doorway into a room."""
    node = survey.house.nodes[doorway]
    assert node.through is not None
    return node.through if into == node.rooms[1] else wrap(node.through + math.pi)


def _count(survey: Survey, room: int, nodes: list[int], heading: float) -> tuple[Cue, str] | None:
    """As in "second door on your left", with the turn that starts the count."""
    size = np.subtract(*survey.house.rooms[room].box[::-1])
    axis = survey.house.in_world(np.eye(3)[0 if size[0] > size[2] else 2])
    axis = axis * math.copysign(1, axis @ (survey.positions[nodes[-1]] - survey.positions[nodes[0]]))
    sides, ahead = {}, {}
    for doorway in survey.doorways[room]:
        beyond = survey.beyond(doorway, room)
        if doorway != nodes[0] and survey.kind(beyond) != STAIRS:
            sides[doorway] = np.cross(axis, forward(_through(survey, doorway, beyond)))[1] > 0
            ahead[doorway] = axis @ (survey.positions[doorway] - survey.positions[nodes[0]])
    if nodes[-1] not in sides:
        return None
    row = sorted(ahead[other] for other in sides if sides[other] == sides[nodes[-1]] and ahead[other] > -0.7)
    place = row.index(ahead[nodes[-1]]) if ahead[nodes[-1]] > 1.5 else len(_ORDINALS)
    turn = turn_name(wrap(float(heading_of(axis)) - heading))
    # A door that is level with the start may or may not be counted.
    if place >= len(_ORDINALS) or row[0] < 0.9:
        return None
    ordinals = [_ORDINALS[place], *(["last"] if 0 < place == len(row) - 1 else [])]
    side = "left" if sides[nodes[-1]] else "right"
    return Cue([f"{ordinal} (door|door|doorway) on (your|the) {side}" for ordinal in ordinals]), turn


def _sight_cues(survey: Survey, room: int, nodes: list[int], rivals: frozenset[int]) -> dict[CueName, Cue]:
    exit_, beyond = nodes[-1], survey.beyond(nodes[-1], room)
    seen = set().union(*(survey.sees[node] for node in nodes[:-1]))
    behind = {rival: survey.beyond(rival, room) for rival in rivals}
    alike = frozenset(rival for rival in rivals if survey.kind(behind[rival]) == survey.kind(beyond))
    cues: dict[CueName, Cue] = {"room": Cue([survey.kind(beyond)], alike)}
    if survey.kind(beyond) == STAIRS:
        return cues
    marks = [
        piece
        for piece in survey.beside(exit_, room)
        if piece in seen
        and all(survey.gaps[rival, piece] > survey.gaps[exit_, piece] + 1 for rival in rivals)
    ]
    if marks:
        cues["beside"] = Cue(survey.names[marks[0]])
    others = [piece for other in (room, *behind.values()) for piece in survey.contents[other]]
    # The largest piece that shows through the door is what a room gets called after.
    shown = sorted(seen & set(survey.contents[beyond]))
    for piece in sorted(shown, key=lambda piece: -np.ptp(survey.boxes[piece], axis=0).prod())[:2]:
        if survey.house.furniture[piece].kind != "window" and (names := survey.names_among(piece, others)):
            cues["holds"] = Cue(names)
            break
    return cues


def _leg(survey: Survey, room: int, nodes: list[int], heading: float, arrival: float) -> Leg:
    """Turns are told from `heading`, but must not mislead someone who takes them from `arrival`."""
    passes = [passed for edge in itertools.pairwise(nodes) for passed in survey.passed[edge]]
    angle = survey.bearing(nodes[0], survey.positions[nodes[-1]], heading)
    if nodes[-1] not in survey.doorways[room] or survey.kind(room) == STAIRS:
        return Leg(room, nodes, passes, cues={"turn": Cue([turn_name(angle)])})
    rivals = frozenset(survey.doorways[room]) - {nodes[0], nodes[-1]}
    bearings = {rival: survey.bearing(nodes[0], survey.positions[rival], heading) for rival in rivals}
    misread = wrap(arrival - heading)
    same_way = frozenset(
        rival
        for rival, bearing in bearings.items()
        # "Turn left" also fits a door that lies slightly left.
        if turn_name(bearing).endswith(turn_name(angle))
        or abs(wrap(bearing - angle)) < _CLEAR_ANGLE
        or abs(wrap(bearing - angle - misread)) < abs(misread) + _CLEAR_ANGLE / 2
    )
    cues = _sight_cues(survey, room, nodes, rivals)
    cues["turn"] = Cue([turn_name(angle)], same_way)
    hall_turn = ""
    if survey.kind(room) == "hallway" and (count := _count(survey, room, nodes, heading)):
        cues["count"], hall_turn = count
    return Leg(room, nodes, passes, rivals, cues, hall_turn)


def legs_of(survey: Survey, path: list[int], heading: float) -> list[Leg] | None:
    """A route's legs, or None if one of its doorways cannot be told from another."""
    legs: list[Leg] = []
    for room, nodes in survey.stretches(path):
        arrival = heading
        if legs:
            heading = _through(survey, nodes[0], room)
            arrival = survey.bearing(legs[-1].nodes[-2], survey.positions[nodes[0]], 0)
        leg = _leg(survey, room, nodes, heading, arrival)
        if leg.rivals.intersection(*(cue.fits for cue in leg.cues.values())):
            return None
        legs.append(leg)
    return legs


def choose_cues(rng: Random, leg: Leg, with_turn: bool) -> set[CueName]:
    """Cues that rule out every wrong doorway, and often one or two more, as people give."""
    chosen: set[CueName] = {"turn"} if with_turn else set()
    odds: dict[CueName, float] = {"room": 0.8, "count": 0.6 * with_turn, "beside": 0.15, "holds": 0.15}
    chosen |= {name for name, chance in odds.items() if name in leg.cues and rng.random() < chance}
    order: list[CueName] = ["room", "beside", "holds", "turn", "count"]
    for name in order:
        left = leg.rivals.intersection(*(leg.cues[said].fits for said in chosen))
        if name in leg.cues and left - leg.cues[name].fits:
            chosen.add(name)
    return chosen | {"turn"} if "count" in chosen else chosen
