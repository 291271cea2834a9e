"""What workers read and write. Every write can be repeated, or arrive late, without harm."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from rose.cases import Case
from rose.formats.writing import case_of
from rose.providers.usage import Usage
from rose.runs.result import Result
from rose.store.store import Store
from rose.store.tables import run_cases, runs
from rose_api.service.runs import ACTIVE, Run

_column = run_cases.c
_RECORD = (
    run_cases.update()
    .where(_column.run_id == sa.bindparam("run"), _column.position == sa.bindparam("at"), _column.status == "waiting")
    .values(
        {name: sa.bindparam(name, type_=_column[name].type) for name in ("status", "score", "ex", "tags", "result")}
    )
)


class Chunks:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self, run: Run, most: int) -> list[int]:
        query = sa.select(_column.chunk).where(*_waiting(run)).distinct().order_by(_column.chunk).limit(most)
        with self._store.reading() as connection:
            return list(connection.scalars(query))

    def read(self, run: Run, chunk: int) -> list[tuple[int, Case, int]]:
        """Position, case and attempts so far, of the chunk's cases that have no result."""
        query = sa.select(_column.position, _column.case, _column.attempts).where(
            *_waiting(run), _column.chunk == chunk
        )
        with self._store.reading() as connection:
            return [(position, case_of(case), attempts) for position, case, attempts in connection.execute(query)]

    def count_attempt(self, run: Run, positions: Sequence[int], change: int = 1) -> None:
        """Counted before the work, since a worker that dies cannot count afterwards."""
        with self._store.writing() as connection:
            if _lock(connection, run).round != run.round:
                return
            these = run_cases.update().where(*_waiting(run), _column.position.in_(positions))
            connection.execute(these.values(attempts=_column.attempts + change))
            connection.execute(
                runs.update().where(runs.c.id == run.id, runs.c.state == "queued").values(state="running")
            )

    def record(self, run: Run, results: Mapping[int, Result], usage: Usage) -> None:
        """The first result for a case stands."""
        rows = [
            {"run": run.id, "at": position, "status": result.status, "score": result.score, "ex": result.ex}
            | {"tags": " ".join(result.tags), "result": result.to_dict()}
            for position, result in results.items()
        ]
        with self._store.writing() as connection:
            now = _lock(connection, run)
            current = rows and now.round == run.round and now.state in ACTIVE
            recorded = connection.execute(_RECORD, rows).rowcount if current else 0
            totals = {"finished_cases": now.finished_cases + recorded, "usage": asdict(Usage(**now.usage) + usage)}
            connection.execute(runs.update().where(runs.c.id == run.id).values(totals))


def _waiting(run: Run) -> list[sa.ColumnElement[bool]]:
    return [_column.run_id == run.id, _column.status == "waiting"]


def _lock(connection: sa.Connection, run: Run) -> Any:
    """The run's row is always locked before its cases, so writers cannot deadlock."""
    query = sa.select(runs.c.round, runs.c.state, runs.c.finished_cases, runs.c.usage).where(runs.c.id == run.id)
    return connection.execute(query.with_for_update()).one()
