"""Ways in which two results that are not equal still say the same."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from operator import itemgetter

from rose.analysis.comparison import find_columns, same_rows
from rose.analysis.side import Side, per_side
from rose.cases import Cell, Row, Table

MOST_ROWS = 20_000  # for the comparisons that rewrite every cell
_MOST_COLUMNS = 64
_MOST_PAIRINGS = 12
_FORMATTED = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?%?")
_SEPARATORS = re.compile(r"[\s,;]+")


@dataclass(frozen=True, slots=True)
class Shared:
    """The columns in which two results hold the same rows, as pairs of the prediction's and the gold's."""

    pairs: tuple[tuple[int, int], ...]
    same_order: bool
    repeats_differ: bool = False


def shared_columns(ours: Table, theirs: Table) -> Shared | None:
    """The narrower result is the wider one with some columns left out, or the two are equal."""
    wider = len(ours.columns) >= len(theirs.columns)
    match = find_columns(theirs, ours) if wider else find_columns(ours, theirs)
    if match is None:
        return None
    pairs = ((wide, narrow) if wider else (narrow, wide) for narrow, wide in enumerate(match.columns))
    return Shared(tuple(pairs), match.same_order)


def shared_but_for_repeats(prediction: Side, gold: Side) -> Shared | None:
    if prediction.table.rows:
        for pairs in _pairings(prediction, gold, equal=True):
            ours, theirs = (dict.fromkeys(rows) for rows in paired_rows(prediction, gold, pairs))
            if ours.keys() == theirs.keys():
                return Shared(pairs, list(ours) == list(theirs), repeats_differ=True)
    return None


def surplus_rows(larger: Side, smaller: Side) -> set[Row]:
    """The rows that one result has on top of all those of the other. Empty if it lacks any."""
    if smaller.table.rows and len(larger.table.columns) >= len(smaller.table.columns):
        for pairs in _pairings(larger, smaller, equal=False):
            more, fewer = map(set, paired_rows(larger, smaller, pairs))
            if more > fewer:
                return more - fewer
    return set()


def paired_rows(one: Side, other: Side, pairs: tuple[tuple[int, int], ...]) -> list[Iterator[Row]]:
    """Both results, cut down to the paired columns."""
    return [
        zip(*(map(itemgetter(pair[index]), side.table.rows) for pair in pairs), strict=True)
        for index, side in enumerate((one, other))
    ]


@per_side
def _column_values(side: Side) -> list[frozenset[Cell]]:
    return [frozenset(map(itemgetter(index), side.table.rows)) for index in range(len(side.table.columns))]


def _pairings(one: Side, other: Side, *, equal: bool) -> Iterator[tuple[tuple[int, int], ...]]:
    """Ways to pair each column of the narrower side with one of equal values, or in which `one` has at least those."""
    if not all(0 < len(side.table.columns) <= _MOST_COLUMNS for side in (one, other)):
        return
    ours, theirs = _column_values(one), _column_values(other)
    fits = [(i, j) for i, a in enumerate(ours) for j, b in enumerate(theirs) if (a == b if equal else a >= b)]
    narrow, width = int(len(theirs) <= len(ours)), min(len(ours), len(theirs))
    options = [[pair for pair in fits if pair[narrow] == column] for column in range(width)]
    for pairs in islice(product(*options), _MOST_PAIRINGS):
        if len({pair[1 - narrow] for pair in pairs}) == width:
            yield pairs


def is_blank(table: Table) -> bool:
    """No rows, or one of nothing but NULL and zero: what most broken queries return."""
    return len(table.rows) < 2 and not any(cell for row in table.rows for cell in row)


def is_rounded(coarse: Table, fine: Table) -> bool:
    """Whether rounding `fine` to the decimal places of `coarse` gives `coarse`, and loses under one per cent."""
    if not _comparable(coarse, fine):
        return False
    places = max((len(f"{number:.9f}".rstrip("0").partition(".")[2]) for number in _fractions(coarse)), default=0)
    # SQL rounds halves away from zero, and Python to the even digit.
    rounded = {number: round(number * (1 + 1e-12), places) for number in _fractions(fine)}
    if not rounded or not all(math.isclose(*pair, rel_tol=0.01) for pair in rounded.items()):
        return False
    rows = [tuple(rounded[cell] if isinstance(cell, float) else cell for cell in row) for row in fine.rows]
    return same_rows(Table(fine.columns, rows), coarse) is not None


def is_percentage_of(percent: Table, share: Table) -> bool:
    """Whether one result is the other with its fractions times 100."""
    if not _comparable(percent, share) or not any(_fractions(share)):
        return False
    rows = [tuple(cell * 100 if isinstance(cell, float) else cell for cell in row) for row in share.rows]
    scaled = Table(share.columns, rows)
    return same_rows(scaled, percent) is not None or is_rounded(percent, scaled)


def same_text(ours: Table, theirs: Table) -> bool:
    """Whether the rows read the same once their cells are written out, as with a name in one column or in two."""
    if len(ours.columns) == len(theirs.columns) or not all(0 < len(t.rows) <= MOST_ROWS for t in (ours, theirs)):
        return False
    one, other = set(ours.rows), set(theirs.rows)
    return len(one) == len(other) and sorted(map(_words, one)) == sorted(map(_words, other))


def _words(row: Row) -> list[str]:
    return sorted(_SEPARATORS.split(" ".join(map(str, row)).strip()))


def with_numbers(table: Table) -> Table:
    """Reads formatted numbers such as '12.50' and '12.5%' as numbers. Codes such as '007' stay text."""
    if not 0 < len(table.rows) <= MOST_ROWS or not any(map(_is_formatted, table.rows[0])):
        return table
    rows = [tuple(float(str(c).rstrip("%")) if _is_formatted(c) else c for c in row) for row in table.rows]
    return Table(table.columns, rows)


def _is_formatted(cell: Cell) -> bool:
    return isinstance(cell, str) and _FORMATTED.fullmatch(cell) is not None


def _comparable(one: Table, other: Table) -> bool:
    return 0 < len(one.rows) == len(other.rows) <= MOST_ROWS and len(one.columns) == len(other.columns)


def _fractions(table: Table) -> Iterator[float]:
    return (cell for row in table.rows for cell in row if isinstance(cell, float))
