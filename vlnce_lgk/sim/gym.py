"""R2R-CE and RxR-CE as Gymnasium environments."""

import math
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from vlnce_lgk.errors import UserError
from vlnce_lgk.sim.base import Action, Sensing
from vlnce_lgk.sim.body import actions
from vlnce_lgk.sim.select import SimulatorName, make_simulator
from vlnce_lgk.tasks.continuous import check_start, load_episodes, require_scenes
from vlnce_lgk.tasks.episodes import ContinuousTask, Episode
from vlnce_lgk.tasks.metrics import score_walk
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import Rig, task_settings

SUCCESS_BONUS = 2.5

Observations = dict[str, Any]


class NavigationEnv(gymnasium.Env[Observations, int]):
    """Episodes under the official rules. STOP terminates one, and the limit on actions truncates it.

    Observations hold `rgb` (H, W, 3), `depth` (H, W, 1) in [0, 1] and `instruction`; the panoramic rig puts
    an axis of 12 views before the images'. The reward is the metres gained toward the goal, plus
    `SUCCESS_BONUS` for a successful STOP. An episode's last `info` also holds its `metrics`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        task: ContinuousTask,
        data: str | Path = "data",
        split: str = "val_unseen",
        sim: SimulatorName = "auto",
        rig: Rig = "official",
        render_mode: str | None = None,
    ) -> None:
        settings = task_settings(task, rig)
        self.render_mode = render_mode
        self.episodes = {episode.id: episode for episode in load_episodes(task, Path(data), split).episodes}
        self.simulator = make_simulator(sim, settings)
        self._protocol = protocol("official", task)
        self._queue: list[Episode] = []
        self._over = True

        views = (settings.views,) if settings.views > 1 else ()
        self._rgb_shape = (*views, settings.rgb.height, settings.rgb.width, 3)
        self._depth_shape = (*views, settings.depth.height, settings.depth.width, 1)
        texts = [episode.instruction.text for episode in self.episodes.values()]
        letters = "".join(sorted(set(" ").union(*texts)))
        self.action_space = spaces.Discrete(len(actions(settings)))  # type: ignore[assignment]
        self.observation_space = spaces.Dict(
            rgb=spaces.Box(0, 255, self._rgb_shape, np.uint8),
            depth=spaces.Box(0, 1, self._depth_shape, np.float32),
            instruction=spaces.Text(max(map(len, texts)), min_length=0, charset=letters),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Begin `options["episode_id"]`, or else the next of a shuffled pass through the split."""
        super().reset(seed=seed)
        if seed is not None or not self._queue:
            self._queue = self._shuffled()
        if (wanted := (options or {}).get("episode_id")) is None:
            episode = self._queue.pop()
        elif str(wanted) in self.episodes:
            episode = self.episodes[str(wanted)]
        else:
            raise UserError(
                f"The split has no episode {wanted!r}. Its first is {next(iter(self.episodes))!r}."
            )
        self._over = True
        require_scenes([episode])
        self.simulator.load(episode.scene)
        check_start(episode, self.simulator.navmesh)
        self._episode, self._pose, self._positions = episode, episode.start, [episode.start.position]
        self._distance, self._over = self._distance_to_goal(), False
        return self._observe(collided=False)

    def step(self, action: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset.")
        if action not in self.action_space:
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}.")
        self._pose, collided = self.simulator.step(self._pose, Action(int(action)))
        self._positions.append(self._pose.position)
        before, self._distance = self._distance, self._distance_to_goal()
        reward = before - self._distance if math.isfinite(before + self._distance) else 0.0
        stopped = int(action) == Action.STOP
        truncated = not stopped and len(self._positions) > self.simulator.settings.max_actions
        self._over = stopped or truncated
        observations, info = self._observe(collided)
        if self._over:
            navmesh = self.simulator.navmesh
            info["metrics"] = score_walk(self._episode, self._positions, stopped, navmesh, self._protocol)
            reward += SUCCESS_BONUS * info["metrics"].get("sr", 0.0)
        return observations, reward, stopped, truncated, info

    def render(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        """The front camera's last image."""
        return self._front.copy() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self.simulator.close()

    def _shuffled(self) -> list[Episode]:
        """Scene by scene, because loading one costs as much as many steps."""
        episodes = list(self.episodes.values())
        shuffled = [episodes[index] for index in self.np_random.permutation(len(episodes))]
        ranks = {episode.scene: rank for rank, episode in enumerate(shuffled)}
        return sorted(shuffled, key=lambda episode: ranks[episode.scene])

    def _distance_to_goal(self) -> float:
        goal = self._episode.goal
        return math.inf if goal is None else self.simulator.navmesh.geodesic(self._pose.position, goal)

    def _observe(self, collided: bool) -> tuple[Observations, dict[str, Any]]:
        seen = self.simulator.observe(self._pose, Sensing.RGBD, collided)
        assert seen.rgb is not None and seen.depth is not None
        self._front = seen.rgb[0]
        observations = {
            "rgb": seen.rgb.reshape(self._rgb_shape),
            "depth": seen.depth.reshape(self._depth_shape),
            "instruction": self._episode.instruction.text,
        }
        info = {
            "episode_id": self._episode.id,
            "position": self._pose.position.copy(),
            "heading": self._pose.heading,
            "collided": collided,
        }
        return observations, info
