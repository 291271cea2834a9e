"""A prediction and one gold, with what the question says."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from rose.cases import Case
from rose.evidence.departures import Departures
from rose.evidence.outline import Outline, outline_of
from rose.evidence.side import Side
from rose.evidence.wording import Wording, wording_of


@dataclass(frozen=True, slots=True)
class Queries:
    ours: Outline
    theirs: Outline
    our_faults: Departures
    their_faults: Departures


@dataclass(frozen=True)
class Pair:
    prediction: Side
    gold: Side
    wording: Wording

    @classmethod
    def of(cls, case: Case, prediction: Side, gold: Side) -> Self:
        earlier = (text for _, text in case.context.dialogue)
        return cls(prediction, gold, wording_of(case.question, "\n".join((case.evidence, *earlier))))

    @cached_property
    def queries(self) -> Queries | None:
        """None unless both sides are SQL that sqlglot can read."""
        ours, theirs = outline_of(self.prediction), outline_of(self.gold)
        if ours is None or theirs is None:
            return None
        faults = Departures.of(ours, theirs, self.wording), Departures.of(theirs, ours, self.wording)
        return Queries(ours, theirs, *faults)
