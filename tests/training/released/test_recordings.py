"""Imported weights, run through the real agents, against what ETPNav's and DUET's own code computed."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from vlnce_lgk.agents.eyes import Eyes
from vlnce_lgk.agents.graph_agent import GraphAgent
from vlnce_lgk.agents.network_policy import Brain, NetworkPolicy
from vlnce_lgk.agents.policy import Question
from vlnce_lgk.agents.rollout import rollout
from vlnce_lgk.geometry import Pose, from_matterport, heading_from_quaternion, swap_heading_convention, wrap
from vlnce_lgk.perception.store import NodeFeatures, view_angles
from vlnce_lgk.planner.checkpoint import WAYPOINTS, Checkpoint
from vlnce_lgk.planner.reading import Reading
from vlnce_lgk.planner.topomap import STOP, TopoMap
from vlnce_lgk.sim.base import Observation
from vlnce_lgk.sim.graph import GraphWalk
from vlnce_lgk.tasks.episodes import Instruction
from waypoint.base import Candidates
from waypoint.heatmap import ROW_ANGLES, peaks
from waypoint.learned import LearnedPredictor

EPISODE_TOLERANCE, WAYPOINT_TOLERANCE = 5e-5, 3e-3


def assert_close(actual, expected, name, tolerance=EPISODE_TOLERANCE):
    assert np.shape(actual) == np.shape(expected), name
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=tolerance, err_msg=name)


def decisions_of(recording):
    count = sum(name.endswith("_stop_probability") for name in recording)
    return [{name[3:]: recording[name] for name in recording if name[:3] == f"d{t}_"} for t in range(count)]


class ScriptedPolicy(NetworkPolicy):
    """Reads the recorded tokens and takes the recorded actions. `computed` has the recording's names."""

    def __init__(self, folder, recording):
        super().__init__(Brain(Checkpoint.load(folder), torch.device("cpu"), "float32", None))
        self.ids, self.script = np.trim_zeros(recording["token_ids"], "b"), decisions_of(recording)
        self.computed = []
        self.brain.planner.panorama.register_forward_hook(self.keep_panorama)

    def keep_panorama(self, module, inputs, outputs):
        self.panorama = outputs[0].states[0]

    def reset(self, instruction, rng):
        super().reset(instruction, rng)
        self.reading = Reading(self.ids, np.eye(len(self.ids), dtype=np.float32))

    @classmethod
    def score(cls, policies, situations):
        scores, (policy,), (situation,) = super().score(policies, situations), policies, situations
        memory = torch.cat(policy.memory)
        computed = {
            "pano_embeds": policy.panorama,
            "map_embeds": torch.stack([memory[rows].sum(0) / max(len(rows), 1) for rows in situation.rows]),
            "step_ids": situation.steps,
            "position_features": situation.positions,
            "pair_distances": situation.distances,
        }
        if scores.local_logits is None:
            computed |= {"pano_angle_features": situation.locations, "logits": scores.logits[0]}
        else:
            computed |= {
                "pano_location_features": situation.locations,
                "local_position_features": situation.local_positions,
                "fusion_weight": scores.global_share[0],
                "global_logits": scores.global_logits[0],
                "local_logits": scores.local_logits[0],
                "fused_logits": scores.logits[0],
            }
        policy.computed.append(computed)
        return scores

    @classmethod
    def choose(cls, policies, questions):
        (choice,), (policy,), (question,) = super().choose(policies, questions), policies, questions
        policy.computed[-1]["stop_probability"] = choice.stop_score
        expected = policy.script[len(policy.computed) - 1]
        for name, value in policy.computed[-1].items():
            assert_close(value, expected[name], f"{name} of decision {len(policy.computed) - 1}")
        policy.computed[-1] |= {"sighting": question.sighting, "positions": question.topomap.positions}
        return [replace(choice, entry=int(expected.get("action", STOP)))]


def test_etpnav_episode(etpnav, recorded):
    recording = np.load(recorded / "etpnav_episode.npz")
    policy = ScriptedPolicy(etpnav, recording)
    policy.reset(Instruction(""), np.random.default_rng(0))
    config = policy.brain.config
    topomap, stop_scores = TopoMap(config.map), []
    for expected in policy.script:
        # The recording holds the grid's angles in float32, too coarse to tell which view a border belongs to.
        angles = ROW_ANGLES[np.abs(ROW_ANGLES - expected["cand_angles"][:, None]).argmin(axis=1)]
        found = Candidates(angles, expected["cand_distances"], np.ones(len(angles)), expected["depth"])
        percept = SimpleNamespace(views=expected["rgb"], fact_ids=None)
        eyes = Eyes(
            lambda depth, found=found: found,
            SimpleNamespace(see=lambda rgb, percept=percept: percept),
            config.planner.conventions.level_candidates,
        )
        pose = Pose(expected["position"].astype(float), heading_from_quaternion(expected["rotation"]))
        sighting = eyes(Observation(pose=pose, rgb=np.zeros(0), depth=np.zeros(0), collided=False))
        assert sighting.candidate_views.tolist() == expected["cand_views"].tolist()
        question = Question(sighting, topomap, topomap.visit(pose.position, sighting.candidates))
        (choice,) = policy.choose([policy], [question])
        stop_scores.append(choice.stop_score)

        places = np.vstack([expected["node_positions"], expected["ghost_positions"]])
        assert_close(topomap.positions, places, "the map")
        assert topomap.fronts() == expected["ghost_fronts"].tolist()
        walked = topomap.depart(choice.entry or 1 + int(np.argmax(stop_scores)))
        back = np.reshape(walked[:-1] if choice.entry else walked, (-1, 3))
        assert_close(back, expected["node_positions"][expected["back_path"]], "the way back")
    assert len(stop_scores) == 5
    assert np.argmax(stop_scores) == recording["stop_node"]
    assert_close(policy.text[0], recording["text_embeds"], "text_embeds")


def test_duet_episode(duet, recorded):
    recording = np.load(recorded / "duet_episode.npz")
    policy = ScriptedPolicy(duet, recording)
    config, script = policy.brain.config, policy.script
    positions, edges = from_matterport(recording["positions"]), recording["edges"]
    neighbours = [edges[(edges == node).any(axis=1)].sum(axis=1) - node for node in range(len(positions))]
    for expected in script:  # in the recorded order
        assert sorted(neighbours[expected["node"]]) == sorted(expected["cand_nodes"])
        neighbours[expected["node"]] = expected["cand_nodes"]
    nodes = list(range(len(positions)))
    graph = SimpleNamespace(viewpoints=nodes, index=nodes, positions=positions, neighbours=neighbours)
    heading = swap_heading_convention(float(recording["start_heading"]))
    world = GraphWalk(graph, SimpleNamespace(scan="", path=[int(script[0]["node"])], heading=heading))
    views = {int(expected["node"]): NodeFeatures(expected["views"]) for expected in script}
    store = SimpleNamespace(get=lambda scan, viewpoint: views[viewpoint])
    store.view_headings, store.view_elevations = view_angles(36)
    agent = GraphAgent(policy, store, config.map, len(script), config.planner.conventions.snap_camera)
    agent.reset("")

    list(rollout([(world, agent)]))

    assert world.viewpoints == recording["trajectory"].tolist()
    assert world.node == recording["stop_node"]
    assert len(policy.computed) == 4
    for computed, expected in zip(policy.computed, script, strict=True):
        sighting = computed["sighting"]
        assert sighting.candidate_views.tolist() == expected["cand_views"].tolist()
        assert wrap(sighting.pose.heading + expected["heading"]) == pytest.approx(0, abs=EPISODE_TOLERANCE)
        assert_close(sighting.pose.tilt, expected["elevation"], "elevation")
        assert_close(computed["positions"], positions[expected["map_nodes"][1:]], "the map")
    assert_close(policy.text[0], recording["text_embeds"], "text_embeds")


def test_heatmaps_and_candidates(predictor_file, encoder_file, run_import, recorded, tmp_path):
    assert run_import(tmp_path / "out", encoder_file, predictor_file) == 0
    predictor, recording = LearnedPredictor.load(tmp_path / "out"), np.load(recorded / "etpnav_waypoint.npz")
    for i, count in enumerate(recording["cand_count"]):
        depth = (recording["depth"][i] / 65535).astype(np.float32)
        found = predictor(depth)
        assert_close(predictor.heatmap(depth)[2], recording["heatmap"][i], "heatmap", WAYPOINT_TOLERANCE)
        assert_close(found.depth_features, recording["pooled_depth"][i], "pooled_depth", WAYPOINT_TOLERANCE)
        assert_close(found.angles, recording["cand_angles"][i, :count], "cand_angles")
        assert_close(found.distances, recording["cand_distances"][i, :count], "cand_distances")
        assert found.views.tolist() == recording["cand_views"][i, :count].tolist()
    for heatmap, expected in zip(recording["nms_heatmaps"], recording["nms_peaks"], strict=True):
        assert peaks(heatmap, predictor.suppression).tolist() == expected[expected[:, 0] >= 0].tolist()


def test_a_fine_tuned_planner_brings_its_own_depth_encoder(etpnav, recorded):
    recording = np.load(recorded / "etpnav_waypoint.npz")
    found = LearnedPredictor.load(etpnav / WAYPOINTS)((recording["depth"][0] / 65535).astype(np.float32))
    assert_close(
        found.depth_features, recording["pooled_depth_planner_copy"][0], "features", WAYPOINT_TOLERANCE
    )
