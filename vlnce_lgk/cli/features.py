from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vlnce_lgk.perception.config import INDOOR, VIT_B32, PerceptionConfig, Precision, RegionEncoder
from vlnce_lgk.tasks.episodes import ContinuousTask


@dataclass(frozen=True)
class Command:
    """Compute CLIP features and matched facts at a data root's graph nodes. The same command resumes."""

    data: Path
    """The data root, with `connectivity/` and `scene_datasets/`."""
    out: Path
    """The folder of the feature store."""
    scans: tuple[str, ...] = ()
    """Only these scenes. By default, all that have a graph."""
    views: Literal[12, 36] = 12
    """12: the continuous agent's panorama. 36: Matterport3D's, in three rows at 640x480."""
    rig: ContinuousTask = "r2r-ce"
    """The task whose panoramic camera takes the 12 views."""
    clip: str = VIT_B32
    """A CLIP ViT in OpenCLIP's format: a Hugging Face repository, or a folder."""
    regions: RegionEncoder = "one-pass"
    """`crops` is the paper's region encoder, and takes six times as long."""
    knowledge: str = INDOOR
    """`indoor`, or a folder made by `vlnce-lgk knowledge build`."""
    objects: bool = False
    """Also encode REVERIE's boxes."""
    soft_labels: bool = False
    """Also store each view's ImageNet probabilities, for pretraining with MRC."""
    labeller: str = "google/vit-base-patch16-224"
    """The image classifier that gives the soft labels: a Hugging Face repository, or a folder."""
    device: str = "auto"
    """A PyTorch device, such as cpu or cuda:1."""
    precision: Precision = "auto"
    """`auto` is bfloat16 where the hardware has it."""

    def run(self) -> None:
        from vlnce_lgk.hardware import pick_device
        from vlnce_lgk.perception.features import Contents, compute_features, find_houses
        from vlnce_lgk.perception.panorama import Perception

        houses = find_houses(self.data, self.scans, self.objects)
        # Checkpoints inherit the path, and are run from other working directories.
        knowledge = self.knowledge if self.knowledge == INDOOR else str(Path(self.knowledge).resolve())
        config = PerceptionConfig(self.clip, self.regions, knowledge)
        perception = Perception(config, pick_device(self.device), self.precision)
        contents = Contents(self.views, self.rig, self.objects, self.labeller if self.soft_labels else None)
        computed = compute_features(houses, perception, contents, self.out)
        print(f"{self.out}: {computed} scenes computed, {len(houses) - computed} already there.")
