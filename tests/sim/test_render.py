import math
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from benchmarks.bench_render import subdivided
from vlnce_lgk.errors import UserError
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose
from vlnce_lgk.sim import culling
from vlnce_lgk.sim.base import Sensing
from vlnce_lgk.sim.render import Renderer
from vlnce_lgk.tasks.settings import Camera, task_settings

CAMERA = task_settings("r2r-ce").rgb
ORIGIN = Pose(np.zeros(3), 0)


def panorama(scene, index=0):
    position = np.load(scene.with_suffix(".r2r.npz"))["walk_start"][index]
    return [Pose(position, heading + 0.1) for heading in VIEW_HEADINGS]


def every_triangle(clusters, sightings, *_):
    runs = [clusters.faces[clusters.starts[each] : clusters.starts[each + 1]] for each in sightings.clusters]
    return np.concatenate([clusters.faces[:0], *runs]), np.cumsum([0, *map(len, runs)])


def every_cluster(clusters, views):
    pairs = np.indices((len(views), len(clusters.materials))).reshape(2, -1)
    return culling.Sightings(*pairs, np.tile(np.float32([-1, 1, -1, 1, 0, 0]), (pairs.shape[1], 1)))


def test_culling_changes_almost_no_pixel(recorded_scene, tmp_path, monkeypatch):
    """Coplanar faces may swap."""
    scene = subdivided(recorded_scene, 3, tmp_path) if recorded_scene.stem == "stairhouse" else recorded_scene
    poses = panorama(recorded_scene)[::2]
    with Renderer(scene) as renderer:
        rgb, depth = renderer.rgbd(poses, CAMERA, (256, 256))
        monkeypatch.setattr(culling, "triangles", every_triangle)
        monkeypatch.setattr(culling, "sight", every_cluster)
        plain_rgb, plain_depth = renderer.rgbd(poses, CAMERA, (256, 256))
    assert (depth == plain_depth).mean() > 0.99999
    assert abs(rgb.astype(int) - plain_rgb).mean() < 0.1


def test_colour_looks_through_a_crack_that_falls_between_depths_pixels(gltf):
    middle = 3.5 / 112  # of the colour image's column 115; depth's columns lie at 3.5 and 4.5 / 128
    for side in (-1, 1):
        gltf.place(mesh=gltf.square(), translation=[middle + side * 2.001, 0, -1], scale=[2, 2, 1])
    red = gltf.square(gltf.material(baseColorFactor=[1, 0, 0, 1]))
    gltf.place(mesh=red, translation=[0, 0, -3], scale=[4, 4, 1])
    with Renderer(gltf.save(), "y") as renderer:
        rgb, depth = renderer.rgbd([ORIGIN], Camera(224, 224, math.pi / 2, 0), (256, 256))
    assert abs(depth - 1).max() < 1e-3
    assert (rgb[0, :, 115] == [255, 0, 0]).all() and (rgb[0, :, [114, 116]] == 255).all()


def test_any_number_of_views_of_any_size_with_pitch(gltf):
    gltf.place(mesh=gltf.square(), rotation=[-1, 0, 0, 1], scale=[99, 99, 1])
    heights = np.linspace(0.1, 5, 37)
    poses = [Pose(np.array([0, height, 0]), height, -math.pi / 2) for height in heights]
    with Renderer(gltf.save(), "y") as renderer:
        rgb, depth = renderer.rgbd(poses, Camera(33, 17, 1.0, mount_height=0.5))
        assert rgb.shape == (37, 17, 33, 3) and (rgb == 255).all()
        assert abs(depth - heights[:, None, None] - 0.5).max() < 1e-3
        assert not renderer.depth([Pose(np.ones(3), 0, math.pi / 2)], CAMERA).any()
        assert renderer.depth([], CAMERA).shape == (0, 224, 224)


def test_the_near_plane_cuts_away_what_is_closer(gltf):
    for distance in (100, 104):
        gltf.place(mesh=gltf.square(), translation=[0, 0, -distance])
    with Renderer(gltf.save(), "y") as renderer:
        assert renderer.rgbd([ORIGIN], Camera(4, 4, 0.01, 0), near=102)[1] == pytest.approx(104, abs=1e-3)


def test_impossible_cameras_are_refused(stairhouse):
    with Renderer(stairhouse) as renderer:
        with pytest.raises(UserError, match="not a finite number"):
            renderer.depth([Pose(np.zeros(3), math.nan)], CAMERA)
        with pytest.raises(UserError, match="limit of 4096"):
            renderer.depth([ORIGIN], Camera(5000, 10, 1, 0))


def test_threads_may_share_a_renderer(stairhouse):
    poses = panorama(stairhouse)
    with Renderer(stairhouse) as renderer, ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(lambda pose: renderer.depth([pose], CAMERA)[0], poses))
        assert (abs(renderer.depth(poses, CAMERA) - apart) < 0.01).mean() > 0.9999


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def test_memory_stays_flat_over_200_scene_changes(opened, stairhouse, tmp_path):
    scenes = [stairhouse, subdivided(stairhouse, 1, tmp_path)]
    simulator, pose, used = opened("embedded", stairhouse), panorama(stairhouse)[0], []
    for change in range(220):
        simulator.load(scenes[change % 2])
        simulator.observe(pose, Sensing.RGBD)
        used.append(resident_megabytes())
    assert used[-1] - used[19] < 10


def test_a_renderer_that_is_never_closed_is_freed(stairhouse):
    used = []
    for _ in range(40):
        Renderer(stairhouse).depth([ORIGIN], Camera(1024, 1024, 1, 0))
        used.append(resident_megabytes())
    assert used[-1] - used[9] < 30


def test_matterports_scale_loads_in_seconds(gltf, stairhouse):
    """Three million triangles under 36 textures of 2048 x 2048."""
    side = 206
    grid = np.indices((side, side)).reshape(2, -1).T / (side - 1)
    cells = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    corners = gltf.array((cells + np.array([0, side, 1, 1, side, side + 1])).ravel(), "u4")
    attributes = {"POSITION": gltf.array(np.pad(grid, ((0, 0), (0, 1)))), "TEXCOORD_0": gltf.array(grid)}
    noise = np.random.default_rng(0).integers(100, 200, (512, 512, 3), np.uint8)
    gltf.texture(noise.repeat(4, axis=0).repeat(4, axis=1), "JPEG")
    for tile in range(36):
        material = gltf.material(baseColorTexture={"index": gltf.add("textures", source=0)})
        primitive = {"attributes": attributes, "indices": corners, "material": material}
        gltf.place(mesh=gltf.add("meshes", primitives=[primitive]), translation=[*divmod(tile, 6), -2])
    with Renderer(stairhouse) as warm:
        warm.rgbd([ORIGIN], CAMERA)
    start = time.process_time()
    with Renderer(gltf.save(), "y") as renderer:
        rgb, depth = renderer.rgbd([Pose(np.array([3, 3, 0]), 0)], Camera(224, 224, math.pi / 2, 0))
    assert time.process_time() - start < 20
    assert abs(depth - 2).max() < 1e-3 and abs(rgb.mean() - 150) < 2


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("egl.LIBRARIES['libegl'] = 'libEGL.so.404'", "needs the library libEGL.so.404"),
        ("os.environ['__EGL_VENDOR_LIBRARY_FILENAMES'] = os.devnull", "libEGL_mesa.so.0"),
    ],
)
def test_without_egl_the_message_names_what_is_missing(fault, named):
    code = f"import os; from vlnce_lgk.sim import egl; {fault}; egl.driver()"
    last = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[
        -1
    ]
    assert "SetupError" in last and named in last and "apt install" in last
