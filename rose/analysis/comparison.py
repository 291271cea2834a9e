"""Whether two results hold the same rows: ROSE's rule, and BIRD's."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, zip_longest
from operator import itemgetter, mul

from rose.cases import Cell, MarkedTable, Row, Table

RULE = "multiset-1"  # named in signatures; a change to this module's answers needs a new name
TOLERANCE = 1e-10
# Matching look-alike columns is graph isomorphism at worst. Giving up only costs a Prover call.
_TRIES_PER_COLUMN = 200


@dataclass(frozen=True, slots=True)
class Match:
    """Where each column of one result stands in another that has the same rows."""

    columns: tuple[int, ...]
    same_order: bool  # of rows


def bird_ex(predicted: Table, gold: Table) -> bool:
    """BIRD's execution accuracy: equal sets of rows, as the driver gave them and with no tolerance."""
    if isinstance(predicted, MarkedTable) and isinstance(gold, MarkedTable):
        if not (predicted.comparable and gold.comparable):
            return False
        if predicted.marks != gold.marks or (any(gold.marks) and predicted.rows != gold.rows):
            ours, theirs = (set(zip_longest(each.rows, each.marks, fillvalue=0)) for each in (predicted, gold))
            return ours == theirs
    return predicted.rows == gold.rows or set(predicted.rows) == set(gold.rows)


def same_rows(predicted: Table, gold: Table) -> Match | None:
    """Equal multisets of rows under some column order. Two empty results do not match."""
    return find_columns(gold, predicted) if len(predicted.columns) == len(gold.columns) else None


def find_columns(narrow: Table, wide: Table) -> Match | None:
    """Finds columns of `wide` that hold the rows of `narrow`."""
    if not narrow.rows or len(narrow.rows) != len(wide.rows) or len(narrow.columns) > len(wide.columns):
        return None
    in_place = tuple(range(len(narrow.columns)))
    if narrow.rows == wide.rows:
        return Match(in_place, True)
    left, right = _columns(narrow), _columns(wide)
    if match := _exact_and_plain(narrow, left, right):
        return match
    left, right = _without_noise(left, right)
    for by_position in (True, False):
        columns = _in_row_order(left, right) if by_position else _in_any_order(left, right)
        if columns is not None:
            return Match(columns, by_position)
    return None


def _columns(table: Table) -> list[Row]:
    return [tuple(map(itemgetter(index), table.rows)) for index in range(len(table.columns))]


def _exact_and_plain(narrow: Table, left: list[Row], right: list[Row]) -> Match | None:
    """The usual case, done quickly: no rounding noise, and no two columns that hold the same values."""
    prints = [sum(map(hash, column)) for column in right]
    wanted = [sum(map(hash, column)) for column in left]
    places = _places(prints)
    if len(set(wanted)) < len(wanted) or any(len(places[each]) != 1 for each in wanted):
        return None
    columns = tuple(places[each][0] for each in wanted)
    if all(ours == right[index] for ours, index in zip(left, columns, strict=True)):
        return Match(columns, True)
    rows = list(zip(*(right[index] for index in columns), strict=True))
    return Match(columns, False) if _same_multiset(narrow.rows, rows) else None


def _places(values: Sequence[Hashable]) -> defaultdict[Hashable, list[int]]:
    places = defaultdict(list)
    for index, value in enumerate(values):
        places[value].append(index)
    return places


def _same_multiset(left: Sequence[object], right: Sequence[object]) -> bool:
    if len(distinct := set(left)) == len(left) == len(right):
        distinct.difference_update(right)
        return not distinct
    return dict.__eq__(Counter(left), Counter(right))  # which runs in C, where Counter's own does not


def without_noise(one: Table, other: Table) -> list[Table]:
    sides = zip((one, other), _without_noise(_columns(one), _columns(other)), strict=True)
    return [Table(table.columns, list(zip(*columns, strict=True))) for table, columns in sides]


def _without_noise(left: list[Row], right: list[Row]) -> tuple[list[Row], list[Row]]:
    """Gives numbers that differ only by rounding noise one value. Two whole numbers never merge."""
    if not any(float in set(map(type, column)) for column in left + right):
        return left, right
    numbers = sorted(cell for cell in set(chain(*left, *right)) if isinstance(cell, int | float))
    merged: dict[Cell, Cell] = {}
    anchor, has_whole = math.nan, False
    for number in numbers:
        whole = number % 1 == 0
        if math.isclose(number, anchor, rel_tol=TOLERANCE) and not (whole and has_whole):
            merged[number] = anchor
            has_whole |= whole
        else:
            anchor, has_whole = number, whole
    if not merged:
        return left, right
    left, right = ([tuple(map(merged.get, column, column)) for column in side] for side in (left, right))
    return left, right


def _in_row_order(left: list[Row], right: list[Row]) -> tuple[int, ...] | None:
    places = {column: iter(indexes) for column, indexes in _places(right).items()}
    found = tuple(next(places[column], -1) if column in places else -1 for column in left)
    return None if -1 in found else found


def _in_any_order(left: list[Row], right: list[Row]) -> tuple[int, ...] | None:
    """Backtracks over columns. Each row carries a hash of the cells matched so far, to prune early."""
    marks = [_start_marks(side, whole_rows=len(left) == len(right)) for side in (left, right)]
    prints = [[_print(_marked(mark, c)) for c in side] for mark, side in zip(marks, (left, right), strict=True)]
    places = _places(prints[1])
    candidates = [places[own] for own in prints[0]]
    if not all(candidates):
        return None
    only = tuple(options[0] for options in candidates)
    if all(len(options) == 1 for options in candidates):
        return only if len(set(only)) == len(only) and _holds(left, right, only) else None
    tries = iter(range(_TRIES_PER_COLUMN * len(left)))
    # Of equal columns only the first that is free is worth trying. Taking it frees the next.
    twins = {one: following for equal in _places(right).values() for one, following in pairwise(equal)}
    waiting = set(twins.values())
    for options in places.values():
        options[:] = [index for index in options if index not in waiting]
    found: list[int] = []

    def extensions(ours: list[int], theirs: list[int]) -> Iterator[tuple[list[int], list[int]]]:
        """Each is in `found`, and out of its candidates, until the next is asked for."""
        options = candidates[len(found)]
        ours = _marked(ours, left[len(found)])
        wanted = _print(ours)
        for position, _ in zip(range(len(options)), tries, strict=False):
            index = options[position]
            if _print(marked := _marked(theirs, right[index])) == wanted:
                found.append(options.pop(position))
                if index in twins:
                    insort(options, twins[index])
                yield ours, marked
                if index in twins:
                    options.remove(twins[index])
                options.insert(position, found.pop())

    stack = [extensions(marks[0], marks[1])]
    while stack:
        state = next(stack[-1], None)
        if state is None:
            stack.pop()
        elif len(found) < len(left):
            stack.append(extensions(*state))
        # Hashes only guide the search; the rows themselves decide.
        elif _holds(left, right, tuple(found)):
            return tuple(found)
    return None


def _holds(left: list[Row], right: list[Row], columns: tuple[int, ...]) -> bool:
    return _same_multiset(list(zip(*left, strict=True)), list(zip(*(right[i] for i in columns), strict=True)))


def _start_marks(columns: list[Row], *, whole_rows: bool) -> list[int]:
    """What is known of each row before any column is matched: its cells, in no order."""
    if not whole_rows:
        return [0] * len(columns[0])
    return [sum(map(hash, row)) for row in zip(*columns, strict=True)]


def _print(marks: list[int]) -> int:
    """The same in any order of rows. A tuple's hash is nearly a sum, so a plain total would not tell pairs apart."""
    return sum(map(mul, marks, marks))


def _marked(marks: list[int], column: Row) -> list[int]:
    return list(map(hash, zip(marks, column, strict=True)))
