"""`evaluate`: run an agent on a split, keep each episode as it ends, and summarise."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields
from typing import Any

from vlnce_lgk.errors import UserError
from vlnce_lgk.evaluation.config import EvalConfig
from vlnce_lgk.evaluation.folder import Row, RunFolder, Trace
from vlnce_lgk.evaluation.job import Job
from vlnce_lgk.evaluation.pool import Pool
from vlnce_lgk.evaluation.ranks import gather_ranks, join_rank_zero, world
from vlnce_lgk.evaluation.report.log import write_report
from vlnce_lgk.evaluation.summary import describe_invocation, finish
from vlnce_lgk.evaluation.worker import work
from vlnce_lgk.files import exclusive
from vlnce_lgk.progress import track
from vlnce_lgk.tasks.dataset import AnyEpisode, scene_of
from vlnce_lgk.tasks.episodes import GraphEpisode
from vlnce_lgk.tasks.submission import (
    AnyTrajectory,
    GraphTrajectory,
    Trajectory,
    submission_name,
    write_submission,
)

Play = Callable[[Sequence[AnyEpisode]], Iterator[tuple[Row, Trace]]]


def evaluate(config: EvalConfig) -> dict[str, Any]:
    """Run or resume an evaluation, and return its metrics.json. Under `torchrun`, other ranks return {}."""
    rank, ranks = world()
    if ranks > 1 and config.workers > 1:
        raise UserError(
            "Under torchrun each rank is a worker. Leave out --workers, and set --nproc-per-node."
        )
    if rank > 0:
        work(config, join_rank_zero())
        return {}
    with ExitStack() as stack:
        # Workers start first, to load their models while the data is checked here.
        several = ranks > 1 or config.workers > 1
        pool = stack.enter_context(closing(Pool(config, gather_ranks()))) if several else None
        job = Job(config)
        job.check()
        if pool:
            return _run(job, pool.record(), pool.play)
        player = stack.enter_context(closing(job.player()))
        return _run(job, job.record(player), player.play)


def _run(job: Job, record: dict[str, Any], play: Play) -> dict[str, Any]:
    config, folder = job.config, RunFolder(job.config.out)
    with exclusive(folder.path):
        rows = {row["episode_id"]: row for row in folder.begin(record | describe_invocation(config))}
        waiting = sorted((episode for episode in job.episodes if episode.id not in rows), key=scene_of)
        title = f"{record['agent']['name']} on {config.task}"
        for row, trace in track(play(waiting), title, len(job.episodes), len(rows)):
            folder.add(row, trace)
            rows[row["episode_id"]] = row
        episodes = job.episodes
        if config.task == "rxr-ce":
            episodes = sorted(episodes, key=lambda episode: episode.instruction_id)
        ended = ((episode, _trajectory(episode, folder.trace(episode.id))) for episode in episodes)
        write_submission(folder.path / submission_name(config.task), config.task, ended)
        metrics = finish(folder, [rows[episode.id] for episode in job.episodes])
        write_report(folder.path, job.episodes)
        return metrics


def _trajectory(episode: AnyEpisode, trace: Trace) -> AnyTrajectory:
    kind = GraphTrajectory if isinstance(episode, GraphEpisode) else Trajectory
    return kind(*(trace[field.name] for field in fields(kind)))
