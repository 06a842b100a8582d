"""`eval` as a whole command: its start, a second worker, and ten times the episodes and scenes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.splits import repeated_split
from benchmarks.timing import Row
from vlnce_lgk.evaluation.config import EvalConfig
from vlnce_lgk.evaluation.runner import evaluate

_COMMAND_LINE = "import sys; from vlnce_lgk.cli.main import main; sys.exit(main())"
_LEAVE_AT_FIRST_DECISION = (
    "import os; from vlnce_lgk.agents.mapper import Mapper; Mapper._commit = lambda *_: os._exit(0); "
)


def timed_eval(root: Path, split: str, agent: str, *options: str, cores: int = 2, before: str = "") -> float:
    """Seconds for a fresh run that may use so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    code = f"import os; os.sched_setaffinity(0, {allowed}); {before}{_COMMAND_LINE}"
    # Mesa's own thread would only take turns with the caller's on one core.
    environment = os.environ | ({"LP_NUM_THREADS": "0"} if cores == 1 else {})
    with tempfile.TemporaryDirectory() as out:
        words = ["eval", "--task=r2r-ce", f"--data={root}", f"--split={split}", f"--agent={agent}", *options]
        start = time.perf_counter()
        command = [sys.executable, "-c", code, *words, "--sim=embedded", f"--out={out}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        return time.perf_counter() - start


def timed_in_process(root: Path, split: str) -> float:
    """Seconds for the random agent, without the imports, which would flatter the larger run."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        evaluate(
            EvalConfig(task="r2r-ce", data=root, split=split, agent="random", sim="embedded", out=Path(out))
        )
        return time.perf_counter() - start


def two_workers(root: Path, split: str, agent: str, episodes: int) -> Row:
    one = timed_eval(root, split, agent, f"--limit={episodes}", cores=1)
    two = timed_eval(root, split, agent, f"--limit={episodes}", "--workers=2")
    return Row(f"`eval` of {agent}, {episodes} episodes, two workers", two, "one worker on one core", one)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        repeated_split(root, "small", 200, 4)
        repeated_split(root, "large", 2000, 40)

        starts = [timed_eval(root, "small", "lgk-small", before=_LEAVE_AT_FIRST_DECISION) for _ in range(2)]
        yield Row("`eval` of lgk-small to its first decision, with warm caches", starts[-1])
        yield two_workers(root, "small", "oracle", 120)
        yield two_workers(root, "small", "lgk-small", 32)

        small = statistics.median(timed_in_process(root, "small") for _ in range(5))
        work = "`evaluate` of random, 2,000 episodes in 40 scenes"
        yield Row(work, timed_in_process(root, "large"), "ten times 200 episodes in 4 scenes", 10 * small)
