"""Features stored at graph nodes, as `vlnce-lgk features` writes them.

A store is a folder: `features.json` says how it was made, and `{scan}.safetensors` holds one house.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
from numpy.typing import NDArray

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import VIEW_HEADINGS, VIEWS, Array
from vlnce_lgk.perception.config import PerceptionConfig

FORMAT = 1
MANIFEST = "features.json"


@dataclass(frozen=True, eq=False)
class Objects:
    """The O boxed objects that can be seen from a node."""

    ids: tuple[str, ...]
    features: NDArray[np.floating]
    """(O, D)"""
    directions: NDArray[np.floating]
    """(O, 2): absolute heading, in Habitat's convention, and elevation."""
    sizes: NDArray[np.floating]
    """(O, 2): the box's height and width, as shares of the view's."""


@dataclass(frozen=True, eq=False)
class NodeFeatures:
    """What is stored for one node. The arrays are the store's own: copy them before changing them."""

    views: NDArray[np.floating]
    """(V, D) in float16, not normalised."""
    fact_ids: NDArray[np.integer] | None = None
    """(V, 5, 5)"""
    objects: Objects | None = None
    soft_labels: NDArray[np.floating] | None = None
    """(V, 1000) ImageNet probabilities."""
    depth: NDArray[np.floating] | None = None
    """(V, 128), ETPNav's pooled depth features."""


def view_angles(views: int) -> tuple[Array, Array]:
    """Absolute headings and elevations (V,) of the continuous agent's 12 views, or of Matterport3D's 36."""
    if views == VIEWS:
        return VIEW_HEADINGS, np.zeros(VIEWS)
    return np.tile(-VIEW_HEADINGS % math.tau, 3), np.repeat(np.radians([-30.0, 0.0, 30.0]), VIEWS)


class FeatureStore:
    """A house is read whole on its first lookup, and stays in memory."""

    def __init__(self, path: Path | str) -> None:
        self.path = path = Path(path)
        if not (path / MANIFEST).is_file():
            raise MissingDataError(f"{path} holds no features. Compute them with `vlnce-lgk features`.")
        manifest = read_json(path / MANIFEST)
        try:
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']}, and this release reads {FORMAT}")
            self.config = PerceptionConfig(**manifest["perception"])
            self.fingerprint: str = manifest["knowledge_fingerprint"]
            self.width: int = manifest["width"]
            self.view_headings, self.view_elevations = view_angles(manifest["views"])
        except (KeyError, TypeError, ValueError) as error:
            raise BadFileError(f"{path / MANIFEST} does not describe a feature store: {error}.") from None
        self._houses: dict[str, dict[str, NodeFeatures]] = {}

    def get(self, scan: str, viewpoint: str) -> NodeFeatures:
        if scan not in self._houses:
            self._houses[scan] = self._read(scan)
        if viewpoint not in self._houses[scan]:
            raise MissingDataError(f"{self.path} has no features for viewpoint {viewpoint} of {scan}.")
        return self._houses[scan][viewpoint]

    def _read(self, scan: str) -> dict[str, NodeFeatures]:
        path = self.path / f"{scan}.safetensors"
        if not path.is_file():
            raise MissingDataError(f"{self.path} has no features for {scan}. Run `vlnce-lgk features` on it.")
        try:
            with safetensors.safe_open(path, "np") as file:
                objects_at: dict[str, list[str]] = json.loads(file.metadata()["nodes"])
                arrays = file.get_tensors()
            if arrays["views"].shape != (len(objects_at), len(self.view_headings), self.width):
                raise MismatchError(f"{path} holds views of shape {arrays['views'].shape}, unlike its store.")
            nodes, start = {}, 0
            for row, (viewpoint, ids) in enumerate(objects_at.items()):
                objects = None
                if "object_features" in arrays:
                    parts = (arrays[f"object_{part}"] for part in ("features", "directions", "sizes"))
                    objects = Objects(tuple(ids), *(part[start : start + len(ids)] for part in parts))
                    start += len(ids)
                labels = arrays["soft_labels"][row] if "soft_labels" in arrays else None
                nodes[viewpoint] = NodeFeatures(
                    arrays["views"][row], arrays["fact_ids"][row], objects, labels
                )
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, IndexError) as error:
            raise BadFileError(f"{path} is damaged ({error}). Delete it and compute it again.") from None
        return nodes
