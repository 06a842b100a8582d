"""The learned predictor's polar grid: its peaks, and the targets that it is trained on.

Row a lies 3a degrees clockwise of the agent's heading, and column d at (d + 1) / 4 metres.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

from waypoint.base import VIEWS, Array

ROWS, COLUMNS = 120, 12
ROW_ANGLES = math.tau - np.arange(ROWS) * (math.tau / ROWS)
"""To the left of the agent's heading, in (0, 2 pi]."""
COLUMN_DISTANCES = np.arange(1, COLUMNS + 1) * 0.25
PEAK = 10.0

Cells = NDArray[np.int64]
"""(C, 2) rows and columns."""
Suppression = Literal["circular", "etpnav"]


def peaks(logits: Array, suppression: Suppression, count: int = 5) -> Cells:
    """At most `count` cells of a (ROWS, COLUMNS) heatmap, by ascending row."""
    found = (_circular_peaks if suppression == "circular" else _etpnav_peaks)(logits, count)
    return np.array(sorted(found), dtype=np.int64).reshape(-1, 2)


def _circular_peaks(logits: Array, count: int) -> list[tuple[int, int]]:
    """Peaks more than 30 degrees apart. Beyond the third, each is at least a third of the highest."""
    best = logits.max(axis=1)
    found: list[tuple[int, int]] = []
    while len(found) < count and best.max() > (logits.max() / 3 if len(found) >= 3 else -np.inf):
        row = int(best.argmax())
        found.append((row, int(logits[row].argmax())))
        best[np.arange(row - ROWS // VIEWS, row + ROWS // VIEWS + 1) % ROWS] = -np.inf
    return found


def _etpnav_peaks(logits: Array, count: int) -> list[tuple[int, int]]:
    """As ETPNav's planner saw them in training.

    Its box wraps around the distances instead of the angles, and is centred on a fractional row. The angles
    are padded with one row at each end, and a peak that lands there is lost.
    """
    padded = np.pad(logits, ((1, 1), (0, 0)), mode="wrap")
    rows, columns = np.indices(padded.shape)
    found = []
    for _ in range(count):
        row, column = divmod(int(padded.argmax()), COLUMNS)
        if 1 <= row <= ROWS:
            found.append((row - 1, column))
        along = np.minimum(np.abs(columns - column), np.abs(columns - column + COLUMNS))
        padded[(along <= 7) & (np.abs(rows - row - column / COLUMNS) <= 5)] = -np.inf
    return found


def resample(logits: Array, cells: Cells, rng: np.random.Generator) -> Cells:
    """Waypoint augmentation: each cell is drawn again from the softmax over its view's sector."""
    span = ROWS // VIEWS
    drawn = []
    for first in (cells[:, 0] + span // 2) // span * span - span // 2:
        rows = np.arange(first, first + span) % ROWS
        row, column = divmod(rng.choice(span * COLUMNS, p=softmax(logits[rows].ravel())), COLUMNS)
        drawn.append((rows[row], column))
    return np.array(drawn, dtype=np.int64).reshape(-1, 2)


def target(angles: Array, distances: Array, walkable: Array) -> Array:
    """The (ROWS, COLUMNS) heatmap to learn for true waypoints at `angles` (to the left) and `distances`.

    `walkable` (ROWS,) is how far a straight walk gets along each row; cells beyond it are 0. Waypoints
    outside the grid's range are skipped.
    """
    rows = np.rint(-angles * (ROWS / math.tau)).astype(int) % ROWS
    columns = np.floor(distances / COLUMN_DISTANCES[0] + 1e-6).astype(int) - 1
    inside = (columns >= 0) & (columns < COLUMNS)
    marks = np.zeros((ROWS, COLUMNS))
    if not inside.any():
        return marks
    marks[rows[inside], columns[inside]] = 1
    blurred = gaussian_filter(marks, (1, 2), mode=("wrap", "constant"))
    return blurred * (PEAK / blurred.max()) * (walkable[:, None] + 1e-3 >= COLUMN_DISTANCES)
