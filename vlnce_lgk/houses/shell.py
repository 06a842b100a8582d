"""A room's floor, ceiling, walls, door frames and stairs."""

import itertools
import math

import numpy as np

from vlnce_lgk.geometry import Array
from vlnce_lgk.houses.furniture.kinds import LIGHT, OAK, WHITE, Rng, pick
from vlnce_lgk.houses.plan import CEILING, DOOR_HEIGHT, RUN, STEPS, STOREY, TREAD, WALL, Plan, Stairs
from vlnce_lgk.houses.shapes import Finish, Model

_PAINTS = (
    *((0.95, 0.93, 0.88), (0.93, 0.88, 0.78), (0.86, 0.87, 0.88), (0.78, 0.85, 0.91)),
    *((0.81, 0.88, 0.79), (0.95, 0.90, 0.72), (0.92, 0.83, 0.80), (0.84, 0.80, 0.74)),
)
_BOARDS = [Finish(rgb, "planks") for rgb in ((0.8, 0.62, 0.42), (0.62, 0.43, 0.27), (0.86, 0.75, 0.58))]
_CARPETS = [Finish(rgb, "fabric") for rgb in ((0.74, 0.69, 0.6), (0.58, 0.59, 0.62))]
_TILES = [Finish(rgb, "tiles") for rgb in ((0.84, 0.83, 0.8), (0.55, 0.58, 0.61), (0.8, 0.7, 0.58))]
_FLOORS = {
    "bathroom": _TILES,
    "laundry room": _TILES,
    "kitchen": _TILES[2:] + _BOARDS,
    "hallway": _BOARDS,
    "gym": [Finish((0.25, 0.26, 0.28), "tiles"), _BOARDS[2]],
}
_TRIM = Finish((0.98, 0.97, 0.95))
_FRAME = 0.07


def _cuts(low: float, high: float, spacing: float) -> Array:
    return np.linspace(low, high, math.ceil((high - low) / spacing) + 1)


def _level(m: Model, finish: Finish, area: Array, z: float, spacing: float, up: bool) -> None:
    """A floor or a ceiling, cut finely enough to carry shading."""
    x, y = np.meshgrid(*(_cuts(low, high, spacing) for low, high in area.T))
    points = np.stack([x, y, np.full_like(x, z)], axis=-1)
    m.sheet(finish, points if up else points[::-1])


def _around(area: Array, hole: Array) -> list[Array]:
    """A rectangle without a hole that touches its low-x side."""
    (x0, y0), (x1, y1) = area
    corners = [(x0, y0, hole[1, 0], hole[0, 1]), (x0, hole[1, 1], hole[1, 0], y1), (hole[1, 0], y0, x1, y1)]
    return [np.reshape(corner, (2, 2)) for corner in corners]


def floor_areas(plan: Plan, index: int) -> list[Array]:
    """The rectangles of a room's floor, which upstairs has a hole for the stairs."""
    room, stairs = plan.rooms[index], plan.stairs_in(index)
    return _around(room.area, stairs.area()) if stairs and room.storey else [room.area]


def wall_boxes(plan: Plan, index: int) -> list[tuple[int, int, Array]]:
    """A room's halves of its walls, as (axis, end, box (2, 3)): full-height stretches and lintels."""
    room, boxes = plan.rooms[index], []
    top = STOREY if room.storey == 0 and plan.stairs_in(index) else CEILING
    for axis, end in itertools.product((0, 1), (0, 1)):
        line = room.area[end, axis]
        doors = [door for door in plan.doors_of(index) if door.axis == axis and door.centre[axis] == line]
        stops = sorted([*room.area[:, 1 - axis], *(at for door in doors for at in door.area(0)[:, 1 - axis])])
        for stretch, along in enumerate(itertools.pairwise(stops)):
            box = np.empty((2, 3))
            box[:, axis] = (line - WALL, line) if end else (line, line + WALL)
            box[:, 1 - axis] = along
            box[:, 2] = (room.floor + DOOR_HEIGHT * (stretch % 2), room.floor + top)
            boxes.append((axis, end, box))
    return boxes


def _walls(m: Model, plan: Plan, index: int, paint: Finish) -> None:
    floor = plan.rooms[index].floor
    for axis, end, box in wall_boxes(plan, index):
        # Neighbouring stretches share their cuts, so that no crack opens between them.
        heights = [floor + z for z in (0, 0.5, DOOR_HEIGHT) if floor + z >= box[0, 2]] + [box[1, 2] + 0.01]
        along, z = np.meshgrid(_cuts(box[0, 1 - axis], box[1, 1 - axis], 0.8), heights)
        face = np.full_like(z, box[1 - end, axis])
        points = np.stack([along, face, z] if axis else [face, along, z], axis=-1)
        m.sheet(paint, points if axis == end else points[:, ::-1])
        if box[0, 2] == floor:
            skirting = box[:, :2].copy()
            skirting[1 - end, axis] += -0.012 if end else 0.012
            skirting[end, axis] = box[1 - end, axis]
            m.box(_TRIM, tuple(skirting[:, 0]), tuple(skirting[:, 1]), (floor, floor + 0.09))


def _door_frames(m: Model, plan: Plan, index: int) -> None:
    floor = plan.rooms[index].floor
    for door in plan.doors_of(index):
        if door.rooms[0] == index:
            outer, side = door.area(WALL + 0.02, _FRAME), 1 - door.axis
            lintel = (floor + DOOR_HEIGHT - 0.01, floor + DOOR_HEIGHT + _FRAME)
            m.box(_TRIM.toned(1.15), tuple(outer[:, 0]), tuple(outer[:, 1]), lintel)
            for end, inward in enumerate((1, -1)):
                post = outer.copy()
                post[1 - end, side] = outer[end, side] + inward * (_FRAME + 0.01)
                m.box(_TRIM.toned(1.3), tuple(post[:, 0]), tuple(post[:, 1]), (floor, lintel[0]))


def _railing(m: Model, start: Array, end: Array) -> None:
    up = np.array([0, 0, 0.95])
    m.rod(OAK.toned(0.8), start + up, end + up, 0.04)
    for foot in np.linspace(start, end, round(float(np.linalg.norm((end - start)[:2])) / 0.2) + 1):
        m.rod(WHITE, foot, foot + up, 0.02)


def _flight(m: Model, stairs: Stairs) -> None:
    edge, rise = stairs.area()[1, 0], STOREY / STEPS
    for step in range(STEPS - 1):
        near, far = (stairs.foot + stairs.direction * TREAD * at for at in (step, step + 1))
        m.box(_TRIM, (0, edge), (near, far), (0, rise * (step + 1) - 0.03))
        m.box(OAK, (0, edge + 0.01), (near, far), (rise * (step + 1) - 0.03, rise * (step + 1)))
    head = stairs.foot + stairs.direction * RUN
    _railing(m, np.array([edge - 0.04, stairs.foot, 0]), np.array([edge - 0.04, head, STOREY - rise]))


def _well(m: Model, stairs: Stairs) -> None:
    """The edges of the hole in the upper floor, railed except where the stairs arrive."""
    edge, head = stairs.area()[1, 0], stairs.foot + stairs.direction * RUN
    slab, back = (CEILING - 0.01, STOREY - 0.005), stairs.foot - stairs.direction * 0.05
    m.box(_TRIM, (edge - 0.005, edge + 0.05), (back, head), slab)
    m.box(_TRIM, (0, edge), (back, stairs.foot + stairs.direction * 0.005), slab)
    m.box(_TRIM, (0, edge), (head - stairs.direction * 0.005, head + stairs.direction * 0.05), slab)
    corner = np.array([edge + 0.04, back, STOREY])
    _railing(m, corner, np.array([edge + 0.04, head, STOREY]))
    _railing(m, corner, np.array([WALL, back, STOREY]))


def lamps(plan: Plan, index: int) -> Array:
    """Where a room's ceiling lamps hang (L, 3)."""
    room = plan.rooms[index]
    area = _around(room.area, stairs.area())[-1] if (stairs := plan.stairs_in(index)) else room.area
    x, y = (np.convolve(_cuts(low, high, 6.0), (0.5, 0.5), "valid") for low, high in area.T)
    return np.array(list(itertools.product(x, y, [room.floor + CEILING])))


def build_shell(rng: Rng, plan: Plan, index: int) -> Model:
    room, stairs, m = plan.rooms[index], plan.stairs_in(index), Model()
    flooring = pick(rng, _FLOORS.get(room.kind, _BOARDS + _CARPETS))
    _walls(m, plan, index, Finish(pick(rng, _PAINTS), "tiles" if room.kind == "bathroom" else "plain"))
    _door_frames(m, plan, index)
    # Floors and ceilings overlap their neighbours by a hair, which closes the cracks between them.
    hair = np.array([[-0.001], [0.001]])
    for area in floor_areas(plan, index):
        _level(m, flooring, area + hair, room.floor, 0.45, up=True)
    for area in floor_areas(plan, stairs.rooms[1]) if stairs and not room.storey else [room.area]:
        _level(m, _TRIM, area + hair, room.floor + CEILING, 1.3, up=False)
    for x, y, z in lamps(plan, index):
        m.lathe(LIGHT, (x, y), [(0, z - 0.11), (0.14, z - 0.08), (0.2, z)])
    if stairs:
        (_well if room.storey else _flight)(m, stairs)
    return m
