"""Computes a feature store: renders every graph node of a data root, and encodes what it shows."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import atomic, exclusive, file_hash, read_json, write_json
from vlnce_lgk.geometry import VIEWS, Array, Pose
from vlnce_lgk.perception.clip import Clip, Images
from vlnce_lgk.perception.objects import MATTERPORT_CAMERA, encode_objects
from vlnce_lgk.perception.panorama import Perception
from vlnce_lgk.perception.store import FORMAT, MANIFEST, view_angles
from vlnce_lgk.progress import track
from vlnce_lgk.sim.render import Renderer
from vlnce_lgk.tasks.discrete import Box, load_boxes
from vlnce_lgk.tasks.episodes import ContinuousTask
from vlnce_lgk.tasks.graphs import NavGraph, load_graph
from vlnce_lgk.tasks.records import some
from vlnce_lgk.tasks.settings import Camera, task_settings


@dataclass(frozen=True)
class Contents:
    """What a store holds besides views and facts, and through which cameras."""

    views: int = VIEWS
    rig: ContinuousTask = "r2r-ce"
    """Whose panoramic camera takes 12 views. 36 are always Matterport3D's."""
    objects: bool = False
    labeller: str | None = None
    """The image classifier that gives soft labels."""

    @property
    def camera(self) -> Camera:
        return task_settings(self.rig, "panoramic").rgb if self.views == VIEWS else MATTERPORT_CAMERA


@dataclass(frozen=True, eq=False)
class House:
    scan: str
    scene: Path
    graph: NavGraph
    boxes: list[dict[str, Box]]
    """For each node."""

    def stamp(self) -> str:
        """Changes if the scene, a node or a box does."""
        inputs = file_hash(self.scene), self.graph.viewpoints, self.graph.positions.tolist(), self.boxes
        return hashlib.sha256(json.dumps(inputs, default=dict).encode()).hexdigest()


def find_houses(root: Path, scans: Sequence[str], objects: bool) -> list[House]:
    """The named scans, or all that have a graph. Everything is checked before the long work starts."""
    graphs = (
        *root.glob("connectivity/*_connectivity.json*"),
        *root.glob("datasets/R2R/connectivity/*.json*"),
    )
    scans = sorted(set(scans) or {path.name.rpartition("_connectivity")[0] for path in graphs} - {""})
    if not scans:
        raise MissingDataError(
            f"{root / 'connectivity'} holds no graphs. docs/data.md says where to get them."
        )
    scenes = {path.stem: path for path in sorted(root.glob("scene_datasets/*/*/*.glb"))}
    if missing := [scan for scan in scans if scan not in scenes]:
        raise MissingDataError(
            f"{len(missing)} of {len(scans)} scenes are missing: {some(missing)}. Each goes in a folder, "
            f"like {root / 'scene_datasets/mp3d' / missing[0] / missing[0]}.glb (see docs/data.md). "
            "To compute only some, name them with --scans."
        )
    boxes = load_boxes(root) if objects else {}
    for (scan, viewpoint), visible in boxes.items():
        if odd := [name for name, box in visible.items() if len(box.visible_pos) != len(box.bbox2d)]:
            raise BadFileError(
                f"The boxes in {root / 'datasets/REVERIE'}, at {scan}_{viewpoint}: object {odd[0]} does not "
                "have one `bbox2d` for each `visible_pos`."
            )
    houses = []
    for scan in scans:
        graph = load_graph(root, scan)
        houses.append(
            House(scan, scenes[scan], graph, [boxes.get((scan, at), {}) for at in graph.viewpoints])
        )
    return houses


def compute_features(houses: Sequence[House], perception: Perception, contents: Contents, out: Path) -> int:
    """Write the houses that `out` lacks, or whose inputs have changed. Returns how many those were."""
    camera = contents.camera
    manifest = {
        "format": FORMAT,
        "perception": asdict(perception.config),
        "knowledge_fingerprint": perception.knowledge.fingerprint,
        "width": perception.clip.width,
        "views": contents.views,
        "camera": {
            "width": camera.width,
            "height": camera.height,
            "hfov": round(math.degrees(camera.hfov), 3),
        },
        "objects": contents.objects,
        "soft_labels": contents.labeller,
    }
    labeller = Labeller(contents.labeller, perception.clip) if contents.labeller else None
    with exclusive(out):
        stored = read_json(out / MANIFEST) if (out / MANIFEST).exists() else manifest
        if stored != manifest:
            stored = stored if isinstance(stored, dict) else {}
            changes = [f"{key} {stored.get(key)}" for key in manifest if stored.get(key) != manifest[key]]
            raise MismatchError(
                f"{out} holds features made otherwise, with {'; '.join(changes)}. "
                "Repeat those options, or choose another folder."
            )
        write_json(out / MANIFEST, manifest, indent=2)
        stamps = {house: house.stamp() for house in houses}
        waiting = [house for house in houses if _stored_stamp(_path(out, house)) != stamps[house]]

        def nodes() -> Iterator[None]:
            for house in waiting:
                columns = defaultdict(list)
                with Renderer(house.scene) as renderer:
                    for position, boxes in zip(house.graph.positions, house.boxes, strict=True):
                        arrays = _node(renderer, position, boxes, perception, contents, labeller)
                        for name, array in arrays.items():
                            columns[name].append(array)
                        yield
                metadata = {
                    "nodes": json.dumps(
                        dict(zip(house.graph.viewpoints, map(list, house.boxes), strict=True))
                    ),
                    "inputs": stamps[house],
                    "precision": perception.clip.precision,
                }
                joined = {name: np.concatenate(parts) for name, parts in columns.items()}
                with atomic(_path(out, house)) as partial:
                    partial.write_bytes(safetensors.numpy.save(joined, metadata))

        total, left = (sum(len(house.boxes) for house in group) for group in (houses, waiting))
        for _ in track(nodes(), "Graph nodes", total, total - left):
            pass
    return len(waiting)


class Labeller:
    """ImageNet probabilities of views: the targets of masked region classification."""

    def __init__(self, name: str, beside: Clip) -> None:
        from transformers import AutoImageProcessor, AutoModelForImageClassification

        try:
            self._prepare = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForImageClassification.from_pretrained(
                name, dtype=beside.dtype, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise MissingDataError(f"{name} cannot be loaded as an image classifier: {error}") from None
        self._model = model.to(beside.device)

    @torch.inference_mode()
    def __call__(self, rgb: Images) -> np.ndarray:
        """(V, classes) from uint8 (V, H, W, 3)."""
        pixels = self._prepare(list(rgb), return_tensors="pt").pixel_values
        return (
            self._model(pixels.to(self._model.device, self._model.dtype))
            .logits.float()
            .softmax(-1)
            .cpu()
            .numpy()
        )


def render_views(renderer: Renderer, centre: Array, camera: Camera, directions: Array) -> Images:
    """Pictures from a camera centre (3,) along absolute (V, 2) headings and elevations."""
    feet = centre - (0, camera.mount_height, 0)
    return renderer.rgbd([Pose(feet, heading, elevation) for heading, elevation in directions], camera)[0]


def _node(
    renderer: Renderer,
    centre: Array,
    boxes: dict[str, Box],
    perception: Perception,
    contents: Contents,
    labeller: Labeller | None,
) -> dict[str, Any]:
    rgb = render_views(renderer, centre, contents.camera, np.stack(view_angles(contents.views), axis=1))
    percept = perception.see(rgb)
    arrays = {
        "views": percept.views[None].astype(np.float16),
        "fact_ids": np.array([percept.fact_ids], np.int32),
    }
    if labeller:
        arrays["soft_labels"] = labeller(rgb)[None].astype(np.float16)
    if contents.objects:
        objects = encode_objects(
            boxes,
            perception.clip,
            lambda directions: render_views(renderer, centre, MATTERPORT_CAMERA, directions),
        )
        arrays["object_features"] = objects.features.astype(np.float16)
        arrays["object_directions"] = objects.directions.astype(np.float32)
        arrays["object_sizes"] = objects.sizes.astype(np.float32)
    return arrays


def _path(out: Path, house: House) -> Path:
    return out / f"{house.scan}.safetensors"


def _stored_stamp(path: Path) -> str | None:
    try:
        with safetensors.safe_open(path, "np") as file:
            return (file.metadata() or {}).get("inputs")
    except (FileNotFoundError, safetensors.SafetensorError):
        return None
