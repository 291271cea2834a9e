"""What the audit concludes about one question."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import sqlalchemy as sa

from rose.audit.observations import Observation
from rose.cases import Case, QuestionId, question_digest
from rose.judging.verdict import Step
from rose.runs.result import Preview, Status
from rose.store.store import Store, from_stored, utc_now
from rose.store.tables import findings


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

    @classmethod
    def blank(cls, case: Case) -> Self:
        gold = case.golds[0] if case.golds and isinstance(case.golds[0], str) else None
        return cls(
            question_id=case.question_id, db_id=case.db_id, question=case.question, hint=case.evidence, gold_sql=gold
        )

    @property
    def fix_caveat(self) -> str:
        return f"This fix is partial. {' '.join(self.fix_leaves)}" if self.fix_leaves else ""

    @property
    def urgency(self) -> tuple[float, float]:
        """Sorts the likeliest wrong gold first, and unaudited questions last."""
        return -(self.p_gold_wrong if self.p_gold_wrong is not None else -1), -(self.p_ambiguous or 0)


def keep_findings(store: Store, audit: str, cases: Sequence[Case], found: Sequence[Finding]) -> None:
    """Stores the finished findings. Each replaces the one that the same audit made earlier for that question."""
    pairs = zip(cases, found, strict=True)
    rows = {question_digest(case): asdict(finding) for case, finding in pairs if finding.status == "ok"}
    with store.writing() as connection:
        for question in sorted(rows):
            connection.execute(findings.delete().where(findings.c.audit == audit, findings.c.question == question))
        new = [{"audit": audit, "question": key, "finding": rows[key], "created": utc_now()} for key in sorted(rows)]
        store.insert_new(connection, findings, new)


def stored_findings(store: Store, cases: Sequence[Case], audit: str | None = None) -> list[Finding | None]:
    """For each case, the given audit's finding, or else the newest."""
    keys = [question_digest(case) for case in cases]
    query = findings.select().where(findings.c.audit == audit if audit else sa.true()).order_by(findings.c.created)
    newest = {row.question: row.finding for row in store.rows_among(query, findings.c.question, keys)}
    return [
        replace(from_stored(Finding, newest[key]), question_id=case.question_id) if key in newest else None
        for case, key in zip(cases, keys, strict=True)
    ]
