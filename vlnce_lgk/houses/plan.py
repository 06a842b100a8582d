"""Floor plans: rectangular rooms, the doors between them, and stairs."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from vlnce_lgk.geometry import Array
from vlnce_lgk.houses.furniture.kinds import Rng, pick

WALL = 0.06
"""Half a wall's thickness. Rooms are measured to the middles of their walls."""
CEILING = 2.65
STOREY = 2.9
DOOR_HEIGHT = 2.1
STEPS, TREAD, STAIR_WIDTH = 16, 0.28, 1.5
RUN = (STEPS - 1) * TREAD

_NARROWEST = 3.3
_ESSENTIAL = ("living room", "kitchen", "bedroom", "bathroom")
_LIVING = ("living room", "dining room", "kitchen")
_MOST_DOORS = {"hallway": 9, "living room": 4, "bathroom": 2, "laundry room": 2, "bedroom": 2}
_LARGEST_FIRST = (
    *("living room", "game room", "dining room", "kitchen", "bedroom"),
    *("gym", "office", "bathroom", "laundry room"),
)


class UnusableError(Exception):
    """This draw makes no good house; the next draw is tried."""


@dataclass(frozen=True, eq=False)
class Room:
    kind: str
    storey: int
    area: Array
    """The lowest and the highest corner (2, 2)."""

    @property
    def floor(self) -> float:
        return self.storey * STOREY


@dataclass(frozen=True, eq=False)
class Door:
    rooms: tuple[int, int]
    """The room on its lower side along `axis`, then the other."""
    axis: int
    """The axis along which one walks through."""
    centre: Array
    width: float

    def area(self, depth: float, margin: float = 0.0) -> Array:
        """The floor (2, 2) within `depth` before and behind the opening, widened by `margin`."""
        half = np.roll([depth, self.width / 2 + margin], self.axis)
        return np.array([self.centre - half, self.centre + half])


@dataclass(frozen=True)
class Stairs:
    """A straight flight along the outer wall at x = 0, between two hallways."""

    rooms: tuple[int, int]
    foot: float
    direction: int
    """Whether it rises toward +Y (1) or -Y (-1) from y = `foot`."""

    def area(self, landing: float = 0.0) -> Array:
        """The floor (2, 2) that it covers, with `landing` more at both ends."""
        low, high = sorted((self.foot, self.foot + self.direction * RUN))
        return np.array([(0, low - landing), (WALL + STAIR_WIDTH, high + landing)])


@dataclass(frozen=True, eq=False)
class Plan:
    size: Array
    rooms: list[Room]
    doors: list[Door]
    stairs: Stairs | None

    def doors_of(self, room: int) -> list[Door]:
        return [door for door in self.doors if room in door.rooms]

    def stairs_in(self, room: int) -> Stairs | None:
        return self.stairs if self.stairs and room in self.stairs.rooms else None


def _divide(rng: Rng, area: Array, count: int) -> list[Array]:
    """Cut a rectangle into `count` rooms of roughly equal size."""
    size = area[1] - area[0]
    if size.min() < _NARROWEST or (count == 1 and size.max() > 1.9 * size.min()):
        raise UnusableError
    if count == 1:
        return [area]
    axis, share = int(np.argmax(size * rng.uniform(0.85, 1.15, 2))), (count + int(rng.integers(2))) // 2
    first, second = area.copy(), area.copy()
    cut = area[0, axis] + size[axis] * share / count + rng.uniform(-0.8, 0.8)
    first[1, axis] = second[0, axis] = round(cut, 1)
    return _divide(rng, first, share) + _divide(rng, second, count - share)


def _name_rooms(rng: Rng, areas: list[Array], kinds: list[str], storey: int) -> list[Room]:
    by_size = sorted(areas, key=lambda area: -np.prod(area[1] - area[0]) * rng.uniform(0.85, 1.15))
    ranked = sorted(kinds[: len(areas)], key=_LARGEST_FIRST.index)
    return [Room(kind, storey, area) for kind, area in zip(ranked, by_size, strict=True)]


def _spare_kinds(rng: Rng) -> list[str]:
    kinds = ["dining room", "office", "bedroom", "bathroom", "laundry room", "gym", "game room"]
    weights = np.array([5, 4, 3, 1, 2, 2, 2])
    return [kinds[index] for index in rng.choice(7, 7, replace=False, p=weights / weights.sum())]


def _possible_doors(rng: Rng, rooms: list[Room]) -> list[Door]:
    """One door, somewhere, in each wall that two rooms share."""
    doors = []
    for (i, first), (j, second) in itertools.permutations(enumerate(rooms), 2):
        for axis in (0, 1):
            if first.storey != second.storey or first.area[1, axis] != second.area[0, axis]:
                continue
            open_plan = first.kind in _LIVING and second.kind in _LIVING
            width = rng.uniform(1.4, 1.9) if open_plan else rng.uniform(1.1, 1.3)
            low = max(first.area[0, 1 - axis], second.area[0, 1 - axis]) + width / 2 + 0.35
            high = min(first.area[1, 1 - axis], second.area[1, 1 - axis]) - width / 2 - 0.35
            if low < high:
                centre = np.roll([first.area[1, axis], round(rng.uniform(low, high), 2)], axis)
                doors.append(Door((i, j), axis, centre, round(width, 2)))
    return doors


def _with_doors(rng: Rng, size: Array, rooms: list[Room], stairs: Stairs | None = None) -> Plan:
    """Add doors that join every room, then more that make at least two loops."""
    possible = _possible_doors(rng, rooms)
    possible.sort(key=lambda door: rng.random() - 0.5 * any(rooms[i].kind == "hallway" for i in door.rooms))
    joined = DisjointSet(range(len(rooms)))
    if stairs:
        joined.merge(*stairs.rooms)
    doors: list[Door] = []
    for loops, door in itertools.product((False, True), possible):
        beside = [[other for other in doors if room in other.rooms] for room in door.rooms]
        crowded = any(
            len(others) >= _MOST_DOORS.get(rooms[room].kind, 3)
            or any(np.linalg.norm(other.centre - door.centre) < 1.6 for other in others)
            for room, others in zip(door.rooms, beside, strict=True)
        )
        if not crowded and (rng.random() < 0.7 if loops else joined.merge(*door.rooms)):
            doors.append(door)
    if joined.n_subsets > 1 or len(doors) + bool(stairs) < len(rooms) + 1:
        raise UnusableError
    return Plan(size, rooms, doors, stairs)


def _room_to_room(rng: Rng) -> Plan:
    count = int(rng.integers(7, 11))
    floor_area = count * rng.uniform(22, 26)
    depth = round(np.sqrt(floor_area / rng.uniform(1, 1.6)), 1)
    size = np.array([round(floor_area / depth, 1), depth])
    areas = _divide(rng, np.array([(0, 0), size]), count)
    return _with_doors(rng, size, _name_rooms(rng, areas, [*_ESSENTIAL, *_spare_kinds(rng)], 0))


def _along_a_hallway(rng: Rng) -> Plan:
    count = int(rng.integers(6, 10))
    near, hall, far = rng.uniform((4, 1.9, 4), (5.4, 2.4, 5.4)).round(1)
    length, share = round(count * rng.uniform(21, 25) / (near + far), 1), (count + int(rng.integers(2))) // 2
    size = np.array([length, near + hall + far])
    areas = _divide(rng, np.array([(0, 0), (length, near)]), share)
    areas += _divide(rng, np.array([(0, near + hall), size]), count - share)
    hallway = Room("hallway", 0, np.array([(0, near), (length, near + hall)]))
    return _with_doors(rng, size, [hallway, *_name_rooms(rng, areas, [*_ESSENTIAL, *_spare_kinds(rng)], 0)])


def _two_storeys(rng: Rng) -> Plan:
    size, hall = rng.uniform((11.6, 8.6), (13.2, 9.6)).round(1), 3.4
    spare = _spare_kinds(rng)
    rooms = [Room("hallway", storey, np.array([(0, 0), (hall, size[1])])) for storey in (0, 1)]
    for storey, kinds in enumerate(([*_ESSENTIAL[:2], *spare[:2]], [*_ESSENTIAL[2:], *spare[2:]])):
        areas = _divide(rng, np.array([(hall, 0), size]), pick(rng, (3, 4, 4)))
        rooms += _name_rooms(rng, areas, kinds, storey)
    direction = pick(rng, (1, -1))
    return _with_doors(rng, size, rooms, Stairs((0, 1), size[1] / 2 - direction * RUN / 2, direction))


Layout = Callable[[Rng], Plan]
LAYOUTS: list[Layout] = [*[_room_to_room] * 5, *[_along_a_hallway] * 7, *[_two_storeys] * 4]
"""Ways of drawing a plan, each listed as often as it should be chosen."""
