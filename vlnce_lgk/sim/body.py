"""What the actions that need no scene do to a pose."""

from dataclasses import replace

from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import Pose, wrap
from vlnce_lgk.sim.base import Action
from vlnce_lgk.tasks.settings import TaskSettings


def actions(settings: TaskSettings) -> list[Action]:
    """Those that the task allows with this rig, in the order of their ids."""
    return [action for action in Action if action < Action.LOOK_UP or settings.tilt is not None]


def turn(pose: Pose, action: Action, settings: TaskSettings) -> Pose:
    """The pose after any action but MOVE_FORWARD. As in Habitat, the camera can tilt all the way round."""
    if action == Action.STOP:
        return pose
    if action in (Action.TURN_LEFT, Action.TURN_RIGHT):
        left = settings.turn if action == Action.TURN_LEFT else -settings.turn
        return replace(pose, heading=wrap(pose.heading + left))
    if action in (Action.LOOK_UP, Action.LOOK_DOWN) and settings.tilt is not None:
        up = settings.tilt if action == Action.LOOK_UP else -settings.tilt
        return replace(pose, tilt=wrap(pose.tilt + up))
    allowed = ", ".join(f"{allowed.value} ({allowed.name})" for allowed in actions(settings))
    raise UserError(f"{settings.task} with the {settings.rig} rig has no action {action!r}, only {allowed}.")
