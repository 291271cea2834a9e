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
            shown.factors.get(i) or 1,
            i in shown.measures,
            shown.rounded.get(i),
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


@dataclass(frozen=True, slots=True)
class Half:
    """The key of a number halfway between two roundings. Engines differ on it, and it may be rounded already."""

    low: int

    def __iter__(self) -> Any:
        return iter((self.low, self.low + 1))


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
    _left: tuple[Counter[Hashable], Counter[Hashable]] | None = field(default=None, init=False)

    def after(self, *steps: Kind, weak: str | None = None) -> "Link":
        return replace(self, steps=(*steps, *self.steps), weak=self.weak or weak)

    def gold_key(self, row: int) -> Hashable:
        return self.gold_keys.get(self.gold.cells[row], self.gold.cells[row])

    def predicted_key(self, row: int) -> Hashable:
        return self.predicted_keys.get(self.predicted.cells[row], self.predicted.cells[row])

    def keyed(self) -> tuple[Sequence[Hashable], Sequence[Hashable]]:
        return _keyed(self.gold.cells, self.gold_keys), _keyed(self.predicted.cells, self.predicted_keys)

    @property
    def left(self) -> tuple[Counter[Hashable], Counter[Hashable]]:
        """The keys of the gold's cells and of the prediction's that have no counterpart, whatever their rows."""
        if self._left is None:
            theirs, ours = map(Counter, self.keyed())
            for key in theirs.keys() & ours.keys():
                _cancel(theirs, key, ours, key)
            if self.halves:
                for one, other in ((theirs, ours), (ours, theirs)):
                    for half in sorted((key for key in one if isinstance(key, Half)), key=lambda half: half.low):
                        for whole in half:
                            _cancel(one, half, other, whole)
            self._left = theirs, ours
        return self._left

    @property
    def lacking(self) -> int:
        """How many cells of the gold have no counterpart."""
        return self.left[0].total()

    @property
    def shared(self) -> int:
        return len(self.gold.cells) - self.lacking

    @property
    def complete(self) -> bool:
        """Whether the shorter column is all in the longer."""
        return not self.left[0] or not self.left[1]


def _keyed(cells: Sequence[Cell], keys: Keys) -> Sequence[Hashable]:
    return list(map(keys.get, cells, cells)) if keys else cells


def _cancel(one: Counter[Hashable], key: Hashable, other: Counter[Hashable], its: Hashable) -> None:
    if both := min(one.get(key, 0), other.get(its, 0)):
        for counter, each in ((one, key), (other, its)):
            if rest := counter.pop(each) - both:
                counter[each] = rest


def choices(key: Hashable) -> Iterable[Hashable]:
    return tuple(key) if isinstance(key, Half) else (key,)


def agree(one: Hashable, other: Hashable) -> bool:
    return one == other or one in choices(other) or other in choices(one)


def is_one_to_one(keys: Keys) -> bool:
    return len(set(keys.values())) == len(keys)
