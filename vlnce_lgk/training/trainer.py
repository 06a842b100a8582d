"""The training loop: accumulation, several devices, validation, checkpoints and resuming."""

import json
import math
import pickle
import shutil
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.tensorboard import SummaryWriter

from vlnce_lgk.errors import BadFileError, MismatchError, UserError
from vlnce_lgk.files import atomic, exclusive, files_hash, read_json, write_json
from vlnce_lgk.planner.checkpoint import WAYPOINTS
from vlnce_lgk.progress import track
from vlnce_lgk.tasks.dataset import scene_of
from vlnce_lgk.tasks.loading import spread
from vlnce_lgk.tasks.metrics import Scores, means
from vlnce_lgk.training.config import TrainConfig
from vlnce_lgk.training.objective import Objective
from vlnce_lgk.training.optimiser import Optimiser
from vlnce_lgk.training.ranks import process_group
from vlnce_lgk.training.schools import load_split
from vlnce_lgk.training.setup import prepare

RECIPE, STATE = "recipe.json", "state.pt"
_FREE_TO_CHANGE = ("out", "data", "device", "micro_batch", "save_every", "validate_every", "over_init")


def train(config: TrainConfig) -> None:
    """Train to the last step, from where an earlier run with the same recipe stopped."""
    with process_group(config.device):
        _train(config)


def _train(config: TrainConfig) -> None:
    """A function of its own, so that the trainer lets go of the process group before that is destroyed."""
    with ExitStack() as stack:
        trainer = Trainer(config)
        if trainer.rank == 0:
            stack.enter_context(exclusive(config.out))
            trainer.claim_folder()
            trainer.log = stack.enter_context(SummaryWriter(config.out / "tensorboard"))
        trainer.run()


class Trainer:
    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.rank, self.ranks = (
            (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
        )
        if config.batch < self.ranks:
            raise UserError(f"A batch of {config.batch} episodes cannot be shared by {self.ranks} processes.")
        self.datasets = [load_split(config, split) for split in config.splits]
        held_out = load_split(config, config.validation).episodes if config.validation else []
        self.validation = spread(held_out, config.validation_episodes)
        episodes = [episode for dataset in self.datasets for episode in dataset.episodes]
        self.lessons = prepare(config, episodes, self.validation)
        self.team = self.lessons.school.team
        self.objective = Objective(self.team.brain, config.pretraining).to(self.team.device)
        self.optimiser = Optimiser(self.objective, config.optimiser, config.steps, self.team.brain.precision)
        self.model: Any = self.objective
        if self.ranks > 1:
            self.model = DistributedDataParallel(
                self.objective, broadcast_buffers=False, find_unused_parameters=True
            )
        self.done, self.best = 0, -math.inf
        self.log: SummaryWriter | None = None

    def claim_folder(self) -> None:
        """Record the recipe, or check that it is the folder's."""
        recipe = json.loads(json.dumps(asdict(self.config), default=str))
        recipe["episodes"] = [dataset.hash for dataset in self.datasets]
        scans = sorted(set(map(scene_of, self.lessons.episodes)))
        stored = recipe["stored_features"] = files_hash(self.team.feature_files(scans))
        file = self.config.out / RECIPE
        if (self.config.out / STATE).exists():
            earlier = {"stored_features": stored, **read_json(file)}  # release 0.1.0 recorded none
            if changed := [
                key for key in recipe if key not in _FREE_TO_CHANGE and recipe[key] != earlier.get(key)
            ]:
                raise MismatchError(
                    f"{self.config.out} holds a run with other {', '.join(changed)}. Choose another --out."
                )
        elif (self.config.out / "last").exists() and not file.exists():
            raise MismatchError(f"{self.config.out} holds a checkpoint from elsewhere. Choose another --out.")
        write_json(file, recipe, indent=2)
        for leftover in self.config.out.glob(f".partial-*-{STATE}"):  # gigabytes, after a kill
            leftover.unlink()

    def run(self) -> None:
        config = self.config
        self._resume()
        steps = range(self.done, config.steps)
        for step in track(steps, "Training", config.steps, self.done) if self.rank == 0 else steps:
            self._record({"loss": self.step(step), "rate": self.optimiser.rate(step)}, "train")
            validating = self.done % config.validate_every == 0 or self.done == config.steps
            if validating and self.validation:
                self._validate()
            if self.rank == 0 and (validating or self.done % config.save_every == 0):
                self._save()

    def step(self, step: int) -> float:
        """One update. Returns this rank's mean loss an episode."""
        config = self.config
        self.objective.eval()
        # Autocast keeps its converted weights until the outermost context ends, even a disabled one.
        with torch.autocast(self.team.device.type, enabled=False):
            examples = self.lessons.gather(step, range(self.rank, config.batch, self.ranks))
        # Episodes of like size share a pass, which saves most of the padding.
        examples.sort(key=lambda example: example[0].size)
        task = config.pretraining[step % len(config.pretraining)] if config.pretraining else None
        self.objective.train()
        torch.manual_seed(int(np.random.default_rng([config.seed, step, self.rank]).integers(2**63)))
        losses = []
        for start in range(0, len(examples), config.micro_batch):
            traces, rngs = zip(*examples[start : start + config.micro_batch], strict=True)
            more = start + config.micro_batch < len(examples)
            with self.model.no_sync() if more and self.ranks > 1 else nullcontext():
                loss = self.model(traces, task, rngs)
                (loss * self.ranks / config.batch).backward()  # DDP divides by the ranks
            losses.append(loss.detach())
        # All ranks hold the same gradients, so they all stop together.
        if not math.isfinite(self.optimiser.clip()):
            raise UserError(
                f"The loss or its gradient is not finite at step {step + 1}. {config.out} keeps the last "
                "good checkpoint. Check the features, or --init from it with a lower --optimiser.rate."
            )
        self.optimiser.step(step)
        self.done = step + 1
        return float(torch.stack(losses).sum()) / len(examples)

    def _validate(self) -> None:
        self.objective.eval()
        rows = self.lessons.examine(self.validation[self.rank :: self.ranks])
        if self.ranks > 1:
            parts: list[list[Scores]] = [[] for _ in range(self.ranks)]
            distributed.all_gather_object(parts, rows)
            rows = [row for part in parts for row in part]
        if self.rank == 0:
            metrics = means(rows)
            self._record(metrics, "validation")
            print(
                f"step {self.done}:", *(f"{name} {value:.3f}" for name, value in metrics.items()), flush=True
            )
            if metrics["spl"] > self.best:
                self.best = metrics["spl"]
                self._export("best")

    def _record(self, values: dict[str, float], group: str) -> None:
        if self.log:
            for name, value in values.items():
                self.log.add_scalar(f"{group}/{name}", value, self.done)

    def _export(self, name: str) -> None:
        folder = self.config.out / name
        if self.team.waypoints and not (folder / WAYPOINTS).exists():
            with atomic(folder / WAYPOINTS) as partial:
                shutil.copytree(self.team.waypoints, partial)
        self.team.brain.checkpoint.save(folder)

    def _save(self) -> None:
        """The state is one file, written last, so a kill at any moment leaves a step to go on from."""
        self._export("last")
        state = {"model": self.objective.state_dict(), "optimiser": self.optimiser.state_dict()}
        with atomic(self.config.out / STATE) as partial:
            try:
                torch.save({"format": 1, "done": self.done, "best": self.best, **state}, partial)
            except RuntimeError:  # how PyTorch reports a write that failed
                raise OSError(f"{self.config.out / STATE} could not be written. Is the disk full?") from None

    def _resume(self) -> None:
        file = self.config.out / STATE
        if not file.exists():
            return
        try:
            state = torch.load(file, "cpu", weights_only=True)
            self.objective.load_state_dict(state["model"])
            self.optimiser.load_state_dict(state["optimiser"])
        except (RuntimeError, KeyError, EOFError, pickle.UnpicklingError):
            raise BadFileError(f"{file} is damaged. Start a new run from `last/` with --init.") from None
        self.done, self.best = state["done"], state["best"]
