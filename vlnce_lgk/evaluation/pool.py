"""The coordinator's side of several workers: it hands out episodes by scene, and gathers the results."""

import os
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.evaluation.config import EvalConfig
from vlnce_lgk.evaluation.folder import Row, Trace, differences
from vlnce_lgk.evaluation.worker import GONE, receive, send
from vlnce_lgk.tasks.dataset import AnyEpisode, scene_of
from vlnce_lgk.tasks.records import some

# Ctrl-C reaches every process of the terminal's group, and only the coordinator should answer it.
_WORKER = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from vlnce_lgk.evaluation.worker import work_for_parent; work_for_parent(int(sys.argv[1]))"
)


class Schedule:
    """Keeps each worker in one scene for as long as it can, since loading a scene is slow."""

    def __init__(self, episodes: Sequence[AnyEpisode]) -> None:
        self._waiting: dict[str, deque[AnyEpisode]] = defaultdict(deque)
        for episode in episodes:
            self._waiting[scene_of(episode)].append(episode)
        self._scenes: dict[object, str] = {}
        self._running: dict[object, dict[str, AnyEpisode]] = defaultdict(dict)

    def take(self, worker: object) -> str | None:
        """An id from the worker's own scene, else from the largest free one, else from the largest."""
        scene = self._scenes.get(worker, "")
        if not self._waiting[scene]:
            busy = set(self._scenes.values())
            left = [name for name, episodes in self._waiting.items() if episodes]
            if not left:
                return None
            scene = max(left, key=lambda name: (name not in busy, len(self._waiting[name])))
        self._scenes[worker] = scene
        episode = self._waiting[scene].popleft()
        self._running[worker][episode.id] = episode
        return episode.id

    def finish(self, worker: object, episode_id: str) -> None:
        del self._running[worker][episode_id]

    def abandon(self, worker: object) -> list[str]:
        """Put a worker's unfinished episodes back, and name them."""
        self._scenes.pop(worker, None)
        unfinished = self._running.pop(worker, {})
        for episode in unfinished.values():
            self._waiting[scene_of(episode)].append(episode)
        return list(unfinished)


class Pool:
    """`config.workers` new processes on this machine, and any that are connected already."""

    def __init__(self, config: EvalConfig, connected: Sequence[Connection] = ()) -> None:
        self._connections = list(connected)
        self._processes = [self._start(config, number) for number in range(config.workers)]
        self._record: dict[str, Any] = {}

    def record(self) -> dict[str, Any]:
        """The record of the first worker that is ready. Those of the others must equal it."""
        for _, kind, content in self._messages():
            if kind == "record":
                self._record = content
                return self._record
        raise UserError("Every worker died while starting. If memory ran out, use fewer --workers.")

    def play(self, episodes: Sequence[AnyEpisode]) -> Iterator[tuple[Row, Trace]]:
        """Yield episodes as they end. Those of a worker that dies go to the others."""
        schedule, left, messages = Schedule(episodes), len(episodes), self._messages()
        while left:
            try:
                worker, kind, content = next(messages)
            except StopIteration:
                raise UserError(
                    f"A worker died, and none is left for {left} episodes. Finished episodes are kept, and "
                    "the same command goes on. If memory ran out, lower --workers or --batch."
                ) from None
            if kind == "next":
                with suppress(*GONE):  # Its death arrives as the next message.
                    send(worker, schedule.take(worker))
            elif kind == "result":
                schedule.finish(worker, content[0]["episode_id"])
                left -= 1
                yield content[0], content[1]
            elif kind == "gone" and (unfinished := schedule.abandon(worker)):
                print(f"A worker died in episode {some(unfinished)}.", file=sys.stderr)
            elif kind == "record" and (changes := differences(content, self._record)):
                raise MismatchError(f"The workers disagree: {some(changes, 3)}. Give all the same setup.")

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()
        for connection in self._connections:
            connection.close()

    def _messages(self) -> Iterator[tuple[Connection, str, Any]]:
        while self._connections:
            ready: list[Any] = wait(self._connections)
            for worker in ready:
                try:
                    kind, content = receive(worker)
                except (EOFError, OSError):  # A death in the middle of a message is a plain OSError.
                    kind, content = "gone", None
                    self._connections.remove(worker)
                    worker.close()
                if kind == "error":
                    raise UserError(content)
                yield worker, kind, content

    def _start(self, config: EvalConfig, number: int) -> subprocess.Popen[bytes]:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        share = max(1, cores // config.workers)
        # With 0 threads of its own, Mesa draws in the caller's.
        threads = {"OMP_NUM_THREADS": str(share), "LP_NUM_THREADS": str(share if share > 1 else 0)}
        place = {"LOCAL_RANK": str(number), "PYTHONPATH": os.pathsep.join(sys.path)}
        ours, theirs = Pipe()
        ours.send(config)
        self._connections.append(ours)
        with theirs:
            return subprocess.Popen(
                [sys.executable, "-P", "-c", _WORKER, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={**threads, **os.environ, **place},
            )
