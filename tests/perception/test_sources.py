import codecs
import gzip
import json
import zipfile

import pytest

from vlnce_lgk import files
from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.perception.sources import read_facts

TABLE = {"object_id": 1, "names": ["tables"], "synsets": ["coffee_table.n.01"], "attributes": ["Round ", ""]}
LAMP = {"object_id": 2, "name": "light", "synsets": ["lamp.n.02"]}
UNNAMED = {"object_id": 3, "names": ["thing"], "attributes": ["odd"]}
ATTRIBUTES = [{"image_id": 1, "attributes": [TABLE, LAMP, UNNAMED]}]
RELATIONSHIPS = [
    {
        "relationships": [
            {"predicate": "ON\x00", "subject": thing, "object": TABLE} for thing in (LAMP, UNNAMED)
        ]
    }
]
EXPECTED = ["lamp on coffee_table", "round coffee_table"]


def test_visual_genome_as_downloaded(tmp_path):
    with zipfile.ZipFile(tmp_path / "attributes.json.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("attributes.json", json.dumps(ATTRIBUTES))
    content = codecs.BOM_UTF8 + json.dumps(RELATIONSHIPS).encode()
    (tmp_path / "relationships.json.gz").write_bytes(gzip.compress(content))
    assert read_facts(tmp_path) == EXPECTED


def test_scene_graphs_name_objects_by_id(tmp_path):
    relation = {"predicate": "on", "subject_id": "2", "object_id": 1}
    files.write_json(
        tmp_path / "scene_graphs.json", [{"objects": [TABLE, LAMP], "relationships": [relation]}]
    )
    assert read_facts(tmp_path) == EXPECTED


def test_real_scene_graphs(reference):
    facts = read_facts(reference / "field_data/visual_genome")
    assert {"man wears gym_shoe", "green clock"} <= set(facts)


def test_kerms_list_keeps_its_ids(tmp_path):
    files.write_json(tmp_path / "vg.json", ["", "b c", "a"])
    assert read_facts(tmp_path / "vg.json") == ["", "b c", "a"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_as_people_save_it(tmp_path, pack):
    (tmp_path / "a.txt").write_bytes(pack("\ufeffRed  sofa\r\n\r\n cafe\u0301\ttable \r\nred sofa".encode()))
    assert read_facts(tmp_path / "a.txt") == ["café table", "red sofa"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps(ATTRIBUTES).encode()[:-9], "not whole"),
        ("a.json", b"", "not whole"),
        ("a.json", b"[1, 2]", "cannot be read as Visual Genome"),
        ("a.json", b'{"episodes": []}', "no facts"),
        ("a.json.zip", b"PK", "not whole"),
        ("a.json.gz", gzip.compress(b'["red sofa"]', mtime=0)[:-9], "not whole"),
        ("a.txt", b"\x89PNG", "not UTF-8"),
        ("a.txt", b"\n \n", "no facts"),
        ("a.txt", b"word " * 500, "past the limit"),
    ],
    ids=range(9),
)
def test_bad_files_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadFileError, match=f"{name}.*{cause}"):
        read_facts(tmp_path / name)


def test_decompression_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 1 << 20)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b"[" + b" " * (4 << 20) + b"]"))
    with pytest.raises(BadFileError, match="limit of 1 MiB"):
        read_facts(tmp_path / "a.json.gz")


def test_missing_sources(tmp_path):
    with pytest.raises(MissingDataError, match="attributes"):
        read_facts(tmp_path)
    with pytest.raises(MissingDataError, match="does not exist"):
        read_facts(tmp_path / "absent.txt")
