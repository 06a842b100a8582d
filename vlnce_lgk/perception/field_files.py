"""Reads the features that DUET, ETPNav and KERM publish: HDF5 files keyed `{scan}_{viewpoint}`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import ijson
import numpy as np
from scipy.special import softmax

from vlnce_lgk.errors import BadFileError, MismatchError
from vlnce_lgk.perception.config import FACTS_PER_REGION, REGIONS, VIT_B16
from vlnce_lgk.perception.nodes import MATTERPORT_SIZE, MATTERPORT_VIEWS, NodeFeatures, Objects
from vlnce_lgk.perception.sources import json_stream

if TYPE_CHECKING:
    from vlnce_lgk.perception.knowledge import KnowledgeBase

MAX_WIDTH = 8192

_CLASSES = 1000
_DEPTH_WIDTH = 128
_OBJECTS_KEPT = 20
_FACTS = (MATTERPORT_VIEWS, len(REGIONS), FACTS_PER_REGION)


class FieldFiles:
    """A file of 36 views a node, and those that lie beside it under their published names.

    - `obj.*.hdf5`: DUET's objects.
    - `ddppo_resnet50_depth_features.hdf5`: ETPNav's depth.
    - `clip_crop_image.hdf5`: KERM's crops, which are matched with `knowledge` as LGK does. Failing that,
      `knowledge.json`: KERM's own matches, for which `knowledge` must have been built from its `vg.json`.
    """

    def __init__(self, views: Path, knowledge: "KnowledgeBase | None") -> None:
        def beside(pattern: str) -> Path | None:
            return min(set(views.parent.glob(pattern)) - {views}, default=None)

        self._views, self._knowledge = views, knowledge
        self._objects = beside("obj.*.hdf5")
        self._depth = beside("ddppo_resnet50_depth_features.hdf5")
        self._crops = beside("clip_crop_image.hdf5") if knowledge else None
        self._matches = beside("knowledge.json") if knowledge else None
        if knowledge and not (self._crops or self._matches):
            raise MismatchError(
                f"{views} has no facts. Put KERM's clip_crop_image.hdf5 or knowledge.json beside it, or "
                "compute a store with `vlnce-lgk features`."
            )
        if knowledge and self._crops and knowledge.clip != VIT_B16:
            raise MismatchError(f"{self._crops} needs a knowledge base built with --clip {VIT_B16}.")
        self.files = [*filter(None, (views, self._objects, self._depth, self._crops or self._matches))]
        self._keys: dict[str, list[str]] = defaultdict(list)
        with _opened(views) as file:
            for key in file:
                self._keys[key.rpartition("_")[0]].append(key)
            if not self._keys:
                raise ValueError("it is empty")
            self._columns: int = _read(file, next(iter(file)), MATTERPORT_VIEWS).shape[1]
        # DUET appends ImageNet logits to each view. An encoder's width is a multiple of 128; 1000 is not.
        logits = self._columns > _CLASSES and (self._columns - _CLASSES) % 128 == 0
        self.width = self._columns - _CLASSES * logits

    def read(self, scan: str) -> dict[str, NodeFeatures]:
        """One house's nodes, by viewpoint."""
        keys = self._keys.get(scan, [])
        rows = _read_all(self._views, keys, MATTERPORT_VIEWS, self._columns)
        depths = _read_all(self._depth, keys, MATTERPORT_VIEWS, _DEPTH_WIDTH) if self._depth else {}
        facts, objects = self._read_facts(keys), self._read_objects(keys)
        nodes = {}
        for key in keys:
            views, logits = np.split(rows[key], [self.width], axis=1)
            labels = softmax(logits, axis=1).astype(np.float16) if logits.size else None
            nodes[key.rpartition("_")[2]] = NodeFeatures(
                views.copy(), facts.get(key), objects.get(key), labels, depths.get(key)
            )
        return nodes

    def _read_objects(self, keys: list[str]) -> dict[str, Objects]:
        if self._objects is None:
            return {}
        objects = dict.fromkeys(
            keys, Objects((), np.zeros((0, self.width), np.float32), *np.zeros((2, 0, 2)))
        )
        with _opened(self._objects) as file:
            for key in filter(file.__contains__, keys):
                attributes = file[key].attrs
                ids = np.asarray(attributes["obj_ids"]).astype(str).tolist()
                features = _read(file, key, len(ids))[:, : self.width]
                if features.shape[1] < self.width:
                    raise ValueError(
                        f"{key} has {features.shape[1]} features an object, and a view has {self.width}"
                    )
                # DUET's headings are clockwise, and its sizes are (width, height) in pixels.
                directions = attributes["directions"].reshape(len(ids), 2) * (-1, 1)
                sizes = (attributes["sizes"].reshape(len(ids), 2) / MATTERPORT_SIZE)[:, ::-1]
                kept = (part[:_OBJECTS_KEPT].copy() for part in (features, directions, sizes))
                objects[key] = Objects(tuple(ids[:_OBJECTS_KEPT]), *kept)
        return objects

    def _read_facts(self, keys: list[str]) -> dict[str, Any]:
        if self._knowledge is None:
            return {}
        if self._crops:
            import torch

            crops = _read_all(self._crops, keys, MATTERPORT_VIEWS * len(REGIONS), self._knowledge.width)
            return {key: self._knowledge.match(torch.from_numpy(crops[key])).reshape(_FACTS) for key in keys}
        facts = {key: self._matched[key] for key in keys}
        for key, ids in facts.items():
            if ids.min() < 0 or ids.max() >= self._knowledge.facts:
                raise MismatchError(
                    f"{self._matches} lacks facts for {key}, or names some that the knowledge base "
                    "does not have. Build the base from the vg.json that belongs to it."
                )
        return facts

    @cached_property
    def _matched(self) -> dict[str, Any]:
        assert self._matches
        matched: dict[str, Any] = defaultdict(lambda: np.full(_FACTS, -1, np.int32))
        with json_stream(self._matches, "KERM's knowledge.json") as stream:
            for name, ids_then_scores in ijson.kvitems(stream, "", use_float=True):
                key, view, crop = name.rsplit("_", 2)
                matched[key][int(view), int(crop)] = ids_then_scores[:FACTS_PER_REGION]
        return matched


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise BadFileError(f"{path} is not a whole HDF5 file of the features expected: {error}.") from None


def _read(file: h5py.File, key: str, rows: int, columns: int | None = None) -> Any:
    shape = file[key].shape
    if len(shape) != 2 or shape != (rows, columns or shape[1]) or not 0 < shape[1] <= MAX_WIDTH:
        raise ValueError(f"{key} has the shape {shape}, not {rows} rows of {columns or f'1 to {MAX_WIDTH}'}")
    values = file[key][()].astype(np.float32)
    if not np.isfinite(values).all():
        raise ValueError(f"{key} holds numbers that are not finite")
    return values


def _read_all(path: Path, keys: list[str], rows: int, columns: int) -> dict[str, Any]:
    with _opened(path) as file:
        return {key: _read(file, key, rows, columns) for key in keys}
