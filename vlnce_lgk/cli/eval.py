"""`vlnce-lgk eval`"""

from dataclasses import dataclass

from vlnce_lgk.evaluation.config import EvalConfig


@dataclass(frozen=True, kw_only=True)
class Command(EvalConfig):
    """Run an agent on a split, and score it. The same command resumes a run that was cut short."""

    def run(self) -> None:
        from vlnce_lgk.evaluation.runner import evaluate
        from vlnce_lgk.evaluation.tables import results_table, show

        if metrics := evaluate(self):
            show(results_table(metrics))
            print(f"The results are in {self.out}, with the report in report.html.")
