"""Which furniture can be seen from where, by casting rays against boxes."""

import numpy as np

from vlnce_lgk.geometry import Array
from vlnce_lgk.houses.furnish import Piece
from vlnce_lgk.houses.plan import CEILING, RUN, STOREY, Plan
from vlnce_lgk.houses.shell import floor_areas, wall_boxes

RANGE = 8.0
"""Metres. Furniture further off is a few pixels wide."""

_SAMPLES = np.array(
    [(0.5, 0.5, 0.6), *((x, y, z) for x in (0.2, 0.8) for y in (0.2, 0.8) for z in (0.3, 0.9))]
)


def _structure(plan: Plan) -> list[Array]:
    """Boxes (2, 3) for the walls, the floor between the storeys, and the stairs."""
    boxes = [box for index in range(len(plan.rooms)) for _, _, box in wall_boxes(plan, index)]
    if stairs := plan.stairs:
        upper = [index for index, room in enumerate(plan.rooms) if room.storey]
        boxes += [np.c_[area, (CEILING, STOREY)] for index in upper for area in floor_areas(plan, index)]
        ys = stairs.foot + stairs.direction * np.linspace(0, RUN, 7)
        for part in range(6):
            area = np.c_[stairs.area()[:, 0], np.sort(ys[part : part + 2])]
            boxes.append(np.c_[area, (0, STOREY * (part + 0.5) / 6)])
    return boxes


def shares_in_sight(plan: Plan, pieces: list[Piece], eyes: Array) -> Array:
    """The share (N, P) of each piece that level 90-degree cameras at `eyes` (N, 3), Z-up, see.

    Furniture hides what lies behind its whole box, so the shares err on the low side.
    """
    own = np.array([piece.box for piece in pieces])
    boxes = np.concatenate([own, _structure(plan)])
    samples = own[:, None, 0] + _SAMPLES * (own[:, None, 1] - own[:, None, 0])
    shares = np.zeros((len(eyes), len(pieces)))
    for eye, share in zip(eyes, shares, strict=True):
        near = np.flatnonzero(np.linalg.norm(own.mean(1) - eye, axis=1) <= RANGE)
        rays = samples[near] - eye + 1e-9
        enter, leave = np.zeros((*rays.shape[:2], len(boxes))), np.ones((*rays.shape[:2], len(boxes)))
        for axis in range(3):
            low, high = ((boxes[:, end, axis] - eye[axis]) / rays[..., axis, None] for end in (0, 1))
            np.maximum(enter, np.minimum(low, high), out=enter)
            np.minimum(leave, np.maximum(low, high), out=leave)
        hidden = enter < leave
        hidden[np.arange(len(near)), :, near] = False
        framed = np.abs(rays[..., 2]) <= np.hypot(rays[..., 0], rays[..., 1])
        share[near] = (framed & ~hidden.any(-1)).mean(1)
    return shares
