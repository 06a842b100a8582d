"""Joins a checkpoint to its perception, in continuous worlds and on graphs."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from vlnce_lgk.agents.base import Actor
from vlnce_lgk.agents.eyes import Eyes, load_predictor
from vlnce_lgk.agents.graph_agent import GraphAgent
from vlnce_lgk.agents.network_policy import Brain, NetworkPolicy
from vlnce_lgk.agents.policy import Policy
from vlnce_lgk.agents.rollout import Walk
from vlnce_lgk.agents.team import AgentOptions, Team
from vlnce_lgk.agents.waypoint_agent import WaypointAgent
from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.hardware import pick_device, resolve_precision
from vlnce_lgk.perception.panorama import Perception, open_knowledge
from vlnce_lgk.perception.store import FeatureStore
from vlnce_lgk.planner.checkpoint import WAYPOINTS, Checkpoint, checkpoint_hash
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.tasks.episodes import Task
from vlnce_lgk.tasks.protocols import Protocol

RXR_DECISIONS = 25


class PlannerTeam(Team):
    """Refuses features, encoders and knowledge other than those that the weights were trained with."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        folder: Path | None,
        task: Task,
        protocol: Protocol,
        options: AgentOptions,
    ) -> None:
        super().__init__(task, protocol, options)
        self.folder, self.config = folder, checkpoint.config
        self.device = pick_device(options.device)
        self.precision = resolve_precision(options.precision, self.device)
        self.perception = self.config.perception
        if self.perception and options.knowledge:
            self.perception = replace(self.perception, knowledge=str(options.knowledge))
        self.store = self._open_store() if self.on_graph or options.features else None
        if not self.on_graph and self.config.planner.view_features and self.perception is None:
            raise MismatchError(
                "This checkpoint was trained on stored features that did not come from CLIP as `vlnce-lgk "
                "features` runs it. They cannot be computed between graph nodes, so it runs on graphs only."
            )
        fact_vectors = None
        if self.config.planner.knowledge:
            if self.perception is None:
                raise MismatchError("This checkpoint uses knowledge, but names no knowledge base.")
            knowledge = open_knowledge(self.perception)
            if knowledge.fingerprint != self.config.knowledge_fingerprint:
                raise MismatchError(
                    f"The knowledge base {self.perception.knowledge} is not the one that this checkpoint was "
                    "trained with. Name that one with --knowledge."
                )
            fact_vectors = knowledge.vectors
        self.brain = Brain(checkpoint, self.device, self.precision, fact_vectors)
        least = RXR_DECISIONS if task == "rxr-ce" else 0
        self.max_decisions = protocol.max_decisions or max(self.config.max_decisions, least)

    def _open_store(self) -> FeatureStore | None:
        config = self.config
        if not config.planner.view_features:
            return None
        if self.options.features is None:
            raise UserError(
                f"{self.task} needs stored features: --features DIR, made by `vlnce-lgk features`."
            )
        store = FeatureStore(self.options.features)
        if store.width != config.planner.view_features:
            raise MismatchError(
                f"{store.path} has {store.width} features a view; the checkpoint takes {config.planner.view_features}."
            )
        if config.perception and store.config:
            pairs = [("CLIP model", store.config.clip, config.perception.clip)]
            if config.planner.knowledge:
                pairs.append(("region encoder", store.config.regions, config.perception.regions))
                pairs.append(("knowledge base", store.fingerprint, str(config.knowledge_fingerprint)))
            for name, stored, trained in pairs:
                if stored != trained:
                    raise MismatchError(
                        f"The {name} of {store.path} is {stored}; the checkpoint's is {trained}."
                    )
        return store

    @cached_property
    def eyes(self) -> Eyes:
        waypoints = self.options.waypoints
        if waypoints is None and self.folder and (self.folder / WAYPOINTS).is_dir():
            waypoints = self.folder / WAYPOINTS
        return Eyes(
            load_predictor(self.settings, waypoints, self.options.device),
            Perception(self.perception, self.device, self.precision) if self.perception else None,
            self.config.planner.conventions.level_candidates,
        )

    def describe(self) -> dict[str, Any]:
        return {
            "checkpoint_hash": checkpoint_hash(self.folder) if self.folder else None,
            "device": self.device.type,
            "precision": self.precision,
            "perception": vars(self.perception) if self.perception else None,
            "max_decisions": self.max_decisions,
        }

    def agent(self, policy: Policy | None = None) -> WaypointAgent:
        return WaypointAgent(
            policy or NetworkPolicy(self.brain),
            self.eyes,
            self.settings,
            self.config.map,
            self.max_decisions,
            self.protocol.max_actions,
            self.options.controller,
        )

    def graph_agent(self, policy: Policy) -> GraphAgent:
        snap_camera = self.config.planner.conventions.snap_camera
        return GraphAgent(policy, self.store, self.config.map, self.max_decisions, snap_camera)

    def actor(self, world: Walk | GraphWalk) -> Actor[Any, Any]:
        return self.graph_agent(NetworkPolicy(self.brain)) if self.on_graph else self.agent()
