"""What the audit concludes about one question."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import sqlalchemy as sa

from rose.audit.observations import Observation
from rose.cases import Case, QuestionId, question_digest
from rose.judging.verdict import Step
from rose.phrases import counted
from rose.runs.result import Preview, Status
from rose.store.locks import still_there
from rose.store.store import Store, from_stored, utc_now
from rose.store.tables import dataset_findings, findings, runs

_FOUND = sa.select(findings.c.question, findings.c.finding)


@dataclass(frozen=True, slots=True)
class Reading:
    """One group of drafts that agree."""

    meaning: str
    sql: str | None
    votes: int
    result: Preview | None


@dataclass(frozen=True, slots=True)
class Proposal:
    """A drafted gold for a question that has none."""

    readings: tuple[Reading, ...]  # the winner first, and it always has SQL
    candidates: int  # all the drafts, with those that failed
    judge: str  # the model that drafted them

    def vote_on(self, reading: Reading) -> str:
        return (
            f"{reading.votes} of {counted(self.candidates, 'draft')} {'gives this' if reading.votes == 1 else 'agree'}"
        )

    def reading_with(self, sql: str) -> Reading | None:
        """A form changes white space by itself, so that alone makes no other query."""
        return next((each for each in self.readings if each.sql and each.sql.split() == sql.split()), None)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"readings": list(map(asdict, self.readings))}


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    question_id: QuestionId
    db_id: str
    question: str
    hint: str
    gold_sql: str | None
    status: Status = "ok"  # otherwise the audit of this question is unfinished, and `reason` says why
    tags: tuple[str, ...] = ()
    p_gold_wrong: float | None = None
    p_ambiguous: float | None = None
    kind: str | None = None
    reason: str = ""
    gold_result: Preview | None = None
    fix: str | None = None
    fix_result: Preview | None = None
    fix_leaves: tuple[str, ...] = ()  # what the checks still find in the fix, which is then partial
    evidence: tuple[Observation, ...] = ()
    steps: tuple[Step, ...] = ()
    proposal: Proposal | None = None  # a finding that has one is no audit's

    @classmethod
    def blank(cls, case: Case) -> Self:
        gold = case.golds[0] if case.golds and isinstance(case.golds[0], str) else None
        return cls(
            question_id=case.question_id, db_id=case.db_id, question=case.question, hint=case.evidence, gold_sql=gold
        )

    @property
    def audited(self) -> bool:
        return self.p_gold_wrong is not None

    @property
    def fix_caveat(self) -> str:
        return f"This fix is partial. {' '.join(self.fix_leaves)}" if self.fix_leaves else ""

    @property
    def urgency(self) -> tuple[float, float]:
        """Sorts the likeliest wrong gold first, and unaudited questions last."""
        return -(self.p_gold_wrong if self.p_gold_wrong is not None else -1), -(self.p_ambiguous or 0)


def keep_findings(
    store: Store, audit: str, cases: Sequence[Case], found: Sequence[Finding], *, queued: bool = False
) -> None:
    """Stores the finished findings. Each replaces the one that the same audit made earlier for that question.

    A queued audit's findings belong to its run's dataset, and any other's to files.
    """
    pairs = zip(cases, found, strict=True)
    finished = sorted({question_digest(case): each for case, each in pairs if each.status == "ok"}.items())
    whole = [{"audit": audit, "question": key, "finding": asdict(each), "created": utc_now()} for key, each in finished]
    listed = [
        {"question": key, "audit": audit, "flagged": bool(each.tags)}
        | {"p_gold_wrong": each.p_gold_wrong or 0, "p_ambiguous": each.p_ambiguous or 0}
        for key, each in finished
    ]
    with store.writing() as connection:
        if queued and not still_there(connection, runs, id=audit):
            return
        dataset = connection.scalar(sa.select(runs.c.dataset).filter_by(id=audit)) if queued else ""
        for question, _ in finished:
            connection.execute(findings.delete().filter_by(audit=audit, question=question))
            connection.execute(dataset_findings.delete().filter_by(dataset=dataset, question=question, audit=audit))
        store.insert_new(connection, findings, whole)
        store.insert_new(connection, dataset_findings, [row | {"dataset": dataset} for row in listed])


def is_newest(dataset: str, question: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """Picks the row of `dataset_findings` that is the newest for a question."""
    rows = dataset_findings.alias()
    newest = sa.select(sa.func.max(rows.c.id)).where(rows.c.dataset == dataset, rows.c.question == question)
    return dataset_findings.c.id == newest.correlate_except(rows).scalar_subquery()


def newest_findings(store: Store, cases: Sequence[Case], dataset: str = "") -> list[Finding]:
    """For each case, the newest finding of any of the dataset's audits, or a blank one."""
    listed = dataset_findings.c
    query = _FOUND.join(dataset_findings, (listed.audit == findings.c.audit) & (listed.question == findings.c.question))
    query = query.where(listed.dataset == dataset, is_newest(dataset, listed.question))
    found = _read(store, cases, query, listed.question)
    return [finding or Finding.blank(case) for case, finding in zip(cases, found, strict=True)]


def audit_findings(store: Store, cases: Sequence[Case], audit: str) -> list[Finding | None]:
    return _read(store, cases, _FOUND.where(findings.c.audit == audit), findings.c.question)


def _read(store: Store, cases: Sequence[Case], query: sa.Select[Any], column: sa.Column[str]) -> list[Finding | None]:
    keys = [question_digest(case) for case in cases]
    found = {row.question: row.finding for row in store.rows_among(query, column, keys)}
    return [
        replace(from_stored(Finding, found[key]), question_id=case.question_id) if key in found else None
        for case, key in zip(cases, keys, strict=True)
    ]
