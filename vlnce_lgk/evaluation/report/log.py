"""A finished run, joined to its episodes and scenes. Nothing here renders."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.evaluation.folder import RunFolder
from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.page import Heading, write_page
from vlnce_lgk.evaluation.report.site import Site
from vlnce_lgk.evaluation.summary import TASK_NAMES
from vlnce_lgk.sim.navmeshes import scene_navmesh
from vlnce_lgk.tasks.dataset import AnyEpisode
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.graphs import NavGraph, load_graph
from vlnce_lgk.tasks.loading import load_dataset
from vlnce_lgk.tasks.records import some
from vlnce_lgk.tasks.settings import task_settings


def write_report(folder: Path, episodes: Sequence[AnyEpisode] | None = None) -> None:
    """Write a finished run's report.html. Passing its `episodes` saves reading the split again."""
    RunLog(folder, episodes).write_page()


class RunLog:
    def __init__(
        self, folder: Path, episodes: Sequence[AnyEpisode] | None = None, data: Path | None = None
    ) -> None:
        """`data` is the data root, if it has moved since the run."""
        self.folder = RunFolder(folder)
        self.metrics = self.folder.metrics()
        self.rows = {row["episode_id"]: row for row in self.folder.rows()}
        self.root = data or Path(self.metrics["invocation"]["data"])
        self.episodes = {episode.id: episode for episode in episodes or self._load_episodes()}
        if unknown := [id for id in self.rows if id not in self.episodes]:
            raise MismatchError(
                f"{self.root} lacks the run's episode {some(unknown)}. Name its root with --data."
            )
        self._sites: dict[str, Site] = {}
        self._graphs: dict[str, NavGraph] = {}

    def courses(self) -> Iterator[Course]:
        return map(self.course, self.rows)

    def course(self, episode_id: str) -> Course:
        episode, row, trace = self.episodes[episode_id], self.rows[episode_id], self.folder.trace(episode_id)
        if row["scene"] not in self._sites:
            self._sites[row["scene"]] = self._site(episode)
        site = self._sites[row["scene"]]
        try:
            if isinstance(episode, GraphEpisode):
                return Course.of_path(episode, row, trace, site, self._graphs[episode.scan])
            return Course.of_walk(episode, row, trace, site)
        except (KeyError, ValueError, TypeError) as error:
            raise BadFileError(
                f"The trajectory of episode {episode_id} in {self.folder.path} is damaged ({error!r}). "
                "Delete it, and repeat the run's command."
            ) from None

    def write_page(self) -> None:
        write_page(self.folder.path, _heading(self.metrics), self.courses())

    def _load_episodes(self) -> list[AnyEpisode]:
        metrics = self.metrics
        if not self.root.is_dir():
            raise MissingDataError(f"The run's data root {self.root} is not there. Name it with --data.")
        version = metrics["dataset"]["version"] if metrics["task"].endswith("-ce") else None
        dataset = load_dataset(metrics["task"], self.root, metrics["split"], version)
        if dataset.hash != metrics["dataset"]["hash"]:
            raise MismatchError(
                f"{dataset.file} holds other episodes than the run's. Name its root with --data."
            )
        return dataset.episodes

    def _site(self, episode: AnyEpisode) -> Site:
        if isinstance(episode, GraphEpisode):
            graph = self._graphs[episode.scan] = load_graph(self.root, episode.scan)
            scene = self.root / "scene_datasets" / "mp3d" / episode.scan / f"{episode.scan}.glb"
            return Site.of_graph(scene if scene.is_file() else None, graph)
        try:
            navmesh = scene_navmesh(
                episode.scene, task_settings(self.metrics["task"]), self.metrics["dataset"]["up"]
            )
        except MissingDataError:  # a test split's file is checked without its scenes
            here = (each for each in self.episodes.values() if isinstance(each, Episode))
            return Site.unknown(
                np.array([each.start.position for each in here if each.scene == episode.scene])
            )
        return Site.of_navmesh(episode.scene if episode.scene.is_file() else None, navmesh)


def _heading(metrics: dict[str, Any]) -> Heading:
    protocol, dataset, task = metrics["protocol"], metrics["dataset"], TASK_NAMES[metrics["task"]]
    rules = [
        f"{protocol[f'max_{unit}']} {unit}" for unit in ("actions", "decisions") if protocol[f"max_{unit}"]
    ]
    rules += ["STOP required"] * protocol["stop_required"]
    if metrics["task"] == "reverie":
        rules.append("success with the target in sight")
    else:
        rules.append(f"success {'up to' if protocol['inclusive'] else 'under'} 3 m")
    facts = {
        "Protocol": f"{protocol['name']}: {', '.join(rules)}, {protocol['dtw']} DTW",
        "Dataset": f"{dataset['version']} ({dataset['hash'][:8]})",
        "Simulator": " ".join(filter(None, (metrics["simulator"] or {}).values())),
        "Rig": metrics["rig"],
        "Weights": (metrics["checkpoint_hash"] or "")[:8],
        "Precision": metrics["precision"],
        "Seed": metrics["seed"],
        "vlnce-lgk": metrics["vlnce_lgk"],
    }
    where = f"in generated houses ({task} rules)" if dataset["generated"] else f"on {task}"
    title = f"{metrics['agent']['name']} {where}, {metrics['split']}"
    return Heading(
        title, {name: str(fact) for name, fact in facts.items() if fact not in (None, "")}, metrics
    )
