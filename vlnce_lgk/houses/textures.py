"""Small drawn textures: grey ones that repeat and are tinted by vertex colours, and a sheet of pictures."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from vlnce_lgk.geometry import Array

SIDE = 128
SHEET = 4
"""The sheet holds this many pictures each way."""

METRES = {"wood": 0.9, "planks": 1.6, "tiles": 0.9, "fabric": 0.5, "marble": 1.1, "brick": 0.7}
"""How far a grey texture reaches before it repeats."""

_BRIGHT = ("#b3261e", "#1f4e9c", "#2e7d32", "#f2c230", "#e07020", "#5b2a86", "#efe9dc", "#222222", "#1b8a8f")
Pen = ImageDraw.ImageDraw


def _noise(rng: np.random.Generator, *blur: float) -> Array:
    field = gaussian_filter(rng.normal(size=(SIDE, SIDE)), blur, mode="wrap")
    return field / field.std()


def _courses(rng: np.random.Generator, height: int, length: int, shift: int) -> tuple[Array, Array]:
    """A tone for each block of a wall or floor laid in courses, and where its joints are."""
    row, column = np.indices((SIDE, SIDE))
    along = (column + row // height * shift) % SIDE
    tones = rng.uniform(-1, 1, (SIDE, SIDE))[row // height, along // length]
    return tones, (row % height == 0) | (along % length == 0)


def _grey(name: str, rng: np.random.Generator) -> Array:
    if name == "wood":
        return 0.88 + 0.05 * _noise(rng, 0.8, 14)
    if name == "fabric":
        return 0.93 + 0.025 * _noise(rng, 0.7, 0.7)
    if name == "marble":
        return 1 - 0.3 * np.exp(-7 * np.abs(_noise(rng, 9, 14) + 0.15 * _noise(rng, 2, 2)))
    if name == "planks":
        tones, joints = _courses(rng, 8, 128, 47)
        return np.where(joints, 0.7, 0.88 + 0.07 * tones + 0.03 * _noise(rng, 0.6, 9))
    if name == "tiles":
        tones, joints = _courses(rng, 43, 43, 0)
        return np.where(joints, 0.68, 0.96 + 0.02 * tones + 0.01 * _noise(rng, 4, 4))
    if name == "brick":
        tones, joints = _courses(rng, 16, 32, 16)
        return np.where(joints | np.roll(joints, 1, 0), 1.0, 0.68 + 0.1 * tones + 0.03 * _noise(rng, 1, 1))
    return np.ones((4, 4))


def _sky(pen: Pen, top: tuple[int, int, int], bottom: tuple[int, int, int]) -> None:
    for row, colour in enumerate(np.linspace(top, bottom, SIDE).astype(int).tolist()):
        pen.line((0, row, SIDE, row), tuple(colour))


def _blobs(pen: Pen, rng: np.random.Generator, count: int, area: tuple, size: float, colours: tuple) -> None:
    for x, y in rng.uniform(area[:2], area[2:], (count, 2)):
        radius = size * rng.uniform(0.6, 1.2)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), str(rng.choice(colours)))


def _garden(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (135, 190, 245), (255, 255, 255))
    _blobs(pen, rng, 9, (0, 15, 128, 35), 8, ("#f4f8ff",))
    _blobs(pen, rng, 160, (0, 80, 128, 128), 6, ("#5f9a48", "#79b35a", "#47803a", "#9cc872"))


def _mountains(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (60, 120, 200), (255, 215, 150))
    for base, colour in ((45, "#6d7398"), (70, "#3f6650"), (100, "#7c9a3c")):
        ridge = [(x, base + rng.uniform(-16, 16)) for x in range(0, 129, 16)]
        pen.polygon([*ridge, (128, 128), (0, 128)], colour)


def _boat(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (250, 150, 70), (255, 240, 200))
    pen.rectangle((0, 88, 128, 128), "#1f5f9c")
    pen.polygon([(64, 14), (64, 84), (28, 84)], "white")
    pen.polygon([(68, 26), (68, 84), (94, 84)], "#f0e6d2")
    pen.polygon([(26, 88), (100, 88), (88, 101), (38, 101)], "#5a2d16")


def _flowers(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (235, 225, 190), (120, 160, 90))
    for x, y in rng.uniform((14, 16), (114, 84), (11, 2)):
        pen.line((x, y, 64, 128), "#2e6b2e", 2)
        _blobs(pen, rng, 9, (x - 6, y - 6, x + 6, y + 6), 5, (rng.choice(["#d42a3c", "#f2b81e", "#e87fb0"]),))


def _abstract(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (240, 235, 220), (225, 215, 200))
    _blobs(pen, rng, 16, (0, 0, 128, 128), 20, _BRIGHT)


def _screen(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (40, 46, 58), (8, 9, 12))
    pen.polygon([(0, 0), (60, 0), (20, 128), (0, 128)], "#2c323c")


def _football(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (40, 130, 50), (70, 175, 70))
    pen.rectangle((0, 0, 128, 30), "#20284a")
    _blobs(pen, rng, 150, (0, 0, 128, 27), 1.5, _BRIGHT)
    pen.line((64, 32, 64, 128), "white", 2)
    pen.ellipse((36, 58, 92, 100), outline="white", width=2)
    for x, y in rng.uniform((8, 40), (120, 105), (10, 2)):
        pen.line((x, y, x, y + 13), str(rng.choice(["red", "white"])), 3)


def _dial(pen: Pen, rng: np.random.Generator) -> None:
    pen.rectangle((0, 0, 128, 128), "#faf8f0")
    for hour in range(1, 13):
        angle = hour * math.tau / 12
        place = (64 + 50 * math.sin(angle), 64 - 50 * math.cos(angle))
        pen.line((*place, 64 + 61 * math.sin(angle), 64 - 61 * math.cos(angle)), "black", 5)
    pen.line((38, 46, 64, 64, 102, 38), "black", 6)


def _books(pen: Pen, rng: np.random.Generator) -> None:
    pen.rectangle((0, 0, 128, 128), "#1d140e")
    for top in range(0, 128, 32):
        left = 0
        while left < 128:
            width, gap = int(rng.integers(3, 7)), int(rng.integers(4, 13))
            pen.rectangle((left, top + gap, left + width - 1, top + 31), str(rng.choice(_BRIGHT)))
            pen.line((left, top + gap + 4, left + width - 1, top + gap + 4), "#d8cba0")
            left += width + 1


def _fire(pen: Pen, rng: np.random.Generator) -> None:
    pen.rectangle((0, 0, 128, 128), "#120c0a")
    for reach, colour in ((90, "#d8400f"), (66, "#f78c1a"), (40, "#ffe070")):
        for x in rng.uniform(34, 94, 8):
            tip = (x + rng.uniform(-9, 9), 112 - reach * rng.uniform(0.6, 1))
            pen.polygon([(x - 8, 112), (x - 11, 96), tip, (x + 11, 96), (x + 8, 112)], colour)
    pen.line((20, 120, 104, 108), "#4a2a14", 11)
    pen.line((26, 108, 110, 121), "#38200f", 10)


def _fish(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (70, 200, 235), (10, 80, 160))
    for x in rng.uniform(0, 128, 26):
        pen.line((x, 128, x + rng.uniform(-6, 6), rng.uniform(55, 105)), "#2a9a40", 2)
    _blobs(pen, rng, 70, (0, 118, 128, 128), 4, ("#c8b48a", "#8a7a60"))
    for x, y in rng.uniform((10, 14), (105, 92), (8, 2)):
        colour = str(rng.choice(["#ff7a14", "#ffd21e"]))
        pen.ellipse((x, y - 6, x + 13, y + 6), colour)
        pen.polygon([(x + 2, y), (x - 5, y - 7), (x - 5, y + 7)], colour)


def _keys(pen: Pen, rng: np.random.Generator) -> None:
    pen.rectangle((0, 0, 128, 128), "white")
    for key in range(21):
        if key % 7 not in (0, 3):
            pen.rectangle((key * 6 - 1, 0, key * 6 + 2, 80), "black")
        pen.line((key * 6, 0, key * 6, 128), "#777777")


def _carpet(pen: Pen, rng: np.random.Generator) -> None:
    pen.rectangle((0, 0, 128, 128), "#d0d0d0")
    for inset, colour in ((3, "#808080"), (11, "white"), (18, "#909090")):
        pen.rectangle((inset, inset, 127 - inset, 127 - inset), outline=colour, width=4)
    for radius, colour in ((38, "#909090"), (28, "white"), (18, "#808080"), (8, "white")):
        pen.regular_polygon((64, 64, radius), 4, 45, colour)


def _reflection(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, (215, 228, 235), (150, 168, 180))
    pen.line((10, 90, 80, 0), "#eaf2f6", 14)
    pen.line((40, 100, 112, 8), "#e0eaf0", 5)


PICTURES: dict[str, Callable[[Pen, np.random.Generator], None]] = {
    draw.__name__[1:]: draw
    for draw in (
        *(_garden, _mountains, _boat, _flowers, _abstract, _screen, _football, _dial),
        *(_books, _fire, _fish, _keys, _carpet, _reflection),
    )
}


def on_sheet(picture: str, uv: Array) -> Array:
    """Where points (N, 2) of a picture lie on the sheet. Both have their origin at the bottom left."""
    row, column = divmod(list(PICTURES).index(picture), SHEET)
    # The margin keeps a neighbour's colours out of the smaller mipmaps.
    return (0.02 + 0.96 * uv + (column, SHEET - 1 - row)) / SHEET


@cache
def texture(name: str) -> Image.Image:
    """The image of a grey texture, of "plain", or of the "sheet"."""
    rng = np.random.default_rng(0)
    if name != "sheet":
        return Image.fromarray((255 * _grey(name, rng).clip(0, 1)).astype(np.uint8)).convert("RGB")
    sheet = Image.new("RGB", (SHEET * SIDE, SHEET * SIDE), "grey")
    for index, draw in enumerate(PICTURES.values()):
        picture = Image.new("RGB", (SIDE, SIDE))
        draw(ImageDraw.Draw(picture), rng)
        sheet.paste(picture, (index % SHEET * SIDE, index // SHEET * SIDE))
    return sheet
