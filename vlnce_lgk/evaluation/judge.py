"""From a trajectory to an episode's line, in the same way for `eval` and `score`."""

from collections.abc import Sequence
from pathlib import Path

from vlnce_lgk.evaluation.folder import Row
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.tasks.dataset import AnyEpisode, route_of, scene_of
from vlnce_lgk.tasks.discrete import load_boxes, load_graphs
from vlnce_lgk.tasks.episodes import Episode, GraphEpisode
from vlnce_lgk.tasks.metrics import Scores, score_path, score_walk
from vlnce_lgk.tasks.protocols import Protocol
from vlnce_lgk.tasks.submission import GraphTrajectory, Trajectory


def make_row(episode: AnyEpisode, scores: Scores, **flags: bool) -> Row:
    """Of the flags, only those that hold are kept."""
    return {
        "episode_id": episode.id,
        "scene": scene_of(episode),
        "route": route_of(episode),
        "language": episode.instruction.language,
        **scores,
        **{name: True for name, holds in flags.items() if holds},
    }


def judge_walk(episode: Episode, trajectory: Trajectory, navmesh: NavMesh, protocol: Protocol) -> Row:
    over_limit = protocol.max_actions is not None and len(trajectory.positions) > protocol.max_actions + 1
    return make_row(
        episode,
        score_walk(episode, trajectory.positions, trajectory.stopped, navmesh, protocol),
        timeout=protocol.stop_required and not trajectory.stopped and not over_limit,
        over_limit=over_limit,
        approximate_navmesh=navmesh.approximate,
    )


class GraphJudge:
    """Holds the episodes' graphs, and REVERIE's boxes."""

    def __init__(
        self, root: Path, episodes: Sequence[GraphEpisode], protocol: Protocol, scored: bool
    ) -> None:
        """`scored` is False for a test split, whose paths hold only the start."""
        self.graphs, self.protocol, self.scored = load_graphs(root, episodes), protocol, scored
        self.boxes = load_boxes(root) if any(episode.object_id for episode in episodes) else None

    def __call__(self, episode: GraphEpisode, trajectory: GraphTrajectory) -> Row:
        if not self.scored:
            return make_row(episode, {})
        graph, chosen = self.graphs[episode.scan], trajectory.object_id
        scores = score_path(episode, trajectory.viewpoints, graph, self.protocol, self.boxes, chosen)
        return make_row(episode, scores)
