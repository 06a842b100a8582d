"""Splits an English instruction into ordered steps: turns, changes of room or storey, and landmarks."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from vlnce_lgk.perception.landmarks import MAX_CHARACTERS, find_landmarks

DOORWAY = "doorway"

Kind = Literal["turn", "climb", "enter", "cross", "leave", "door", "pass", "approach"]


@dataclass(frozen=True)
class Step:
    kind: Kind
    landmark: str = ""
    """Empty for a turn or a climb, and where none is named ("walk out")."""
    amount: float = 0.0
    """A turn's radians to the left; a climb's sign; the side on which to pass a landmark, 1 for the left."""
    details: tuple[str, ...] = ()
    """Other things named to describe the landmark: "the door *next to the clock*"."""


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_MOVES = "walk|go|head|move|continue|proceed|keep|turn|veer|bear|take|make|enter|exit|leave|pass|cross|climb"
_HALTS = "stop|wait|stand|halt|stay|remain"
_CLAUSE_END = re.compile(
    r"[.;:!?,\n]|\b(?:then|until|till|after that)\b"
    rf"|(?<!\bu[- ])(?<!night )\b(?:and )?(?=(?:turn|veer|{_HALTS})\b)"
    rf"|\band (?=(?:{_MOVES}|step|into|through|out|up|down|past|left|right|towards?)\b)"
)
_SIDE = re.compile(r"\b(?:on|to|at|from|along) (?:the|your) (?:\w+ )?(left|right)\b")
_TURN = re.compile(
    r"\b(?:(?P<back>(?:turn|spin)(?:ing)? (?:\w+ ){0,3}?(?:around|round|back)(?! (?:the|a)\b)|u[- ]turn|180)"
    r"|(?:(?:turn|veer|bear|curve|fac|rotat|angl)\w* (?:\w+ ){0,4}?"
    r"|(?:take|make|hang|taking|making) (?:an?|another|the|your) (?:\w+ ){0,2}?"
    r"|(?:^ ?|(?:walk|go|head|move|continue|proceed|keep|stay) )(?:\w+ly |to (?:the|your) )?)"
    r"(?P<side>left|right)(?! (?:of|by|next|inside|outside|there|in front)\b)"
    r"|(?:straight|forward|ahead)(?! of))\b"
)
_SLIGHT, _SHARP = _any("slight|slightly|veer|veering|bear|little|bit|diagonally"), _any("sharp|sharply|hard")
_CLIMB = re.compile(
    r"\b(?:(?:up|down|climb|ascend|descend) (?:(?!to |towards? |past |hall)\w+ ){0,5}?"
    r"(?:stair|steps|flight(?!s? of))\w*"
    r"|(?:take|use|follow) the (?:stair|step)\w+ (?:up|down)|upstairs|downstairs)\b"
)
_WAYS = _any(r"doors?|doorways?|archways?|arch|opening|entrance|entry|threshold|exit")
_VAGUE = re.compile(
    r"(?:(?:next|first|second|other|same|last|main|adjacent) )?(?:room|area|space|house|building)"
)
_RELATIONS: dict[Kind, re.Pattern[str]] = {
    "leave": _any("exit|exiting|leave|leaving|out(?! to| into| onto)|away from"),
    "enter": _any("enter|entering|into|in to|onto|inside|in(?! front| between)"),
    "cross": _any("through|thru|across|cross|crossing|down|along|follow|use|via"),
    "pass": _any("pass|past|passed|passing|by|around|between|over(?! to)|alongside|keep|keeping"),
    "approach": _any("to|towards?|reach|at|near|beside|front of|before|see|find"),
}
_DESCRIBES = _any(
    "with|that|which|containing|leading|next to|near|beside|by|of"
    "|opposite|against|under|behind|above|on|in|at|and"
)
_ONWARD = _any("take|with|facing")
_LEADS_ON = _any(f"into|onto|towards?|past|passing|{_MOVES}")
_ROOMS = re.compile(
    r"(?:room|area|hall|hallway|corridor|kitchen|kitchenette|office|study|den|lounge|library|gym|closet|pantry"
    r"|foyer|lobby|entryway|landing|garage|basement|cellar|attic|nursery|patio|porch|balcony|terrace)s?$"
)


def is_room(phrase: str) -> bool:
    """Whether the phrase names a place that surrounds the walker, rather than a thing."""
    return _ROOMS.search(phrase) is not None


def split_steps(text: str) -> list[Step]:
    """The steps in order. There may be none."""
    text = re.sub(r"[^\S\n]+", " ", text[:MAX_CHARACTERS].lower())
    steps = [step for clause in _CLAUSE_END.split(text) for step in _clause(clause)]
    # "Go straight" after a turn says no more than the turn did.
    return [
        b
        for a, b in zip([None, *steps], steps, strict=False)
        if not (a and a.kind == "turn" and b == Step("turn"))
    ]


def _clause(text: str) -> list[Step]:
    turn, climb = _TURN.search(text), _CLIMB.search(text)
    rest = text
    for match in filter(None, (turn, climb)):  # their words name no landmark
        rest = rest[: match.start()] + "," * len(match[0]) + rest[match.end() :]
    found = _landmarks(rest)
    if climb:
        found.append(
            (climb.start(), Step("climb", amount=-1.0 if re.search("down|descend", climb[0]) else 1.0))
        )
    if turn:
        # "Turn left at the sofa" reaches the sofa first.
        after = re.search(r"\b(?:at|after|when|once)\b", text[turn.end() :])
        place = found[0][0] + 1 if after and found and found[0][0] > turn.start() else turn.start()
        found.append((place, Step("turn", amount=_angle(turn, text))))
    return [step for _, step in sorted(found, key=lambda each: each[0])]


def _angle(turn: re.Match[str], text: str) -> float:
    if turn["back"]:
        return math.pi
    if not turn["side"]:
        return 0.0
    degrees = 45 if _SLIGHT.search(text) else 120 if _SHARP.search(text) else 90
    return math.radians(degrees if turn["side"] == "left" else -degrees)


def _landmarks(text: str) -> list[tuple[int, Step]]:
    """A step for each landmark that the words before it relate to the walk, with its place in the clause."""
    halting = re.search(rf"\b(?:{_HALTS})\b", text) is not None
    steps: list[tuple[int, Step]] = []
    previous = 0
    for start, end in find_landmarks(text, "en", "rules"):
        lead, name = text[previous:start], text[start:end]
        previous = end
        if steps and _DESCRIBES.search(lead) and not _LEADS_ON.search(lead):
            place, described = steps[-1]
            steps[-1] = place, replace(described, details=(*described.details, name))
            continue
        # The relation nearest to the landmark counts: "go down to the kitchen".
        places = {kind: match.start() for kind, words in _RELATIONS.items() for match in words.finditer(lead)}
        kind: Kind = max(
            places,
            key=places.__getitem__,
            default="approach" if halting or not _ONWARD.search(lead) else "pass",
        )
        if _WAYS.search(name):
            kind = "approach" if halting or kind == "approach" else "door"
        elif halting and kind != "enter":
            kind = "approach"
        step = Step(kind, "" if _VAGUE.fullmatch(name) else name)
        if side := _SIDE.match(text, end + 1):
            step = replace(step, amount=1.0 if side[1] == "left" else -1.0)
        steps.append((start, step))
    return steps
