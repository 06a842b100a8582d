"""Under `torchrun`, connects every other rank to rank 0, which coordinates them as it does local workers.

Plain sockets serve better than collectives here: nobody waits for the slowest rank, a dead rank shows at
once as a closed connection, and only rank 0 needs the output folder.
"""

import json
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import Any

from vlnce_lgk.errors import SetupError

JOIN_SECONDS = 300


def world() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def gather_ranks() -> list[Connection]:
    """On rank 0: a connection to each other rank."""
    size = world()[1]
    if size == 1:
        return []
    one_machine = int(os.environ["LOCAL_WORLD_SIZE"]) == size
    interface, host = ("127.0.0.1", "127.0.0.1") if one_machine else ("", os.environ["MASTER_ADDR"])
    key, connections = secrets.token_hex(), []
    with _meeting() as store, socket.create_server((interface, 0), backlog=size) as server:
        server.settimeout(JOIN_SECONDS)
        store.set("address", json.dumps([host, server.getsockname()[1], key]))
        for _ in range(size - 1):
            connections.append(_connection(server.accept()[0]))
            deliver_challenge(connections[-1], key.encode())
    return connections


def join_rank_zero() -> Connection:
    with _meeting() as store:
        host, port, key = json.loads(store.get("address"))
        connection = _connection(socket.create_connection((host, port)))
        answer_challenge(connection, key.encode())
    return connection


@contextmanager
def _meeting() -> Iterator[Any]:
    """torchrun's key-value store, with keys of this attempt alone."""
    import torch.distributed as distributed

    try:
        store, _, _ = next(distributed.rendezvous("env://", timeout=timedelta(seconds=JOIN_SECONDS)))
        yield distributed.PrefixStore(f"vlnce-lgk/{os.environ['TORCHELASTIC_RESTART_COUNT']}", store)
    except (distributed.DistError, OSError, EOFError, AuthenticationError) as error:
        raise SetupError(
            f"The ranks could not connect: {error}. Rank 0 listens on a free port of MASTER_ADDR."
        ) from None


def _connection(link: socket.socket) -> Connection:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A machine that loses power closes nothing. Probes find it in about two minutes.
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, seconds in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10)):
        if hasattr(socket, option):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), seconds)
    return Connection(link.detach())
