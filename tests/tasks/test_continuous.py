import copy
import gzip
import json
import math

import pytest

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.tasks.continuous import load_episodes, require_scenes

EPISODES = [
    {
        "episode_id": number,
        "scene_id": "mp3d/house/house.glb",
        "start_position": [number, 0.5, 2.0],
        "start_rotation": [0, math.sin(0.5), 0, math.cos(0.5)],
        "goals": [{"position": [5.0, 0.5, 2.0], "radius": 3.0}],
        "reference_path": [[number, 0.5, 2.0], [5.0, 0.5, 2.0]],
        "instruction": {"instruction_text": "Stop at the café."},
    }
    for number in (1, 2)
]
TRUTH = {str(each["episode_id"]): {"locations": each["reference_path"]} for each in EPISODES}
NEWEST = "R2R_VLNCE_v1-3_preprocessed"


def save(root, episodes=EPISODES, folder=NEWEST, name="val.json.gz", truth=TRUTH, encode=str.encode):
    split = root / "datasets" / folder / "val"
    split.mkdir(parents=True, exist_ok=True)
    for file, content in ((name, {"episodes": episodes}), ("val_gt.json.gz", truth)):
        if content is not None:
            data = encode(json.dumps(content, indent=1, ensure_ascii=False))
            (split / file).write_bytes(gzip.compress(data) if file.endswith(".gz") else data)
    return root


def changed(**fields):
    return [EPISODES[0], EPISODES[1] | fields]


def test_an_episode_is_read(tmp_path):
    dataset = load_episodes("r2r-ce", save(tmp_path), "val")
    episode = dataset.episodes[1]
    assert (episode.id, episode.instruction.text, dataset.version) == ("2", "Stop at the café.", NEWEST)
    assert episode.scene == tmp_path / "scene_datasets/mp3d/house/house.glb"
    assert episode.start.heading == pytest.approx(1.0)
    assert episode.locations.tolist() == [[2, 0.5, 2], [5, 0.5, 2]]


@pytest.mark.parametrize(
    "how",
    [
        {"name": "val.json"},
        {"encode": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")},
        {"episodes": EPISODES[::-1]},
        {"episodes": changed(episode_id="2", comment="extra")},
        {"episodes": changed(episode_id=2.0)},
        {"episodes": changed(scene_id="data/scene_datasets/mp3d/house/house.glb")},
        {"episodes": changed(start_rotation=[-value for value in EPISODES[1]["start_rotation"]])},
    ],
)
def test_files_as_people_have_them_mean_the_same(tmp_path, how):
    clean = load_episodes("r2r-ce", save(tmp_path / "clean"), "val")
    (link := tmp_path / "mes données [1]").symlink_to(save(tmp_path / "other", **how))
    other = load_episodes("r2r-ce", link, "val")
    assert other.hash == clean.hash
    assert {episode.scene for episode in other.episodes} == {link / "scene_datasets/mp3d/house/house.glb"}


def test_the_hash_covers_the_episodes_and_their_gt(tmp_path):
    truth = copy.deepcopy(TRUTH)
    truth["2"]["locations"][0][0] += 0.001
    ways = [{}, {"truth": truth}, {"episodes": changed(instruction={"instruction_text": "Go."})}]
    assert len({load_episodes("r2r-ce", save(tmp_path, **how), "val").hash for how in ways}) == 3


def test_the_newest_version_is_the_default_and_etpnavs_folder_borrows_its_gt(tmp_path):
    renamed = "R2R_VLNCE_v1-2_preprocessed_BERTidx"
    save(tmp_path, folder=renamed, name="val_bertidx.json.gz", truth=None)
    assert load_episodes("r2r-ce", tmp_path, "val").version == renamed
    save(tmp_path)
    assert load_episodes("r2r-ce", tmp_path, "val").version == NEWEST
    assert load_episodes("r2r-ce", tmp_path, "val", "v1-2").episodes[0].locations is None
    save(tmp_path, folder="R2R_VLNCE_v1-2_preprocessed")
    assert load_episodes("r2r-ce", tmp_path, "val", "v1-2").version == "R2R_VLNCE_v1-2_preprocessed"
    assert load_episodes("r2r-ce", tmp_path, "val", renamed).episodes[0].locations is not None


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"episodes": changed(start_position=[0, math.nan, 0])}, "val.json.gz, episode 2, at start_position"),
        ({"episodes": changed(start_position=[0, 0])}, "episode 2, at start_position"),
        ({"episodes": changed(start_rotation=[0, 0, 0, 0])}, "episode 2: start_rotation"),
        ({"episodes": changed(goals=[])}, "episode 2: it has no goal"),
        ({"episodes": changed(episode_id="1")}, "repeats episode 1"),
        ({"episodes": []}, "holds no episodes"),
        ({"episodes": None}, "is not an r2r-ce split"),
        ({"truth": {"1": TRUTH["1"]}}, "val_gt.json.gz lacks episode 2"),
        ({"encode": lambda text: text[:-20].encode()}, "not whole, valid JSON"),
    ],
)
def test_a_bad_file_is_named_with_its_episode_and_cause(tmp_path, how, message):
    with pytest.raises(BadFileError, match=message):
        load_episodes("r2r-ce", save(tmp_path, **how), "val")


def test_a_missing_split_names_those_that_exist(tmp_path):
    with pytest.raises(MissingDataError, match=f"no r2r-ce split 'train'.*{NEWEST}/val"):
        load_episodes("r2r-ce", save(tmp_path), "train")


@pytest.mark.parametrize(
    ("split", "version", "count", "scenes"),
    [
        ("train", None, 10819, 61),
        ("val_unseen", None, 1839, 11),
        ("val_unseen", "v1-2", 1839, 11),
        ("test", None, 3408, 18),
    ],
)
def test_the_real_splits_load_and_ask_for_their_scenes(reference, split, version, count, scenes):
    dataset = load_episodes("r2r-ce", reference / "field_data", split, version)
    assert (len(dataset.episodes), dataset.has_goals) == (count, split != "test")
    assert (version or "v1-3") in dataset.version
    with pytest.raises(MissingDataError, match=f"(?s){scenes} of {scenes} scenes.*datasets/mp3d.*licence"):
        require_scenes(dataset.episodes)
