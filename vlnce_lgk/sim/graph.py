"""The discrete world: a navigation graph, with stored features in place of cameras."""

from dataclasses import dataclass

from vlnce_lgk.geometry import Array
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.tasks.episodes import GraphEpisode
from vlnce_lgk.tasks.graphs import NavGraph


@dataclass(frozen=True, eq=False)
class GraphObservation:
    """The scan and viewpoint are the key to the stored features."""

    scan: str
    viewpoint: str
    position: Array
    start_heading: float
    neighbours: Array
    """(C, 3) positions"""


@dataclass(frozen=True)
class GraphAction:
    """Move to one of the observation's neighbours or, with None, stop and perhaps name an object."""

    neighbour: int | None
    object_id: str | None = None


class GraphWalk:
    """An R2R or REVERIE episode under way."""

    def __init__(self, graph: NavGraph, episode: GraphEpisode) -> None:
        self.graph, self.episode = graph, episode
        self.node = graph.index[episode.path[0]]
        self.viewpoints = [episode.path[0]]
        self.object_id: str | None = None
        self.done = False

    def observe(self, sensing: Sensing) -> GraphObservation:
        positions = self.graph.positions
        neighbours = positions[self.graph.neighbours[self.node]]
        return GraphObservation(
            self.episode.scan, self.viewpoints[-1], positions[self.node], self.episode.heading, neighbours
        )

    def step(self, action: GraphAction) -> None:
        if action.neighbour is None:
            self.done, self.object_id = True, action.object_id
        else:
            self.node = int(self.graph.neighbours[self.node][action.neighbour])
            self.viewpoints.append(self.graph.viewpoints[self.node])
