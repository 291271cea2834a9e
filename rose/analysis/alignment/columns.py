"""A column of a result, and a link: one way to read a column of each result so that their cells can be compared."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from rose.analysis.alignment.outcome import Kind, Otherwise, Shown
from rose.cases import Cell

T = TypeVar("T")
Keys = Mapping[Cell, Hashable]
Tally = dict[Hashable, int]


@dataclass(eq=False, slots=True)
class Column:
    sources: tuple[int, ...]  # the result's columns that it is made of
    name: str
    cells: Sequence[Cell]
    labels: Mapping[Cell | Otherwise, Cell] = field(default_factory=dict)
    factor: float = 1
    measure: bool = False
    rounded: int | None = None
    part: int | None = None  # which piece of its source's text it is, if not all
    known: dict[object, Any] = field(default_factory=dict, init=False)

    def mapped(self, values: Mapping[Cell, Cell]) -> "Column":
        return replace(self, cells=list(map(values.get, self.cells, self.cells)))


def columns_of(shown: Shown) -> list[Column]:
    return [
        Column(
            (i,),
            name,
            list(map(itemgetter(i), shown.table.rows)),
            shown.labels.get(i, {}),
            factor if 1e-15 < abs(factor := shown.factors.get(i, 1)) < 1e15 else 1,
            i in shown.measures,
            shown.rounded[i] if abs(shown.rounded.get(i, 99)) < 16 else None,
        )
        for i, name in enumerate(shown.table.columns)
    ]


def per_column(read: Callable[[Column], T]) -> Callable[[Column], T]:
    """A column is read once, however many others it is compared with."""

    @wraps(read)
    def remembered(column: Column) -> T:
        if read not in column.known:
            column.known[read] = read(column)
        value: T = column.known[read]
        return value

    return remembered


@per_column
def counts(column: Column) -> Counter[Cell]:
    return Counter(column.cells)


@per_column
def texts(column: Column) -> list[str]:
    return [cell for cell in counts(column) if isinstance(cell, str)]


@per_column
def types(column: Column) -> set[type]:
    return set(map(type, column.cells)) - {type(None)}


def is_numeric(column: Column) -> bool:
    return bool(types(column)) and types(column) <= {int, float}


@dataclass(frozen=True, order=True, slots=True)
class Half:
    """The key of a number halfway between two roundings. Engines differ on it, and it may be rounded already."""

    low: int


class Amounts(NamedTuple):
    """The numbers that the cells of two columns stand for, all in the prediction's unit."""

    gold: Mapping[Cell, float]
    predicted: Mapping[Cell, float]
    slack: float = 0  # how far rounding may have moved one


@dataclass(eq=False, slots=True)
class Link:
    """Cells agree if their keys are equal. A cell that is given no key is its own."""

    gold: Column
    predicted: Column
    gold_keys: Keys = field(default_factory=dict)
    predicted_keys: Keys = field(default_factory=dict)
    steps: tuple[Kind, ...] = ()
    weak: str | None = None
    amounts: Amounts | None = None
    halves: bool = False  # whether any key is a Half
    yearless: bool = False  # whether the prediction's dates leave out the gold's year
    _keyed: tuple[Sequence[Hashable], Sequence[Hashable]] | None = field(default=None, init=False)
    _left: tuple[Tally, Tally] | None = field(default=None, init=False)

    def after(self, *steps: Kind, weak: str | None = None) -> "Link":
        """Records the steps that came before this link's own."""
        self.steps, self.weak = (*steps, *self.steps), self.weak or weak
        return self

    def gold_key(self, row: int) -> Hashable:
        return self.gold_keys.get(self.gold.cells[row], self.gold.cells[row])

    def predicted_key(self, row: int) -> Hashable:
        return self.predicted_keys.get(self.predicted.cells[row], self.predicted.cells[row])

    def keyed(self) -> tuple[Sequence[Hashable], Sequence[Hashable]]:
        if self._keyed is None:
            self._keyed = _keyed(self.gold.cells, self.gold_keys), _keyed(self.predicted.cells, self.predicted_keys)
        return self._keyed

    @property
    def left(self) -> tuple[Tally, Tally]:
        """The keys of the gold's cells and of the prediction's that have no counterpart, whatever their rows."""
        if self._left is None:
            theirs, ours = _tally(self.gold, self.gold_keys), _tally(self.predicted, self.predicted_keys)
            for key in theirs.keys() & ours.keys():
                _cancel(theirs, key, ours, key)
            if self.halves:
                for one, other in ((theirs, ours), (ours, theirs)):
                    for half in sorted(key for key in one if isinstance(key, Half)):
                        for whole in choices(half):
                            _cancel(one, half, other, whole)
            self._left = theirs, ours
        return self._left

    @property
    def lacking(self) -> int:
        """How many cells of the gold have no counterpart."""
        return sum(self.left[0].values())

    @property
    def shared(self) -> int:
        return len(self.gold.cells) - self.lacking

    @property
    def complete(self) -> bool:
        """Whether the shorter column is all in the longer."""
        return not self.left[0] or not self.left[1]


def _keyed(cells: Sequence[Cell], keys: Keys) -> Sequence[Hashable]:
    return list(map(keys.get, cells, cells)) if keys else cells


def _tally(column: Column, keys: Keys) -> Tally:
    tally: Tally = {}
    for cell, number in counts(column).items():
        key = keys.get(cell, cell)
        tally[key] = tally.get(key, 0) + number
    return tally


def _cancel(one: Tally, key: Hashable, other: Tally, its: Hashable) -> None:
    if both := min(one.get(key, 0), other.get(its, 0)):
        one[key] -= both
        other[its] -= both
        if not one[key]:
            del one[key]
        if not other[its]:
            del other[its]


def choices(key: Hashable) -> Iterable[Hashable]:
    return (key.low, key.low + 1) if isinstance(key, Half) else (key,)


def agree(one: Hashable, other: Hashable) -> bool:
    return one == other or one in choices(other) or other in choices(one)


def is_one_to_one(keys: Keys) -> bool:
    return len(set(keys.values())) == len(keys)
