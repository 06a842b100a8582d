"""Any of the project's agents as a `habitat.Agent`."""

from typing import Any

import habitat
import numpy as np

from vlnce_lgk.agents.base import Agent
from vlnce_lgk.errors import MismatchError
from vlnce_lgk.geometry import VIEWS
from vlnce_lgk.sim.base import Observation
from vlnce_lgk.sim.habitat_task import sensor_names
from vlnce_lgk.tasks.episodes import Instruction


class HabitatAgent(habitat.Agent):
    """Drives a `habitat.Env` made from `habitat_configs/` with the agent's rig."""

    def __init__(self, agent: Agent, seed: int = 0) -> None:
        self._agent, self._seed = agent, seed
        self._instructed = False

    def reset(self) -> None:
        """Habitat gives the instruction only with the first observation."""
        self._instructed = False

    def act(self, observations: dict[str, Any]) -> dict[str, Any]:
        views = VIEWS if self._agent.rig == "panoramic" else 1
        rgb, depth = sensor_names("rgb", views), sensor_names("depth", views)
        if missing := [name for name in ("instruction", "body", *rgb, *depth) if name not in observations]:
            raise MismatchError(
                f"Habitat's observations lack {missing[0]!r}. Make the environment from "
                f"vlnce_lgk.sim.habitat_task.load_config(task, {self._agent.rig!r})."
            )
        if not self._instructed:
            self._agent.reset(Instruction(**observations["instruction"]), self._seed)
            self._instructed = True
        action = self._agent.act(
            Observation(
                **observations["body"],
                rgb=np.stack([observations[name] for name in rgb]),
                depth=np.stack([observations[name][..., 0] for name in depth]),
            )
        )
        assert action is not None, "an agent that is given every image has no need to look again"
        return {"action": action.name.lower()}
