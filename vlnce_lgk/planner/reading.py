"""An instruction as tokens and landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer


@dataclass(frozen=True, eq=False)
class Reading:
    ids: NDArray[np.int64]
    """(L,)"""
    landmarks: NDArray[np.float32]
    """(N, L) averages the tokens of each landmark."""
    truncated: bool = False
    offsets: Sequence[tuple[int, int]] = ()
    """Each token's span of characters."""


def read(text: str, landmarks: list[tuple[int, int]], tokenizer: Tokenizer) -> Reading:
    """Tokenize, and align character spans to tokens. With no landmark, every token stands in for one."""
    encoding = tokenizer.encode(text)
    starts, ends = np.array(encoding.offsets).T
    spans = np.array(landmarks).reshape(-1, 2)
    inside = (starts < spans[:, 1:]) & (ends > spans[:, :1])
    inside = inside[inside.any(axis=1)]
    if not len(inside):
        inside = np.eye(len(starts), dtype=bool)
    means = (inside / inside.sum(axis=1, keepdims=True)).astype(np.float32)
    return Reading(np.array(encoding.ids), means, bool(encoding.overflowing), encoding.offsets)
