import shutil

import numpy as np
import pytest

from vlnce_lgk.cli.main import main
from vlnce_lgk.files import write_json
from vlnce_lgk.geometry import quaternion_from_heading
from vlnce_lgk.navmesh.mesh import NavMesh

LANGUAGES = ("en-US", "hi-IN")


@pytest.fixture(scope="session")
def small_root(tmp_path_factory, stairhouse):
    """Splits `val` and `test` of all four tasks: the stairhouse under two names, and a corridor's graph."""
    root = tmp_path_factory.mktemp("données [small]")
    for scene in ("east", "west"):
        (folder := root / "scene_datasets/mp3d" / scene).mkdir(parents=True)
        for suffix in (".glb", ".navmesh", ".rxr.navmesh"):
            shutil.copy(stairhouse.with_suffix(suffix), folder / (scene + suffix))

    navmesh = NavMesh.load(stairhouse.with_suffix(".rxr.navmesh"))
    ends = navmesh.random_points(np.random.default_rng(0), 800).reshape(-1, 2, 3)
    paths = [navmesh.path(*pair).tolist() for pair in ends if 2.5 < navmesh.geodesic(*pair) < 4.5][:6]
    episodes = [
        {
            "episode_id": number + 1,
            "scene_id": f"mp3d/{scene}/{scene}.glb",
            "start_position": paths[number // 2][0],
            "start_rotation": quaternion_from_heading(number // 2),
            "instruction": {
                "instruction_text": f"Walk to door {number}.",
                "instruction_id": str(100 - number),
                "language": LANGUAGES[number % 2],
            },
        }
        for number, scene in enumerate(["east", "east", "west", "west"] * 3)
    ]
    with_goals = [each | {"goals": [{"position": paths[k // 2][-1]}]} for k, each in enumerate(episodes)]
    truth = {str(k + 1): {"locations": paths[k // 2]} for k in range(len(episodes))}
    for folder, role in (("R2R_VLNCE_v1-3_preprocessed", ""), ("RxR_VLNCE_v0", "_guide")):
        write_json(root / f"datasets/{folder}/val/val{role}.json.gz", {"episodes": with_goals})
        write_json(root / f"datasets/{folder}/val/val{role}_gt.json.gz", truth)
        write_json(root / f"datasets/{folder}/test/test{role}.json.gz", {"episodes": episodes})

    corridor = [
        {
            "image_id": name,
            "pose": [1, 0, 0, 2.0 * k, 0, 1, 0, 0, 0, 0, 1, 1.5, 0, 0, 0, 1],
            "included": True,
            "unobstructed": [abs(k - other) == 1 for other in range(5)],
        }
        for k, name in enumerate("abcde")
    ]
    write_json(root / "connectivity/hall_connectivity.json", corridor)
    box = {"name": "lamp", "visible_pos": [12], "bbox2d": [[0, 0, 9, 9]]}
    write_json(root / "datasets/REVERIE/BBoxes.json", {"hall_d": {"8": box}, "hall_b": {"9": box}})
    common = {"scan": "hall", "heading": 0.5, "instructions": ["Go on.", "Walk down the hall."]}
    routes = [
        common | {"path_id": 1, "id": "1_8", "objId": 8, "path": list("abcd")},
        common | {"path_id": 2, "id": "2_9", "objId": 9, "path": list("edcb")},
    ]
    for name in ("R2R", "REVERIE"):
        write_json(root / f"datasets/{name}/{name}_val.json", routes)
        write_json(
            root / f"datasets/{name}/{name}_test.json", [common | {"path_id": 3, "id": 3, "path": ["c"]}]
        )
    return root


@pytest.fixture
def words(small_root, tmp_path):
    """The command line of `eval` or `score`, writing to `tmp_path / out`."""

    def words(command, *extra, out="run", **options):
        options = {"task": "r2r-ce", "data": small_root, "split": "val", "out": tmp_path / out} | options
        if command == "eval":
            options = {"agent": "random", "sim": "embedded"} | options
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        return [str(word) for word in (command, *extra, *flags)]

    return words


@pytest.fixture
def run(words, tmp_path):
    """Runs a command that must succeed, and returns its folder."""
    from vlnce_lgk.evaluation.folder import RunFolder

    def run(*arguments, out="run", **options):
        assert main(words(*arguments, out=out, **options)) == 0
        return RunFolder(tmp_path / out)

    return run


@pytest.fixture
def refusal(words, capsys):
    """Runs a command that must fail, and returns its message."""

    def refusal(*arguments, **options):
        capsys.readouterr()
        assert main(words(*arguments, **options)) == 1
        return capsys.readouterr().err

    return refusal
