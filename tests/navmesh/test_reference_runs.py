"""What baking instead of reading Habitat's navmeshes does to the scores of its recorded runs."""

import functools

import numpy as np
import pytest

from vlnce_lgk.files import read_json
from vlnce_lgk.geometry import forward
from vlnce_lgk.navmesh.bake import bake
from vlnce_lgk.navmesh.locate import navmesh_beside
from vlnce_lgk.scene import load_geometry
from vlnce_lgk.sim.base import Action
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.metrics import score_walk
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import task_settings


def replay(navmesh, start, actions, settings):
    positions, heading = [start.position], start.heading
    for action in actions:
        heading += settings.turn * ((action == Action.TURN_LEFT) - (action == Action.TURN_RIGHT))
        here = positions[-1]
        target = here + settings.step * forward(heading)
        positions.append(
            navmesh.step(here, target, settings.sliding) if action == Action.MOVE_FORWARD else here
        )
    return positions


@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce"])
def test_scoring_on_baked_navmeshes_keeps_the_successes(reference, task):
    """With `-s` it prints the table of docs/navmesh.md."""
    root, settings, rules = (
        reference / "habitat_reference",
        task_settings(task, "official"),
        protocol("official", task),
    )
    run = {
        part: read_json(root / "runs" / f"{task}.{part}.json")
        for part in ("predictions", "actions", "expected")
    }
    body = settings.height, settings.radius
    baked = functools.cache(lambda scene: bake(*load_geometry(scene), *body))
    flips = []
    for episode in load_episodes(task, root, "val_unseen").episodes:
        states, actions = run["predictions"][episode.id], run["actions"][episode.id]
        own, habitats = baked(episode.scene), navmesh_beside(episode.scene, *body)
        walks = [(own, [state["position"] for state in states])]
        walks += [(navmesh, replay(navmesh, episode.start, actions, settings)) for navmesh in (own, habitats)]
        successes = [
            score_walk(episode, walk, states[-1]["stop"], navmesh, rules)["sr"] for navmesh, walk in walks
        ]
        flips.append(np.subtract(successes, run["expected"]["episodes"][episode.id]["sr"]))
    lost, gained = np.less(flips, 0).sum(axis=0), np.greater(flips, 0).sum(axis=0)
    print(f"\n{task}, {len(flips)} episodes; rescored, replayed, replayed on Habitat's: {lost=} {gained=}")
    assert lost[0] + gained[0] <= 0.02 * len(flips)
