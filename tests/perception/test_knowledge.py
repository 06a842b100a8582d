import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.perception.build import build
from vlnce_lgk.perception.knowledge import KnowledgeBase


def unit(clip, texts):
    return normalize(torch.from_numpy(clip.encode_text(texts)))


def test_matching_takes_five_keys_and_the_closest_fact_of_each(tiny_base, tiny_clip, facts):
    keys = sorted(set(facts.values()) - {""})
    regions = torch.randn(2, 5, 32, generator=torch.Generator().manual_seed(0))
    matched = tiny_base.match(regions)
    assert matched.shape == (2, 5, 5)
    for region, ids in zip(regions.flatten(0, 1), matched.reshape(10, 5), strict=True):
        scores = dict(zip(facts, unit(tiny_clip, list(facts)) @ region, strict=True))
        best = [keys[k] for k in (unit(tiny_clip, keys) @ region).topk(5).indices]
        expected = [max((fact for fact in facts if facts[fact] == key), key=scores.get) for key in best]
        assert [tiny_base.text(fact) for fact in ids] == expected


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_shortlist_finds_what_exact_search_does(tiny_clip, tmp_path, dtype):
    keys = sorted(f"{a} {b}" for a in range(71) for b in range(71))  # the last block is not full
    base = build(keys, keys, tiny_clip, tmp_path)
    vectors = unit(tiny_clip, keys)
    queries = torch.randn(300, 32, generator=torch.Generator().manual_seed(0))
    queries[0] = vectors[-1]
    exact = (queries @ vectors.T).topk(5).indices
    found = base.search(queries, dtype)
    assert (found[:, :, None] == exact[:, None]).any(1).float().mean() >= 0.99
    assert base.key_text(found[0, 0]) == keys[-1]
    assert all(len(set(row)) == 5 for row in found.tolist())


def test_vectors_are_the_facts_own(tiny_base, tiny_clip, facts):
    ids = np.array([[3, 0], [25, 3]], np.int32)
    np.testing.assert_allclose(tiny_base.vectors(ids), unit(tiny_clip, list(facts)).numpy()[ids], atol=5e-4)


def test_the_sample_stands_for_the_base(tiny_base):
    everything = tiny_base.vectors(range(tiny_base.facts))
    np.testing.assert_allclose(tiny_base.sample().mean(0), everything.mean(0), atol=0.03)


def test_a_worker_gets_the_path_and_not_the_vectors(tiny_base):
    sent = pickle.dumps(tiny_base)
    assert len(sent) < 500
    assert pickle.loads(sent).fingerprint == tiny_base.fingerprint


def test_another_clip_is_refused(tiny_base):
    with pytest.raises(MismatchError, match="other/model"):
        KnowledgeBase(tiny_base.folder, "other/model")


@pytest.mark.parametrize(
    "name", ["fact_vectors.npy", "key_vectors.npy", "members.npy", "text.npy", "knowledge.json"]
)
def test_truncated_files_are_refused(tiny_base, tmp_path, name):
    shutil.copytree(tiny_base.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-5])
    with pytest.raises(BadFileError, match=tmp_path.name):
        KnowledgeBase(tmp_path)


def test_missing_and_later_bases_are_refused(tmp_path):
    with pytest.raises(MissingDataError, match="knowledge build"):
        KnowledgeBase(tmp_path)
    (tmp_path / "knowledge.json").write_text('{"format": 99}')
    with pytest.raises(BadFileError, match="format is 99"):
        KnowledgeBase(tmp_path)


def test_format_1_still_opens():
    base = KnowledgeBase(Path(__file__).parents[1] / "data" / "knowledge_v1")
    assert (base.facts, base.keys, base.text(1)) == (6, 5, "red sofa")
    assert sorted(base.match(torch.from_numpy(base.vectors([1])))[0]) == [1, 2, 3, 4, 5]
