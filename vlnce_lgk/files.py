"""Reading users' JSON, and writing so that a partial file is never taken for a whole one."""

import gzip
import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError

MAX_TEXT_BYTES = 2 << 30
"""The most that a JSON or text file may hold, after decompression."""

_CHUNK = 1 << 24


def read_bytes(path: Path) -> bytes:
    """The content of a text file, gunzipped if it is gzipped, whatever its name says."""
    too_large = BadFileError(f"{path} holds more than the limit of {MAX_TEXT_BYTES >> 20} MiB.")
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_TEXT_BYTES:
                raise too_large
            if not file.peek(2).startswith(b"\x1f\x8b"):
                return file.read()
            chunks: list[bytes] = []
            with gzip.open(file) as unzipped:
                while chunk := unzipped.read(_CHUNK):
                    chunks.append(chunk)
                    if sum(map(len, chunks)) > MAX_TEXT_BYTES:
                        raise too_large
            return b"".join(chunks)
    except FileNotFoundError:
        raise MissingDataError(f"{path} does not exist.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadFileError(f"{path} cannot be read: {error}.") from None


def read_json(path: Path) -> Any:
    """A JSON file, gzipped or not."""
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"{path} is not whole, valid JSON: {error}.") from None


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    """Write atomically, gzipped if the name ends in `.gz`. Equal values give equal bytes."""
    data = (json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n").encode()
    with atomic(path) as partial:
        partial.write_bytes(gzip.compress(data, 6, mtime=0) if path.suffix == ".gz" else data)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name beside `path` for a file or a new folder, which becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create an output folder and hold it against other runs. A killed holder frees it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise MismatchError(f"Another run is writing to {folder}. Wait, or choose another folder.") from None
    try:
        yield
    finally:
        lock.release()


def file_hash(path: Path) -> str:
    """SHA-256 of a file's content, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_hash(paths: Iterable[Path]) -> str:
    """One hash of several files' contents, whatever their names."""
    return hashlib.sha256("".join(map(file_hash, paths)).encode()).hexdigest()


def cache_folder(kind: str) -> Path:
    """Where derived files of one kind are kept: under `$VLNCE_LGK_CACHE`, or the user's cache folder."""
    folder = Path(os.environ.get("VLNCE_LGK_CACHE") or platformdirs.user_cache_dir("vlnce-lgk")) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
