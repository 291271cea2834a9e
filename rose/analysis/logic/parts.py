"""The parts of a query's logic. They are written in stored columns, so aliases and subqueries leave no trace."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from sqlglot import exp

Constant: TypeAlias = str | float | datetime  # text is in lower case


class Unknown(str):
    """A constant that no probe has worked out, such as "30 days ago". It is its SQL, and so equals only that."""

    __slots__ = ()


Operator: TypeAlias = Literal["in", "starts", "ends", "contains", "like", ">", ">=", "<", "<=", "null", "has", "other"]
PERIODS = frozenset({"year", "quarter", "month", "week", "day"})  # as functions, they cut a time down to its period


@dataclass(frozen=True, slots=True, order=True)
class Field:
    """A stored column."""

    table: str
    name: str
    type: str = field(default="", compare=False)
    identity: bool = field(default=False, compare=False)  # it tells its table's rows apart
    key: bool = field(default=False, compare=False)  # it is an identity, or points at one
    target: "Field | None" = field(default=None, compare=False)  # of a declared foreign key
    spelling: str = field(default="", compare=False)

    def __str__(self) -> str:
        return self.spelling


@dataclass(frozen=True, slots=True)
class Measure:
    """An aggregate or a window function. A count of rows has no fields."""

    function: str
    fields: frozenset[Field] = frozenset()

    def __str__(self) -> str:
        what = listed(self.fields) or ("rows" if self.function == "count" else "")
        return f"the {self.function} of {what}" if what else f"the {self.function}"


@dataclass(frozen=True, slots=True)
class Value:
    """What an expression is made from."""

    fields: frozenset[Field] = frozenset()  # outside any measure
    measures: frozenset[Measure] = frozenset()
    functions: frozenset[str] = frozenset()
    place: "Ranking | None" = field(default=None, compare=False)  # if it is a row's place in an order
    counted: frozenset[Field] = field(default=frozenset(), compare=False)  # what tells apart the rows that it takes in
    named: frozenset[Field] = field(default=frozenset(), compare=False)  # the keys that it counts, repeats and all

    @property
    def plain(self) -> Field | None:
        """The stored column, if the value is no more than that."""
        bare = len(self.fields) == 1 and not self.measures and self.functions <= {"max", "min"}
        return next(iter(self.fields)) if bare else None

    @property
    def all_fields(self) -> frozenset[Field]:
        return self.fields.union(*(measure.fields for measure in self.measures))

    def __str__(self) -> str:
        measures = {each for each in self.measures if each.function == "average of averages"} or set(self.measures)
        if self.averages and (sums := {each for each in measures if each.function == "sum"}):
            measures = measures - sums - {Measure("count")} | {Measure("average", each.fields) for each in sums}
        parts = sorted(map(str, (*self.fields, *measures)))
        if len(parts) == 1 and (extreme := self.functions & {"max", "min"}):
            return f"the {'highest' if 'max' in extreme else 'lowest'} {parts[0].removeprefix('the ')}"
        if len(parts) == 1 and self.fields and self.functions:
            return f"{f'the {min(self.functions)} of' if self.functions <= PERIODS else 'a value made from'} {parts[0]}"
        return f"a value made from [{', '.join(parts[:4])}]" if len(parts) > 1 else "".join(parts) or "a fixed value"

    @property
    def averages(self) -> bool:
        return "avg" in self.functions


NOTHING = Value()  # of a constant


def combined(values: Iterable[Value], *functions: str) -> Value:
    parts = [value for value in values if value is not NOTHING]
    if len(parts) < 2 and not functions:
        return parts[0] if parts else NOTHING
    return Value(
        frozenset().union(*(part.fields for part in parts)),
        frozenset().union(*(part.measures for part in parts)),
        frozenset(functions).union(*(part.functions for part in parts)),
        next((part.place for part in parts if part.place), None),
        frozenset().union(*(part.counted for part in parts)),
        frozenset().union(*(part.named for part in parts)),
    )


@dataclass(frozen=True, slots=True)
class Condition:
    """One test that a row must pass. A period and a range of whole numbers are always given as `>=` and `<`."""

    subject: Value
    operator: Operator
    constants: frozenset[Constant] = frozenset()
    other: Value = NOTHING  # what the subject is compared with, if that is not constant
    negated: bool = False
    either: bool = False  # it is one side of an OR
    text: str = field(default="", compare=False)
    written: frozenset[Constant] = field(default=frozenset(), compare=False)  # the constants as the query has them
    among: "frozenset[Condition] | None" = field(default=None, compare=False)  # the tests of a subquery in it


@dataclass(frozen=True, slots=True)
class Ranking:
    """An order, and the places in it that are kept. LIMIT, MAX and a test of RANK all come to this."""

    key: Value
    descending: bool
    places: tuple[int, int] | None = None  # the first and the last

    def __str__(self) -> str:
        return f"{self.key}, {'highest' if self.descending else 'lowest'} first"


@dataclass(slots=True)
class Logic:
    """Everything that decides which rows go into a result, or into one of its columns."""

    tables: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)  # tables in which a row needs no match
    joins: set[frozenset[Field]] = field(default_factory=set)
    conditions: set[Condition] = field(default_factory=set)
    choices: set[Condition] = field(default_factory=set)  # tests in a CASE that picks what a row shows
    rankings: set[Ranking] = field(default_factory=set)
    groups: set[Field] = field(default_factory=set)

    def add(self, other: "Logic", *, optional: bool = False) -> None:
        (self.optional if optional else self.tables).update(other.tables)
        self.optional |= other.optional
        self.joins |= other.joins
        self.conditions |= other.conditions
        self.choices |= other.choices
        self.rankings |= other.rankings
        self.groups |= other.groups


@dataclass(frozen=True, slots=True)
class Output:
    """One column of a result."""

    value: Value
    logic: Logic
    definitions: tuple[exp.Expr, ...]  # its expression, then the inner ones that it only passes on
    fixed: bool  # the query spells it out

    @property
    def is_measure(self) -> bool:
        return bool(self.value.measures or self.value.functions & {"max", "min"})


@dataclass(frozen=True, slots=True)
class Reading:
    rows: Logic
    outputs: tuple[Output, ...]
    order: Ranking | None  # the first key of the final ORDER BY

    def behind(self, columns: Iterable[int]) -> Logic:
        """The logic of the rows and of these columns. That of other columns is left out."""
        logic = Logic()
        for part in (self.rows, *(self.outputs[index].logic for index in columns)):
            logic.add(part)
        logic.optional -= logic.tables
        return logic


def listed(parts: Iterable[object]) -> str:
    return " and ".join(sorted(map(str, parts))[:3])
