"""From a configuration to a planner and its lessons, checking all that can be checked before a long run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from vlnce_lgk.agents.planner_team import PlannerTeam
from vlnce_lgk.agents.team import AgentOptions
from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.perception.nodes import NodeFeatures
from vlnce_lgk.perception.store import FeatureStore
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.tasks.dataset import AnyEpisode, scene_of
from vlnce_lgk.tasks.graphs import load_graph
from vlnce_lgk.tasks.protocols import protocol
from vlnce_lgk.training.config import TrainConfig
from vlnce_lgk.training.fresh import fresh_checkpoint
from vlnce_lgk.training.grow import grow
from vlnce_lgk.training.inherit import inherit
from vlnce_lgk.training.lessons import Lessons
from vlnce_lgk.training.schools import ContinuousSchool, GraphSchool


def prepare(
    config: TrainConfig, episodes: Sequence[AnyEpisode], others: Sequence[AnyEpisode] = ()
) -> Lessons:
    """`episodes` are to train on; `others`, for validation, need features too."""
    torch.manual_seed(config.seed)
    checkpoint = _first_checkpoint(config, episodes)
    options = AgentOptions(config.device, config.precision, waypoints=config.waypoints)
    rules = protocol("official", config.task)
    team = PlannerTeam(checkpoint, config.init, config.task, rules, options, config.features)
    _check_tasks(config, checkpoint, _first_nodes(config, team.stores, [*episodes, *others]))
    return Lessons((GraphSchool if team.on_graph else ContinuousSchool)(config, team), episodes)


def _first_nodes(
    config: TrainConfig, stores: Sequence[FeatureStore], episodes: Sequence[AnyEpisode]
) -> list[NodeFeatures]:
    """One node of every scan in every store, which shows that none is missing."""
    scans = dict.fromkeys(map(scene_of, episodes)) if stores else {}
    nodes = [(scan, load_graph(config.data, scan).viewpoints[0]) for scan in scans]
    return [store.get(*node) for store in stores for node in nodes]


def _first_checkpoint(config: TrainConfig, episodes: Sequence[AnyEpisode]) -> Checkpoint:
    agent, store = config.agent, FeatureStore(config.features[0]) if config.features else None
    if store:
        planner = replace(agent.planner, view_features=store.width)
        agent = replace(agent, perception=store.config or agent.perception, planner=planner)
    if config.init:
        checkpoint = Checkpoint.load(config.init)
        checkpoint = inherit(grow(checkpoint, agent) if config.grow else checkpoint, agent, config.over_init)
    elif config.grow:
        raise UserError("Growing needs the imported checkpoint: --init DIR.")
    else:
        nodes = _first_nodes(config, [store], episodes[:: len(episodes) // 30 + 1]) if store else []
        views = np.concatenate([node.views for node in nodes]) if nodes else None
        texts = [episode.instruction.text for episode in episodes]
        checkpoint = fresh_checkpoint(replace(agent, languages=()), texts, config.language_model, views)
    agent = checkpoint.config
    languages = {episode.instruction.language.split("-")[0] for episode in episodes} | {*agent.languages}
    foreign = store is not None and store.config is None and not config.features_are_clip
    agent = replace(agent, languages=tuple(sorted(languages)), graphs_only=agent.graphs_only or foreign)
    return replace(checkpoint, config=agent)


def _check_tasks(config: TrainConfig, checkpoint: Checkpoint, samples: Sequence[NodeFeatures]) -> None:
    planner = checkpoint.config.planner
    if config.task in ("r2r", "reverie"):
        if planner.knowledge and any(node.fact_ids is None for node in samples):
            raise MismatchError("The features come with no matched facts, and the planner uses knowledge.")
        if planner.depth_features and any(node.depth is None for node in samples):
            raise MismatchError("The planner reads ETPNav's depth features, and none lie beside the views.")
    elif "mrc" in config.pretraining:
        raise UserError("MRC needs the soft labels stored at graph nodes, so it runs on r2r or reverie only.")
    if "mrc" in config.pretraining:
        if not planner.local_layers:
            raise UserError("MRC reads the local branch, and this planner has none.")
        if not samples or any(node.soft_labels is None for node in samples):
            raise MismatchError(
                "MRC needs features with ImageNet soft labels. See `vlnce-lgk features --help`."
            )
    if "og" in config.pretraining or config.task == "reverie":
        if config.task != "reverie" or not (planner.grounding and planner.boxes and planner.local_layers):
            raise UserError(
                "Object grounding needs --task reverie and a planner with `grounding` and a local branch."
            )
        if not any(node.objects for node in samples):
            raise MismatchError("REVERIE needs features with objects. See `vlnce-lgk features --help`.")
