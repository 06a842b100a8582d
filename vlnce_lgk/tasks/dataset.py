"""A split of a dataset, whatever its task."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode, Task
from vlnce_lgk.tasks.records import some

AnyEpisode = Episode | GraphEpisode
EpisodeT = TypeVar("EpisodeT", bound=AnyEpisode)


@dataclass(frozen=True)
class Dataset(Generic[EpisodeT]):
    task: Task
    split: str
    version: str
    """The name of the folder that was read, which for R2R-CE holds its version."""
    file: Path
    episodes: list[EpisodeT]

    def __post_init__(self) -> None:
        if not self.episodes:
            raise BadFileError(f"{self.file} holds no episodes.")
        counts = Counter(episode.id for episode in self.episodes)
        if repeated := [id for id, count in counts.items() if count > 1]:
            raise BadFileError(f"{self.file} repeats episode {some(repeated)}. Give each its own id.")

    @cached_property
    def has_goals(self) -> bool:
        """False for a test split, which can be run but not scored."""
        return any(
            episode.goal is not None if isinstance(episode, Episode) else len(episode.path) > 1
            for episode in self.episodes
        )

    @cached_property
    def hash(self) -> str:
        """SHA-256 of what the episodes mean, so it does not change with how their file was saved."""
        digest = hashlib.sha256()
        for episode in sorted(self.episodes, key=lambda episode: episode.id):
            words = [episode.id, scene_of(episode), episode.instruction.text, episode.instruction.language]
            if isinstance(episode, GraphEpisode):
                words += [*episode.path, episode.object_id or "", repr(episode.heading)]
            else:
                start = episode.start
                for numbers in (start.position, start.heading, episode.goal, episode.locations):
                    if numbers is not None:
                        digest.update(np.rint(np.multiply(numbers, 1e5)).astype("<i8").tobytes())
            digest.update(ascii(words).encode())
        return digest.hexdigest()


def scene_of(episode: AnyEpisode) -> str:
    """The name of an episode's scene."""
    return episode.scene.stem if isinstance(episode, Episode) else episode.scan


def route_of(episode: AnyEpisode) -> str:
    """A short name, equal for episodes that differ only in their instruction."""
    if isinstance(episode, GraphEpisode):
        places = list(episode.path)
    else:
        ends = [point for point in (episode.start.position, episode.goal) if point is not None]
        places = [f"{value:.3f}" for point in ends for value in point]
    return fingerprint([scene_of(episode), *places])[:12]


def fingerprint(words: list[str]) -> str:
    """SHA-256 of a list of strings, in hex."""
    return hashlib.sha256(ascii(words).encode()).hexdigest()
