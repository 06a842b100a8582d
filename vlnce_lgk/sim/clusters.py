"""A scene's triangles in small groups of neighbours, which can be culled together."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Faces = NDArray[np.uint32]

MOST_FACES = 64
_WIDEST = 2.0
"""Metres. A cluster ends early rather than grow wider, unless one of its triangles already is."""


class Clusters(NamedTuple):
    faces: Faces
    """(F, 3), cluster after cluster."""
    corners: Floats
    """(9, F): x, y and z of each face's corners, laid out for vector instructions."""
    starts: Ints
    """(C + 1,) each cluster's first face."""
    boxes: Floats
    """(6, C) centres and half sides."""
    materials: Ints
    """(C,)"""


def cluster(vertices: Floats, faces: Faces, materials: Ints) -> Clusters:
    """Group faces (F, 3) of one material (F,) that follow each other on a curve through space."""
    corners = vertices.take(faces, axis=0)
    centres = corners[:, 0] / 3 + corners[:, 1] / 3 + corners[:, 2] / 3
    centres -= [axis.min() for axis in centres.T]
    cells = (centres * (4095 / max(centres.max(), 1))).astype(np.uint16)
    spread = sum((np.arange(4096) >> bit & 1) << 3 * bit for bit in range(12))
    morton = sum(np.take(spread, cells[:, axis], mode="clip") << axis for axis in range(3))
    order = np.argsort(materials << 36 | morton)
    corners, materials = corners.take(order, axis=0), materials[order]
    starts, boxes = np.zeros(len(faces) + 1, np.int64), np.empty((len(faces), 6), np.float32)
    count = _cut(corners, materials, starts, boxes)
    low, high = boxes[:count, :3].T, boxes[:count, 3:].T
    return Clusters(
        faces.take(order, axis=0),
        np.ascontiguousarray(corners.reshape(-1, 9).T),
        starts[: count + 1].copy(),
        np.ascontiguousarray(np.concatenate([(low + high) / 2, (high - low) / 2 + 1e-4])),
        materials[starts[:count]],
    )


@numba.njit(cache=True, nogil=True)
def _cut(corners: Floats, materials: Ints, starts: Ints, boxes: Floats) -> int:
    """Fill each cluster's start and its box's low and high corner, and return how many there are."""
    count = 0
    own = np.empty(6, np.float32)
    for face in range(len(corners)):
        fits = face > 0 and materials[face] == materials[face - 1] and face - starts[count - 1] < MOST_FACES
        for axis in range(3):
            a, b, c = corners[face, 0, axis], corners[face, 1, axis], corners[face, 2, axis]
            own[axis], own[axis + 3] = min(a, b, c), max(a, b, c)
            if fits:
                low, high = boxes[count - 1, axis], boxes[count - 1, axis + 3]
                fits = max(high, own[axis + 3]) - min(low, own[axis]) <= max(_WIDEST, high - low)
        if not fits:
            starts[count] = face
            count += 1
        box = count - 1
        for axis in range(3):
            boxes[box, axis] = min(boxes[box, axis], own[axis]) if fits else own[axis]
            boxes[box, axis + 3] = max(boxes[box, axis + 3], own[axis + 3]) if fits else own[axis + 3]
    starts[count] = len(corners)
    return count
