"""The official submission files of the four tasks: writing them, and reading and checking anybody's."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, Field, FiniteFloat

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.files import atomic, read_bytes, read_json
from vlnce_lgk.tasks.dataset import AnyEpisode, Dataset
from vlnce_lgk.tasks.discrete import R2R_INSTRUCTIONS
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode, Task
from vlnce_lgk.tasks.graphs import NavGraph
from vlnce_lgk.tasks.metrics import without_repeats
from vlnce_lgk.tasks.records import Id, Point, Points, Record, parse, some

MAX_JUMP = 0.75
"""Metres between consecutive positions at which the R2R-CE leaderboard refused a file."""
START_TOLERANCE = 0.1


@dataclass(frozen=True)
class Trajectory:
    """The start, then the state after each action. A file need not give headings."""

    positions: list[Point]
    headings: list[float | None]
    stopped: bool


@dataclass(frozen=True)
class GraphTrajectory:
    """The viewpoints walked, from the start. Headings are in Matterport3D's convention, as in the files."""

    viewpoints: list[str]
    headings: list[float | None]
    object_id: str | None = None


AnyTrajectory = Trajectory | GraphTrajectory


class _State(Record):
    position: Point
    heading: FiniteFloat | None = None
    stop: bool


class _RxRLine(Record):
    instruction_id: int
    path: Points
    stop: bool = True


class _GraphEntry(Record):
    instr_id: Id
    trajectory: Annotated[list[list[str | FiniteFloat]], Field(min_length=1)]
    object_id: Id | None = Field(None, validation_alias=AliasChoices("predObjId", "pred_objid"))


def submission_name(task: Task) -> str:
    return "predictions.jsonl" if task == "rxr-ce" else "predictions.json"


def write_submission(file: Path, task: Task, ended: Iterable[tuple[AnyEpisode, AnyTrajectory]]) -> None:
    """Write one episode at a time, in the order given. RxR-CE wants them sorted by instruction id."""
    opening, comma, closing = {"r2r-ce": ("{", ",", "}"), "rxr-ce": ("", "\n", "")}.get(task, ("[", ",", "]"))
    with atomic(file) as partial, partial.open("w", encoding="utf-8") as text:
        text.write(opening)
        for number, (episode, trajectory) in enumerate(ended):
            key = f"{json.dumps(episode.id)}: " if task == "r2r-ce" else ""
            text.write((comma if number else "") + key + json.dumps(_entry(task, episode, trajectory)))
        text.write(closing + "\n")


def _entry(task: Task, episode: AnyEpisode, trajectory: AnyTrajectory) -> Any:
    if isinstance(trajectory, GraphTrajectory):
        steps = zip(trajectory.viewpoints, trajectory.headings, strict=True)
        entry: dict[str, Any] = {"instr_id": episode.id, "trajectory": [[*step, 0.0] for step in steps]}
        if task == "reverie":
            chosen = trajectory.object_id or "-1"
            entry["predObjId"] = int(chosen) if chosen.removeprefix("-").isdecimal() else chosen
        return entry
    if task == "rxr-ce" and isinstance(episode, Episode):
        path = without_repeats(np.array(trajectory.positions)).tolist()
        # The official layout cannot tell a timeout from a STOP, and a timeout must not score as a success.
        return {"instruction_id": episode.instruction_id, "path": path} | (
            {} if trajectory.stopped else {"stop": False}
        )
    states = zip(trajectory.positions, trajectory.headings, strict=True)
    entries = [{"position": position, "heading": heading, "stop": False} for position, heading in states]
    entries[-1]["stop"] = trajectory.stopped
    return entries


def read_submission(file: Path, dataset: Dataset[Any]) -> dict[str, AnyTrajectory]:
    """Each episode's trajectory by its id. Repeated and unknown episodes are refused."""
    known = {episode.id for episode in dataset.episodes}
    entries: list[tuple[str, AnyTrajectory]]
    if dataset.task in ("r2r", "reverie"):
        entries = _read_graph_entries(file)
        if dataset.task == "r2r":
            spare = {f"{id.rpartition('_')[0]}_{R2R_INSTRUCTIONS}" for id in known}
            entries = [entry for entry in entries if entry[0] not in spare]
    else:
        data = read_bytes(file)
        in_lines = dataset.task == "rxr-ce" and b'"instruction_id"' in data
        entries = _read_lines(file, data, dataset) if in_lines else _read_states(file, data)
    counts = Counter(id for id, _ in entries)
    if repeated := [id for id, count in counts.items() if count > 1]:
        raise BadFileError(f"{file} has repeated episodes: {some(repeated)}. Keep one trajectory for each.")
    if unknown := [id for id in counts if id not in known]:
        raise BadFileError(
            f"{file} has unknown episodes, which {dataset.file} lacks: {some(unknown)}. "
            "Check --task and --split."
        )
    return dict(entries)


def _decode(data: bytes, place: str, **options: Any) -> Any:
    try:
        return json.loads(data, **options)
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"{place} is not whole, valid JSON: {error}.") from None


def _read_states(file: Path, data: bytes) -> list[tuple[str, AnyTrajectory]]:
    """R2R-CE's layout, which serves for RxR-CE too."""
    outermost: list[tuple[str, Any]] = []

    def remember(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # A dict would hide a repeated episode. The outermost object is the last to close.
        outermost[:] = pairs
        return dict(pairs)

    layout = dict[Id, Annotated[list[_State], Field(min_length=1)]]
    content = _decode(data, str(file), object_pairs_hook=remember)
    walks = parse(file, content, layout, "a submission, of episode ids with their lists of states")
    entries: list[tuple[str, AnyTrajectory]] = []
    for key, _ in outermost:
        states = walks[id := key.removesuffix(".0")]
        end = next((number for number, state in enumerate(states) if state.stop), len(states) - 1)
        if any(state.position != states[end].position for state in states[end:]):
            raise BadFileError(f"{file}, episode {id}: it moves after STOP. Only its last state may stop.")
        states = states[: end + 1]
        positions, headings = [state.position for state in states], [state.heading for state in states]
        entries.append((id, Trajectory(positions, headings, states[-1].stop)))
    return entries


def _read_lines(file: Path, data: bytes, dataset: Dataset[Episode]) -> list[tuple[str, AnyTrajectory]]:
    lines = enumerate(data.splitlines(), 1)
    content = [_decode(line, f"{file}, line {number}") for number, line in lines if line.strip()]
    ids = {episode.instruction_id: episode.id for episode in dataset.episodes}
    return [
        (
            ids.get(line.instruction_id, f"instruction {line.instruction_id}"),
            Trajectory(line.path, [None] * len(line.path), line.stop),
        )
        for line in parse(file, content, list[_RxRLine], "an RxR-CE submission", "instruction")
    ]


def _read_graph_entries(file: Path) -> list[tuple[str, AnyTrajectory]]:
    entries: list[tuple[str, AnyTrajectory]] = []
    for entry in parse(file, read_json(file), list[_GraphEntry], "a submission, a list of trajectories"):
        trajectory = GraphTrajectory([], [], entry.object_id)
        # A step is the official [viewpoint, heading, elevation], or DUET's list of viewpoints.
        for step in entry.trajectory:
            viewpoints = [value for value in step if isinstance(value, str)]
            heading = next((value for value in step if not isinstance(value, str)), None)
            trajectory.viewpoints.extend(viewpoints)
            trajectory.headings.extend([heading] * len(viewpoints))
        entries.append((entry.instr_id, trajectory))
    return entries


def check_moves(
    file: Path, ended: Iterable[tuple[AnyEpisode, AnyTrajectory]], graphs: Mapping[str, NavGraph]
) -> None:
    """Refuse wrong starts, jumps and moves along no edge."""
    faults = []
    for episode, trajectory in ended:
        if isinstance(episode, GraphEpisode) and isinstance(trajectory, GraphTrajectory):
            fault = _fault_on_graph(episode, trajectory.viewpoints, graphs[episode.scan])
        else:
            assert isinstance(episode, Episode) and isinstance(trajectory, Trajectory)
            fault = _fault_in_space(episode, trajectory.positions)
        if fault:
            faults.append(f"\n  episode {episode.id}: {fault}")
    if faults:
        raise BadFileError(f"{file} breaks the rules in {len(faults)} of its episodes:{''.join(faults[:5])}")


def _fault_in_space(episode: Episode, positions: list[Point]) -> str | None:
    points = np.array(positions)
    offset = np.linalg.norm(points[0] - episode.start.position)
    if offset > START_TOLERANCE:
        return f"wrong start, {offset:.2f} m from the episode's. The first position must be the start."
    strides = np.linalg.norm(np.diff(points, axis=0), axis=1)
    if len(jumps := np.flatnonzero(strides >= MAX_JUMP)):
        return (
            f"a jump of {strides[jumps[0]]:.2f} m at step {jumps[0] + 1}. "
            f"Record every action: positions must be under {MAX_JUMP} m apart."
        )
    return None


def _fault_on_graph(episode: GraphEpisode, viewpoints: list[str], graph: NavGraph) -> str | None:
    if viewpoints[:1] != [episode.path[0]]:
        return f"wrong start. The first viewpoint must be {episode.path[0]}."
    for here, there in pairwise(viewpoints):
        if there not in graph.index:
            return f"{there} is no viewpoint of scan {episode.scan}."
        if there != here and graph.index[there] not in graph.neighbours[graph.index[here]]:
            return f"no edge joins {here} and {there}. List every viewpoint on the way."
    return None
