"""Two tests of what an agent really uses: the wrong instruction, and nothing to see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.errors import UserError
from vlnce_lgk.sim.base import Observation, Sensing
from vlnce_lgk.tasks.dataset import EpisodeT, fingerprint, route_of
from vlnce_lgk.tasks.episodes import Instruction


def shuffle_instructions(episodes: Sequence[EpisodeT], seed: int) -> list[EpisodeT]:
    """Permute the instructions within each language, so that each goes to another route."""
    languages: dict[str, dict[str, list[EpisodeT]]] = defaultdict(lambda: defaultdict(list))
    for episode in episodes:
        languages[episode.instruction.language][route_of(episode)].append(episode)
    given: dict[str, Instruction] = {}
    for language, routes in languages.items():
        order = sorted(routes, key=lambda route: fingerprint([str(seed), route]))
        ring = [episode for route in order for episode in routes[route]]
        # Routes lie in runs along the ring, so a shift by the longest run leaves every one of them.
        shift = max(map(len, routes.values()))
        if 2 * shift > len(ring):
            raise UserError(
                f"The instructions cannot be shuffled: one route has over half of the {len(ring)} episodes "
                f"in {language}. Use a larger split, or leave that language out with --language."
            )
        given |= {episode.id: ring[k - shift].instruction for k, episode in enumerate(ring)}
    return [replace(episode, instruction=given[episode.id]) for episode in episodes]


class BlankWalk(Walk):
    """RGB images are black. Depth stays, so that the agent still has waypoints to choose from."""

    def observe(self, sensing: Sensing) -> Observation:
        if sensing is not Sensing.RGBD:
            return super().observe(sensing)
        settings = self.simulator.settings
        black = np.zeros((settings.views, settings.rgb.height, settings.rgb.width, 3), np.uint8)
        return replace(super().observe(Sensing.DEPTH), rgb=black)
