"""A panorama's knowledge among 630,000 facts with ViT-B/16, against the paper's recipe in plain PyTorch.

`$VLNCE_LGK_BENCH_BASE` may name a real base. Where there is none for the CLIP model being timed, one of that
size is made of random vectors, and the row says so.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import open_clip
import torch
from PIL import Image
from torch.nn.functional import normalize
from torchvision.transforms.functional import five_crop

from benchmarks.timing import Row, race
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose
from vlnce_lgk.hardware import resolve_precision
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.perception.build import build
from vlnce_lgk.perception.clip import Clip, Images, Vectors
from vlnce_lgk.perception.config import REGION_SIDE, VIT_B16, PerceptionConfig
from vlnce_lgk.perception.features import Contents
from vlnce_lgk.perception.knowledge import KnowledgeBase
from vlnce_lgk.perception.panorama import Perception
from vlnce_lgk.sim.render import Renderer

FACTS, KEYS = 630_000, 160_000
SYNTHETIC = "synthetic"

_CPU = torch.device("cpu")


class _RandomText(Clip):
    def encode_text(self, texts: Sequence[str]) -> Vectors:
        return torch.randn(len(texts), self.width).numpy()


@contextmanager
def large_base(clip: str) -> Iterator[KnowledgeBase]:
    """A base at the paper's scale. If it had to be made up, its folder is named `SYNTHETIC`."""
    if (folder := os.environ.get("VLNCE_LGK_BENCH_BASE")) and KnowledgeBase(folder).clip == clip:
        yield KnowledgeBase(folder)
        return
    torch.manual_seed(0)
    facts, keys = [str(n) for n in range(FACTS)], [str(n % KEYS) for n in range(FACTS)]
    with tempfile.TemporaryDirectory() as scratch:
        yield build(facts, keys, _RandomText(clip), Path(scratch) / SYNTHETIC)


def _panorama() -> Images:
    scene = Path(__file__).parents[1] / "tests/data/stairhouse/stairhouse.glb"
    feet = NavMesh.load(scene.with_suffix(".navmesh")).random_points(np.random.default_rng(0), 1)[0]
    with Renderer(scene) as renderer:
        return renderer.rgbd([Pose(feet, heading) for heading in VIEW_HEADINGS], Contents().camera)[0]


def _once(see: Callable[[Images], object], rgb: Images) -> float:
    """These take seconds each, so one view warms up and one panorama is timed."""
    see(rgb[:1])
    start = time.perf_counter()
    see(rgb)
    return time.perf_counter() - start


def run() -> Iterator[Row]:
    rgb = _panorama()
    model, prepare = open_clip.create_model_from_pretrained(f"hf-hub:{VIT_B16}")
    model.eval()

    @torch.inference_mode()
    def plain(keys: torch.Tensor, views: Images) -> torch.Tensor:
        """OpenCLIP on each view and its five crops, in batches of 12, and a key for every fact."""
        images = [Image.fromarray(view) for view in views]
        crops = [crop for image in images for crop in five_crop(image, int(REGION_SIDE * image.width))]
        batches = torch.stack([prepare(image) for image in images + crops]).to(keys.dtype).split(12)
        vectors = torch.cat([model.encode_image(batch) for batch in batches])
        return (normalize(vectors[len(images) :]) @ keys.T).topk(5).indices

    with large_base(VIT_B16) as base:
        facts = f"{base.facts:,} {'synthetic ' * (base.folder.name == SYNTHETIC)}facts"
        keys = torch.from_numpy(base.vectors(np.arange(base.facts)))
        plains = {}
        for precision in dict.fromkeys(["float32", resolve_precision("auto", _CPU)]):
            # Converted weights: under autocast on a CPU, OpenCLIP is slower than in float32.
            dtype = getattr(torch, precision)
            model.to(dtype)
            plains[precision] = _once(partial(plain, keys.to(dtype)), rgb)
            for regions in ("crops", "one-pass"):
                perception = Perception(PerceptionConfig(VIT_B16, regions, str(base.folder)), _CPU, precision)
                work = f"A panorama's facts: ViT-B/16, `{regions}`, {facts}, {precision}"
                seconds = _once(perception.see, rgb)
                for baseline, baseline_seconds in plains.items():
                    yield Row(
                        work, seconds, f"OpenCLIP on 72 images, full search, {baseline}", baseline_seconds
                    )
        queries = perception.encode(rgb)[1].flatten(0, 1)
        ours, full = race(
            lambda: base.match(queries, perception.clip.dtype), lambda: (queries @ keys.T).topk(5), rounds=2
        )
        yield Row(f"Matching 60 regions: {facts}, {precision}", ours, "full search, float32", full)
        yield Row(f"Opening a base of {facts}", race(lambda: KnowledgeBase(base.folder), rounds=1)[0])
