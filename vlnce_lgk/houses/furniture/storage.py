"""Cupboards, shelves and what stands on them."""

import itertools

import numpy as np

from vlnce_lgk.houses.furniture.kinds import (
    BLACK,
    LIGHT,
    PAINTED,
    STEEL,
    TIMBER,
    Look,
    kind,
    made_of,
    picture,
)
from vlnce_lgk.houses.shapes import Finish, Model


def cupboard(m: Model, body: Finish, half: float, depth: float, z: tuple, columns: int, rows: int) -> None:
    """A carcase with a grid of doors (one row) or of drawers."""
    m.box(body, half, (0, depth), z)
    m.front(body.toned(0.4), half - 0.02, depth + 0.005, (z[0] + 0.04, z[1] - 0.03))
    handle = STEEL if sum(body.rgb) < 2 else BLACK
    across = list(itertools.pairwise(np.linspace(0.02 - half, half - 0.02, columns + 1)))
    for low, high in itertools.pairwise(np.linspace(z[0] + 0.04, z[1] - 0.03, rows + 1)):
        for index, (left, right) in enumerate(across):
            m.front(body.toned(1.06), (left + 0.01, right - 0.01), depth + 0.012, (low + 0.01, high - 0.01))
            x, middle = (left + right) / 2, (low + high) / 2
            if rows == 1:
                x = left + 0.06 if index % 2 else right - 0.06
            wide, tall = (0.012, 0.13 * (high - low)) if rows == 1 else (0.07, 0.013)
            m.front(handle, (x - wide, x + wide), depth + 0.02, (middle - tall, middle + tall))


@kind("wardrobe", PAINTED)
def wardrobe(m: Model, look: Look) -> None:
    half = look.rng.uniform(0.5, 0.65)
    cupboard(m, look.main, half, 0.56, (0, 0.5), 1, 2)
    cupboard(m, look.main, half, 0.56, (0.5, 1.98), 2, 1)
    m.box(look.main, half + 0.04, (0, 0.61), (1.98, 2.05))


@kind("dresser, chest of drawers", PAINTED)
def dresser(m: Model, look: Look) -> None:
    half, height = look.rng.uniform(0.45, 0.65), look.rng.uniform(0.85, 1.1)
    m.legs(look.main, half - 0.05, (0.05, 0.41), 0.1, 0.035)
    cupboard(m, look.main, half, 0.46, (0.1, height), 2, 4)
    m.box(look.main, half + 0.025, (0, 0.49), (height, height + 0.03))


@kind("nightstand, bedside table", TIMBER)
def nightstand(m: Model, look: Look) -> None:
    m.legs(look.main, 0.2, (0.04, 0.36), 0.16)
    cupboard(m, look.main, 0.25, 0.4, (0.15, 0.58), 1, 2)
    m.lathe(STEEL, (0, 0.2), [(0.07, 0.58), (0.015, 0.62), (0.015, 0.82)], 6)
    m.lathe(LIGHT, (0, 0.2), [(0.15, 0.8), (0.09, 1.0), (0, 1.0)])


@kind("filing cabinet", made_of("metal", "grey grey black white"))
def filing_cabinet(m: Model, look: Look) -> None:
    cupboard(m, look.main, 0.24, 0.58, (0, 1.32), 1, 4)


@kind("bookshelf, bookcase", TIMBER + made_of("wooden", "blue red"), "tall low")
def bookshelf(m: Model, look: Look) -> None:
    half, height = look.rng.uniform(0.48, 0.7), 1.95 if look.shape == "tall" else 1.15
    m.box(look.main, half, (0, 0.28), (0, height))
    m.front(picture("books"), half, 0.29, (0.06, height))
    for z in np.linspace(0.06, height, 5):
        m.box(look.main, half, (0.28, 0.33), (z - 0.035, z + 0.01))
    for side in (-1, 1):
        m.box(look.main, (side * half, side * (half + 0.035)), (0, 0.34), (0, height + 0.01))


@kind("television, TV", TIMBER, plain=True)
def television(m: Model, look: Look) -> None:
    half = look.rng.uniform(0.55, 0.7)
    cupboard(m, look.main, half + 0.1, 0.42, (0, 0.5), 2, 2)
    m.box(BLACK, 0.22, (0.1, 0.32), (0.5, 0.52))
    m.box(BLACK, 0.05, (0.17, 0.2), (0.5, 0.62))
    m.box(BLACK.toned(0.5), half, (0.19, 0.23), (0.6, 0.6 + 1.16 * half))
    m.front(picture("football", glows=True), half - 0.025, 0.24, (0.63, 0.575 + 1.16 * half))


@kind("aquarium, fish tank", TIMBER, plain=True)
def aquarium(m: Model, look: Look) -> None:
    cupboard(m, look.main, 0.56, 0.42, (0, 0.74), 2, 1)
    panes = [(0.54, 0.02), (0.54, 0.4), (-0.54, 0.4), (-0.54, 0.02)]
    for pane in itertools.pairwise(panes):
        m.sheet(picture("fish", glows=True), [[(*corner, z) for corner in pane] for z in (0.74, 1.34)])
    m.box(BLACK, 0.56, (0, 0.43), (1.34, 1.4))
