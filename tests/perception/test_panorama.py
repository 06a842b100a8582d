import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity

from vlnce_lgk.geometry import VIEW_HEADINGS, Pose
from vlnce_lgk.perception.clip import Clip, five_crops
from vlnce_lgk.perception.config import INDOOR, PerceptionConfig
from vlnce_lgk.perception.indoor import indoor_facts
from vlnce_lgk.perception.panorama import Perception, open_knowledge


def test_crops_are_encoded_view_by_view(tiny_base, tiny_clip, pictures):
    perception = Perception(
        PerceptionConfig(tiny_base.clip, "crops", str(tiny_base.folder)), precision="float32"
    )
    percept = perception.see(pictures)
    crops = tiny_clip.encode_images(five_crops(torch.from_numpy(pictures))[2])
    np.testing.assert_array_equal(percept.fact_ids[2], tiny_base.match(crops))
    np.testing.assert_allclose(percept.views, tiny_clip.encode_images(pictures), atol=1e-5)


def test_without_matching_no_base_is_opened(tiny_clip, pictures):
    percept = Perception(PerceptionConfig(tiny_clip.name, knowledge="absent"), match=False).see(pictures)
    assert (percept.views.shape, percept.fact_ids) == ((3, 32), None)


def test_the_indoor_base_is_encoded_once(tiny_clip, monkeypatch):
    config = PerceptionConfig(tiny_clip.name, knowledge=INDOOR)
    first = open_knowledge(config)
    monkeypatch.delattr(Clip, "encode_text")
    assert open_knowledge(config).fingerprint == first.fingerprint
    assert first.facts == len(indoor_facts())


def test_the_indoor_base_names_all_generated_furniture():
    from vlnce_lgk.houses.furniture import KINDS

    facts = indoor_facts()
    assert (facts["red sofa"], facts["lamp on table"]) == ("sofa", "lamp table")
    assert set(KINDS) <= set(facts.values())


@pytest.fixture(scope="module")
def views(houses):
    from vlnce_lgk.perception.features import Contents, find_houses
    from vlnce_lgk.sim.render import Renderer

    house = find_houses(houses, (), objects=False)[0]
    poses = [
        Pose(centre - (0, 1.25, 0), turn)
        for centre in house.graph.positions[:2]
        for turn in VIEW_HEADINGS[::3]
    ]
    with Renderer(house.scene) as renderer:
        return renderer.rgbd(poses, Contents().camera)[0]


def test_real_clip_in_bfloat16_stays_close_to_float32(views):
    fast, plain = (Perception(PerceptionConfig(), precision=name) for name in ("bfloat16", "float32"))
    (views_a, regions_a), (views_b, regions_b) = fast.encode(views), plain.encode(views)
    assert cosine_similarity(views_a, views_b).min() > 0.999
    assert cosine_similarity(regions_a, regions_b, dim=-1).min() > 0.995
    found, expected = (plain.knowledge.match(regions) for regions in (regions_a, regions_b))
    assert (found[..., None] == expected[..., None, :]).any(-1).mean() > 0.9
