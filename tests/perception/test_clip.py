import shutil

import numpy as np
import open_clip
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.nn.functional import cosine_similarity
from torchvision.transforms.functional import five_crop

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.perception.clip import WEIGHTS, Clip, five_crops
from vlnce_lgk.perception.prefix_trees import pack


@pytest.mark.parametrize("shape", [(480, 640), (56, 56), (33, 20)])
def test_images_match_open_clip_with_its_preprocessing(tiny_model, tiny_clip, pictures, shape):
    images = [Image.fromarray(picture).resize(shape[::-1]) for picture in pictures]
    prepare = open_clip.image_transform(56, is_train=False)
    expected = tiny_model[0].encode_image(torch.stack([prepare(image) for image in images]))
    torch.testing.assert_close(tiny_clip.encode_images(np.stack(images)), expected, atol=2e-3, rtol=0)


def test_text_matches_open_clip_at_77_tokens(tiny_model, tiny_clip):
    texts = ["red sofa", "red", "", "red sofa", "red sofa by a café", "long " * 200]
    texts += [f"lamp number {n}" for n in range(1500)]
    expected = tiny_model[0].encode_text(open_clip.tokenize(texts))
    np.testing.assert_allclose(tiny_clip.encode_text(texts), expected, atol=2e-5)


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=77).map(tuple), max_size=30))
def test_a_packed_sequence_sees_exactly_its_own_tokens(sequences):
    seen = {}
    for trees in pack(sequences, rows=2):
        for index, row, column in trees.ends:
            visible = trees.visible[row, column]
            assert trees.depths[row, visible].tolist() == list(range(visible.sum()))
            seen[index] = tuple(trees.tokens[row, visible])
    assert seen == dict(enumerate(sequences))


def test_region_tokens_leave_the_view_vector_alone(tiny_clip, pictures):
    with_regions = tiny_clip.encode_images(pictures, regions=True)
    assert with_regions.shape == (3, 6, 32)
    torch.testing.assert_close(with_regions[:, 0], tiny_clip.encode_images(pictures), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("corner", "region"), [((0, 0), 0), ((0, 40), 1), ((40, 0), 2), ((40, 40), 3)])
def test_a_change_in_a_corner_moves_that_corners_region_most(tiny_clip, corner, region):
    images = np.full((2, 56, 56, 3), 128, np.uint8)
    images[1, corner[0] : corner[0] + 16, corner[1] : corner[1] + 16] = (255, 0, 0)
    before, after = tiny_clip.encode_images(images, regions=True)[:, 1:]
    assert (after - before).norm(dim=1).argmax() == region


@pytest.mark.parametrize("shape", [(480, 640), (224, 224), (37, 51)])
def test_crops_are_torchvisions(shape):
    images = torch.randint(256, (2, *shape, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    expected = five_crop(images.permute(0, 3, 1, 2), [int(0.6 * side) for side in shape])
    assert torch.equal(five_crops(images), torch.stack(expected, 1).permute(0, 1, 3, 4, 2))


def test_bfloat16_stays_close(tiny_clip, pictures):
    fast = Clip(tiny_clip.name, precision="bfloat16")
    vectors = [clip.encode_images(pictures, regions=True) for clip in (fast, tiny_clip)]
    assert cosine_similarity(*vectors, dim=-1).min() > 0.999


def test_flipped_and_read_only_arrays(tiny_clip, pictures):
    flipped = pictures[:, ::-1]
    flipped.flags.writeable = False
    assert torch.equal(tiny_clip.encode_images(flipped), tiny_clip.encode_images(flipped.copy()))


def test_bad_models_are_named(tiny_clip, pictures, tmp_path):
    with pytest.raises(MissingDataError, match="not a folder"):
        Clip(str(tmp_path / "absent"))
    shutil.copytree(tiny_clip.name, tmp_path, dirs_exist_ok=True)
    (tmp_path / WEIGHTS).write_bytes((tmp_path / WEIGHTS).read_bytes()[:9000])
    with pytest.raises(BadFileError, match=WEIGHTS):
        Clip(str(tmp_path)).encode_images(pictures)
    (tmp_path / "open_clip_config.json").write_text('{"model_cfg": {}}')
    with pytest.raises(BadFileError, match="plain CLIP ViT"):
        Clip(str(tmp_path))
