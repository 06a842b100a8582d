"""Under `torchrun`, joins the other ranks and leaves them cleanly."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# This module keeps the current group as its functions' default argument, and optimisers import it on first
# use. A group kept so is never destroyed, and its threads can abort the interpreter's exit.
import torch.distributed.nn
from torch import distributed

from vlnce_lgk.hardware import pick_device


@contextmanager
def process_group(device_name: str) -> Iterator[None]:
    if "RANK" not in os.environ:
        yield
        return
    if (device := pick_device(device_name)).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()
