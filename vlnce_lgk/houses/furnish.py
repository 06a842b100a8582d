"""Chooses each room's furniture and finds it a place that leaves the doors reachable."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label

from vlnce_lgk.geometry import Array
from vlnce_lgk.houses.furniture import KINDS
from vlnce_lgk.houses.furniture.kinds import Look, Rng, finish, pick
from vlnce_lgk.houses.plan import WALL, Plan, UnusableError
from vlnce_lgk.houses.shapes import Model, spin

# A room without its kinds marked "!" would not be recognised. Those marked "?" come half of the time.
_CONTENTS = {
    "living room": "sofa!, television, coffee table, armchair, fireplace?, sofa?, piano?, bookshelf?, "
    "armchair?, floor lamp, potted plant?, side table?, rug, painting",
    "dining room": "dining table!, dresser?, fireplace?, side table?, vase, potted plant?, painting, clock?",
    "kitchen": "kitchen counter!, stove!, refrigerator!, kitchen counter, kitchen island?, "
    "stool, stool?, trash can, clock?",
    "bedroom": "bed!, nightstand, wardrobe, dresser?, armchair?, floor lamp?, rug?, mirror?, painting?",
    "bathroom": "bathtub!, toilet!, sink!, shower, towel, towel?, trash can?, laundry basket?, potted plant?",
    "office": "desk!, desk, bookshelf, filing cabinet, bookshelf?, filing cabinet?, aquarium?, floor lamp?, "
    "potted plant?, clock?",
    "laundry room": "washing machine!, washing machine, laundry basket, laundry basket?, wardrobe?, "
    "chair?, towel",
    "gym": "treadmill!, treadmill, dumbbell rack, exercise ball, "
    "dumbbell rack?, bench?, mirror, towel?, clock?",
    "game room": "pool table!, sofa?, television?, piano?, aquarium?, stool, stool?, painting?",
    "hallway": "bench?, side table, side table?, potted plant, vase?, chair?, floor lamp?, painting, "
    "painting?, mirror?, clock?",
}
_TRIES = 40
_PASSAGE = 0.42
"""Half the width of the way that is kept open between a room's doors."""


@dataclass(frozen=True, eq=False)
class Piece:
    kind: str
    colour: str
    material: str
    shape: str
    room: int
    model: Model
    """In its place."""
    box: Array
    front: Array
    """The direction (3,) that it faces."""

    @property
    def stands(self) -> bool:
        return KINDS[self.kind].mount in ("wall", "centre")


def distance_to_areas(points: Array, areas: Array) -> Array:
    """From each point (..., 2) to the nearest of the rectangles (A, 2, 2)."""
    outside = np.maximum(areas[:, 0] - points[..., None, :], points[..., None, :] - areas[:, 1]).clip(0)
    return np.hypot(outside[..., 0], outside[..., 1]).min(-1, initial=np.inf)


def _overlap(first: Array, second: Array, margin: float = 0.0) -> bool:
    return bool((first[0] - margin < second[1]).all() and (second[0] - margin < first[1]).all())


class _Floor:
    """One room while it is furnished."""

    def __init__(self, plan: Plan, index: int) -> None:
        self.plan, self.index, self.room = plan, index, plan.rooms[index]
        self.inside = self.room.area + np.array([[WALL], [-WALL]])
        self.pieces: list[Piece] = []
        doors = plan.doors_of(index)
        self.reserved = [door.area(1.15, 0.12) for door in doors]
        axes = [np.arange(low + _PASSAGE, high - _PASSAGE, 0.1) for low, high in self.inside.T]
        self.points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        self.free = np.ones(self.points.shape[:2], bool)
        self.entries = [np.linalg.norm(self.points - door.centre, axis=-1).argmin() for door in doors]
        if stairs := plan.stairs_in(index):
            self.reserved.append(stairs.area(1.5) + np.array([(0, 0), (1.1, 0)]))
            self.free = distance_to_areas(self.points, stairs.area()[None]) > _PASSAGE

    def _propose(self, rng: Rng, name: str, bounds: Array) -> tuple[Array, Array] | None:
        """A rotation and an offset that put a model of these bounds inside the room."""
        quarter, mount = int(rng.integers(4)), KINDS[name].mount
        rotation = spin(quarter * math.pi / 2)
        low, high = self.inside - np.sort(bounds @ rotation.T, axis=0)[:, :2]
        gap = {"centre": 0.95, "floor": 0.4}.get(mount, 0.01)
        if (high - low < 2 * gap).any():
            return None
        offset = rng.uniform(low + gap, high - gap)
        if mount in ("wall", "hung"):
            axis, end = 1 - quarter % 2, int(quarter in (1, 2))
            offset[axis] = high[axis] - 0.004 if end else low[axis] + 0.004
            if name == "window" and self.room.area[end, axis] not in (0, self.plan.size[axis]):
                return None
        return rotation, np.append(offset, self.room.floor)

    def _clashes(self, name: str, box: Array) -> bool:
        mount = KINDS[name].mount
        if mount == "floor":
            return False
        if any(_overlap(box[:, :2], area) for area in self.reserved):
            return True
        for piece in self.pieces:
            mounts = {mount, KINDS[piece.kind].mount}
            margin = 0.45 if mounts == {"centre", "wall"} else 0.12
            if "floor" not in mounts and _overlap(box, piece.box, margin):
                return True
        return False

    def _take_floor(self, box: Array) -> bool:
        """Give up the floor under a box, unless that would cut a door or much of the room off."""
        free = self.free & (distance_to_areas(self.points, box[None, :, :2]) > _PASSAGE)
        regions = label(free)[0].ravel()
        reached = regions == regions[self.entries[0]]
        if not (reached & free.ravel())[self.entries].all() or reached.sum() < 0.9 * free.sum():
            return False
        self.free = free
        return True

    def place(self, rng: Rng, name: str) -> bool:
        kind = KINDS[name]
        # A second of a kind is a look-alike, never a twin.
        taken = [piece.colour for piece in self.pieces if piece.kind == name]
        colour, material = pick(
            rng, [pair for pair in kind.finishes if pair[0] not in taken] or kind.finishes
        )
        shape, model = pick(rng, kind.shapes), Model()
        kind.model(model, Look(finish(colour, material).toned(rng.uniform(0.88, 1.08)), shape, rng))
        bounds = model.bounds
        for _ in range(_TRIES):
            if (proposal := self._propose(rng, name, bounds)) is None:
                continue
            rotation, offset = proposal
            box = np.sort(bounds @ rotation.T, axis=0) + offset
            if not self._clashes(name, box) and (kind.mount in ("hung", "floor") or self._take_floor(box)):
                placed = Model().add(model, offset, rotation)
                self.pieces.append(
                    Piece(name, colour, material, shape, self.index, placed, box, rotation[:, 1])
                )
                return True
        return False


def _furnish_room(rng: Rng, plan: Plan, index: int) -> list[Piece]:
    entries = [*_CONTENTS[plan.rooms[index].kind].split(", "), "window", "window?"]
    for _ in range(4):
        floor = _Floor(plan, index)
        for entry in entries:
            wanted = not entry.endswith("?") or rng.random() < 0.5
            if wanted and not floor.place(rng, entry.rstrip("!?")) and entry.endswith("!"):
                break
        else:
            return floor.pieces
    raise UnusableError


def furnish(rng: Rng, plan: Plan) -> list[Piece]:
    return [piece for index in range(len(plan.rooms)) for piece in _furnish_room(rng, plan, index)]
