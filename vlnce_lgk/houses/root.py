"""Writes a split of generated houses into a data root, in the official layout."""

import shutil
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from vlnce_lgk.errors import MismatchError
from vlnce_lgk.files import exclusive, read_json, write_json
from vlnce_lgk.geometry import to_matterport
from vlnce_lgk.houses.boxes import boxes_at
from vlnce_lgk.houses.episodes import WalkedRoute, errands, walked_routes
from vlnce_lgk.houses.house import build_house, eyes, scan_name
from vlnce_lgk.houses.survey import Survey
from vlnce_lgk.houses.truth import House, load_house, scene_path
from vlnce_lgk.progress import track
from vlnce_lgk.tasks.continuous import FOLDERS
from vlnce_lgk.tasks.episodes import ContinuousTask, Task
from vlnce_lgk.tasks.graphs import load_graph

MARKER = "houses.json"


def _connectivity(house: House) -> list[dict]:
    records = []
    for node in house.nodes:
        pose, eye = np.eye(4), eyes(np.array(node.position))
        pose[:3, 3] = to_matterport(eye).round(4)
        joined = [other in node.neighbours for other in range(len(house.nodes))]
        record = {"image_id": node.id, "pose": pose.ravel().tolist(), "included": True}
        records.append(
            {**record, "visible": joined, "unobstructed": joined, "height": eye[1] - node.position[1]}
        )
    return records


def _survey(root: Path, scan: str) -> Survey:
    """A house, built now unless an earlier run finished it."""
    if not scene_path(root, scan).parent.exists():
        build_house(root, scan)
    house = load_house(root, scan)
    write_json(root / "connectivity" / f"{scan}_connectivity.json", _connectivity(house))
    return Survey(house, load_graph(root, scan))


class _Split:
    """The records of one split, numbered in the order in which houses are added."""

    def __init__(self, root: Path, name: str, tasks: Collection[Task]) -> None:
        self.root, self.name, self.tasks = root, name, tasks
        self.records: dict[Task, list[dict]] = defaultdict(list)
        self.gt: dict[Task, dict[str, dict]] = defaultdict(dict)
        self.boxes: dict[str, dict] = {}

    def add(self, survey: Survey, ids: range) -> None:
        scan = survey.house.scan
        if {"r2r", "r2r-ce"} & {*self.tasks}:
            for path_id, route in zip(ids, walked_routes(self.root, survey, "r2r-ce"), strict=False):
                self.records["r2r"].append(route.graph_record(survey, path_id))
                self._add_episodes("r2r-ce", route, scan, path_id)
        if "rxr-ce" in self.tasks:
            for path_id, route in zip(ids, walked_routes(self.root, survey, "rxr-ce"), strict=False):
                self._add_episodes("rxr-ce", route, scan, path_id)
        if "reverie" in self.tasks:
            for path_id, (way, target) in zip(ids, errands(self.root, survey), strict=False):
                record = {**way.graph_record(survey, path_id), "objId": target, "id": f"{path_id}_{target}"}
                self.records["reverie"].append(record)
            for index, node in enumerate(survey.house.nodes):
                self.boxes[f"{scan}_{node.id}"] = boxes_at(survey, index)

    def _add_episodes(self, task: ContinuousTask, route: WalkedRoute, scan: str, path_id: int) -> None:
        shared = route.episode_record(scan, path_id)
        for text in route.instructions:
            number = len(self.records[task]) + 1
            instruction = {"instruction_text": text}
            if task == "rxr-ce":
                instruction |= {"instruction_id": str(number), "language": "en-US"}
            self.records[task].append({"episode_id": number, **shared, "instruction": instruction})
            self.gt[task][str(number)] = route.gt

    def write(self, task: Task) -> None:
        datasets, records = self.root / "datasets", self.records[task]
        if task == "r2r":
            write_json(datasets / "R2R" / f"R2R_{self.name}.json", records)
        elif task == "reverie":
            boxes = datasets / "REVERIE" / "BBoxes.json"
            write_json(boxes, (read_json(boxes) if boxes.exists() else {}) | self.boxes)
            write_json(boxes.with_name(f"REVERIE_{self.name}.json"), records)
        else:
            stem = self.name + ("_guide" if task == "rxr-ce" else "")
            episodes = datasets / FOLDERS[task] / self.name / f"{stem}.json.gz"
            # A run that is cut off here must not leave an earlier run's episodes beside the new gt.
            episodes.unlink(missing_ok=True)
            write_json(episodes.with_name(f"{stem}_gt.json.gz"), self.gt[task])
            write_json(episodes, {"episodes": records, "instruction_vocab": {"word_list": []}})


def generate(root: Path, split: str, count: int, seed: int, routes: int, tasks: Collection[Task]) -> None:
    """Write `count` houses with `routes` routes each."""
    marker = root / MARKER
    if not marker.exists() and any(
        (root / name).exists() for name in ("datasets", "scene_datasets", "connectivity")
    ):
        raise MismatchError(
            f"{root} holds data that was not generated. Choose another folder for the houses."
        )
    with exclusive(root):
        write_json(marker, {"format": 1, "generator": "vlnce-lgk houses"})
        for abandoned in root.glob("scene_datasets/mp3d/.partial-*"):
            shutil.rmtree(abandoned)
        records = _Split(root, split, tasks)
        for index in track(range(count), f"Houses for {split}", count):
            survey = _survey(root, scan_name(split, seed, index))
            records.add(survey, range(index * routes + 1, (index + 1) * routes + 1))
        for task in tasks:
            records.write(task)
