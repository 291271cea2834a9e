"""Prepares runs. The command line, Python, rewards, the audit and the service all start here."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import Protocol, Self, TypeVar

from rose.cases import Case, File, Table, dataset_digest
from rose.concurrency import run_blocking
from rose.errors import InputError
from rose.execution.database import Database, DatabaseChanged, DatabaseUnavailable
from rose.execution.recorded import no_database, recorded_names
from rose.execution.shares import OwnThreads
from rose.execution.sources import open_source
from rose.formats.reading import Columns, Reading
from rose.formats.rulings import read_rulings
from rose.judging.model_judge import Judge, ModelJudge
from rose.judging.registry import Registry
from rose.phrases import listed
from rose.providers import model_forms
from rose.providers.budget import SpendingCap
from rose.runs.options import RunOptions, ScoringOptions
from rose.runs.plan import Kind, Pins, Plan
from rose.runs.processes import Processes
from rose.runs.reply_sources import Connections, ModelAccess
from rose.runs.rulings import NO_RULINGS, RunRulings, in_force
from rose.runs.run import THREADS, Opened, Progress, Run, check_cases
from rose.store.cache import first_seen
from rose.store.holds import LOCAL, REQUESTS, Holder
from rose.store.store import Store

T = TypeVar("T")
_REOPENINGS, _COMMIT_SECONDS = 2, 0.05


class Databases(Protocol):
    """Where a runner's databases come from."""

    def pin(self, db_ids: Iterable[str]) -> tuple[Opened, Pins]:
        """Opens each database as it is now, and says how to recognise it again."""

    def none_found(self, absent: Opened) -> InputError:
        """The error for a run that finds none of its databases."""

    def close(self) -> None: ...


class LocalDatabases:
    """The folder or URL that a user names."""

    def __init__(self, place: File, *, allow_privileged: bool, keep_seconds: float = 0) -> None:
        self._source = open_source(place, allow_privileged=allow_privileged, keep_seconds=keep_seconds)

    def pin(self, db_ids: Iterable[str]) -> tuple[Opened, Pins]:
        return open_databases(self._source.open, db_ids)

    def none_found(self, absent: Opened) -> InputError:
        problem = f"holds none of the databases that the cases need. {next(iter(absent.values()))}"
        return InputError(problem.rstrip("."), source=self._source.place, mend="Check --databases.")

    def close(self) -> None:
        self._source.pool.close()


def local_reading(place: File | None, columns: Columns, options: ScoringOptions | None = None) -> Reading:
    """How to read the cases for these databases. With only one, a case need not name it."""

    def names() -> list[str]:
        if options and options.no_execute:
            return recorded_names(options.schema)
        if not place:
            return []
        with open_source(place) as source:
            return source.names()

    return Reading.of(columns, names, recorded=bool(options and options.no_execute))


def check_source(place: File | None, options: ScoringOptions, other_way: str = "") -> None:
    if place and options.no_execute:
        raise InputError("uses no database", source="--no-execute", mend="Leave out either it or --databases.")
    if not place and not options.no_execute:
        raise InputError("--databases DIR is required", mend=f"Or judge recorded rows, with --no-execute{other_way}.")


class Runner:
    """Holds what runs share: the store, the databases, connections to providers, threads and processes."""

    def __init__(self, store: Store, databases: Databases | None, connections: Connections) -> None:
        self._store, self._databases, self._connections = store, databases, connections
        self._processes = Processes()
        # Queued runs have threads of their own, so that a caller who waits is not held up behind them.
        self._threads, self._queue_threads = (OwnThreads(THREADS, "rose-examiner") for _ in range(2))
        self._owns_store = False

    @classmethod
    def local(cls, databases: File | None, options: RunOptions, keep_seconds: float = 0) -> Self:
        """A runner on the user's own store, which it closes with itself. It keeps a server's schema for so long."""
        check_source(databases, options)
        source = None
        if databases:
            source = LocalDatabases(databases, allow_privileged=options.allow_privileged, keep_seconds=keep_seconds)
        store = Store()
        cap = None if options.max_cost is None else SpendingCap(options.max_cost)
        runner = cls(store, source, Connections(store, options.concurrency, cap))
        runner._owns_store = True
        return runner

    async def aclose(self) -> None:
        try:
            await self._connections.close()
        finally:
            self._processes.close()
            if self._databases:
                self._databases.close()
            if self._owns_store:
                self._store.close()

    def judge_for(self, options: RunOptions) -> Judge:
        judge = Registry(self._store).resolve(options.judge, options.parameters, options.house_rules)
        if isinstance(judge, ModelJudge):
            price = options.price and (options.price[0], options.price[1])
            return replace(judge, base_url=options.base_url or judge.base_url, price=price or judge.price)
        if options.batch or options.base_url or options.parameters or options.save_rulings:
            mend = f"Choose a model judge with --judge {model_forms()}."
            lack = "has no verdicts for --save-rulings" if options.save_rulings else "takes no model options"
            raise InputError(f"the offline judge calls no model, so it {lack}", mend=mend)
        return judge

    def access(self, judge: ModelJudge, options: RunOptions) -> ModelAccess:
        """A way to a model that plays another part than the judge's, under the same spending cap."""
        return ModelAccess(judge, options, self._connections, uuid.uuid4().hex)

    def prepare(
        self,
        questions: Sequence[Case],
        options: RunOptions,
        judge: Judge,
        kind: Kind = "score",
        warnings: Iterable[str] = (),
        *,
        needs_a_database: bool = True,
    ) -> Run:
        """Refuses what cannot be scored, opens the databases and fixes the plan. This blocks.

        Args:
            questions: The dataset. The run may then score any number of predictions for each question.
            warnings: Those met in reading the input.
            needs_a_database: Finding none is taken for a mistake. Otherwise the cases are left unscored.
        """
        check_cases(questions, options.limits.run_cases)
        rulings, about_rulings = _rulings_for(questions, options)
        databases, pins = self._pin({case.db_id for case in questions}, options)
        if needs_a_database and not pins and not any(isinstance(each, DatabaseChanged) for each in databases.values()):
            assert self._databases
            raise self._databases.none_found(databases)
        dataset = dataset_digest(questions)
        # Golds that are result tables come from Spider 2.0, whose own comparison is then always shown.
        tabular = not options.no_execute and any(isinstance(gold, Table) for case in questions for gold in case.golds)
        chosen = {each.name: getattr(options, each.name) for each in fields(ScoringOptions)}
        chosen["now"] = options.now or first_seen(self._store, dataset)
        chosen["also"] = tuple(sorted({*options.also, *["spider2"] * tabular}))
        plan = Plan(
            kind=kind, judge=judge.name, fingerprint=judge.fingerprint, dataset_digest=dataset, databases=pins, **chosen
        )
        run = self._run(plan, judge, databases, options, uuid.uuid4().hex)
        if options.dry_run and not run.model:
            run.warnings.append("The offline judge costs nothing, so this was a full run in spite of --dry-run.")
        if options.glossary and not (isinstance(judge, ModelJudge) and judge.reads_words):
            who = f"{judge.name} is of cascade version 1, and" if run.model else "The offline judge"
            run.warnings.append(f"{who} does not read the glossary. Name a model with --judge PROVIDER/MODEL.")
        elif options.glossary and options.glossary.db_ids and (bare := sorted(pins.keys() - options.glossary.db_ids)):
            run.warnings.append(f"The glossary has no file for {listed(bare)}. Name each file DB_ID.glossary.md.")
        if options.no_execute and not options.schema and not run.model:
            run.warnings.append("With no --schema the queries cannot be checked, so most verdicts are unsure.")
        run.warnings += [*warnings, *about_rulings, *_database_warnings(databases, questions)]
        return replace(run, rulings=rulings, save_rulings=None if options.dry_run else options.save_rulings)

    def _pin(self, db_ids: set[str], options: ScoringOptions) -> tuple[Opened, Pins]:
        if options.no_execute:
            return open_databases(partial(no_database, options.schema, options.dialect), db_ids)
        assert self._databases
        return self._databases.pin(db_ids)

    def resume(self, plan: Plan, databases: Opened, run_id: str, size: int) -> Run:
        """A queued run of `size` cases, which was prepared earlier and perhaps in another process."""
        options = RunOptions(judge=plan.judge)
        run = self._run(plan, self.judge_for(options), databases, options, run_id)
        return replace(run, threads=self._queue_threads, queued_cases=size)

    def _run(self, plan: Plan, judge: Judge, databases: Opened, options: RunOptions, run_id: str) -> Run:
        return Run(
            plan=plan,
            judge=judge,
            databases=databases,
            store=self._store,
            holder=Holder(self._store, REQUESTS if self._connections.serving else LOCAL),
            model=ModelAccess(judge, options, self._connections, run_id) if isinstance(judge, ModelJudge) else None,
            threads=self._threads,
            processes=self._processes,
            retry_timeouts=options.retry_timeouts,
        )


def run_locally(
    work: Callable[[Run], Awaitable[T]],
    questions: Sequence[Case],
    databases: File | None,
    options: RunOptions,
    *,
    kind: Kind = "score",
    warnings: Iterable[str] = (),
    progress: Progress | None = None,
) -> T:
    """Prepares one run, does the work with it and closes it, from code that is not asynchronous."""

    async def run() -> T:
        runner = Runner.local(databases, options)
        try:
            judge = runner.judge_for(options)
            prepared = await asyncio.to_thread(runner.prepare, questions, options, judge, kind, warnings)
            return await work(replace(prepared, progress=progress or prepared.progress))
        finally:
            await runner.aclose()

    return run_blocking(run())


def open_databases(open_one: Callable[[str], Database], db_ids: Iterable[str]) -> tuple[Opened, Pins]:
    opened: dict[str, Database | DatabaseUnavailable] = {}
    pins: Pins = {}
    for db_id in sorted(db_ids):
        try:
            opened[db_id] = database = _between_writes(open_one, db_id)
            pins[db_id] = {"digest": database.digest, "engine": database.engine}
        except DatabaseUnavailable as error:
            opened[db_id] = error
    return opened, pins


def _between_writes(open_one: Callable[[str], Database], db_id: str) -> Database:
    """Nothing has been scored yet, so a write during the opening only means starting again."""
    for _ in range(_REOPENINGS):
        with suppress(DatabaseChanged):
            return open_one(db_id)
        time.sleep(_COMMIT_SECONDS)
    return open_one(db_id)


def _rulings_for(questions: Sequence[Case], options: RunOptions) -> tuple[RunRulings, list[str]]:
    path, saved = options.rulings, options.save_rulings
    if saved:  # a file that cannot be added to is refused before any spending
        read_rulings(saved, may_be_absent=True)
    if not path:
        return NO_RULINGS, []
    is_filled_now = bool(saved and saved.resolve() == path.resolve())
    rulings, warnings = in_force(read_rulings(path, may_be_absent=is_filled_now), questions)
    if not (rulings.by_question or warnings or is_filled_now):
        warnings.append(f"{path.name} has no ruling on any question of this run.")
    return rulings, warnings


def _database_warnings(databases: Opened, cases: Sequence[Case]) -> list[str]:
    warnings = [text for db in databases.values() if not isinstance(db, DatabaseUnavailable) for text in db.warnings]
    warnings += [str(db) for db in databases.values() if isinstance(db, DatabaseChanged)]
    lacking = Counter(case.db_id for case in cases if type(databases[case.db_id]) is DatabaseUnavailable)
    if lacking:
        listed = ", ".join(f"{name} ({count:,})" for name, count in sorted(lacking.items()))
        warnings.append(f"Cases on absent or unreadable databases are unscored: {listed}.")
    return warnings
