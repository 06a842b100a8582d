"""A navmesh from a triangle mesh, without Habitat.

The walkable cells are Habitat's. They are cut into other polygons, so paths differ a little from its own.
"""

import numpy as np
from numpy.typing import ArrayLike

from vlnce_lgk.errors import BadFileError, UserError
from vlnce_lgk.navmesh.compiled import Floats, Ints
from vlnce_lgk.navmesh.format import (
    DETAIL,
    MAX_CORNERS,
    MAX_POLYGONS,
    MAX_VERTICES,
    NODE,
    POLYGON,
    TRIANGLE,
    WALKABLE,
    Settings,
    Tile,
)
from vlnce_lgk.navmesh.ground import walkable_ground
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.navmesh.outlines import TOO_INTRICATE, triangulate
from vlnce_lgk.navmesh.voxels import voxelise

Ring = list[int]


def bake(vertices: ArrayLike, faces: ArrayLike, height: float, radius: float) -> NavMesh:
    """The navmesh of vertices (V, 3) in Habitat's frame and faces (F, 3), for a body's size in metres.

    Only faces whose front (counter-clockwise) side is up can be stood on.
    """
    # A body under three levels tall, or one without width, would let sheets of ground overlap.
    if not (0.5 <= height <= 10 and 0.01 <= radius <= 2):
        raise UserError(
            f"A body must be 0.5 to 10 m tall and 0.01 to 2 m in radius, not {height} and {radius}."
        )
    settings = Settings(height=height, radius=radius)
    points = np.array(vertices, np.float32, order="C").reshape(-1, 3)
    spans = voxelise(points, np.array(faces, np.int64, order="C").reshape(-1, 3), settings)
    ground = walkable_ground(spans, settings)
    if not len(ground.levels):
        raise BadFileError(
            f"The mesh has no floor with room for a body {height} m tall and {radius} m in radius. "
            "Check which axis is up, and that its unit is the metre."
        )
    corners, triangles = triangulate(ground, spans.stride, settings)
    return NavMesh(
        _tile(corners, _convex_polygons(corners, triangles), spans.origin, settings), approximate=True
    )


def _edges(ring: Ring) -> list[tuple[int, int]]:
    return list(zip(ring, ring[1:] + ring[:1], strict=True))


def _convex_polygons(corners: Ints, triangles: Ints) -> list[tuple[Ring, list[Ring]]]:
    """Join triangles across the longest edges first. Each polygon comes with its triangles."""
    plan = corners[:, ::2].tolist()

    def convex(a: int, b: int, c: int) -> bool:
        (ax, az), (bx, bz), (cx, cz) = plan[a], plan[b], plan[c]
        return (cx - ax) * (bz - az) > (bx - ax) * (cz - az)

    def length(edge: tuple[int, int]) -> int:
        (ax, az), (bx, bz) = plan[edge[0]], plan[edge[1]]
        return (bx - ax) ** 2 + (bz - az) ** 2

    polygons = {index: (ring, [ring]) for index, ring in enumerate(triangles.tolist())}
    owner = {edge: index for index, (ring, _) in polygons.items() for edge in _edges(ring)}
    for a, b in sorted(((a, b) for a, b in owner if a < b and (b, a) in owner), key=length, reverse=True):
        kept, joined = owner[a, b], owner[b, a]
        (one, parts), (two, more) = polygons[kept], polygons[joined]
        one, two = (
            ring[ring.index(start) :] + ring[: ring.index(start)] for ring, start in ((one, b), (two, a))
        )
        ring = one[:-1] + two[:-1]
        if len(ring) <= MAX_CORNERS and convex(one[-2], a, two[1]) and convex(two[-2], b, one[1]):
            polygons[kept] = ring, parts + more
            del polygons[joined]
            owner.update(dict.fromkeys(_edges(ring), kept))
    return list(polygons.values())


def _tile(corners: Ints, shapes: list[tuple[Ring, list[Ring]]], origin: Floats, settings: Settings) -> Tile:
    if len(shapes) > MAX_POLYGONS or len(corners) > MAX_VERTICES:
        raise BadFileError(TOO_INTRICATE)
    owner = {edge: index + 1 for index, (ring, _) in enumerate(shapes) for edge in _edges(ring)}
    polygons, details = [], []
    triangles: list[tuple[Ring, int]] = []
    for ring, parts in shapes:
        rim, unused = _edges(ring), [0] * (MAX_CORNERS - len(ring))
        polygons.append(
            (0, ring + unused, [owner.get((b, a), 0) for a, b in rim] + unused, WALKABLE, len(ring), 0)
        )
        details.append((0, len(triangles), 0, len(parts), 0))
        for part in parts:
            flags = sum((edge in rim) << 2 * side for side, edge in enumerate(_edges(part)))
            triangles.append(([ring.index(corner) for corner in part], flags))

    cell = settings.cell_size
    scale = np.array([cell, settings.cell_height, cell], np.float32)
    in_cells = corners * np.rint(scale / cell).astype(int)
    boxes = np.array([(in_cells[ring].min(axis=0), in_cells[ring].max(axis=0)) for ring, _ in shapes])
    vertices = origin + corners.astype(np.float32) * scale
    return Tile(
        settings,
        bounds=np.stack([origin, vertices.max(axis=0) + scale]),
        boxes_per_metre=1 / cell,
        climb=settings.climb,
        vertices=vertices,
        polygons=np.array(polygons, POLYGON),
        details=np.array(details, DETAIL),
        detail_vertices=vertices[:0],
        triangles=np.array(triangles, TRIANGLE),
        nodes=np.array(_tree(boxes, np.arange(len(boxes))), NODE),
    )


def _tree(boxes: Ints, members: Ints) -> list[tuple[Ints, Ints, int]]:
    """The nodes over some of the boxes (P, 2, 3), halved along the longest side."""
    low, high = boxes[members, 0].min(axis=0), boxes[members, 1].max(axis=0)
    if len(members) == 1:
        return [(low, high, members[0])]
    members = members[np.argsort(boxes[members, 0, np.argmax(high - low)], kind="stable")]
    half = len(members) // 2
    return [(low, high, 1 - 2 * len(members)), *_tree(boxes, members[:half]), *_tree(boxes, members[half:])]
