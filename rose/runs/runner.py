"""Owns what a local run needs: the store, the databases, the judge and its provider."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from typing import Self, TypeVar

from rose.analysis.metrics import METRICS
from rose.cases import Case, File, Table, dataset_digest
from rose.errors import InputError
from rose.execution.engine import Database, DatabaseUnavailable
from rose.execution.sources import open_source
from rose.judging.judge import ModelJudge
from rose.judging.registry import Registry
from rose.providers.usage import Usage
from rose.runs.asking import Asking
from rose.runs.blocking import run_blocking
from rose.runs.processes import WORTH_PROCESSES, Processes
from rose.runs.report import Report
from rose.runs.result import Result, unscored
from rose.runs.scorer import Scorer
from rose.runs.settings import Settings
from rose.runs.signature import identify, sign
from rose.runs.summary import summarize
from rose.store.results import first_seen
from rose.store.store import Store

T = TypeVar("T")
Progress = Callable[[int, int], None]  # cases done, cases in all


class Runner:
    def __init__(self, databases: File, settings: Settings, progress: Progress | None = None) -> None:
        self.settings = settings
        self.warnings: list[str] = []
        self.progress = progress or (lambda done, total: None)
        self._exits = AsyncExitStack()
        self.source = open_source(databases, allow_privileged=settings.allow_privileged)
        self._exits.callback(self.source.pool.close)
        self._processes = self._exits.enter_context(closing(Processes()))
        self.store = self._exits.enter_context(Store())
        self.registry = Registry(self.store)
        self.judge = self.registry.resolve(settings.judge, settings.parameters)
        self.asking = None
        if isinstance(self.judge, ModelJudge):
            self.asking = Asking(self.judge, settings, self.store)
            self._exits.push_async_callback(self.asking.close)
        elif settings.batch or settings.base_url or settings.parameters:
            mend = "Choose a model judge, such as --judge openai/MODEL or --judge compatible/MODEL."
            raise InputError("the offline judge calls no model, so it takes no model options", mend=mend)
        elif settings.dry_run:
            self.warnings.append("The offline judge costs nothing, so this was a full run in spite of --dry-run.")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    async def prepare(self, cases: Sequence[Case]) -> Scorer:
        """Refuses what cannot be scored, opens the databases and pins the clock."""
        check_cases(cases, self.settings.limits.run_cases)
        databases = await asyncio.to_thread(open_databases, self.source.open, {case.db_id for case in cases})
        if all(isinstance(database, DatabaseUnavailable) for database in databases.values()):
            problem = f"holds none of the databases that the cases need. {next(iter(databases.values()))}"
            raise InputError(problem.rstrip("."), source=self.source.place, mend="Check --databases.")
        self.warnings += database_warnings(databases, cases)
        now = self.settings.now or first_seen(self.store, dataset_digest(cases))
        return Scorer(
            self.judge, databases, self.store, self.settings.limits, now, metrics=metrics_for(cases, self.settings.also)
        )

    async def score(self, scorer: Scorer, cases: Sequence[Case]) -> list[Result]:
        results: dict[int, Result] = {}

        def on_result(position: int, result: Result) -> None:
            results[position] = result
            self.progress(len(results), len(cases))

        if tasks := scorer.recall(cases, on_result):
            asker = self.asking.asker() if self.asking else None
            concurrency = self.settings.concurrency if self.asking else 1
            assumed = bool(self.asking and self.asking.estimator)
            processes = self._processes if len(tasks) >= WORTH_PROCESSES else None
            await scorer.work(
                cases, tasks, on_result, asker, concurrency=concurrency, keep=not assumed, processes=processes
            )
            if assumed:
                for position in (position for task in tasks for position in task.positions):
                    results[position] = _not_judged(results[position], cases[position])
        if self.asking:
            self.asking.export(step.request for result in results.values() for step in result.steps)
        return [results[position] for position in range(len(cases))]

    def report(self, scorer: Scorer, cases: Sequence[Case], results: list[Result]) -> Report:
        asking = self.asking
        warnings = self.warnings + (asking.warnings() if asking else [])
        validated, drift = self.registry.standing(self.judge, {step.model for r in results for step in r.steps})
        return Report(
            judge=self.judge.name,
            validated=validated,
            signature=sign(
                self.judge, dataset_digest(cases), identify(scorer.databases), scorer.limits, scorer.now, results
            ),
            now=scorer.now,
            summary=summarize(results),
            usage=replace(asking.usage) if asking else Usage(),
            cases=cases,
            results=results,
            warnings=list(dict.fromkeys(warnings + drift)),
            exported=asking.exported if asking else 0,
            estimate=asking.estimator.estimate() if asking and asking.estimator else None,
        )

    async def run(self, cases: Sequence[Case]) -> Report:
        scorer = await self.prepare(cases)
        return self.report(scorer, cases, await self.score(scorer, cases))


def with_runner(
    work: Callable[[Runner], Awaitable[T]],
    databases: File,
    settings: Settings,
    warnings: Iterable[str] = (),
    progress: Progress | None = None,
) -> T:
    """Does the work from plain code. `warnings` are those met in reading its input."""

    async def run() -> T:
        async with Runner(databases, settings, progress) as runner:
            runner.warnings += warnings
            return await work(runner)

    return run_blocking(run())


def metrics_for(cases: Iterable[Case], also: Iterable[str] = ()) -> tuple[str, ...]:
    """Golds that are result tables come from Spider 2.0, whose own comparison is then always shown."""
    tabular = any(isinstance(gold, Table) for case in cases for gold in case.golds)
    return tuple(sorted({*also, *["spider2"] * tabular} & METRICS.keys()))


def check_cases(cases: Sequence[Case], most: int) -> None:
    if not cases:
        raise InputError("there are no cases to score")
    if len(cases) > most:
        raise InputError(f"{len(cases):,} cases are more than the limit of {most:,}", mend="Raise --max-cases.")


def open_databases(
    open_one: Callable[[str], Database], names: Iterable[str]
) -> dict[str, Database | DatabaseUnavailable]:
    opened: dict[str, Database | DatabaseUnavailable] = {}
    for name in sorted(names):
        try:
            opened[name] = open_one(name)
        except DatabaseUnavailable as error:
            opened[name] = error
    return opened


def database_warnings(databases: dict[str, Database | DatabaseUnavailable], cases: Sequence[Case]) -> list[str]:
    warnings = [text for db in databases.values() if not isinstance(db, DatabaseUnavailable) for text in db.warnings]
    lacking = Counter(case.db_id for case in cases if isinstance(databases[case.db_id], DatabaseUnavailable))
    if lacking:
        listed = ", ".join(f"{name} ({count:,})" for name, count in sorted(lacking.items()))
        warnings.append(f"Cases on absent or unreadable databases are unscored: {listed}.")
    return warnings


def _not_judged(result: Result, case: Case) -> Result:
    """A dry run's assumed verdicts must never pass for real ones."""
    return unscored(case, "waiting", "A dry run calls no model.") if result.steps else result
