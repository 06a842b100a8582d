"""A fine-tuning step at the paper's size, on stored features of a generated house."""

import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.timing import Row, race
from vlnce_lgk.cli.main import main
from vlnce_lgk.training.config import TrainConfig
from vlnce_lgk.training.recipes import r2r_finetune
from vlnce_lgk.training.trainer import Trainer


def measure(config: TrainConfig) -> tuple[float, float]:
    """Seconds a step after a first one, and the process's peak memory in GB."""
    trainer, steps = Trainer(config), iter(range(config.steps))
    with sdpa_kernel(SDPBackend.MATH if config.precision == "float32" else SDPBackend.FLASH_ATTENTION):
        (seconds,) = race(lambda: trainer.step(next(steps)), rounds=2)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        with redirect_stdout(sys.stderr):
            main(["houses", "--out", scratch, "--split", "train", "--count", "1", "--tasks", "r2r"])
            main(["features", "--data", scratch, "--out", str(root / "features")])
        ours = replace(r2r_finetune(), data=root, features=(root / "features",), validation=None)
        ours = replace(ours, language_model=None, batch=4, micro_batch=1, device="cpu")
        plain = replace(ours, precision="float32", micro_batch=ours.batch)
        # A process each, so that peak memory is its own.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            (seconds, memory), (plain_seconds, plain_memory) = pool.map(measure, [ours, plain], chunksize=1)
    work = f"A fine-tuning step of {ours.batch} episodes at the paper's size ({memory:.1f} GB)"
    yield Row(
        work, seconds, f"float32, one padded batch, plain attention ({plain_memory:.1f} GB)", plain_seconds
    )
