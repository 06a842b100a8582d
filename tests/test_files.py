import gzip

import pytest

from vlnce_lgk import files
from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError

TEXT = '{\r\n"é": [1, "जाओ"]}\r\n'


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_people_save_it(tmp_path, pack, encoding):
    (tmp_path / "a.json").write_bytes(pack(TEXT.encode(encoding)))
    assert files.read_json(tmp_path / "a.json") == {"é": [1, "जाओ"]}


@pytest.mark.parametrize(
    "content", [b"", b'{"a": ', b"\x89PNG", gzip.compress(TEXT.encode())[:-12], b"[" * 10**6]
)
def test_damaged_json_is_named(tmp_path, content):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(BadFileError, match=r"a\.json"):
        files.read_json(tmp_path / "a.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MissingDataError, match=r"a\.json"):
        files.read_json(tmp_path / "a.json")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_decompression(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 1000)
    (tmp_path / "a.json").write_bytes(pack(b" " * 5000 + b"1"))
    with pytest.raises(BadFileError, match="limit"):
        files.read_json(tmp_path / "a.json")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    files.write_json(tmp_path / "a.json", 1)
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a.json") as partial:
        partial.write_text("2")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.json", "1\n")]


def test_a_folder_takes_one_run_at_a_time(tmp_path):
    with (
        files.exclusive(tmp_path),
        pytest.raises(MismatchError, match="Another run"),
        files.exclusive(tmp_path),
    ):
        pass
    with files.exclusive(tmp_path):
        pass
