"""Reads a result from CSV. It is split into cells as pandas splits it, since Spider 2.0's script uses pandas."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

from rose.cases import Cell, Row, Table
from rose.errors import InputError
from rose.formats.text import read_text
from rose.phrases import listed

# No number is printed with a leading zero or a plus sign, so "007" and "+44" stay text.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_REAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+][0-9]+)")
_TRUTHS = {"True": 1, "False": 0, "true": 1, "false": 0}
_NULLS = {"NULL", "NaN", "nan", "None"}  # only among numbers, where they cannot be words
_MEND = "Save it as comma-separated values under one header row, with quotes round text that holds a comma."
_BARE_RETURN = re.compile(r"\r(?!\n)")
_STAND_IN = "\ud800"  # which no UTF-8 file holds


def read_table(path: Path, warnings: list[str] | None = None) -> Table:
    """An empty cell is NULL, and a column that holds nothing but numbers is numeric."""
    warnings = [] if warnings is None else warnings
    (_, header), *rows = _rows(read_text(path, keep_endings=True), path)
    if len(header) == 1 and re.fullmatch(r"[^();\t]+([;\t][^();\t]+)+", header[0]):
        raise InputError("the columns are separated by semicolons or tabs", source=path, record="line 1", mend=_MEND)
    if len(header) > 1 and header[0] and not any(header[1:]):
        raise InputError("the first row is a title, not a header", source=path, record="line 1", mend=_MEND)
    width = max(len(header), len(rows[0][1]) if rows else 0)
    for line, cells in rows:
        if len(cells) > width:
            problem = f"the row has {len(cells)} cells and the header {len(header)}"
            raise InputError(problem, source=path, record=f"line {line}", mend=_MEND)
    if labels := width - len(header):
        warnings.append(
            f"{path}: the rows have {width} cells and the header {len(header)}, so only the last are read, "
            "as pandas reads them. Is the first line a title?"
        )
    if short := [line for line, cells in rows if len(cells) < width]:
        warnings.append(f"{path}: short rows are filled with NULL, as pandas reads them: line {listed(short, 3)}")
    return _table(header, [(cells + [""] * (width - len(cells)))[labels:] for _, cells in rows])


def with_whole_cells(path: Path) -> Table | None:
    """The table that was written, if carriage returns in unquoted cells are all that breaks its rows.

    Python's CSV writer long left such cells unquoted. The official script writes a query's result in the same way, so
    the query that returns the whole cells passes there.
    """
    text = read_text(path, keep_endings=True)
    if "\n" not in text or not _BARE_RETURN.search(text):
        return None
    rows = _rows(_BARE_RETURN.sub(_STAND_IN, text), path)
    if len(rows) == len(_rows(text, path)) or len({len(cells) for _, cells in rows}) > 1:
        return None
    header, *whole = ([cell.replace(_STAND_IN, "\r") for cell in cells] for _, cells in rows)
    return _table(header, whole)


def _rows(text: str, path: Path) -> list[tuple[int, list[str]]]:
    """Each row's line and cells. There is at least one."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 9))
    # A strict reader would refuse "a"b, which pandas reads. So a last line is added, for an open quote to swallow.
    lines = [*io.StringIO(text, newline=""), "end"]
    reader, start, rows = csv.reader(lines), 0, []
    for cells in reader:
        if lines[start].strip(" \t\r\n"):
            rows.append((start + 1, cells))
        start = reader.line_num
    if (last := rows.pop()[0]) != len(lines):
        raise InputError("the row's quotes do not pair up", source=path, record=f"line {last}", mend=_MEND)
    return rows


def _table(header: list[str], rows: list[list[str]]) -> Table:
    columns = [_typed(column) for column in zip(*rows, strict=True)]
    return Table(tuple(header), list(zip(*columns, strict=True)))


def _typed(column: Sequence[str]) -> Row:
    texts = set(column) - {""}
    values: dict[str, Cell] = {text: _TRUTHS.get(text) for text in texts}
    if None in values.values():
        values = {text: _number(text) for text in texts - _NULLS}
    if not values or None in values.values():
        values = {text: text for text in texts}
    return tuple(map(values.get, column))


def _number(text: str) -> int | float | None:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) and math.isfinite(float(text)) else None
