"""Reads facts from Visual Genome's files, from KERM's `vg.json`, or from a text file of phrases."""

import codecs
import gzip
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ijson

from vlnce_lgk import files
from vlnce_lgk.errors import BadFileError, MissingDataError

MAX_FACTS = 5_000_000
MAX_PHRASE_CHARACTERS = 2_000

_ENDINGS = (".json", ".json.gz", ".json.zip")
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def read_facts(source: Path) -> list[str]:
    """The facts in the order of their ids: sorted and distinct, or as a JSON list of strings has them."""
    if not source.exists():
        raise MissingDataError(f"{source} does not exist.")
    listed: list[str] = []
    found: set[str] = set()
    for path in _visual_genome_files(source) if source.is_dir() else [source]:
        for phrase, keeps_place in (
            _json_phrases(path) if path.name.lower().endswith(_ENDINGS) else _lines(path)
        ):
            if keeps_place:
                listed.append(phrase)
            else:
                found.add(
                    " ".join(unicodedata.normalize("NFKC", phrase).translate(_CONTROLS).lower().split())
                )
            if len(phrase) > MAX_PHRASE_CHARACTERS or len(listed) + len(found) > MAX_FACTS:
                raise BadFileError(
                    f"{path} is past the limit of {MAX_FACTS:,} facts of {MAX_PHRASE_CHARACTERS:,} "
                    f"characters each, at {phrase[:40]!r}. It should have one short phrase a line."
                )
    facts = listed + sorted(found - {""})
    if not facts:
        raise BadFileError(f"{source} holds no facts.")
    return facts


class _Bounded:
    """A stream without its byte-order mark, which ends in an error past the size limit."""

    def __init__(self, file: Any) -> None:
        self._file = file
        if file.peek(3).startswith(codecs.BOM_UTF8):
            file.read(3)

    def read(self, size: int) -> bytes:
        if self._file.tell() > files.MAX_TEXT_BYTES:
            raise ValueError(f"it holds more than the limit of {files.MAX_TEXT_BYTES >> 20} MiB")
        return self._file.read(size)


@contextmanager
def json_stream(path: Path, kind: str) -> Iterator[_Bounded]:
    """A large JSON file for ijson: plain, gzipped, or zipped as Visual Genome's downloads are."""
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(max(archive.infolist(), key=lambda i: i.file_size)))
            elif file.peek(2).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.open(file))
            yield _Bounded(file)
    except (ijson.JSONError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise BadFileError(f"{path} is not whole, valid JSON: {str(error).splitlines()[0]}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise BadFileError(f"{path} cannot be read as {kind} ({type(error).__name__}: {error}).") from None


def _visual_genome_files(folder: Path) -> list[Path]:
    def present(*stems: str) -> list[Path]:
        forms = ([folder / (stem + ending) for ending in _ENDINGS] for stem in stems)
        return [path for paths in forms for path in [path for path in paths if path.is_file()][:1]]

    if paths := present("attributes", "relationships") or present("scene_graphs"):
        return paths
    raise MissingDataError(
        f"{folder} has none of Visual Genome's attributes.json, relationships.json and scene_graphs.json. "
        "Download them from https://homes.cs.washington.edu/~ranjay/visualgenome/, or name a file of phrases."
    )


def _lines(path: Path) -> Iterator[tuple[str, bool]]:
    try:
        text = files.read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadFileError(f"{path} is not UTF-8 text. Save it as UTF-8, with one phrase a line.") from None
    return ((line, False) for line in text.splitlines())


def _json_phrases(path: Path) -> Iterator[tuple[str, bool]]:
    with json_stream(path, "Visual Genome's annotations or a list of phrases") as stream:
        for item in ijson.items(stream, "item", use_float=True):
            if isinstance(item, str):
                yield item, True
            else:
                yield from ((phrase, False) for phrase in _image_phrases(item))


def _image_phrases(image: dict[str, Any]) -> Iterator[str]:
    """KERM's wording: objects are named by their synsets, so those without one give no facts."""

    def names(thing: dict[str, Any]) -> list[str]:
        return [synset.split(".")[0] for synset in thing.get("synsets") or ()]

    things = [*(image.get("attributes") or ()), *(image.get("objects") or ())]
    for thing in things:
        attributes = filter(str.strip, thing.get("attributes") or ())
        yield from (f"{attribute} {name}" for attribute in attributes for name in names(thing))
    by_id = {str(thing.get("object_id")): thing for thing in things}
    for relation in image.get("relationships") or ():
        subjects, objects = (
            names(relation[end] if end in relation else by_id.get(str(relation[f"{end}_id"]), {}))
            for end in ("subject", "object")
        )
        predicate = relation["predicate"].strip()
        yield from (
            f"{subject} {predicate} {other}" for subject in subjects for other in objects if predicate
        )
