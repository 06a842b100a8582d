"""The few solids that everything is modelled from. Faces are single-sided and wound outward."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import ConvexHull

from vlnce_lgk.geometry import Array

Faces = NDArray[np.int64]
Span = float | tuple[float, float]
"""From and to along one axis; a single number reaches that far to both sides of zero."""


class Finish(NamedTuple):
    """How a surface looks before it is shaded."""

    rgb: tuple[float, ...]
    texture: str = "plain"
    """A grey texture or a picture."""
    glows: bool = False
    gloss: float = 0.0

    def toned(self, factor: float) -> "Finish":
        return self._replace(rgb=tuple(factor * channel for channel in self.rgb))


@dataclass(frozen=True, eq=False)
class Part:
    """Vertices (V, 3) with unit normals (V, 3) and faces (F, 3). Only pictures have their own uv (V, 2)."""

    finish: Finish
    vertices: Array
    normals: Array
    faces: Faces
    uv: Array | None = None


def _lattice(rows: int, columns: int) -> Faces:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corner + np.array([0, 1, columns + 1, 0, columns + 1, columns])).reshape(-1, 3)


def _cube() -> tuple[Array, Array, Faces, Faces]:
    """A cube's corners and normals, four to a side; its faces; and its faces once the sides are inset."""
    corners, normals = [], []
    for axis, sign in itertools.product(range(3), (1, -1)):
        normal, across, up = np.roll(np.eye(3), -axis, axis=0) * [[sign], [sign], [1]]
        corners += [normal + a * across + b * up for b in (-1, 1) for a in (-1, 1)]
        normals += [normal] * 4
    inset = 0.8 * np.array(corners) + 0.2 * np.array(normals)
    hull = ConvexHull(inset).simplices.astype(np.int64)
    bevelled = np.where(np.linalg.det(inset[hull])[:, None] > 0, hull, hull[:, ::-1])
    sharp = np.concatenate([_lattice(2, 2) + 4 * side for side in range(6)])
    return np.array(corners), np.array(normals), sharp, bevelled


_CORNERS, _NORMALS, _SHARP, _BEVELLED = _cube()


def _bounds(*spans: Span) -> Array:
    return np.sort([span if isinstance(span, tuple) else (-span, span) for span in spans]).T


def spin(angle: float) -> Array:
    """The rotation (3, 3) about the vertical, anticlockwise from above."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]).round(12)


@dataclass
class Model:
    """Parts that move together. Furniture is modelled Z-up, with its front toward +Y."""

    parts: list[Part] = field(default_factory=list)

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner (2, 3)."""
        vertices = np.concatenate([part.vertices for part in self.parts])
        return np.array([vertices.min(0), vertices.max(0)])

    def add(self, other: "Model", offset: ArrayLike = 0.0, rotation: Array | None = None) -> "Model":
        """Copy another model in, rotated and then moved."""
        turn = np.eye(3) if rotation is None else rotation.T
        self.parts += [
            replace(part, vertices=part.vertices @ turn + np.asarray(offset), normals=part.normals @ turn)
            for part in other.parts
        ]
        return self

    def box(self, finish: Finish, x: Span, y: Span, z: Span, bevel: float = 0.0) -> None:
        """A box; with a bevel it is shaded as if its edges were round."""
        low, high = _bounds(x, y, z)
        inset = np.minimum(bevel, 0.45 * (high - low))
        vertices = (low + high) / 2 + _CORNERS * (high - low) / 2 - (_CORNERS - _NORMALS) * inset
        self.parts.append(Part(finish, vertices, _NORMALS, _BEVELLED if bevel else _SHARP))

    def lathe(
        self,
        finish: Finish,
        at: Sequence[float],
        profile: Sequence[tuple[float, float]],
        sides: int = 10,
        stretch: tuple[float, float] = (1, 1),
    ) -> None:
        """Turn (radius, height) points about the vertical through `at` (x, y). Rising edges face outward."""
        angles = np.linspace(0, math.tau, sides + 1)
        ring = np.stack([np.cos(angles), np.sin(angles), np.zeros(sides + 1)], axis=1)
        ring[-1] = ring[0]
        up, faces = np.array([0, 0, 1.0]), _lattice(2, sides + 1)
        for (r0, z0), (r1, z1) in itertools.pairwise(profile):
            vertices = np.concatenate([r0 * ring + z0 * up, r1 * ring + z1 * up]) * (*stretch, 1) + (*at, 0)
            normals = ((z1 - z0) * ring + (r0 - r1) * up) / math.hypot(z1 - z0, r1 - r0)
            kept = faces[np.tile([r0 > 0, r1 > 0], sides)]
            self.parts.append(Part(finish, vertices, np.tile(normals, (2, 1)), kept))

    def rod(self, finish: Finish, start: ArrayLike, end: ArrayLike, radius: float, sides: int = 4) -> None:
        """A bar between two points. A thin one has no ends, which nobody would see."""
        along = np.subtract(end, start, dtype=np.float64)
        length = float(np.linalg.norm(along))
        profile = [(0, 0), (radius, 0), (radius, length), (0, length)]
        bar = Model()
        bar.lathe(finish, (0, 0), profile if radius > 0.035 else profile[1:3], sides)
        x, y, z = along / length
        cos, sin = z, math.hypot(x, y)
        tip = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
        self.add(bar, start, spin(math.atan2(y, x)) @ tip)

    def sheet(self, finish: Finish, points: ArrayLike) -> None:
        """A flat lattice of points (rows, columns, 3), seen with rows rising and columns going right."""
        grid = np.asarray(points, dtype=np.float64)
        rows, columns = grid.shape[:2]
        normal = np.cross(grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0])
        normals = np.tile(normal / np.linalg.norm(normal), (rows * columns, 1))
        uv = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), -1).reshape(-1, 2)
        self.parts.append(Part(finish, grid.reshape(-1, 3), normals, _lattice(rows, columns), uv))

    def front(self, finish: Finish, x: Span, y: float, z: Span) -> None:
        """An upright rectangle that faces +Y."""
        xs, zs = _bounds(x, z).T
        self.sheet(finish, [[(across, y, up) for across in xs[::-1]] for up in zs])

    def top(self, finish: Finish, x: Span, y: Span, z: float) -> None:
        """A level rectangle that faces up."""
        xs, ys = _bounds(x, y).T
        self.sheet(finish, [[(across, along, z) for across in xs[::-1]] for along in ys[::-1]])

    def disc(self, finish: Finish, centre: Sequence[float], radius: float, upright: bool = True) -> None:
        """A circle that faces +Y, or up."""
        angles = np.arange(16) * (math.tau / 16)
        rim = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        axes = np.array([(-1.0, 0, 0), (0, 0, 1) if upright else (0, -1, 0)])
        faces = np.array([(0, corner, corner + 1) for corner in range(1, 15)])
        normals = np.tile(np.cross(*axes), (16, 1))
        self.parts.append(Part(finish, radius * rim @ axes + centre, normals, faces, (rim + 1) / 2))

    def legs(self, finish: Finish, x: Span, y: Span, height: float, radius: float = 0.028) -> None:
        """Four legs, from the floor."""
        for at in itertools.product(*_bounds(x, y).T):
            self.lathe(finish, at, [(0.75 * radius, 0), (radius, height)], 4)
