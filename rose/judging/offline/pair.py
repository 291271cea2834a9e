"""A prediction and one gold, and the grounds on which such a pair is decided."""

from dataclasses import dataclass
from functools import cached_property

from rose.analysis.alignment import Alignment
from rose.analysis.answers import Answers, compare_answers
from rose.analysis.logic import Departure, Reading, departures, reading_of
from rose.analysis.question import Wording, wording_of
from rose.analysis.side import Side
from rose.cases import Case
from rose.judging.verdict import Mistake


@dataclass(frozen=True, slots=True)
class Ground:
    """One thing that speaks against a pass, or that leaves it in doubt."""

    name: str
    text: str
    mistake: Mistake | None = None  # given if the prediction fails on this ground
    sure: bool = False
    by_luck: bool = False  # the fault is in the query, and today's data hides it


class Pair:
    def __init__(self, case: Case, prediction: Side, gold: Side) -> None:
        self._case, self.prediction, self.gold = case, prediction, gold

    @cached_property
    def wording(self) -> Wording:
        earlier = (text for _, text in self._case.context.dialogue)
        return wording_of(self._case.question, "\n".join((self._case.evidence, *earlier)))

    @cached_property
    def answers(self) -> Answers:
        return compare_answers(self.prediction, self.gold)

    @property
    def alignment(self) -> Alignment:
        return self.answers.alignment

    @property
    def reshaped(self) -> bool:
        """Whether one result has as columns what the other has as rows."""
        return any(step.kind in ("wide", "long") for step in self.alignment.steps)

    @property
    def gold_is_zero(self) -> bool:
        rows = self.gold.table.rows
        return len(rows) == 1 and not any(rows[0])

    @property
    def ours(self) -> Reading | None:
        return reading_of(self.prediction)

    @property
    def theirs(self) -> Reading | None:
        return reading_of(self.gold)

    @cached_property
    def departures(self) -> list[Departure]:
        """Empty also if either query cannot be read."""
        if not self.ours or not self.theirs:
            return []
        paired = not self.reshaped and any(column is not None for column in self.alignment.columns)
        columns = self.alignment.columns if paired else None
        if not paired and not self.reshaped and len(self.ours.outputs) == len(self.theirs.outputs) == 1:
            columns = (0,)
        return departures(self.ours, self.theirs, columns)
