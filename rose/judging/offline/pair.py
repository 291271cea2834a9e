"""A prediction and one gold, and the grounds on which such a pair is decided."""

import re
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from rose.analysis.alignment import Alignment
from rose.analysis.answers import Answers, compare_answers
from rose.analysis.checks.facts import Subject
from rose.analysis.logic import Departure, Reading, departures, reading_of
from rose.analysis.question import Wording, stems, wording_of
from rose.analysis.side import Side
from rose.cases import Case
from rose.judging.verdict import Mistake
from rose.sql.query import spelt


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
        """Whether one result has as columns what the other has as rows, or as part of a fuller answer."""
        return any(step.kind in ("wide", "long", "embedded") for step in self.alignment.steps)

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
        found = departures(self.ours, self.theirs, columns)
        return [each for each in found if each.kind not in ("lookup", "by-name") or self._may_matter(each)]

    def _may_matter(self, departure: Departure) -> bool:
        """Whether the table holds a NULL key or a shared name. If not, the two queries say the same of any filter."""
        if not self.alignment.rows_agree:
            return False  # it would be a guess at the cause
        for subject in filter(None, (self.prediction.subject, self.gold.subject)):
            sources = map(subject.source, subject.query.find_all(exp.Column))
            names = {subject.names_of(each) for each in sources if each and str(each) in map(str, departure.fields)}
            if len(names) == len(departure.fields):
                table, columns = min(names)[0], ", ".join(sorted(column for _, column in names))
                repeated = "GROUP BY {columns} HAVING count(*) > 1"
                test = "WHERE {columns} IS NULL" if departure.kind == "lookup" else repeated
                sql = spelt(
                    f"SELECT 1 FROM {{table}} {test} LIMIT 1", subject.query.dialect, table=table, columns=columns
                )
                found = subject.probe(sql)
                return found is None or bool(found.rows)
        return False

    @cached_property
    def mentioned(self) -> frozenset[str]:
        """The words and numbers in the prediction's constants and in the names of the columns that it reads."""
        return _mentioned(self.prediction)

    @cached_property
    def gold_mentioned(self) -> frozenset[str]:
        return _mentioned(self.gold)


def _mentioned(side: Side) -> frozenset[str]:
    subject = side.subject
    if not subject:
        return frozenset()
    nodes = subject.query.find_all(exp.Literal, exp.Column)
    return frozenset().union(*(words_of(node.name) for node in nodes if node.is_number or _is_stored(subject, node)))


def _is_stored(subject: Subject, node: exp.Expr) -> bool:
    """An alias echoes the question, whatever the query does."""
    return subject.text_of(node) is not None or subject.source(node) is not None


def words_of(text: str) -> frozenset[str]:
    return stems(text) | frozenset(re.findall(r"\d+", text))
