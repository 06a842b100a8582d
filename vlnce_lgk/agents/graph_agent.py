"""The agent for navigation graphs: neighbours are the candidates, and features are looked up."""

from dataclasses import replace

import numpy as np

from vlnce_lgk.agents.mapper import Mapper
from vlnce_lgk.agents.policy import Policy
from vlnce_lgk.geometry import VIEWS, Array, Pose, elevation_of, forward, heading_of
from vlnce_lgk.perception.nodes import view_angles
from vlnce_lgk.perception.store import FeatureStore
from vlnce_lgk.planner.situation import Integers, Sighting
from vlnce_lgk.planner.topomap import MapConfig
from vlnce_lgk.sim.graph import GraphAction, GraphObservation
from vlnce_lgk.tasks.episodes import Instruction

_SAME_VIEWPOINT = 1e-6


def closest_views(headings: Array, elevations: Array, views: Array) -> Integers:
    """For each direction, the nearest of (V, 2) view directions."""
    turns = (headings[:, None] - views[:, 0] + np.pi) % (2 * np.pi) - np.pi
    return (turns**2 + (elevations[:, None] - views[:, 1]) ** 2).argmin(axis=1)


def view_directions(store: FeatureStore | None) -> Array:
    """(V, 2) world headings and elevations of the stored views."""
    return np.stack((store.view_headings, store.view_elevations) if store else view_angles(VIEWS), axis=1)


class GraphAgent(Mapper[GraphObservation, GraphAction]):
    """With no `store` it is blind."""

    def __init__(
        self,
        policy: Policy,
        store: FeatureStore | None,
        map_config: MapConfig,
        max_decisions: int,
        snap_camera: bool = False,
    ) -> None:
        # Viewpoints are exact, however close to each other.
        super().__init__(policy, replace(map_config, merge_radius=_SAME_VIEWPOINT), max_decisions)
        self.store, self.snap_camera = store, snap_camera
        self.views = view_directions(store)

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        super().reset(instruction, seed)
        self._last_move: Array | None = None
        self._points: list[Array] = []

    def can_sight(self, observation: GraphObservation) -> bool:
        return True

    def sight(self, observation: GraphObservation) -> Sighting:
        facing = forward(observation.start_heading) if self._last_move is None else self._last_move
        offsets = np.vstack([facing, observation.neighbours - observation.position])
        headings = heading_of(offsets)
        views = closest_views(headings, elevation_of(offsets), self.views)
        heading, tilt = self.views[views[0]] if self.snap_camera else (headings[0], 0.0)
        pose = Pose(observation.position, float(heading), float(tilt))
        if self.store is None:
            return Sighting(pose, observation.neighbours, views[1:], self.views)
        node = self.store.get(observation.scan, observation.viewpoint)
        return Sighting(
            pose,
            observation.neighbours,
            views[1:],
            self.views,
            node.views,
            node.fact_ids,
            node.depth,
            node.objects,
        )

    def set_out(self, points: list[Array]) -> None:
        self._points = points

    def move(self, observation: GraphObservation) -> GraphAction | None:
        if not self._points:
            return None
        point = self._points.pop(0)
        self._last_move = point - observation.position
        return GraphAction(int(np.square(observation.neighbours - point).sum(axis=1).argmin()))

    def stop(self) -> GraphAction:
        return GraphAction(None, self.choices[self.best_node].object_id)
