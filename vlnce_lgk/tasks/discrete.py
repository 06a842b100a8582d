"""Reads the official R2R and REVERIE files, also as DUET lays them out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, FiniteFloat

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import swap_heading_convention
from vlnce_lgk.tasks.dataset import Dataset
from vlnce_lgk.tasks.episodes import DiscreteTask, GraphEpisode, Instruction
from vlnce_lgk.tasks.graphs import NavGraph, load_graph
from vlnce_lgk.tasks.records import Id, Record, parse, some

R2R_INSTRUCTIONS = 3
"""A few R2R paths have a fourth instruction, which the official evaluator ignores."""


class _Path(Record):
    scan: Id
    path: Annotated[list[Id], Field(min_length=1)]
    heading: FiniteFloat
    instructions: list[str]
    path_id: Id | None = None
    id: Id | None = None
    objId: Id | None = None


class Box(Record):
    """One object as seen from one viewpoint."""

    name: str
    visible_pos: list[Annotated[int, Field(ge=0, lt=36)]]
    """Which of the 36 views show it."""
    bbox2d: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]
    """x, y, width and height in each of those 640x480 views."""


Boxes = dict[tuple[str, str], dict[str, Box]]
"""(scan, viewpoint) -> object id -> box, of visible objects only. A viewpoint may be absent."""


def load_graph_episodes(task: DiscreteTask, root: Path, split: str) -> Dataset[GraphEpisode]:
    """One episode for each instruction of a split, under its official id."""
    name = task.upper()
    file = _find(root, name, f"{name}_{split}", f"{name}_{split}_enc")
    if file is None:
        folder = root / "datasets" / name
        present = [path.name for path in sorted(folder.glob(f"**/{name}_*.json*"))]
        raise MissingDataError(
            f"{root} has no {task} split {split!r}. It would be {folder / name}_{split}.json. "
            + (f"There are: {some(present, 12)}." if present else "docs/data.md says where to get it.")
        )
    episodes = []
    for number, record in enumerate(parse(file, read_json(file), list[_Path], f"a split of {name}", "path")):
        stem, texts = record.path_id, record.instructions[:R2R_INSTRUCTIONS]
        if task == "reverie":
            stem, texts = record.id, record.instructions
            if record.objId is None and len(record.path) > 1:
                raise BadFileError(f"{file}, path {stem}: it has a route but no objId.")
        if stem is None:
            raise BadFileError(
                f"{file}, path number {number + 1}: no {'path_id' if task == 'r2r' else 'id'}."
            )
        path, heading = tuple(record.path), swap_heading_convention(record.heading)
        episodes += [
            GraphEpisode(f"{stem}_{k}", record.scan, path, heading, Instruction(text), record.objId)
            for k, text in enumerate(texts)
        ]
    return Dataset(task, split, name, file, episodes)


def load_graphs(root: Path, episodes: Iterable[GraphEpisode]) -> dict[str, NavGraph]:
    """The graph of each scan, checked to hold the episodes' viewpoints."""
    graphs: dict[str, NavGraph] = {}
    for episode in episodes:
        if episode.scan not in graphs:
            graphs[episode.scan] = load_graph(root, episode.scan)
        if unknown := [
            viewpoint for viewpoint in episode.path if viewpoint not in graphs[episode.scan].index
        ]:
            raise MismatchError(
                f"Episode {episode.id} passes {some(unknown)}, which {episode.scan}_connectivity.json "
                "does not include. Use the graphs that the episodes were made for."
            )
    return graphs


def load_boxes(root: Path) -> Boxes:
    """REVERIE's boxes, from DUET's merged `BBoxes.json` or the official folder `BBox/`."""
    kind = "REVERIE's boxes"
    merged: dict[str, dict[str, Box]] = {}
    if file := _find(root, "REVERIE", "BBoxes"):
        merged = parse(file, read_json(file), dict[str, dict[str, Box]], kind, "viewpoint")
    else:
        for file in sorted((root / "datasets/REVERIE/BBox").glob("*_*.json")):
            content = parse(file, read_json(file), dict[str, dict[str, Box]], kind, "viewpoint")
            merged[file.stem] = {id: box for objects in content.values() for id, box in objects.items()}
    if not merged:
        raise MissingDataError(
            f"{root / 'datasets/REVERIE'} has neither BBoxes.json nor a folder BBox with boxes in it. "
            "docs/data.md says where to get them."
        )
    boxes: Boxes = {}
    for key, objects in merged.items():
        scan, _, viewpoint = key.rpartition("_")
        boxes[scan, viewpoint] = {id: box for id, box in objects.items() if box.visible_pos}
    return boxes


def _find(root: Path, name: str, *stems: str) -> Path | None:
    folders = (root / "datasets" / name, root / "datasets" / name / "annotations")
    paths = (folder / (stem + end) for folder in folders for stem in stems for end in (".json", ".json.gz"))
    return next((path for path in paths if path.is_file()), None)
