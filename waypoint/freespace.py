"""How far the floor can be followed in each direction of a depth panorama.

A level camera's pixel column lies in one vertical plane. Read from the bottom up, it follows the floor away
from the agent, over steps and ramps, until something stands in the body's way.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from waypoint.base import VIEWS, Array, Body, Depth, DepthCamera, planar

RAYS = 240
ANGLES = np.arange(RAYS) * (math.tau / RAYS)
SIGHT = 4.8
"""Nothing further away than this is looked at."""
CELL = 0.05
"""The spacing of floor heights along a ray."""

_CELLS = round(SIGHT / CELL) + 1
_PER_VIEW = RAYS // VIEWS
_MAX_ROWS = 128
# The floor may rise by one stair within the depth of the shortest tread.
_RISER, _TREAD = 0.26, 0.15
_HALF_FLIGHT = 0.45
# Navmeshes round the body's height and the floor's up to whole voxels, and the ceiling's down.
_VOXEL, _HEADROOM = 0.2, 0.27


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """One entry for each of `ANGLES`, to the left of the agent's heading."""

    reach: Array
    """(RAYS,) distance to the first obstacle, or `SIGHT`."""
    blind: Array
    """(RAYS,) the floor nearer than this lies below the camera's view, and so may low obstacles."""
    edge: Array
    """(RAYS,) where the floor drops out of sight: 0 if it is never seen, infinite if it does not drop."""
    floor: Array
    """(RAYS, cells) height of the floor every `CELL` metres, above the floor under the agent."""
    tops: Array
    """(RAYS, cells) the height of whatever is in the body's way, behind the first obstacle too; else NaN."""

    def rises(self, rays: np.ndarray, distances: Array) -> Array:
        """The floor's height at a distance along each of some rays."""
        return _heights(self.floor, rays, distances)

    @property
    def brinks(self) -> np.ndarray:
        """(RAYS,) whether the floor is known to end in a drop."""
        return (self.edge > 0) & (self.edge < self.reach)

    @property
    def stairheads(self) -> np.ndarray:
        """(RAYS,) whether the agent's own level is seen to end in a drop, which may be a staircase."""
        level = np.abs(self.rises(np.arange(RAYS), self.limit)) < 0.15
        return self.brinks & level & (self.edge > self.blind)

    @property
    def limit(self) -> Array:
        """(RAYS,) distance to the first obstacle or brink."""
        return np.where(self.brinks, self.edge, self.reach)


def _heights(floor: Array, rays: np.ndarray, distances: Array) -> Array:
    return floor[rays, np.clip((distances / CELL).astype(int), 0, _CELLS - 1)]


class FreeSpaceFinder:
    """Turns the panoramas of one camera into the free space of one body."""

    def __init__(self, camera: DepthCamera, body: Body) -> None:
        if not math.tau / VIEWS <= camera.hfov < math.pi:
            raise ValueError(f"hfov is {camera.hfov}; a panorama needs 30 to 180 degrees, in radians.")
        self.camera, self.body = camera, body
        focal = camera.width / 2 / math.tan(camera.hfov / 2)
        # The lowest row of a view's outermost used column bounds what every direction can see.
        steepest = (camera.height - 1) / 2 / focal * math.cos(math.pi / VIEWS)
        slopes = np.linspace(-steepest, steepest, min(camera.height, _MAX_ROWS))
        # Each ray is read from the view that faces it; the views on either side fill that one's holes.
        views = (np.arange(RAYS) + _PER_VIEW // 2) // _PER_VIEW + np.array([[0], [1], [-1]])
        aside = (np.arange(RAYS) - views * _PER_VIEW)[..., None] * ANGLES[1]
        columns = np.floor(camera.width / 2 - focal * np.tan(aside)).astype(int)
        rows = np.floor(camera.height / 2 - focal * slopes / np.cos(aside)).astype(int)
        inside = (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
        pixels = (views[..., None] % VIEWS * camera.height + rows) * camera.width + columns
        self._pixels = np.where(inside, pixels, -1)
        self._stretch = np.hypot(1, (columns[..., 0] + 0.5 - camera.width / 2) / focal)
        self._lift = (camera.height / 2 - rows - 0.5) / focal

    def __call__(self, depth: Depth) -> FreeSpace:
        camera = self.camera
        if depth.shape != (VIEWS, camera.height, camera.width):
            raise ValueError(f"Depth has shape {depth.shape}, not {(VIEWS, camera.height, camera.width)}.")
        flat = np.ascontiguousarray(depth, dtype=np.float32).ravel()
        limits = float(camera.min_depth), float(camera.max_depth)
        ranges, heights = _unproject(flat, self._pixels, self._stretch, self._lift, *limits)
        heights += camera.mount_height
        holes = ranges == 0
        # Each ray's lowest point stands in for the holes below it.
        bottom = np.arange(RAYS), holes.argmin(axis=1)
        ranges[:, 0], heights[:, 0] = ranges[bottom], heights[bottom]
        # The feet are on a navmesh, up to 0.2 m above the floor that the camera sees.
        lowest = heights[:, 0]
        level = lowest[(ranges[:, 0] > 0) & (lowest > -0.28) & (lowest < 0.05)]
        heights -= np.percentile(level, 30) if len(level) else -0.1

        tall = math.ceil(self.body.height / _VOXEL) * _VOXEL + _HEADROOM
        reach, edge, floor = _follow_stairs(ranges, heights, tall, camera.mount_height)

        # Whatever is nearer than the camera's range reads 0, as holes do, but it hides the floor.
        if camera.min_depth > self.body.radius:
            hidden = holes[:, : holes.shape[1] // 3].mean(axis=1) > 0.7
            reach[hidden] = np.maximum(camera.min_depth * _chords(hidden), self.body.radius + 0.05)[hidden]
            edge[hidden] = np.inf
        blind = np.where(ranges[:, 0] > 0, ranges[:, 0], SIGHT)
        return FreeSpace(reach, blind, edge, floor, _tops(ranges, heights, reach, floor, tall))


def _follow_stairs(ranges: Array, heights: Array, tall: float, eye: float) -> tuple[Array, Array, Array]:
    """Reach, edge and floor, with a guess at what the floor does below the camera's view."""
    reach, edge, floor = _follow(ranges, heights, tall, eye, False)
    further, upper_edge, climbed = _follow(ranges, heights, tall, eye, True)
    rays, first = np.arange(RAYS), heights[:, 0]
    # Stairs that begin below the view first show well above the floor, as a bed does. They are stairs if they
    # go on rising, or if the floor falls away behind the agent, who is then near their top.
    run = np.minimum(np.minimum(further, upper_edge) - 0.2, ranges[:, 0] + 0.9) - ranges[:, 0]
    gain = _heights(climbed, rays, ranges[:, 0] + run) - first
    raised = (ranges[:, 0] > 0) & (first > _RISER / 2)
    halfway = _heights(climbed, rays, ranges[:, 0] + run / 2) - first
    steady = (gain > 0.3) & (halfway > 0.1) & (gain - halfway > 0.1)
    rising = minimum_filter1d(raised & (run > 0.5) & steady, 5, mode="wrap")
    landing = raised & (run > 0.4) & np.roll((edge == 0) & (reach > 1.5), RAYS // 2)
    # The rays beside them meet a wall or the stairs' side too soon to tell.
    stairs = raised & maximum_filter1d(rising | landing, RAYS // 6, mode="wrap")
    reach[stairs], edge[stairs], floor[stairs] = further[stairs], upper_edge[stairs], climbed[stairs]
    if rising.sum() > 5:
        along = ranges[rising, :1] + run[rising, None] * np.linspace(0, 1, 8)
        points = planar(ANGLES[rising, None], along).reshape(-1, 2)
        levels = _heights(climbed, rays[rising, None], along).ravel()
        edge = np.where(edge == 0, _sides(points, levels, first), edge)
    return reach, edge, floor


def _sides(points: Array, levels: Array, first: Array) -> Array:
    """(RAYS,) where each ray falls off the side of the flight that the agent is on; 0 where it does not.

    The flight below is taken to go on as the treads seen above do, at `points` (N, 2) and `levels` (N,): one
    plane of one width. `first` (RAYS,) is the height of each ray's lowest point.
    """
    ahead, left, underfoot = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), levels)[0]
    up = math.atan2(left, ahead)
    across, aside = points @ (-math.sin(up), math.cos(up)), np.sin(ANGLES - up)
    side = np.where(aside > 0, across.max(), -across.min()).clip(_HALF_FLIGHT) / np.abs(aside).clip(0.01)
    fall = underfoot + side * math.hypot(ahead, left) * np.cos(ANGLES - up) - first
    return np.where((underfoot > -_RISER) & (side < 2) & (fall > _RISER), side, 0.0)


free_space_finder = lru_cache(maxsize=8)(FreeSpaceFinder)
"""The same, with the pixel tables shared by everything that uses one camera and body."""


@njit(cache=True)
def _unproject(
    depth: Depth, pixels: np.ndarray, stretch: Array, lift: Array, near: float, far: float
) -> tuple[Array, Array]:
    """Horizontal ranges (0 in holes) and heights above the camera, (RAYS, rows) each, lowest row first."""
    sources, rays, rows = pixels.shape
    ranges, heights = np.zeros((rays, rows)), np.zeros((rays, rows))
    for ray in range(rays):
        for row in range(rows):
            for source in range(sources):
                pixel = pixels[source, ray, row]
                if pixel >= 0 and 0 < depth[pixel] <= 1:
                    metres = near + depth[pixel] * (far - near)
                    ranges[ray, row] = metres * stretch[source, ray]
                    heights[ray, row] = metres * lift[source, ray, row]
                    break
    return ranges, heights


@njit(cache=True)
def _follow(
    ranges: Array, heights: Array, tall: float, eye: float, climbing: bool
) -> tuple[Array, Array, Array]:
    """Reach, edge and floor. If `climbing`, a ray's first point is floor wherever stairs could reach it."""
    rays, rows = ranges.shape
    reach, edge, floor = np.full(rays, np.inf), np.full(rays, np.inf), np.zeros((rays, _CELLS))
    for ray in range(rays):
        known, last = 0, 0.0  # The furthest cell whose floor is known, and that floor's height.
        first = 0  # The cell where stairs came into view. No rise is measured from a guess before it.
        for row in range(rows):
            r, h = ranges[ray, row], heights[ray, row]
            if r == 0 or r >= reach[ray]:
                continue
            cell = min(int(r / CELL), _CELLS - 1)
            rise = h - floor[ray, max(first, min(int((r - _TREAD) / CELL), known))]
            unseen_stairs = climbing if row == 0 else ranges[ray, row - 1] == 0 and last > _RISER
            if unseen_stairs and cell > known and _RISER / 2 < h - last < 0.9 * (r - known * CELL) + 0.2:
                first, rise = cell, 0.0
            if last > eye and r > known * CELL + 0.6 and edge[ray] == np.inf:
                # Treads above the camera are hidden, so where the risers end, nothing more is known.
                edge[ray] = known * CELL + _TREAD
            if rise > _RISER:
                if h - floor[ray, min(cell, known)] < tall:
                    reach[ray] = r
            elif cell > known:
                if h < last - _RISER and edge[ray] == np.inf:
                    edge[ray] = known * CELL
                # Hidden floor slopes down to a lower point, but stays level up to a higher one: a riser.
                slope = (h - last) / (r - known * CELL) if h < last or cell == first else 0.0
                for between in range(known + 1, cell):
                    floor[ray, between] = last + slope * (between - known) * CELL
                floor[ray, cell] = last = h
                known = cell
            elif cell == known and h > last:
                floor[ray, cell] = last = h
        for beyond in range(known + 1, _CELLS):
            floor[ray, beyond] = last
        if reach[ray] == np.inf:
            # Floor that ends in nothing ends at a window, a mirror or the border of the scan.
            reach[ray] = max(known * CELL, 0.6)
        reach[ray] = min(reach[ray], SIGHT)
    return reach, edge, floor


@njit(cache=True)
def _chords(hidden: np.ndarray) -> Array:
    """(RAYS,) distances to the flat walls that would cut each run of `hidden` rays out of a unit circle."""
    distances = np.ones(RAYS)
    for ray in np.flatnonzero(hidden):
        left = right = 0
        while left < RAYS // 3 and hidden[(ray + left + 1) % RAYS]:
            left += 1
        while right < RAYS // 3 and hidden[(ray - right - 1) % RAYS]:
            right += 1
        half = min(left + right, RAYS // 3) / 2
        distances[ray] = math.cos(half * ANGLES[1]) / math.cos(max(half - min(left, right), 0) * ANGLES[1])
    return distances


@njit(cache=True)
def _tops(ranges: Array, heights: Array, reach: Array, floor: Array, tall: float) -> Array:
    tops = np.full(floor.shape, np.nan)
    for ray in range(RAYS):
        level = floor[ray, max(0, int((reach[ray] - _TREAD) / CELL))]
        for row in range(ranges.shape[1]):
            r, h = ranges[ray, row], heights[ray, row]
            if reach[ray] <= r < min(reach[ray] + 1.5, SIGHT) and _RISER < h - level < tall:
                tops[ray, int(r / CELL)] = h
    return tops
