"""What a kind of furniture is, and the colours and materials that it comes in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from vlnce_lgk.houses.shapes import Finish, Model

T = TypeVar("T")
Rng = np.random.Generator
Mount = Literal["wall", "centre", "hung", "floor"]
"""Standing against a wall, standing free, hanging on a wall, or lying flat."""

COLOURS = {
    "red": (0.76, 0.12, 0.12),
    "blue": (0.15, 0.32, 0.74),
    "green": (0.17, 0.52, 0.24),
    "yellow": (0.96, 0.80, 0.16),
    "orange": (0.95, 0.47, 0.10),
    "purple": (0.47, 0.22, 0.64),
    "pink": (0.96, 0.56, 0.70),
    "white": (0.97, 0.97, 0.95),
    "black": (0.11, 0.11, 0.12),
    "grey": (0.54, 0.55, 0.57),
    "brown": (0.52, 0.31, 0.16),
}
_MATERIALS = {
    "wooden": ("wood", 0.03),
    "fabric": ("fabric", 0.0),
    "leather": ("plain", 0.16),
    "metal": ("plain", 0.25),
    "ceramic": ("plain", 0.12),
    "plastic": ("plain", 0.06),
    "marble": ("marble", 0.05),
    "brick": ("brick", 0.0),
}


def pick(rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def finish(colour: str, material: str = "plastic") -> Finish:
    texture, gloss = _MATERIALS[material]
    return Finish(COLOURS[colour], texture, gloss=gloss)


def picture(name: str, glows: bool = False) -> Finish:
    return Finish((1, 1, 1), name, glows)


def made_of(material: str, colours: str) -> list[tuple[str, str]]:
    """(colour, material) choices. A colour named twice is twice as likely."""
    return [(colour, material) for colour in colours.split()]


BRIGHT = "red blue green yellow orange purple pink"
CLOTH = made_of("fabric", f"{BRIGHT} red blue green white grey")
UPHOLSTERY = CLOTH + made_of("leather", "black brown white red")
TIMBER = made_of("wooden", "brown brown brown white black")
PAINTED = TIMBER + made_of("wooden", "blue green red yellow")
TABLETOPS = TIMBER + made_of("marble", "white") + made_of("metal", "grey")

WHITE, BLACK, STEEL = finish("white", "ceramic"), finish("black"), finish("grey", "metal").toned(1.3)
OAK, LINEN = finish("brown", "wooden"), finish("white", "fabric")
LIGHT = Finish((1.0, 0.95, 0.78), glows=True)


class Look(NamedTuple):
    """What a modelling function is given."""

    main: Finish
    shape: str
    rng: Rng


Modeller = Callable[[Model, Look], None]


@dataclass(frozen=True)
class Kind:
    names: tuple[str, ...]
    """What people call it; the first is its key."""
    model: Modeller
    finishes: Sequence[tuple[str, str]]
    shapes: Sequence[str]
    mount: Mount
    plain: bool
    """Its colour and material are only those of a frame or a stand, so nobody would name them."""


KINDS: dict[str, Kind] = {}


def kind(
    names: str,
    finishes: Sequence[tuple[str, str]],
    shapes: str = "",
    mount: Mount = "wall",
    plain: bool = False,
) -> Callable[[Modeller], Modeller]:
    """Register a modelling function under comma-separated names.

    Nothing may offer a level surface between 0.1 and 0.42 m high: a navmesh would climb onto it.
    """

    def register(model: Modeller) -> Modeller:
        words = tuple(names.split(", "))
        KINDS[words[0]] = Kind(words, model, finishes, shapes.split() or [""], mount, plain)
        return model

    return register
