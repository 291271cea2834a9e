"""A curator's decisions, and the dataset that they give."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from rose.audit.finding import stored_findings
from rose.cases import Case, dataset_digest, question_digest
from rose.errors import InputError
from rose.evidence.copied import side_of
from rose.execution.engine import Database
from rose.limits import Limits
from rose.store.results import first_seen
from rose.store.store import Store, utc_now
from rose.store.tables import decisions

Action = Literal["accept", "edit", "dismiss", "add-gold", "rewrite"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    action: Action
    author: str
    sql: str | None = None
    question: str | None = None
    hint: str | None = None
    note: str = ""
    time: str = field(default_factory=lambda: utc_now().isoformat(timespec="seconds") + "Z")


def decide(store: Store, case: Case, decision: Decision, database: Database, limits: Limits) -> Decision:
    """Checks a decision and keeps it. `accept` with no SQL takes the newest audit's fix."""
    if decision.action == "accept" and not decision.sql:
        (finding,) = stored_findings(store, [case])
        if finding is None or finding.fix is None:
            raise InputError("no audit has proposed a fix for this gold", source="action", mend="Give one with edit.")
        decision = replace(decision, sql=finding.fix)
    if (decision.action in ("accept", "edit", "add-gold")) != bool(decision.sql):
        raise InputError(f"{decision.action} {'takes no' if decision.sql else 'needs a'} query", source="sql")
    rewords = bool((decision.question or "").strip()) or decision.hint is not None
    if (decision.action == "rewrite") != rewords:
        raise InputError("a new question or hint goes with rewrite, which needs one of them", source="question")
    if decision.sql:
        side = side_of(decision.sql, case, database, limits, utc_now())
        if side.failure or not side.query:
            raise InputError(f"the query {side.failure and side.failure.message}", source="sql")
        decision = replace(decision, sql=side.query.statement)
    with store.writing() as connection:
        connection.execute(decisions.insert().values(question=question_digest(case), decision=asdict(decision)))
    return decision


def decisions_on(store: Store, cases: Sequence[Case]) -> list[list[Decision]]:
    """For each case, oldest first."""
    keys = [question_digest(case) for case in cases]
    made = defaultdict(list)
    for row in store.rows_among(decisions.select().order_by(decisions.c.id), decisions.c.question, keys):
        made[row.question].append(Decision(**row.decision))
    return [made[key] for key in keys]


def revise(store: Store, cases: Sequence[Case]) -> list[Case]:
    """The next edition. It keeps this one's clock, so that unchanged work is not paid for again."""
    revised = [_applied(case, made) for case, made in zip(cases, decisions_on(store, cases), strict=True)]
    first_seen(store, dataset_digest(revised), first_seen(store, dataset_digest(cases)))
    return revised


def _applied(original: Case, made: list[Decision]) -> Case:
    case = original
    for decision in made:
        if decision.action == "dismiss":  # which is also how earlier decisions are taken back
            case = original
        elif decision.sql:
            golds = (*case.golds, decision.sql) if decision.action == "add-gold" else (decision.sql, *case.golds[1:])
            case = replace(case, golds=tuple(gold for index, gold in enumerate(golds) if gold not in golds[:index]))
        else:
            hint = case.evidence if decision.hint is None else decision.hint.strip()
            case = replace(case, question=(decision.question or "").strip() or case.question, evidence=hint)
    return case
