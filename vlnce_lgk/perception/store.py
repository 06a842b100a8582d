"""Features stored at graph nodes: by `vlnce-lgk features`, or in the field's HDF5 files.

A store of this project is a folder: `features.json` says how it was made, and `{scan}.safetensors` holds one
house.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import VIEWS
from vlnce_lgk.perception.config import FACTS_PER_REGION, REGIONS, PerceptionConfig
from vlnce_lgk.perception.field_files import FieldFiles
from vlnce_lgk.perception.nodes import MATTERPORT_VIEWS, NodeFeatures, Objects, view_angles

if TYPE_CHECKING:  # reading features needs no PyTorch
    from vlnce_lgk.perception.knowledge import KnowledgeBase

FORMAT = 1
MANIFEST = "features.json"


class FeatureStore:
    """A house is read whole on its first lookup, and stays in memory.

    `path` is a store's folder, or an HDF5 file of views (see `FieldFiles`). `knowledge` is the base that
    fact ids will be looked up in: a store's must be the same, and KERM's files give facts only with one.
    """

    def __init__(self, path: Path | str, knowledge: "KnowledgeBase | None" = None) -> None:
        self.path = path = Path(path)
        self.config: PerceptionConfig | None = None
        """How the features were made. The field's files do not say."""
        self.fingerprint: str | None = None
        """Of the knowledge base that the fact ids belong to."""
        self._houses: dict[str, dict[str, NodeFeatures]] = {}
        self._knowledge = knowledge
        self.width: int
        self._field = FieldFiles(path, knowledge) if path.is_file() else None
        self.width, views = (self._field.width, MATTERPORT_VIEWS) if self._field else self._read_manifest()
        self.view_headings, self.view_elevations = view_angles(views)
        if knowledge and self.fingerprint not in (None, knowledge.fingerprint):
            raise MismatchError(
                f"The facts in {path} are from another knowledge base than {knowledge.folder}. "
                "Compute the features again with that one."
            )

    def get(self, scan: str, viewpoint: str) -> NodeFeatures:
        if scan not in self._houses:
            self._houses[scan] = self._field.read(scan) if self._field else self._read(scan)
        if viewpoint not in self._houses[scan]:
            raise MissingDataError(f"{self.path} has no features for viewpoint {viewpoint} of {scan}.")
        return self._houses[scan][viewpoint]

    def files(self, scans: Iterable[str]) -> list[Path]:
        """Those that hold these scans' features."""
        return self._field.files if self._field else [self._file(scan) for scan in scans]

    def _read_manifest(self) -> tuple[int, int]:
        path = self.path / MANIFEST
        if not path.is_file():
            raise MissingDataError(
                f"{self.path} holds no features. Compute them with `vlnce-lgk features`, "
                "or name an HDF5 file."
            )
        manifest = read_json(path)
        try:
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']}, and this release reads {FORMAT}")
            if manifest["views"] not in (VIEWS, MATTERPORT_VIEWS):
                raise ValueError(f"it has {manifest['views']} views")
            self.config = PerceptionConfig(**manifest["perception"])
            self.fingerprint = manifest["knowledge_fingerprint"]
            return manifest["width"], manifest["views"]
        except (KeyError, TypeError, ValueError) as error:
            raise BadFileError(f"{path} does not describe a feature store: {error}.") from None

    def _file(self, scan: str) -> Path:
        path = self.path / f"{scan}.safetensors"
        if not path.is_file():
            raise MissingDataError(f"{self.path} has no features for {scan}. Run `vlnce-lgk features` on it.")
        return path

    def _read(self, scan: str) -> dict[str, NodeFeatures]:
        path = self._file(scan)
        try:
            with safetensors.safe_open(path, "np") as file:
                objects_at: dict[str, list[str]] = json.loads(file.metadata()["nodes"])
                arrays = file.get_tensors()
            for name, each in (("views", (self.width,)), ("fact_ids", (len(REGIONS), FACTS_PER_REGION))):
                if arrays[name].shape != (len(objects_at), len(self.view_headings), *each):
                    raise ValueError(f"its {name} have the shape {arrays[name].shape}, unlike {MANIFEST}")
            facts = arrays["fact_ids"]
            if self._knowledge and not 0 <= facts.min() <= facts.max() < self._knowledge.facts:
                raise ValueError("it names facts that the knowledge base does not have")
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
