"""Bakes light into vertex colours and writes the glb, since Habitat draws scenes unlit."""

from collections import defaultdict

import numpy as np
import trimesh

from vlnce_lgk.geometry import Array
from vlnce_lgk.houses.furnish import Piece, distance_to_areas
from vlnce_lgk.houses.furniture.kinds import Rng
from vlnce_lgk.houses.plan import CEILING, Plan
from vlnce_lgk.houses.shapes import Model, Part, spin
from vlnce_lgk.houses.shell import build_shell, lamps
from vlnce_lgk.houses.textures import METRES, PICTURES, on_sheet, texture

_DAYLIGHT = np.array([0.5, 0.3, 0.8])


def _light(plan: Plan, index: int, points: Array, normals: Array, footprints: Array) -> tuple[Array, Array]:
    """How brightly a room's vertices (V, 3) are lit (V,), and how near each is to a highlight (V,)."""
    room = plan.rooms[index]
    rays = lamps(plan, index) - (0, 0, 0.6) - points[:, None]
    distances = np.linalg.norm(rays, axis=-1)
    facing = (np.einsum("vlk,vk->vl", rays, normals) / distances).clip(0)
    light = 0.68 + 0.42 * (facing / (1 + 0.06 * distances**2)).max(1) + 0.07 * normals @ _DAYLIGHT
    height = points[:, 2] - room.floor
    # Corners darken: by the nearness of each side of the room that a surface does not lie along.
    low, high = np.append(room.area[0], room.floor), np.append(room.area[1], room.floor + CEILING)
    gaps = np.abs(np.minimum(points - low, high - points))
    light *= (1 - 0.17 * np.exp(-gaps / 0.35) * (1 - np.abs(normals))).prod(1)
    shadow = np.exp(-distance_to_areas(points[:, :2], footprints) / 0.2)
    light *= 1 - 0.36 * shadow * np.exp(-np.abs(height) / 0.12)
    return light + 0.12 * (normals[:, 2] < -0.9) * (height > 2), facing.max(1) ** 4


def _uv(part: Part) -> Array:
    name = part.finish.texture
    if name in PICTURES:
        assert part.uv is not None
        return on_sheet(name, part.uv)
    if name == "plain":
        return np.zeros((len(part.vertices), 2))
    axes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(part.normals).argmax(1)]
    return np.take_along_axis(part.vertices, axes, axis=1) / METRES[name]


def _mesh(name: str, parts: list[tuple[Part, Array]], yaw: float) -> trimesh.Trimesh:
    vertices, faces = trimesh.util.append_faces([p.vertices for p, _ in parts], [p.faces for p, _ in parts])
    material = trimesh.visual.material.PBRMaterial(name, baseColorTexture=texture(name), metallicFactor=0.0)
    visual = trimesh.visual.TextureVisuals(np.concatenate([_uv(part) for part, _ in parts]), material)
    colours = np.concatenate([colours for _, colours in parts])
    visual.vertex_attributes["color"] = trimesh.visual.color.to_rgba(colours.clip(0, 1))
    return trimesh.Trimesh(vertices @ spin(yaw).T, faces, visual=visual, process=False)


def build_glb(rng: Rng, plan: Plan, pieces: list[Piece], yaw: float) -> bytes:
    """The whole house turned to the left by `yaw`, as one mesh for each texture."""
    groups: dict[str, list[tuple[Part, Array]]] = defaultdict(list)
    for index in range(len(plan.rooms)):
        own = [piece for piece in pieces if piece.room == index]
        models: list[Model] = [*(piece.model for piece in own), build_shell(rng, plan, index)]
        parts = [part for model in models for part in model.parts]
        points = np.concatenate([part.vertices for part in parts])
        normals = np.concatenate([part.normals for part in parts])
        footprints = np.array([piece.box[:, :2] for piece in own if piece.stands]).reshape(-1, 2, 2)
        shading = np.stack(_light(plan, index, points, normals, footprints), axis=1)
        ends = np.cumsum([len(part.vertices) for part in parts])[:-1]
        for part, shade in zip(parts, np.split(shading, ends), strict=True):
            rgb, name, glows, gloss = part.finish
            colours = np.tile(rgb, (len(shade), 1)) if glows else shade[:, :1] * rgb + gloss * shade[:, 1:]
            groups["sheet" if name in PICTURES else name].append((part, colours.astype(np.float64)))
    scene = trimesh.Scene()
    for name, group in groups.items():
        scene.add_geometry(_mesh(name, group, yaw), geom_name=name)
    return trimesh.exchange.gltf.export_glb(scene, include_normals=False)
