"""What makes a room a kitchen, a bathroom, a laundry or a gym."""

import itertools
import math

from vlnce_lgk.houses.furniture.kinds import (
    BLACK,
    CLOTH,
    PAINTED,
    STEEL,
    TIMBER,
    WHITE,
    Look,
    finish,
    kind,
    made_of,
    pick,
    picture,
)
from vlnce_lgk.houses.furniture.storage import cupboard
from vlnce_lgk.houses.shapes import Finish, Model

_ENAMEL = made_of("metal", "white white grey black red")
_CHINA = made_of("ceramic", "white white white white pink blue")


def _tap(m: Model, x: float, y: float, z: float, height: float) -> None:
    bends = [
        (x, y, z),
        (x, y, z + height),
        (x, y + 0.09, z + height + 0.05),
        (x, y + 0.18, z + height - 0.03),
    ]
    for start, end in itertools.pairwise(bends):
        m.rod(STEEL.toned(0.7), start, end, 0.018)
    for side in (-0.1, 0.1):
        m.lathe(STEEL.toned(0.7), (x + side, y), [(0.025, z), (0.03, z + 0.06), (0, z + 0.06)], 5)


@kind("refrigerator, fridge", _ENAMEL)
def refrigerator(m: Model, look: Look) -> None:
    m.box(look.main.toned(0.85), 0.39, (0, 0.62), (0, 1.84))
    m.front(BLACK, 0.38, 0.625, (0, 1.83))
    for low, high in ((0.07, 1.22), (1.245, 1.84)):
        m.box(look.main, 0.39, (0.63, 0.7), (low, high), 0.025)
    for low, high in ((0.7, 1.17), (1.3, 1.62)):
        m.box(STEEL.toned(0.7), (0.28, 0.315), (0.7, 0.75), (low, high))
    m.front(BLACK, (-0.2, 0.02), 0.71, (0.85, 1.13))


@kind("stove, oven", _ENAMEL)
def stove(m: Model, look: Look) -> None:
    m.box(look.main, 0.38, (0, 0.62), (0, 0.9))
    m.box(look.main, 0.38, (0, 0.07), (0.9, 1.08))
    m.front(BLACK, 0.12, 0.08, (0.97, 1.04))
    m.top(BLACK.toned(2), 0.36, (0.08, 0.6), 0.906)
    m.front(STEEL, 0.33, 0.626, (0.18, 0.7))
    m.front(picture("screen"), 0.29, 0.634, (0.23, 0.62))
    m.rod(STEEL, (-0.32, 0.66, 0.7), (0.32, 0.66, 0.7), 0.018)
    for x in (-0.27, -0.09, 0.09, 0.27):
        m.disc(STEEL.toned(0.5), (x, 0.63, 0.81), 0.033)
    for at in itertools.product((-0.18, 0.18), (0.21, 0.47)):
        m.lathe(BLACK.toned(0.4), at, [(0.1, 0.906), (0.1, 0.93), (0, 0.93)], 8)
    m.lathe(STEEL, (0.18, 0.21), [(0.11, 0.93), (0.11, 1.06), (0, 1.09)], 8)
    m.lathe(STEEL, (0, 0.25), [(0, 1.65), (0.25, 1.65), (0.1, 1.9), (0.1, 2.5)], 8, (1.5, 1))


@kind("kitchen counter, counter", PAINTED + made_of("wooden", "brown white"))
def counter(m: Model, look: Look) -> None:
    half = look.rng.uniform(0.85, 1.1)
    cupboard(m, look.main, half, 0.58, (0, 0.87), 4, 1)
    cupboard(m, look.main, half, 0.32, (1.5, 2.2), 4, 1)
    m.box(finish("white", "marble"), half + 0.01, (0, 0.62), (0.87, 0.92))
    m.front(Finish((0.9, 0.92, 0.92), "tiles"), half, 0.01, (0.92, 1.5))
    m.box(STEEL, (0.05, 0.7), (0.13, 0.55), (0.92, 0.93))
    m.top(STEEL.toned(0.45), (0.09, 0.66), (0.17, 0.51), 0.936)
    _tap(m, 0.38, 0.08, 0.92, 0.26)
    m.box(STEEL, (-0.78, -0.28), (0.04, 0.38), (0.92, 1.21))
    m.front(picture("screen"), (-0.64, -0.31), 0.39, (0.95, 1.18))
    m.lathe(STEEL, (-0.12, 0.25), [(0.09, 0.92), (0.07, 1.1), (0, 1.14)], 8)
    for x, radius in ((-0.1, 0.08), (0.12, 0.1), (0.66, 0.08)):
        m.disc(BLACK, (x, 0.02, 1.26), radius)
        m.front(BLACK, (x - 0.012, x + 0.012), 0.025, (1.3, 1.48))


@kind("kitchen island, island", PAINTED, mount="centre")
def island(m: Model, look: Look) -> None:
    cupboard(m, look.main, 0.65, 0.62, (0, 0.87), 3, 3)
    m.box(finish("white", "marble"), 0.72, (-0.1, 0.68), (0.87, 0.93))
    m.lathe(WHITE, (0.2, 0.3), [(0.07, 0.93), (0.18, 1.02), (0, 1.0)])
    for x, colour in ((0.13, "red"), (0.2, "green"), (0.28, "orange")):
        m.lathe(finish(colour), (x, 0.3), [(0.03, 1.0), (0.05, 1.05), (0, 1.09)], 6)


@kind("trash can, bin", made_of("metal", "grey black") + made_of("plastic", "blue green red"))
def trash_can(m: Model, look: Look) -> None:
    m.lathe(look.main, (0, 0), [(0.16, 0), (0.2, 0.6)], 12)
    m.lathe(look.main.toned(0.6), (0, 0), [(0.215, 0.59), (0.215, 0.64), (0.13, 0.7), (0, 0.71)], 12)
    m.box(BLACK, 0.05, (0.15, 0.23), (0.02, 0.05))
    m.box(BLACK, 0.06, 0.012, (0.71, 0.74))


@kind("toilet", _CHINA)
def toilet(m: Model, look: Look) -> None:
    m.box(look.main, 0.23, (0, 0.2), (0.42, 0.84), 0.03)
    m.box(look.main, 0.245, (0, 0.22), (0.84, 0.88), 0.015)
    m.box(look.main, 0.12, (0.04, 0.4), (0, 0.43), 0.03)
    m.lathe(look.main, (0, 0.47), [(0.14, 0), (0.11, 0.17), (0.19, 0.32), (0.2, 0.42)], 12, (1, 1.25))
    m.lathe(WHITE, (0, 0.47), [(0.21, 0.42), (0.21, 0.46), (0.13, 0.465)], 12, (1, 1.25))
    m.lathe(Finish((0.45, 0.55, 0.6)), (0, 0.47), [(0.13, 0.465), (0, 0.425)], 12, (1, 1.25))
    m.rod(WHITE.toned(0.92), (0, 0.22, 0.66), (0, 0.245, 0.66), 0.195, 12)
    m.front(STEEL.toned(0.6), (0.13, 0.2), 0.21, (0.78, 0.8))
    m.rod(WHITE, (0.34, 0.07, 0.7), (0.46, 0.07, 0.7), 0.06, 8)


@kind("bathtub, tub", _CHINA)
def bathtub(m: Model, look: Look) -> None:
    outside = [(0.27, 0.08), (0.35, 0.25), (0.38, 0.58), (0.41, 0.6), (0.4, 0.63), (0.35, 0.63)]
    m.lathe(look.main, (0, 0.44), outside, 16, (2.1, 1))
    m.lathe(look.main.toned(0.82), (0, 0.44), [(0.35, 0.63), (0.32, 0.48)], 16, (2.1, 1))
    m.lathe(Finish((0.6, 0.82, 0.92)), (0, 0.44), [(0.32, 0.48), (0, 0.48)], 16, (2.1, 1))
    m.legs(STEEL, 0.42, (0.28, 0.6), 0.14, 0.05)
    _tap(m, 0, 0.04, 0.62, 0.2)


@kind("sink, washbasin", TIMBER, plain=True)
def sink(m: Model, look: Look) -> None:
    cupboard(m, look.main, 0.44, 0.5, (0, 0.76), 2, 1)
    m.box(finish("white", "marble"), 0.46, (0, 0.53), (0.76, 0.8))
    m.lathe(WHITE, (0, 0.3), [(0.12, 0.8), (0.2, 0.92), (0.18, 0.92)], 12, (1.35, 1))
    m.lathe(WHITE.toned(0.78), (0, 0.3), [(0.18, 0.92), (0.1, 0.83), (0, 0.82)], 12, (1.35, 1))
    _tap(m, 0, 0.06, 0.8, 0.24)
    m.box(look.main, 0.38, (0, 0.03), (1.15, 1.95))
    m.front(picture("reflection"), 0.34, 0.04, (1.19, 1.91))


@kind("shower", made_of("ceramic", "white blue grey green"), plain=True)
def shower(m: Model, look: Look) -> None:
    m.box(WHITE, 0.5, (0, 0.9), (0, 0.08))
    m.front(look.main._replace(texture="tiles"), 0.5, 0.01, (0.08, 2.15))
    for x in (-0.49, 0.49):
        m.rod(STEEL.toned(0.7), (x, 0.88, 0), (x, 0.88, 2.15), 0.02)
        m.rod(STEEL.toned(0.7), (x, 0, 2.14), (x, 0.88, 2.14), 0.02)
        m.box(Finish((0.78, 0.88, 0.92)), (x - 0.008, x + 0.008), (0, 0.45), (0.08, 2.14))
    m.rod(STEEL.toned(0.7), (-0.5, 0.88, 2.14), (0.5, 0.88, 2.14), 0.02)
    for fold in range(5):
        left = 0.17 + 0.065 * fold
        m.box(WHITE.toned(1 - 0.12 * (fold % 2)), (left, left + 0.065), (0.86, 0.89), (0.2, 2.1))
    chrome = STEEL.toned(0.5)
    m.rod(chrome, (-0.1, 0.04, 1.1), (-0.1, 0.04, 2.02), 0.018)
    m.rod(chrome, (-0.1, 0.04, 2.02), (-0.1, 0.4, 2.02), 0.018)
    m.lathe(chrome, (-0.1, 0.4), [(0, 1.92), (0.14, 1.92), (0.02, 2.02)])
    m.rod(chrome, (-0.24, 0.05, 1.1), (0.04, 0.05, 1.1), 0.036, 6)


@kind("laundry basket, basket", made_of("wooden", "brown white blue"))
def laundry_basket(m: Model, look: Look) -> None:
    for band in range(7):
        radius, z = 0.21 + 0.009 * band, 0.08 * band
        m.lathe(look.main.toned(1.2 - 0.3 * (band % 2)), (0, 0), [(radius, z), (radius + 0.009, z + 0.08)])
    m.disc(WHITE, (0, 0, 0.55), 0.26, upright=False)
    for x, y, z in look.rng.uniform((-0.1, -0.12, 0.58), (0.1, 0.12, 0.68), (3, 3)):
        m.box(finish(*pick(look.rng, CLOTH)), (x - 0.15, x + 0.15), (y - 0.12, y + 0.12), (0.5, z), 0.05)


@kind("towel", CLOTH, mount="hung")
def towel(m: Model, look: Look) -> None:
    m.rod(STEEL.toned(0.7), (-0.42, 0.05, 1.42), (0.42, 0.05, 1.42), 0.014)
    for x, low in (((-0.34, -0.01), 0.72), ((0.02, 0.34), 0.85)):
        m.box(look.main, x, (0.02, 0.08), (low, 1.45), 0.025)
        m.front(WHITE, (x[0] + 0.02, x[1] - 0.02), 0.086, (low + 0.08, low + 0.11))


@kind("washing machine, washer", made_of("metal", "white white white grey"))
def washing_machine(m: Model, look: Look) -> None:
    m.box(look.main, 0.33, (0, 0.62), (0, 0.95), 0.02)
    m.rod(STEEL, (0, 0.62, 0.43), (0, 0.65, 0.43), 0.25, 16)
    m.disc(picture("screen"), (0, 0.66, 0.43), 0.19)
    m.front(look.main.toned(0.8), 0.31, 0.626, (0.77, 0.92))
    m.disc(STEEL.toned(0.5), (0, 0.635, 0.845), 0.045)
    m.front(BLACK, (-0.27, -0.1), 0.635, (0.815, 0.88))


@kind("treadmill", made_of("metal", "black grey"))
def treadmill(m: Model, look: Look) -> None:
    m.box(look.main, 0.38, (0.05, 1.65), (0, 0.14))
    m.top(BLACK.toned(0.6), 0.28, (0.35, 1.63), 0.147)
    m.box(look.main, 0.38, (0, 0.36), (0, 0.26), 0.06)
    m.box(look.main, 0.36, (0.14, 0.24), (1.12, 1.42), 0.03)
    m.front(Finish((0.3, 0.7, 0.9), glows=True), 0.16, 0.25, (1.22, 1.37))
    for x in (-0.35, 0.35):
        m.rod(STEEL, (x, 0.34, 0.1), (x, 0.2, 1.2), 0.035)
        m.rod(BLACK, (x, 0.2, 1.08), (x, 0.85, 1.0), 0.028)


@kind("exercise ball, ball", made_of("plastic", "red blue purple green pink"))
def exercise_ball(m: Model, look: Look) -> None:
    angles = [step * math.pi / 7 for step in range(8)]
    m.lathe(look.main, (0, 0), [(round(0.34 * math.sin(a), 6), 0.34 * (1 - math.cos(a))) for a in angles], 12)


@kind("dumbbell rack, weight rack", made_of("metal", "black grey"), plain=True)
def dumbbell_rack(m: Model, look: Look) -> None:
    m.legs(look.main, 0.6, (0.06, 0.36), 0.95)
    for z, radius in ((0.48, 0.085), (0.92, 0.065)):
        m.box(look.main, 0.62, (0.06, 0.36), (z, z + 0.03))
        for x, y in itertools.product((-0.38, 0, 0.38), (-0.1, 0.1)):
            height = z + 0.03 + radius
            m.rod(BLACK, (x + y - 0.035, 0.26, height), (x + y + 0.035, 0.26, height), radius, 6)
            m.rod(STEEL, (x, 0.26, height), (x + y, 0.26, height), 0.018)
