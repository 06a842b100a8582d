"""From twelve RGB-D views to candidates and features."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vlnce_lgk.agents.controller import depth_rig
from vlnce_lgk.errors import BadFileError, MismatchError
from vlnce_lgk.geometry import VIEW_HEADINGS, VIEWS, forward
from vlnce_lgk.planner.situation import Sighting
from vlnce_lgk.sim.base import Observation, Sensing
from vlnce_lgk.tasks.settings import TaskSettings
from waypoint.base import Predictor
from waypoint.geometric import GeometricPredictor

if TYPE_CHECKING:  # agents without a network do not load PyTorch
    from vlnce_lgk.perception.panorama import Perception
    from waypoint.learned import LearnedPredictor


def load_learned(folder: Path, device: str = "cpu") -> "LearnedPredictor":
    from vlnce_lgk.hardware import pick_device
    from waypoint.learned import LearnedPredictor

    try:
        return LearnedPredictor.load(folder, pick_device(device))
    except ValueError as error:
        raise BadFileError(f"{error} `vlnce-lgk waypoint train` and `vlnce-lgk import` write one.") from None


def load_predictor(settings: TaskSettings, folder: Path | None = None, device: str = "auto") -> Predictor:
    """The learned predictor in `folder`, or else the geometric one."""
    camera, body = depth_rig(settings)
    if folder is None:
        return GeometricPredictor(camera, body)
    predictor = load_learned(folder, device)
    if abs(predictor.camera.hfov - camera.hfov) > math.radians(1):
        raise MismatchError(
            f"The waypoint predictor in {folder} is for {math.degrees(predictor.camera.hfov):.0f} degree "
            f"views, and {settings.task} has {math.degrees(camera.hfov):.0f}. Use one made for this task."
        )
    return predictor


@dataclass(frozen=True)
class Eyes:
    """Shared by all episodes. Without `perception` they need depth only."""

    predictor: Predictor
    perception: "Perception | None" = None
    level_candidates: bool = False

    @property
    def sensing(self) -> Sensing:
        return Sensing.RGBD if self.perception else Sensing.DEPTH

    def __call__(self, observation: Observation) -> Sighting:
        assert observation.depth is not None
        pose, found = observation.pose, self.predictor(observation.depth)
        candidates = pose.position + forward(pose.heading + found.angles) * found.distances[:, None]
        if not self.level_candidates:
            candidates[:, 1] += found.rises
        views = fact_ids = None
        if self.perception:
            assert observation.rgb is not None
            percept = self.perception.see(observation.rgb)
            views, fact_ids = percept.views, percept.fact_ids
        directions = np.stack([pose.heading + VIEW_HEADINGS, np.zeros(VIEWS)], axis=1)
        return Sighting(pose, candidates, found.views, directions, views, fact_ids, found.depth_features)
