"""How far the floor can be followed in each direction of a depth panorama.

A level camera's pixel column lies in one vertical plane. Read from the bottom up, it follows the floor away
from the agent, over steps and ramps, until something stands in the body's way.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit

from waypoint.base import VIEWS, Array, Body, Depth, DepthCamera

RAYS = 240
ANGLES = np.arange(RAYS) * (math.tau / RAYS)
SIGHT = 4.8
"""Nothing further away than this is looked at."""
CELL = 0.05
"""The spacing of floor heights along a ray."""

_CELLS = round(SIGHT / CELL) + 1
_MAX_ROWS = 128
# The floor may rise by one stair within the depth of the shortest tread.
_RISER, _TREAD = 0.26, 0.2
# Navmeshes round the body's height up to whole voxels, and float above the floor.
_HEADROOM = 0.2


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """One entry for each of `ANGLES`, to the left of the agent's heading."""

    reach: Array
    """(RAYS,) distance to the first obstacle, or `SIGHT`."""
    edge: Array
    """(RAYS,) where the floor drops out of sight: 0 if it is never seen, infinite if it does not drop."""
    floor: Array
    """(RAYS, cells) height of the floor every `CELL` metres, above the floor under the agent."""

    def rises(self, rays: np.ndarray, distances: Array) -> Array:
        """The floor's height at a distance along each of some rays."""
        return self.floor[rays, np.clip((distances / CELL).astype(int), 0, _CELLS - 1)]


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
        views = np.rint(ANGLES * VIEWS / math.tau).astype(int) + np.array([[0], [1], [-1]])
        aside = (ANGLES - views * math.tau / VIEWS)[..., None]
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
        # The feet are on a navmesh, up to 0.2 m above the floor that the camera sees.
        lowest = heights[:, 0]
        level = lowest[(ranges[:, 0] > 0) & (lowest > -0.28) & (lowest < 0.05)]
        heights -= np.percentile(level, 30) if len(level) else -0.1

        tall = self.body.height + _HEADROOM
        reach, edge, floor = _follow(ranges, heights, tall, False)
        # Stairs that begin below the camera's view first show well above the floor, as a bed does. They are
        # stairs if they go on rising, or if the floor falls away behind the agent, who is then on them.
        further, _, climbed = _follow(ranges, heights, tall, True)
        ahead = FreeSpace(further, edge, climbed).rises(
            np.arange(RAYS), np.minimum(further - 0.3, reach + 0.9)
        )
        rising = ahead - heights[:, 0] > 0.3
        stairs = (further > reach + 0.6) & (rising | np.roll(edge == 0, RAYS // 2))
        reach[stairs], floor[stairs] = further[stairs], climbed[stairs]

        # Whatever is nearer than the camera's range reads 0, as holes do, but it hides the floor.
        if camera.min_depth > self.body.radius:
            hidden = (ranges[:, : ranges.shape[1] // 3] == 0).mean(axis=1) > 0.7
            reach[hidden], edge[hidden] = 0.8 * camera.min_depth, np.inf
        return FreeSpace(reach, edge, floor)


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
def _follow(ranges: Array, heights: Array, tall: float, climbing: bool) -> tuple[Array, Array, Array]:
    """The fields of `FreeSpace`. If `climbing`, a ray's first point is floor wherever stairs could reach it."""
    rays, rows = ranges.shape
    reach, edge, floor = np.full(rays, np.inf), np.full(rays, np.inf), np.zeros((rays, _CELLS))
    for ray in range(rays):
        known, last = 0, 0.0  # The furthest cell whose floor is known, and that floor's height.
        for row in range(rows):
            r, h = ranges[ray, row], heights[ray, row]
            if r == 0 or r >= reach[ray]:
                continue
            cell = min(int(r / CELL), _CELLS - 1)
            rise = h - floor[ray, max(0, min(int((r - _TREAD) / CELL), known))]
            if rise > _RISER and not (climbing and row == 0 and h < 0.9 * r + 0.1):
                if h - floor[ray, min(cell, known)] < tall:
                    reach[ray] = r
            elif cell > known:
                if h < last - _RISER and edge[ray] == np.inf:
                    edge[ray] = known * CELL
                for between in range(known + 1, cell + 1):
                    floor[ray, between] = last + (h - last) * (between - known) * CELL / (r - known * CELL)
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
