"""Reads a file of `torch.save`, old format or new, without importing or running anything that it names."""

import pickle
import pickletools
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import torch

from vlnce_lgk.errors import BadFileError, MissingDataError

MAX_FILE_BYTES = 16 << 30
MAX_PICKLE_BYTES = 64 << 20
"""For the part of a file that is not tensor data."""

_SETTINGS_PACKAGES = ("habitat", "vlnce_baselines", "yacs.", "argparse.Namespace", "types.SimpleNamespace")
_NUMPY_VALUES = ("dtype", "ndarray", "scalar", "_reconstruct")
_OLD_FORMAT_PICKLES = 4  # magic number, version, system, content


class _Settings:
    """Stands in for a configuration object. PyTorch's safe loader fills nothing but plain dictionaries."""

    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()


class _NumpyValue:
    """Stands in for NumPy's scalars and arrays, which configurations and optimisers may hold."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def load(path: Path) -> Any:
    """The file's nested dictionaries of tensors. Whatever else it would call or create is refused."""
    if not path.is_file():
        raise MissingDataError(f"{path} is not a file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadFileError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    try:
        zipped = zipfile.is_zipfile(path)
        names = _names(path, zipped)
        stand_ins = {name: stand_in for name in names if (stand_in := _stand_in(name))}
        with torch.serialization.safe_globals([(stand_in, name) for name, stand_in in stand_ins.items()]):
            return torch.load(path, "cpu", weights_only=True, mmap=zipped)
    except pickle.UnpicklingError:
        plain = ("torch.", "collections.", "_codecs.encode", "__builtin__.set")
        foreign = sorted(name for name in names - set(stand_ins) if not name.startswith(plain))
        raise BadFileError(
            f"{path} is refused: it holds more than tensors and settings, so loading it could run code"
            + (f" ({', '.join(foreign[:5])})." if foreign else ".")
        ) from None
    except Exception as error:  # damaged pickles raise nearly any class
        cause = " ".join(str(error).split())[:200]
        raise BadFileError(
            f"{path} is not a whole PyTorch checkpoint ({cause}). Download it again, and unpack any archive."
        ) from None


def _stand_in(name: str) -> type | None:
    if name.startswith("numpy.") and name.rpartition(".")[2] in _NUMPY_VALUES:
        return _NumpyValue
    return _Settings if name.startswith(_SETTINGS_PACKAGES) else None


def _names(path: Path, zipped: bool) -> set[str]:
    """The classes and functions that the file refers to."""
    if not zipped:
        with path.open("rb") as file:
            return _globals(file, _OLD_FORMAT_PICKLES)
    with zipfile.ZipFile(path) as archive:
        pickles = [member for member in archive.infolist() if member.filename.endswith("/data.pkl")]
        if len(pickles) != 1 or pickles[0].file_size > MAX_PICKLE_BYTES:
            raise ValueError(f"it needs one data.pkl of at most {MAX_PICKLE_BYTES >> 20} MiB")
        with archive.open(pickles[0]) as file:
            return _globals(file, 1)


def _globals(file: IO[bytes], pickles: int) -> set[str]:
    return {
        str(argument).replace(" ", ".")
        for _ in range(pickles)
        for operation, argument, _ in pickletools.genops(file)
        if operation.name == "GLOBAL"
    }
