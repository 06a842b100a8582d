"""`vlnce-lgk score`"""

from dataclasses import dataclass

from vlnce_lgk.evaluation.split_config import ScoreConfig


@dataclass(frozen=True, kw_only=True)
class Command(ScoreConfig):
    """Check a submission file, and score it. Nothing is rendered."""

    def run(self) -> None:
        from vlnce_lgk.evaluation.scoring import score_submission
        from vlnce_lgk.evaluation.tables import results_table, show

        show(results_table(score_submission(self)))
        print(f"The file is valid. The results are in {self.out}, with the report in report.html.")
