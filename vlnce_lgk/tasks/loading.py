"""Loading a split of any task, and choosing among its episodes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vlnce_lgk.errors import MissingDataError, UserError
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.dataset import Dataset, EpisodeT, fingerprint, route_of, scene_of
from vlnce_lgk.tasks.discrete import load_graph_episodes
from vlnce_lgk.tasks.episodes import Task


def load_dataset(task: Task, root: Path, split: str, version: str | None = None) -> Dataset[Any]:
    if not root.is_dir():
        raise MissingDataError(f"The data root {root} is not a folder. docs/data.md shows its layout.")
    if task == "r2r-ce" or task == "rxr-ce":
        return load_episodes(task, root, split, version)
    if version:
        raise UserError(f"A data root holds one version of {task}. Leave out --dataset-version.")
    return load_graph_episodes(task, root, split)


def in_languages(episodes: Sequence[EpisodeT], languages: Sequence[str]) -> list[EpisodeT]:
    """The episodes in any of the languages, such as `en` or `en-IN`; all of them if none is named."""
    present = sorted({episode.instruction.language for episode in episodes})
    wanted = set() if languages else set(present)
    for language in languages:
        matches = [tag for tag in present if f"{tag}-".lower().startswith(f"{language}-".lower())]
        if not matches:
            raise UserError(f"No episode is in the language {language!r}. There are: {', '.join(present)}.")
        wanted.update(matches)
    return [episode for episode in episodes if episode.instruction.language in wanted]


def spread(episodes: Sequence[EpisodeT], count: int | None) -> list[EpisodeT]:
    """`count` episodes, evenly over the scenes, and no route twice until every route has been taken.

    The choice depends on the ids alone, and a larger count holds a smaller one. The order is kept.
    """
    if count is None:
        return list(episodes)
    of_route: Counter[object] = Counter()
    of_scene: Counter[object] = Counter()
    turns = {}
    for episode in sorted(episodes, key=lambda episode: fingerprint([episode.id])):
        route, scene = route_of(episode), scene_of(episode)
        of_route[route] += 1
        of_scene[scene, of_route[route]] += 1
        turns[episode.id] = of_route[route], of_scene[scene, of_route[route]]
    chosen = set(sorted(turns, key=turns.__getitem__)[:count])
    return [episode for episode in episodes if episode.id in chosen]
