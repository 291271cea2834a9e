"""What workers read from a queued run and write to it. Every write can be repeated, or arrive late, without harm."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa

from rose.cases import Case
from rose.formats.writing import case_of
from rose.judging.registry import Registry
from rose.providers.usage import Usage
from rose.runs.reply_sources import STOPPED_EARLY
from rose.runs.result import Result
from rose.runs.rulings import RunRulings
from rose.runs.summary import summarize
from rose.store.store import Store, utc_now
from rose.store.tables import run_cases, run_rulings, runs
from rose_api.documents import Flaw
from rose_api.service.rulings import run_rows
from rose_api.service.runs import ACTIVE, Runs, StoredRun, run_case_of

_column = run_cases.c
_OUTCOME = ("status", "score", "judge_score", "sure", "ex", "mistake", "tags", "result")
_REVISE = (
    run_cases.update()
    .where(_column.run_id == sa.bindparam("run"), _column.position == sa.bindparam("at"))
    .values({name: sa.bindparam(f"new_{name}", type_=_column[name].type) for name in _OUTCOME})
)
_RECORD = _REVISE.where(_column.status == "waiting").values(flaw=sa.bindparam("new_flaw"))


class ChunkQueue:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self, run: StoredRun, most: int) -> list[int]:
        query = sa.select(_column.chunk).where(*_waiting(run)).distinct().order_by(_column.chunk).limit(most)
        with self._store.reading() as connection:
            return list(connection.scalars(query))

    def read(self, run: StoredRun, chunk: int) -> list[tuple[int, Case, int]]:
        """Position, case and attempts so far, of the chunk's cases that have no result."""
        query = sa.select(_column.position, _column.case, _column.attempts).where(
            *_waiting(run), _column.chunk == chunk
        )
        with self._store.reading() as connection:
            return [(position, case_of(case), attempts) for position, case, attempts in connection.execute(query)]

    def count_attempt(self, run: StoredRun, positions: Sequence[int], change: int = 1) -> None:
        """Counted before the work, since a worker that dies cannot count afterwards."""
        with self._store.writing() as connection:
            if not (now := _lock(connection, run)) or now.round != run.round:
                return
            these = run_cases.update().where(*_waiting(run), _column.position.in_(positions))
            connection.execute(these.values(attempts=_column.attempts + change))
            connection.execute(
                runs.update().where(runs.c.id == run.id, runs.c.state == "queued").values(state="running")
            )

    def record(
        self,
        run: StoredRun,
        results: Mapping[int, Result],
        usage: Usage,
        warnings: Sequence[str] = (),
        flaws: Mapping[int, Flaw | None] = {},
    ) -> None:
        """The first result for a case stands."""
        rows = [row | {"new_flaw": flaws.get(row["at"])} for row in _rows(run, results)]
        with self._store.writing() as connection:
            if not (now := _lock(connection, run)):
                return
            current = rows and now.round == run.round and now.state in ACTIVE
            recorded = connection.execute(_RECORD, rows).rowcount if current else 0
            totals = {"finished_cases": now.finished_cases + recorded, "usage": asdict(Usage(**now.usage) + usage)}
            if current and warnings and not any(text.startswith(STOPPED_EARLY) for text in now.warnings):
                totals["warnings"] = [*now.warnings, *warnings]
            connection.execute(runs.update().where(runs.c.id == run.id).values(totals))


def revise(
    store: Store, run: StoredRun, question: str, rulings: RunRulings, results: Mapping[int, Result], usage: Usage
) -> bool:
    """Gives one question of an ended run other rulings, and the results under them. False if it has been retried."""
    with store.writing() as connection:
        now = _lock(connection, run)
        if not now or now.finished is None:
            return False
        connection.execute(
            run_rulings.delete().where(run_rulings.c.run_id == run.id, run_rulings.c.question == question)
        )
        store.insert_new(connection, run_rulings, run_rows(run.id, rulings))
        connection.execute(_REVISE, _rows(run, results))
        # In the new round, a summary of the earlier results arrives too late. A worker writes one if we die.
        state = "cancelled" if now.state == "cancelled" else "running"
        revised = {"round": now.round + 1, "state": state, "usage": asdict(Usage(**now.usage) + usage)}
        connection.execute(runs.update().where(runs.c.id == run.id).values(revised))
    return True


def _rows(run: StoredRun, results: Mapping[int, Result]) -> list[dict[str, Any]]:
    outcomes = {
        at: (r.status, r.score, r.judge_score, r.sure, r.ex, r.mistake, " ".join(r.tags), r.to_dict())
        for at, r in results.items()
    }
    return [
        {"run": run.id, "at": at} | {f"new_{name}": value for name, value in zip(_OUTCOME, outcome, strict=True)}
        for at, outcome in outcomes.items()
    ]


def _waiting(run: StoredRun) -> list[sa.ColumnElement[bool]]:
    return [_column.run_id == run.id, _column.status == "waiting"]


def _lock(connection: sa.Connection, run: StoredRun) -> Any:
    """The run's row is always locked before its cases, so writers cannot deadlock. None if it has been removed."""
    query = sa.select(runs.c.round, runs.c.state, runs.c.finished_cases, runs.c.usage, runs.c.warnings, runs.c.finished)
    return connection.execute(query.where(runs.c.id == run.id).with_for_update()).first()


def finish(store: Store, run: StoredRun) -> None:
    """Sums a run up once no case is waiting. Any process may do it, and doing it twice is harmless."""
    registry = Registry(store)
    judge, plan = registry.resolve(run.judge), run.plan
    results, models = [], set[str]()
    with store.reading() as connection:
        query = run_cases.select().where(run_cases.c.run_id == run.id).execution_options(yield_per=1000)
        for row in connection.execute(query):
            result = run_case_of(row).result
            models.update(step.model for step in result.steps)
            results.append(_lean(result))
    if not results or any(result.status == "waiting" for result in results):
        return  # it has been removed or retried in the meantime
    if plan.kind == "validation":
        from rose_api.service.validations import keep_measurement  # scikit-learn is slow to import

        keep_measurement(store, run)
    ending = {
        "state": sa.case((runs.c.state == "cancelled", "cancelled"), else_="done"),
        "summary": asdict(summarize(results)),
        "signature": plan.signature(results),
        "warnings": list(dict.fromkeys(Runs(store).get(run.id).warnings + registry.standing(judge, models)[1])),
        "finished": utc_now(),
    }
    with store.writing() as connection:
        connection.execute(runs.update().where(runs.c.id == run.id, runs.c.round == run.round).values(ending))


def _lean(result: Result) -> Result:
    """Only what sums need, so that a huge run fits in memory."""
    notes = tuple(replace(note, text="") for note in result.notes if note.kind == "clock" or result.ex is None)
    step = tuple(replace(step, reason="", request="") for step in result.steps[:1])  # shows that a model was asked
    return replace(result, reason="", notes=notes, steps=step, difference=None, predicted_result=None, gold_result=None)
