"""Queued runs and their cases, as the store holds them: creating, reading, cancelling and retrying."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from rose.cases import Case, question_digest
from rose.formats.mismatches import GRAVE, OUT_OF_STEP
from rose.formats.writing import case_of, record_of
from rose.providers.usage import Usage
from rose.runs.examining import batches
from rose.runs.plan import Kind, Pins, Plan
from rose.runs.reply_sources import STOPPED_EARLY
from rose.runs.result import Result, result_of, unscored
from rose.runs.rulings import NO_RULINGS, RunRulings
from rose.runs.trouble import CAUSES, MOST_DETAILS, Trouble, trouble_from
from rose.store.locks import lock_out_removal, still_there
from rose.store.store import Store, utc_now
from rose.store.tables import dataset_versions, datasets, keys, run_cases, run_rulings, runs, system_owners, uploads
from rose_api.documents import State
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.flaws import absence
from rose_api.service.rulings import run_rows
from rose_api.service.views import VIEWS

_PLAN = TypeAdapter(Plan)
ACTIVE = ("queued", "running")
MOST_SYSTEMS = 100
CHUNK_CASES = 8  # a worker takes this many at a time, and more to keep a gold's cases together
IS_SURE = run_cases.c.sure.is_not(False)
_MOST_WORDS = 20
_RUNS = (
    sa.select(runs, sa.func.coalesce(datasets.c.hidden, False).label("hidden"), keys.c.name.label("key_name"))
    .outerjoin(datasets, datasets.c.name == runs.c.dataset)
    .outerjoin(keys, keys.c.id == runs.c.key_id)
)


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    id: str
    key_id: str
    key_name: str | None
    name: str
    kind: Kind
    copy_of: str | None
    by_id: bool
    state: State
    round: int
    judge: str
    dataset: str | None
    dataset_version: int | None
    hidden: bool
    plan: Plan
    cases: int
    finished_cases: int
    usage: dict[str, Any]
    warnings: list[str]
    summary: dict[str, Any] | None
    signature: str | None
    created: datetime
    finished: datetime | None


@dataclass(frozen=True, slots=True)
class RunCase:
    position: int
    case: Case
    result: Result
    label: int | None


class Scores(NamedTuple):
    score: int | None
    judge_score: int | None  # with no rulings
    ex: int | None


class Runs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(
        self,
        run_id: str,
        cases: Sequence[Case],
        plan: Plan,
        *,
        dataset: DatasetVersion | None = None,
        labels: Sequence[int] | None = None,
        rulings: RunRulings = NO_RULINGS,
        copy_of: str | None = None,
        **fields: Any,
    ) -> StoredRun:
        """All or nothing. An id that exists gives that run, which makes a retried request safe."""
        row = fields | {"id": run_id, "state": "queued", "round": 0, "plan": _PLAN.dump_python(plan, mode="json")}
        row |= {
            "cases": len(cases),
            "finished_cases": 0,
            "usage": asdict(Usage()),
            "judge": plan.judge,
            "kind": plan.kind,
            "copy_of": copy_of,
            "created": utc_now(),
        }
        row |= {"dataset": dataset and dataset.name, "dataset_version": dataset and dataset.version}
        rows = [
            {"run_id": run_id, "position": position, "chunk": chunk, "attempts": 0, "status": "waiting", "tags": ""}
            | {"case": record_of(cases[position]), "db_id": cases[position].db_id, "label": labels and labels[position]}
            | {"words": searched(cases[position]), "question": question_digest(cases[position])}
            | {"flaw": absence(cases[position])}
            for chunk, positions in enumerate(batches(cases, CHUNK_CASES))
            for position in positions
        ]
        with self._store.writing() as connection:
            _check_still_there(connection, dataset, plan.databases)
            self._store.insert_new(connection, runs, [row])
            self._store.insert_new(connection, run_cases, rows)
            self._store.insert_new(connection, run_rulings, run_rows(run_id, rulings))
        return self.get(run_id)

    def get(self, run_id: str) -> StoredRun:
        found = self._select(_RUNS.where(runs.c.id == run_id))
        if not found:
            raise NotFound("There is no such run.")
        return found[0]

    def active(self) -> list[StoredRun]:
        return self._select(_RUNS.where(runs.c.state.in_(ACTIVE)).order_by(runs.c.created))

    def page(
        self, offset: int, limit: int, *, system: str | None = None, copies: bool = True, **equal: object
    ) -> tuple[list[StoredRun], int]:
        """The newest first, and how many there are. `system` is a part of the name. A filter of None is left out."""
        filters = _equal(runs, equal) + [runs.c.copy_of.is_(None)] * (not copies)
        if system:
            filters.append(runs.c.name.icontains(system, autoescape=True))
        query = _RUNS.where(*filters).order_by(runs.c.created.desc(), runs.c.id).offset(offset).limit(limit)
        return self._select(query), self._count(runs, filters)

    def by_system(
        self, dataset: str, states: Sequence[State] = ("done",), most: int | None = MOST_SYSTEMS, **equal: object
    ) -> dict[str, str]:
        """The newest run in these states of each system on the dataset.

        A re-score's copy is as old as its predictions, so it never counts.
        """
        named = sa.select(system_name(), runs.c.id, runs.c.created).outerjoin(keys, keys.c.id == runs.c.key_id)
        wanted = runs.c.dataset == dataset, *_is_sent(runs), runs.c.state.in_(states), *_equal(runs, equal)
        each = named.where(*wanted).subquery()
        order = each.c.created.desc(), each.c.id
        aged = sa.select(
            each, sa.func.row_number().over(partition_by=each.c.system, order_by=order).label("age")
        ).subquery()
        newest = sa.select(aged.c.system, aged.c.id).where(aged.c.age == 1).order_by(aged.c.created.desc(), aged.c.id)
        with self._store.reading() as connection:
            return {row.system: row.id for row in connection.execute(newest.limit(most))}

    def cases(self, run: StoredRun) -> list[Case]:
        query = sa.select(run_cases.c.case).where(run_cases.c.run_id == run.id).order_by(run_cases.c.position)
        with self._store.reading() as connection:
            return list(map(case_of, connection.scalars(query)))

    def scores(self, run: StoredRun) -> list[Scores]:
        """By position."""
        query = sa.select(*(run_cases.c[name] for name in Scores._fields)).where(run_cases.c.run_id == run.id)
        with self._store.reading() as connection:
            return list(map(Scores._make, connection.execute(query.order_by(run_cases.c.position))))

    def trouble(self, run: StoredRun, *, hidden: bool = False) -> Trouble | None:
        """Why a run that has ended is incomplete. With `hidden`, nothing in it can quote a case."""
        found = trouble_from(run.summary["statuses"], self._examples(run)) if run.summary else None
        return replace(found, details=()) if found and hidden else found

    def _examples(self, run: StoredRun) -> Iterator[tuple[str, str]]:
        """For each cause, the status and reason of its first case on a few databases."""
        column = run_cases.c
        for status in (run.summary or {})["statuses"].keys() & CAUSES.keys():
            first = sa.select(sa.func.min(column.position)).where(column.run_id == run.id, column.status == status)
            some = first.group_by(column.db_id).order_by(column.db_id).limit(MOST_DETAILS).correlate(None)
            query = run_cases.select().where(column.run_id == run.id, column.position.in_(some))
            with self._store.reading() as connection:
                rows = connection.execute(query.order_by(column.position)).all()
            yield from ((status, run_case_of(row).result.reason) for row in rows)

    def entries(
        self, run: StoredRun, offset: int = 0, limit: int | None = None, *, unsure_first: bool = False, **wanted: Any
    ) -> tuple[list[RunCase], int]:
        """The cases that `case_filters` lets through, and how many there are."""
        filters, order = case_filters(run, **wanted), [*[IS_SURE] * unsure_first, run_cases.c.position]
        # Sorting and skipping whole rows would read all their results.
        chosen = sa.select(run_cases.c.position).where(*filters).order_by(*order).offset(offset).limit(limit)
        query = run_cases.select().where(run_cases.c.run_id == run.id, run_cases.c.position.in_(chosen.correlate(None)))
        with self._store.reading() as connection:
            entries = list(map(run_case_of, connection.execute(query.order_by(*order))))
        if run.plan.kind == "audit":  # the first release stored a score with each audited question
            entries = [replace(entry, result=replace(entry.result, score=None)) for entry in entries]
        is_whole = not offset and limit is None
        return entries, len(entries) if is_whole else self._count(run_cases, filters)

    def cancel(self, run: StoredRun) -> None:
        with self._store.writing() as connection:
            # The next round makes results that are still on their way arrive too late.
            ending = runs.update().where(runs.c.id == run.id, runs.c.state.in_(ACTIVE))
            if connection.execute(ending.values(state="cancelled", round=runs.c.round + 1)).rowcount:
                waiting = run_cases.update().where(run_cases.c.run_id == run.id, run_cases.c.status == "waiting")
                connection.execute(waiting.values(status="cancelled"))

    def retry(self, run: StoredRun, databases: Pins) -> None:
        """Sets the unscored cases waiting again. `databases` may add some that were absent."""
        plan = _PLAN.dump_python(replace(run.plan, databases=databases | run.plan.databases), mode="json")
        warnings = [text for text in run.warnings if not text.startswith(STOPPED_EARLY)]
        unscored = run_cases.update().where(run_cases.c.run_id == run.id, _is_unscored(run))
        this = runs.update().where(runs.c.id == run.id)
        with self._store.writing() as connection:
            if not still_there(connection, runs, id=run.id):
                raise NotFound("There is no such run.")
            if not connection.execute(this.where(runs.c.state.not_in(ACTIVE)).values(round=runs.c.round + 1)).rowcount:
                raise Conflict("The run is still in progress.")
            again = connection.execute(unscored.values(status="waiting", attempts=0, result=None, ex=None, tags=""))
            if again.rowcount:
                restart = {"state": "queued", "summary": None, "signature": None, "finished": None}
                done = runs.c.cases - again.rowcount
                connection.execute(this.values(**restart, plan=plan, warnings=warnings, finished_cases=done))

    def dataset_names(self, key_id: str | None) -> list[str]:
        """Those on which there is a run, of this key or of any."""
        query = sa.select(runs.c.dataset).where(runs.c.dataset.is_not(None), *_equal(runs, {"key_id": key_id}))
        with self._store.reading() as connection:
            return sorted(connection.scalars(query.distinct()))

    def db_ids(self, run: StoredRun) -> list[str]:
        with self._store.reading() as connection:
            return list(connection.scalars(sa.select(run_cases.c.db_id).where(run_cases.c.run_id == run.id).distinct()))

    def _select(self, query: sa.Select[Any]) -> list[StoredRun]:
        with self._store.reading() as connection:
            rows = connection.execute(query).mappings().all()
        return list(map(_stored_run, rows))

    def _count(self, table: sa.Table, filters: list[Any]) -> int:
        with self._store.reading() as connection:
            return connection.execute(sa.select(sa.func.count()).select_from(table).where(*filters)).scalar_one()


def system_name() -> sa.Label[str]:
    """The system of a run that is joined with its key. It is the run's name, which belongs to the key that first
    used it on that dataset. Another submitter's runs get their key's id added, so that nobody can replace a rival.
    """
    first = runs.alias()
    same = first.c.dataset.is_not_distinct_from(runs.c.dataset), first.c.name == runs.c.name
    owner = sa.select(first.c.key_id).where(*same, *_is_sent(first)).order_by(first.c.created).limit(1)
    # Once a run has been renamed or removed, the first one left may be a rival's.
    kept = sa.select(system_owners.c.key_id).where(
        system_owners.c.dataset == runs.c.dataset, system_owners.c.name == runs.c.name
    )
    owner_id = sa.func.coalesce(kept.scalar_subquery(), owner.scalar_subquery())
    is_own = (keys.c.role != "submitter") | (runs.c.key_id == owner_id)
    other = runs.c.name + " (key " + sa.func.substr(runs.c.key_id, 1, 6, type_=sa.Text) + ")"
    return sa.case((runs.c.name == "", runs.c.id), (is_own, runs.c.name), else_=other).label("system")


def warnings_told(warnings: Sequence[str], *, hidden: bool) -> list[str]:
    """Of a hidden dataset even a warning tells: it may confirm a guess at a question or a gold."""
    if not hidden:
        return list(warnings)
    astray = f"file: {OUT_OF_STEP}. Was the file made for another version of the dataset?"
    return [astray] * any(OUT_OF_STEP in text for text in warnings)


def has_grave_warning(*, hidden: bool) -> sa.ColumnElement[bool]:
    """Whether a run has one among its `warnings_told`."""
    return sa.or_(*(sa.cast(runs.c.warnings, sa.Text).contains(each) for each in ([OUT_OF_STEP] if hidden else GRAVE)))


def _is_sent(table: sa.FromClause) -> list[sa.ColumnElement[bool]]:
    return [table.c.kind == "score", table.c.copy_of.is_(None)]


def case_filters(
    run: StoredRun,
    *,
    view: str | None = None,
    words: str | None = None,
    question: str | None = None,
    positions: range | None = None,
    tag: str | None = None,
    disagree: bool | None = None,
    scored: bool | None = None,
    **equal: object,
) -> list[sa.ColumnElement[bool]]:
    """A filter of None is left out. `question` is a digest, and lets through the old cases that have none."""
    column = run_cases.c
    filters = case_filters(run, **VIEWS[view].filters) if view else [column.run_id == run.id]
    if words and words.strip():
        # A number must be a whole word, or the id 5 would find most cases.
        sought = [f" {word} " if word.isdecimal() else word for word in _words(words)[:_MOST_WORDS]]
        filters += [column.words.contains(word, autoescape=True) for word in sought] or [sa.false()]
    if question is not None:
        filters.append(column.question.is_(None) | (column.question == question))
    if positions is not None:
        filters.append(column.position.between(positions.start, positions.stop - 1))
    if tag is not None:
        filters.append(column.tags.contains(tag, autoescape=True))
    if disagree is not None:
        filters.append(column.score != column.ex if disagree else column.score == column.ex)
    if scored is not None:
        filters.append(~_is_unscored(run) if scored else _is_unscored(run))
    return filters + _equal(run_cases, equal)


def _check_still_there(connection: sa.Connection, dataset: DatasetVersion | None, databases: Pins) -> None:
    lock_out_removal(connection)
    version = dataset and {"name": dataset.name, "version": dataset.version, "digest": dataset.digest}
    if version and not still_there(connection, dataset_versions, **version):
        raise Conflict("The dataset has just been renamed or removed.")
    for db_id, pin in databases.items():
        if pin.get("upload") and not still_there(connection, uploads, db_id=db_id, digest=pin["upload"]):
            raise Conflict(f"The database {db_id} has just been renamed or removed.")


def _equal(table: sa.Table, values: Mapping[str, object]) -> list[sa.ColumnElement[bool]]:
    return [table.c[name] == value for name, value in values.items() if value is not None]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def searched(case: Case) -> str:
    text = f"{case.question_id} {case.db_id} {case.question} {case.evidence}"
    return f" {' '.join(_words(text))} "


def _stored_run(row: Any) -> StoredRun:
    stored, summary = row["plan"], row["summary"]
    # The first release's plans name neither their kind nor their judge.
    plan = _PLAN.validate_python({"kind": row["kind"], "judge": row["judge"]} | stored)
    run = replace(StoredRun(**row), plan=plan, hidden=bool(row["hidden"]))
    if plan.kind == "score" or not summary:
        return run
    # Only scoring has a score. Of other runs, the summary tells how much is done.
    done = summary["statuses"].get("ok", 0) if plan.kind == "audit" else summary["scored"]
    counts = {name: summary[name] for name in ("cases", "statuses", "tags")} | {"scored": done, "passed": 0}
    counts |= {"unscored": run.cases - done, "rose": None, "ex": None, "interval": None}
    return replace(run, summary=counts, signature=None if plan.kind == "audit" else run.signature)


def _is_unscored(run: StoredRun) -> sa.ColumnElement[bool]:
    return run_cases.c.status != "ok" if run.plan.kind == "audit" else run_cases.c.score.is_(None)


def run_case_of(row: Any) -> RunCase:
    case = case_of(row.case)
    reason = "The run was cancelled." if row.status == "cancelled" else "The case has not been judged yet."
    result = result_of(row.result) if row.result else unscored(case, row.status, reason)
    return RunCase(row.position, case, result, row.label)
