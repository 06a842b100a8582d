import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from vlnce_lgk.errors import UserError
from vlnce_lgk.sim.base import Action
from vlnce_lgk.sim.gym import SUCCESS_BONUS


@pytest.fixture
def make(root):
    def make(name="R2R", **options):
        return gymnasium.make(f"vlnce_lgk/{name}-CE-v0", **{"data": root, "split": "val"} | options)

    return make


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "rig", "actions", "rgb", "depth"),
    [
        ("R2R", "official", 4, (224, 224, 3), (256, 256, 1)),
        ("RxR", "official", 6, (480, 640, 3), (480, 640, 1)),
        ("RxR", "panoramic", 4, (12, 224, 224, 3), (12, 256, 256, 1)),
    ],
)
def test_gymnasiums_checker_passes(make, sim, name, rig, actions, rgb, depth):
    with make(name, sim=sim, rig=rig) as env:
        spaces = env.observation_space
        assert (env.action_space.n, spaces["rgb"].shape, spaces["depth"].shape) == (actions, rgb, depth)
        check_env(env.unwrapped)


@pytest.mark.parametrize(("steps", "success"), [(3, 0), (5, 1)])
def test_the_reward_is_progress_and_a_bonus_for_stopping_near_the_goal(make, sim, steps, success):
    with make(sim=sim) as env:
        seen, first = env.reset(options={"episode_id": 8})
        assert seen["instruction"] == "आगे बढ़ो" and first["heading"] == pytest.approx(math.pi / 2)
        for _ in range(steps):
            _, reward, terminated, truncated, info = env.step(Action.MOVE_FORWARD)
            assert reward == pytest.approx(0.25, abs=1e-3)
            assert not (terminated or truncated or info["collided"])
        assert info["position"] - first["position"] == pytest.approx([-0.25 * steps, 0, 0], abs=1e-3)
        _, reward, terminated, truncated, info = env.step(Action.STOP)
        assert (reward, terminated, truncated) == (SUCCESS_BONUS * success, True, False)
        assert info["metrics"]["sr"] == success
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(Action.STOP)


def test_the_500th_action_truncates_and_fails(make):
    with make(sim="embedded") as env:
        env.reset(seed=0)
        actions = [Action.MOVE_FORWARD] * 8 + [Action.TURN_LEFT] * 491
        assert not any(any(env.step(action)[2:4]) for action in actions)
        _, reward, terminated, truncated, info = env.step(Action.TURN_LEFT)
        assert (reward, terminated, truncated) == (0, False, True)
        assert (info["metrics"]["sr"], info["metrics"]["osr"]) == (0, 1)


def test_each_pass_holds_every_episode_once_and_a_test_split_has_no_reward(make):
    with make("RxR", sim="embedded", split="test") as env:
        ids = [env.reset(seed=seed)[1]["episode_id"] for seed in (1, None, None, None, None, None)]
        assert sorted(ids[:3]) == sorted(ids[3:]) == ["7", "8", "9"]
        assert [env.step(action)[1] for action in (1, np.int64(4), np.array(0))] == [0, 0, 0]


def test_vector_environments_reset_by_themselves(root, sim):
    envs = gymnasium.make_vec("vlnce_lgk/R2R-CE-v0", 2, "sync", data=root, split="val", sim=sim)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 1]))[2].tolist() == [True, False]
    assert envs.step(np.array([1, 0]))[0] in envs.observation_space
    envs.close()


def test_mistakes_are_named(make):
    for options, cause in (({"sim": "unity"}, "no simulator"), ({"rig": "fisheye"}, "not a rig")):
        with pytest.raises(UserError, match=cause):
            make(**options)
    with make(sim="embedded") as env:
        env.reset()
        with pytest.raises(gymnasium.error.InvalidAction):
            env.unwrapped.step(Action.LOOK_UP)
        with pytest.raises(UserError, match="no episode '1'"):
            env.reset(options={"episode_id": "1"})
