"""Joins a checkpoint to its perception, in continuous worlds and on graphs."""

from collections.abc import Sequence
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
from vlnce_lgk.perception.knowledge import KnowledgeBase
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
        features: Sequence[Path] = (),
    ) -> None:
        """`features` stand in for `options.features`: training may draw from several sets."""
        super().__init__(task, protocol, options)
        self.folder, self.config = folder, checkpoint.config
        self.device = pick_device(options.device)
        self.precision = resolve_precision(options.precision, self.device)
        self.perception = self.config.perception
        if self.perception and options.knowledge:
            self.perception = replace(self.perception, knowledge=str(options.knowledge))
        self.waypoints = options.waypoints
        if self.waypoints is None and folder and (folder / WAYPOINTS).is_dir():
            self.waypoints = folder / WAYPOINTS
        if not self.on_graph:
            self._check_continuous()
        elif self.config.planner.view_features and not features:
            if options.features is None:
                raise UserError(
                    f"{task} needs stored features: --features DIR, made by `vlnce-lgk features`."
                )
            features = [options.features]
        knowledge = self._open_knowledge() if self.config.planner.knowledge else None
        self.stores = [FeatureStore(path, knowledge) for path in features]
        for store in self.stores:
            self._check_store(store)
        self.brain = Brain(checkpoint, self.device, self.precision, knowledge)
        least = RXR_DECISIONS if task == "rxr-ce" else 0
        self.max_decisions = protocol.max_decisions or max(self.config.max_decisions, least)

    def _check_continuous(self) -> None:
        planner = self.config.planner
        if planner.view_features and (self.config.graphs_only or self.perception is None):
            raise MismatchError(
                "This checkpoint was trained on stored features that are not known to be CLIP's. They cannot "
                "be computed between graph nodes, so it runs on r2r and reverie only."
            )
        if planner.depth_features and self.waypoints is None:
            raise MismatchError(
                "This checkpoint reads the depth features of a learned waypoint predictor. Import the two "
                "together, or name the predictor with --waypoints."
            )

    def _open_knowledge(self) -> KnowledgeBase:
        if self.perception is None:
            raise MismatchError("This checkpoint uses knowledge, but names no knowledge base.")
        knowledge = open_knowledge(self.perception)
        if knowledge.fingerprint != self.config.knowledge_fingerprint:
            raise MismatchError(
                f"The knowledge base {self.perception.knowledge} is not the one that this checkpoint was "
                "trained with. Name that one with --knowledge."
            )
        return knowledge

    def _check_store(self, store: FeatureStore) -> None:
        config = self.config
        if store.width != config.planner.view_features:
            raise MismatchError(
                f"{store.path} has {store.width} features a view, "
                f"but the checkpoint takes {config.planner.view_features}."
            )
        if config.perception and store.config:
            pairs = [("CLIP model", store.config.clip, config.perception.clip)]
            if config.planner.knowledge:
                pairs.append(("region encoder", store.config.regions, config.perception.regions))
            for name, stored, trained in pairs:
                if stored != trained:
                    raise MismatchError(
                        f"The {name} of {store.path} is {stored}; the checkpoint's is {trained}."
                    )

    @cached_property
    def eyes(self) -> Eyes:
        planner, perception = self.config.planner, None
        if self.perception:
            perception = Perception(self.perception, self.device, self.precision, match=planner.knowledge)
            if perception.clip.width != planner.view_features:
                raise MismatchError(
                    f"This checkpoint takes {planner.view_features} features a view and its CLIP "
                    f"gives {perception.clip.width}, so it runs only on graphs, with its own stored features."
                )
        predictor = load_predictor(self.settings, self.waypoints, self.options.device)
        return Eyes(predictor, perception, planner.conventions.level_candidates)

    def describe(self) -> dict[str, Any]:
        return {
            "checkpoint_hash": checkpoint_hash(self.folder) if self.folder else None,
            "device": self.device.type,
            "precision": self.precision,
            "perception": vars(self.perception) if self.perception else None,
            "max_decisions": self.max_decisions,
        }

    def feature_files(self, scans: Sequence[str]) -> list[Path]:
        return [file for store in self.stores for file in store.files(scans)]

    def agent(self, policy: Policy | None = None, eyes: Eyes | None = None) -> WaypointAgent:
        return WaypointAgent(
            policy or NetworkPolicy(self.brain),
            eyes or self.eyes,
            self.settings,
            self.config.map,
            self.max_decisions,
            self.protocol.max_actions,
            self.options.controller,
        )

    def graph_agent(self, policy: Policy, store: FeatureStore | None) -> GraphAgent:
        snap_camera = self.config.planner.conventions.snap_camera
        return GraphAgent(policy, store, self.config.map, self.max_decisions, snap_camera)

    def actor(self, world: Walk | GraphWalk) -> Actor[Any, Any]:
        if self.on_graph:
            return self.graph_agent(NetworkPolicy(self.brain), self.stores[0] if self.stores else None)
        return self.agent()
