"""Records a curator's decisions about audited questions, and applies them to make the dataset's next edition."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from rose.analysis.side import side_of
from rose.audit.finding import stored_findings
from rose.cases import Case, dataset_digest, question_digest
from rose.digests import digest
from rose.errors import InputError
from rose.execution.database import Database
from rose.limits import Limits
from rose.phrases import counted
from rose.runs.result import Preview
from rose.store.cache import first_seen
from rose.store.store import Store, from_stored, utc_now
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
    result: Preview | None = None  # of the new gold
    doubts: tuple[str, ...] = ()  # warnings about the new gold, which did not stop the decision
    time: str = field(default_factory=lambda: utc_now().isoformat(timespec="seconds") + "Z")


def decide(store: Store, case: Case, decision: Decision, database: Callable[[], Database], limits: Limits) -> Decision:
    """Checks a decision and keeps it. The database is opened only to try a new gold."""
    if decision.action == "accept":
        decision = _accepted(store, case, decision)
    if (decision.action in ("accept", "edit", "add-gold")) != bool(decision.sql):
        raise InputError(f"{decision.action} {'takes no' if decision.sql else 'needs a'} query", source="sql")
    rewords = bool((decision.question or "").strip()) or decision.hint is not None
    if (decision.action == "rewrite") != rewords:
        raise InputError("a new question or hint goes with rewrite, which needs one of them", source="question")
    if rewords and _applied(case, [decision]) == case:
        raise InputError("the question and the hint are unchanged", source="question", mend="Or dismiss the finding.")
    if decision.sql:
        decision = _tried(decision, case, database(), limits)
    row = {"question": question_digest(case), "subject": _subject(case), "decision": asdict(decision)}
    with store.writing() as connection:
        connection.execute(decisions.insert().values(row))
    return decision


def _accepted(store: Store, case: Case, decision: Decision) -> Decision:
    """Accepting with no SQL takes the newest audit's fix. Accepting any other query is recorded as an edit."""
    (finding,) = stored_findings(store, [case])
    fix = finding.fix if finding else None
    accepted = replace(decision, doubts=(finding.fix_caveat,)) if finding and finding.fix_leaves else decision
    if decision.sql:
        return accepted if decision.sql.split() == (fix or "").split() else replace(decision, action="edit")
    if fix is None:
        raise InputError("the newest audit proposes no fix for this gold", source="action", mend="Give one with edit.")
    return replace(accepted, sql=fix)


def _tried(decision: Decision, case: Case, database: Database, limits: Limits) -> Decision:
    now = utc_now()
    new, old = (side_of(answer, case, database, limits, now) for answer in (decision.sql, next(iter(case.golds), None)))
    if new.failure or not new.query:
        raise InputError(f"the query {new.failure and new.failure.message}", source="sql")
    doubts = [*decision.doubts, *(f"In the new gold, {fact.text}." for fact in new.facts if fact.worth_telling)]
    if not new.table.rows:
        doubts.append("The new gold returns no rows.")
    if decision.action == "edit" and not old.failure and len(old.table.columns) != len(new.table.columns):
        columns = counted(len(new.table.columns), "column")
        doubts.append(f"The new gold has {columns}, and the old one {len(old.table.columns)}.")
    return replace(decision, sql=new.query.statement, result=Preview.of(new.table), doubts=tuple(doubts))


def decisions_on(store: Store, cases: Sequence[Case]) -> list[list[Decision]]:
    """The decisions made about each case, oldest first."""
    keys = [question_digest(case) for case in cases]
    made = defaultdict(list)
    for row in store.rows_among(decisions.select().order_by(decisions.c.id), decisions.c.question, keys):
        made[row.question].append(from_stored(Decision, row.decision))
    return [made[key] for key in keys]


def missed_by_decisions(store: Store, cases: Sequence[Case]) -> list[Case]:
    """The cases whose last decision no longer applies, because their text or gold has changed since it was made."""
    by_subject = {_subject(case): case for case in cases}
    rows = store.rows_among(decisions.select().order_by(decisions.c.id), decisions.c.subject, list(by_subject))
    last = {by_subject[row.subject].question_id: (by_subject[row.subject], row) for row in rows}
    return [
        case
        for case, row in last.values()
        if row.question != question_digest(case) and _applied(case, [from_stored(Decision, row.decision)]) != case
    ]


def _subject(case: Case) -> str:
    return digest(case.db_id, str(case.question_id))


def with_decisions(store: Store, cases: Sequence[Case]) -> list[Case]:
    return [_applied(case, made) for case, made in zip(cases, decisions_on(store, cases), strict=True)]


def revise(store: Store, cases: Sequence[Case]) -> list[Case]:
    """Returns the dataset's next edition. It keeps this one's clock, so unchanged cases are not judged again."""
    revised = with_decisions(store, cases)
    first_seen(store, dataset_digest(revised), first_seen(store, dataset_digest(cases)))
    return revised


def _applied(original: Case, made: list[Decision]) -> Case:
    case = original
    for decision in made:
        if decision.action == "dismiss":  # dismissing also undoes the earlier decisions
            case = original
        elif decision.sql:
            golds = (*case.golds, decision.sql) if decision.action == "add-gold" else (decision.sql, *case.golds[1:])
            case = replace(case, golds=tuple(gold for index, gold in enumerate(golds) if gold not in golds[:index]))
        else:
            hint = case.evidence if decision.hint is None else decision.hint.strip()
            case = replace(case, question=(decision.question or "").strip() or case.question, evidence=hint)
    return case
