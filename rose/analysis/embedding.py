"""Finds a gold of one row inside a fuller answer: in a sentence, or among rows that the query itself labels."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from rose.analysis.alignment import Adjustment, Alignment, Shown, align
from rose.analysis.presentation import shown
from rose.analysis.side import Side
from rose.cases import Cell, Row, Table

_NUMBER = re.compile(r"(?:(?<![\w)])-)?\d(?:[\d.,]*\d)?(?: ?%)?")
_MOST_ROWS, _MOST_CELLS = 12, 60


def embedded(prediction: Side, gold: Side) -> Alignment | None:
    rows, whole = prediction.table.rows, shown(prediction)
    if len(gold.table.rows) != 1 or len(rows) > _MOST_ROWS:
        return None
    for row in rows:
        # A row that only the data names is one of a list, and the user is not told that it is the answer.
        if len(rows) > 1 and not has_own_label(prediction, row):
            continue
        parts = list(_parts(row, gold.table.rows[0], written=_strings(prediction)))[:_MOST_CELLS]
        if len(rows) == 1 and len(parts) == len(row):
            continue
        found = align(_as_columns(whole, parts), shown(gold))
        if found.same:
            step = "the words around it" if len(rows) == 1 else "further rows with labels of their own"
            steps = [each for each in found.steps if each.kind not in ("extra-columns", "column-order")]
            columns = tuple(None if at is None else parts[at][0] for at in found.columns)
            return replace(found, columns=columns, gold_rows=(), steps=(*steps, Adjustment("embedded", step)))
    return None


def has_own_label(side: Side, row: Row) -> bool:
    """Whether a cell is a text that the query spells out, and does not look for in the data."""
    return not _strings(side).isdisjoint(cell for cell in row if isinstance(cell, str))


def _strings(side: Side) -> set[str]:
    literals = (each for each in side.query.find_all(exp.Literal) if each.is_string) if side.query else ()
    return {each.name for each in literals if isinstance(each.find_ancestor(exp.Predicate, exp.Query), exp.Query)}


def _parts(row: Row, wanted: Row, written: set[str]) -> Iterator[tuple[int, Cell]]:
    """Each cell with its column, and then the numbers and the gold's texts that stand in the query's sentences."""
    yield from enumerate(row)
    words = {word for text in written for word in re.findall(r"[^\W\d_]{2,}", text)}
    for column, cell in enumerate(row):
        if isinstance(cell, str) and cell not in written and any(word in cell for word in words):
            yield from ((column, number) for number in _NUMBER.findall(cell))
            texts = (text for text in wanted if isinstance(text, str) and text)
            yield from ((column, t) for t in texts if re.search(rf"(?<![a-z\d]){re.escape(t)}(?![a-z\d])", cell, re.I))


def _as_columns(whole: Shown, parts: list[tuple[int, Cell]]) -> Shown:
    names, cells = zip(*((whole.table.columns[column], cell) for column, cell in parts), strict=True)
    origins = list(enumerate(column for column, _ in parts))
    return Shown(
        Table(names, [cells]),
        factors={at: whole.factors[column] for at, column in origins if column in whole.factors},
        measures=frozenset(at for at, column in origins if column in whole.measures),
        rounded={at: whole.rounded[column] for at, column in origins if column in whole.rounded},
    )
