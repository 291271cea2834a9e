"""Both results of a case row by row, with marks where their alignment finds them to differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from rose.analysis.alignment import Alignment, align
from rose.analysis.alignment.rows import unpaired
from rose.analysis.alignment.search import MOST_CELLS
from rose.analysis.comparison import without_noise
from rose.analysis.embedding import embedded
from rose.analysis.presentation import shown
from rose.analysis.side import Side
from rose.cases import Cell, Row, Table

Mark = Literal["same", "changed", "only", "repeated", "summary"]


@dataclass(frozen=True)
class Marks:
    """One of the two results. Rows and columns are given by index."""

    table: Table
    partners: Mapping[int, int] = field(default_factory=dict)  # a row's counterpart in the other result
    lone_rows: frozenset[int] = frozenset()
    lone_columns: Sequence[int] = ()
    changed: Mapping[int, Mapping[int, Cell]] = field(default_factory=dict)  # by row and column: the other's value
    is_compared: bool = False

    @cached_property
    def differing(self) -> list[int]:
        return sorted(self.lone_rows.union(self.changed))

    def mark(self, row: int) -> Mark | None:
        if row in self.lone_rows:
            return "repeated" if self._compared(row) in self._shared else "only"
        if not self.is_compared:
            return None
        return "changed" if row in self.changed else "same" if row in self.partners else "summary"

    @cached_property
    def _shared(self) -> set[Row]:
        return {self._compared(row) for row in self.partners if row not in self.changed}

    def _compared(self, row: int) -> Row:
        cells = self.table.rows[row]
        return tuple(c for at, c in enumerate(cells) if at not in self.lone_columns) if self.lone_columns else cells


def alignment_of(prediction: Side, gold: Side) -> Alignment:
    """For two sides that ran. Only presentation is forgiven: a tie or an id for a name still gives other rows."""
    ours, theirs = shown(prediction), shown(gold)
    if max(len(side.table.rows) * len(side.table.columns) for side in (ours, theirs)) > MOST_CELLS:
        one, other = without_noise(ours.table, theirs.table)  # at this size the alignment wants equal values
        ours, theirs = replace(ours, table=one), replace(theirs, table=other)
    found = align(ours, theirs)
    if found.rows_agree or found.only_repeats or found.swapped:
        return found
    return embedded(prediction, gold) or found


def marks(prediction: Table, gold: Table, found: Alignment) -> tuple[Marks, Marks]:
    """A result that had to be reshaped gets none, since its rows are not the other's."""
    if prediction.rows and not found.gold_rows:
        return Marks(prediction), Marks(gold, lone_columns=found.missing_columns)
    partners = {row: other for row, other in enumerate(found.gold_rows) if other is not None}
    ours: dict[int, dict[int, Cell]] = defaultdict(dict)
    theirs: dict[int, dict[int, Cell]] = defaultdict(dict)
    for row, columns, gold_columns in found.changed_at:
        other = partners[row]
        ours[row] |= dict.fromkeys(columns, gold.rows[other][gold_columns[0]])
        theirs[other] |= dict.fromkeys(gold_columns, prediction.rows[row][columns[0]])
    missing = frozenset(unpaired(found.gold_rows, len(gold.rows)))
    return (
        Marks(prediction, partners, frozenset(found.extra_at), found.extra_columns, ours, True),
        Marks(gold, {other: row for row, other in partners.items()}, missing, found.missing_columns, theirs, True),
    )
