"""`vlnce-lgk waypoint train`"""

from dataclasses import dataclass

from vlnce_lgk.training.waypoint_config import WaypointTrainConfig


@dataclass(frozen=True, kw_only=True)
class Command(WaypointTrainConfig):
    """Train the learned waypoint predictor on a split's scenes. The same command resumes."""

    def run(self) -> None:
        from vlnce_lgk.training.waypoint_train import train

        losses = train(self)
        print(f"Loss by epoch: {', '.join(f'{loss:.2f}' for loss in losses)}")
        print(f"The predictor is in {self.out}. Give that to `eval` or `waypoint eval` as --waypoints.")
