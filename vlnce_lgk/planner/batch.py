"""Readings and situations, padded into tensors. Masks are true where there is a token."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from vlnce_lgk.planner.reading import Reading
from vlnce_lgk.planner.situation import CANDIDATE, Situation

FactVectors = Callable[[NDArray[np.integer]], NDArray[np.floating]]


@dataclass(frozen=True)
class Texts:
    """B instructions."""

    ids: Tensor  # (B, L)
    mask: Tensor  # (B, L)
    landmarks: Tensor  # (B, N, L)
    landmark_mask: Tensor  # (B, N)


@dataclass(frozen=True)
class Panoramas:
    """D decisions' panoramas."""

    features: Tensor  # (D, P, F)
    depths: Tensor  # (D, P, 128)
    locations: Tensor  # (D, P, 4 or 7)
    kinds: Tensor  # (D, P)
    mask: Tensor  # (D, P)
    remembered: Tensor  # (R,) which of the D * (1 + P) means and tokens become rows of memory


@dataclass(frozen=True)
class Facts:
    """D decisions' knowledge. Facts recur, so each distinct one is projected once."""

    vectors: Tensor  # (U, F)
    index: Tensor  # (D, Q, facts a token) into `vectors`
    locations: Tensor  # (D, Q, 4)


@dataclass(frozen=True)
class Maps:
    """D decisions' maps."""

    rows: Tensor  # (R,) memory rows of all entries, one after another
    offsets: Tensor  # (D * M,) where each entry's rows begin
    steps: Tensor  # (D, M)
    positions: Tensor  # (D, M, 7)
    distances: Tensor  # (D, M, M)
    mask: Tensor  # (D, M)
    local_positions: Tensor  # (D, 1 + P, 14)
    local_to_map: Tensor  # (D, M, 1 + P)


class Collator:
    """Builds batches on one device."""

    def __init__(self, device: torch.device, fact_vectors: FactVectors | None = None) -> None:
        self.device = device
        self.fact_vectors = fact_vectors

    def tensor(self, array: NDArray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def pad(self, arrays: Sequence[NDArray], dtype: DTypeLike = np.float32, fill: float = 0) -> Tensor:
        padded = np.full((len(arrays), *np.max([array.shape for array in arrays], axis=0)), fill, dtype)
        for target, array in zip(padded, arrays, strict=True):
            target[tuple(map(slice, array.shape))] = array
        return self.tensor(padded)

    def mask(self, arrays: Sequence[Sized]) -> Tensor:
        lengths = np.array([len(array) for array in arrays])
        return self.tensor(np.arange(lengths.max()) < lengths[:, None])

    def texts(self, readings: Sequence[Reading]) -> Texts:
        ids, landmarks = [each.ids for each in readings], [each.landmarks for each in readings]
        return Texts(self.pad(ids, np.int64), self.mask(ids), self.pad(landmarks), self.mask(landmarks))

    def panoramas(self, situations: Sequence[Situation]) -> Panoramas:
        kinds = [each.kinds for each in situations]
        counts = np.array([np.count_nonzero(each == CANDIDATE) for each in kinds])
        return Panoramas(
            features=self.pad([each.features for each in situations]),
            depths=self.pad([each.depths for each in situations]),
            locations=self.pad([each.locations for each in situations]),
            kinds=self.pad(kinds, np.int64),
            mask=self.mask(kinds),
            remembered=self.tensor(np.flatnonzero(np.arange(1 + max(map(len, kinds))) <= counts[:, None])),
        )

    def facts(self, situations: Sequence[Situation]) -> Facts | None:
        if self.fact_vectors is None:
            return None
        ids = np.stack([each.fact_ids for each in situations])
        distinct, index = np.unique(ids, return_inverse=True)
        return Facts(
            vectors=self.tensor(self.fact_vectors(distinct).astype(np.float32, copy=False)),
            index=self.tensor(index.reshape(ids.shape)),
            locations=self.pad([each.fact_locations for each in situations]),
        )

    def maps(self, situations: Sequence[Situation], first_rows: Sequence[int]) -> Maps:
        """`first_rows` says where each decision's episode begins in the memory."""
        steps = [each.steps for each in situations]
        sizes = np.zeros((len(steps), max(map(len, steps))), dtype=np.int64)
        rows: list[int] = []
        for size, situation, first in zip(sizes, situations, first_rows, strict=True):
            size[: len(situation.rows)] = [len(bag) for bag in situation.rows]
            rows += [first + row for bag in situation.rows for row in bag]
        return Maps(
            rows=self.tensor(np.array(rows)),
            offsets=self.tensor(sizes.cumsum() - sizes.ravel()),
            steps=self.pad(steps, np.int64),
            positions=self.pad([each.positions for each in situations]),
            distances=self.pad([each.distances for each in situations]),
            mask=self.mask(steps),
            local_positions=self.pad([each.local_positions for each in situations]),
            local_to_map=self.pad([each.local_to_map for each in situations]),
        )
