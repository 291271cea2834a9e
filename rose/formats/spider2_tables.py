"""Reads a result saved as CSV, giving its cells back the types that the query returned."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

from rose.cases import Cell, Row, Table
from rose.errors import InputError
from rose.formats.text import read_text

# No number is printed with a leading zero or a plus sign, so "007" and "+44" stay text.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_REAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+][0-9]+)")
_TRUTHS = {"True": 1, "False": 0, "true": 1, "false": 0}
_NULLS = {"NULL", "NaN", "nan", "None"}  # only among numbers, where they cannot be words
_MEND = "Save it as comma-separated values under one header row, with quotes round text that holds a comma."


def read_table(path: Path) -> Table:
    """An empty cell is NULL, and a column that holds nothing but numbers is numeric."""
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), strict=True)
    lines: list[list[str]] = []
    try:
        for cells in filter(None, reader):
            if lines and len(cells) != len(lines[0]):
                problem = f"the row has {len(cells)} cells and the header {len(lines[0])}"
                raise InputError(problem, source=path, record=f"line {reader.line_num}", mend=_MEND)
            lines.append(cells)
    except csv.Error as error:
        problem = f"the row's quotes do not pair up ({error})"
        raise InputError(problem, source=path, record=f"line {reader.line_num}", mend=_MEND) from None
    header, *rows = lines
    if len(header) == 1 and re.fullmatch(r"[^();\t]+([;\t][^();\t]+)+", header[0]):
        raise InputError("the columns are separated by semicolons or tabs", source=path, record="line 1", mend=_MEND)
    if len(header) > 1 and header[0] and not any(header[1:]):
        raise InputError("the first row is a title, not a header", source=path, record="line 1", mend=_MEND)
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
