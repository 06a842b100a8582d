import math
import time

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from vlnce_lgk.errors import BadFileError, UserError
from vlnce_lgk.navmesh.bake import bake
from vlnce_lgk.navmesh.format import Settings
from vlnce_lgk.navmesh.ground import walkable_ground
from vlnce_lgk.navmesh.mesh import NavMesh, components
from vlnce_lgk.navmesh.voxels import voxelise
from vlnce_lgk.scene import load_geometry

R2R, RXR = (1.5, 0.1), (0.88, 0.18)
FLOOR = ((0, -0.1, 0), (6, 0, 3))


def boxes(*bounds):
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=np.array(each)) for each in bounds])
    return mesh.vertices, mesh.faces


def terrain(rng, points, spacing, roughness, smoothing, spikes):
    """A square of uneven ground with thin obstacles, as scans have."""
    heights = gaussian_filter(rng.normal(size=(points, points)), smoothing)
    heights = heights * roughness / heights.std() + (rng.random(heights.shape) < spikes)
    x, z = np.mgrid[:points, :points] * spacing
    corners = np.arange(points**2).reshape(points, points)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([(0, 1, points + 1), (0, points + 1, points)])
    return np.stack([x, heights, z], axis=-1).reshape(-1, 3).astype(np.float32), faces.reshape(-1, 3)


def test_geodesics_are_close_to_those_on_habitats_navmesh(scene_recording):
    recorded = scene_recording
    navmesh = bake(*load_geometry(recorded.scene), recorded.settings.height, recorded.settings.radius)
    found, expected = (
        np.array(list(map(navmesh.geodesic, recorded.path_start, recorded.path_end))),
        recorded.path_length,
    )
    subsets = [expected > 0]
    if recorded.scene.stem == "stairhouse":
        subsets.append(np.isfinite(expected) & (np.abs(recorded.path_start - recorded.path_end)[:, 1] > 2))
    for pairs in subsets:
        assert np.mean(np.isfinite(found[pairs]) == np.isfinite(expected[pairs])) >= 0.98
        both = pairs & np.isfinite(found) & np.isfinite(expected)
        assert np.median(np.abs(found[both] / expected[both] - 1)) <= 0.03
    assert navmesh.area == pytest.approx(recorded.navigable_area, rel=0.02)
    assert navmesh.approximate


@pytest.mark.parametrize(
    ("obstacles", "for_r2r", "for_rxr"),
    [
        pytest.param([((3, 0, 0), (3.3, 0.08, 3))], True, True, id="threshold"),
        pytest.param([((3, 0, 0), (3.3, 0.6, 3))], False, False, id="low wall"),
        pytest.param([((3, 1.2, 0), (3.3, 2, 3))], False, True, id="beam"),
        pytest.param(
            [((3, 0, 0), (3.1, 2, 1.3)), ((3, 0, 1.75), (3.1, 2, 3))], True, False, id="narrow door"
        ),
    ],
)
def test_the_body_decides_what_can_be_passed(obstacles, for_r2r, for_rxr):
    for body, passable in ((R2R, for_r2r), (RXR, for_rxr)):
        navmesh = bake(*boxes(FLOOR, *obstacles), *body)
        assert math.isfinite(navmesh.geodesic((1, 0.1, 1.5), (5, 0.1, 1.5))) == passable


def test_spiral_stairs_that_pass_over_themselves_can_be_walked():
    treads, turn = [], math.radians(20)
    for index in range(40):
        tread = trimesh.creation.box(
            bounds=np.array([(0.3, 0.17 * index, -0.35), (1.8, 0.17 * (index + 1), 0.35)])
        )
        treads.append(tread.apply_transform(trimesh.transformations.rotation_matrix(turn * index, (0, 1, 0))))
    stairs = trimesh.util.concatenate(treads)
    navmesh = bake(stairs.vertices, stairs.faces, *R2R)
    path = navmesh.path(treads[0].centroid, treads[-1].centroid)
    position = navmesh.snap(path[0])
    for corner in path[1:]:
        for _ in range(20):
            offset = corner - position
            position = navmesh.step(position, position + offset * 0.25 / max(0.25, math.hypot(*offset)), True)
    assert math.dist(position, treads[-1].centroid) < 0.4


@given(
    seed=st.integers(0, 2**32),
    spacing=st.sampled_from([0.07, 0.13, 0.3]),
    roughness=st.sampled_from([0.02, 0.06, 0.15]),
    spikes=st.sampled_from([0, 0.003, 0.01]),
    body=st.sampled_from([R2R, RXR]),
)
def test_polygons_cover_the_walkable_cells_and_keep_their_islands(seed, spacing, roughness, spikes, body):
    rng = np.random.default_rng(seed)
    mesh = terrain(rng, round(7 / spacing), spacing, roughness, 0.4 / spacing, spikes)
    settings = Settings(height=body[0], radius=body[1])
    spans = voxelise(*mesh, settings)
    ground = walkable_ground(spans, settings)
    cells = rng.integers(len(ground.levels), size=200)
    z, x = np.divmod(ground.columns[cells], spans.stride)
    points = spans.origin + np.stack([x + 0.5, ground.levels[cells], z + 0.5], axis=1) * (0.05, 0.2, 0.05)

    navmesh = bake(*mesh, *body)
    assert np.mean([navmesh.is_navigable(point) for point in points]) > 0.85
    assert max(math.dist(navmesh.snap(point), point) for point in points) < 0.45
    islands = {navmesh.island(triangle.mean(axis=0)) for triangle in navmesh.triangles}
    assert len(islands) == components(len(ground.levels), *ground.links()).max() + 1


def test_a_million_triangles_bake_in_under_30_seconds():
    vertices, faces = terrain(np.random.default_rng(0), 709, 0.08, 0.1, 10, 0.0005)
    start = time.process_time()
    navmesh = bake(vertices, faces, *R2R)
    assert time.process_time() - start < 30
    assert len(faces) > 1_000_000
    assert navmesh.area == pytest.approx((708 * 0.08) ** 2, rel=0.05)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda vertices, faces: (vertices, faces[:0]), "no triangles"),
        (lambda vertices, faces: (vertices, faces + 1), "missing vertex"),
        (lambda vertices, faces: (vertices * (1, np.nan, 1), faces), "not finite"),
        (lambda vertices, faces: (vertices * 100, faces), "600 x 300 m.*unit"),
        (lambda vertices, faces: (vertices / 100, faces), "no floor"),
    ],
)
def test_meshes_that_cannot_be_baked_are_refused(change, cause):
    with pytest.raises(BadFileError, match=cause):
        bake(*change(*boxes(FLOOR)), *R2R)


def test_an_impossible_body_is_refused():
    with pytest.raises(UserError, match="radius"):
        bake(*boxes(FLOOR), 1.5, 0)


@pytest.mark.parametrize("body", [R2R, RXR])
def test_habitat_keeps_what_is_baked_and_gives_the_same_answers(stairhouse, tmp_path, body):
    habitat_sim = pytest.importorskip("habitat_sim", reason="habitat-sim is not installed")
    bake(*load_geometry(stairhouse), *body).save(tmp_path / "own.navmesh")
    navmesh, finder = NavMesh.load(tmp_path / "own.navmesh"), habitat_sim.PathFinder()
    assert finder.load_nav_mesh(str(tmp_path / "own.navmesh"))
    wanted = habitat_sim.NavMeshSettings()
    wanted.agent_height, wanted.agent_radius = body
    assert finder.nav_mesh_settings == wanted
    assert finder.navigable_area == pytest.approx(navmesh.area, rel=1e-5)

    rng = np.random.default_rng(0)
    for start, end in navmesh.random_points(rng, 1000).astype(np.float32).reshape(-1, 2, 3):
        path = habitat_sim.ShortestPath()
        path.requested_start, path.requested_end = start, end
        finder.find_path(path)
        assert navmesh.geodesic(start, end) == pytest.approx(path.geodesic_distance, abs=0.01)
        target = start + rng.normal(0, 0.4, 3).astype(np.float32)
        assert math.dist(navmesh.step(start, target, True), finder.try_step(start, target)) < 0.001
        assert (
            math.dist(navmesh.step(start, target, False), finder.try_step_no_sliding(start, target)) < 0.001
        )
