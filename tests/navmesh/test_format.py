import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.navmesh.format import MAX_FILE_BYTES, Settings, decode, encode
from vlnce_lgk.navmesh.mesh import NavMesh


@pytest.fixture
def data(stairhouse):
    return stairhouse.with_suffix(".navmesh").read_bytes()


def test_saving_keeps_every_answer(recording, tmp_path):
    recording.navmesh.save(tmp_path / "a copy é.navmesh")
    copy = NavMesh.load(tmp_path / "a copy é.navmesh")
    starts, end = recording.path_start[:100], recording.path_end[0]
    assert np.array_equal(copy.geodesics(starts, end), recording.navmesh.geodesics(starts, end))
    assert np.array_equal(copy.triangles, recording.navmesh.triangles)
    assert copy.settings.fit(recording.settings.height, recording.settings.radius)


def test_headers_are_written_as_habitat_writes_them(data):
    written = encode(decode(data))
    assert (len(written), written[:204]) == (len(data), data[:204])


def test_version_1_counts_as_the_default_body(stairhouse):
    data = stairhouse.with_suffix(".rxr.navmesh").read_bytes()
    old = decode(data[:4] + b"\1" + data[5:40] + data[96:])
    assert old.settings == Settings() != decode(data).settings
    assert np.array_equal(old.vertices, decode(data).vertices)


def test_settings_fit_as_habitat_compares_them():
    assert Settings(region_merge_size=5).fit(1.5, 0.1)
    assert not Settings(cell_height=0.1).fit(1.5, 0.1)
    assert not Settings(static_objects=True).fit(1.5, 0.1)
    assert not Settings().fit(1.5, 0.18)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "does not begin as one"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "does not begin as one"),
        (lambda data: data[:100], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:4] + b"\3" + data[5:], "version 3"),
        (lambda data: data[:8] + b"\2" + data[9:], "2 tiles"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(data, tmp_path, damage, cause):
    (tmp_path / "bad.navmesh").write_bytes(damage(data))
    with pytest.raises(BadFileError, match=rf"bad\.navmesh.*{cause}"):
        NavMesh.load(tmp_path / "bad.navmesh")


@pytest.mark.parametrize(
    ("section", "field", "value", "cause"),
    [
        ("vertices", ..., np.nan, "not finite"),
        ("polygons", "count", 7, "number of corners"),
        ("polygons", "vertices", 60000, "missing vertex"),
        ("polygons", "neighbours", 60000, "missing neighbour"),
        ("details", "first_triangle", 60000, "do not match"),
        ("details", "first_vertex", 2**32 - 1, "missing height vertex"),
        ("triangles", "corners", 200, "missing vertex"),
        ("nodes", "index", 60000, "search tree"),
        ("nodes", "index", -(2**31), "search tree"),
    ],
)
def test_every_kind_of_index_is_checked(data, section, field, value, cause):
    tile = decode(data)
    array = getattr(tile, section).copy()
    array[field][1] = value
    with pytest.raises(ValueError, match=cause):
        decode(encode(dataclasses.replace(tile, **{section: array})))


def test_missing_huge_and_unreadable_files(tmp_path):
    with pytest.raises(MissingDataError, match="does not exist"):
        NavMesh.load(tmp_path / "huge.navmesh")
    with (tmp_path / "huge.navmesh").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BadFileError, match="limit"):
        NavMesh.load(tmp_path / "huge.navmesh")
    with pytest.raises(BadFileError, match="cannot be read"):
        NavMesh.load(tmp_path)


def test_mutated_files_are_refused_or_safe_to_query(stairhouse, tmp_path):
    command = [
        sys.executable,
        Path(__file__).with_name("fuzz.py"),
        "1500",
        stairhouse.with_suffix(".navmesh"),
    ]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.run(command, env=checked, capture_output=True, text=True, timeout=300)
    assert output.returncode == 0, output.stderr
    refused, queried = (int(word) for word in output.stdout.split() if word.isdigit())
    assert min(refused, queried) > 300
