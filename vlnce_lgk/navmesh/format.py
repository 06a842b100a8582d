"""Habitat's `.navmesh` file: a header, the settings it was baked with (from version 2), one Detour tile.

Nothing that `decode` returns can send compiled code outside an array or into an endless loop.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.errors import BadFileError, MissingDataError

MAX_FILE_BYTES = 64 << 20
MAX_POLYGONS = 0x7FFF
MAX_VERTICES = 0xFFFF
MAX_COORDINATE = 1e5
MAX_CORNERS = 6
WALKABLE = 1

POLYGON = np.dtype(
    [
        ("first_link", "<u4"),
        ("vertices", "<u2", MAX_CORNERS),
        ("neighbours", "<u2", MAX_CORNERS),  # across each edge, counted from 1; 0 is a wall
        ("flags", "<u2"),
        ("count", "u1"),
        ("kind", "u1"),
    ]
)
DETAIL = np.dtype(
    [
        ("first_vertex", "<u4"),
        ("first_triangle", "<u4"),
        ("vertices", "u1"),
        ("triangles", "u1"),
        ("padding", "<u2"),
    ]
)
# Corners count through the polygon's vertices, then its own. `rim` has two bits for each edge.
TRIANGLE = np.dtype([("corners", "u1", 3), ("rim", "u1")])
# A tree of boxes in depth-first order. `index` is a leaf's polygon, or minus the size of the subtree.
NODE = np.dtype([("low", "<u2", 3), ("high", "<u2", 3), ("index", "<i4")])

_POINT = np.dtype(("<f4", 3))
_LINK = np.dtype("V12")  # room that Detour fills in on loading
_FILE_HEADER = struct.Struct("<4s2i5f2i")
_SETTINGS = struct.Struct("<13f4?")
_TILE_HEADER = struct.Struct("<Ii4si16x9i10f")
_FILE_MAGIC, _TILE_MAGIC, _TILE_VERSION = b"TESM", b"VAND", 7


class Settings(NamedTuple):
    """What a navmesh was baked with, in the file's order. The defaults are Habitat's."""

    cell_size: float = 0.05
    cell_height: float = 0.2
    height: float = 1.5
    radius: float = 0.1
    climb: float = 0.2
    slope_degrees: float = 45.0
    region_min_size: float = 20.0
    region_merge_size: float = 20.0
    edge_max_length: float = 12.0
    edge_max_error: float = 1.3
    corners: float = MAX_CORNERS
    detail_distance: float = 6.0
    detail_max_error: float = 1.0
    filter_low_obstacles: bool = True
    filter_ledges: bool = True
    filter_low_ceilings: bool = True
    static_objects: bool = False

    def fit(self, height: float, radius: float) -> bool:
        """Whether Habitat would keep such a navmesh for this body. It ignores `region_merge_size`."""
        wanted = Settings(height=height, radius=radius, region_merge_size=self.region_merge_size)
        return all(abs(have - want) < 1e-5 for have, want in zip(self, wanted, strict=True))


@dataclass(frozen=True, eq=False)
class Tile:
    """Convex polygons for walking, and triangles over each of them for heights."""

    settings: Settings
    bounds: NDArray[np.float32]  # (2, 3)
    boxes_per_metre: float
    climb: float
    vertices: NDArray[np.float32]
    polygons: NDArray[np.void]
    details: NDArray[np.void]
    detail_vertices: NDArray[np.float32]
    triangles: NDArray[np.void]
    nodes: NDArray[np.void]

    @property
    def owners(self) -> NDArray[np.intp]:
        """The polygon of each triangle."""
        return np.repeat(np.arange(len(self.details)), self.details["triangles"])


def read(path: Path) -> Tile:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadFileError(
                f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB for navmeshes."
            )
        return decode(path.read_bytes())
    except FileNotFoundError:
        raise MissingDataError(f"{path} does not exist.") from None
    except OSError as error:
        raise BadFileError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise BadFileError(
            f"{path} is not a usable Habitat navmesh: {error}. Copy it again, or remove it to have one baked."
        ) from None


def decode(data: bytes) -> Tile:
    """The tile in a file's content. Raises ValueError with the cause."""
    _require(data.startswith(_FILE_MAGIC), "it does not begin as one")
    _require(len(data) >= _FILE_HEADER.size + _SETTINGS.size + _TILE_HEADER.size, "it is cut short")
    _, version, tiles, *_ = _FILE_HEADER.unpack_from(data)
    _require(version in (1, 2), f"it has version {version}, and versions 1 and 2 are known")
    _require(tiles == 1, f"it has {tiles} tiles, and Habitat bakes one")
    offset, settings = _FILE_HEADER.size, Settings()
    if version == 2:
        settings = Settings(*_SETTINGS.unpack_from(data, offset))
        offset += _SETTINGS.size

    _, _, magic, tile_version, *fields = _TILE_HEADER.unpack_from(data, offset)
    offset += _TILE_HEADER.size
    polygons, vertices, links, details, detail_vertices, triangles, nodes, jumps = fields[:8]
    climb, *bounds, boxes_per_metre = fields[11:]
    _require((magic, tile_version) == (_TILE_MAGIC, _TILE_VERSION), "its tile is not of Detour's version 7")
    _require(jumps == 0, "it has off-mesh connections, and Habitat bakes none")
    _require(0 < polygons == details <= MAX_POLYGONS, "its polygon count is wrong")

    sections: list[Any] = []
    for dtype, count in zip(
        (_POINT, POLYGON, _LINK, DETAIL, _POINT, TRIANGLE, NODE),
        (vertices, polygons, links, details, detail_vertices, triangles, nodes),
        strict=True,
    ):
        _require(0 <= count * dtype.itemsize <= len(data) - offset, "it is cut short, or a count is wrong")
        sections.append(np.frombuffer(data, dtype, count, offset).copy())
        offset += count * dtype.itemsize
    del sections[2]
    tile = Tile(settings, np.array(bounds, np.float32).reshape(2, 3), boxes_per_metre, climb, *sections)
    _check_numbers(tile)
    _check_indices(tile)
    return tile


def encode(tile: Tile) -> bytes:
    """The content of a version 2 file."""
    low, high = tile.bounds
    count, settings = len(tile.polygons), tile.settings
    links = np.zeros(tile.polygons["count"].sum(), _LINK)
    arrays = (
        tile.vertices,
        tile.polygons,
        links,
        tile.details,
        tile.detail_vertices,
        tile.triangles,
        tile.nodes,
    )
    body = b"".join(array.tobytes() for array in arrays)
    reference = 1 << (count - 1).bit_length()  # Detour's salt of 1, above the bits that number polygons
    size = _TILE_HEADER.size - 8 + len(body)  # the reference and the size itself are not counted
    counts = (count, len(tile.vertices), *map(len, arrays[2:]), 0, count)
    measures = (settings.height, settings.radius, tile.climb, *low, *high, tile.boxes_per_metre)
    return (
        _FILE_HEADER.pack(_FILE_MAGIC, 2, 1, *low, *(high - low)[::2], 1, count)
        + _SETTINGS.pack(*settings)
        + _TILE_HEADER.pack(reference, size, _TILE_MAGIC, _TILE_VERSION, *counts, *measures)
        + body
    )


def _require(condition: Any, cause: str) -> None:
    if not np.all(condition):
        raise ValueError(cause)


def _check_numbers(tile: Tile) -> None:
    for points in (tile.bounds, tile.vertices, tile.detail_vertices):
        _require(np.abs(points) <= MAX_COORDINATE, "a coordinate is not finite, or beyond 100 km")
    _require(tile.bounds[0] <= tile.bounds[1], "its bounds are inside out")
    _require(0 < tile.boxes_per_metre < 1e4 and 0 <= tile.climb < 1e4, "its cell size or climb is wrong")


def _check_indices(tile: Tile) -> None:
    polygons, details, owners = tile.polygons, tile.details, tile.owners
    counts = polygons["count"].astype(np.int64)
    _require((counts >= 3) & (counts <= MAX_CORNERS), "a polygon has a wrong number of corners")
    used = np.arange(MAX_CORNERS) < counts[:, None]
    _require(polygons["vertices"][used] < len(tile.vertices), "a polygon names a missing vertex")
    _require(polygons["neighbours"][used] <= len(polygons), "a polygon names a missing neighbour")

    ends = np.cumsum(details["triangles"], dtype=np.int64)
    in_order = details["first_triangle"] == ends - details["triangles"]
    _require(in_order.all() and ends[-1] == len(tile.triangles), "its triangles do not match its polygons")
    last_vertices = details["first_vertex"].astype(np.int64) + details["vertices"]
    _require(last_vertices <= len(tile.detail_vertices), "a polygon names a missing height vertex")
    available = (counts + details["vertices"])[owners, None]
    _require(tile.triangles["corners"] < available, "a triangle names a missing vertex")

    index = tile.nodes["index"].astype(np.int64)
    inside = (index < len(polygons)) & (np.arange(len(index)) - index <= len(index))
    _require(len(index) > 0 and inside.all(), "its search tree is missing or broken")
