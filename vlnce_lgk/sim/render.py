"""Draws a scene's colour and depth as Habitat draws a bare glb: unlit, with back faces culled."""

import math
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import moderngl
import numpy as np
from numpy.typing import NDArray

from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import Pose, forward
from vlnce_lgk.scene import Part, Texture, Up, join, load_parts, reading
from vlnce_lgk.sim import culling, egl
from vlnce_lgk.sim.clusters import Floats, Ints, cluster
from vlnce_lgk.sim.culling import FAR, NEAR, Horizon, Sightings
from vlnce_lgk.tasks.settings import Camera

MAX_IMAGE_SIDE = 4096

_FIRST_ROUND, _GROWTH = 512, 6
"""Faces for each view in the first round of depth, and how many times more each later round has."""
_DECODERS = 4
_DEPTH_BUFFER = -1

_VERTEX = f"""
uniform mat4x3 view;
in vec3 position;
in vec2 uv;
in vec3 tint;
out vec2 fragment_uv;
out vec3 fragment_tint;
void main() {{
    vec3 seen = view * vec4(position, 1.0);
    float z = seen.z * {(FAR + NEAR) / (FAR - NEAR)} - {2 * FAR * NEAR / (FAR - NEAR)};
    gl_Position = vec4(seen.xy, z, seen.z);
    fragment_uv = uv;
    fragment_tint = tint;
}}
"""
_FRAGMENT = """
uniform sampler2D image;
in vec2 fragment_uv;
in vec3 fragment_tint;
out vec4 colour;
void main() { colour = vec4(%s, 1.0); }
"""
_COLOUR = {
    (False, False): "vec3(1.0)",
    (False, True): "fragment_tint",
    (True, False): "texture(image, fragment_uv).rgb",
    (True, True): "texture(image, fragment_uv).rgb * fragment_tint",
}
"""By whether a part is textured, and whether it is tinted."""

_programs: dict[str, moderngl.Program] = {}


class _Brush(NamedTuple):
    """The state with which triangles are drawn."""

    array: moderngl.VertexArray
    texture: moderngl.Texture | None = None

    def draw(self, view: bytes, first: int, last: int) -> None:
        """Draw a range of the index buffer."""
        if self.texture is not None:
            self.texture.use()
        self.array.program["view"].write(view)  # type: ignore[union-attr]
        self.array.render(vertices=last - first, first=first)


class Renderer:
    """One scene. Each camera stands `mount_height` above its pose's position, pitched up by its `tilt`.

    Textures are decoded when colour is first asked for. Close it, or use it in a `with` block.
    """

    def __init__(self, scene: Path, up: Up = "z") -> None:
        self._scene = scene
        self._parts = load_parts(scene, up)
        kinds = [(part.texture, part.tints is not None) for part in self._parts]
        self._materials = {kind: index for index, kind in enumerate(dict.fromkeys(kinds))}
        materials = np.repeat([self._materials[kind] for kind in kinds], [len(p.faces) for p in self._parts])
        vertices, faces = join(self._parts)
        self._clusters = cluster(vertices, faces, materials)
        self._owned = ExitStack()
        self._free = weakref.finalize(self, _release, self._owned)
        self._brushes: list[_Brush] = []
        self._sheets: dict[tuple[int, int, bool], tuple[moderngl.Framebuffer, NDArray[np.uint32]]] = {}
        with egl.current() as gl:
            self._indices = self._own(gl.buffer(reserve=12, dynamic=True))
            self._attributes = {"position": (self._own(gl.buffer(vertices)), "3f")}
            self._depth_brush = _Brush(self._array(gl, _COLOUR[False, False]))

    def depth(self, poses: Sequence[Pose], camera: Camera) -> Floats:
        """(V, H, W) metres along the view's axis, unclipped, and 0 where nothing is hit."""
        depth = _images(len(poses), camera.width, camera.height)
        with egl.current() as gl:
            for batch in _batches(len(poses), camera.height):
                self._draw_depth(gl, view_matrices(poses[batch], camera), depth[batch])
        return depth

    def rgbd(
        self,
        poses: Sequence[Pose],
        camera: Camera,
        depth_size: tuple[int, int] | None = None,
        near: float = NEAR,
    ) -> tuple[NDArray[np.uint8], Floats]:
        """Colour (V, H, W, 3), and depth over the same field of view at its own (width, height).

        Nothing closer than `near` metres is drawn, which cuts away the storeys above a floor plan.
        """
        depth = _images(len(poses), *depth_size or (camera.width, camera.height))
        rgb = _images(len(poses), camera.width, camera.height, 3, dtype=np.uint8)
        with egl.current() as gl:
            self._brushes = self._brushes or self._make_brushes(gl)
            for batch in _batches(len(poses), max(camera.height, depth.shape[1])):
                # Scaling a view moves its clipping planes.
                views = view_matrices(poses[batch], camera) * np.float32(NEAR / near)
                self._draw_colour(gl, views, *self._draw_depth(gl, views, depth[batch]), rgb[batch])
        return rgb, depth if near == NEAR else depth * (near / NEAR)

    def close(self) -> None:
        self._free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _draw_depth(self, gl: moderngl.Context, views: Floats, depth: Floats) -> tuple[Sightings, Horizon]:
        """Fill `depth` in rounds. The faces that loom largest go first, and hide most of the rest."""
        count, height, width = depth.shape
        sheet, pixels = self._blank_sheet(gl, width, count * height, coloured=False)
        horizon = Horizon.clear(count, width, height)
        everything = culling.sight(self._clusters, views)
        waiting, budget = everything, _FIRST_ROUND * count
        sizes = np.diff(self._clusters.starts)
        while True:
            left, right, bottom, top = waiting.bounds.T[:4]
            order = np.argsort((left - right) * (top - bottom) / sizes[waiting.clusters])
            # A round costs a read of the whole sheet, so a short last one is not worth having.
            total = np.cumsum(sizes[waiting.clusters[order]])
            cut = np.searchsorted(total, budget) if (total > 2 * budget).any() else len(order)
            now, waiting = waiting.take(order[:cut]), waiting.take(order[cut:])
            self._draw(sheet, views, now, horizon, [self._depth_brush], np.zeros_like(now.views))
            sheet.read_into(pixels, attachment=_DEPTH_BUFFER, dtype="u4")
            culling.resolve(pixels.reshape(depth.shape), horizon.tiles, depth)
            waiting, budget = horizon.unhidden(waiting), _GROWTH * budget
            if not len(waiting.views):
                return everything, horizon

    def _draw_colour(
        self, gl: moderngl.Context, views: Floats, seen: Sightings, horizon: Horizon, rgb: NDArray[np.uint8]
    ) -> None:
        """Fill `rgb` with what the depth pass left unhidden, front to back."""
        count, height, width, _ = rgb.shape
        sheet, pixels = self._blank_sheet(gl, width, count * height, coloured=True)

        def draw(within: Horizon) -> None:
            shown = within.unhidden(seen)
            shown = shown.take(np.argsort(shown.bounds[:, 5]))
            self._draw(sheet, views, shown, within, self._brushes, self._clusters.materials[shown.clusters])

        draw(horizon)
        sheet.read_into(pixels, attachment=_DEPTH_BUFFER, dtype="u4")
        cracks = horizon.cracks(pixels.reshape(count, height, width))
        cracked = cracks.tiles.max(axis=(1, 2)) > 0
        if cracked.any():
            seen = seen.take(np.flatnonzero(cracked[seen.views]))
            draw(cracks)
        sheet.read_into(pixels, components=3)
        rgb[:] = np.ndarray(rgb.shape, np.uint8, pixels)[:, ::-1]

    def _draw(
        self,
        sheet: moderngl.Framebuffer,
        views: Floats,
        seen: Sightings,
        horizon: Horizon,
        brushes: list[_Brush],
        brush_of: Ints,
    ) -> None:
        """One call for each brush in each view. The views lie one above another on the sheet."""
        width, height = sheet.width, sheet.height // len(views)
        keys = brush_of * len(views) + seen.views
        order = np.argsort(keys, kind="stable")
        faces, starts = culling.triangles(self._clusters, seen.take(order), views, horizon, width, height)
        if not len(faces):
            return
        self._indices.orphan(faces.nbytes)
        self._indices.write(faces)
        calls, firsts = np.unique(keys[order], return_index=True)
        edges = (3 * starts[[*firsts, -1]]).tolist()
        # Each image is the middle ninth of its viewport: a scissor costs less than clipping at the edges.
        matrices = [view.T.tobytes() for view in views / np.array([[3], [3], [1]], np.float32)]
        for call, first, last in zip(calls.tolist(), edges, edges[1:], strict=False):
            if last > first:
                brush, view = divmod(call, len(views))
                sheet.scissor = (0, view * height, width, height)
                sheet.viewport = (-width, (view - 1) * height, 3 * width, 3 * height)
                brushes[brush].draw(matrices[view], first, last)

    def _blank_sheet(
        self, gl: moderngl.Context, width: int, height: int, coloured: bool
    ) -> tuple[moderngl.Framebuffer, NDArray[np.uint32]]:
        """A cleared framebuffer, and the memory to read it into."""
        key = width, height, coloured
        if key not in self._sheets:
            colours = [self._own(gl.renderbuffer((width, height)))] if coloured else []
            made = gl.framebuffer(colours, self._own(gl.depth_renderbuffer((width, height))))
            self._sheets[key] = self._own(made), np.empty((height, width), np.uint32)
        sheet, pixels = self._sheets[key]
        sheet.scissor = sheet.viewport = (0, 0, width, height)
        sheet.use()
        sheet.clear()
        return sheet, pixels

    def _make_brushes(self, gl: moderngl.Context) -> list[_Brush]:
        for name, field, width in (("uv", "uvs", 2), ("tint", "tints", 3)):
            if (values := _gather(self._parts, field, width)) is not None:
                self._attributes[name] = self._own(gl.buffer(values)), f"{width}f"
        textures = list(dict.fromkeys(texture for texture, _ in self._materials if texture))
        uploaded: dict[Texture | None, moderngl.Texture] = {}
        with reading(self._scene), ThreadPoolExecutor(_DECODERS) as pool:
            # A few at a time, so that a large scene's images are never all held twice.
            for first in range(0, len(textures), _DECODERS):
                some = textures[first : first + _DECODERS]
                for texture, image in zip(some, pool.map(Texture.decode, some), strict=True):
                    made = uploaded[texture] = self._own(gl.texture(image.size, 4, image.tobytes()))
                    made.build_mipmaps()
                    made.filter = texture.filters
                    made.repeat_x, made.repeat_y = texture.repeats
        self._parts = []
        return [
            _Brush(self._array(gl, _COLOUR[texture is not None, tinted]), uploaded.get(texture))
            for texture, tinted in self._materials
        ]

    def _array(self, gl: moderngl.Context, colour: str) -> moderngl.VertexArray:
        if colour not in _programs:
            _programs[colour] = gl.program(f"#version 330{_VERTEX}", f"#version 330{_FRAGMENT % colour}")
        program = _programs[colour]
        content = [(*source, name) for name, source in self._attributes.items() if name in program]
        return self._own(gl.vertex_array(program, content, self._indices))

    def _own(self, resource: Any) -> Any:
        self._owned.callback(resource.release)
        return resource


def _release(owned: ExitStack) -> None:
    with egl.current():
        owned.close()


def _gather(parts: list[Part], field: str, width: int) -> Floats | None:
    """One (V, width) array of a field of all parts, or None if no part has it."""
    arrays = [getattr(part, field) for part in parts]
    if all(array is None for array in arrays):
        return None
    blanks = (np.zeros((len(part.vertices), width), np.float32) for part in parts)
    filled = [blank if array is None else array for array, blank in zip(arrays, blanks, strict=True)]
    return np.ascontiguousarray(np.concatenate(filled))


def _images(count: int, width: int, height: int, *channels: int, dtype: type = np.float32) -> NDArray[Any]:
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        raise UserError(f"An image of {width} x {height} is outside the limit of {MAX_IMAGE_SIDE} a side.")
    return np.empty((count, height, width, *channels), dtype)


def _batches(count: int, height: int) -> list[slice]:
    """The views that share a sheet."""
    size = min(MAX_IMAGE_SIDE // height, 16)
    return [slice(first, first + size) for first in range(0, count, size)]


def view_matrices(poses: Sequence[Pose], camera: Camera) -> Floats:
    """The (V, 3, 4) matrices that `culling` describes."""
    headings, tilts = np.array([(pose.heading, pose.tilt) for pose in poses]).T
    eyes = np.array([pose.position for pose in poses]) + np.array([0, camera.mount_height, 0])
    level, right, sky = forward(headings), forward(headings - math.pi / 2), np.array([0, 1, 0])
    cos, sin = np.cos(tilts)[:, None], np.sin(tilts)[:, None]
    zoom = 1 / math.tan(camera.hfov / 2)
    up = (sky * cos - level * sin) * (zoom * camera.width / camera.height)
    axes = np.stack([right * zoom, up, level * cos + sky * sin], axis=1)
    views = np.concatenate([axes, -axes @ eyes[:, :, None]], axis=2).astype(np.float32)
    if not np.isfinite(views).all():
        raise UserError("A camera's position, heading or tilt is not a finite number.")
    return views
