"""The learned waypoint predictor, and its folder: `config.json` and `model.safetensors`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, get_args

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from waypoint.base import Array, Candidates, Depth, DepthCamera
from waypoint.heatmap import COLUMN_DISTANCES, ROW_ANGLES, Suppression, peaks, resample
from waypoint.network import NetworkConfig, WaypointNetwork

FORMAT = "waypoint-predictor/1"
_MAX_BLOCKS = 200


@dataclass
class LearnedPredictor:
    """Candidates are the peaks of a network's heatmap. They carry no height."""

    network: WaypointNetwork
    camera: DepthCamera
    """The one that it was trained with."""
    suppression: Suppression = "circular"
    """`etpnav` for released weights, whose planner was trained on those peaks."""
    augmentation: np.random.Generator | None = None
    """Set it while training a planner, to draw each candidate from its view's sector. It is not saved."""

    def __call__(self, depth: Depth) -> Candidates:
        logits, pooled = self._run(depth)
        cells = peaks(logits, self.suppression)
        if self.augmentation:
            cells = resample(logits, cells, self.augmentation)
        return Candidates(
            ROW_ANGLES[cells[:, 0]], COLUMN_DISTANCES[cells[:, 1]], np.zeros(len(cells)), pooled
        )

    def heatmap(self, depth: Depth) -> tuple[Array, Array, Array]:
        """The grid's angles (A,) and distances (D,), and its logits (A, D)."""
        return ROW_ANGLES, COLUMN_DISTANCES, self._run(depth)[0]

    @torch.inference_mode()
    def _run(self, depth: Depth) -> tuple[Array, np.ndarray]:
        network = self.network.eval()
        features = network.encoder(torch.tensor(depth, dtype=torch.float32, device=network.device))
        logits = network.heatmap(features[None])[0]
        return logits.double().cpu().numpy(), features.mean((2, 3)).float().cpu().numpy()

    def save(self, folder: Path) -> None:
        """Write both files. The config comes last, so a folder that has it is whole."""
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: weight.contiguous() for name, weight in self.network.state_dict().items()}
        (folder / "model.safetensors").write_bytes(save(weights))
        config = {"network": asdict(self.network.config), "camera": asdict(self.camera)}
        text = json.dumps({"format": FORMAT, **config, "suppression": self.suppression}, indent=2)
        (folder / "config.json").write_text(text + "\n")

    @classmethod
    def load(cls, folder: Path, device: torch.device | str = "cpu") -> Self:
        """Raises ValueError, naming the folder and the cause, unless `save` could have written it."""
        try:
            config = json.loads((folder / "config.json").read_bytes())
            if config.get("format") != FORMAT:
                raise ValueError(f"its format is {config.get('format')!r}, not {FORMAT!r}")
            if config["suppression"] not in get_args(Suppression):
                raise ValueError(f"its suppression is none of {get_args(Suppression)}")
            sizes = NetworkConfig(**config["network"] | {"blocks": tuple(config["network"]["blocks"])})
            if sum(map(abs, sizes.blocks)) + sizes.layers > _MAX_BLOCKS:
                raise ValueError(f"it has more than {_MAX_BLOCKS} blocks and layers")
            camera = DepthCamera(**{name: value + 0 for name, value in config["camera"].items()})
            # Nothing is allocated until the file's own tensors are found to fit.
            with torch.device("meta"):
                network = WaypointNetwork(sizes)
            network.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
            if not all(weight.isfinite().all() for weight in network.parameters()):
                raise ValueError("some weights are not finite")
        except _UNREADABLE as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            raise ValueError(f"{folder} does not hold a waypoint predictor ({cause}).") from error
        return cls(network.to(device, torch.float32), camera, config["suppression"])


_UNREADABLE = (
    *(OSError, SafetensorError, ValueError, KeyError, TypeError, AttributeError),
    *(RuntimeError, AssertionError, ZeroDivisionError),  # PyTorch's, for sizes that make no network
)
