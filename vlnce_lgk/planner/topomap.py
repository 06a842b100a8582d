"""ETPNav's evolving topological map. On a navigation graph it is DUET's map."""

from dataclasses import dataclass, field

import numpy as np

from vlnce_lgk.geometry import Array

STOP = 0
"""The map's entries are STOP, the visited nodes in order of visit, then the ghosts in order of sighting."""

_SHORTEST_EDGE = 1e-6  # so that a route between two nodes at one spot still makes progress


@dataclass(frozen=True)
class MapConfig:
    """How the map grows."""

    merge_radius: float = 0.5
    """Metres within which a candidate is taken for a known node or ghost."""
    front_only: bool = False
    """Reach a ghost only from its nearest observer, as ETPNav does, rather than by the shortest route."""
    remember_approach: bool = True
    """A visited node keeps the features of the ghost that it was, and so the turn that led to it."""


@dataclass(eq=False)
class Ghost:
    """A place seen but not visited. The lists have an item for each sighting."""

    sightings: list[Array] = field(default_factory=list)
    observers: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    position: Array = field(default_factory=lambda: np.zeros(3))


class TopoMap:
    """Visited nodes, the edges between them, and ghosts.

    The map holds no features. Each visit numbers one row of the planner's memory for the panorama and one
    for each candidate, and an entry's feature is the mean of its `rows`.
    """

    def __init__(self, config: MapConfig) -> None:
        self.config = config
        self.nodes = np.zeros((0, 3))
        self.ghosts: list[Ghost] = []
        self.edges = np.zeros((0, 0))
        """(nodes, nodes) lengths, infinite where there is no edge."""
        self._distances = np.zeros((0, 0))
        self._hops = np.zeros((0, 0))
        self._node_rows: list[list[int]] = []
        self._row_count = 0
        self._route: list[int] = []
        self._target: Ghost | None = None
        self._unreachable = np.zeros((0, 3))

    @property
    def current(self) -> int:
        return len(self.nodes) - 1

    @property
    def first_ghost(self) -> int:
        """The entry of `ghosts[0]`."""
        return 1 + len(self.nodes)

    @property
    def rows(self) -> list[list[int]]:
        """The memory rows of each entry."""
        return [[], *self._node_rows, *(ghost.rows for ghost in self.ghosts)]

    @property
    def positions(self) -> Array:
        """(entries - 1, 3) of the nodes, then the ghosts."""
        return np.vstack([self.nodes, *(ghost.position for ghost in self.ghosts)])

    def visit(self, position: Array, candidates: Array) -> list[int]:
        """Add a node and its (C, 3) candidates. Returns each candidate's entry; -1 if known unreachable."""
        neighbours = set(self._route[-1:])
        approach = self._target.rows if self._target and self.config.remember_approach else []
        self._node_rows.append([self._row_count, *approach])
        self.nodes = np.vstack([self.nodes, position])
        entries = []
        for row, candidate in enumerate(candidates, self._row_count + 1):
            if (node := self._nearest(self.nodes, candidate)) is not None:
                neighbours.add(node)
                entries.append(1 + node)
            elif self._nearest(self._unreachable, candidate) is not None:
                entries.append(-1)
            else:
                entries.append(self.first_ghost + self._sight(candidate, row))
        self._row_count += 1 + len(candidates)
        self._link(sorted(neighbours - {self.current}))
        return entries

    def depart(self, entry: int) -> list[Array]:
        """The points to walk through to a node or ghost. A ghost leaves the map, reached or not."""
        if entry < self.first_ghost:
            self._route, self._target = self.route(entry - 1), None
            return list(self.nodes[self._route[1:]])
        index = entry - self.first_ghost
        self._route = self.route(self.fronts()[index])
        self._target = self.ghosts.pop(index)
        return [*self.nodes[self._route[1:]], self._target.position]

    def fell_short(self, position: Array) -> None:
        """The walk to a ghost ended at `position`. If its last leg failed, it is not offered again."""
        passed = int(np.linalg.norm(self.nodes[self._route] - position, axis=1).argmin())
        if self._target and passed == len(self._route) - 1:
            self._unreachable = np.vstack([self._unreachable, self._target.position])
        self._route = self._route[: passed + 1]

    def route(self, node: int) -> list[int]:
        """The nodes of the shortest route from the current one, both ends included."""
        route = [self.current]
        while route[-1] != node:
            route.append(int((self.edges[route[-1]] + self._distances[node]).argmin()))
        return route

    def fronts(self) -> list[int]:
        """For each ghost, the node from which it would be approached now."""
        return (self._legs() + self._distances[self.current]).argmin(axis=1).tolist()

    def distances(self) -> tuple[Array, Array]:
        """Metres along the map between all nodes and ghosts, and the edges from the current node to each."""
        legs = self._legs()
        # A ghost has few observers, so only those pairs are tried.
        ghosts, observers = np.nonzero(np.isfinite(legs))
        lengths, starts = legs[ghosts, observers], ghosts.searchsorted(np.arange(len(legs)))
        to_nodes = np.minimum.reduceat(lengths[:, None] + self._distances[observers], starts)
        between = np.minimum.reduceat(to_nodes[:, observers] + lengths, starts, axis=1)
        np.fill_diagonal(between, 0)
        metres = np.vstack([np.hstack([self._distances, to_nodes.T]), np.hstack([to_nodes, between])])
        hops = self._hops[self.current]
        return metres, np.concatenate([hops, hops[(legs + self._distances[self.current]).argmin(axis=1)] + 1])

    def _nearest(self, points: Array, point: Array) -> int | None:
        if not len(points):
            return None
        squares = np.square(points - point).sum(axis=1)
        nearest = int(squares.argmin())
        return nearest if squares[nearest] <= self.config.merge_radius**2 else None

    def _sight(self, candidate: Array, row: int) -> int:
        index = self._nearest(np.array([ghost.position for ghost in self.ghosts]), candidate)
        if index is None:
            index = len(self.ghosts)
            self.ghosts.append(Ghost())
        ghost = self.ghosts[index]
        ghost.sightings.append(candidate)
        ghost.observers.append(self.current)
        ghost.rows.append(row)
        ghost.position = ghost.position + (candidate - ghost.position) / len(ghost.sightings)
        return index

    def _link(self, neighbours: list[int]) -> None:
        """Join the newest node. Only routes through it can have become shorter."""
        new = self.current
        edges, distances, hops = np.full((3, new + 1, new + 1), np.inf)
        edges[:new, :new], distances[:new, :new], hops[:new, :new] = self.edges, self._distances, self._hops
        distances[new, new] = hops[new, new] = 0
        if neighbours:
            lengths = np.linalg.norm(self.nodes[neighbours] - self.nodes[new], axis=1).clip(_SHORTEST_EDGE)
            edges[new, neighbours] = edges[neighbours, new] = lengths
            through = lengths[:, None] + self._distances[neighbours]
            distances[new, :new] = distances[:new, new] = through.min(axis=0)
            first = np.array(neighbours)[through.argmin(axis=0)]
            hops[new, :new] = hops[:new, new] = self._hops[first, np.arange(new)] + 1
        via = distances[new, :, None] + distances[new]
        shorter = via < distances
        self.edges = edges
        self._distances = np.where(shorter, via, distances)
        self._hops = np.where(shorter, hops[new, :, None] + hops[new], hops)

    def _legs(self) -> Array:
        """(ghosts, nodes) straight distances, infinite where a ghost may not be approached from a node."""
        observed = np.zeros((len(self.ghosts), len(self.nodes)), dtype=bool)
        for index, ghost in enumerate(self.ghosts):
            observed[index, ghost.observers] = True
        positions = np.array([ghost.position for ghost in self.ghosts]).reshape(-1, 1, 3)
        legs = np.where(observed, np.linalg.norm(positions - self.nodes, axis=2), np.inf)
        if self.config.front_only:
            legs[np.arange(len(self.nodes)) != legs.argmin(axis=1, keepdims=True)] = np.inf
        return legs
