"""A whole decision at the paper's size, and its parts: the planner, and the map.

ETPNav cannot be a dependency, so the baseline is this project's own code in ETPNav's configuration and in
float32. Weights are random, which changes no time.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.bench_perception import SYNTHETIC, large_base
from benchmarks.timing import Row, race
from vlnce_lgk.agents.catalog import load_team
from vlnce_lgk.agents.controller import depth_rig
from vlnce_lgk.agents.planner_team import PlannerTeam
from vlnce_lgk.agents.policy import Question
from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.geometry import Pose
from vlnce_lgk.hardware import resolve_precision
from vlnce_lgk.perception.config import VIT_B32, PerceptionConfig, Precision
from vlnce_lgk.planner.checkpoint import WAYPOINTS
from vlnce_lgk.planner.config import AgentConfig
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.planner.topomap import MapConfig, TopoMap
from vlnce_lgk.sim.base import Sensing, Simulator
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import task_settings
from vlnce_lgk.training.fresh import fresh_checkpoint
from vlnce_lgk.training.released.planners import ETPNAV
from waypoint.learned import LearnedPredictor
from waypoint.network import NetworkConfig, WaypointNetwork

SCENE = Path(__file__).parents[1] / "tests/data/stairhouse/stairhouse.glb"
SETTINGS = task_settings("r2r-ce", "panoramic")
DECISIONS = 6
TEXT = (
    "Walk past the sofa and the coffee table, then turn left into the kitchen. Go straight past the "
    "dining table, turn right at the refrigerator and wait by the door."
)


def team_of(config: AgentConfig, precision: Precision) -> PlannerTeam:
    """Through a checkpoint folder, as `eval` loads it."""
    with tempfile.TemporaryDirectory() as scratch:
        fresh_checkpoint(config, [TEXT] * 3).save(Path(scratch))
        if config.planner.depth_features:
            predictor = LearnedPredictor(WaypointNetwork(NetworkConfig()), depth_rig(SETTINGS)[0], "etpnav")
            predictor.save(Path(scratch) / WAYPOINTS)
        team = load_team(scratch, "r2r-ce", protocol("official", "r2r-ce"), AgentOptions("cpu", precision))
        assert isinstance(team, PlannerTeam) and team.eyes
        return team


def episode(team: PlannerTeam, look: Callable[[Pose], Sighting], poses: list[Pose]) -> None:
    """Read the instruction, and decide at each pose on a growing map. The walks between are left out."""
    agent = team.agent()
    agent.reset(TEXT)
    for pose in poses:
        sighting, topomap = look(pose), agent.topomap
        question = Question(sighting, topomap, topomap.visit(pose.position, sighting.candidates))
        agent.policy.choose([agent.policy], [question])
        topomap.depart(len(topomap.positions))


def whole(team: PlannerTeam, simulator: Simulator, poses: list[Pose]) -> Callable[[], None]:
    return partial(episode, team, lambda pose: team.eyes(simulator.observe(pose, Sensing.RGBD)), poses)


def grow_map(nodes: int) -> None:
    rng, topomap, position = np.random.default_rng(0), TopoMap(MapConfig()), np.zeros(3)
    for _ in range(nodes):
        topomap.visit(position, position + rng.uniform(-3, 3, (4, 3)) * (1, 0, 1))
        topomap.distances()
        position = topomap.depart(len(topomap.positions))[-1]


def run() -> Iterator[Row]:
    simulator = make_simulator("embedded", SETTINGS)
    simulator.load(SCENE)
    poses = [
        Pose(point, 0.0) for point in simulator.navmesh.random_points(np.random.default_rng(0), DECISIONS)
    ]
    precisions = list(dict.fromkeys([resolve_precision("auto", torch.device("cpu")), "float32"]))
    plain, baseline = team_of(ETPNAV, "float32"), "this project's code as ETPNav, float32"
    with large_base(VIT_B32) as base:
        facts = f"{base.facts:,} {'synthetic ' * (base.folder.name == SYNTHETIC)}facts"
        one_pass = PerceptionConfig(VIT_B32, "one-pass", str(base.folder))
        cases = [(one_pass, precision) for precision in precisions]
        for perception, precision in [*cases, (replace(one_pass, regions="crops"), precisions[0])]:
            team = team_of(AgentConfig(perception=perception), precision)
            ours, theirs = race(whole(team, simulator, poses), whole(plain, simulator, poses), rounds=1)
            work = f"A decision at the paper's size: `{perception.regions}`, {facts}, {precision}"
            yield Row(work, ours / DECISIONS, baseline, theirs / DECISIONS)
    seen = {pose: plain.eyes(simulator.observe(pose, Sensing.RGBD)) for pose in poses}
    teams = team_of(ETPNAV, precisions[0]), plain
    ours, theirs = race(*(partial(episode, team, seen.__getitem__, poses) for team in teams))
    yield Row(f"The planner as ETPNav, {precisions[0]}", ours / DECISIONS, baseline, theirs / DECISIONS)
    simulator.close()
    for nodes in (10, 100):
        yield Row(f"A map's update, mean up to {nodes} nodes", race(partial(grow_map, nodes))[0] / nodes)
