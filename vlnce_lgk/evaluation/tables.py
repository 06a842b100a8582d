"""Results as tables for a terminal, Markdown or LaTeX. Users' text stays text in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from vlnce_lgk.tasks.metrics import METRICS

Style = Literal["terminal", "markdown", "latex"]

LABELS = {name: name.upper() for name in METRICS} | {"ndtw": "nDTW", "ne": "NE (m)", "tl": "TL (m)"}

_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    **{character: "\\" + character for character in "#$%&_{}"},
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def cell(name: str, value: float | None, interval: Sequence[float] | None = None, sign: str = "") -> str:
    """A metric and its interval: metres as they are, rates in percent."""
    if value is None:
        return "n/a"
    scale, layout = (1, f"{sign}.2f") if name in ("ne", "tl") else (100, f"{sign}.1f")
    mean, *ends = (format(number * scale, layout) for number in (value, *(interval or ())))
    return f"{mean} [{', '.join(ends)}]" if ends else mean


def results_table(metrics: dict[str, Any]) -> Table:
    """One run's metrics.json, with a column for each language where there are several."""
    languages = metrics.get("by_language", {})
    columns = {"mean [95% interval]": metrics} | (languages if len(languages) > 1 else {})
    rows = [["episodes", *(str(column["episodes"]) for column in columns.values())]]
    for name in filter(metrics.__contains__, METRICS):
        by_language = [cell(name, column.get(name)) for column in list(columns.values())[1:]]
        rows.append([LABELS[name], cell(name, metrics[name], metrics["intervals"][name]), *by_language])
    title = (
        f"{metrics['agent']['name']} on {metrics['task']} {metrics['split']} "
        f"({metrics['dataset']['version']}, {metrics['protocol']['name']} protocol)"
    )
    return Table(title, ["", *columns], rows, metrics["notes"])


def show(table: Table, style: Style = "terminal") -> None:
    """Print to stdout."""
    if style != "terminal":
        print(markdown(table) if style == "markdown" else latex(table))
        return
    grid = RichTable(box=box.SIMPLE_HEAD)
    for number, heading in enumerate(table.header):
        grid.add_column(Text(_plain(heading)), justify="right" if number else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(_plain(text)) for text in row))
    console = Console()
    if not console.is_terminal:
        console.width = 240
    console.print(Text(_plain(table.title), "bold"), grid)
    for note in table.notes:
        console.print(Text(_plain(note), "yellow"), soft_wrap=True)


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[<>|&~$#])", r"\\\1", _plain(text))

    rule = ["---", *["---:"] * (len(table.header) - 1)]
    rows = [map(escaped, table.header), rule, *(map(escaped, row) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([escaped(table.title), grid, *map(escaped, table.notes)])


def latex(table: Table) -> str:
    """A `table` that needs the package booktabs. The notes are in its caption, so they travel with it."""

    def escaped(text: str) -> str:
        return _plain(text).translate(str.maketrans(_LATEX))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"\begin{table}",
        rf"\caption{{{escaped(' '.join([table.title, *table.notes]))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _plain(text: str) -> str:
    """Without line breaks or terminal escapes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
