import math
from contextlib import closing

import numpy as np
import pytest
import shapely
import trimesh

from vlnce_lgk.evaluation.report.scenery import Scenery
from vlnce_lgk.evaluation.report.site import Site
from vlnce_lgk.geometry import Pose
from vlnce_lgk.navmesh.mesh import NavMesh

RED, BLUE = np.array([2.0, 0, -1.5]), np.array([-2.0, 3, 1.0])


@pytest.fixture(scope="module")
def scenery(tmp_path_factory):
    """Two grey floors, one above the other, with a red mat on the lower and a blue one on the upper."""
    slabs = [((0, -0.1, 0), 10, 0.2, (128,) * 3), ((0, 2.9, 0), 10, 0.2, (128,) * 3)]
    slabs += [(RED, 0.5, 0.02, (255, 0, 0)), (BLUE, 0.5, 0.02, (0, 0, 255))]
    meshes = []
    for centre, side, thickness, colour in slabs:
        meshes.append(mesh := trimesh.creation.box((side, thickness, side)).apply_translation(centre))
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=(*colour, 255))
        mesh.visual = trimesh.visual.TextureVisuals(material=material)
    trimesh.Scene(meshes).export(scene := tmp_path_factory.mktemp("mats") / "mats.glb")
    with closing(Scenery(Site(scene, np.array([0.0, 3.0]), [[], []]), "y", 1.25)) as scenery:
        yield scenery


def middle_of(image, channel):
    """Where one colour is, as shares of the width and the height."""
    pixels = np.asarray(image, dtype=int)
    rows, columns = np.nonzero(pixels[..., channel] - pixels[..., 1] > 100)
    return ((columns.mean() + 0.5) / image.width, (rows.mean() + 0.5) / image.height) if len(rows) else None


def test_a_plan_shows_its_own_storey_in_place(scenery):
    bounds = np.array([-4.0, -3, 6, 4])
    for storey, mat, channel in ((0, RED, 0), (1, BLUE, 2)):
        plan = scenery.plan(storey, bounds)
        assert middle_of(plan, channel) == pytest.approx((mat[::2] - bounds[:2]) / (10, 7), abs=0.003)
        assert middle_of(plan, 2 - channel) is None


@pytest.mark.parametrize("degrees", [0, 40, -135, -200])
def test_a_point_is_marked_where_the_panorama_shows_it(scenery, degrees):
    pose = Pose(np.zeros(3), math.radians(degrees))
    assert middle_of(scenery.panorama(pose), 0) == pytest.approx(scenery.in_panorama(pose, RED), abs=0.015)


def test_a_navmesh_gives_storeys_and_their_outlines(stairhouse):
    navmesh = NavMesh.load(stairhouse.with_suffix(".navmesh"))
    site = Site.of_navmesh(stairhouse, navmesh)
    assert 2.5 < np.diff(site.levels)[0] < 3.5
    points = navmesh.random_points(np.random.default_rng(0), 300)
    inside = [
        sum(shapely.Polygon(ring[:, ::2]).contains(shapely.Point(point[::2])) for ring in site.lines[storey])
        % 2
        for point, storey in zip(points, site.storeys(points), strict=True)
    ]
    assert np.mean(inside) > 0.9  # the rest lie on furniture, or on a stair that two storeys share
