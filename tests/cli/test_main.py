import dataclasses
import importlib
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tyro._docstrings

from vlnce_lgk.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[2]


def options(kind):
    """Every dataclass field that the command line shows, with the class that holds it."""
    for field in dataclasses.fields(kind):
        default = field.default_factory if dataclasses.is_dataclass(field.default_factory) else None
        if default:
            yield from options(default)
        else:
            yield kind, field.name


def test_the_list_of_commands_loads_no_heavy_library():
    code = "import sys; from vlnce_lgk.cli.main import main; main(['--help']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout.split()
    assert "eval" in words
    assert not {"torch", "numba", "scipy", "trimesh", "moderngl", "spacy"} & set(words)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    assert name in capsys.readouterr().out
    module = importlib.import_module(
        f"vlnce_lgk.cli.{name.replace(' ', '_').replace('import', 'import_weights')}"
    )
    kind = module.Train if name == "train" else module.Command
    assert [
        field for owner, field in options(kind) if not tyro._docstrings.get_field_docstring(owner, field, ())
    ] == []


def test_an_interrupt_that_a_library_wraps_is_still_an_interrupt(monkeypatch, capsys):
    def run(interrupt):
        try:
            if interrupt:
                signal.raise_signal(signal.SIGTERM)
        finally:
            raise LookupError("as OmegaConf does")

    monkeypatch.setattr("vlnce_lgk.cli.doctor.Command.run", lambda _: run(interrupt=True))
    assert main(["doctor"]) == 130
    assert "Interrupted" in capsys.readouterr().err
    monkeypatch.setattr("vlnce_lgk.cli.doctor.Command.run", lambda _: run(interrupt=False))
    with pytest.raises(LookupError):
        main(["doctor"])


def test_an_unknown_command_lists_the_known(capsys):
    assert main(["evaluate"]) == 2
    assert "knowledge build" in capsys.readouterr().err


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_the_manuals_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
