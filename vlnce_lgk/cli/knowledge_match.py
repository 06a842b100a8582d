from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.perception.config import INDOOR, REGIONS, VIT_B32, PerceptionConfig, Precision, RegionEncoder

MAX_PIXELS = 80_000_000
MAX_ASPECT = 50


@dataclass(frozen=True)
class Command:
    """Show the five facts matched to each of an image's five regions."""

    image: Positional[Path]
    """A picture in any common format."""
    knowledge: str = INDOOR
    """`indoor`, or a folder made by `vlnce-lgk knowledge build`."""
    regions: RegionEncoder = "one-pass"
    """`crops` is the paper's region encoder. `one-pass` sees only the central square of a wide picture."""
    clip: str | None = None
    """The CLIP model. By default the one that made the knowledge base, and ViT-B/32 for `indoor`."""
    device: str = "auto"
    """A PyTorch device, such as cpu or cuda:1."""
    precision: Precision = "auto"
    """`auto` is bfloat16 where the hardware has it."""

    def run(self) -> None:
        import numpy as np
        from PIL import Image, ImageOps
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        try:
            with Image.open(self.image) as picture:
                short, long = sorted(picture.size)
                if short * long > MAX_PIXELS or long > MAX_ASPECT * short:
                    raise ValueError(f"the limits are {MAX_PIXELS:,} pixels and sides of {MAX_ASPECT} to 1")
                rgb = np.array(ImageOps.exif_transpose(picture).convert("RGB"))
        except FileNotFoundError:
            raise MissingDataError(f"{self.image} does not exist.") from None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise BadFileError(f"{self.image} cannot be read as a picture: {error}.") from None

        from vlnce_lgk.hardware import pick_device
        from vlnce_lgk.perception.knowledge import KnowledgeBase
        from vlnce_lgk.perception.panorama import Perception

        clip = self.clip or (VIT_B32 if self.knowledge == INDOOR else KnowledgeBase(self.knowledge).clip)
        config = PerceptionConfig(clip, self.regions, self.knowledge)
        perception = Perception(config, pick_device(self.device), self.precision)
        table = Table("Region", "Facts, from the best key down")
        regions = perception.encode(rgb[None])[1][0]
        for region, ids in zip(REGIONS, perception.knowledge.match(regions), strict=True):
            table.add_row(region, Text("; ".join(map(perception.knowledge.text, ids))))
        Console().print(table)
