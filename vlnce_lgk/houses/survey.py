"""What a person who knows a house could point out in it. Worked out once, and shared by all its routes."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from vlnce_lgk.geometry import Array, heading_of, wrap
from vlnce_lgk.houses.furniture import KINDS
from vlnce_lgk.houses.truth import STAIRS, House
from vlnce_lgk.tasks.graphs import NavGraph

IN_SIGHT = 0.5
"""The share of a piece that must be visible before an instruction may mention it."""

_EDGE_ON = math.radians(78)
_BESIDE = 1.3
_SPOKEN_MATERIALS = ("wooden", "leather", "marble", "brick", "metal")


class Survey:
    """Nodes, rooms and pieces of furniture go by their numbers in the truth."""

    def __init__(self, house: House, graph: NavGraph) -> None:
        self.house, self.graph = house, graph
        nodes, rooms = house.nodes, range(len(house.rooms))
        self.positions: Array = np.array([node.position for node in nodes])
        self.boxes: Array = np.array([piece.box for piece in house.furniture])
        self.centres = house.in_world(self.boxes.mean(1))
        self.contents = [
            [i for i, piece in enumerate(house.furniture) if piece.room == room] for room in rooms
        ]
        self.doorways = [
            [i for i, n in enumerate(nodes) if room in n.rooms and n.rooms[1:]] for room in rooms
        ]
        self.inner_nodes = [
            i for i, node in enumerate(nodes) if not node.rooms[1:] and self.kind(node.rooms[0]) != STAIRS
        ]
        self.sees = [{piece for piece in node.sees if self._shows(i, piece)} for i, node in enumerate(nodes)]
        """For each node, the pieces that can be made out from it."""
        self.gaps = self._gaps(self.positions)
        """(N, P) level metres from each node to each piece's box."""
        self.names = [
            self.names_among(i, self.contents[piece.room]) for i, piece in enumerate(house.furniture)
        ]
        """What each piece can be called, without doubt, in its room."""
        self.passed = {(i, j): self._passed(i, j) for i, node in enumerate(nodes) for j in node.neighbours}
        """For each edge, the pieces that it goes by, and on which side."""

    def kind(self, room: int) -> str:
        return self.house.rooms[room].kind

    def beyond(self, doorway: int, room: int) -> int:
        """The room on a doorway's other side."""
        return sum(self.house.nodes[doorway].rooms) - room

    def bearing(self, node: int, point: Array, heading: float) -> float:
        """How far to the left of a heading a point lies."""
        return wrap(float(heading_of(point - self.positions[node])) - heading)

    def length(self, path: Sequence[int]) -> float:
        return float(self.graph.distances[path[:-1], path[1:]].sum())

    def room_of(self, first: int, second: int) -> int:
        """The room that an edge lies in."""
        return next(room for room in self.house.nodes[first].rooms if room in self.house.nodes[second].rooms)

    def stretches(self, path: Sequence[int]) -> list[tuple[int, list[int]]]:
        """A path's rooms in order, each with its nodes. A doorway ends one stretch and starts the next."""
        groups = itertools.groupby(itertools.pairwise(path), lambda edge: self.room_of(*edge))
        edges = [(room, list(group)) for room, group in groups]
        return [(room, [own[0][0], *(end for _, end in own)]) for room, own in edges]

    def names_among(self, piece: int, others: Iterable[int]) -> list[str]:
        """Noun phrases that fit a piece and none of the others: "round table", "red leather couch"."""
        own = self.house.furniture[piece]
        rivals = [self.house.furniture[other] for other in others if other != piece]
        material = own.material if own.material in _SPOKEN_MATERIALS else ""
        # Repeats make the short phrases the usual ones.
        choices = [*[(own.colour,)] * 4, *[()] * 3, *[(own.shape,)] * 2, (material,)]
        choices += [(own.shape, own.colour), (own.colour, material)]
        names = []
        for noun in KINDS[own.kind].names:
            alike = [
                rival for rival in rivals if any(name.endswith(noun) for name in KINDS[rival.kind].names)
            ]
            for choice in choices:
                words = [word for word in choice if word]
                fits_another = any({*words} <= {rival.shape, rival.colour, rival.material} for rival in alike)
                if not fits_another:
                    names.append(" ".join([*words, noun]))
        return names

    def beside(self, node: int, room: int) -> list[int]:
        """The pieces of a room that stand by a node and can be named, nearest first."""
        near = [piece for piece in self.contents[room] if self.gaps[node, piece] <= _BESIDE]
        named = [piece for piece in near if self.names[piece] and self.house.furniture[piece].kind != "rug"]
        return sorted(named, key=lambda piece: self.gaps[node, piece])

    def stopping_marks(self, node: int) -> list[int]:
        """The pieces by which an instruction can tell someone to stop at an inner node."""
        return [
            piece for piece in self.beside(node, self.house.nodes[node].rooms[0]) if piece in self.sees[node]
        ][:2]

    def _shows(self, node: int, piece: int) -> bool:
        own = self.house.furniture[piece]
        aside = abs(self.bearing(node, self.centres[piece], own.facing + math.pi))
        # From behind or edge-on, a refrigerator is a plain box and a painting a line.
        turned_away = KINDS[own.kind].mount in ("wall", "hung") and aside > _EDGE_ON
        return self.house.nodes[node].sees[piece] >= IN_SIGHT and not turned_away

    def _gaps(self, points: Array) -> Array:
        aligned = self.house.along_walls(points)[:, None]
        outside = np.maximum(self.boxes[:, 0] - aligned, aligned - self.boxes[:, 1]).clip(0)
        return np.hypot(outside[..., 0], outside[..., 2])

    def _passed(self, start: int, end: int) -> list[tuple[int, str]]:
        line = np.linspace(self.positions[start], self.positions[end], 7)
        gaps, step = self._gaps(line).min(0), (line[-1] - line[0])[::2]
        offsets = (self.centres - line[0])[:, ::2]
        along, right = offsets @ step / (step @ step), offsets @ (-step[1], step[0])
        passed = []
        for piece in sorted(self.sees[start] & set(self.contents[self.room_of(start, end)])):
            rug = self.house.furniture[piece].kind == "rug"
            underfoot = abs(right[piece]) < 0.5 * np.linalg.norm(step)
            if (
                self.names[piece]
                and 0.15 <= along[piece] <= 1
                and (underfoot if rug else gaps[piece] <= _BESIDE)
            ):
                passed.append((piece, "over" if rug else "right" if right[piece] > 0 else "left"))
        return passed
