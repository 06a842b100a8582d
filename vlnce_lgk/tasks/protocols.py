"""The named rules under which an episode is run and scored."""

from dataclasses import dataclass
from typing import Literal

from vlnce_lgk.errors import UserError
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.settings import task_settings

ProtocolName = Literal["official", "etpnav"]
Warping = Literal["fast", "exact"]

SUCCESS_DISTANCE = 3.0


@dataclass(frozen=True)
class Protocol:
    name: ProtocolName
    max_actions: int | None
    """Primitive actions, STOP included. Graphs have none."""
    max_decisions: int | None
    """Choices of a node on the map, STOP included."""
    stop_required: bool
    inclusive: bool = False
    """Whether exactly 3 m from the goal is near enough."""
    dtw: Warping = "fast"

    def near(self, distance: float) -> bool:
        """Whether a distance to the goal counts as arriving."""
        return distance <= SUCCESS_DISTANCE if self.inclusive else distance < SUCCESS_DISTANCE


def protocol(name: ProtocolName, task: Task, dtw: Warping = "fast") -> Protocol:
    """A protocol's rules for a task. On graphs DTW is always exact, as in the field's code."""
    if task == "r2r" or task == "reverie":
        if name != "official":
            raise UserError(f"The {name} protocol is for r2r-ce and rxr-ce. Leave out --protocol for {task}.")
        # The official evaluators set no limit, so none is scored; agents run with DUET's.
        return Protocol(name, None, 15, stop_required=False, dtw="exact")
    if name == "official":
        return Protocol(name, task_settings(task, "official").max_actions, None, stop_required=True, dtw=dtw)
    # ETPNav configures 5,000 actions and never gets there. Here they end an agent that takes no decisions.
    return Protocol(name, 5000, 15 if task == "r2r-ce" else 25, stop_required=False, inclusive=True, dtw=dtw)
