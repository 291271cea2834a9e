"""A case with its queries run and their results compared: everything that is done before a judge is asked."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from sqlglot import exp

from rose.analysis.comparison import Match, bird_ex, same_rows
from rose.analysis.side import Side
from rose.cases import Case


@dataclass(frozen=True)
class Examination:
    case: Case
    now: datetime
    prediction: Side
    golds: tuple[Side, ...]  # those that ran, a matching one first
    failed_golds: tuple[Side, ...]
    match: Match | None  # with the first gold

    @classmethod
    def of(cls, case: Case, now: datetime, prediction: Side, golds: list[Side]) -> Self:
        ran = [gold for gold in golds if not gold.failure]
        matches = {} if prediction.failure else {gold: same_rows(prediction.table, gold.table) for gold in ran}
        ran.sort(key=lambda gold: (not (match := matches.get(gold)), not (match and match.same_order)))
        failed = tuple(gold for gold in golds if gold.failure)
        return cls(case, now, prediction, tuple(ran), failed, matches.get(ran[0]) if ran else None)

    @property
    def ex(self) -> int | None:
        """BIRD's EX, in which a gold that fails gives 0. None if there is no gold."""
        if not self.golds and not self.failed_golds:
            return None
        if self.prediction.failure:
            # BIRD runs a blank prediction, gets no rows, and so matches an empty gold.
            blank = self.prediction.query is not None and not self.prediction.query.tokens
            return int(blank and any(not gold.table.rows for gold in self.golds))
        return int(any(bird_ex(self.prediction.table, gold.table) for gold in self.golds))


def sorts(side: Side) -> bool:
    """Whether the query puts its final rows in an order."""
    return isinstance(side.tree, exp.Query) and bool(side.tree.args.get("order"))
