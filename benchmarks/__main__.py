"""`python -m benchmarks [NAME ...]` runs each named module's `run` and prints a Markdown table."""

import importlib
import pkgutil
import sys

import benchmarks


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    print("| Work | Time | Baseline | Its time | Times faster |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or [name.removeprefix("bench_") for name in found if name.startswith("bench_")]:
        for row in importlib.import_module(f"benchmarks.bench_{name}").run():
            other = row.baseline_seconds
            against = f"{duration(other)} | {other / row.seconds:.2f}" if other else " | "
            print(f"| {row.work} | {duration(row.seconds)} | {row.baseline} | {against} |", flush=True)


if __name__ == "__main__":
    main()
