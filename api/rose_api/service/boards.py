"""Leaderboards over stored runs, and their re-scoring."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from rose.boards.baseline import by_occurrence
from rose.boards.board import Board, build_board
from rose.boards.changes import BoardChanges, since
from rose.cases import Case
from rose.digests import digest
from rose.errors import InputError
from rose.formats.fields import NO_RECORD, Submitted
from rose.formats.submission import Submission, missing_predictions
from rose.runs.estimate import Estimate
from rose.runs.plan import shared_signature, without_rulings
from rose.store.store import Store, utc_now
from rose.store.tables import boards
from rose_api.service.datasets import DatasetVersion
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.keys import Key
from rose_api.service.runs import Runs, StoredRun
from rose_api.service.service import Service


@dataclass(frozen=True, kw_only=True)
class BoardView:
    id: str
    name: str
    public: bool
    created: datetime
    previous: str | None
    runs: dict[str, StoredRun]  # by system; empty for imported verdicts and boards made at the command line
    board: Board
    since: BoardChanges | None  # the previous board

    @property
    def is_scoring(self) -> bool:
        return any(run.summary is None for run in self.runs.values())


class Boards:
    def __init__(self, service: Service) -> None:
        self._service, self._store = service, service.store

    def create(
        self,
        name: str,
        dataset: DatasetVersion,
        run_ids: Sequence[str] | None,
        judge: str | None,
        board_id: str | None = None,
    ) -> str:
        """With no runs named: each system's newest finished run by this judge on this version."""
        if run_ids is None:
            judge = self._service.registry.resolve(judge or self._service.settings.judge).name
            systems = self._service.runs.by_system(dataset.name, dataset_version=dataset.version, judge=judge)
            runs = list(map(self._service.runs.get, systems.values()))
        else:
            runs = list(map(self._service.runs.get, run_ids))
            systems = {run.name or run.id: run.id for run in runs}
        if not runs:
            raise InputError("there is no finished run by this judge on this version", source="runs")
        for run in runs:
            is_here = (run.dataset, run.dataset_version) == (dataset.name, dataset.version)
            if not is_here or run.state != "done" or run.plan.kind != "score":
                raise InputError(f"{run.id} is not a finished run on this version of the dataset", source="runs")
        shared_signature([without_rulings(run.signature or "") for run in runs])
        if len(systems) < len(runs):
            raise InputError("two of the runs have the same name", source="runs", mend="Choose one for each system.")
        return self._insert(board_id or uuid.uuid4().hex, name, systems, None)

    def _insert(self, board_id: str, name: str, systems: Mapping[str, str], previous: str | None) -> str:
        row = {"id": board_id, "name": name, "public": False, "previous": previous, "runs": systems}
        with self._store.writing() as connection:
            self._store.insert_new(connection, boards, [row | {"created": utc_now()}])
        return board_id

    def listing(self, *, public_only: bool) -> list[Mapping[Any, Any]]:
        columns = (boards.c[name] for name in ("id", "name", "public", "previous", "created"))
        query = sa.select(*columns).where(boards.c.public if public_only else sa.true())
        with self._store.reading() as connection:
            return list(connection.execute(query.order_by(boards.c.created.desc())).mappings())

    def view(self, board_id: str, *, public_only: bool = False) -> BoardView:
        view = self._view(board_id)
        if public_only and not view.public:
            raise NotFound("There is no such leaderboard.")
        return replace(view, since=since(self._view(view.previous).board, view.board)) if view.previous else view

    def _view(self, board_id: str) -> BoardView:
        with self._store.reading() as connection:
            row = connection.execute(boards.select().where(boards.c.id == board_id)).first()
        if row is None:
            raise NotFound("There is no such leaderboard.")
        runs = {system: self._service.runs.get(run_id) for system, run_id in (row.runs or {}).items()}
        states = tuple((system, run.id, run.round, run.finished_cases, run.signature) for system, run in runs.items())
        board = _board_of_runs(self._store, states) if runs else Board.from_dict(row.board)
        about = {name: getattr(row, name) for name in ("id", "name", "public", "created", "previous")}
        return BoardView(**about, runs=runs, board=board, since=None)

    def set_public(self, board_id: str, public: bool) -> None:
        with self._store.writing() as connection:
            connection.execute(boards.update().where(boards.c.id == board_id).values(public=public))

    async def estimate(self, key: Key, old: BoardView, changes: Mapping[str, Any]) -> Estimate:
        """Runs the queries that have no stored result, and calls no model."""
        _, systems, asked = await asyncio.to_thread(self._rescoring, old, changes)
        questions = Submission(next(iter(systems.values())), [])
        run = await asyncio.to_thread(self._service.prepare, key, questions, asked | {"dry_run": True})
        if not (run.model and run.model.estimator):
            return Estimate()
        for cases in systems.values():
            await run.score(cases)
        return run.model.estimator.estimate()

    def rescore(self, key: Key, old: BoardView, changes: Mapping[str, Any], board_id: str | None = None) -> str:
        """A new board, with a new run for each system. The old board stays."""
        dataset, systems, asked = self._rescoring(old, changes)
        board_id, runs = board_id or uuid.uuid4().hex, {}
        for system, cases in systems.items():
            runs[system] = digest(board_id, system)[:32]  # so that a retried request makes the same runs
            run = self._service.prepare(key, Submission(cases, missing_predictions("predictions", cases)), asked)
            self._service.submit(key, run, cases, runs[system], name=system, dataset=dataset)
        return self._insert(board_id, old.name, runs, old.id)

    def _rescoring(
        self, old: BoardView, changes: Mapping[str, Any]
    ) -> tuple[DatasetVersion, dict[str, list[Case]], dict[str, Any]]:
        if not old.runs:
            raise Conflict(f"This board holds no predictions. Re-score it with `rose leaderboard --baseline {old.id}`.")
        first = next(iter(old.runs.values()))
        dataset = self._service.datasets.named(changes["dataset"] or f"{first.dataset}@{first.dataset_version}")
        questions = by_occurrence((case.question_id, case) for case in self._service.datasets.cases(dataset))
        systems = {}
        for system, run in old.runs.items():
            entries, _ = self._service.runs.entries(run)
            predictions = by_occurrence((entry.case.question_id, Submitted.of(entry.case)) for entry in entries)
            systems[system] = [predictions.get(key, NO_RECORD).to(case) for key, case in questions.items()]
        # The same clock and time limit, so that only what was asked to change is paid for.
        timeout = min(first.plan.limits.timeout_seconds, self._service.settings.limits.timeout_seconds)
        asked = {"judge": changes["judge"] or first.judge, "retry_timeouts": changes["retry_timeouts"]}
        asked["glossary"] = changes.get("glossary") or first.plan.glossary
        asked |= {"no_execute": first.plan.no_execute, "dialect": first.plan.dialect, "schema_text": first.plan.schema}
        return dataset, systems, asked | {"now": first.plan.now, "timeout_seconds": timeout}


@lru_cache(maxsize=32)
def _board_of_runs(store: Store, states: tuple[tuple[Any, ...], ...]) -> Board:
    """The states are the cache's key: a board changes only when one of its runs does."""
    runs = {system: Runs(store).get(run_id) for system, run_id, *_ in states}
    entries = {system: Runs(store).entries(run)[0] for system, run in runs.items()}
    # A board ranks the judge's own verdicts. Rulings reach only the queries that someone has looked at.
    results = {
        system: [replace(entry.result, score=entry.result.judge_score) for entry in own]
        for system, own in entries.items()
    }
    cases = {system: [entry.case for entry in own] for system, own in entries.items()}
    first = next(iter(runs.values()))
    try:
        done = [without_rulings(run.signature) for run in runs.values() if run.signature and run.state != "cancelled"]
        signature = shared_signature(done or [""])
    except InputError:
        raise Conflict("The board's runs no longer have one signature, so they cannot be ranked together.") from None
    warnings = [
        f"{system}: {warning.removeprefix('file: ').removeprefix('predictions: ')}"
        for system, run in runs.items()
        for warning in run.warnings
    ]
    if any(entry.result.ruling for own in entries.values() for entry in own):
        warnings.append("The board leaves out rulings, so a score here may differ from its run's.")
    about = {"judge": first.judge, "signature": signature, "now": first.plan.now.isoformat()}
    return build_board(results, next(iter(cases.values())), cases, **about, warnings=warnings)
