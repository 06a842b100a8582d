"""`vlnce-lgk train RECIPE`"""

from dataclasses import dataclass, replace

import tyro

from vlnce_lgk.training.config import TrainConfig
from vlnce_lgk.training.inherit import settings
from vlnce_lgk.training.recipes import recipes


@dataclass(frozen=True)
class Train(TrainConfig):
    """Train a planner. The same command goes on after an interruption."""

    recipe: tyro.conf.Suppress[str] = ""
    """The subcommand."""

    def run(self) -> None:
        from vlnce_lgk.training.trainer import train

        config = TrainConfig(**{name: value for name, value in vars(self).items() if name != "recipe"})
        usual = settings(recipes()[self.recipe][1].agent)
        changed = [name for name, value in settings(self.agent).items() if value != usual.get(name)]
        train(replace(config, over_init=(*self.over_init, *changed)))


Command = tyro.extras.subcommand_type_from_defaults(
    {name: Train(**vars(config), recipe=name) for name, (_, config) in recipes().items()},
    {name: summary for name, (summary, _) in recipes().items()},
    prefix_names=False,
)
