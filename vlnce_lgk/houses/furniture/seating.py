"""Things to sit at, sit on and lie on."""

import math

import numpy as np

from vlnce_lgk.houses.furniture.kinds import (
    BLACK,
    CLOTH,
    LINEN,
    OAK,
    PAINTED,
    STEEL,
    TABLETOPS,
    TIMBER,
    UPHOLSTERY,
    WHITE,
    Look,
    finish,
    kind,
    made_of,
    pick,
    picture,
)
from vlnce_lgk.houses.shapes import Finish, Model, spin


def _upholstered(m: Model, look: Look, seats: int) -> None:
    half, back = seats * look.rng.uniform(0.29, 0.33), look.rng.uniform(0.88, 1.02)
    m.legs(OAK.toned(0.5), half + 0.1, (0.08, 0.78), 0.14)
    m.box(look.main.toned(0.8), half, (0.02, 0.84), (0.12, 0.34))
    m.box(look.main.toned(0.85), half + 0.1, (0, 0.18), (0.12, back - 0.1), 0.05)
    for left in np.linspace(-half, half, seats + 1)[:-1]:
        across = (left, left + 2 * half / seats)
        m.box(look.main, across, (0.2, 0.89), (0.32, 0.5), 0.05)
        m.box(look.main, across, (0.12, 0.36), (0.48, back), 0.08)
    for side in (-1, 1):
        m.box(look.main, (side * half, side * (half + 0.2)), (0.02, 0.88), (0.12, 0.68), 0.07)


@kind("sofa, couch", UPHOLSTERY)
def sofa(m: Model, look: Look) -> None:
    _upholstered(m, look, 3)


@kind("armchair", UPHOLSTERY)
def armchair(m: Model, look: Look) -> None:
    _upholstered(m, look, 1)


def _chair(frame: Finish) -> Model:
    m = Model()
    m.legs(frame, 0.19, (0.03, 0.41), 0.44)
    m.box(frame, 0.22, (0, 0.44), (0.43, 0.48))
    m.box(frame, 0.22, (0, 0.04), (0.86, 0.98))
    for x in (-0.19, -0.065, 0.065, 0.19):
        m.rod(frame, (x, 0.02, 0.48), (x, 0.02, 0.87), 0.022)
    return m


@kind("chair", PAINTED)
def chair(m: Model, look: Look) -> None:
    m.add(_chair(look.main))


@kind("stool, bar stool", made_of("leather", "red black white blue") + made_of("wooden", "brown"))
def stool(m: Model, look: Look) -> None:
    m.lathe(look.main, (0, 0), [(0.2, 0.7), (0.21, 0.76), (0.17, 0.79), (0, 0.79)], 12)
    feet = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)])
    for foot, other in zip(feet, np.roll(feet, 1, 0), strict=True):
        m.rod(STEEL.toned(0.6), (*0.18 * foot, 0), (*0.11 * foot, 0.72), 0.018)
        m.rod(STEEL.toned(0.6), (*0.15 * foot, 0.3), (*0.15 * other, 0.3), 0.012)


@kind("bench", PAINTED)
def bench(m: Model, look: Look) -> None:
    m.legs(look.main, 0.62, (0.04, 0.42), 0.45, 0.035)
    m.box(look.main, 0.7, (0, 0.46), (0.44, 0.49))
    for z in (0.58, 0.7, 0.82):
        m.box(look.main, 0.7, (0.03, 0.06), (z, z + 0.08))
    for x in (-0.66, 0.66):
        m.rod(look.main, (x, 0.02, 0.48), (x, 0.02, 0.9), 0.03)
        m.rod(look.main, (x, 0.02, 0.68), (x, 0.44, 0.68), 0.025)
        m.rod(look.main, (x, 0.42, 0.48), (x, 0.42, 0.68), 0.025)


def _table(m: Model, look: Look, x: float, y: float, height: float) -> None:
    if look.shape == "round":
        m.lathe(look.main, (0, 0), [(y, height - 0.05), (y, height), (0, height)], 20)
        m.lathe(look.main.toned(0.8), (0, 0), [(0.5 * y, 0), (0.06, 0.08), (0.06, height - 0.04)])
    else:
        m.box(look.main, x, y, (height - 0.06, height))
        m.legs(look.main.toned(0.8), x - 0.07, y - 0.07, height - 0.05, 0.045)


@kind("dining table, table", TABLETOPS, "round rectangular", "centre")
def dining_table(m: Model, look: Look) -> None:
    seat = _chair(finish(*pick(look.rng, TIMBER)))
    if look.shape == "round":
        _table(m, look, 0.6, 0.6, 0.76)
        places = [(0.0, 0.78, (quarter + 0.5) * math.pi / 2) for quarter in range(4)]
    else:
        _table(m, look, 0.85, 0.45, 0.76)
        places = [(x, 0.68, angle) for x in (-0.4, 0.4) for angle in (0, math.pi)]
    for x, distance, angle in places:
        m.add(seat, spin(angle) @ (x, -distance, 0), spin(angle))
        m.disc(WHITE, tuple(spin(angle) @ (x, 0.4 - distance, 0.77)), 0.12, upright=False)


@kind("coffee table", TABLETOPS, "round rectangular", "centre")
def coffee_table(m: Model, look: Look) -> None:
    _table(m, look, 0.58, 0.46 if look.shape == "round" else 0.32, 0.46)
    m.box(finish(*pick(look.rng, CLOTH)), (0, 0.26), 0.09, (0.46, 0.5))
    m.lathe(WHITE, (-0.2, 0.05), [(0.035, 0.46), (0.045, 0.55), (0, 0.54)], 6)


@kind("side table, small table", TABLETOPS, "round square")
def side_table(m: Model, look: Look) -> None:
    _table(m, look, 0.34, 0.34, 0.66)


@kind("desk", TIMBER)
def desk(m: Model, look: Look) -> None:
    m.box(look.main, 0.8, (0, 0.68), (0.72, 0.77))
    m.box(look.main, (-0.78, -0.74), (0.02, 0.66), (0, 0.72))
    m.box(look.main.toned(0.7), (0.36, 0.78), (0.02, 0.64), (0, 0.72))
    for z in (0.05, 0.27, 0.49):
        m.front(look.main, (0.38, 0.76), 0.65, (z, z + 0.2))
        m.front(STEEL, (0.5, 0.64), 0.66, (z + 0.1, z + 0.125))
    m.box(BLACK, 0.33, (0.15, 0.18), (0.9, 1.3))
    m.front(Finish((0.3, 0.55, 0.9), glows=True), 0.305, 0.19, (0.93, 1.275))
    m.lathe(BLACK, (0, 0.14), [(0.12, 0.77), (0.025, 0.79), (0.025, 0.95)], 6)
    m.box(STEEL, 0.22, (0.38, 0.53), (0.77, 0.79))
    m.box(BLACK, (-0.62, -0.16), (0.55, 1.0), (0.44, 0.52), 0.04)
    m.box(BLACK, (-0.6, -0.18), (0.95, 1.02), (0.56, 1.0), 0.06)
    m.rod(STEEL, (-0.39, 0.78, 0.06), (-0.39, 0.78, 0.45), 0.025)
    for spoke in range(5):
        foot = spin(spoke * math.tau / 5) @ (0.25, 0, 0.02) + (-0.39, 0.78, 0)
        m.rod(BLACK, (-0.39, 0.78, 0.08), foot, 0.02)


@kind("bed", CLOTH, "double single")
def bed(m: Model, look: Look) -> None:
    half, frame = 0.8 if look.shape == "double" else 0.52, finish(*pick(look.rng, TIMBER))
    m.box(frame, half + 0.04, (0, 0.08), (0, look.rng.uniform(1.05, 1.3)), 0.025)
    m.legs(frame, half - 0.06, (0.1, 1.96), 0.16, 0.045)
    m.box(frame, half - 0.01, (0.08, 2.02), (0.14, 0.34))
    m.box(LINEN, half, (0.08, 2.02), (0.32, 0.58), 0.05)
    m.box(look.main, half + 0.03, (0.72, 2.06), (0.26, 0.63), 0.07)
    m.box(LINEN, half + 0.035, (0.64, 0.86), (0.36, 0.645), 0.05)
    pillow = Model()
    pillow.box(LINEN, 0.32, 0.21, 0.08, 0.075)
    lean = np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]])
    for x in (-0.39, 0.39) if look.shape == "double" else (0,):
        m.add(pillow, (x, 0.3, 0.72), lean)


@kind("piano", made_of("wooden", "black black brown white"))
def piano(m: Model, look: Look) -> None:
    m.box(look.main, 0.75, (0, 0.34), (0, 1.22))
    m.box(look.main, 0.77, (0, 0.37), (1.22, 1.26))
    m.box(look.main, 0.75, (0.34, 0.62), (0.62, 0.71))
    for left in (-0.69, 0):
        keys = [[(x, y, z) for x in (left + 0.69, left)] for y, z in ((0.62, 0.72), (0.35, 0.82))]
        m.sheet(picture("keys"), keys)
    for side in (-1, 1):
        m.box(look.main, (side * 0.69, side * 0.75), (0.34, 0.63), (0.71, 0.84))
        m.rod(look.main, (side * 0.7, 0.57, 0), (side * 0.7, 0.57, 0.62), 0.04)
        m.front(LINEN, (side * 0.005, side * 0.2), 0.35, (0.9, 1.16))
    for x in (-0.1, 0, 0.1):
        m.rod(finish("yellow", "metal"), (x, 0.34, 0.06), (x, 0.46, 0.04), 0.02)


@kind("pool table, billiard table", made_of("fabric", "green green blue red"), mount="centre")
def pool_table(m: Model, look: Look) -> None:
    m.legs(OAK.toned(0.7), 0.82, 0.4, 0.6, 0.11)
    m.box(OAK.toned(0.8), 1.0, 0.56, (0.56, 0.77))
    m.top(look.main, 0.95, 0.5, 0.78)
    for side in (-1, 1):
        m.box(OAK, 1.03, (side * 0.5, side * 0.59), (0.74, 0.82))
        m.box(OAK, (side * 0.94, side * 1.03), 0.5, (0.74, 0.82))
        for x in (-0.92, 0, 0.92):
            m.disc(BLACK, (x, side * 0.49, 0.826), 0.06, upright=False)
    for colour in ("white", "red", "yellow", "blue", "black", "orange", "purple"):
        at = tuple(look.rng.uniform((-0.8, -0.4), (0.8, 0.4)))
        m.lathe(finish(colour), at, [(0.02, 0.78), (0.04, 0.82), (0.025, 0.85), (0, 0.858)], 6)
    m.rod(OAK.toned(1.7), (-0.9, 0.45, 0.84), (0.4, -0.1, 0.8), 0.012)
