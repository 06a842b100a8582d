"""A glb scene as Habitat reads it: unlit triangles, coloured by factor x texture x vertex colour."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.geometry import Array, from_matterport
from vlnce_lgk.glb import Glb

Up = Literal["z", "y"]
"""Which axis of a file points up. Matterport3D's are Z-up; most exporters write Y-up."""

MAX_TRIANGLES = 20_000_000
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_TEXTURE_SIDE = 8192
MAX_TEXELS = 1 << 30
"""Over all of a scene's textures."""

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_LINEAR, _TRILINEAR, _REPEAT, _MIRRORED_REPEAT = 0x2601, 0x2703, 0x2901, 0x8370
_MIN_FILTERS, _MAG_FILTERS = {0x2600, _LINEAR, *range(0x2700, 0x2704)}, {0x2600, _LINEAR}


@dataclass(frozen=True, eq=False)
class Texture:
    """An image that is still encoded, and how it is sampled."""

    data: bytes
    texels: int
    filters: tuple[int, int]
    """OpenGL's codes for minification and magnification."""
    repeats: tuple[bool, bool]

    def decode(self) -> Image.Image:
        image = Image.open(io.BytesIO(self.data))
        # Pillow clips 16-bit grey where it should scale it.
        return (image.point(lambda grey: grey / 257) if image.mode == "I;16" else image).convert("RGBA")


@dataclass(frozen=True, eq=False)
class Part:
    """The triangles of one material under one node, in Habitat's frame."""

    vertices: NDArray[np.float32]
    """(V, 3)"""
    faces: NDArray[np.uint32]
    """(F, 3), counter-clockwise from the front."""
    texture: Texture | None = None
    uvs: NDArray[np.float32] | None = None
    """(V, 2), where there is a texture."""
    tints: NDArray[np.float32] | None = None
    """(V, 3) factor x vertex colour; None where that is white."""


def load_geometry(path: Path, up: Up = "z") -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    """A scene's vertices (V, 3) in Habitat's frame, and its faces (F, 3). No texture is opened."""
    with reading(path):
        glb = Glb(path)
        return join([Part(*_shape(glb, *placed)) for placed in _primitives(glb, up)])


def load_parts(path: Path, up: Up = "z") -> list[Part]:
    """All that is needed to draw a scene."""
    with reading(path):
        glb = Glb(path)
        textures: dict[int, Texture] = {}
        parts = []
        for primitive, matrix in _primitives(glb, up):
            vertices, faces = _shape(glb, primitive, matrix)
            parts.append(Part(vertices, faces, *_surface(glb, primitive, len(vertices), textures)))
        return parts


def has_materials(path: Path) -> bool:
    """Whether every mesh names its material."""
    with reading(path):
        return all("material" in primitive for primitive, _ in _primitives(Glb(path), "y"))


def join(parts: list[Part]) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    """The vertices and faces of all parts, in their order."""
    firsts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]], dtype=np.uint32)
    faces = [part.faces + first for part, first in zip(parts, firsts, strict=True)]
    return np.concatenate([part.vertices for part in parts]), np.concatenate(faces)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the scene in whatever its damage raises."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise BadFileError(f"{path} is damaged: {cause}. Download or export it again.") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadFileError(f"{path} cannot be read: {error}.") from None


def _primitives(glb: Glb, up: Up) -> list[tuple[dict[str, Any], Array]]:
    """Each triangle primitive with its (4, 4) placement. Limits are checked before any array is read."""
    root = np.eye(4)
    if up == "z":
        root[:3, :3] = from_matterport(np.eye(3)).T
    nodes = glb.item("scenes", glb.description.get("scene", 0)).get("nodes", [])
    stack, seen, placed = [(index, root) for index in reversed(nodes)], set(), []
    triangles = vertices = 0
    while stack:
        index, parent = stack.pop()
        if index in seen:
            raise ValueError(f"node {index} has two parents")
        seen.add(index)
        node = glb.item("nodes", index)
        if "EXT_mesh_gpu_instancing" in node.get("extensions", {}):
            raise glb.refusal("instanced meshes (EXT_mesh_gpu_instancing)")
        matrix = parent @ _placement(node)
        stack += [(child, matrix) for child in reversed(node.get("children", []))]
        for primitive in glb.item("meshes", node["mesh"])["primitives"] if "mesh" in node else []:
            if primitive.setdefault("mode", _TRIANGLES) not in (_TRIANGLES, _STRIP, _FAN):
                raise glb.refusal("points or lines")
            positions = primitive["attributes"]["POSITION"]
            corners = glb.item("accessors", primitive.get("indices", positions))["count"]
            triangles += corners // 3 if primitive["mode"] == _TRIANGLES else corners
            vertices += glb.item("accessors", positions)["count"]
            if triangles > MAX_TRIANGLES or vertices > MAX_VERTICES:
                limit = f"{MAX_TRIANGLES:,} triangles and {MAX_VERTICES:,} vertices"
                raise BadFileError(f"{glb.path} is past the limit of {limit}. Simplify the mesh.")
            if corners >= 3:
                placed.append((primitive, matrix))
    if not placed:
        raise BadFileError(f"{glb.path} holds no triangles.")
    return placed


def _placement(node: dict[str, Any]) -> Array:
    if "matrix" in node:
        return np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
    matrix = np.eye(4)
    if "rotation" in node:
        from scipy.spatial.transform import Rotation  # Slow to import, and scans seldom need it.

        matrix[:3, :3] = Rotation.from_quat(node["rotation"]).as_matrix()
    matrix[:3, :3] *= node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _shape(
    glb: Glb, primitive: dict[str, Any], matrix: Array
) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    positions = glb.array(primitive["attributes"]["POSITION"])
    vertices = (positions @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)
    if not np.isfinite(vertices).all():
        raise ValueError("a vertex is not finite")
    if "indices" in primitive:
        corners = glb.array(primitive["indices"]).astype(np.uint32, casting="safe").ravel()
    else:
        corners = np.arange(len(vertices), dtype=np.uint32)
    if corners.max() >= len(vertices):
        raise ValueError("a triangle names a vertex that does not exist")
    if primitive["mode"] == _TRIANGLES:
        faces = corners.reshape(-1, 3)
    else:
        faces = np.stack([corners[:-2], corners[1:-1], corners[2:]], axis=1)
        if primitive["mode"] == _FAN:
            faces[:, 0] = corners[0]
        else:
            faces[1::2] = faces[1::2, ::-1]
    return vertices, faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else faces


def _surface(
    glb: Glb, primitive: dict[str, Any], count: int, textures: dict[int, Texture]
) -> tuple[Texture | None, NDArray[np.float32] | None, NDArray[np.float32] | None]:
    """A part's texture, uvs and tints. `textures` gathers those already opened."""
    attributes = primitive["attributes"]
    material = glb.item("materials", primitive["material"]) if "material" in primitive else {}
    metallic = material.get("pbrMetallicRoughness", {})
    glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    tint = np.array(metallic.get("baseColorFactor", glossy.get("diffuseFactor", [1, 1, 1]))[:3], np.float32)
    if "COLOR_0" in attributes:
        tint = tint * glb.array(attributes["COLOR_0"])[:, :3].astype(np.float32)
    tints = None if (tint == 1).all() else np.broadcast_to(tint, (count, 3))
    use = metallic.get("baseColorTexture", glossy.get("diffuseTexture"))
    if use is None:
        return None, None, tints
    if use["index"] not in textures:
        textures[use["index"]] = _texture(glb, use["index"])
        if sum(texture.texels for texture in textures.values()) > MAX_TEXELS:
            raise BadFileError(f"{glb.path} is past the limit of {MAX_TEXELS:,} texels. Shrink its textures.")
    move = use.get("extensions", {}).get("KHR_texture_transform", {})
    channel = f"TEXCOORD_{move.get('texCoord', use.get('texCoord', 0))}"
    uvs = glb.array(attributes[channel]) if channel in attributes else np.zeros((count, 2))
    if move:
        cos, sin = math.cos(move.get("rotation", 0)), math.sin(move.get("rotation", 0))
        uvs = (uvs * move.get("scale", 1)) @ [[cos, -sin], [sin, cos]] + move.get("offset", 0)
    return textures[use["index"]], uvs.astype(np.float32).reshape(count, 2), tints


def _texture(glb: Glb, index: int) -> Texture:
    texture = glb.item("textures", index)
    image = glb.item("images", texture["source"])
    if "bufferView" not in image:
        raise glb.refusal("a texture given by URI")
    data = glb.view(image["bufferView"]).tobytes()
    try:
        width, height = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]).size
    except Image.UnidentifiedImageError:
        raise glb.refusal(f"a texture that is neither PNG nor JPEG ({image.get('mimeType')})") from None
    if max(width, height) > MAX_TEXTURE_SIDE:
        raise BadFileError(
            f"{glb.path} has a {width} x {height} texture, past the limit of {MAX_TEXTURE_SIDE} a side."
        )
    sampler = glb.item("samplers", texture["sampler"]) if "sampler" in texture else {}
    wraps = sampler.get("wrapS", _REPEAT), sampler.get("wrapT", _REPEAT)
    if _MIRRORED_REPEAT in wraps:
        raise glb.refusal("a texture that repeats mirrored")
    filters = sampler.get("minFilter", _TRILINEAR), sampler.get("magFilter", _LINEAR)
    if filters[0] not in _MIN_FILTERS or filters[1] not in _MAG_FILTERS:
        raise ValueError(f"texture {index} has an unknown filter")
    return Texture(data, width * height, filters, (wraps[0] == _REPEAT, wraps[1] == _REPEAT))
