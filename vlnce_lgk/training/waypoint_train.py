"""Trains the learned waypoint predictor. Finished scenes and epochs outlast an interruption."""

import math
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, DataLoader, TensorDataset

from vlnce_lgk.agents.controller import depth_rig
from vlnce_lgk.agents.eyes import load_learned
from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.files import atomic, exclusive, file_hash, read_json, write_json
from vlnce_lgk.hardware import pick_device
from vlnce_lgk.progress import track
from vlnce_lgk.training.waypoint_config import WaypointTrainConfig
from vlnce_lgk.training.waypoint_data import Panoramas
from waypoint.base import VIEWS
from waypoint.heatmap import PEAK, ROWS, target
from waypoint.learned import LearnedPredictor
from waypoint.network import SIZES, WaypointNetwork

FORMAT = "waypoint-training/1"
_WEAKEST_PEAK = 0.75 * PEAK
"""A panorama whose waypoints are all behind obstacles teaches nothing."""


def train(config: WaypointTrainConfig) -> list[float]:
    """Write the predictor and `training.json` into `config.out`, and return each epoch's mean loss."""
    panoramas, device = Panoramas(config), pick_device(config.device)
    torch.manual_seed(config.seed)
    network = load_learned(config.start).network if config.start else WaypointNetwork(SIZES[config.size])
    network.to(device).encoder.requires_grad_(not config.freeze_encoder)
    run, record, work = _identity(config, panoramas), config.out / "training.json", config.out / "unfinished"
    with exclusive(config.out):
        begun = read_json(record) if record.exists() else {}
        if begun.get("run") != run and (begun or (config.out / "config.json").exists()):
            raise MismatchError(f"{config.out} holds another model or run. Choose another folder.")
        if "losses" in begun:
            return begun["losses"]
        write_json(record, {"format": FORMAT, "run": run})
        scenes = track(panoramas.scenes, "Rendering", len(panoramas.scenes))
        examples = [_examples(panoramas, scene, network, config.freeze_encoder, work) for scene in scenes]
        if not any(map(len, examples)):
            raise UserError(f"No panorama of {config.split} has a waypoint within a straight walk of 3 m.")
        losses = _fit(network, ConcatDataset(examples), config, work / "state.pt")
        LearnedPredictor(network, depth_rig(panoramas.settings)[0]).save(config.out)
        write_json(record, {"format": FORMAT, "run": run, "losses": losses}, indent=2)
        shutil.rmtree(work)
    return losses


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The published one: squared error on raw outputs (B, ROWS, COLUMNS), summed over the distances."""
    return (logits - targets).square().sum(2).mean()


def turned(inputs: Tensor, targets: Tensor, views: int, mirror: bool) -> tuple[Tensor, Tensor]:
    """A batch (B, 12, ...) and its heatmaps as if the agent had turned right, in a mirrored world or not."""
    if mirror:
        inputs, targets = inputs.flip(1, -1).roll(1, 1), targets.flip(1).roll(1, 1)
    return inputs.roll(views, 1), targets.roll(-views * ROWS // VIEWS, 1)


def _identity(config: WaypointTrainConfig, panoramas: Panoramas) -> dict[str, Any]:
    """What decides the result: the settings, and the inputs by content."""
    files = [*panoramas.scenes, config.graphs, config.start and config.start / "model.safetensors"]
    settings = {
        k: v for k, v in config.described().items() if k not in ("data", "out", "graphs", "start", "device")
    }
    return settings | {
        "episodes": panoramas.dataset.hash,
        "files": [file_hash(file) for file in files if file],
    }


@torch.no_grad()
def _examples(
    panoramas: Panoramas, scene: Path, network: WaypointNetwork, frozen: bool, work: Path
) -> TensorDataset:
    """A scene's inputs and targets, mapped from a file so that a large split need not fit in memory."""
    path = work / f"scene-{panoramas.scenes.index(scene)}.pt"
    if not path.exists():
        inputs, targets = [], []
        for sample, _ in panoramas.of(scene):
            heatmap = target(sample.angles, sample.distances, sample.walkable)
            if heatmap.max() >= _WEAKEST_PEAK:
                depth = network.encoder.resample(torch.from_numpy(sample.depth))
                inputs.append((network.encoder(depth.to(network.device)) if frozen else depth).half().cpu())
                targets.append(torch.from_numpy(heatmap.astype(np.float32)))
        with atomic(path) as partial, partial.open("wb") as file:
            torch.save([torch.stack(part) if part else torch.empty(0) for part in (inputs, targets)], file)
    return TensorDataset(*torch.load(path, mmap=True, weights_only=True))


def _fit(
    network: WaypointNetwork, examples: ConcatDataset[Any], config: WaypointTrainConfig, state: Path
) -> list[float]:
    batches = DataLoader(examples, config.batch, shuffle=True)
    steps = config.epochs * len(batches)
    optimiser = torch.optim.AdamW(network.parameters(), config.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, 20 * (step + 1) / steps) * (1 + math.cos(math.pi * step / steps)) / 2
    )
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "schedule": schedule}
    losses: list[float] = []
    if state.exists():
        saved = torch.load(state, map_location="cpu", weights_only=True)
        losses = saved["losses"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    network.train()
    for epoch in range(len(losses), config.epochs):
        # Seeded anew, so that a resumed run goes on exactly as an unbroken one.
        rng = np.random.default_rng([config.seed, epoch])
        torch.manual_seed(int(rng.integers(1 << 32)))
        total = torch.zeros((), device=network.device)
        for inputs, targets in track(batches, f"Epoch {epoch + 1} of {config.epochs}", len(batches)):
            # A mirrored view's features are not its mirrored features.
            mirror = not config.freeze_encoder and rng.random() < 0.5
            inputs, targets = turned(inputs, targets, int(rng.integers(VIEWS)), mirror)
            inputs, targets = inputs.to(network.device, torch.float32), targets.to(network.device)
            error = loss(network.heatmap(inputs) if config.freeze_encoder else network(inputs), targets)
            optimiser.zero_grad()
            error.backward()
            optimiser.step()
            schedule.step()
            total += error.detach() * len(inputs)
        losses.append(total.item() / len(examples))
        if not math.isfinite(losses[-1]):
            raise UserError(
                "The loss is no longer finite. Train into a new folder with a lower --learning-rate."
            )
        with atomic(state) as partial, partial.open("wb") as file:
            torch.save({"losses": losses} | {name: part.state_dict() for name, part in parts.items()}, file)
    return losses
