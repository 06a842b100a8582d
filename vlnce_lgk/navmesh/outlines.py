"""Walkable cells as a few triangles.

Storeys overlap, so the ground is cut into sheets that are nearly level. Each is a plane figure, whose outline
of walls and of seams with other sheets is straightened and then triangulated.
"""

from collections import defaultdict

import numpy as np
import shapely

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.navmesh.compiled import Ints
from vlnce_lgk.navmesh.format import MAX_POLYGONS, Settings
from vlnce_lgk.navmesh.ground import Ground
from vlnce_lgk.navmesh.mesh import components

TOO_INTRICATE = f"The floor needs more than the {MAX_POLYGONS:,} polygons of a navmesh. Split the scene."

_WALL = -1
_SEAM_TOLERANCE = 6
"""In cells. Moving a seam moves only a change of height, so it may be far coarser than a wall."""
_FLOOR_CELLS = 1000
"""A sheet this large stays flat up to its seams; the smaller ones, such as treads, tilt to meet it."""

_SIDE_ENDS = np.array([[(0, 0), (0, 1)], [(0, 1), (1, 1)], [(1, 1), (1, 0)], [(1, 0), (0, 0)]])


def triangulate(ground: Ground, stride: int, settings: Settings) -> tuple[Ints, Ints]:
    """Vertices (V, 3) in cells and levels, and triangles (T, 3) that face up and share them."""
    sheets = _sheets(ground)
    if sheets.max() >= MAX_POLYGONS:
        raise BadFileError(TOO_INTRICATE)
    beyond = np.append(sheets, _WALL)[ground.neighbours]
    sides, cells = np.nonzero(beyond != sheets)
    owners, others = sheets[cells], beyond[sides, cells]
    rows, places = np.divmod(ground.columns[cells], stride)
    segments = np.stack([places, rows], axis=1)[:, None] + _SIDE_ENDS[sides]

    def keys_of(sheet: Ints, corners: Ints) -> Ints:
        return (corners[..., 1] * stride + corners[..., 0]) * len(sheets) + sheet[:, None]

    # Sheets share a vertex only along a seam: elsewhere one passes over the other.
    keys, ends = np.unique(keys_of(owners, segments), return_inverse=True)
    seam = others != _WALL
    twins = np.searchsorted(keys, keys_of(others[seam], segments[seam]))
    vertex_of = components(len(keys), ends[seam].ravel(), twins.ravel())
    vertices = np.empty((vertex_of.max() + 1, 3), np.int64)
    vertices[vertex_of[ends], ::2] = segments
    ranks = np.zeros(len(vertices), np.int64)
    is_floor = np.bincount(sheets)[owners] >= _FLOOR_CELLS
    np.maximum.at(ranks, vertex_of[ends], (is_floor << 16 | ground.levels[cells])[:, None])
    vertices[:, 1] = ranks & 0xFFFF

    outlines = _straighten(segments, owners, others, settings.edge_max_error)
    figures = shapely.build_area([shapely.multilinestrings(outline) for outline in outlines])
    parts, sheet = shapely.get_parts(shapely.constrained_delaunay_triangles(figures), return_index=True)
    corners = shapely.get_coordinates(shapely.orient_polygons(parts, exterior_cw=True)).reshape(-1, 4, 2)
    triangles = vertex_of[np.searchsorted(keys, keys_of(sheet, corners[:, :3].astype(np.int64)))]
    used, renumbered = np.unique(triangles, return_inverse=True)
    return vertices[used], renumbered


def _sheets(ground: Ground) -> Ints:
    """Each cell's sheet (N,): a level terrace, largest first, with the bumps and dips one level off it."""
    first, second = ground.links()
    level = ground.levels[first] == ground.levels[second]
    terraces = components(len(ground.levels), first[level], second[level])
    levels = np.zeros(terraces.max() + 1, np.int64)
    levels[terraces] = ground.levels
    adjacent = defaultdict(set)
    for a, b in zip(terraces[first[~level]].tolist(), terraces[second[~level]].tolist(), strict=True):
        adjacent[a].add(b)
        adjacent[b].add(a)

    sheet_of = np.full(len(levels), -1)
    count = 0
    for seed in np.argsort(-np.bincount(terraces), kind="stable").tolist():
        if sheet_of[seed] >= 0:
            continue
        sheet_of[seed], members = count, [seed]
        for member in members:
            for other in adjacent[member]:
                # A terrace that leads on to a further level is a tread, and gets a sheet of its own.
                if sheet_of[other] < 0 and all(
                    abs(levels[t] - levels[seed]) <= 1 for t in (other, *adjacent[other])
                ):
                    sheet_of[other] = count
                    members.append(other)
        count += 1
    return sheet_of[terraces]


def _straighten(segments: Ints, owners: Ints, others: Ints, tolerance: float) -> list[Ints]:
    """Each sheet's outline as few segments (K, 2, 2), from its cells' sides (E, 2, 2)."""
    order = np.lexsort((owners, others))
    order = order[owners[order] > others[order]]
    starts = np.flatnonzero(np.diff(owners[order]) | np.diff(others[order])) + 1
    borders = {
        (owners[run[0]], others[run[0]]): segments[run].astype(float) for run in np.split(order, starts)
    }
    borders_of = defaultdict(list)
    for pair in borders:
        for sheet in set(pair) - {_WALL}:
            borders_of[sheet].append(pair)

    for pair, border in reversed(borders.items()):
        # The other borders of both sheets come along as single segments, which cannot change or be crossed.
        rest = [borders[other] for sheet in pair for other in borders_of[sheet] if other != pair]
        fixed = np.concatenate([border[:0], *rest])
        low, high = border.min(axis=(0, 1)), border.max(axis=(0, 1))
        fixed = fixed[((fixed.max(axis=1) >= low) & (fixed.min(axis=1) <= high)).all(axis=1)]
        chains = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(border)))
        lines = shapely.multilinestrings(np.concatenate([chains, shapely.linestrings(fixed)]))
        lines = shapely.simplify(lines, tolerance if _WALL in pair else _SEAM_TOLERANCE)
        points, chain = shapely.get_coordinates(shapely.get_parts(lines)[: len(chains)], return_index=True)
        borders[pair] = np.stack([points[:-1], points[1:]], axis=1)[chain[:-1] == chain[1:]]
    return [
        np.concatenate([borders[pair] for pair in borders_of[sheet]]) for sheet in range(owners.max() + 1)
    ]
