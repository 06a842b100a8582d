"""Where episodes are played: in a simulator, or on navigation graphs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.evaluation.folder import Row, Trace
from vlnce_lgk.evaluation.judge import GraphJudge, judge_walk
from vlnce_lgk.files import files_hash
from vlnce_lgk.geometry import heading_of, swap_heading_convention, wrap
from vlnce_lgk.glb import Glb
from vlnce_lgk.navmesh.locate import file_beside, navmesh_beside
from vlnce_lgk.scene import reading
from vlnce_lgk.sim.base import Simulator
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.tasks.continuous import check_start, require_scenes
from vlnce_lgk.tasks.dataset import fingerprint
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.protocols import Protocol
from vlnce_lgk.tasks.settings import TaskSettings
from vlnce_lgk.tasks.submission import GraphTrajectory, Trajectory


def check_scenes(episodes: Sequence[Episode], settings: TaskSettings) -> None:
    """Find missing or damaged scenes and impossible starts before a long run, without baking anything."""
    require_scenes(episodes)
    by_scene: dict[Path, list[Episode]] = {}
    for episode in episodes:
        by_scene.setdefault(episode.scene, []).append(episode)
    for scene, its_episodes in by_scene.items():
        with reading(scene):
            Glb(scene)
        if navmesh := navmesh_beside(scene, settings.height, settings.radius):
            for episode in its_episodes:
                check_start(episode, navmesh)


class ContinuousStage:
    def __init__(self, simulator: Simulator, protocol: Protocol, walk: type[Walk]) -> None:
        self.simulator, self.protocol, self.walk = simulator, protocol, walk

    def describe(self) -> dict[str, Any]:
        simulator = self.simulator
        return {
            "rig": simulator.settings.rig,
            "simulator": {"name": simulator.name, "version": simulator.version},
        }

    def scenes_hash(self, episodes: Sequence[Episode]) -> str:
        """Of the episodes' scene files, and the navmeshes beside them."""
        body, scenes = self.simulator.settings, dict.fromkeys(episode.scene for episode in episodes)
        navmeshes = (file_beside(scene, body.height, body.radius) for scene in scenes)
        return files_hash([*scenes, *filter(None, navmeshes)])

    def begin(self, episode: Episode) -> Walk:
        self.simulator.load(episode.scene)
        check_start(episode, self.simulator.navmesh)
        return self.walk(self.simulator, episode, self.protocol.max_actions)

    def end(self, walk: Walk) -> tuple[Row, Trace]:
        self.simulator.load(walk.episode.scene)
        positions = [pose.position.tolist() for pose in walk.poses]
        trajectory = Trajectory(positions, [wrap(pose.heading) for pose in walk.poses], walk.stopped)
        row = judge_walk(walk.episode, trajectory, self.simulator.navmesh, self.protocol)
        row |= {"steps": len(walk.actions), "collisions": sum(map(int, walk.collisions))}
        actions, collisions = list(map(int, walk.actions)), list(map(bool, walk.collisions))
        return row, vars(trajectory) | {"actions": actions, "collisions": collisions}

    def close(self) -> None:
        self.simulator.close()


class GraphStage:
    def __init__(self, judge: GraphJudge) -> None:
        self.judge = judge

    def describe(self) -> dict[str, Any]:
        return {"rig": None, "simulator": {"name": "graph", "version": None}}

    def scenes_hash(self, episodes: Sequence[GraphEpisode]) -> str:
        """Of the episodes' graphs, and of which objects are seen from where."""
        graphs = (self.judge.graphs[scan] for scan in sorted({episode.scan for episode in episodes}))
        layouts = [
            (graph.viewpoints, graph.positions.tolist(), [each.tolist() for each in graph.neighbours])
            for graph in graphs
        ]
        seen = sorted((node, sorted(objects)) for node, objects in (self.judge.boxes or {}).items())
        return fingerprint([json.dumps([layouts, seen])])

    def begin(self, episode: GraphEpisode) -> GraphWalk:
        return GraphWalk(self.judge.graphs[episode.scan], episode)

    def end(self, walk: GraphWalk) -> tuple[Row, Trace]:
        positions = walk.graph.positions[[walk.graph.index[viewpoint] for viewpoint in walk.viewpoints]]
        facings = [walk.episode.heading, *heading_of(np.diff(positions, axis=0))]
        headings: list[float | None] = [swap_heading_convention(facing) for facing in facings]
        trajectory = GraphTrajectory(walk.viewpoints, headings, walk.object_id)
        return self.judge(walk.episode, trajectory) | {"steps": len(positions) - 1}, dict(vars(trajectory))

    def close(self) -> None:
        """A graph holds nothing to free."""
