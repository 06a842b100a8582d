import gzip
import json
import shutil
import subprocess
import sys

import pytest

from vlnce_lgk.files import read_json, write_json
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.metrics import METRICS
from vlnce_lgk.tasks.submission import submission_name


@pytest.mark.parametrize(
    ("task", "data", "submission", "expected"),
    [
        ("r2r-ce", "habitat_reference", "r2r-ce.predictions.json", "r2r-ce.expected.json"),
        ("rxr-ce", "habitat_reference", "rxr-ce.predictions.json", "rxr-ce.expected.json"),
        ("r2r", "field_data", "r2r_val_unseen_submission.json", "r2r_val_unseen_expected.json"),
        ("reverie", "field_data", "reverie_val_unseen_submission.json", "reverie_val_unseen_expected.json"),
    ],
)
def test_recorded_runs_score_as_the_official_code_did(run, reference, task, data, submission, expected):
    root = reference / data
    rows = run("score", root / "runs" / submission, task=task, data=root, split="val_unseen").rows()
    recorded = read_json(root / "runs" / expected)
    recorded = recorded.get("episodes") or recorded["per_instruction"]
    assert {row["episode_id"] for row in rows} == recorded.keys()
    for row in rows:
        for name in recorded[row["episode_id"]].keys() & METRICS:
            allowed = 0.01 if name == "ne" and task.endswith("-ce") else 1e-6
            assert abs(row[name] - recorded[row["episode_id"]][name]) <= allowed, (row["episode_id"], name)


@pytest.mark.parametrize(
    ("task", "agent", "protocol"),
    [
        ("r2r-ce", "random", "official"),
        ("r2r-ce", "handcrafted", "etpnav"),
        ("rxr-ce", "random", "official"),
        ("r2r", "random", "official"),
        ("reverie", "oracle", "official"),
    ],
)
def test_scoring_evals_predictions_gives_evals_metrics(run, task, agent, protocol):
    played = run("eval", task=task, agent=agent, protocol=protocol)
    scored = run("score", played.path / submission_name(task), task=task, protocol=protocol, out="scored")
    assert all(
        ours.items() <= theirs.items() for ours, theirs in zip(scored.rows(), played.rows(), strict=True)
    )
    assert scored.metrics()["tl"] == played.metrics()["tl"] > 0
    assert scored.metrics()["intervals"] == played.metrics()["intervals"]


@pytest.fixture
def standing(small_root):
    """A valid submission that stops where it starts."""
    return {
        episode.id: [
            {"position": episode.start.position.tolist(), "heading": 0, "stop": stop} for stop in (0, 1)
        ]
        for episode in load_episodes("r2r-ce", small_root, "val").episodes
    }


def moved(state, metres):
    return state | {"position": [state["position"][0] + metres, *state["position"][1:]]}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda walks: walks.pop("3"), "missing 1 of the 12 episodes: 3"),
        (lambda walks: walks.update({"99": walks["3"]}), "unknown episodes"),
        (lambda walks: walks.update({"3": walks["5"]}), "episode 3: wrong start"),
        (
            lambda walks: walks["3"].insert(1, moved(walks["3"][0], 0.8)),
            "episode 3: a jump of 0.80 m at step 1",
        ),
        (lambda walks: walks["3"].append(moved(walks["3"][0], 0.2)), "episode 3: it moves after STOP"),
        (lambda walks: walks["3"].append(moved(walks["3"][0], float("nan"))), "episode 3, at 2.position.0"),
        (lambda walks: walks["3"].clear(), "episode 3: list should have at least 1"),
    ],
)
def test_a_submission_is_checked_before_anything_is_written(refusal, standing, tmp_path, spoil, message):
    spoil(standing)
    (file := tmp_path / "mine.json").write_text(json.dumps(standing))
    assert message in refusal("score", file)
    assert not (tmp_path / "run").exists()


def test_a_repeated_key_is_found_although_json_would_hide_it(refusal, standing, tmp_path):
    (file := tmp_path / "mine.json").write_text(
        f'{{"3": {json.dumps(standing["3"])}, {json.dumps(standing)[1:]}'
    )
    assert "repeated episodes: 3" in refusal("score", file)


def test_partial_and_overlong_submissions_are_scored_and_labelled(run, standing, tmp_path):
    del standing["3"]
    standing["1"][:1] *= 501
    write_json(file := tmp_path / "mine.json.gz", standing)
    metrics = run("score", file, "--partial").metrics()
    assert (metrics["episodes"], metrics["counts"]["over_limit"]) == (11, 1)
    assert "11 of the split's 12" in metrics["notes"][0]


def test_rxr_lines_keep_a_timeout_and_are_read_as_windows_saves_them(run, refusal, small_root, tmp_path):
    episodes = load_episodes("rxr-ce", small_root, "val").episodes
    lines = [
        {"instruction_id": each.instruction_id, "path": [each.start.position.tolist()]} for each in episodes
    ]
    lines[0]["stop"] = False
    text = "".join(json.dumps(line) + "\r\n" for line in lines) + "\r\n"
    (file := tmp_path / "mine.jsonl.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    metrics = run("score", file, task="rxr-ce", language="en").metrics()
    assert (metrics["episodes"], metrics["counts"]["timeout"]) == (6, 1)
    file.write_text(text[:-10])
    assert "line 12 is not whole" in refusal("score", file, task="rxr-ce")


def on_graph(tmp_path, first):
    walks = {"1_8_0": first, "1_8_1": [["a"]], "2_9_0": [["e"]], "2_9_1": [["e"]]}
    write_json(
        file := tmp_path / "mine.json",
        [{"instr_id": id, "trajectory": walk, "pred_objid": "8"} for id, walk in walks.items()],
    )
    return file


def test_duets_layout_and_turns_on_the_spot_score_as_the_plain_path(run, tmp_path):
    layouts = {
        "duet": [["a"], ["b", "c", "d"]],
        "turning": [[name, k, 0] for k, name in enumerate("aabcccd")],
    }
    for name, walk in layouts.items():
        row = run("score", on_graph(tmp_path, walk), task="reverie", out=name).rows()[0]
        assert {metric: row[metric] for metric in METRICS} == dict.fromkeys(METRICS, 1) | {"ne": 0, "tl": 6}


def test_reverie_succeeds_by_sight_not_by_distance(run, tmp_path):
    row = run("score", on_graph(tmp_path, [list("abcde")]), task="reverie").rows()[0]
    assert (row["ne"], row["sr"], row["osr"], row["rgspl"]) == (2, 0, 1, 0.75)


@pytest.mark.parametrize(
    ("walk", "message"), [("bc", "wrong start"), ("ac", "no edge joins a and c"), ("ax", "x is no viewpoint")]
)
def test_moves_on_a_graph_are_checked(refusal, tmp_path, walk, message):
    assert f"episode 1_8_0: {message}" in refusal("score", on_graph(tmp_path, [list(walk)]), task="reverie")


def test_scoring_needs_no_mesh_renderer_or_network(words, refusal, small_root, standing, tmp_path):
    write_json(file := tmp_path / "mine.json", standing)
    root = shutil.copytree(small_root, tmp_path / "root", ignore=shutil.ignore_patterns("*.glb"))
    code = (
        "import sys; from vlnce_lgk.cli.main import main; "
        "assert main() == 0 and not {'moderngl', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, *words("score", file, data=root)], check=True)
    shutil.rmtree(root / "scene_datasets")
    assert "2 of 2 scenes are missing" in refusal("score", file, data=root)
