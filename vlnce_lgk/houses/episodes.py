"""One house's episodes for each task, as the records of the official files."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from vlnce_lgk.geometry import Array, Pose, quaternion_from_heading, swap_heading_convention
from vlnce_lgk.houses.boxes import boxes_at
from vlnce_lgk.houses.directions import legs_of
from vlnce_lgk.houses.house import NAVMESHES
from vlnce_lgk.houses.routes import detour, follow, shortest_routes
from vlnce_lgk.houses.survey import Survey
from vlnce_lgk.houses.truth import scene_path
from vlnce_lgk.houses.wording import errand, instruction, room_marks
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.episodes import ContinuousTask
from vlnce_lgk.tasks.settings import task_settings

WORDINGS = 3
_DETOURS = 0.6
"""How often RxR-CE takes the longer way, where there is one."""


@dataclass(frozen=True, eq=False)
class Route:
    path: list[int]
    heading: float
    instructions: list[str]

    def graph_record(self, survey: Survey, path_id: int) -> dict:
        return {
            "distance": round(survey.length(self.path), 2),
            "scan": survey.house.scan,
            "path_id": path_id,
            "path": [survey.house.nodes[node].id for node in self.path],
            "heading": swap_heading_convention(self.heading) % math.tau,
            "instructions": self.instructions,
        }


@dataclass(frozen=True, eq=False)
class WalkedRoute(Route):
    points: Array
    """The path (N, 3) on the task's navmesh."""
    geodesic: float
    gt: dict

    def episode_record(self, scan: str, trajectory_id: int) -> dict:
        """All but the episode's id and its instruction."""
        points = self.points.tolist()
        return {
            "trajectory_id": trajectory_id,
            "scene_id": f"mp3d/{scan}/{scan}.glb",
            "start_position": points[0],
            "start_rotation": quaternion_from_heading(self.heading),
            "info": {"geodesic_distance": self.geodesic},
            "goals": [{"position": points[-1], "radius": 3.0}],
            "reference_path": points,
        }


def _navmesh(root: Path, survey: Survey, task: ContinuousTask) -> NavMesh:
    return NavMesh.load(scene_path(root, survey.house.scan).with_suffix(NAVMESHES[task]))


def walked_routes(root: Path, survey: Survey, task: ContinuousTask) -> Iterator[WalkedRoute]:
    """Endless routes. R2R shares R2R-CE's; the first ones are the same however many are taken."""
    rng, rxr = Random(f"{survey.house.scan} {task}"), task == "rxr-ce"
    navmesh, settings = _navmesh(root, survey, task), task_settings(task)
    points = np.array([navmesh.snap(position) for position in survey.positions]).round(4)
    goals = {node for node in survey.inner_nodes if survey.stopping_marks(node)}.union(*survey.doorways)
    for path in shortest_routes(survey, navmesh, rng, sorted(goals)):
        if rxr and rng.random() < _DETOURS:
            path = detour(survey, rng, path)
        heading = rng.uniform(-math.pi, math.pi)
        legs = legs_of(survey, path, heading)
        gt = legs and follow(navmesh, settings, Pose(points[path[0]], heading), points[path[1:]])
        if legs and gt:
            texts = [instruction(survey, rng, legs, heading, wordy=rxr) for _ in range(WORDINGS)]
            geodesic = navmesh.geodesic(points[path[0]], points[path[-1]])
            yield WalkedRoute(path, heading, texts, points[path], geodesic, gt)


def errands(root: Path, survey: Survey) -> Iterator[tuple[Route, int]]:
    """Endless REVERIE routes, each with its target. A route ends at the nearest node with a box for it."""
    rng, targets = Random(f"{survey.house.scan} reverie"), {}
    boxed = {node: boxes_at(survey, node) for node in survey.inner_nodes}
    for index, piece in enumerate(survey.house.furniture):
        nodes = [n for n in boxed if str(index) in boxed[n] and survey.house.nodes[n].rooms == [piece.room]]
        if nodes and survey.names[index] and room_marks(survey, piece.room, index) is not None:
            targets[index] = nodes[survey.gaps[nodes, index].argmin()]
    for path in shortest_routes(survey, _navmesh(root, survey, "r2r-ce"), rng, sorted({*targets.values()})):
        target = rng.choice([index for index, node in targets.items() if node == path[-1]])
        if str(target) not in boxed[path[0]]:
            texts = [errand(survey, rng, target) for _ in range(WORDINGS)]
            yield Route(path, rng.uniform(-math.pi, math.pi), texts), target
