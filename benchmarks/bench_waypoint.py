"""One panorama's candidates: the geometric predictor, against the published network in float32."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from benchmarks.bench_render import STAIRHOUSE
from benchmarks.timing import Row, race
from vlnce_lgk.agents.controller import depth_rig
from vlnce_lgk.geometry import Pose
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.embedded import EmbeddedSimulator
from vlnce_lgk.tasks.episodes import ContinuousTask
from vlnce_lgk.tasks.settings import task_settings
from waypoint.geometric import GeometricPredictor
from waypoint.learned import LearnedPredictor
from waypoint.network import NetworkConfig, WaypointNetwork

PANORAMAS = 8


def compare(task: ContinuousTask) -> Row:
    settings = task_settings(task, "panoramic")
    with closing(EmbeddedSimulator(settings)) as simulator:
        simulator.load(STAIRHOUSE)
        points = simulator.navmesh.random_points(np.random.default_rng(0), 200)
        indoors = points[points[:, 1] < 3.1][:PANORAMAS]
        views = [simulator.observe(Pose(point, 0.0), Sensing.DEPTH).depth for point in indoors]
    depths = [depth for depth in views if depth is not None]
    camera, body = depth_rig(settings)
    geometric = GeometricPredictor(camera, body)
    learned = LearnedPredictor(WaypointNetwork(NetworkConfig()), camera, "etpnav")
    ours, theirs = race(lambda: list(map(geometric, depths)), lambda: list(map(learned, depths)), rounds=3)
    work = f"Geometric waypoints of one panorama, {task} (one core)"
    return Row(work, ours / len(depths), "ETPNav's network as we run it, float32", theirs / len(depths))


def run() -> Iterator[Row]:
    yield compare("r2r-ce")
    yield compare("rxr-ce")
