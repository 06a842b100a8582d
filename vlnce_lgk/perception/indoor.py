"""The embedded knowledge base: `indoor.txt`, whose head explains its form."""

from pathlib import Path

import filelock

from vlnce_lgk.files import cache_folder, file_hash
from vlnce_lgk.perception.build import build, digest
from vlnce_lgk.perception.clip import WEIGHTS, Clip
from vlnce_lgk.perception.knowledge import FORMAT, KnowledgeBase


def indoor_facts() -> dict[str, str]:
    """Each fact with its noun key, in the order of their ids."""
    groups: dict[str, list[str]] = {}
    facts: dict[str, str] = {}

    def expand(column: str) -> list[str]:
        items = filter(None, map(str.strip, column.split(",")))
        return [word for item in items for word in (groups[item] if item.startswith("@") else [item])]

    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("@"):
            name, members = line.split(" = ")
            groups[name] = expand(members)
        elif line and not line.startswith("#"):
            things, attributes, relations = map(expand, line.split("|"))
            for thing in things:
                facts |= {f"{attribute} {thing}": thing for attribute in attributes}
                for predicate, other in (relation.split(":") for relation in relations):
                    facts[f"{thing} {predicate} {other}"] = f"{thing} {other}"
    return dict(sorted(facts.items()))


def open_indoor(model: str) -> KnowledgeBase:
    """Encoded on first use, then read from the cache."""
    facts = indoor_facts()
    clip = Clip(model)
    weights = file_hash(Path(model) / WEIGHTS) if Path(model).is_dir() else None
    folder = cache_folder("knowledge") / f"indoor-{digest(FORMAT, model, weights, clip.precision, facts)}"
    with filelock.FileLock(folder.with_suffix(".lock")):
        return build(list(facts), list(facts.values()), clip, folder)
