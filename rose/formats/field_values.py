"""Reads one field's value as text, a list, a table or a dialogue, or refuses it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from rose.cases import Cell, Table
from rose.formats.python_values import cell_of, columns_and_rows, is_null
from rose.formats.records import Record
from rose.phrases import shown


def is_absent(value: object) -> bool:
    """Whether a value is one of the ways in which JSON, CSV and data frames say "nothing"."""
    if isinstance(value, str):
        return not value or value.isspace()
    return is_null(value)


def is_text(value: object) -> bool:
    """Whether a value is text that can be stored: JSON can spell half of a surrogate pair."""
    if not isinstance(value, str):
        return False
    try:
        value.encode()
    except UnicodeEncodeError:
        return False
    return True


def text_from(value: object, name: str, record: Record) -> str:
    """Text without its padding; empty if absent."""
    if isinstance(value, str) and value.isascii():  # nearly every value, so worth a short cut
        return value.strip()
    if is_absent(value):
        return ""
    if not isinstance(value, str):
        raise record.refusal(f"{name} must be text, not {shown(value)}", "Write it as a string.")
    if not is_text(value):
        raise record.refusal(f"{name} holds half of a surrogate pair", "Remove the broken \\u escape.")
    return value.strip()


def list_from(value: object) -> list[Any]:
    """The values of a field that may hold none, one or several."""
    value = _unpacked(value)
    if isinstance(value, (list, tuple)):
        return [item for item in value if not is_absent(item)]
    return [] if is_absent(value) else [value]


def table_from(value: object, name: str, record: Record) -> Table:
    """Reads an answer that is given as columns and rows, or as a data frame."""
    value = _unpacked(value)
    mend = 'Write it as {"columns": ["name"], "rows": [["fern"]]}.'
    given = value if isinstance(value, Mapping) else {}
    columns, rows = columns_and_rows(value) or (given.get("columns"), given.get("rows"))
    if not isinstance(columns, list | tuple) or not isinstance(rows, list | tuple):
        raise record.refusal(f"{name} needs a list of columns and a list of rows", mend)
    if not columns or not all(map(is_text, columns)):
        raise record.refusal(f"{name} needs a name, as text, for each column", mend)
    if isinstance(count := given.get("row_count"), int) and count > len(rows):  # as in ROSE's own reports
        raise record.refusal(f"{name} holds only {len(rows):,} of its {count:,} rows", "Give them all.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Sequence) or isinstance(row, str | bytes) or len(row) != len(columns):
            raise record.refusal(f"row {number} of {name} is not a list with one cell for each column", mend)
    return Table(tuple(columns), tuple(tuple(_cell(cell, name, record) for cell in row) for row in rows))


def dialogue_from(value: object, record: Record) -> tuple[tuple[str, str], ...]:
    """Earlier turns, as (speaker, text)."""
    turns = []
    for number, turn in enumerate(list_from(value), 1):
        if not isinstance(turn, Mapping) or is_absent(turn.get("role")) or "content" not in turn:
            mend = 'Write dialogue as [{"role": "user", "content": "..."}].'
            raise record.refusal(f"turn {number} of dialogue needs a role and content", mend)
        role = text_from(turn["role"], f"the role of turn {number}", record)
        turns.append((role, text_from(turn["content"], f"the content of turn {number}", record)))
    return tuple(turns)


def _cell(value: object, name: str, record: Record) -> Cell:
    try:
        return cell_of(value)
    except TypeError:
        raise record.refusal(f"a cell of {name} is {shown(value)}", "Use text, numbers, dates and null.") from None


def _unpacked(value: object) -> object:
    """A CSV cell can hold a list or an object only as JSON text."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            return value
        # A document may itself be JSON, and is then text like any other.
        items = parsed if isinstance(parsed, list) else [parsed]
        if all(isinstance(item, str) or _is_table_or_turn(item) for item in items):
            return parsed
    return value


def _is_table_or_turn(value: object) -> bool:
    return isinstance(value, dict) and ("rows" in value or "role" in value)
