"""Reads the official R2R-CE and RxR-CE files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import Array, Pose, heading_from_quaternion, horizontal_length
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.dataset import Dataset
from vlnce_lgk.tasks.episodes import ContinuousTask, Episode, Instruction
from vlnce_lgk.tasks.records import Id, Point, Points, Record, parse, some

FOLDERS = {"r2r-ce": "R2R_VLNCE_v1-3_preprocessed", "rxr-ce": "RxR_VLNCE_v0"}
"""Under `datasets/`, the official folder of each task's newest version."""

MAX_START_OFFSET = 0.5
"""Metres across, and twice that up or down. Navmeshes of other bodies and bakers differ by less."""


class _Instruction(Record):
    instruction_text: str
    language: str = "en-US"
    instruction_id: int | None = None


class _Goal(Record):
    position: Point


class _Episode(Record):
    episode_id: Id
    scene_id: Annotated[str, Field(min_length=1)]
    start_position: Point
    start_rotation: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    instruction: _Instruction
    goals: list[_Goal] | None = None
    reference_path: list[Point] | None = None


class _Truth(Record):
    locations: Points


def load_episodes(
    task: ContinuousTask, root: Path, split: str, version: str | None = None
) -> Dataset[Episode]:
    """A split's episodes (RxR-CE's guide episodes), in the file's order. The scenes need not exist.

    `version` is a version such as `v1-2`, or a folder's name; by default the newest that has the split.
    """
    file, truth_file = _find_files(task, root, split, version)
    content = read_json(file)
    listed = content.get("episodes") if isinstance(content, dict) else None
    records = parse(file, listed, list[_Episode], f"an {task} split, with a list of `episodes`")
    truth = _read_truth(truth_file) if truth_file else {}
    with_goals = any(record.goals for record in records)
    scenes = {
        id: root / "scene_datasets" / id.rpartition("scene_datasets/")[2]
        for id in {record.scene_id for record in records}
    }
    episodes = []
    for record in records:
        id, instruction = record.episode_id, record.instruction
        if not any(record.start_rotation):
            raise BadFileError(f"{file}, episode {id}: start_rotation is all zeros, which is no rotation.")
        if with_goals and not record.goals:
            raise BadFileError(f"{file}, episode {id}: it has no goal, though other episodes have.")
        if task == "rxr-ce" and instruction.instruction_id is None:
            raise BadFileError(f"{file}, episode {id}: RxR-CE needs instruction.instruction_id.")
        if truth_file and id not in truth:
            raise BadFileError(
                f"{truth_file} lacks episode {id}. Use the gt file that came with {file.name}."
            )
        episodes.append(
            Episode(
                id,
                scenes[record.scene_id],
                Pose(np.array(record.start_position), heading_from_quaternion(record.start_rotation)),
                Instruction(instruction.instruction_text, instruction.language),
                goal=np.array(record.goals[0].position) if record.goals else None,
                reference_path=np.array(record.reference_path) if record.reference_path else None,
                locations=truth.get(id),
                instruction_id=instruction.instruction_id,
            )
        )
    return Dataset(task, split, file.parent.parent.name, file, episodes)


def require_scenes(episodes: Iterable[Episode]) -> None:
    """Say which scenes are missing, where they go and how to get them."""
    scenes = sorted({episode.scene for episode in episodes})
    if missing := [scene for scene in scenes if not scene.is_file()]:
        raise MissingDataError(
            f"{len(missing)} of {len(scenes)} scenes are missing: {some([s.stem for s in missing], 20)}.\n"
            f"Each goes in a folder of its own, with its .navmesh file beside it, like {missing[0]}\n"
            "Matterport3D's scenes need a signed licence: ask at https://niessner.github.io/Matterport/, "
            "then run the script that you are sent as `download_mp.py --task habitat` (see docs/data.md).\n"
            "Without the licence, `vlnce-lgk houses` generates scenes and episodes."
        )


def check_start(episode: Episode, navmesh: NavMesh) -> None:
    """Refuse an episode that starts where no body can stand."""
    offset = navmesh.snap(episode.start.position) - episode.start.position
    near = horizontal_length(offset) <= MAX_START_OFFSET and abs(offset[1]) <= 2 * MAX_START_OFFSET
    # An approximate navmesh may lack a patch of floor that Habitat's has.
    if not (near or (navmesh.approximate and np.isfinite(offset).all())):
        raise MismatchError(
            f"Episode {episode.id} starts at {episode.start.position.round(2).tolist()}, off the navmesh of "
            f"{episode.scene}. Check that the episodes were made for this scene, in Habitat's frame (Y up)."
        )


def _read_truth(file: Path) -> dict[str, Array]:
    records = parse(file, read_json(file), dict[Id, _Truth], "a gt file")
    return {id: np.array(record.locations) for id, record in records.items()}


def _version(folder: Path) -> tuple[int, ...]:
    found = re.search(r"_v(\d+(?:-\d+)*)", folder.name)
    return tuple(map(int, found[1].split("-"))) if found else ()


def _find_files(
    task: ContinuousTask, root: Path, split: str, version: str | None
) -> tuple[Path, Path | None]:
    """The episodes' file, and the gt file if there is one."""
    stem = split if task == "r2r-ce" else f"{split}_guide"
    family = FOLDERS[task].partition("_v")[0]
    folders = sorted(
        (root / "datasets").glob(f"{family}*"),
        key=lambda folder: (_version(folder), folder.name.endswith("_preprocessed"), -len(folder.name)),
        reverse=True,
    )

    def find(among: list[Path], *stems: str) -> Path | None:
        names = [stem + suffix for stem in stems for suffix in (".json.gz", ".json")]
        paths = (folder / split / name for folder in among for name in names)
        return next((path for path in paths if path.is_file()), None)

    wanted = [f for f in folders if f.name == version] or [f for f in folders if (version or "") in f.name]
    if file := find(wanted, stem, f"{stem}_bertidx"):
        # ETPNav's re-tokenised folders borrow the gt files of the same version.
        home = file.parent.parent
        return file, find([home, *(f for f in folders if _version(f) == _version(home))], f"{stem}_gt")
    present = [f"{folder.name}/{path.name}" for folder in folders for path in sorted(folder.glob("*/"))]
    raise MissingDataError(
        f"{root} has no {task} split {split!r}{f' of version {version!r}' if version else ''}. "
        f"It would be a file like {root / 'datasets' / FOLDERS[task] / split / stem}.json.gz. "
        + (f"There are: {some(present, 12)}." if present else "docs/data.md says where to get it.")
    )
