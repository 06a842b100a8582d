"""How often matched facts name the furniture in sight: `python -m benchmarks.knowledge_recall ROOT`.

ROOT comes from `vlnce-lgk houses`. A sighting is a piece of furniture within 3 m of a graph node and at
least half unhidden, with the one of the node's 12 views that faces it. It is recalled if one of that view's
25 facts names its kind, and an attribute of it if such a fact has that word.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tyro

from vlnce_lgk.geometry import VIEW_HEADINGS, heading_of, horizontal_length, nearest_view
from vlnce_lgk.houses.furniture import KINDS
from vlnce_lgk.houses.truth import Furniture, load_house
from vlnce_lgk.perception.clip import Images
from vlnce_lgk.perception.config import VIT_B32, PerceptionConfig
from vlnce_lgk.perception.features import Contents, find_houses, render_views
from vlnce_lgk.perception.panorama import Perception
from vlnce_lgk.sim.render import Renderer

NEAR = 3.0


def sightings(root: Path, count: int) -> tuple[list[Furniture], Images]:
    """About `count` of them, shared evenly among the houses."""
    houses, rng = find_houses(root, (), objects=False), np.random.default_rng(0)
    pieces, pictures = [], []
    for house in houses:
        truth, found = load_house(root, house.scan), []
        for node in truth.nodes:
            eye = house.graph.positions[house.graph.index[node.id]]
            for index, share in node.sees.items():
                offset = truth.in_world(np.mean(truth.furniture[index].box, axis=0)) - eye
                if share >= 0.5 and horizontal_length(offset) <= NEAR:
                    found.append(
                        (truth.furniture[index], eye, VIEW_HEADINGS[nearest_view(heading_of(offset))])
                    )
        with Renderer(house.scene) as renderer:
            for index in rng.permutation(len(found))[: count // len(houses)]:
                piece, eye, heading = found[index]
                pieces.append(piece)
                pictures.append(render_views(renderer, eye, Contents().camera, np.array([[heading, 0]])))
    return pieces, np.concatenate(pictures)


def recall(pieces: Sequence[Furniture], facts: Sequence[Sequence[str]]) -> str:
    hits = defaultdict(list)
    for piece, matched in zip(pieces, facts, strict=True):
        name = re.compile(rf"\b({'|'.join(KINDS[piece.kind].names)})\b", re.IGNORECASE)
        naming = [fact for fact in matched if name.search(fact)]
        hits["furniture"].append(bool(naming))
        for attribute in ("colour", "material", "shape"):
            if word := getattr(piece, attribute):
                hits[attribute].append(any(word in fact.split() for fact in naming))
    return ", ".join(f"{name} {np.mean(found):.1%} of {len(found)}" for name, found in sorted(hits.items()))


def main(root: Path, /, count: int = 600, clip: str = VIT_B32) -> None:
    pieces, pictures = sightings(root, count)
    for regions in ("crops", "one-pass"):
        perception = Perception(PerceptionConfig(clip, regions))
        facts = [
            list(map(perception.knowledge.text, ids))
            for ids in np.array(perception.see(pictures).fact_ids).reshape(len(pieces), -1)
        ]
        print(f"{regions}: {recall(pieces, facts)}")
        half = len(facts) // 2
        print(f"  by chance (another house's view): {recall(pieces, facts[half:] + facts[:half])}")


if __name__ == "__main__":
    tyro.cli(main)
