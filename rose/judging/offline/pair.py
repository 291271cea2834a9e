"""A prediction and one gold, with what the question says."""

from dataclasses import dataclass
from typing import Self

from rose.analysis.departures import Departures
from rose.analysis.examination import sorts
from rose.analysis.outline import Outline, outline_of
from rose.analysis.question import Wording, wording_of
from rose.analysis.side import Side
from rose.cases import Case
from rose.sql.schema import fold


@dataclass(frozen=True, slots=True)
class Queries:
    ours: Outline
    theirs: Outline
    our_faults: Departures
    their_faults: Departures


@dataclass(frozen=True, slots=True)
class Pair:
    prediction: Side
    gold: Side
    wording: Wording
    queries: Queries | None  # None unless both sides are SQL that sqlglot can read

    @classmethod
    def of(cls, case: Case, prediction: Side, gold: Side) -> Self:
        earlier = (text for _, text in case.context.dialogue)
        wording = wording_of(case.question, "\n".join((case.evidence, *earlier)))
        ours, theirs = outline_of(prediction), outline_of(gold)
        if ours is None or theirs is None:
            return cls(prediction, gold, wording, None)
        faults = Departures.of(ours, theirs, wording), Departures.of(theirs, ours, wording)
        return cls(prediction, gold, wording, Queries(ours, theirs, *faults))

    @property
    def order_matters(self) -> bool:
        """Whether the gold sorts its rows and the question asks for that."""
        if len(self.gold.table.rows) < 2 or not self.gold.query:
            return False
        if outline := outline_of(self.gold):
            return sorts(self.gold) and self.wording.wants_order(outline.ranks_by)
        return any(fold(token.text) == "order" for token in self.gold.query.tokens) and self.wording.wants_order(set())
