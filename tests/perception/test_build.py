import errno

import numpy as np
import pytest

from vlnce_lgk.cli.main import main
from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError
from vlnce_lgk.files import exclusive
from vlnce_lgk.perception import build as building
from vlnce_lgk.perception.clip import Clip
from vlnce_lgk.perception.knowledge import KnowledgeBase


class Counting(Clip):
    """Fails once it has encoded `allowed` texts."""

    def __init__(self, name, allowed=1000, failure=KeyboardInterrupt):
        super().__init__(name, precision="float32")
        self.encoded, self.allowed, self.failure = [], allowed, failure

    def encode_text(self, texts):
        if len(self.encoded) >= self.allowed:
            raise self.failure
        self.encoded += texts
        return super().encode_text(texts)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_build_goes_on(facts, tiny_clip, tiny_base, tmp_path, monkeypatch, failure):
    monkeypatch.setattr(building, "_CHUNK", 4)
    texts, keys = list(facts), list(facts.values())
    with pytest.raises(type(failure)):
        building.build(texts, keys, Counting(tiny_clip.name, 9 + 12, failure), tmp_path)
    with pytest.raises(MissingDataError):
        KnowledgeBase(tmp_path)
    with next(tmp_path.rglob("facts.npy")).open("ab") as file:
        file.write(b"\xff" * 100)  # as a killed process leaves it
    clip = Counting(tiny_clip.name)
    base = building.build(texts, keys, clip, tmp_path)
    assert clip.encoded == texts[12:]
    assert base.fingerprint == tiny_base.fingerprint
    np.testing.assert_allclose(base.vectors(range(26)), tiny_base.vectors(range(26)), atol=1e-3)
    assert not list(tmp_path.glob(".*"))


def test_each_key_is_encoded_once_and_a_finished_base_is_kept(facts, tiny_clip, tmp_path):
    clip = Counting(tiny_clip.name)
    for _ in range(2):
        building.build(list(facts), list(facts.values()), clip, tmp_path)
    assert clip.encoded == [*sorted(set(facts.values()) - {""}), *facts]
    with pytest.raises(MismatchError, match="another folder"):
        building.build(list(facts)[1:], list(facts.values())[1:], clip, tmp_path)


def test_the_fingerprint_follows_content_and_not_precision(facts, tiny_clip, tiny_base, tmp_path):
    texts, keys = list(facts), list(facts.values())
    rounded = building.build(texts, keys, Clip(tiny_clip.name, precision="bfloat16"), tmp_path / "a")
    rekeyed = building.build(texts, ["couch", *keys[1:]], tiny_clip, tmp_path / "b")
    assert rounded.fingerprint == tiny_base.fingerprint != rekeyed.fingerprint


def test_too_few_keys(tiny_clip, tmp_path):
    with pytest.raises(BadFileError, match="matching needs 5"):
        building.build(["red sofa"], ["sofa"], tiny_clip, tmp_path)


def test_the_commands(tiny_clip, pictures, tmp_path, capsys):
    from PIL import Image

    pytest.importorskip("en_core_web_sm")
    phrases = [
        "a wooden table",
        "a lamp on a table",
        "the [bold] sofa",
        "a tall mirror",
        "a big window",
        "very old",
    ]
    (tmp_path / "phrases.txt").write_text("\n".join(phrases))
    out = tmp_path / "my basé"
    command = [
        "knowledge",
        "build",
        str(tmp_path / "phrases.txt"),
        "--out",
        str(out),
        "--clip",
        tiny_clip.name,
    ]
    with exclusive(out):
        assert main(command) == 1
    assert "Another run" in capsys.readouterr().err
    assert main(command) == 0
    base = KnowledgeBase(out)
    assert [base.key_text(key) for key in range(base.keys)] == [
        "lamp table",
        "mirror",
        "sofa",
        "table",
        "window",
    ]

    Image.fromarray(pictures[0]).convert("P").save(tmp_path / "view.png")
    for regions in ("crops", "one-pass"):
        assert (
            main(
                [
                    "knowledge",
                    "match",
                    str(tmp_path / "view.png"),
                    "--knowledge",
                    str(out),
                    "--regions",
                    regions,
                ]
            )
            == 0
        )
        shown = capsys.readouterr().out
        assert shown.count("[bold]") == 5
        assert "very old" not in shown
    assert main(["knowledge", "match", str(tmp_path / "phrases.txt")]) == 1
    assert "phrases.txt cannot be read as a picture" in capsys.readouterr().err
