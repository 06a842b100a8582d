"""Packs token sequences so that a causal transformer computes each shared prefix once.

"red chair" and "red sofa" have the same states up to "red". Sorted phrases are merged into a tree, laid out
in a row of tokens where each attends to its ancestors alone. That is exact, and needs no padding of phrases.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ROW = 128
"""Tokens in a row. No sequence may be longer."""


class Trees(NamedTuple):
    tokens: NDArray[np.int64]
    """(R, ROW)"""
    depths: NDArray[np.int64]
    """(R, ROW): each token's position in its sequences."""
    visible: NDArray[np.bool_]
    """(R, ROW, ROW): whether a token attends to another."""
    ends: NDArray[np.int64]
    """(N, 3): a sequence's index, and the row and column of its last token."""


def pack(sequences: Sequence[tuple[int, ...]], rows: int) -> Iterator[Trees]:
    """Batches of at most `rows` rows that hold every sequence."""
    waiting = sorted(range(len(sequences)), key=sequences.__getitem__, reverse=True)
    while waiting:
        tokens, depths = np.zeros((2, rows, ROW), np.int64)
        visible = np.tile(np.eye(ROW, dtype=bool), (rows, 1, 1))
        ends = []
        for row in range(rows):
            columns: dict[tuple[int, ...], int] = {}
            while waiting:
                sequence = sequences[waiting[-1]]
                new = [sequence[:n] for n in range(1, len(sequence) + 1) if sequence[:n] not in columns]
                if len(columns) + len(new) > ROW:
                    break
                for prefix in new:
                    column = columns[prefix] = len(columns)
                    tokens[row, column], depths[row, column] = prefix[-1], len(prefix) - 1
                    visible[row, column] |= visible[row, columns.get(prefix[:-1], column)]
                ends.append((waiting.pop(), row, columns[sequence]))
        used = ends[-1][1] + 1
        yield Trees(tokens[:used], depths[:used], visible[:used], np.array(ends))
