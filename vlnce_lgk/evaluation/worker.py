"""A worker: it asks the coordinator for episodes and sends back their results. It writes no result itself.

Each message is JSON. The worker sends `[kind, content]`: first its `record`, then `next` (answered with an
episode's id, or with null when none is left) and `result`, or a user's `error`.
"""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any

from vlnce_lgk.errors import UserError
from vlnce_lgk.evaluation.config import EvalConfig
from vlnce_lgk.evaluation.job import Job

GONE = (EOFError, ConnectionError, TimeoutError)
"""What a connection raises when the other end has died."""


def send(connection: Connection, message: Any) -> None:
    connection.send_bytes(json.dumps(message).encode())


def receive(connection: Connection) -> Any:
    return json.loads(connection.recv_bytes())


def work(config: EvalConfig, connection: Connection) -> None:
    """Serve until no episode is left or the coordinator has gone, which then gives the reason."""

    def assigned(episodes: dict[str, Any]) -> Iterator[Any]:
        while True:
            send(connection, ["next", None])
            if (episode_id := receive(connection)) is None:
                return
            yield episodes[episode_id]

    with connection, suppress(*GONE):
        try:
            job = Job(config)
            with closing(job.player()) as player:
                send(connection, ["record", job.record(player)])
                for result in player.play(assigned({episode.id: episode for episode in job.episodes})):
                    send(connection, ["result", result])
        except (UserError, OSError) as error:
            send(connection, ["error", str(error)])


def work_for_parent(descriptor: int) -> None:
    """The main function of a local worker, whose standard input closes when its parent dies."""

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    connection = Connection(descriptor)
    work(connection.recv(), connection)
