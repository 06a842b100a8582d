import math
from pathlib import Path

import numpy as np
import pytest

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.files import read_json, write_json
from vlnce_lgk.geometry import Pose, forward, heading_of, horizontal_length
from vlnce_lgk.houses.boxes import boxes_at
from vlnce_lgk.houses.plan import STOREY
from vlnce_lgk.houses.truth import load_house, scene_path
from vlnce_lgk.navmesh.locate import navmesh_beside
from vlnce_lgk.scene import load_geometry
from vlnce_lgk.sim.render import Renderer
from vlnce_lgk.tasks.settings import Camera, task_settings

SAMPLE = Path(__file__).parents[1] / "data" / "house_v1"


def drawn_on(renderer, house, pose, camera):
    """Which piece's box (P, H, W) each pixel of a rendered view lies in."""
    depth = renderer.depth([pose], camera)[0]
    focal = camera.width / 2 / math.tan(camera.hfov / 2)
    rows, columns = np.indices(depth.shape)[..., None] + 0.5
    ahead = math.cos(pose.tilt) * forward(pose.heading) + (0, math.sin(pose.tilt), 0)
    right = forward(pose.heading - math.pi / 2)
    across = (columns - camera.width / 2) * right + (rows - camera.height / 2) * np.cross(ahead, right)
    points = house.along_walls(pose.position + (0, 1.25, 0) + depth[..., None] * (ahead + across / focal))
    boxes = np.array([piece.box for piece in house.furniture])[:, :, None, None]
    inside = ((boxes[:, 0] - 0.003 < points) & (points < boxes[:, 1] + 0.003)).all(-1)
    on_a_floor = np.isclose(points[..., 1, None], [0, STOREY], atol=0.005).any(-1)
    return inside & ~on_a_floor


def test_the_three_layouts_are_light_and_well_furnished(layouts, surveys):
    storeys = [max(room.storey for room in survey.house.rooms) for survey in surveys.values()]
    assert sorted(storeys) == [0, 0, 1]
    for scan, survey in surveys.items():
        assert len(load_geometry(scene_path(layouts, scan))[1]) < 25_000
        assert len({piece.kind for piece in survey.house.furniture}) >= 20


@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce"])
def test_both_bodies_walk_straight_along_every_edge(layouts, surveys, task):
    settings = task_settings(task)
    for scan, survey in surveys.items():
        navmesh = navmesh_beside(scene_path(layouts, scan), settings.height, settings.radius)
        assert np.isfinite(survey.graph.distances).all()
        for start, neighbours in enumerate(survey.graph.neighbours):
            for end in neighbours:
                position = navmesh.snap(survey.positions[start])
                for target in np.linspace(position, survey.positions[end], 12)[1:]:
                    position = navmesh.step(position, target, sliding=False)
                assert np.linalg.norm(position - survey.positions[end]) < 0.25


def test_nodes_are_spaced_and_cameras_stand_above_them(surveys):
    for survey in surveys.values():
        assert survey.graph.positions - survey.positions == pytest.approx(
            np.tile([0, 1.25, 0], (len(survey.positions), 1)), abs=1e-3
        )
        nearest = np.sort(survey.graph.distances)[:, 1]
        assert nearest.min() >= 1.5 and np.median(nearest) <= 2.5


def test_a_house_is_closed_on_all_sides(layouts, surveys):
    camera = Camera(32, 32, math.pi / 2, 1.25)
    ways = [(quarter * math.pi / 2, 0) for quarter in range(4)] + [(0, 1.5), (0, -1.5)]
    for scan, survey in surveys.items():
        with Renderer(scene_path(layouts, scan), "z") as renderer:
            depth = renderer.depth([Pose(at, *way) for at in survey.positions[::3] for way in ways], camera)
        assert (depth == 0).mean() < 1e-4


def test_landmarks_said_to_be_in_sight_are_drawn(layouts, surveys):
    camera, shown = Camera(64, 64, math.pi / 2, 1.25), []
    for scan, survey in surveys.items():
        with Renderer(scene_path(layouts, scan), "z") as renderer:
            for node in range(0, len(survey.positions), 6):
                for piece in survey.sees[node]:
                    at = survey.positions[node]
                    pose = Pose(at, float(heading_of(survey.centres[piece] - at)))
                    shown.append(drawn_on(renderer, survey.house, pose, camera)[piece].sum())
    assert len(shown) > 100
    assert min(shown) > 0


def test_reverie_boxes_frame_what_is_drawn(layouts, surveys):
    camera = Camera(80, 60, 2 * math.atan(4 / 3 * math.tan(math.pi / 6)), 1.25)
    scan, survey = next(iter(surveys.items()))
    checked = 0
    with Renderer(scene_path(layouts, scan), "z") as renderer:
        for node in survey.inner_nodes[::3]:
            for piece, box in boxes_at(survey, node).items():
                assert horizontal_length(survey.centres[int(piece)] - survey.positions[node]) <= 3
                best = np.argmax([w * h for _, _, w, h in box["bbox2d"]])
                row, column = divmod(box["visible_pos"][best], 12)
                pose = Pose(survey.positions[node], -column * math.pi / 6, (row - 1) * math.pi / 6)
                drawn = drawn_on(renderer, survey.house, pose, camera)[int(piece)]
                x, y, w, h = np.array(box["bbox2d"][best]) // 8
                assert drawn[y : y + h + 2, x : x + w + 2].sum() == drawn.sum() > 0
                checked += 1
    assert checked > 20


def test_the_first_format_of_the_truth_still_opens():
    house = load_house(SAMPLE, "tiny")
    assert house.nodes[0].sees == {0: 1.0}
    assert house.in_world(np.mean(house.furniture[0].box, axis=0)) == pytest.approx([-1, 0.5, -2], abs=1e-4)


def test_an_unknown_format_is_refused(tmp_path):
    content = read_json(scene_path(SAMPLE, "tiny").with_suffix(".house.json"))
    write_json(scene_path(tmp_path, "tiny").with_suffix(".house.json"), content | {"format": 2})
    with pytest.raises(BadFileError, match=r"tiny\.house\.json.*format"):
        load_house(tmp_path, "tiny")
