"""Builds a knowledge base from facts (LGK section 3.2.1), so that an interrupted build goes on.

Unfinished work lies in a subfolder named by a hash of what it depends on. The manifest is written last.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from vlnce_lgk.errors import BadFileError, MismatchError
from vlnce_lgk.files import atomic, read_json, write_json
from vlnce_lgk.perception.clip import Clip
from vlnce_lgk.perception.config import FACTS_PER_REGION
from vlnce_lgk.perception.knowledge import FORMAT, MANIFEST, KnowledgeBase
from vlnce_lgk.perception.landmarks import english
from vlnce_lgk.progress import track

_CHUNK = 8192
"""Phrases between two saves."""
_WORK = ".unfinished"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def build(facts: Sequence[str], keys: Sequence[str] | None, clip: Clip, out: Path) -> KnowledgeBase:
    """Write the base, or open it if it is finished. The caller holds `out` against other runs.

    `keys` has each fact's nouns, and is "" for a fact that can never be matched. Without it spaCy finds them.
    """
    source = digest(clip.name, facts, keys)
    if (out / MANIFEST).exists():
        base = KnowledgeBase(out)
        if read_json(out / MANIFEST).get("source") != source:
            raise MismatchError(f"{out} holds a base of other facts or another CLIP. Choose another folder.")
        shutil.rmtree(out / _WORK, ignore_errors=True)
        return base
    work = out / _WORK / digest(source, clip.precision)
    work.mkdir(parents=True, exist_ok=True)
    keys = noun_keys(facts, work) if keys is None else keys
    distinct = sorted(set(keys) - {""})
    if len(distinct) < FACTS_PER_REGION:
        raise BadFileError(
            f"The facts have {len(distinct)} distinct sets of nouns, and matching needs {FACTS_PER_REGION}. "
            'Give more phrases, in English, such as "round table".'
        )
    _encode(distinct, clip, work / "keys.npy", "<f4", "Encoding keys")
    _encode(facts, clip, work / "facts.npy", "<f2", "Encoding facts")

    key_vectors = torch.from_numpy(np.load(work / "keys.npy"))
    key_ids = {key: index for index, key in enumerate(distinct)}
    owners = np.array([key_ids.get(key, -1) for key in keys])
    members = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    strings = [text.encode() for text in (*facts, *distinct)]
    arrays: dict[str, np.ndarray] = {
        "text": np.frombuffer(b"".join(strings), np.uint8),
        "text_starts": np.cumsum([0, *map(len, strings)], dtype=np.int64),
        "key_vectors": key_vectors.sub_(key_vectors.mean(0)).half().numpy(),
        "members": members.astype(np.int32),
        "member_starts": np.searchsorted(owners[members], np.arange(len(distinct) + 1)),
    }
    for name, array in arrays.items():
        with atomic(out / f"{name}.npy") as partial:
            np.save(partial, array)
    manifest = {
        "format": FORMAT,
        "clip": clip.name,
        "precision": clip.precision,
        "width": clip.width,
        "facts": len(facts),
        "keys": len(distinct),
        "fingerprint": digest(clip.name, facts, keys),
        "source": source,
    }
    with atomic(out / MANIFEST) as partial:
        write_json(partial, manifest, indent=2)
        # Only once nothing more needs disk space, or a full disk would lose the encoded facts.
        (work / "facts.npy").replace(out / "fact_vectors.npy")
    shutil.rmtree(out / _WORK)
    return KnowledgeBase(out)


def noun_keys(facts: Sequence[str], work: Path) -> list[str]:
    """KB2: each fact's nouns. The paper's "None", for a fact without any, is "" here."""
    keys: list[str] = []
    starts = range(0, len(facts), _CHUNK)
    for start in track(starts, "Finding nouns", len(starts)):
        path = work / f"nouns-{start}.json"
        if not path.exists():
            tagged = english().pipe(facts[start : start + _CHUNK], batch_size=512, disable=["parser"])
            nouns = [[word.text for word in fact if word.pos_ in ("NOUN", "PROPN")] for fact in tagged]
            write_json(path, [" ".join(words) for words in nouns])
        keys += read_json(path)
    return keys


def _encode(texts: Sequence[str], clip: Clip, path: Path, dtype: str, description: str) -> None:
    """Append unit vectors to an .npy file, after the whole chunks that it already has."""
    path.touch()
    with path.open("r+b") as file:
        header = {"descr": dtype, "fortran_order": False, "shape": (len(texts), clip.width)}
        np.lib.format.write_array_header_1_0(file, header)
        file.flush()
        row_bytes = np.dtype(dtype).itemsize * clip.width
        rows = (path.stat().st_size - file.tell()) // row_bytes
        if rows == len(texts):
            return
        done = rows // _CHUNK
        file.seek(done * _CHUNK * row_bytes, os.SEEK_CUR)
        starts = range(0, len(texts), _CHUNK)
        for start in track(starts[done:], description, len(starts), done):
            vectors = torch.from_numpy(clip.encode_text(texts[start : start + _CHUNK]))
            file.write(functional.normalize(vectors).numpy().astype(dtype).tobytes())
            file.flush()
            os.fsync(file.fileno())
