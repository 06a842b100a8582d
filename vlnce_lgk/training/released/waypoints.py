"""ETPNav's waypoint predictor and DD-PPO's depth encoder, as one learned predictor."""

import math
from functools import partial
from typing import Any

import torch
from torch import nn

from vlnce_lgk.training.released.source import Source
from waypoint.base import DepthCamera
from waypoint.learned import LearnedPredictor
from waypoint.network import DepthEncoder, NetworkConfig, WaypointNetwork

CAMERAS = {
    "r2r-ce": DepthCamera(256, 256, math.radians(90), 1.25, 0.0, 10.0),
    "rxr-ce": DepthCamera(256, 256, math.radians(63), 0.88, 0.5, 5.0),
}
"""Those that ETPNav runs the released predictors with."""


def convert_predictor(predictor: Source, encoder: Source, task: str) -> LearnedPredictor:
    """`encoder` holds what a file has under `visual_encoder.`."""
    predictor.discard(r"visual_merge\.0\.|mergefeats_LayerNorm\.")
    network = predictor.build(lambda: WaypointNetwork(NetworkConfig()), partial(_fill_network, encoder))
    return LearnedPredictor(network, CAMERAS[task], "etpnav")


def untrained_predictor(encoder: Source, task: str) -> LearnedPredictor:
    """The depth encoder under a new head, for `vlnce-lgk waypoint train` to start from."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = WaypointNetwork(NetworkConfig())
    _fill_encoder(encoder, network.encoder)
    return LearnedPredictor(network, CAMERAS[task])


def _fill_network(encoder: Source, source: Source, network: WaypointNetwork) -> None:
    _fill_encoder(encoder, network.encoder)
    source.fill(network.project, "visual_fc_depth.1")
    source.fill(network.head, "vis_classifier")
    layer: Any
    for depth, layer in enumerate(network.layers):
        name = f"waypoint_TRM.bert.encoder.layer.{depth}"
        for kind in ("weight", "bias"):
            shape = layer.self_attn.out_proj.get_parameter(kind).shape
            keys = (f"{name}.attention.self.{part}.{kind}" for part in ("query", "key", "value"))
            packed = torch.cat([source.take(key, shape) for key in keys])
            layer.self_attn.get_parameter(f"in_proj_{kind}").copy_(packed)
        source.fill(layer.self_attn.out_proj, f"{name}.attention.output.dense")
        source.fill(layer.norm1, f"{name}.attention.output.LayerNorm")
        source.fill(layer.linear1, f"{name}.intermediate.dense")
        source.fill(layer.linear2, f"{name}.output.dense")
        source.fill(layer.norm2, f"{name}.output.LayerNorm")


def _fill_encoder(source: Source, encoder: DepthEncoder) -> None:
    source.fill(encoder.stem, "backbone.conv1")
    source.fill(encoder.compression, "compression")
    stage: Any
    for number, stage in enumerate(encoder.stages, 1):
        for index, block in enumerate(stage):
            name = f"backbone.layer{number}.{index}"
            for first, (convolution, norm) in zip(
                (0, 3, 6), (block.reduce, block.mix, block.expand), strict=True
            ):
                source.fill(convolution, f"{name}.convs.{first}")
                source.fill(norm, f"{name}.convs.{first + 1}")
            if not isinstance(block.shortcut, nn.Identity):
                source.fill(block.shortcut, f"{name}.downsample")
    source.finish()
