"""Plants, lamps, rugs and what hangs on walls."""

import itertools
import math

import numpy as np

from vlnce_lgk.houses.furniture.kinds import (
    BLACK,
    BRIGHT,
    CLOTH,
    LIGHT,
    OAK,
    TIMBER,
    WHITE,
    Look,
    finish,
    kind,
    made_of,
    pick,
    picture,
)
from vlnce_lgk.houses.shapes import Model, spin


@kind("potted plant, plant, houseplant", made_of("ceramic", "white orange black blue"), plain=True)
def plant(m: Model, look: Look) -> None:
    m.lathe(look.main, (0, 0), [(0.15, 0), (0.22, 0.44), (0.19, 0.44)])
    m.disc(OAK.toned(0.4), (0, 0, 0.43), 0.2, upright=False)
    height = look.rng.uniform(1.1, 1.55)
    m.rod(OAK.toned(0.7), (0, 0, 0.4), (0, 0, height), 0.016)
    for index, z in enumerate(np.linspace(0.6, height, 26)):
        reach, rise = look.rng.uniform(0.28, 0.4), look.rng.uniform(0.0, 0.3)
        middle = np.array([0.6 * reach, 0, z + 0.75 * rise + 0.05])
        edge = np.array([0, 0.075, look.rng.uniform(-0.05, 0.05)])
        outline = np.array([[(0, 0, z), middle - edge], [middle + edge, (reach, 0, z + rise)]])
        outline = outline @ spin(2.4 * index).T
        green = finish("green").toned(look.rng.uniform(0.7, 1.3))
        m.sheet(green, outline)
        m.sheet(green, outline.transpose(1, 0, 2))


@kind("floor lamp, lamp", made_of("fabric", "white white yellow red blue green"))
def floor_lamp(m: Model, look: Look) -> None:
    m.lathe(BLACK, (0, 0), [(0.17, 0), (0.17, 0.03), (0.018, 0.05), (0.018, 1.4)], 8)
    m.lathe(look.main.toned(1.3), (0, 0), [(0.26, 1.36), (0.15, 1.74), (0, 1.74)], 12)
    m.lathe(LIGHT, (0, 0), [(0, 1.37), (0.255, 1.37)], 12)


@kind("vase", made_of("ceramic", f"{BRIGHT} white black"))
def vase(m: Model, look: Look) -> None:
    profile = [(0.12, 0), (0.21, 0.25), (0.24, 0.48), (0.18, 0.66), (0.08, 0.78), (0.08, 0.86), (0.13, 0.94)]
    m.lathe(look.main, (0, 0), profile, 12)
    m.lathe(look.main.toned(0.4), (0, 0), [(0.13, 0.94), (0, 0.88)], 12)
    bloom = finish(pick(look.rng, ("red", "yellow", "pink")))
    for x, y, z in look.rng.uniform((-0.19, -0.19, 1.15), (0.19, 0.19, 1.4), (6, 3)):
        m.rod(finish("green"), (0, 0, 0.88), (x, y, z), 0.008, 3)
        m.lathe(bloom, (x, y), [(0, z - 0.03), (0.055, z + 0.03), (0, z + 0.07)], 5)


@kind("fireplace", made_of("brick", "red red grey") + made_of("marble", "white"))
def fireplace(m: Model, look: Look) -> None:
    m.box(look.main, 0.72, (0, 0.28), (0, 1.15))
    m.box(look.main, 0.72, (0.28, 0.4), (0.82, 1.15))
    for side in (-1, 1):
        m.box(look.main, (side * 0.44, side * 0.72), (0.28, 0.4), (0, 0.82))
    m.front(picture("fire", glows=True), 0.44, 0.29, (0.04, 0.82))
    m.box(OAK, 0.8, (0, 0.47), (1.15, 1.23))


@kind("rug", CLOTH, "round rectangular", "floor")
def rug(m: Model, look: Look) -> None:
    pile = look.main.toned(1.15)._replace(texture="carpet")
    if look.shape == "round":
        m.disc(pile, (0, 0, 0.012), look.rng.uniform(0.7, 0.95), upright=False)
    else:
        m.top(pile, look.rng.uniform(0.9, 1.2), look.rng.uniform(0.6, 0.75), 0.012)


@kind("painting, picture", TIMBER, mount="hung", plain=True)
def painting(m: Model, look: Look) -> None:
    half, height = look.rng.uniform(0.4, 0.62), look.rng.uniform(0.7, 0.9)
    m.box(look.main, half, (0, 0.04), (1.25, 1.25 + height))
    subject = pick(look.rng, ("mountains", "boat", "flowers", "abstract"))
    m.front(picture(subject), half - 0.06, 0.047, (1.31, 1.19 + height))


def _framed(m: Model, look: Look, face: str, z: float, half: float, tall: float) -> None:
    if look.shape == "round":
        m.rod(look.main, (0, 0, z), (0, 0.04, z), half + 0.05, 16)
        m.disc(picture(face), (0, 0.047, z), half)
    else:
        m.box(look.main, half + 0.05, (0, 0.04), (z - tall - 0.05, z + tall + 0.05))
        m.front(picture(face), half, 0.047, (z - tall, z + tall))


@kind("clock, wall clock", made_of("plastic", "black red blue brown"), "round square", "hung", plain=True)
def clock(m: Model, look: Look) -> None:
    _framed(m, look, "dial", 1.75, 0.28, 0.28)


@kind("mirror", TIMBER, "round rectangular", "hung", plain=True)
def mirror(m: Model, look: Look) -> None:
    _framed(m, look, "reflection", 1.45, 0.38 if look.shape == "round" else 0.3, 0.55)


@kind("window", made_of("wooden", "white"), mount="hung", plain=True)
def window(m: Model, look: Look) -> None:
    half = look.rng.uniform(0.45, 0.7)
    m.box(look.main, half + 0.06, (0, 0.03), (0.92, 2.2))
    m.front(picture("garden", glows=True), half, 0.037, (0.98, 2.14))
    m.front(WHITE, 0.022, 0.045, (0.98, 2.14))
    m.front(WHITE, half, 0.05, (1.56, 1.6))
    m.rod(BLACK, (-half - 0.32, 0.06, 2.29), (half + 0.32, 0.06, 2.29), 0.014)
    cloth = finish(*pick(look.rng, CLOTH))
    cloth = cloth._replace(rgb=tuple(0.45 + 0.45 * channel for channel in cloth.rgb))
    for side in (-1, 1):
        for fold, (x, next_x) in enumerate(itertools.pairwise(np.linspace(half - 0.04, half + 0.28, 7))):
            tone = 0.9 + 0.1 * math.cos(math.pi * fold)
            m.front(cloth.toned(tone), (side * x, side * next_x), 0.07, (0.7, 2.28))
