import shutil

import numpy as np
import pytest
import trimesh

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.navmesh.locate import navmesh_beside, navmesh_for

R2R, RXR = (1.5, 0.1), (0.88, 0.18)


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """A Z-up slab of 4 by 3 m, alone in its folder, with an empty cache."""
    monkeypatch.setenv("VLNCE_LGK_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "my scènes [1]" / "slab (1).glb"
    path.parent.mkdir()
    trimesh.creation.box((4, 3, 0.1)).export(path)
    return path


def test_the_file_that_fits_the_body_is_used(stairhouse):
    for body, name in ((R2R, "stairhouse.r2r.npz"), (RXR, "stairhouse.rxr.npz")):
        navmesh = navmesh_for(stairhouse, *body)
        assert not navmesh.approximate
        assert navmesh.area == pytest.approx(np.load(stairhouse.with_name(name))["navigable_area"], rel=1e-5)


def test_another_scenes_navmesh_is_not_taken(scene, stairhouse):
    for name in ("other.navmesh", "slab (1)0.navmesh", "slab (1)_2.navmesh"):
        shutil.copy(stairhouse.with_suffix(".navmesh"), scene.with_name(name))
    assert navmesh_beside(scene, *R2R) is not None
    shutil.copy(scene, scene.with_name("slab (1)_2.glb"))
    assert navmesh_beside(scene, *R2R) is None


def test_baking_is_cached_elsewhere_and_approximate_until_saved_beside_the_scene(scene, tmp_path):
    navmesh = navmesh_for(scene, *R2R)
    (cached,) = (tmp_path / "cache").rglob("*.navmesh")
    written = cached.stat().st_mtime_ns
    assert navmesh.approximate and navmesh_for(scene, *R2R).approximate
    assert cached.stat().st_mtime_ns == written
    assert list(scene.parent.iterdir()) == [scene]
    navmesh.save(scene.with_suffix(".navmesh"))
    assert not navmesh_for(scene, *R2R).approximate


def test_the_cache_follows_the_body_the_content_and_the_up_axis(scene):
    area = navmesh_for(scene, *R2R).area
    assert navmesh_for(scene, *RXR).area < area
    with pytest.raises(BadFileError, match=r"slab \(1\)\.glb.*no floor.*which axis is up"):
        navmesh_for(scene, *R2R, up="y")
    trimesh.creation.box((8, 3, 0.1)).export(scene)
    assert navmesh_for(scene, *R2R).area > 2 * area


def test_what_a_baker_made_is_exact_and_found_again_without_it(scene, stairhouse):
    calls = []

    def baker(*arguments):
        calls.append(arguments[:3])
        shutil.copy(stairhouse.with_suffix(".rxr.navmesh"), arguments[3])

    assert navmesh_for(scene, *RXR).approximate
    found = [navmesh_for(scene, *RXR, baker=each) for each in (baker, baker, None)]
    assert calls == [(scene, *RXR)]
    assert {(navmesh.approximate, navmesh.area) for navmesh in found} == {
        (False, navmesh_for(stairhouse, *RXR).area)
    }


def test_a_damaged_navmesh_or_a_missing_scene_is_an_error(scene):
    scene.with_suffix(".navmesh").write_bytes(b"TESM")
    with pytest.raises(BadFileError, match="cut short"):
        navmesh_for(scene, *R2R)
    with pytest.raises(MissingDataError, match=r"absent\.glb"):
        navmesh_for(scene.with_name("absent.glb"), *R2R)
