"""A route of real steps and turns through the obstacles that an agent has seen or bumped into."""

import heapq
import math

import numpy as np
from numba import njit

from vlnce_lgk.geometry import Array

_CELL = 0.05
_BORDER = 1.5
"""How far a route may stray from the box that holds its ends, in metres."""
_COMFORT = 0.3
"""Passing an obstacle with less than this to spare costs extra: navmeshes keep further off than the body."""
_TURN_COST = 0.2
"""Of one turn, in steps. Turns count against the action limit, but add no path length."""
_BUMP = 0.35
"""The radius guessed for an obstacle that was felt but not seen, the body's included."""
_MAX_EXPANSIONS = 4000


def plan_steps(
    goal: Array,
    seen: Array,
    bumps: Array,
    headings: Array,
    step: float,
    radius: float,
    caution: float,
    tolerance: float,
) -> list[int]:
    """For each step from the origin toward `goal` (2,), its index into `headings` (K, 2), unit vectors.

    The agent faces `headings[0]`, and a turn moves it to a neighbouring one. Where it can, it keeps clear of
    the points `seen` (N, 2), and of `bumps` (M, 4): where a step was blocked, and in which direction. Grazing
    an obstacle is as bad as `caution` more steps. The route ends within `tolerance` of the goal or, failing
    that, as close as it gets.
    """
    corner = np.minimum(goal, 0) - _BORDER
    width, height = np.ceil((np.abs(goal) + 2 * _BORDER) / _CELL).astype(int)
    field = _distance_field((seen - corner) / _CELL, width, height, (radius + _COMFORT) / _CELL)
    spare, felt = field * _CELL - radius, bumps - np.append(corner, (0, 0))
    return _search(-corner, goal - corner, spare, felt, headings * step, caution, tolerance)[::-1]


@njit(cache=True)
def _crowding(x: float, y: float, spare: Array, caution: float) -> float:
    """What a step costs for passing a point, given the room to spare at the cell centres around it."""
    x, y = x / _CELL - 0.5, y / _CELL - 0.5
    i, j = int(x), int(y)
    below = spare[i, j] + (x - i) * (spare[i + 1, j] - spare[i, j])
    above = spare[i, j + 1] + (x - i) * (spare[i + 1, j + 1] - spare[i, j + 1])
    room = below + (y - j) * (above - below)
    return caution * (1 - room / _COMFORT) ** 4 + (25 if room < -0.03 else 0)


@njit(cache=True)
def _distance_field(points: Array, width: int, height: int, limit: float) -> Array:
    """(width, height) distances from cell centres to the closest point, up to `limit`; all in cells."""
    field = np.full((width, height), limit)
    for n in range(len(points)):
        x, y = points[n, 0], points[n, 1]
        for i in range(max(0, int(x - limit)), min(width, int(x + limit) + 1)):
            for j in range(max(0, int(y - limit)), min(height, int(y + limit) + 1)):
                field[i, j] = min(field[i, j], math.sqrt((i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2))
    return field


@njit(cache=True)
def _bump_cost(x: float, y: float, dx: float, dy: float, bumps: Array) -> float:
    """What a step costs for heading into the places where earlier ones were blocked."""
    cost, length = 0.0, math.hypot(dx, dy)
    for n in range(len(bumps)):
        bx, by, nx, ny = bumps[n, 0] - x, bumps[n, 1] - y, bumps[n, 2], bumps[n, 3]
        if bx * bx + by * by > 0.7:
            continue
        if (dx * nx + dy * ny) / length > 0.99 and _passes(bx, by, dx, dy) < 0.05:
            cost += 20
        # The obstacle's extent and slant are unknown, so it is guessed to be round, and may be tried.
        depth = _BUMP - _passes(bx + _BUMP * nx, by + _BUMP * ny, dx, dy)
        if depth > 0.005:
            cost += 4 + 12 * depth / _BUMP
    return cost


@njit(cache=True)
def _passes(x: float, y: float, dx: float, dy: float) -> float:
    """How close a step from the origin comes to a point."""
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    return math.hypot(x - along * dx, y - along * dy)


@njit(cache=True)
def _search(
    start: Array, goal: Array, spare: Array, bumps: Array, moves: Array, caution: float, tolerance: float
) -> list[int]:
    """A* over exact positions, keeping the cheapest arrival in each cell. Returns the moves, last first."""
    width, height = spare.shape
    count, step = len(moves), math.hypot(moves[0, 0], moves[0, 1])
    cheapest = np.full((width, height), np.inf)
    nodes = [(start[0], start[1], 0.0, 0, -1)]  # x, y, cost, move, parent
    queue = [(0.0, 0)]
    best, best_value, expansions = 0, np.inf, 0
    while queue and expansions < _MAX_EXPANSIONS:
        estimate, index = heapq.heappop(queue)
        if estimate > best_value:
            break
        x, y, cost, facing, _ = nodes[index]
        if cost > cheapest[int(x / _CELL), int(y / _CELL)]:
            continue
        expansions += 1
        # Ending short is allowed, at a price above that of any fair detour and below that of a wall.
        short = max(0.0, math.hypot(goal[0] - x, goal[1] - y) - tolerance) / step
        if cost + 6 * short < best_value:
            best, best_value = index, cost + 6 * short
        for move in range(count):
            dx, dy = moves[move, 0], moves[move, 1]
            i, j = math.floor((x + dx) / _CELL), math.floor((y + dy) / _CELL)
            if not (0 < i < width - 1 and 0 < j < height - 1):
                continue
            turns = min((move - facing) % count, (facing - move) % count)
            total = cost + 1 + _TURN_COST * turns + 0.2 * (turns > 0)
            for part in (1 / 3, 2 / 3, 1.0):
                total += _crowding(x + part * dx, y + part * dy, spare, caution) / 3
            total += _bump_cost(x, y, dx, dy, bumps)
            if total < cheapest[i, j]:
                cheapest[i, j] = total
                nodes.append((x + dx, y + dy, total, move, index))
                remaining = max(0.0, math.hypot(goal[0] - x - dx, goal[1] - y - dy) - tolerance) / step
                heapq.heappush(queue, (total + 1.2 * remaining, len(nodes) - 1))
    route = []
    while best > 0:
        route.append(nodes[best][3])
        best = nodes[best][4]
    return route
