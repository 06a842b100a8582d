"""Drive an agent from your own hardware or benchmark. No simulator is involved.

    python examples/robot.py [AGENT]

`Robot` is the part to replace. This one stands in an empty room and works out what its cameras would see.
"""

import math
import sys

import numpy as np

from vlnce_lgk.agents.catalog import load_agent
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose, forward
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.settings import Camera, TaskSettings, task_settings

ROOM = np.array([[-3.0, 0.0, -6.0], [3.0, 2.6, 2.0]])
"""Two opposite corners, in metres: Y is up, and heading 0 faces -Z."""


class Robot:
    def __init__(self, settings: TaskSettings) -> None:
        self.settings = settings
        self.position, self.heading, self.collided = np.zeros(3), 0.0, False

    def observe(self, sensing: Sensing) -> Observation:
        """Odometry, and only the images that are asked for."""
        rgb = depth = None
        if sensing is not Sensing.NOTHING:
            camera = self.settings.depth
            depth = (self.metres(camera) - camera.min_depth) / (camera.max_depth - camera.min_depth)
            depth = depth.clip(0, 1).astype(np.float32)
        if sensing is Sensing.RGBD:
            grey = 255 / (1 + 0.2 * self.metres(self.settings.rgb))
            rgb = grey[..., None].repeat(3, axis=-1).astype(np.uint8)
        return Observation(Pose(self.position, self.heading), self.collided, rgb, depth)

    def do(self, action: Action) -> None:
        self.collided = False
        if action == Action.MOVE_FORWARD:
            target = self.position + self.settings.step * forward(self.heading)
            clearance = np.minimum(target - ROOM[0], ROOM[1] - target)[::2].min()
            self.collided = bool(clearance < self.settings.radius)
            self.position = self.position if self.collided else target
        elif action in (Action.TURN_LEFT, Action.TURN_RIGHT):
            self.heading += self.settings.turn if action == Action.TURN_LEFT else -self.settings.turn

    def metres(self, camera: Camera) -> np.ndarray:
        """Depth (views, H, W) along each camera's axis. View k looks 30k degrees to the left."""
        headings = self.heading + VIEW_HEADINGS[: self.settings.views, None, None]
        focal = camera.width / 2 / math.tan(camera.hfov / 2)
        right, down = ((np.arange(n) + 0.5 - n / 2) / focal for n in (camera.width, camera.height))
        rays = forward(headings) + right[:, None] * forward(headings - math.pi / 2)
        rays = rays - down[:, None, None] * np.array([0, 1, 0])
        eye = self.position + np.array([0, camera.mount_height, 0])
        return np.maximum((ROOM[0] - eye) / rays, (ROOM[1] - eye) / rays).min(axis=-1)


def main(name: str = "lgk-small") -> None:
    agent = load_agent(name, task="r2r-ce")
    robot = Robot(task_settings("r2r-ce", agent.rig))

    agent.reset("Walk straight ahead across the room, and stop by the far wall.")
    for _ in range(robot.settings.max_actions):
        action = None
        while action is None:  # None asks for another look from the same pose, with more images
            action = agent.act(robot.observe(agent.sensing))
        if action == Action.STOP:
            print(f"Stopped at {robot.position.round(2).tolist()}.")
            break
        robot.do(action)


if __name__ == "__main__":
    main(*sys.argv[1:])
