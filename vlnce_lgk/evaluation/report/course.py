"""One episode as it went, in the same terms for continuous worlds and graphs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vlnce_lgk.evaluation.folder import Row, Trace
from vlnce_lgk.evaluation.report.site import Site
from vlnce_lgk.geometry import Array, heading_of, horizontal_length
from vlnce_lgk.perception.landmarks import find_landmarks
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.graphs import NavGraph

_MARGIN = 2.0
"""Metres of map around the paths."""
_DECISION_KEYS = {
    "action_index",
    "position",
    "heading",
    "candidates",
    "neighbours",
    "ghosts",
    "entries",
    "entry",
}


@dataclass(frozen=True, eq=False)
class Course:
    row: Row
    trace: Trace
    site: Site
    positions: Array
    """(N, 3) the start, then the position after each action."""
    start_heading: float
    reference: Array
    """(R, 3), ending at the goal. Empty where there is none."""

    @classmethod
    def of_walk(cls, episode: Episode, row: Row, trace: Trace, site: Site) -> "Course":
        known = [path for path in (episode.locations, episode.reference_path) if path is not None]
        reference = np.zeros((0, 3)) if episode.goal is None else np.vstack([*known[:1], episode.goal])
        positions = np.reshape(trace["positions"], (len(trace["headings"]), 3))
        return cls(row, trace, site, positions, episode.start.heading, reference)

    @classmethod
    def of_path(cls, episode: GraphEpisode, row: Row, trace: Trace, site: Site, graph: NavGraph) -> "Course":
        positions, reference = (
            graph.positions[[graph.index[viewpoint] for viewpoint in viewpoints]]
            for viewpoints in (trace["viewpoints"], episode.path if "sr" in row else ())
        )
        return cls(row, trace, site, positions, episode.heading, reference)

    @property
    def id(self) -> str:
        return self.row["episode_id"]

    @property
    def instruction(self) -> str:
        return self.trace["instruction"]

    @property
    def notes(self) -> dict[str, Any]:
        return self.trace.get("notes", {})

    @cached_property
    def landmarks(self) -> list[tuple[int, int]]:
        """Character spans: the agent's own or, if it looked for none, those of the word lists."""
        return self.notes.get("landmarks") or find_landmarks(self.instruction, self.row["language"], "rules")

    @cached_property
    def decisions(self) -> list[dict[str, Any]]:
        """Empty for an agent that builds no map, or that logs something else under this name."""
        logged = self.trace.get("decisions", [])
        return [each for each in logged if isinstance(each, dict) and each.keys() >= _DECISION_KEYS]

    @cached_property
    def headings(self) -> Array:
        """(N,) as logged or, on graphs and where a submission gives none, along the last move."""
        logged = self.trace["headings"]
        if not self.site.on_graph and None not in logged:
            return np.array(logged)
        headings = [self.start_heading]
        for move in np.diff(self.positions, axis=0):
            headings.append(float(heading_of(move)) if horizontal_length(move) else headings[-1])
        return np.array(headings)

    @cached_property
    def storeys(self) -> list[int]:
        """Those that either path touches, the start's first."""
        return list(dict.fromkeys(self.site.storeys(np.vstack([self.positions, self.reference])).tolist()))

    def bounds(self, aspect: float = 1.1) -> Array:
        """The least x and z, then the greatest, of a map that is `aspect` times as wide as it is high."""
        points = np.vstack([self.positions, self.reference])[:, ::2]
        # A ghost leaves the map only when the agent sets out for it, so the last decision has the others.
        ghosts = np.reshape(self.decisions[-1]["ghosts"] if self.decisions else [], (-1, 3))[:, ::2]
        low = np.vstack([points - _MARGIN, ghosts - _MARGIN / 3]).min(axis=0)
        high = np.vstack([points + _MARGIN, ghosts + _MARGIN / 3]).max(axis=0)
        half = ((high - low) / (aspect, 1)).max() / 2 * np.array([aspect, 1])
        return np.concatenate([(low + high) / 2 - half, (low + high) / 2 + half]).round(2)
