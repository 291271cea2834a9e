"""What an alignment is given, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Final, Literal, TypeAlias

from rose.cases import Cell, Row, Table


class Otherwise(Enum):
    ELSE = "ELSE"


ELSE: Final = Otherwise.ELSE  # in `Shown.labels`, every stored value that has no label of its own
EXAMPLES = 5  # how many differing rows and cells are kept

Kind: TypeAlias = Literal[
    "column-order",
    "extra-columns",
    "rounding",
    "finer",
    "percent",
    "fraction",
    "units",
    "number-format",
    "date-format",
    "date-grain",
    "truth-words",
    "null-label",
    "zero-for-null",
    "letter-case",
    "joined-text",
    "split-text",
    "list-order",
    "relabelling",
    "total-row",
    "zero-rows",
    "wide",
    "long",
    "embedded",
]


@dataclass(frozen=True, slots=True)
class Shown:
    """A result, and what its query shows about each column. Columns are given by index."""

    table: Table
    labels: Mapping[int, Mapping[Cell | Otherwise, Cell]] = field(default_factory=dict)  # stored value: its label
    factors: Mapping[int, float] = field(default_factory=dict)  # a constant that the column is multiplied by
    measures: frozenset[int] = frozenset()  # aggregates
    rounded: Mapping[int, int] = field(default_factory=dict)  # decimal places


@dataclass(frozen=True, slots=True)
class Adjustment:
    """One way in which the prediction presents the gold's answer differently."""

    kind: Kind
    text: str
    column: int | None = None  # of the gold


@dataclass(frozen=True, slots=True)
class ChangedCell:
    key: str  # what names the row, or nothing if the result has no key
    column: str
    gold: Cell
    predicted: Cell


@dataclass(frozen=True, slots=True)
class Alignment:
    """How a prediction's result maps to a gold's, and what is left over."""

    columns: tuple[int | None, ...]  # for each column of the gold, the prediction's
    gold_rows: Sequence[int | None] = ()  # for each row of the prediction, the gold's; empty if a table was reshaped
    steps: tuple[Adjustment, ...] = ()
    missing_columns: tuple[int, ...] = ()
    missing_rows: tuple[Row, ...] = ()
    missing_count: int = 0
    extra_rows: tuple[Row, ...] = ()
    extra_count: int = 0
    changed: tuple[ChangedCell, ...] = ()
    changed_count: int = 0
    swapped: str | None = None  # how column names contradict their contents
    only_repeats: bool = False  # the same set of rows, some of them more or less often
    only_zero_rows_missing: bool = False  # the prediction lacks only rows whose measures are all 0 or NULL
    weak: str | None = None  # why the match may be luck
    skipped: str | None = None  # what was not tried, as for the results' size
    first_difference: str = ""  # empty if the results are the same
    # Where all the differences stand in the prediction. They mean nothing if a table was reshaped.
    extra_columns: Sequence[int] = ()
    extra_at: Sequence[int] = field(default=(), repr=False)
    # For each changed cell: its row, its columns, and the gold's columns.
    changed_at: Sequence[tuple[int, tuple[int, ...], tuple[int, ...]]] = field(default=(), repr=False)

    @property
    def rows_agree(self) -> bool:
        """Whether the rows agree in the columns that have a counterpart. At least one has."""
        differences = self.missing_count + self.extra_count + self.changed_count
        return len(self.missing_columns) < len(self.columns) and not differences

    @property
    def same(self) -> bool:
        """Whether all that the gold holds is in the prediction, and nothing contradicts it."""
        return self.rows_agree and not self.missing_columns and self.swapped is None
