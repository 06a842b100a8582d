"""The depth-only waypoint network of Hong et al. (2022), as ETPNav uses it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from waypoint.base import VIEWS
from waypoint.heatmap import COLUMNS, ROWS


@dataclass(frozen=True)
class NetworkConfig:
    """The defaults are the published sizes."""

    image_size: int = 256
    """Views are resampled to squares of this side, a multiple of 64."""
    channels: int = 32
    """Of the encoder's stem. Each of the four stages doubles the one before."""
    blocks: tuple[int, ...] = (3, 4, 6, 3)
    features: int = 128
    """Channels of the encoder's output."""
    width: int = 768
    heads: int = 12
    layers: int = 2
    dropout: float = 0.3


SIZES = {
    "published": NetworkConfig(),
    "small": NetworkConfig(
        128, channels=16, blocks=(1, 1, 1, 1), features=64, width=192, heads=4, dropout=0.1
    ),
}


def _convolution(inputs: int, outputs: int, kernel: int, stride: int, groups: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.GroupNorm(groups, outputs))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, groups: int) -> None:
        super().__init__()
        self.reduce = _convolution(inputs, width, 1, 1, groups)
        self.mix = _convolution(width, width, 3, stride, groups)
        self.expand = _convolution(width, 4 * width, 1, 1, groups)
        same = stride == 1 and inputs == 4 * width
        self.shortcut = nn.Identity() if same else _convolution(inputs, 4 * width, 1, stride, groups)
        # Each block starts as the identity, so that an untrained encoder already passes its input on.
        nn.init.zeros_(self.expand.get_parameter("1.weight"))

    def forward(self, x: Tensor) -> Tensor:
        return (self.expand(self.mix(self.reduce(x).relu_()).relu_()) + self.shortcut(x)).relu_()


class DepthEncoder(nn.Module):
    """DD-PPO's ResNet-50 at half width, with group normalisation."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.size, inputs, groups = config.image_size, config.channels, config.channels // 2
        self.stem = _convolution(1, inputs, 7, 2, groups)
        self.stages = nn.Sequential()
        for number, count in enumerate(config.blocks):
            width, stage = config.channels << number, nn.Sequential()
            for block in range(count):
                stage.append(Bottleneck(inputs, width, 2 if number and not block else 1, groups))
                inputs = 4 * width
            self.stages.append(stage)
        self.compression = _convolution(inputs, config.features, 3, 1, 1)

    def resample(self, views: Tensor) -> Tensor:
        """Views (N, H, W) at the size that the encoder reads. Depths are never blended across an edge."""
        return functional.interpolate(views[:, None], (self.size, self.size), mode="nearest-exact")[:, 0]

    def forward(self, depth: Tensor) -> Tensor:
        """Normalised depth (..., H, W) to maps (..., features, image_size / 64, image_size / 64)."""
        x = self.resample(depth.flatten(0, -3))[:, None]
        x = functional.max_pool2d(self.stem(functional.avg_pool2d(x, 2)).relu_(), 3, 2, 1)
        return self.compression(self.stages(x)).relu_().unflatten(0, depth.shape[:-2])


class WaypointNetwork(nn.Module):
    """`encoder` reads each view; `heatmap` lets neighbouring views talk and scores every place."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.encoder = DepthEncoder(config)
        self.project = nn.Linear(config.features * (config.image_size // 64) ** 2, width)
        self.layers = nn.ModuleList(self._layer() for _ in range(config.layers))
        self.head = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, ROWS // VIEWS * COLUMNS)
        )

    @property
    def device(self) -> torch.device:
        return self.project.weight.device

    def _layer(self) -> nn.TransformerEncoderLayer:
        c = self.config
        layer = nn.TransformerEncoderLayer(c.width, c.heads, 4 * c.width, c.dropout, "gelu", 1e-12, True)
        # As in BERT: less dropout on attention, and none inside the feed-forward block.
        layer.self_attn.dropout, layer.dropout.p = min(c.dropout, 0.1), 0.0
        return layer

    def heatmap(self, features: Tensor) -> Tensor:
        """The encoder's maps (B, 12, features, h, w), in sensor order, to logits (B, ROWS, COLUMNS)."""
        slots = torch.arange(VIEWS, device=features.device)
        far_apart = (slots[:, None] - slots + 1) % VIEWS > 2
        x = self.project(features[:, -slots % VIEWS].flatten(2)).relu()
        for layer in self.layers:
            x = layer(x, far_apart)
        # A view's rows begin half a view to the left of its axis.
        return self.head(x).reshape(-1, ROWS, COLUMNS).roll(-(ROWS // VIEWS // 2), 1)

    def forward(self, depth: Tensor) -> Tensor:
        """Panoramas (B, 12, H, W) to logits (B, ROWS, COLUMNS)."""
        return self.heatmap(self.encoder(depth))
