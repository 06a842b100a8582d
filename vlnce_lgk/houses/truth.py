"""What is known about a generated house. Episodes are made from this file alone.

Nodes are in Habitat's frame. A house stands in it at an angle, as scanned ones do, so boxes (the lowest and
the highest corner) are given along its walls, before that turn: `House.in_world` places their points.
"""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import Array, forward
from vlnce_lgk.tasks.records import Coordinate, Point, Record, parse

STAIRS = "stairs"
"""A flight counts as a room of this kind, with a doorway node on each landing."""


class Room(Record):
    kind: str
    storey: int
    box: tuple[Point, Point]


class Furniture(Record):
    """Its place in the house's list is its REVERIE object id."""

    kind: str
    colour: str
    material: str
    """Both are empty where they would describe only a frame, a pot or a stand."""
    shape: str
    """Empty for kinds that have only one."""
    room: int
    facing: Coordinate
    """The heading of its front, in Habitat's frame."""
    box: tuple[Point, Point]


class Node(Record):
    id: str
    position: Point
    """On R2R-CE's navmesh."""
    rooms: list[int]
    """Two for a doorway."""
    through: Coordinate | None
    """The heading that leads through a doorway from its first room to its second."""
    neighbours: list[int]
    sees: dict[int, float]
    """For each piece of furniture in sight of the panorama here, the share of it that is not hidden."""


class House(Record):
    format: Literal[1] = 1
    scan: str
    yaw: Coordinate
    """How far the house is turned to the left, about the origin."""
    rooms: list[Room]
    furniture: list[Furniture]
    nodes: list[Node]

    def in_world(self, points: ArrayLike) -> Array:
        """Points (..., 3) of boxes in Habitat's frame."""
        return turned(points, self.yaw)

    def along_walls(self, points: ArrayLike) -> Array:
        """Points (..., 3) of Habitat's frame in that of the boxes."""
        return turned(points, -self.yaw)


def turned(points: ArrayLike, yaw: float) -> Array:
    """Points (..., 3) turned to the left about the vertical through the origin."""
    return np.asarray(points) @ np.array([forward(yaw - math.pi / 2), (0, 1, 0), -forward(yaw)])


def scene_path(root: Path, scan: str) -> Path:
    return root / "scene_datasets" / "mp3d" / scan / f"{scan}.glb"


def load_house(root: Path, scan: str) -> House:
    path = scene_path(root, scan).with_suffix(".house.json")
    return parse(path, {scan: read_json(path)}, dict[str, House], "a generated house's truth", "house")[scan]
