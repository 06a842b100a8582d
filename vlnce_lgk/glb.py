"""The glb container: its description, and checked views of the arrays in it.

trimesh is not used for reading because it passes over samplers, texture transforms and sparse or quantised
arrays without a word, and such a scene would be drawn wrong.
"""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.errors import BadFileError, MissingDataError

MAX_FILE_BYTES = 2 << 30

_COMPRESSION = {
    "KHR_draco_mesh_compression": "Draco-compressed meshes",
    "EXT_meshopt_compression": "meshopt-compressed meshes",
    "KHR_meshopt_compression": "meshopt-compressed meshes",
    "KHR_texture_basisu": "Basis-compressed textures",
    "GOOGLE_texture_basis": "Basis-compressed textures",
}
_UNDERSTOOD = {
    "KHR_lights_punctual",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


class Glb:
    """An open file. Damage raises ValueError, LookupError or TypeError; the caller names the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise MissingDataError(f"The scene {path} does not exist.")
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise BadFileError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        with path.open("rb") as file:
            magic, version, length, text_length = struct.unpack("<4sIII4x", file.read(20).ljust(20))
            if (magic, version) != (b"glTF", 2):
                raise BadFileError(f"{path} is not a binary glTF 2 file. Export the scene as .glb.")
            if max(length, 20 + text_length) > size:
                raise ValueError(f"it ends after {size} of {length} bytes")
            self.description: dict[str, Any] = json.loads(file.read(text_length))
        self._binary = np.memmap(path, mode="r").view(np.ndarray)[28 + text_length :]
        required = self.description.get("extensionsRequired", [])
        for name in [*required, *self.description.get("extensionsUsed", [])]:
            if name in _COMPRESSION or (name in required and name not in _UNDERSTOOD):
                raise self.refusal(f"{_COMPRESSION.get(name, 'an unsupported extension')} ({name})")

    def refusal(self, feature: str) -> BadFileError:
        """The error for a sound file with something that cannot be drawn."""
        return BadFileError(f"{self.path} uses {feature}, which cannot be drawn. Export it again without.")

    def item(self, kind: str, index: int) -> dict[str, Any]:
        """An entry of one of the description's lists."""
        items = self.description.get(kind, [])
        if not 0 <= index < len(items):
            raise ValueError(f"it has no entry {index} among its {kind}")
        return items[index]

    def view(self, index: int) -> NDArray[np.uint8]:
        """The bytes of a buffer view."""
        view = self.item("bufferViews", index)
        if "uri" in self.item("buffers", view["buffer"]):
            raise self.refusal("a buffer given by URI")
        start, length = view.get("byteOffset", 0), view["byteLength"]
        if not 0 <= start <= start + length <= len(self._binary):
            raise ValueError(f"buffer view {index} lies outside the file")
        return self._binary[start : start + length]

    def array(self, index: int) -> NDArray[Any]:
        """An accessor's (count, width) values, with normalised integers as fractions."""
        accessor = self.item("accessors", index)
        if "sparse" in accessor:
            raise self.refusal("a sparse accessor")
        dtype, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        stride = self.item("bufferViews", accessor["bufferView"]).get("byteStride") or width * dtype.itemsize
        if stride < width * dtype.itemsize:
            raise ValueError(f"the values of accessor {index} overlap")
        data, start = self.view(accessor["bufferView"]), accessor.get("byteOffset", 0)
        values: NDArray[Any] = np.ndarray(
            (accessor["count"], width), dtype, data, start, (stride, dtype.itemsize)
        )
        if accessor.get("normalized"):
            return np.maximum(values / np.float32(np.iinfo(dtype).max), -1)
        return values
