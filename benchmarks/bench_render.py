"""A 12-view RGB-D panorama, against habitat-sim's 24 sensors on the same driver.

Where Habitat is not installed, the baseline draws every triangle once for each sensor.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.timing import Row, race
from vlnce_lgk.cli.main import main
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose
from vlnce_lgk.scene import load_geometry
from vlnce_lgk.sim import egl
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.navmeshes import habitat_installed
from vlnce_lgk.sim.render import Renderer, view_matrices
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.settings import task_settings

STAIRHOUSE = Path(__file__).parent.parent / "tests" / "data" / "stairhouse" / "stairhouse.glb"
SETTINGS = task_settings("r2r-ce", "panoramic")
POSES = 6


class PlainRenderer(Renderer):
    """The same shaders and buffers without culling, one sensor at a time."""

    def panorama(self, pose: Pose) -> None:
        poses = [Pose(pose.position, pose.heading + left) for left in VIEW_HEADINGS]
        with egl.current() as gl:
            if not self._brushes:
                self._brushes = self._make_brushes(gl)
                self._indices.orphan(self._clusters.faces.nbytes)
                self._indices.write(self._clusters.faces)
            firsts = np.searchsorted(self._clusters.materials, np.arange(len(self._brushes) + 1))
            edges = 3 * self._clusters.starts[firsts]
            for view in view_matrices(poses, SETTINGS.rgb):
                for camera, coloured in ((SETTINGS.rgb, True), (SETTINGS.depth, False)):
                    sheet, pixels = self._blank_sheet(gl, camera.width, camera.height, coloured)
                    for brush, first, last in zip(self._brushes, edges, edges[1:], strict=False):
                        (brush if coloured else self._depth_brush).draw(view.T.tobytes(), first, last)
                    sheet.read_into(
                        pixels, attachment=0 if coloured else -1, dtype="f1" if coloured else "u4"
                    )


def subdivided(scene: Path, times: int, folder: Path) -> Path:
    """A copy of a textured scene with each triangle cut into 4 ** times, and the same navmesh."""
    finer = trimesh.Scene()
    for mesh in trimesh.load_scene(scene, process=False).geometry.values():
        points, faces = np.hstack([mesh.vertices, mesh.visual.uv]), mesh.faces
        for _ in range(times):
            points, faces = trimesh.remesh.subdivide(points, faces)
        surface = trimesh.visual.TextureVisuals(points[:, 3:], mesh.visual.material)
        finer.add_geometry(trimesh.Trimesh(points[:, :3], faces, visual=surface, process=False))
    finer.export(folder / "fine.glb")
    shutil.copyfile(scene.with_suffix(".navmesh"), folder / "fine.navmesh")
    return folder / "fine.glb"


def compare(name: str, scene: Path) -> Row:
    with closing(make_simulator("embedded", SETTINGS)) as ours:
        ours.load(scene)
        rng = np.random.default_rng(0)
        points = ours.navmesh.random_points(rng, 200)
        islands = np.array([ours.navmesh.island(point) for point in points])
        indoors = points[islands == np.bincount(islands).argmax()]
        poses = [Pose(point, rng.uniform(-3, 3)) for point in indoors[:POSES]]

        def tour(look: Callable[[Pose], object]) -> Callable[[], object]:
            return lambda: [look(pose) for pose in poses]

        embedded = tour(partial(ours.observe, sensing=Sensing.RGBD))
        if habitat_installed():
            baseline = "habitat-sim, 24 sensors"
            with closing(make_simulator("habitat", SETTINGS)) as theirs:
                theirs.load(scene)
                times = race(embedded, tour(partial(theirs.observe, sensing=Sensing.RGBD)), rounds=3)
        else:
            baseline = "our renderer without culling, 24 sensors"
            with PlainRenderer(scene) as plain:
                times = race(embedded, tour(plain.panorama), rounds=3)
    work = f"RGB-D panorama, {name} ({len(load_geometry(scene)[1]):,} triangles)"
    return Row(work, times[0] / len(poses), baseline, times[1] / len(poses))


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield compare("stairhouse", STAIRHOUSE)
        with redirect_stdout(sys.stderr):
            main(["houses", "--out", name, "--split", "val_unseen", "--count", "1", "--seed", "7"])
        yield compare("a generated house", next(folder.rglob("*.glb")))
        yield compare("stairhouse subdivided", subdivided(STAIRHOUSE, 5, folder))
