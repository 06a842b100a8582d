"""`vlnce-lgk waypoint eval`"""

from dataclasses import dataclass

from vlnce_lgk.training.waypoint_config import WaypointEvalConfig


@dataclass(frozen=True, kw_only=True)
class Command(WaypointEvalConfig):
    """Measure a waypoint predictor's candidates in a split's scenes, and draw some of them."""

    def run(self) -> None:
        from vlnce_lgk.evaluation.tables import show
        from vlnce_lgk.training.waypoint_eval import evaluate

        show(evaluate(self))
        print(f"The results are in {self.out}.")
