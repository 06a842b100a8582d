"""Chooses between the two continuous simulators."""

import contextlib
import io
from typing import Literal, get_args

from vlnce_lgk.errors import SetupError, UserError
from vlnce_lgk.scene import Up
from vlnce_lgk.sim.base import Simulator
from vlnce_lgk.sim.navmeshes import habitat_installed, require_habitat
from vlnce_lgk.tasks.settings import TaskSettings

SimulatorName = Literal["auto", "embedded", "habitat"]


def make_simulator(sim: SimulatorName, settings: TaskSettings, up: Up = "z") -> Simulator:
    """`auto` is Habitat wherever it is installed."""
    if sim not in get_args(SimulatorName):
        raise UserError(f"There is no simulator {sim!r}. Choose {', '.join(get_args(SimulatorName))}.")
    if sim == "embedded" or (sim == "auto" and not habitat_installed()):
        from vlnce_lgk.sim.embedded import EmbeddedSimulator

        return EmbeddedSimulator(settings, up)
    require_habitat("The habitat simulator")
    try:
        # The old gym, which habitat-lab imports, prints a notice that is no concern of our users.
        with contextlib.redirect_stderr(io.StringIO()):
            from vlnce_lgk.sim.habitat import HabitatSimulator
    except ImportError as error:
        raise SetupError(
            f"Habitat is installed but cannot be imported: {error}. Install what "
            "environment-habitat.yml lists (see docs/habitat.md), or choose the embedded simulator."
        ) from None
    return HabitatSimulator(settings, up)
