"""Puts directions into English: short as in R2R, wordy as in RxR, or as an errand as in REVERIE.

In a phrase, "(a|b)" stands for one of its choices.
"""

import re
from random import Random

from vlnce_lgk.houses.directions import CueName, Leg, choose_cues
from vlnce_lgk.houses.survey import Survey
from vlnce_lgk.houses.truth import STAIRS

_TURN_SAID = 0.62
"""How often a later leg says which way to turn. Otherwise its doorway must be found by sight."""

_GO = "(walk|walk|go|head|continue|move)"
_STOP = "(stop|stop|wait|stand|stop and wait)"
_DOOR = "(door|doorway|doorway|open door)"
_NEAR = "(next to|by|near|beside)"
_ROOMS = {
    "hallway": "(hallway|hallway|hall|corridor)",
    "living room": "(living room|living room|lounge|sitting room)",
    "dining room": "(dining room|dining room|dining area)",
    "office": "(office|office|study)",
    "gym": "(gym|exercise room)",
    "game room": "(game room|billiard room)",
    "laundry room": "(laundry room|laundry room|utility room)",
}
_CHORES = {
    "potted plant": "water",
    "floor lamp": "turn (on|off)",
    "television": "turn (on|off)",
    "towel": "(fold|bring me)",
    "trash can": "empty",
    "laundry basket": "(empty|bring me)",
    "painting": "straighten",
    "window": "(open|close)",
    "rug": "vacuum",
    "bed": "make",
}
_CHOICE = re.compile(r"\(([^()]*)\)")


def _settle(rng: Random, phrase: str) -> str:
    while "(" in phrase:
        phrase = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), phrase)
    return re.sub(r"\ba (?=[aeio])", "an ", " ".join(phrase.split()))


def _turn(name: str, first: bool) -> str:
    if name == "straight":
        return (
            "(walk|go|head"
            + ("" if first else "|continue|keep going")
            + ") (straight|straight ahead|forward)"
        )
    if name == "around":
        return "(turn around|turn around|turn all the way around)"
    side = name.split()[-1]
    if name.startswith("slightly"):
        return f"(turn slightly {side}|veer {side}|bear {side}|make a slight {side})"
    return f"(turn {side}|turn {side}|turn to (your|the) {side}|take a {side}|make a {side}|go {side})"


class _Speaker:
    """One person describing one route, who calls a room by the same name throughout."""

    def __init__(self, survey: Survey, rng: Random, wordy: bool = False) -> None:
        self.survey, self.rng, self.wordy = survey, rng, wordy
        self._rooms: dict[str, str] = {}

    def room(self, room: int) -> str:
        kind = self.survey.kind(room)
        return self._rooms.setdefault(kind, _settle(self.rng, _ROOMS.get(kind, kind)))

    def piece(self, piece: int) -> str:
        return self.rng.choice(self.survey.names[piece])

    def opening(self, start: int, heading: float) -> str:
        room = self.survey.house.nodes[start].rooms[0]
        faced = [
            piece
            for piece in self.survey.contents[room]
            if piece in self.survey.sees[start]
            and self.survey.names[piece]
            and abs(self.survey.bearing(start, self.survey.centres[piece], heading)) < 0.4
        ]
        facing = f"(, facing|, looking at) a {self.piece(self.rng.choice(faced))}" if faced else ""
        return f"(you are standing|you are|you start|you begin) in a {self.room(room)}{facing}"

    def passing(self, leg: Leg, spared: list[int]) -> list[str]:
        passes = [(piece, side) for piece, side in dict(leg.passes).items() if piece not in spared]
        count = min(len(passes), 2 if self.wordy else self.rng.random() < 0.45)
        clauses = []
        for index in sorted(self.rng.sample(range(len(passes)), count)):
            name, side = self.piece(passes[index][0]), passes[index][1]
            if side == "over":
                clauses.append(f"(walk|go) (over|across) the {name}")
            elif self.rng.random() < (0.75 if self.wordy else 0.3):
                clauses.append(f"({_GO} past|pass|keep|walk by) the {name} on your {side}")
            else:
                clauses.append(f"({_GO} past|{_GO} past|pass|walk by) the {name}")
        return clauses

    def crossing(self, leg: Leg) -> str:
        if self.survey.kind(leg.room) == "hallway":
            return f"({_GO} (down|along)|follow) the {self.room(leg.room)}"
        return f"({_GO} (through|through|across)|cross) the {self.room(leg.room)}"

    def doorway(self, leg: Leg, cues: set[CueName], leaving: float, last: bool) -> str:
        """The way out of a leg's room; `leaving` is the chance of naming the room that is left."""
        beyond = self.survey.beyond(leg.nodes[-1], leg.room)
        if self.survey.kind(beyond) == STAIRS:
            end = "top" if self.survey.house.rooms[leg.room].storey else "(bottom|foot)"
            return (
                f"{_STOP} at the {end} of the stairs" if last else "(walk|go|head) to the (stairs|staircase)"
            )
        said = {name: self.rng.choice(leg.cues[name].words) for name in sorted(cues)}
        door = f"the {said.get('count', _DOOR)}" + (
            f" {_NEAR} the {said['beside']}" if "beside" in said else ""
        )
        target = f"the {self.room(beyond) if 'room' in said else 'room'}"
        target += f" (with|with|that has) (the|a) {said['holds']}" if "holds" in said else ""
        named, pointed = bool(cues & {"room", "holds"}), bool(cues & {"count", "beside"})
        leave = f"(exit|leave|walk out of|go out of) the {self.room(leg.room)}"
        if last and named:
            entrance = (
                f"{door}(, which leads| leading) to" if pointed else "the (doorway (of|to)|entrance to)"
            )
            return f"{_STOP} (in|at) {entrance} {target}"
        if last:
            return f"{_STOP} (in|at) {door if pointed else 'the doorway'}"
        if pointed:
            return f"(go through|walk through|take) {door}" + (f" into {target}" if named else "")
        if not named:
            return leave if self.rng.random() < leaving else f"(go|walk) through {door}"
        if self.rng.random() < leaving:
            return f"({leave} and (enter|go into)|(exit|walk out of) the {self.room(leg.room)} into) {target}"
        return f"(enter|{_GO} into|{_GO} into|go through {door} into) {target}"

    def leg(self, leg: Leg, first: bool, last: bool) -> list[str]:
        survey, rng = self.survey, self.rng
        if survey.kind(leg.room) == STAIRS:
            up = survey.positions[leg.nodes[-1], 1] > survey.positions[leg.nodes[0], 1]
            way, end = ("up", "top") if up else ("down", "bottom")
            climb = f"((walk|go|head) {way} the (stairs|stairs|steps)|take the stairs {way}|go {way}stairs)"
            return [climb, f"{_STOP} at the {end}"] if last else [climb]
        inside = "room" not in leg.cues
        chance = 0.85 if self.wordy else 0.4 if inside else _TURN_SAID
        cues = choose_cues(rng, leg, first or rng.random() < chance)
        marks = survey.stopping_marks(leg.nodes[-1]) if inside else survey.beside(leg.nodes[-1], leg.room)
        clauses = self.passing(leg, marks if inside or "beside" in cues else [])
        leaving = 0.5 if first else 0.12
        far = survey.graph.distances[leg.nodes[0], leg.nodes[-1]] > 3.5
        if far and not clauses and ("count" in cues or rng.random() < 0.4):
            clauses.append(self.crossing(leg))
            leaving = 0
        if "turn" in cues:
            clauses.insert(0, _turn(leg.hall_turn if "count" in cues else leg.cues["turn"].words[0], first))
        if not inside:
            return [*clauses, self.doorway(leg, cues, leaving, last)]
        mark = f"the {self.piece(marks[0] if rng.random() < 0.75 else marks[-1])}"
        endings = f"{_STOP} {_NEAR} {mark}|" * 3 + f"(stop|wait) (when|once) you (reach|get to) {mark}"
        return [*clauses, f"({endings}|(walk|go) (up to|over to|to) {mark} and (stop|wait) (there|))"]

    def sentences(self, legs: list[list[str]]) -> str:
        """Clauses run together in twos and threes. A sentence seldom goes on into the next room."""
        groups: list[list[str]] = []
        for clauses in legs:
            for index, clause in enumerate(clauses):
                joins = groups and len(groups[-1]) < 3 and self.rng.random() < (0.7 if index else 0.25)
                if not joins:
                    groups.append([])
                groups[-1].append(_settle(self.rng, clause))
        text: list[str] = []
        for index, (*others, final) in enumerate(groups):
            joint = (
                "(, then|, and then)"
                if " and " in " ".join([*others[-1:], final])
                else "( and| and| and| and|, then|, and then)"
            )
            body = f"{', '.join(others)}{joint} {final}" if others else final
            lead = (
                ("(now|now,|from here,|next,|then|)" if self.wordy else "(then|next,||||||)") if index else ""
            )
            if index and text[-1].startswith(("Then", "Next")):
                lead = ""
            text.append(_sentence(self.rng, f"{lead} {body}"))
        return " ".join(text)


def _sentence(rng: Random, phrase: str) -> str:
    words = _settle(rng, phrase)
    return f"{words[0].upper()}{words[1:]}."


def instruction(survey: Survey, rng: Random, legs: list[Leg], heading: float, wordy: bool = False) -> str:
    """Directions along a route from its start heading."""
    speaker = _Speaker(survey, rng, wordy)
    text = speaker.sentences([speaker.leg(leg, leg is legs[0], leg is legs[-1]) for leg in legs])
    if not wordy:
        return text
    closing = "(that is your destination|you have arrived|that's the end point|you're done)"
    return f"{_sentence(rng, speaker.opening(legs[0].nodes[0], heading))} {text} {_sentence(rng, closing)}"


def room_marks(survey: Survey, room: int, target: int) -> list[str] | None:
    """What tells a room from the others of its kind on its storey: nothing needed, some pieces, or None."""
    rooms = survey.house.rooms
    twins = [
        index
        for index, other in enumerate(rooms)
        if index != room and (other.kind, other.storey) == (rooms[room].kind, rooms[room].storey)
    ]
    if not twins:
        return []
    others = [piece for twin in twins for piece in survey.contents[twin]]
    pieces = [piece for piece in survey.contents[room] if piece != target]
    return [name for piece in pieces for name in survey.names_among(piece, others)] or None


def errand(survey: Survey, rng: Random, target: int) -> str:
    """Where a piece is and what to do with it, but not how to get there."""
    speaker, piece = _Speaker(survey, rng), survey.house.furniture[target]
    room = speaker.room(piece.room)
    if any(other.storey for other in survey.house.rooms):
        level = survey.house.rooms[piece.room].storey
        room = (
            f"({('downstairs', 'upstairs')[level]} {room}|{room} on the {('ground', 'upper')[level]} floor)"
        )
    if marks := room_marks(survey, piece.room, target):
        room += f" with the {rng.choice(marks)}"
    chore = f"({_CHORES.get(piece.kind, 'dust|clean')}|{_CHORES.get(piece.kind, 'check|inspect')}|find)"
    task = f"{chore} the {speaker.piece(target)}"
    return _sentence(
        rng, f"((go|go|walk|head) to the {room} and {task}|{task} in the {room}|in the {room}, {task})"
    )
