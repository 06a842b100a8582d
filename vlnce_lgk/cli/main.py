"""Finds the command, and turns a user's mistake into a short message.

Each command is a module with a dataclass `Command`, whose fields are the options and whose `run` does the
work. Heavy libraries are imported inside `run`, so that help answers at once.
"""

import importlib
import signal
import sys
from collections.abc import Sequence

from vlnce_lgk import __version__
from vlnce_lgk.errors import UserError

COMMANDS = {
    "demo": "Run the shipped agent in generated houses and print its scores.",
    "eval": "Run an agent on a split, and score it.",
    "score": "Score a submission file.",
    "compare": "Put runs side by side, with paired differences.",
    "report": "Draw a run's episodes: pictures, videos and figures.",
    "run": "Follow one instruction in one scene.",
    "houses": "Generate houses and episodes as a data root.",
    "train": "Train a planner from a recipe.",
    "features": "Compute CLIP features at a data root's graph nodes.",
    "knowledge build": "Build a knowledge base from phrases.",
    "knowledge match": "Show the facts matched to an image.",
    "import": "Convert ETPNav's or DUET's released weights.",
    "waypoint train": "Train the learned waypoint predictor.",
    "waypoint eval": "Measure a waypoint predictor.",
    "navmesh": "Save the navmeshes that Habitat builds for a task's body.",
    "doctor": "Check the installation and the data.",
}


def usage() -> str:
    rows = "\n".join(f"  {name:<17}{summary}" for name, summary in COMMANDS.items())
    return f"usage: vlnce-lgk COMMAND [OPTIONS]\n\n{rows}\n\n`vlnce-lgk COMMAND --help` lists the options."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    name = next((name for name in COMMANDS if words[: len(name.split())] == name.split()), None)
    if name is None:
        if words == ["--version"]:
            print(__version__)
        elif not words or words[-1] in ("-h", "--help"):
            print(usage())
        else:
            print(f"error: no command {' '.join(words[:2])!r}.\n\n{usage()}", file=sys.stderr)
            return 2
        return 0

    # A scheduler's SIGTERM unwinds as Ctrl-C does, so workers end and partial files are removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(name, words[len(name.split()) :])
    except BaseException as error:
        if _interrupted(error):
            print("Interrupted. Finished work is kept, and the same command goes on.", file=sys.stderr)
            return 130
        if not isinstance(error, UserError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _run(name: str, options: list[str]) -> None:
    import tyro

    # `import` is a keyword, so it cannot name a module.
    stem = "import_weights" if name == "import" else name.replace(" ", "_")
    module = importlib.import_module(f"vlnce_lgk.cli.{stem}")
    tyro.cli(module.Command, args=options, prog=f"vlnce-lgk {name}").run()


def _interrupted(error: BaseException | None) -> bool:
    """A library's clean-up can fail while Ctrl-C unwinds it, and bury the interrupt under its own error."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _interrupted(error.__context__))
