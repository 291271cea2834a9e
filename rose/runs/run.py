"""A prepared run, which takes cases to their results and reports them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rose.analysis.side import Side, side_of
from rose.cases import Answer, Case, prediction_key, question_digest
from rose.concurrency import run_all
from rose.errors import InputError
from rose.execution.children import CORES
from rose.execution.database import Database, DatabaseChanged, DatabaseUnavailable
from rose.formats.rulings import add_rulings
from rose.judging.model_judge import Judge, ModelJudge
from rose.judging.registry import Registry
from rose.providers.exchange import Unanswered
from rose.providers.usage import Usage
from rose.runs.examining import Examined, Examiner, batches, examine_case
from rose.runs.plan import Plan
from rose.runs.processes import WORTH_PROCESSES, Processes
from rose.runs.reply_sources import HoldingAsker, ModelAccess
from rose.runs.report import Report
from rose.runs.result import Result, relabelled, result_of, unscored
from rose.runs.rulings import NO_RULINGS, RunRulings, model_rulings
from rose.runs.summary import summarize
from rose.store.cache import ResultSaver, forget_results, recall_results
from rose.store.holds import Holder, Use
from rose.store.store import Store

T = TypeVar("T")
Opened = Mapping[str, Database | DatabaseUnavailable]  # by db_id
Progress = Callable[[int, int], None]  # told the cases done and the cases in all
THREADS = 2 * CORES + 2  # more than the cores, since each mostly waits for a child process
_BATCH_CASES = 16
_ROUNDS_AHEAD = 4  # cases are examined this many rounds of calls before they are needed
_ROWS_CHANGED = "The rows of {} changed during the run, so a prediction and its gold may have seen different data."


@dataclass(frozen=True, slots=True)
class _Task:
    """A case that has no stored result, and the positions of all the cases that are the same."""

    key: str
    question: str  # its digest
    case: Case
    positions: list[int]


@dataclass(kw_only=True)
class Run:
    """A plan with its judge and databases open. `Runner` makes one."""

    plan: Plan
    judge: Judge
    databases: Opened
    store: Store
    holder: Holder  # of the results and replies that it uses
    model: ModelAccess | None  # None for the offline judge
    threads: ThreadPoolExecutor
    processes: Processes
    queued_cases: int = 0  # the size of the whole run, where a worker scores it a few cases at a time
    rulings: RunRulings = NO_RULINGS
    save_rulings: Path | None = None
    retry_timeouts: bool = False
    usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)
    progress: Progress = lambda done, total: None

    @asynccontextmanager
    async def asker(self) -> AsyncIterator[HoldingAsker | None]:
        async with self.model.asker(self.usage) if self.model else nullcontext() as asker:
            yield HoldingAsker(asker, None if self._is_dry else self.holder) if asker else None

    @property
    def _is_dry(self) -> bool:
        return bool(self.model and self.model.estimator)

    def side(self, answer: Answer | None, case: Case) -> Side:
        """Any query, run as the case's own are. Raises DatabaseUnavailable."""
        database = self.databases[case.db_id]
        if isinstance(database, DatabaseUnavailable):
            raise type(database)(str(database))
        return side_of(answer, case, database, self.plan.limits, case.now or self.plan.now)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self.threads.submit(work, *arguments))

    async def score(self, cases: Sequence[Case]) -> list[Result]:
        """Reuses stored results, and works once on each of the other distinct cases."""
        check_cases(cases, self.plan.limits.run_cases)
        results, tasks = await asyncio.to_thread(self._recall, cases, hold=not self._is_dry)
        for done in range(1, len(results) + 1):
            self.progress(done, len(cases))

        async def finish(task: _Task, result: Result) -> None:
            if self._is_dry and result.steps:  # an assumed verdict must never pass for a real one
                result = unscored(task.case, "waiting", "A dry run calls no model.")
            result = self._unless_changed(task.case, result)
            for position in task.positions:
                results[position] = relabelled(result, cases[position])
                self.progress(len(results), len(cases))
            if result.score is not None and not self._is_dry:
                key = self.plan.with_clock(task.key) if result.reads_clock else task.key
                # The audit reads results by their question, and wants only the judges' own.
                question = "" if task.question in self.rulings.by_question else task.question
                await saver.add(key, question, result.to_dict(), _use(result))

        if tasks:
            async with self.asker() as asker, ResultSaver(self.holder) as saver:
                await self._work(tasks, asker, finish)
        self.warnings += sorted({each.reason for each in results.values() if each.status == DatabaseChanged.status})
        if self.model:
            self.model.export(step.request for result in results.values() for step in result.steps)
        for position, case in enumerate(cases):
            if self.rulings.on(case):
                results[position] = replace(
                    results[position], rulings_digest=self.rulings.digest(question_digest(case))
                )
        return [results[position] for position in range(len(cases))]

    def report(self, cases: Sequence[Case], results: list[Result]) -> Report:
        models = {step.model for result in results for step in result.steps}
        validated, drift = Registry(self.store).standing(self.judge, models)
        return Report(
            judge=self.judge.name,
            validated=validated,
            signature=self.plan.signature(results),
            now=self.plan.now,
            summary=summarize(results),
            usage=replace(self.usage),
            cases=cases,
            results=results,
            warnings=list(dict.fromkeys(self.all_warnings() + drift)),
            exported=self.model.exported if self.model else 0,
            estimate=self.model.estimator.estimate() if self.model and self.model.estimator else None,
        )

    async def score_and_report(self, cases: Sequence[Case]) -> Report:
        results = await self.score(cases)
        await self.check_servers(results)
        if self.save_rulings:
            rulings, warnings = model_rulings(self.judge.name, cases, results)
            await asyncio.to_thread(add_rulings, self.save_rulings, rulings)
            self.warnings += warnings
        return await asyncio.to_thread(self.report, cases, results)

    def forget_timeouts(self, cases: Sequence[Case]) -> None:
        """Removes the stored results of these cases in which a query timed out, so that any run tries them again."""
        replace(self, retry_timeouts=True)._recall(cases, hold=False)

    def all_warnings(self) -> list[str]:
        return self.warnings + (self.model.warnings() if self.model else [])

    def _unless_changed(self, case: Case, result: Result) -> Result:
        """The last step before a result is stored, so that none gets there once its database has been written to."""
        database = self.databases[case.db_id]
        assert not isinstance(database, DatabaseUnavailable)
        try:
            database.check_files()
        except DatabaseChanged as error:
            return unscored(case, error.status, str(error))
        return result

    async def check_servers(self, results: Sequence[Result]) -> None:
        """A server in use changes all the time, so its cases are scored. Only results that differ can be misjudged."""
        for db_id in sorted({each.db_id for each in results if each.predicted_result and each.ex == 0}):
            database = self.databases[db_id]
            assert not isinstance(database, DatabaseUnavailable)
            if database.live and await self.in_thread(database.rows_changed):
                self.warnings.append(_ROWS_CHANGED.format(db_id))

    def _recall(self, cases: Sequence[Case], *, hold: bool) -> tuple[dict[int, Result], list[_Task]]:
        """The results that need no work, by position, and the work for the others."""
        results: dict[int, Result] = {}
        tasks: dict[str, _Task] = {}
        keys: dict[str, str] = {}
        for position, case in enumerate(cases):
            database = self.databases[case.db_id]
            if isinstance(database, DatabaseUnavailable):
                results[position] = unscored(case, database.status, str(database))
                continue
            question = question_digest(case)
            key = self.rulings.result_key(question, self.plan.result_key(case.db_id, question, prediction_key(case)))
            tasks.setdefault(key, _Task(key, question, case, [])).positions.append(position)
            # A server's data can change at any moment, so its queries always run. Replies are still reused.
            if not database.live:
                keys[key] = keys[self.plan.with_clock(key)] = key
        found = {stored: result_of(data) for stored, data in recall_results(self.store, list(keys))}
        timed_out = [stored for stored, result in found.items() if self.retry_timeouts and result.timed_out]
        for stored in timed_out:
            del found[stored]
        held = self.holder.reuse({key: _use(result) for key, result in found.items()}) if hold else found
        for stored, result in found.items():
            if stored in held and (task := tasks.pop(keys[stored], None)):
                results |= {position: relabelled(result, cases[position]) for position in task.positions}
        forget_results(self.store, timed_out)
        return results, list(tasks.values())

    async def _work(
        self, tasks: list[_Task], asker: HoldingAsker | None, finish: Callable[[_Task, Result], Awaitable[None]]
    ) -> None:
        """Examines the cases, and meanwhile has the model judge those that are ready for it."""
        concurrency = self.model.concurrency if self.model else 1
        briefed: asyncio.Queue[tuple[_Task, Examined] | None] = asyncio.Queue(_ROUNDS_AHEAD * concurrency)
        # Twice the calls in flight, because some cases only wait for the reply to an identical request.
        judges = min(len(tasks), 2 * concurrency + 8) if asker else 0

        async def pass_on(task: _Task, examined: Examined) -> None:
            await (briefed.put((task, examined)) if examined.briefs else finish(task, examined.result))

        async def examine() -> None:
            await self._examine(tasks, pass_on)
            # Cases that may need two calls go first, or the run would end with a round of their own. Only the last
            # few are sorted, so that a run that is cut short has not scored mostly results that differ.
            rest = [item for _ in range(briefed.qsize()) if (item := briefed.get_nowait())]
            for item in [
                *sorted(rest, key=lambda item: not (item[1].briefs and item[1].briefs.prover)),
                *[None] * judges,
            ]:
                await briefed.put(item)

        async def judge() -> None:
            while item := await briefed.get():
                task, examined = item
                result, briefs = examined.result, examined.briefs
                assert asker and briefs and isinstance(self.judge, ModelJudge)
                try:
                    verdict = await self.judge.decide(briefs, replace(asker, db_id=task.case.db_id), self.plan.repeat)
                    result = examined.concluded(verdict)
                except Unanswered as error:
                    result = replace(result, status=error.status, reason=error.reason, mistake=None)
                await finish(task, result)

        await run_all([examine(), *(judge() for _ in range(judges))])

    async def _examine(self, tasks: list[_Task], pass_on: Callable[[_Task, Examined], Awaitable[None]]) -> None:
        usable = {name: db for name, db in self.databases.items() if not isinstance(db, DatabaseUnavailable)}
        cases = [task.case for task in tasks]
        queue = iter(batches(cases, _BATCH_CASES))
        examine: Callable[[list[Case]], list[Examined]]
        # In a queued run, threads keep ahead of any model, so only the offline judge gains from more cores.
        if max(len(tasks), 0 if self.model else self.queued_cases) >= WORTH_PROCESSES:
            examine = partial(self.processes.examine, self.judge, self.plan, usable, rulings=self.rulings)
        else:  # threads share their queries, so they can take one case each
            examiner = Examiner(cases, usable, self.plan.limits, self.plan.now, self.rulings)
            queue = ([position] for batch in queue for position in batch)

            def examine(batch: list[Case]) -> list[Examined]:
                return [examine_case(self.judge, self.plan, examiner, case) for case in batch]

        async def take_turns() -> None:
            for batch in queue:
                examined = await self.in_thread(examine, [cases[position] for position in batch])
                for position, each in zip(batch, examined, strict=True):
                    await pass_on(tasks[position], each)

        await run_all(take_turns() for _ in range(min(len(tasks), THREADS)))


def _use(result: Result) -> Use:
    return Use(result.db_id, [step.request for step in result.steps])


def check_cases(cases: Sequence[Case], most: int) -> None:
    if not cases:
        raise InputError("there are no cases to score")
    if len(cases) > most:
        raise InputError(f"{len(cases):,} cases are more than the limit of {most:,}", mend="Raise --max-cases.")
