"""Frozen CLIP, run straight from OpenCLIP's weight files.

OpenCLIP's own model would take seconds to import and initialise, pad every phrase to 77 tokens, and compute
a last layer of which one token is read. The tests hold this one to its outputs.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.files import read_json
from vlnce_lgk.hardware import resolve_precision
from vlnce_lgk.perception.config import REGION_SIDE, REGIONS
from vlnce_lgk.perception.prefix_trees import ROW, pack
from vlnce_lgk.perception.transformer import Layer, Linear, Norm

Images = NDArray[np.uint8]
Vectors = NDArray[np.float32]

WEIGHTS = "open_clip_model.safetensors"

REGION_LAYERS = 3
"""`one-pass` region tokens join for this many last layers."""
REGION_SELF_WEIGHT = math.exp(-1)
"""How much a region token attends to itself, against a whole patch with the same logit."""
REGION_CONTRAST = 0.5
"""How much of the view's direction is taken from a region's. Every patch has seen the whole view, which
would otherwise match the room in place of the things in it."""

_TOKENS_AT_ONCE = {"cpu": 1300}
"""A CPU is fastest while a batch's activations stay in its cache."""


class Clip:
    """Each tower is loaded on first use."""

    def __init__(self, name: str, device: torch.device | str = "cpu", precision: str = "auto") -> None:
        self.name = name
        self.device = torch.device(device)
        self.precision = resolve_precision(precision, self.device)
        self.dtype: torch.dtype = getattr(torch, self.precision)
        path = model_file(name, "open_clip_config.json")
        config = read_json(path)
        try:
            model, pixels = config["model_cfg"], config["preprocess_cfg"]
            vision, self._text = model["vision_cfg"], model["text_cfg"]
            if set(vision) - {"image_size", "layers", "width", "patch_size", "head_width", "mlp_ratio"}:
                raise KeyError(vision)
            self.width: int = model["embed_dim"]
            self.size: int = vision["image_size"]
            self._patch: int = vision["patch_size"]
            self._image_shape = vision["layers"], vision["width"] // vision.get("head_width", 64)
            self._text_shape = self._text["layers"], self._text["heads"]
            self._quick = model.get("quick_gelu", False)
            self._mean, self._std = 255 * torch.tensor([pixels["mean"], pixels["std"]])
        except (KeyError, TypeError):
            raise BadFileError(f"{path} does not describe a plain CLIP ViT in OpenCLIP's format.") from None
        self._batch_tokens = _TOKENS_AT_ONCE.get(self.device.type, 1 << 15)

    @torch.inference_mode()
    def encode_images(self, images: Images | Tensor, regions: bool = False) -> Tensor:
        """Float32 vectors (N, D) of uint8 images (N, H, W, 3), after CLIP's resize and centre crop.

        With `regions`, (N, 6, D): the image's vector, then those of its five `one-pass` regions.
        """
        embed, positions, before, layers, after, projection = self._image_tower
        grid = self.size // self._patch
        joins = max(len(layers) - REGION_LAYERS, 0) if regions else len(layers)
        vectors = []
        for batch in as_tensor(images).split(max(1, self._batch_tokens // len(positions))):
            pixels = fit(batch.to(self.device), self.size).unflatten(1, (grid, -1)).unflatten(3, (grid, -1))
            patches = pixels.transpose(2, 3).reshape(len(batch), grid * grid, -1).to(self.dtype).sub_(128)
            x = before(functional.pad(embed(patches), (0, 0, 1, 0)) + positions)
            mask, read = None, 1
            for depth, layer in enumerate(layers):
                if depth == joins:
                    x = torch.cat([x[:, :1].expand(-1, len(REGIONS), -1), x], dim=1)
                    mask, read = self._region_mask, 1 + len(REGIONS)
                x = layer(x, mask, slice(read if layer is layers[-1] else None))
            vectors.append(after(x.float()) @ projection)
        parts, whole = torch.cat(vectors).tensor_split([-1], dim=1)
        if not regions:
            return whole[:, 0]
        parts = functional.normalize(parts, dim=-1) - REGION_CONTRAST * functional.normalize(whole, dim=-1)
        return torch.cat([whole, parts], dim=1)

    @torch.inference_mode()
    def encode_text(self, texts: Sequence[str]) -> Vectors:
        """Vectors (N, D), not normalised. Texts are cut at CLIP's 77 tokens."""
        table, positions, layers, after, projection = self._text_tower
        tokenizer = self._tokenizer
        start, end, room = tokenizer.sot_token_id, tokenizer.eot_token_id, len(positions) - 2
        sequences = [(start, *tokenizer.encode(text)[:room], end) for text in texts]
        vectors = torch.empty(len(texts), self.width, device=self.device)
        for trees in pack(sequences, rows=max(1, self._batch_tokens // ROW)):
            tokens, depths, visible, ends = (torch.as_tensor(part, device=self.device) for part in trees)
            x = (table[tokens] + positions[depths]).to(self.dtype)
            mask = visible[:, None].to(self.dtype).log()
            for layer in layers:
                x = layer(x, mask)
            vectors[ends[:, 0]] = after(x[ends[:, 1], ends[:, 2]].float()) @ projection
        return vectors.cpu().numpy()

    @cached_property
    def _region_mask(self) -> Tensor:
        """Attention bias over the five region tokens, the class token and the patches, in that order.

        A region token sees itself, and each patch by the share of it that lies in the region. No other token
        sees a region token, so the view's vector stays CLIP's.
        """
        grid, count = self.size // self._patch, len(REGIONS)
        edges = torch.arange(grid)
        starts = torch.tensor(region_corners(grid * (1 - REGION_SIDE), grid * (1 - REGION_SIDE)))[..., None]
        share = ((edges + 1).minimum(starts + grid * REGION_SIDE) - edges.maximum(starts)).clamp(min=0)
        seen = torch.block_diag(
            REGION_SELF_WEIGHT * torch.eye(count), torch.ones(1 + grid * grid, 1 + grid * grid)
        )
        seen[:count, count + 1 :] = (share[:, 0, :, None] * share[:, 1, None, :]).flatten(1)
        return seen.log().to(self.device, self.dtype)

    @cached_property
    def _image_tower(self) -> tuple[Linear, Tensor, Norm, list[Layer], Norm, Tensor]:
        weights, device = self._weight, self.device
        # CLIP's normalisation goes into the patch embedding: bfloat16 holds a byte less 128 exactly.
        kernel = weights("visual.conv1.weight").permute(0, 2, 3, 1) / self._std
        embed = Linear(kernel.flatten(1), (kernel * (128 - self._mean)).sum((1, 2, 3)), device, self.dtype)
        positions = weights("visual.positional_embedding").clone()
        positions[0] += weights("visual.class_embedding")
        return (
            embed,
            positions.to(device, self.dtype),
            Norm(weights, "visual.ln_pre", device, self.dtype),
            self._layers("visual.transformer", *self._image_shape),
            Norm(weights, "visual.ln_post", device, torch.float32),
            weights("visual.proj").to(device),
        )

    @cached_property
    def _text_tower(self) -> tuple[Tensor, Tensor, list[Layer], Norm, Tensor]:
        return (
            self._weight("token_embedding.weight").to(self.device),
            self._weight("positional_embedding").to(self.device),
            self._layers("transformer", *self._text_shape),
            Norm(self._weight, "ln_final", self.device, torch.float32),
            self._weight("text_projection").to(self.device),
        )

    @cached_property
    def _tokenizer(self) -> Any:
        from open_clip.tokenizer import SimpleTokenizer

        return SimpleTokenizer()

    def _layers(self, name: str, count: int, heads: int) -> list[Layer]:
        return [
            Layer(self._weight, f"{name}.resblocks.{depth}", heads, self._quick, self.device, self.dtype)
            for depth in range(count)
        ]

    @cached_property
    def _weights_path(self) -> Path:
        return model_file(self.name, WEIGHTS)

    def _weight(self, name: str) -> Tensor:
        try:
            with safetensors.safe_open(self._weights_path, "pt") as file:
                return file.get_tensor(name).float()
        except safetensors.SafetensorError as error:
            raise BadFileError(f"{self._weights_path} does not hold a whole CLIP model: {error}.") from None


def model_file(model: str, name: str) -> Path:
    """A file of a model's folder or Hugging Face repository. A cached one costs no request."""
    if Path(model).is_dir():
        return Path(model) / name
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(model, name))
    except (OSError, ValueError) as error:
        raise MissingDataError(
            f"{model} is not a folder, and its {name} could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name and the connection."
        ) from None


def as_tensor(images: Images | Tensor) -> Tensor:
    """Renderers may hand out flipped or read-only arrays, which PyTorch does not take."""
    return (
        images if isinstance(images, Tensor) else torch.from_numpy(np.require(images, np.uint8, ("C", "W")))
    )


def region_corners(spare_height: float, spare_width: float) -> list[tuple[float, float]]:
    """(top, left) of each of `REGIONS`, where the view is this much higher and wider than a region."""
    shares = ((0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5))
    return [(down * spare_height, across * spare_width) for down, across in shares]


def five_crops(images: Tensor) -> Tensor:
    """KERM's crops (N, 5, h, w, 3) of images (N, H, W, 3)."""
    height, width = (max(1, int(side * REGION_SIDE)) for side in images.shape[1:3])
    corners = region_corners(images.shape[1] - height, images.shape[2] - width)
    crops = [images.narrow(1, round(top), height).narrow(2, round(left), width) for top, left in corners]
    return torch.stack(crops, dim=1)


def fit(images: Tensor, size: int) -> Tensor:
    """CLIP's bicubic resize of the shorter side and centre crop: uint8 (N, H, W, 3) to (N, size, size, 3)."""
    shorter = min(images.shape[1:3])
    height, width = (size * side // shorter for side in images.shape[1:3])
    if shorter != size:
        planes = images.permute(0, 3, 1, 2)
        # Only the CPU resizes bytes.
        planes = planes if planes.is_cpu else planes.float()
        planes = functional.interpolate(planes, (height, width), mode="bicubic", antialias=True)
        images = (planes if planes.is_cpu else planes.round().clamp(0, 255).byte()).permute(0, 2, 3, 1)
    return images.narrow(1, round((height - size) / 2), size).narrow(2, round((width - size) / 2), size)
