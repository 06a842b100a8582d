"""What every continuous simulator does, held to Habitat's recordings."""

import math
from dataclasses import replace

import numpy as np
import pytest

from vlnce_lgk.errors import BadFileError, MissingDataError, UserError
from vlnce_lgk.geometry import VIEW_HEADINGS, Pose, wrap
from vlnce_lgk.sim.base import Action, Sensing

both_tasks = pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce"])


def recording(scene, task):
    arrays = dict(np.load(scene.with_suffix(f".{task[:3]}.npz")))
    starts = zip(arrays["walk_start"].astype(float), arrays["walk_heading"], strict=True)
    return arrays, [Pose(position, heading) for position, heading in starts]


def assert_shows(simulator, pose, rgb, millimetres):
    camera, seen = simulator.settings.depth, simulator.observe(pose, Sensing.RGBD)
    metres = seen.depth[0] * (camera.max_depth - camera.min_depth) + camera.min_depth
    assert (abs(metres - (millimetres / 1000).clip(camera.min_depth, camera.max_depth)) < 0.01).mean() > 0.995
    assert abs(seen.rgb[0].astype(int) - rgb).mean() < 1


@both_tasks
def test_every_recorded_frame_is_drawn_again(opened, sim, recorded_scene, task):
    simulator = opened(sim, recorded_scene, task)
    arrays, starts = recording(recorded_scene, task)
    for frame in zip(starts, arrays["frame_rgb"], arrays["frame_depth_mm"], strict=False):
        assert_shows(simulator, *frame)
    if task == "rxr-ce":
        tilted = [simulator.step(starts[0], look)[0] for look in (Action.LOOK_UP, Action.LOOK_DOWN)]
        for frame in zip(tilted, arrays["tilt_rgb"], arrays["tilt_depth_mm"], strict=True):
            assert_shows(simulator, *frame)


@both_tasks
def test_recorded_walks_are_walked_again(opened, sim, recorded_scene, task):
    """Walks without sliding are chaotic, so each of their steps begins where Habitat's did."""
    simulator = opened(sim, recorded_scene, task)
    arrays, starts = recording(recorded_scene, task)
    ends, collisions = [], []
    for pose, actions, positions in zip(
        starts, arrays["walk_actions"], arrays["walk_positions"], strict=True
    ):
        for action, position in zip(actions, positions, strict=True):
            pose, collided = simulator.step(pose, Action(action))
            ends.append(pose.position)
            collisions.append(collided)
            if not simulator.settings.sliding:
                pose = replace(pose, position=position.astype(float))
    errors = np.linalg.norm(np.reshape(ends, (len(starts), -1, 3)) - arrays["walk_positions"], axis=2)
    agreed = np.reshape(collisions, errors.shape) == arrays["walk_collided"]
    if simulator.settings.sliding:
        assert ((errors[:, -1] < 0.01) & agreed.all(axis=1)).mean() >= 0.95
    else:
        assert ((errors < 0.001) & agreed)[arrays["walk_actions"] == Action.MOVE_FORWARD].mean() >= 0.995


@both_tasks
def test_view_k_of_a_panorama_looks_30k_degrees_to_the_left(opened, sim, stairhouse, task):
    simulator = opened(sim, stairhouse, task, "panoramic")
    pose = recording(stairhouse, task)[1][0]
    seen = simulator.observe(pose, Sensing.RGBD)
    assert (seen.rgb.shape, seen.rgb.dtype) == ((12, 224, 224, 3), np.uint8)
    assert (seen.depth.shape, seen.depth.dtype) == ((12, 256, 256), np.float32)
    turned = simulator.observe(replace(pose, heading=pose.heading + VIEW_HEADINGS[1]), Sensing.RGBD)
    assert abs(np.roll(turned.rgb, 1, axis=0).astype(int) - seen.rgb).mean() < 0.1
    assert abs(np.roll(turned.depth, 1, axis=0) - seen.depth).mean() < 1e-4
    assert abs(turned.depth - seen.depth).mean() > 0.01


def test_only_what_is_asked_for_is_rendered_and_images_are_the_callers_to_keep(opened, sim, stairhouse):
    simulator = opened(sim, stairhouse)
    here, there = recording(stairhouse, "r2r-ce")[1][:2]
    blind = simulator.observe(here, Sensing.NOTHING, collided=True)
    assert (blind.pose, blind.collided, blind.rgb, blind.depth) == (here, True, None, None)
    depth, both = simulator.observe(here, Sensing.DEPTH), simulator.observe(here, Sensing.RGBD)
    assert depth.rgb is None
    rgb = both.rgb.copy()
    assert not np.array_equal(simulator.observe(there, Sensing.RGBD).depth, depth.depth)
    assert np.array_equal(both.depth, depth.depth) and np.array_equal(both.rgb, rgb)


def test_turns_and_stop_leave_the_body_where_it_is(opened, sim, stairhouse):
    simulator = opened(sim, stairhouse)
    start = Pose(np.array([1.0, 2, 3]), 3.1)
    for action, left in ((Action.STOP, 0), (Action.TURN_LEFT, 15), (Action.TURN_RIGHT, -15)):
        pose, collided = simulator.step(start, action)
        assert pose.position.tolist() == [1, 2, 3] and not collided
        assert pose.heading == pytest.approx(wrap(3.1 + math.radians(left)))
    with pytest.raises(UserError, match=r"r2r-ce .* no action .*LOOK_UP"):
        simulator.step(start, Action.LOOK_UP)


def test_simulators_live_side_by_side_and_outlive_each_other(opened, sim, stairhouse):
    arrays, starts = recording(stairhouse, "r2r-ce")
    simulators = [opened(name, stairhouse) for name in (sim, "embedded", sim, "embedded")]
    while simulators:
        for simulator in simulators:
            assert_shows(simulator, starts[0], arrays["frame_rgb"][0], arrays["frame_depth_mm"][0])
        simulators.pop(0).close()


def test_a_bad_scene_is_an_error_and_the_simulator_goes_on(opened, sim, stairhouse, tmp_path):
    arrays, starts = recording(stairhouse, "r2r-ce")
    simulator = opened(sim, stairhouse)
    with pytest.raises(MissingDataError, match=r"cut\.glb"):
        simulator.load(tmp_path / "cut.glb")
    (tmp_path / "cut.glb").write_bytes(stairhouse.read_bytes()[:50_000])
    (tmp_path / "cut.navmesh").symlink_to(stairhouse.with_suffix(".navmesh"))
    with pytest.raises(BadFileError, match=r"cut.glb is damaged: it ends after 50000"):
        simulator.load(tmp_path / "cut.glb")
        simulator.observe(starts[0], Sensing.DEPTH)
    simulator.load(stairhouse)
    assert_shows(simulator, starts[0], arrays["frame_rgb"][0], arrays["frame_depth_mm"][0])


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_users_own_scan_is_walked_and_drawn(opened, sim, gltf, up):
    """A floor, and 8 m ahead a row of squares that each use another part of glTF."""
    red, green, blue, white = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]
    quarters = np.uint8([[red, green], [blue, white]]).repeat(8, axis=0).repeat(8, axis=1)

    def textured(factor=(1, 1, 1, 1), pixels=quarters, sampler=None, **use):
        use["index"] = gltf.texture(pixels, **sampler or {})
        return gltf.material(baseColorTexture=use, baseColorFactor=factor)

    def moved(**transform):
        return {"KHR_texture_transform": transform}

    orange = gltf.array([[255, 128, 0, 255]] * 4, "u1", normalized=True)
    floats = gltf.array([[0.2, 0.4, 0.6]] * 4)
    dimmed = textured((0.4, 1, 1, 1), extensions=moved(offset=[0.5, 0.5]))
    squares = [  # each with the colour of its top left quarter
        (gltf.square(gltf.material(baseColorFactor=[0.2, 0.4, 0.8, 1])), [51, 102, 204]),
        (gltf.square(COLOR_0=floats, corners=(0, 1, 3, 2), mode=5), [51, 102, 153]),
        (gltf.square(textured(), corners=(0, 1, 2, 3), mode=6), red),
        (gltf.square(dimmed, COLOR_0=orange), [102, 128, 0]),
        (gltf.square(textured(extensions=moved(rotation=math.pi / 2))), blue),
        (gltf.square(textured(sampler={"wrapS": 33071}, extensions=moved(offset=[1, 0]))), green),
        (gltf.square(textured(pixels=np.full((4, 4), 77, np.uint8))), [77, 77, 77]),
    ]
    gltf["extensionsUsed"] = ["KHR_texture_transform"]
    row = [
        gltf.add("nodes", mesh=mesh, translation=[k - 3, 0, 0], scale=[0.5, 0.5, 1])
        for k, (mesh, _) in enumerate(squares)
    ]
    # Mirrored, it still faces the camera; turned round, it is culled and hides nothing.
    row.append(gltf.add("nodes", mesh=squares[2][0], translation=[0, 1, 0], scale=[-0.5, 0.5, 1]))
    row.append(gltf.add("nodes", mesh=squares[0][0], translation=[0, 0, 1], rotation=[0, 1, 0, 0]))
    wall = gltf.add("nodes", children=row, matrix=[2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 1.25, -8, 1])
    floor = gltf.add("nodes", mesh=gltf.square(), rotation=[-(0.5**0.5), 0, 0, 0.5**0.5], scale=[3, 3, 1])
    gltf.place(children=[wall, floor], rotation=[0, 0, 0, 1] if up == "y" else [0.5**0.5, 0, 0, 0.5**0.5])

    simulator = opened(sim, gltf.save(), up=up)
    seen = simulator.observe(Pose(np.zeros(3), 0), Sensing.RGBD)
    for k, (_, colour) in enumerate(squares):
        assert seen.rgb[0, 105, 21 + 28 * k].tolist() == pytest.approx(colour, abs=1), k
    assert seen.rgb[0, 77, 105].tolist() == green
    assert seen.depth[0, 128, 128] == pytest.approx(0.8, abs=1e-3)
    assert seen.depth[0, 0, 0] == 0 and not seen.rgb[0, 0, 0].any()
    pose = Pose(simulator.navmesh.snap([0, 0, 0]), 0)
    for _ in range(14):
        pose, collided = simulator.step(pose, Action.MOVE_FORWARD)
    assert collided and -3 < pose.position[2] < -2.7


def test_a_mesh_without_a_material_shows_its_vertex_colours(opened, sim, gltf):
    mesh = gltf.square(COLOR_0=gltf.array([[1, 0.4, 0]] * 4))
    del gltf["meshes"][mesh]["primitives"][0]["material"]
    gltf.place(mesh=mesh, scale=[3, 3, 1])
    seen = opened(sim, gltf.save()).observe(Pose(np.zeros(3), 0, -math.pi / 2), Sensing.RGBD)
    red, green, blue = seen.rgb.mean(axis=(0, 1, 2))
    assert red > green + 20 > blue + 40


def test_generated_houses_look_the_same_in_both(with_habitat, opened, houses):
    scene = min(houses.rglob("*.glb"))
    ours, theirs = (opened(name, scene, rig="panoramic") for name in ("embedded", "habitat"))
    for point in ours.navmesh.random_points(np.random.default_rng(0), 3):
        seen, truth = (each.observe(Pose(point, 0.3), Sensing.RGBD) for each in (ours, theirs))
        assert abs(seen.rgb.astype(int) - truth.rgb).mean() < 1
        assert (abs(seen.depth - truth.depth) < 0.001).mean() > 0.995
