"""Chooses between the two continuous simulators."""

from typing import Literal

from vlnce_lgk.scene import Up
from vlnce_lgk.sim.base import Simulator
from vlnce_lgk.tasks.settings import TaskSettings

SimulatorName = Literal["auto", "embedded", "habitat"]


def make_simulator(sim: SimulatorName, settings: TaskSettings, up: Up = "z") -> Simulator:
    from vlnce_lgk.sim.embedded import EmbeddedSimulator

    return EmbeddedSimulator(settings, up)
