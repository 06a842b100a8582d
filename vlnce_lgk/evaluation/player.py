"""Plays episodes in this process."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from vlnce_lgk.agents.rollout import Walk, rollout
from vlnce_lgk.agents.team import Team
from vlnce_lgk.evaluation.ablations import BlankWalk
from vlnce_lgk.evaluation.folder import Row, Trace
from vlnce_lgk.evaluation.judge import GraphJudge
from vlnce_lgk.evaluation.stages import ContinuousStage, GraphStage
from vlnce_lgk.scene import Up
from vlnce_lgk.sim.select import SimulatorName, make_simulator
from vlnce_lgk.tasks.dataset import fingerprint, scene_of


class Player:
    """A team on the stage that its task needs. `scored` is False for a test split."""

    def __init__(
        self,
        team: Team,
        root: Path,
        episodes: Sequence[Any],
        *,
        sim: SimulatorName = "auto",
        up: Up = "z",
        seed: int = 0,
        batch: int = 8,
        blank: bool = False,
        scored: bool = True,
    ) -> None:
        self.team, self.seed, self.batch = team, seed, batch
        self.stage: Any
        if team.on_graph:
            self.stage = GraphStage(GraphJudge(root, episodes, team.protocol, scored))
        else:
            simulator = make_simulator(sim, team.settings, up)
            self.stage = ContinuousStage(simulator, team.protocol, BlankWalk if blank else Walk)

    def play(self, episodes: Iterable[Any]) -> Iterator[tuple[Row, Trace]]:
        """Yield episodes as they end. Neighbours in one scene run together, and are drawn only as needed."""
        for _, together in groupby(episodes, scene_of):
            worlds = map(self.stage.begin, together)
            pairs = ((world, self.team.start(world, self._seed(world.episode.id))) for world in worlds)
            for world, actor in rollout(pairs, self.batch):
                row, trace = self.stage.end(world)
                notes, instruction = getattr(actor, "notes", {}), world.episode.instruction
                row |= {flag: True for flag in ("truncated", "language_mismatch") if notes.get(flag)}
                trace |= {"instruction": instruction.text, "language": instruction.language, "notes": notes}
                if (decisions := getattr(actor, "decisions", None)) is not None:
                    row["decisions"], trace["decisions"] = len(decisions), decisions
                yield row, trace

    def close(self) -> None:
        self.stage.close()

    def _seed(self, episode_id: str) -> int:
        return int(fingerprint([str(self.seed), episode_id])[:8], 16)
