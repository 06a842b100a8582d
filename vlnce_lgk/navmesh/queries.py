"""Compiled queries that give habitat-sim v0.3.4's answers, which are not always the ideal ones.

Near a wall the last bit decides which polygon holds a point, so the arithmetic is float32 and keeps the
order of operations that Detour uses. Points are (x, y, z) tuples, which cost no allocation. It is all in
one file because Numba's cache does not notice a change in another.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.navmesh.compiled import Floats, Ints, entry, inner
from vlnce_lgk.navmesh.format import MAX_CORNERS

Point = tuple[Any, Any, Any]
Records = NDArray[Any]

WALL, DISABLED = -1, -2
POLYGON = np.dtype(
    [
        ("corners", "f4", (MAX_CORNERS + 1, 3)),  # the first is repeated after the last
        ("across", "i4", MAX_CORNERS),  # the polygon beyond each edge, WALL or DISABLED
        ("count", "i4"),
        ("island", "i4"),  # negative if the polygon is disabled
        ("first_triangle", "i4"),
        ("end_triangle", "i4"),
    ]
)
TRIANGLE = np.dtype([("corners", "f4", (3, 3)), ("rim", "u1", 3), ("drawn", "u1", 3)], align=True)
FRAME = np.dtype([("bounds", "f4", (2, 3)), ("boxes_per_metre", "f4"), ("climb", "f4")])
VISIT = np.dtype(
    [("door", "f4", (1, 3)), ("cost", "f4"), ("estimate", "f4"), ("parent", "i4"), ("state", "i4")]
)
_UNSEEN, _OPEN, _CLOSED = range(3)

# Habitat calls a goal unreachable when its search outgrows these.
MAX_SEARCHED, MAX_CORRIDOR = 2048, 256
_MAX_STEPPED = 64

_ZERO, _HALF, _ONE, _INF = np.array([0, 0.5, 1, np.inf], np.float32)
_MILLIMETRE, _NUDGE, _OPTIMISM = np.array([1e-3, 1e-4, 0.999], np.float32)
_REACH, _NEAR_REACH, _VERTICAL_REACH = np.array([2, 0.3, 4], np.float32)
_NOWHERE = (np.float32(np.nan),) * 3


@inner
def _at(points: Floats, row: int) -> Point:
    return points[row, 0], points[row, 1], points[row, 2]


@inner
def _put(points: Floats, row: int, p: Point) -> None:
    points[row, 0], points[row, 1], points[row, 2] = p


@inner
def _mix(a: Point, b: Point, t: Any) -> Point:
    return a[0] + (b[0] - a[0]) * t, a[1] + (b[1] - a[1]) * t, a[2] + (b[2] - a[2]) * t


@inner
def _squared(a: Point, b: Point) -> Any:
    x, y, z = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    return x * x + y * y + z * z


@inner
def _coincide(a: Point, b: Point) -> bool:
    return _squared(a, b) < 2.0**-28


@inner
def _turn(a: Point, b: Point, c: Point) -> Any:
    """Twice the signed area of a triangle seen from above."""
    return (c[0] - a[0]) * (b[2] - a[2]) - (b[0] - a[0]) * (c[2] - a[2])


@inner
def _onto_segment(p: Point, a: Point, b: Point) -> tuple[Any, Point]:
    """The squared distance from above between a point and a segment, and the closest point."""
    x, z = b[0] - a[0], b[2] - a[2]
    t, length = x * (p[0] - a[0]) + z * (p[2] - a[2]), x * x + z * z
    if length > 0:
        t /= length
    closest = _mix(a, b, _ZERO if t < 0 else _ONE if t > 1 else t)
    return _squared(closest, (p[0], closest[1], p[2])), closest


@inner
def _covers(polygon: Any, p: Point) -> bool:
    inside = False
    for edge in range(polygon.count):
        a, b = _at(polygon.corners, edge + 1), _at(polygon.corners, edge)
        if (a[2] > p[2]) != (b[2] > p[2]) and p[0] < (b[0] - a[0]) * (p[2] - a[2]) / (b[2] - a[2]) + a[0]:
            inside = not inside
    return inside


@inner
def _onto_surface(polygon: Any, triangles: Records, p: Point, covered: bool) -> Point:
    """The point of a polygon's triangles under `p` if it covers `p`, else the closest of their rim."""
    if covered:
        for index in range(polygon.first_triangle, polygon.end_triangle):
            corners = triangles[index].corners
            a, b, c = _at(corners, 0), _at(corners, 1), _at(corners, 2)
            area, u, v = _turn(a, b, c), _turn(a, b, p), _turn(a, p, c)
            if area < 0:
                area, u, v = -area, -u, -v
            if area >= 1e-6 and u >= 0 and v >= 0 and u + v <= area:
                return p[0], a[1] + ((c[1] - a[1]) * u + (b[1] - a[1]) * v) / area, p[2]
    least, best = _INF, _NOWHERE
    for index in range(polygon.first_triangle, polygon.end_triangle):
        triangle = triangles[index]
        for end in range(3):
            edge = (end + 2) % 3
            if triangle.rim[edge] or (covered and triangle.drawn[edge]):
                gap, closest = _onto_segment(p, _at(triangle.corners, edge), _at(triangle.corners, end))
                if gap < least:
                    least, best = gap, closest
    return (p[0], best[1], p[2]) if covered else best


@inner
def _box_range(frame: Any, axis: int, centre: Any, reach: Any) -> tuple[int, int]:
    """An interval in the search tree's units, rounded outward."""
    low, high = frame.bounds[0, axis], frame.bounds[1, axis]
    first, last = centre - reach, centre + reach
    if axis != 1 and (last < low or first >= high):
        return 1 << 16, -1
    first = low if first < low else high if first > high else first
    last = low if last < low else high if last > high else last
    scale = frame.boxes_per_metre
    return int(scale * (first - low)) & 0xFFFE, (int(scale * (last - low) + _ONE) & 0xFFFF) | 1


@inner
def _nearest(
    polygons: Records, triangles: Records, nodes: Records, frame: Any, p: Point
) -> tuple[int, Point]:
    """The polygon that a point belongs to (-1 if none is within reach), and its place on it."""
    least, found, best = _INF, -1, _NOWHERE
    if not abs(p[0] + p[1] + p[2]) < _INF:
        return found, best
    y0, y1 = _box_range(frame, np.intp(1), p[1], _VERTICAL_REACH)
    # Most points are on the navmesh or just off it, and then a small box gives the large one's answer.
    for reach in (_NEAR_REACH, _REACH):
        x0, x1 = _box_range(frame, np.intp(0), p[0], reach)
        z0, z1 = _box_range(frame, np.intp(2), p[2], reach)
        least, position = _INF, 0
        while position < len(nodes) and least > 0:
            node = nodes[position]
            low, high = node.low, node.high
            hit = (x0 <= high[0]) & (x1 >= low[0]) & (z0 <= high[2]) & (z1 >= low[2])
            hit &= (y0 <= high[1]) & (y1 >= low[1])
            position += 1 if hit or node.index >= 0 else -node.index
            if hit and node.index >= 0 and polygons[node.index].island >= 0:
                covered = _covers(polygons[node.index], p)
                closest = _onto_surface(polygons[node.index], triangles, p, covered)
                gap = _squared(p, closest)
                if covered:
                    rise = abs(p[1] - closest[1]) - frame.climb
                    gap = _ZERO if rise <= 0 else rise * rise
                if gap < least:
                    least, found, best = gap, node.index, closest
        if least < (_NEAR_REACH - 0.01) ** 2:
            break
    return found, best


@inner
def _portal(polygon: Any, neighbour: int) -> tuple[Point, Point]:
    """The left and right ends of the edge that leads to a neighbour."""
    edge = 0
    while polygon.across[edge] != neighbour:
        edge += 1
    return _at(polygon.corners, edge), _at(polygon.corners, edge + 1)


@inner
def _clamp(polygon: Any, p: Point) -> Point:
    """The point itself if the polygon covers it, else the closest point of the outline."""
    least, best = _INF, p
    if not _covers(polygon, p):
        for edge in range(polygon.count):
            gap, closest = _onto_segment(p, _at(polygon.corners, edge), _at(polygon.corners, edge + 1))
            if gap < least:
                least, best = gap, closest
    return best


@inner
def _search(
    polygons: Records, visits: Records, queue: Ints, first: int, start: Point, last: int, end: Point
) -> int:
    """A* between the midpoints of edges. Leaves the corridor in `queue`, last polygon first: its length.

    A polygon keeps the midpoint by which it was first seen, which is why swapping the ends changes paths.
    """
    for index in range(len(visits)):
        visits[index].state = _UNSEEN
    visit = visits[first]
    _put(visit.door, np.intp(0), start)
    visit.cost, visit.estimate, visit.parent = _ZERO, np.sqrt(_squared(start, end)) * _OPTIMISM, -1
    visit.state, queue[0], waiting, seen = _OPEN, first, 1, 1
    current = first
    while waiting:
        slot, least = 0, _INF
        for other in range(waiting):
            if visits[queue[other]].estimate < least:
                slot, least = other, visits[queue[other]].estimate
        current = queue[slot]
        if current == last:
            break
        waiting -= 1
        queue[slot] = queue[waiting]
        polygon, here = polygons[current], visits[current]
        here.state = _CLOSED
        for edge in range(polygon.count):
            neighbour = np.intp(polygon.across[edge])
            if neighbour < 0 or neighbour == here.parent:
                continue
            visit = visits[neighbour]
            if visit.state == _UNSEEN:
                seen += 1
                if seen > MAX_SEARCHED:
                    return 0
                a, b = _at(polygon.corners, edge), _at(polygon.corners, edge + 1)
                middle = (a[0] + b[0]) * _HALF, (a[1] + b[1]) * _HALF, (a[2] + b[2]) * _HALF
                _put(visit.door, np.intp(0), middle)
                visit.estimate = _INF
            door = _at(visit.door, np.intp(0))
            cost = here.cost + np.sqrt(_squared(_at(here.door, np.intp(0)), door))
            estimate = cost + np.sqrt(_squared(door, end)) * (_ONE if neighbour == last else _OPTIMISM)
            if estimate < visit.estimate:
                visit.cost, visit.estimate, visit.parent = cost, estimate, current
                if visit.state != _OPEN:
                    visit.state, queue[waiting] = _OPEN, neighbour
                    waiting += 1
    if current != last:
        return 0
    for length in range(MAX_CORRIDOR):
        queue[length], current = current, visits[current].parent
        if current < 0:
            return length + 1
    return 0


@inner
def _pull_string(polygons: Records, corridor: Ints, size: int, start: Point, end: Point, path: Floats) -> int:
    """The funnel algorithm. Writes the shortest line through a corridor to `path`: its number of points."""
    apex, end = _clamp(polygons[corridor[size - 1]], start), _clamp(polygons[corridor[0]], end)
    left = right = apex
    count = 0
    _put(path, np.intp(0), apex)
    left_at = right_at = at = size - 1
    while at >= 0 and count < MAX_CORRIDOR - 2:
        new_left = new_right = end
        if at > 0:
            new_left, new_right = _portal(polygons[corridor[at]], np.intp(corridor[at - 1]))
            if at == size - 1 and _onto_segment(apex, new_left, new_right)[0] < _MILLIMETRE * _MILLIMETRE:
                at -= 1
                continue
        bent = False
        if _turn(apex, right, new_right) <= 0:
            if _coincide(apex, right) or _turn(apex, left, new_right) > 0:
                right, right_at = new_right, at
            else:
                bent, apex, at = True, left, left_at
        if not bent and _turn(apex, left, new_left) >= 0:
            if _coincide(apex, left) or _turn(apex, right, new_left) < 0:
                left, left_at = new_left, at
            else:
                bent, apex, at = True, right, right_at
        if bent:
            left, right, left_at, right_at = apex, apex, at, at
            if not _coincide(_at(path, count), apex):
                count += 1
                _put(path, count, apex)
        at -= 1
    if not _coincide(_at(path, count), end):
        count += 1
        _put(path, count, end)
    return count + 1 if at < 0 else 0


@inner
def _alike(a: Any, b: Any) -> bool:
    """Habitat's fuzzy equality of coordinates."""
    return abs(a - b) < 1e-5 or abs(a - b) < 1e-5 * (abs(a) + abs(b))


@entry
def locate(polygons: Records, triangles: Records, nodes: Records, frame: Records, point: Floats) -> Any:
    """The polygon (-1 if none) and the place on it of `point` (1, 3)."""
    return _nearest(polygons, triangles, nodes, frame[0], _at(point, np.intp(0)))


@entry
def route(
    polygons: Records,
    triangles: Records,
    nodes: Records,
    frame: Records,
    visits: Records,
    queue: Ints,
    points: Floats,
    lengths: NDArray[np.float64],
    path: Floats,
) -> int:
    """Fill `lengths` (N,) from each of `points` (N + 1, 3) to the last of them.

    Returns how many points of `path` hold the last route. `visits` and `queue` are room to work in.
    """
    end = _at(points, len(lengths))
    last, b = _nearest(polygons, triangles, nodes, frame[0], end)
    count = 0
    for row in range(len(lengths)):
        start = _at(points, row)
        first, a = _nearest(polygons, triangles, nodes, frame[0], start)
        count, lengths[row] = 0, np.inf
        if _alike(a[0], b[0]) and _alike(a[1], b[1]) and _alike(a[2], b[2]):
            _put(path, np.intp(0), a)
            _put(path, np.intp(1), b)
            count, lengths[row] = 2, 0
        elif first >= 0 and last >= 0 and polygons[first].island == polygons[last].island:
            size = _search(polygons, visits, queue, first, a, last, b)
            count = _pull_string(polygons, queue, size, start, end, path) if size else 0
            length = _ZERO if count else _INF
            for index in range(1, count):
                length += np.sqrt(_squared(_at(path, index - 1), _at(path, index)))
            lengths[row] = length
    return count


@inner
def _slide(polygons: Records, queue: Ints, first: int, start: Point, target: Point) -> tuple[int, Point]:
    """Spread over the polygons near the move, to the target or else the wall closest to it.

    `queue` gets pairs of a polygon and its parent's slot. Returns the final slot (-1 if none) and point.
    """
    middle = _mix(start, target, _HALF)
    radius = np.sqrt(_squared(start, target)) * _HALF + _MILLIMETRE
    least, found, best = _INF, -1, start
    queue[0], queue[1], slot, end = first, -1, 0, 2
    while slot < end:
        polygon = polygons[queue[slot]]
        if _covers(polygon, target):
            return slot, target
        for corner in range(polygon.count):
            edge = corner - 1 if corner else polygon.count - 1
            a, b, neighbour = _at(polygon.corners, edge), _at(polygon.corners, corner), polygon.across[edge]
            if neighbour < 0:
                gap, closest = _onto_segment(target, a, b)
                if gap < least:
                    least, found, best = gap, slot, closest
            elif end < 2 * _MAX_STEPPED and _onto_segment(middle, a, b)[0] <= radius * radius:
                queue[end], queue[end + 1], other = neighbour, slot, 0
                while queue[other] != neighbour:
                    other += 2
                if other == end:
                    end += 2
        slot += 2
    return found, best


@inner
def _stop_at_wall(
    polygons: Records, queue: Ints, slot: int, start: Point, target: Point, end: Point
) -> Point:
    """Where the straight move crosses a wall of the polygons slid through, nearest the target; else `end`."""
    least = _INF
    x, z = target[0] - start[0], target[2] - start[2]
    while slot >= 0:
        polygon = polygons[queue[slot]]
        for edge in range(polygon.count - 1, -1, -1):
            a, b = _at(polygon.corners, edge), _at(polygon.corners, edge + 1)
            wall_x, wall_z, off_x, off_z = b[0] - a[0], b[2] - a[2], a[0] - start[0], a[2] - start[2]
            cross = wall_x * z - wall_z * x
            if polygon.across[edge] != WALL or abs(cross) < 1e-6:
                continue
            along_wall = (x * off_z - z * off_x) / cross
            if 0 <= along_wall <= 1 and 0 <= (wall_x * off_z - wall_z * off_x) / cross <= 1:
                hit = _mix(a, b, along_wall)
                gap = _squared(hit, (target[0], hit[1], target[2]))
                if gap <= least:
                    least, end = gap, hit
        slot = queue[slot + 1]
    return end


@entry
def step(
    polygons: Records,
    triangles: Records,
    nodes: Records,
    frame: Records,
    queue: Ints,
    move: Floats,
    sliding: bool,
) -> Point:
    """Where a move (2, 3) from a start toward a target ends."""
    origin, target = _at(move, np.intp(0)), _at(move, np.intp(1))
    first, start = _nearest(polygons, triangles, nodes, frame[0], origin)
    last, _ = _nearest(polygons, triangles, nodes, frame[0], target)
    if first < 0 or last < 0 or polygons[first].island != polygons[last].island:
        return origin
    slot, end = _slide(polygons, queue, first, start, target)
    if slot < 0:
        return origin
    if not sliding:
        end = _stop_at_wall(polygons, queue, slot, start, target, end)
    polygon = polygons[queue[slot]]
    covered = _covers(polygon, end)
    if covered:
        end = _onto_surface(polygon, triangles, end, covered)
    last, _ = _nearest(polygons, triangles, nodes, frame[0], end)
    if last >= 0 and polygons[last].island == polygons[first].island:
        return end
    # The point lies on an edge that another island shares, and must not change sides.
    x = y = z = _ZERO
    for corner in range(polygon.count):
        p = _at(polygon.corners, corner)
        x, y, z = x + p[0], y + p[1], z + p[2]
    count = np.float32(polygon.count)
    centre = x / count, y / count, z / count
    return _mix(end, centre, _NUDGE / (np.sqrt(_squared(end, centre)) + np.float32(1e-20)))
