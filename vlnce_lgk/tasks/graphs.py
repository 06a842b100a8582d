"""Reads Matterport3D's connectivity graphs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import Array, from_matterport
from vlnce_lgk.tasks.records import Coordinate, Id, Record, parse


class _Viewpoint(Record):
    image_id: Id
    pose: Annotated[list[Coordinate], Field(min_length=16, max_length=16)]
    included: bool
    unobstructed: list[bool]


@dataclass(frozen=True, eq=False)
class NavGraph:
    """The included viewpoints of one scan, numbered in the order of its file."""

    viewpoints: list[str]
    index: dict[str, int]
    positions: Array
    """(N, 3) camera centres in Habitat's frame."""
    neighbours: list[NDArray[np.int64]]
    distances: Array
    """(N, N) metres along the shortest route; infinite where there is none."""
    predecessors: NDArray[np.int32]

    def path(self, start: int, end: int) -> list[int]:
        """The nodes of the shortest route, both ends included; empty where there is none."""
        if np.isinf(self.distances[start, end]):
            return []
        nodes = [end]
        while nodes[-1] != start:
            nodes.append(int(self.predecessors[start, nodes[-1]]))
        return nodes[::-1]


def load_graph(root: Path, scan: str) -> NavGraph:
    """One scan's graph, from `connectivity/` or from where DUET keeps it. Each call reads the file."""
    name = f"{scan}_connectivity.json"
    folders = ("connectivity", "datasets/R2R/connectivity")
    paths = [root / folder / (name + suffix) for folder in folders for suffix in ("", ".gz")]
    file = next((path for path in paths if path.is_file()), None)
    if file is None:
        raise MissingDataError(
            f"{paths[0]} does not exist. Copy the `connectivity` folder of "
            f"https://github.com/peteanderson80/Matterport3DSimulator into {root}."
        )
    records = parse(file, read_json(file), list[_Viewpoint], "a connectivity graph", "viewpoint")
    for record in records:
        if len(record.unobstructed) != len(records):
            raise BadFileError(
                f"{file}, viewpoint {record.image_id}: `unobstructed` has {len(record.unobstructed)} "
                f"entries for {len(records)} viewpoints."
            )
    included = [number for number, record in enumerate(records) if record.included]
    viewpoints = [records[number].image_id for number in included]
    if not viewpoints or len(set(viewpoints)) < len(viewpoints):
        raise BadFileError(f"{file} must include at least one viewpoint, and each only once.")
    positions = from_matterport([records[number].pose[3:12:4] for number in included])
    edges = np.array([records[number].unobstructed for number in included])[:, included]
    edges = (edges | edges.T) & ~np.eye(len(edges), dtype=bool)
    start, end = np.nonzero(edges)
    lengths = np.linalg.norm(positions[start] - positions[end], axis=1)
    weights = csr_array((lengths, (start.astype(np.int32), end.astype(np.int32))), shape=edges.shape)
    distances, predecessors = shortest_path(weights, method="D", return_predecessors=True)
    index = {viewpoint: number for number, viewpoint in enumerate(viewpoints)}
    neighbours = [np.flatnonzero(row) for row in edges]
    return NavGraph(viewpoints, index, positions, neighbours, distances, predecessors)
