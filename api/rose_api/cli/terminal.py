"""Writes to the terminal. Users' text never becomes markup or a control sequence."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from rose.phrases import figure, one_line

_LOG_WIDTH = 120


def _console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _LOG_WIDTH
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: str = "", style: str | None = None, *, stderr: bool = False) -> None:
    console = _console(stderr=stderr)
    console.print(Text(_writable(text, console), style or ""), soft_wrap=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}", "yellow", stderr=True)


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def print_table(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], most: int | None = None) -> None:
    """A header that starts with '>' is aligned to the right. An empty table is left out."""
    if not rows or most == 0:
        return
    console = _console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=False)
    for header in headers:
        justify_right = header.startswith(">")
        table.add_column(
            _writable(header.lstrip(">"), console), justify="right" if justify_right else "left", overflow="fold"
        )
    for row in rows[:most]:
        table.add_row(*(Text(_writable(figure(cell), console)) for cell in row))
    say()
    if title:
        say(title, "bold")
    console.print(table)
    if most is not None and len(rows) > most:
        say(f"... and {len(rows) - most:,} more. Use --show N or --json.", "dim")


def _writable(text: str, console: Console) -> str:
    return one_line(text).encode(console.encoding, "replace").decode(console.encoding)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    console = _console(stderr=True)
    columns = TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
