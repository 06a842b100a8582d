"""Large R2R-CE splits, made quickly by repeating a few generated houses."""

import contextlib
import os
import sys
from pathlib import Path

from vlnce_lgk.cli.main import main
from vlnce_lgk.files import read_json, write_json
from vlnce_lgk.tasks.continuous import FOLDERS

HOUSES = 2


def repeated_split(root: Path, split: str, episodes: int, scenes: int) -> None:
    """Write a split whose scenes are the same houses under new names."""
    with contextlib.redirect_stdout(sys.stderr):
        main(["houses", "--out", str(root), "--split", "seed", "--count", str(HOUSES), "--tasks", "r2r-ce"])
    folder, meshes = root / "datasets" / FOLDERS["r2r-ce"], root / "scene_datasets"
    truth = read_json(folder / "seed/seed_gt.json.gz")
    houses: dict[str, list[dict]] = {}
    for episode in read_json(folder / "seed/seed.json.gz")["episodes"]:
        houses.setdefault(episode["scene_id"], []).append(episode)
    (meshes / split).mkdir()
    copies, gt = [], {}
    for number in range(episodes):
        turn, scene = divmod(number, scenes)
        house, its_episodes = list(houses.items())[scene % HOUSES]
        name = f"{split}/{scene:03}.glb"
        if turn == 0:
            for suffix in (".glb", ".navmesh"):
                os.link((meshes / house).with_suffix(suffix), (meshes / name).with_suffix(suffix))
        original = its_episodes[turn % len(its_episodes)]
        copies.append(original | {"episode_id": number, "scene_id": name})
        gt[number] = truth[str(original["episode_id"])]
    write_json(folder / split / f"{split}.json.gz", {"episodes": copies})
    write_json(folder / split / f"{split}_gt.json.gz", gt)
