"""`vlnce-lgk demo`"""

from dataclasses import dataclass
from pathlib import Path

HOUSES, ROUTES, EPISODES, DRAWN = 3, 4, 12, 2


@dataclass(frozen=True)
class Command:
    """Generate a few houses that the shipped agent never saw, run it there, and print its scores."""

    out: Path = Path("runs/demo")
    """The folder for the houses and the results. A second run reuses both."""
    agent: str = "lgk-small"
    """Any agent that `eval` takes. Each needs its own --out."""

    def run(self) -> None:
        from vlnce_lgk.evaluation.config import EvalConfig
        from vlnce_lgk.evaluation.report.drawing import choose, draw
        from vlnce_lgk.evaluation.report.log import RunLog
        from vlnce_lgk.evaluation.report.page import PAGE
        from vlnce_lgk.evaluation.runner import evaluate
        from vlnce_lgk.evaluation.tables import results_table, show
        from vlnce_lgk.houses.root import generate

        houses, split = self.out / "houses", "demo"
        generate(houses, split, HOUSES, seed=0, routes=ROUTES, tasks=["r2r-ce"])
        config = EvalConfig(
            task="r2r-ce", data=houses, split=split, out=self.out, agent=self.agent, limit=EPISODES
        )
        show(results_table(evaluate(config)))
        log = RunLog(self.out)
        draw(log, choose(log, DRAWN))
        print(f"\nOpen {self.out / PAGE} in a browser to see what the agent did.")
