"""`vlnce-lgk train RECIPE`"""

from dataclasses import dataclass

import tyro

from vlnce_lgk.training.config import TrainConfig
from vlnce_lgk.training.recipes import recipes


@dataclass(frozen=True)
class Train(TrainConfig):
    """Train a planner. The same command goes on after an interruption."""

    def run(self) -> None:
        from vlnce_lgk.training.trainer import train

        train(self)


Command = tyro.extras.subcommand_type_from_defaults(
    {name: Train(**vars(config)) for name, (_, config) in recipes().items()},
    {name: summary for name, (summary, _) in recipes().items()},
    prefix_names=False,
)
