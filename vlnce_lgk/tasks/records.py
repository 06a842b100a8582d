"""Checks the records of users' JSON files, and says which record is wrong and why."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from vlnce_lgk.errors import BadFileError

T = TypeVar("T")

MAX_COORDINATE = 1e6
"""Metres. Far beyond any building, and small enough that float32 arithmetic cannot overflow."""

Coordinate = Annotated[float, Field(allow_inf_nan=False, ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Points = Annotated[list[Point], Field(min_length=1)]
Id = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(lambda id: id.removesuffix(".0"))]
"""Written as 7, "7" or, by way of a data frame, 7.0."""

_ID_KEYS = ("episode_id", "instr_id", "instruction_id", "id", "path_id", "image_id")


class Record(BaseModel):
    """One object of a file. Keys that are not declared are ignored."""

    model_config = ConfigDict(defer_build=True)


def parse(path: Path, content: Any, layout: type[T], kind: str, item: str = "episode") -> T:
    """`content` as `layout`, a list or a dict of records. `kind` and `item` name the file and a record."""
    try:
        return TypeAdapter(layout).validate_python(content)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
    cause = "a JSON object is expected" if fault["type"] == "model_type" else fault["msg"].lower()
    if not fault["loc"]:
        raise BadFileError(f"{path} is not {kind}: {cause}.")
    key, *fields = fault["loc"]
    name = str(key)
    if isinstance(key, int):
        record = content[key] if isinstance(content[key], dict) else {}
        name = next((str(record[id]) for id in _ID_KEYS if id in record), f"number {key + 1}")
    field = f", at {'.'.join(map(str, fields))}" if fields else ""
    raise BadFileError(f"{path}, {item} {name}{field}: {cause}. Check that the file is {kind}.")


def some(names: list[str], most: int = 5) -> str:
    """The first few of a list, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
