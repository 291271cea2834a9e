"""Takes cases to their results. The command line, the service and the workers all score here."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from rose import __version__
from rose.analysis.comparison import RULE
from rose.cases import Case, question_digest
from rose.digests import digest
from rose.execution.children import CORES
from rose.execution.engine import Database, DatabaseUnavailable
from rose.judging.briefs import Briefs
from rose.judging.cascade import Asker, decide
from rose.judging.judge import Judge, ModelJudge
from rose.limits import Limits
from rose.providers.requests import Unanswered
from rose.runs.batches import batches
from rose.runs.examiner import Examiner
from rose.runs.groundwork import Examined, Groundwork
from rose.runs.outcome import judged
from rose.runs.processes import Processes
from rose.runs.result import Result, relabelled, result_of, unscored
from rose.runs.signature import bounds_of
from rose.runs.together import together
from rose.store.results import ResultSaver, recall_results
from rose.store.store import Store

OnResult = Callable[[int, Result], None]  # told each case's position and result, as it comes
_THREADS = 2 * CORES + 2  # more than the cores, since each mostly waits for a child
_BATCH_CASES = 16
_ROUNDS_AHEAD = 4  # of calls, for which cases are examined before they are needed


def examining_threads() -> ThreadPoolExecutor:
    """They end when the executor is let go."""
    return ThreadPoolExecutor(_THREADS, "rose-examiner")


@dataclass(frozen=True, slots=True)
class Task:
    """A case that has no stored result, and the positions of all the cases that are the same."""

    key: str
    question: str  # its digest
    case: Case
    positions: list[int]


@dataclass(frozen=True)
class Scorer:
    judge: Judge
    databases: Mapping[str, Database | DatabaseUnavailable]
    store: Store
    limits: Limits
    now: datetime
    repeat: int = 0
    metrics: tuple[str, ...] = ()
    threads: ThreadPoolExecutor = field(default_factory=examining_threads)

    def recall(self, cases: Sequence[Case], on_result: OnResult) -> list[Task]:
        """Reports the results that need no work, and returns the work for the others."""
        setting = digest(self.judge.fingerprint, bounds_of(self.limits), RULE, self.repeat, self.metrics, __version__)
        tasks: dict[str, Task] = {}
        lasting: list[str] = []
        for position, case in enumerate(cases):
            database = self.databases[case.db_id]
            if isinstance(database, DatabaseUnavailable):
                on_result(position, unscored(case, "database-missing", str(database)))
                continue
            question = question_digest(case)
            key = digest(setting, database.engine, database.digest, question, case.prediction)
            tasks.setdefault(key, Task(key, question, case, [])).positions.append(position)
            # A server's data can change at any moment, so its queries always run. Replies are still reused.
            if not database.live:
                lasting.append(key)
        keys = {stored: key for key in lasting for stored in (key, self._clocked(key))}
        for stored, data in recall_results(self.store, list(keys)):
            if task := tasks.pop(keys[stored], None):
                result = result_of(data)
                for position in task.positions:
                    on_result(position, relabelled(result, cases[position]))
        return list(tasks.values())

    async def work(
        self,
        cases: Sequence[Case],
        tasks: list[Task],
        on_result: OnResult,
        asker: Asker | None = None,
        *,
        concurrency: int = 1,
        keep: bool = True,
        processes: Processes | None = None,
    ) -> None:
        """Scores the tasks that `recall` returned. A model judge needs an `asker`."""
        briefed: asyncio.Queue[tuple[Task, Result, Briefs] | None] = asyncio.Queue(_ROUNDS_AHEAD * concurrency)
        # Twice the calls in flight, because some cases only wait for a twin's reply.
        judges = min(len(tasks), 2 * concurrency + 8) if isinstance(self.judge, ModelJudge) else 0

        async def finish(task: Task, result: Result) -> None:
            for position in task.positions:
                on_result(position, relabelled(result, cases[position]))
            if keep and result.score is not None:
                key = self._clocked(task.key) if any(note.kind == "clock" for note in result.notes) else task.key
                await saver.add(key, task.question, result.to_dict())

        async def pass_on(task: Task, examined: Examined) -> None:
            result, briefs = examined
            await (briefed.put((task, result, briefs)) if briefs else finish(task, result))

        async def examine() -> None:
            await self._examine(tasks, pass_on, processes)
            # Cases that may need two calls go first, or the run would end with a round of their own. Only the last
            # few are sorted, so that a run that is cut short has not scored mostly results that differ.
            rest = [item for _ in range(briefed.qsize()) if (item := briefed.get_nowait())]
            for item in [*sorted(rest, key=lambda item: item[2].prover is None), *[None] * judges]:
                await briefed.put(item)

        async def judge() -> None:
            while item := await briefed.get():
                task, result, briefs = item
                assert asker
                await finish(task, await self._judge(result, briefs, asker))

        async with ResultSaver(self.store) as saver:
            await together([examine(), *(judge() for _ in range(judges))])

    async def _examine(
        self, tasks: list[Task], pass_on: Callable[[Task, Examined], Awaitable[None]], processes: Processes | None
    ) -> None:
        usable = {name: db for name, db in self.databases.items() if not isinstance(db, DatabaseUnavailable)}
        cases, work = [task.case for task in tasks], Groundwork(self.judge, self.limits, self.now, self.metrics)
        queue = iter(batches(cases, _BATCH_CASES))
        examine: Callable[[list[Case]], list[Examined]]
        if processes:
            examine = partial(processes.examine, work, usable)
        else:  # threads share their queries, so they can take one case each
            examiner = Examiner(cases, usable, self.limits, self.now)
            queue = ([position] for batch in queue for position in batch)

            def examine(batch: list[Case]) -> list[Examined]:
                return [work.examine(case, examiner) for case in batch]

        async def take_turns() -> None:
            for batch in queue:
                examined = await asyncio.wrap_future(self.threads.submit(examine, [cases[at] for at in batch]))
                for position, each in zip(batch, examined, strict=True):
                    await pass_on(tasks[position], each)

        await together(take_turns() for _ in range(min(len(tasks), _THREADS)))

    async def _judge(self, result: Result, briefs: Briefs, asker: Asker) -> Result:
        assert isinstance(self.judge, ModelJudge)
        try:
            return judged(result, await decide(briefs, self.judge, asker, self.repeat))
        except Unanswered as error:
            return replace(result, status=error.status, reason=error.reason)

    def _clocked(self, key: str) -> str:
        return digest(key, self.now.isoformat())
