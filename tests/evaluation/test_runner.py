import json
import shutil
from pathlib import Path

import pytest

from vlnce_lgk.agents.base import Agent
from vlnce_lgk.evaluation.folder import RunFolder
from vlnce_lgk.files import exclusive, read_json, write_json
from vlnce_lgk.sim.base import Action, Sensing
from vlnce_lgk.tasks.continuous import load_episodes
from vlnce_lgk.tasks.metrics import METRICS
from vlnce_lgk.tasks.submission import submission_name

SPLIT = "datasets/R2R_VLNCE_v1-3_preprocessed/val/val.json.gz"


class Witness(Agent):
    """Logs what it is shown, and stops."""

    def reset(self, instruction, seed=0):
        self.notes = {
            "truncated": "door 1." in instruction.text,
            "language_mismatch": "hi" in instruction.language,
        }

    def act(self, observation):
        self.decisions = [{"rgb": int(observation.rgb.max()), "depth": float(observation.depth.max())}]
        return Action.STOP


class Spinner(Agent):
    rig = "panoramic"
    sensing = Sensing.NOTHING

    def reset(self, instruction, seed=0):
        pass

    def act(self, observation):
        return Action.TURN_LEFT


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.path.rglob("*.json*")}


@pytest.fixture
def root_copy(small_root, tmp_path):
    return shutil.copytree(small_root, tmp_path / "root")


def test_a_run_records_what_made_it(run, small_root):
    folder = run("eval", agent="oracle", limit=2, seed=5)
    metrics, (row, _) = folder.metrics(), folder.rows()
    assert (metrics["episodes"], metrics["sr"], metrics["seed"], metrics["rig"]) == (2, 1, 5, "panoramic")
    assert (metrics["protocol"]["name"], metrics["simulator"]["name"]) == ("official", "embedded")
    assert metrics["dataset"]["hash"] == load_episodes("r2r-ce", small_root, "val").hash
    assert metrics["intervals"]["sr"][0] < 0.5
    trace, states = (
        folder.trace(row["episode_id"]),
        read_json(folder.path / "predictions.json")[row["episode_id"]],
    )
    assert len(states) == len(trace["positions"]) == row["steps"] + 1
    assert [state["stop"] for state in states] == [False] * row["steps"] + [True]
    assert len(trace["decisions"]) == row["decisions"] > 0


@pytest.mark.parametrize("task", ["r2r-ce", "rxr-ce", "r2r", "reverie"])
def test_a_test_split_gives_a_valid_submission_and_no_metrics(run, refusal, task):
    played = run("eval", task=task, split="test")
    scored = run("score", played.path / submission_name(task), task=task, split="test", out="scored")
    for folder in (played, scored):
        assert not any(result.keys() & METRICS for result in (folder.metrics(), *folder.rows()))
        assert (folder.path / "report.html").is_file()
    assert "oracle needs goals" in refusal("eval", task=task, split="test", agent="oracle")


def test_randomness_depends_on_the_seed_and_the_episode_alone(run):
    rows = run("eval").rows()
    assert len({row["steps"] for row in rows}) > 6
    assert all(row in rows for row in run("eval", limit=5, batch=1, out="few").rows())
    assert run("eval", seed=1, out="other").rows() != rows


def test_rxr_is_broken_down_by_language_and_labels_a_panoramic_rig(run):
    played = run("eval", task="rxr-ce", agent=f"{__name__}:Spinner")
    metrics, file = played.metrics(), played.path / "predictions.jsonl"
    assert {name: part["episodes"] for name, part in metrics["by_language"].items()} == {
        "en-US": 6,
        "hi-IN": 6,
    }
    assert any("panoramic" in note for note in metrics["notes"])
    assert (metrics["sr"], metrics["counts"]["timeout"], played.rows()[0]["steps"]) == (0, 12, 500)
    assert metrics["osr"] > 0 == run("score", file, task="rxr-ce", out="scored").metrics()["sr"]
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    assert [(line["instruction_id"], len(line["path"])) for line in lines] == [
        (id, 1) for id in range(89, 101)
    ]


def test_ablations_reach_the_agent_and_the_results(run):
    agent = f"{__name__}:Witness"
    plain = run("eval", agent=agent)
    assert (plain.metrics()["counts"]["truncated"], plain.metrics()["counts"]["language_mismatch"]) == (1, 6)

    blank = run("eval", agent=agent, ablate="blank-images", out="blank")
    seen = plain.trace("1")["decisions"][0]
    assert seen["rgb"] > 0
    assert blank.trace("1")["decisions"] == [seen | {"rgb": 0}]

    shuffled = run("eval", agent=agent, ablate="shuffled-instructions", out="shuffled")
    authors = {plain.trace(row["episode_id"])["instruction"]: row for row in plain.rows()}
    for row in shuffled.rows():
        author = authors.pop(shuffled.trace(row["episode_id"])["instruction"])
        assert author["route"] != row["route"] and author["language"] == row["language"]
    assert shuffled.metrics()["notes"][0] == "This is an ablation: shuffled-instructions."


def test_generated_houses_and_approximate_navmeshes_are_labelled(run, root_copy):
    write_json(root_copy / "houses.json", {})
    (root_copy / "scene_datasets/mp3d/east/east.navmesh").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vlnce_lgk.sim.navmeshes.habitat_installed", lambda: False)
        notes = " ".join(run("eval", data=root_copy).metrics()["notes"])
    assert "not R2R-CE scores" in notes and "6 of 12 episodes used an approximate navmesh" in notes


def test_an_unreachable_goal_is_counted_and_stays_in_the_rates(run, root_copy):
    content = read_json(root_copy / SPLIT)
    content["episodes"][0]["goals"] = [{"position": [500, 0, 0]}]
    write_json(root_copy / SPLIT, content)
    folder = run("eval", data=root_copy)
    metrics, rows = folder.metrics(), folder.rows()
    assert (metrics["episodes"], metrics["counts"]["unreachable"], rows[0]["ne"]) == (12, 1, None)
    assert metrics["ne"] == pytest.approx(sum(row["ne"] for row in rows[1:]) / 11)
    assert metrics["osr"] == pytest.approx(sum(row["osr"] for row in rows) / 12)


def test_bad_scenes_and_starts_are_found_before_the_run(refusal, root_copy, tmp_path):
    scene = root_copy / "scene_datasets/mp3d/west/west.glb"
    scene.write_bytes(scene.read_bytes()[:5000])
    assert "west.glb is damaged" in refusal("eval", data=root_copy)
    content = read_json(root_copy / SPLIT)
    content["episodes"][4]["start_position"][0] += 100
    write_json(root_copy / SPLIT, content)
    assert "Episode 5 starts at" in refusal("eval", data=root_copy)
    scene.unlink()
    assert "1 of 2 scenes are missing: west" in refusal("eval", data=root_copy)
    assert not (tmp_path / "run").exists()


def test_a_run_resumes_from_a_half_written_line_and_a_lost_trace(run):
    folder = run("eval")
    whole = files_of(folder)
    lines = whole["episodes.jsonl"].splitlines(keepends=True)
    (folder.path / "episodes.jsonl").write_bytes(b"".join(lines[:5]) + lines[5][:40])
    (folder.path / "trajectories/2.json.gz").write_bytes(b"")
    (folder.path / "trajectories/.partial-1234-6.json.gz").write_bytes(b"")
    kept = (folder.path / "trajectories/1.json.gz").stat().st_ino
    assert files_of(run("eval")) == whole
    assert (folder.path / "trajectories/1.json.gz").stat().st_ino == kept


def test_a_full_disk_keeps_what_was_finished(run, refusal, tmp_path, monkeypatch):
    whole, keep_trace = run("eval", out="whole").rows(), RunFolder.keep_trace

    def filling(folder, episode_id, trace):
        if len(folder.rows()) == 4:
            Path("/dev/full").write_text("trace")
        keep_trace(folder, episode_id, trace)

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "keep_trace", filling)
        assert "No space left" in refusal("eval")
    assert len(RunFolder(tmp_path / "run").rows()) == 4
    assert not (tmp_path / "run/metrics.json").exists()
    assert run("eval").rows() == whole


def test_a_folder_with_another_run_is_refused_and_left_alone(run, refusal, root_copy, tmp_path):
    folder = run("eval")
    before = files_of(folder)
    for change in ({"seed": 1}, {"agent": "handcrafted"}, {"limit": 3}, {"protocol": "etpnav"}):
        assert "holds a different run" in refusal("eval", **change)
    assert "holds a different run" in refusal("score", folder.path / "predictions.json")
    with exclusive(folder.path):
        assert "Another run is writing" in refusal("eval")
    assert files_of(folder) == before
    assert run("eval", data=root_copy, batch=2).metrics()["episodes"] == 12

    write_json(tmp_path / "theirs/predictions.json", {})
    assert "predictions.json of a different run" in refusal("eval", out="theirs")


def test_a_run_does_not_go_on_with_a_replaced_scene_or_navmesh(run, refusal, root_copy, houses):
    run("eval", data=root_copy, limit=2)
    east = root_copy / "scene_datasets/mp3d/east"
    (east / "east.rxr.navmesh").unlink()  # another body's
    run("eval", data=root_copy, limit=2)
    (east / "east.navmesh").rename(east / "aside")
    assert "inputs.scenes" in refusal("eval", data=root_copy, limit=2)
    (east / "aside").rename(east / "east.navmesh")
    shutil.copy(next(houses.rglob("*.glb")), east / "east.glb")
    assert "inputs.scenes" in refusal("eval", data=root_copy, limit=2)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("connectivity/hall_connectivity.json", "8.0", "9.0"),
        ("datasets/REVERIE/BBoxes.json", "hall_d", "hall_c"),
    ],
)
def test_a_run_does_not_go_on_with_a_changed_graph_or_boxes(run, refusal, root_copy, file, old, new):
    run("eval", data=root_copy, task="reverie")
    (root_copy / file).write_text((root_copy / file).read_text().replace(old, new))
    assert "inputs.scenes" in refusal("eval", data=root_copy, task="reverie")


@pytest.mark.parametrize(("module", "edited"), [("lone", "lone.py"), ("kit.agent", "kit/helpers.py")])
def test_an_edited_agent_is_not_given_its_earlier_results(
    run, refusal, tmp_path, monkeypatch, module, edited
):
    (tmp_path / "kit").mkdir()
    for name in ("lone.py", "kit/agent.py", "kit/helpers.py"):
        (tmp_path / name).write_text(f"from {__name__} import Witness\nclass Mine(Witness): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    for _ in range(2):
        run("eval", agent=f"{module}:Mine", limit=1)
    (tmp_path / edited).write_text((tmp_path / edited).read_text() + "PATIENCE = 2\n")
    assert "inputs.agent_source" in refusal("eval", agent=f"{module}:Mine", limit=1)


def test_a_run_that_recorded_no_inputs_goes_on(run):
    folder = run("eval", limit=2)
    rows, record = folder.rows(), folder.record()
    del record["inputs"]
    write_json(folder.path / "run.json", record)
    folder.rewrite(rows[:1])
    assert run("eval", limit=2).rows() == rows


def test_a_result_of_format_1_still_opens():
    folder = RunFolder(Path(__file__).parents[1] / "data/result-1")
    (row, _) = folder.rows()
    assert folder.metrics()["tl"] == pytest.approx(sum(each["tl"] for each in folder.rows()) / 2)
    assert len(folder.trace(row["episode_id"])["actions"]) == row["steps"]
