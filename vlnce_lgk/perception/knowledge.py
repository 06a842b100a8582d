"""A knowledge base on disk: facts (KB1), their noun keys (KB2), CLIP's vectors of both, and matching.

The folder holds `knowledge.json` and the arrays of `_ARRAYS`. They are memory-mapped, so opening is
immediate and all the processes of a machine share one copy.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.perception.config import FACTS_PER_REGION

FORMAT = 1
MANIFEST = "knowledge.json"

_ARRAYS = {
    "text": np.uint8,  # every fact and then every key, in UTF-8
    "text_starts": np.int64,  # (facts + keys + 1,)
    "fact_vectors": np.float16,  # (facts, D), of unit length
    "key_vectors": np.float16,  # (keys, D), unit vectors less their mean: the same ranking, less rounding
    "members": np.int32,  # (facts with a key,) fact ids, key by key
    "member_starts": np.int64,  # (keys + 1,)
}
_BLOCK = 8
"""Keys are shortlisted in blocks of this many."""
_SHORTLIST = 32
"""Blocks that are scored again in float32."""
_SMALL = 2048
"""So few keys need no shortlist."""
_KEYS_AT_ONCE = {"cpu": 256 * _BLOCK}


class KnowledgeBase:
    """`fingerprint` names the facts, the keys and the CLIP model, and is the same on every machine."""

    def __init__(self, folder: Path | str, clip: str | None = None) -> None:
        """Open a base. If `clip` is given, it must be the model that made it."""
        self.folder = folder = Path(folder)
        if not (folder / MANIFEST).is_file():
            raise MissingDataError(
                f"{folder} holds no finished knowledge base. Make one with `vlnce-lgk knowledge build`."
            )
        manifest = read_json(folder / MANIFEST)
        try:
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']}, and this release reads {FORMAT}")
            self.clip: str = manifest["clip"]
            self.fingerprint: str = manifest["fingerprint"]
            self.width: int = manifest["width"]
            self.facts: int = manifest["facts"]
            self.keys: int = manifest["keys"]
            # Copy-on-write, because PyTorch takes no read-only memory. Nothing is written.
            self._arrays = {name: np.asarray(np.load(folder / f"{name}.npy", "c")) for name in _ARRAYS}
            self._check()
        except (KeyError, TypeError, ValueError, EOFError, OSError) as error:
            raise BadFileError(f"{folder} is not a whole knowledge base: {error}. Build it again.") from None
        if clip is not None and clip != self.clip:
            raise MismatchError(
                f"{folder} was encoded with {self.clip}, and cannot be matched with {clip}. "
                "Use that model, or build the base again with this one."
            )
        self._fact_vectors = torch.from_numpy(self._arrays["fact_vectors"])
        self._key_vectors = torch.from_numpy(self._arrays["key_vectors"])

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """A worker process maps the files again instead of receiving a copy."""
        return KnowledgeBase, (self.folder,)

    def text(self, fact: int) -> str:
        return self._string(int(fact))

    def key_text(self, key: int) -> str:
        return self._string(self.facts + int(key))

    def vectors(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Unit vectors (..., D) of facts (...)."""
        ids = np.asarray(ids)
        rows = self._fact_vectors.index_select(0, torch.tensor(ids.ravel(), dtype=torch.int64))
        return rows.float().numpy().reshape(*ids.shape, self.width)

    def sample(self) -> NDArray[np.float32]:
        """Vectors (2048, D) of facts spread evenly over the base, for statistics of it."""
        return self.vectors(np.linspace(0, self.facts - 1, 2048).astype(np.int64))

    def match(self, regions: Tensor, dtype: torch.dtype = torch.float32) -> NDArray[np.int64]:
        """Fact ids (..., 5) for region vectors (..., D): five distinct keys, and each one's closest fact."""
        queries = regions.reshape(-1, self.width).float()
        keys = self.search(queries, dtype).cpu().numpy()
        queries = queries.cpu()
        members, starts = self._arrays["members"], self._arrays["member_starts"]
        facts = members[starts[keys]].astype(np.int64)
        for key in np.unique(keys[starts[keys + 1] - starts[keys] > 1]):
            rows, ranks = np.nonzero(keys == key)
            ids = members[starts[key] : starts[key + 1]]
            scores = queries[rows] @ self._fact_vectors.index_select(0, torch.from_numpy(ids)).float().T
            facts[rows, ranks] = ids[scores.numpy().argmax(1)]
        return facts.reshape(*regions.shape[:-1], FACTS_PER_REGION)

    def search(self, queries: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """The five keys (Q, 5) nearest in cosine to float32 queries (Q, D), best first.

        Every key is scored in `dtype`, and only each block's best score is kept, which is far cheaper than
        sorting. The best five keys lie in the best five blocks; a few more make up for rounding.
        """
        keys = self._key_vectors = self._key_vectors.to(queries.device)
        if self.keys <= _SMALL:
            return (queries @ keys.float().T).topk(FACTS_PER_REGION).indices
        rounded = queries.to(dtype)
        best = []
        for part in keys.split(_KEYS_AT_ONCE.get(queries.device.type, 1 << 18)):
            # Through float32, because PyTorch has no vectorised cast from float16 to bfloat16.
            scores = functional.linear(part.float().to(dtype), rounded)
            if spare := -len(part) % _BLOCK:
                scores = functional.pad(scores, (0, 0, 0, spare), value=-torch.inf)
            best.append(scores.unflatten(0, (-1, _BLOCK)).amax(1))
        blocks = torch.cat(best).T.float().topk(_SHORTLIST).indices
        shortlist = (blocks[..., None] * _BLOCK + torch.arange(_BLOCK, device=blocks.device)).flatten(1)
        vectors = functional.embedding(shortlist.clamp(max=self.keys - 1), keys).float()
        scores = (queries[:, None] @ vectors.mT)[:, 0].masked_fill(shortlist >= self.keys, -torch.inf)
        return shortlist.gather(1, scores.topk(FACTS_PER_REGION).indices)

    def _string(self, index: int) -> str:
        start, end = self._arrays["text_starts"][index : index + 2]
        return self._arrays["text"][start:end].tobytes().decode(errors="replace")

    def _check(self) -> None:
        arrays = self._arrays
        shapes = {
            "text_starts": (self.facts + self.keys + 1,),
            "fact_vectors": (self.facts, self.width),
            "key_vectors": (self.keys, self.width),
            "member_starts": (self.keys + 1,),
        }
        for name, array in arrays.items():
            if array.dtype != _ARRAYS[name] or array.shape != shapes.get(name, (array.size,)):
                raise ValueError(f"{name}.npy does not fit {MANIFEST}")
        members, starts = arrays["members"], arrays["member_starts"]
        if (starts[0], starts[-1]) != (0, len(members)) or np.diff(starts).min() < 1:
            raise ValueError("member_starts.npy does not fit members.npy")
        if members.min() < 0 or members.max() >= self.facts:
            raise ValueError("members.npy names facts that do not exist")
