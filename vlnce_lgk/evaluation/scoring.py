"""`score_submission`: check anybody's submission file, then score it. Nothing is rendered."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.evaluation.folder import Row, RunFolder
from vlnce_lgk.evaluation.judge import GraphJudge, judge_walk, make_row
from vlnce_lgk.evaluation.report.log import write_report
from vlnce_lgk.evaluation.split_config import ScoreConfig
from vlnce_lgk.evaluation.summary import describe_data, describe_invocation, finish
from vlnce_lgk.files import exclusive, file_hash
from vlnce_lgk.progress import track
from vlnce_lgk.scene import Up
from vlnce_lgk.sim.navmeshes import scene_navmesh
from vlnce_lgk.tasks.continuous import check_start, require_scenes
from vlnce_lgk.tasks.episodes import ContinuousTask, Episode
from vlnce_lgk.tasks.loading import in_languages, load_dataset
from vlnce_lgk.tasks.protocols import Protocol, protocol
from vlnce_lgk.tasks.records import some
from vlnce_lgk.tasks.settings import task_settings
from vlnce_lgk.tasks.submission import Trajectory, check_moves, read_submission

_NOT_IN_A_FILE = ("rig", "simulator", "checkpoint_hash", "device", "precision", "seed", "ablation")


def score_submission(config: ScoreConfig) -> dict[str, Any]:
    """Write a run's folder for the file, and return its metrics.json. A test split is only checked."""
    rules = protocol(config.protocol, config.task, config.dtw)
    dataset = load_dataset(config.task, config.data, config.split, config.dataset_version)
    trajectories: dict[str, Any] = read_submission(config.file, dataset)
    wanted = in_languages(dataset.episodes, config.language)
    ended = [(episode, trajectories[episode.id]) for episode in wanted if episode.id in trajectories]
    if not ended or (len(ended) < len(wanted) and not config.partial):
        missing = [episode.id for episode in wanted if episode.id not in trajectories]
        raise BadFileError(
            f"{config.file} is missing {len(missing)} of the {len(wanted)} episodes: {some(missing)}. "
            f"Add them{', or score the others with --partial' if ended else ''}."
        )
    episodes = [episode for episode, _ in ended]

    judged: Iterator[Row]
    if config.task == "r2r-ce" or config.task == "rxr-ce":
        check_moves(config.file, ended, {})
        unscored = (make_row(episode, {}) for episode in episodes)
        judged = _judge_walks(config.task, ended, rules, config.up) if dataset.has_goals else unscored
    else:
        judge = GraphJudge(config.data, episodes, rules, dataset.has_goals)
        check_moves(config.file, ended, judge.graphs)
        judged = (judge(*each) for each in ended)
    rows = {row["episode_id"]: row for row in track(judged, "Scoring", len(ended))}

    record = describe_data(dataset, config, episodes, rules) | dict.fromkeys(_NOT_IN_A_FILE)
    record["agent"] = {"name": config.file.name, "submission_hash": file_hash(config.file)}
    folder = RunFolder(config.out)
    with exclusive(folder.path):
        folder.begin(record | describe_invocation(config))
        for episode, trajectory in ended:
            told = {"instruction": episode.instruction.text, "language": episode.instruction.language}
            folder.keep_trace(episode.id, vars(trajectory) | told)
        metrics = finish(folder, [rows[episode.id] for episode in episodes])
        write_report(folder.path, episodes)
        return metrics


def _judge_walks(
    task: ContinuousTask, ended: Sequence[tuple[Episode, Trajectory]], rules: Protocol, up: Up
) -> Iterator[Row]:
    for scene, together in groupby(sorted(ended, key=lambda each: each[0].scene), lambda each: each[0].scene):
        try:
            navmesh = scene_navmesh(scene, task_settings(task), up)
        except MissingDataError:
            require_scenes(episode for episode, _ in ended)
            raise
        for episode, trajectory in together:
            check_start(episode, navmesh)
            yield judge_walk(episode, trajectory, navmesh, rules)
