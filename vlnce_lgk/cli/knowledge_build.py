from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from vlnce_lgk.perception.config import VIT_B32, Precision


@dataclass(frozen=True)
class Command:
    """Build a knowledge base: facts, their noun keys, and their CLIP vectors. The same command resumes."""

    source: Positional[Path]
    """Visual Genome's folder or one of its files, KERM's vg.json, or a text file with one phrase a line."""
    out: Path
    """The folder of the knowledge base."""
    clip: str = VIT_B32
    """The CLIP model that will encode the views: a Hugging Face repository, or a folder."""
    device: str = "auto"
    """A PyTorch device, such as cpu or cuda:1."""
    precision: Precision = "auto"
    """`auto` is bfloat16 where the hardware has it."""

    def run(self) -> None:
        from rich.console import Console

        from vlnce_lgk.files import exclusive
        from vlnce_lgk.hardware import pick_device
        from vlnce_lgk.perception.build import build
        from vlnce_lgk.perception.clip import Clip
        from vlnce_lgk.perception.sources import read_facts

        clip = Clip(self.clip, pick_device(self.device), self.precision)
        with Console(stderr=True).status("Reading facts"):
            facts = read_facts(self.source)
        with exclusive(self.out):
            base = build(facts, None, clip, self.out)
        print(f"{self.out}: {base.facts:,} facts, {base.keys:,} distinct keys, encoded with {base.clip}.")
