"""An evaluation's configuration, resolved to episodes and an agent. Every process resolves it alike."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from vlnce_lgk.agents.catalog import load_team
from vlnce_lgk.errors import UserError
from vlnce_lgk.evaluation.ablations import shuffle_instructions
from vlnce_lgk.evaluation.config import EvalConfig
from vlnce_lgk.evaluation.player import Player
from vlnce_lgk.evaluation.stages import check_scenes
from vlnce_lgk.evaluation.summary import describe_data
from vlnce_lgk.files import file_hash, files_hash
from vlnce_lgk.tasks.dataset import fingerprint, scene_of
from vlnce_lgk.tasks.loading import in_languages, load_dataset, spread
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.tasks.settings import task_settings


class Job:
    def __init__(self, config: EvalConfig) -> None:
        self.config = config
        self.protocol = protocol(config.protocol, config.task, config.dtw)
        self.dataset = load_dataset(config.task, config.data, config.split, config.dataset_version)
        episodes = in_languages(self.dataset.episodes, config.language)
        if config.ablate == "shuffled-instructions":
            episodes = shuffle_instructions(episodes, config.seed)
        self.episodes = spread(episodes, config.limit)

    def check(self) -> None:
        """Refuse what is bound to fail, before any model is loaded."""
        config = self.config
        if config.agent == "oracle" and not self.dataset.has_goals:
            raise UserError(f"The oracle needs goals, and {config.split} has none. Choose another agent.")
        if config.task == "r2r-ce" or config.task == "rxr-ce":
            check_scenes(self.episodes, task_settings(config.task))
        elif config.ablate == "blank-images":
            raise UserError(f"{config.task} has stored features and no images. Use r2r-ce or rxr-ce.")

    def player(self) -> Player:
        config = self.config
        return Player(
            load_team(config.agent, config.task, self.protocol, config.runtime),
            config.data,
            self.episodes,
            sim=config.sim,
            up=config.up,
            seed=config.seed,
            batch=config.batch,
            blank=config.ablate == "blank-images",
            scored=self.dataset.has_goals,
        )

    def record(self, player: Player) -> dict[str, Any]:
        """All that the results depend on."""
        config, options = self.config, self.config.runtime
        agent = player.team.describe()
        facts = {"checkpoint_hash": None, "device": "cpu", "precision": None}
        facts = {name: agent.pop(name, default) for name, default in facts.items()}
        agent |= {
            "name": Path(config.agent).resolve().name if facts["checkpoint_hash"] else config.agent,
            "controller": options.controller,
            "waypoints_hash": options.waypoints and _folder_hash(options.waypoints),
            "features": options.features and str(options.features.resolve()),
        }
        scans = sorted(set(map(scene_of, self.episodes)))
        inputs = {
            "scenes": player.stage.scenes_hash(self.episodes),
            "features": files_hash(player.team.feature_files(scans)),
            "agent_source": files_hash(player.team.source_files()),
        }
        return {
            **describe_data(self.dataset, config, self.episodes, self.protocol),
            **player.stage.describe(),
            "inputs": inputs,
            "agent": agent,
            **facts,
            "settings": None if player.team.on_graph else asdict(player.team.settings),
            "seed": config.seed,
            "ablation": config.ablate,
        }


def _folder_hash(folder: Path) -> str:
    return fingerprint([file_hash(file) for file in sorted(folder.glob("[!.]*")) if file.is_file()])
