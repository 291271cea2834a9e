"""Takes cases to their results. The command line, the service and the workers all score here."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from rose import __version__
from rose.cases import Case, question_digest
from rose.digests import digest
from rose.evidence.comparison import RULE
from rose.execution.engine import Database, DatabaseUnavailable
from rose.execution.pool import CORES
from rose.judging.briefs import Briefs
from rose.judging.cascade import Asker, decide
from rose.judging.judge import Judge, ModelJudge
from rose.judging.offline.writes import decide_write
from rose.limits import Limits
from rose.providers.requests import Unanswered
from rose.runs.examiner import Examiner
from rose.runs.outcome import before_judging, judged
from rose.runs.result import Result
from rose.runs.together import together
from rose.store.results import keep_results, recall_results
from rose.store.store import Store

OnResult = Callable[[int, Result], None]  # told each case's position and result, as it comes
_SAVE_EVERY_SECONDS = 1.0


def examining_threads() -> ThreadPoolExecutor:
    """More than the cores, since each mostly waits for a child. They end when the executor is let go."""
    return ThreadPoolExecutor(2 * CORES + 2, "rose-examiner")


@dataclass(frozen=True, slots=True)
class Task:
    """A case that has no stored result, and the positions of all the cases that are the same."""

    key: str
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
        setting = digest(self.judge.fingerprint, self.limits.for_queries, RULE, self.repeat, self.metrics, __version__)
        positions: dict[str, list[int]] = defaultdict(list)
        lasting: list[str] = []
        for position, case in enumerate(cases):
            database = self.databases[case.db_id]
            if isinstance(database, DatabaseUnavailable):
                on_result(position, Result.unscored(case, "database-missing", str(database)))
            else:
                key = digest(setting, database.engine, database.digest, question_digest(case), case.prediction)
                positions[key].append(position)
                # A server's data can change at any moment, so its queries always run. Replies are still reused.
                if not database.live:
                    lasting.append(key)
        stored = recall_results(self.store, [*lasting, *map(self._clocked, lasting)])
        tasks = []
        for key, same in positions.items():
            if data := stored.pop(key, None) or stored.pop(self._clocked(key), None):
                result = Result.from_dict(data)
                for position in same:
                    on_result(position, result.about(cases[position]))
            else:
                tasks.append(Task(key, cases[same[0]], same))
        return tasks

    async def work(
        self,
        cases: Sequence[Case],
        tasks: list[Task],
        on_result: OnResult,
        asker: Asker | None = None,
        *,
        concurrency: int = 1,
        keep: bool = True,
    ) -> None:
        """Scores the tasks that `recall` returned. A model judge needs an `asker`."""
        usable = {name: db for name, db in self.databases.items() if not isinstance(db, DatabaseUnavailable)}
        examiner = Examiner((task.case for task in tasks), usable, self.limits, self.now)
        # Neighbours share golds, so their rows can be let go soon.
        queue = iter(sorted(tasks, key=lambda task: (task.case.db_id, task.case.question)))
        unsaved: list[dict[str, Any]] = []
        saved_at = time.monotonic()

        async def take_turns(queue: Iterator[Task]) -> None:
            nonlocal unsaved, saved_at
            for task in queue:
                result = await self._score(task.case, examiner, asker)
                for position in task.positions:
                    on_result(position, result.about(cases[position]))
                if keep and result.score is not None:
                    key = self._clocked(task.key) if result.has_note("clock") else task.key
                    unsaved.append({"key": key, "question": question_digest(task.case), "result": result.to_dict()})
                if unsaved and time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    rows, unsaved, saved_at = unsaved, [], time.monotonic()
                    await asyncio.to_thread(keep_results, self.store, rows)

        try:
            # Twice the calls in flight, because some cases only wait for a twin's reply.
            await together(take_turns(queue) for _ in range(min(len(tasks), 2 * concurrency + 4 * CORES)))
        finally:
            if unsaved:
                await asyncio.to_thread(keep_results, self.store, unsaved)

    async def _score(self, case: Case, examiner: Examiner, asker: Asker | None) -> Result:
        try:
            result, briefs = await asyncio.wrap_future(self.threads.submit(self._examine, case, examiner))
        except DatabaseUnavailable as error:
            return Result.unscored(case, "database-missing", str(error))
        if briefs is None:
            return result
        assert asker and isinstance(self.judge, ModelJudge)
        try:
            return judged(result, await decide(briefs, self.judge, asker, self.repeat))
        except Unanswered as error:
            return replace(result, status=error.status, reason=error.reason)

    def _examine(self, case: Case, examiner: Examiner) -> tuple[Result, Briefs | None]:
        """All that needs no model. Briefs come back if a model has to go on from there."""
        examination = examiner.examine(case)
        result = before_judging(examination, self.metrics)
        if result.score is not None:
            return result, None
        if isinstance(self.judge, ModelJudge):
            return result, Briefs.of(examination, values=not self.limits.no_values)
        if not examination.golds:
            return replace(result, reason=f"{result.reason} The offline judge needs a gold that runs."), None
        return judged(result, decide_write(examination) if case.writes else self.judge.decide(examination)), None

    def _clocked(self, key: str) -> str:
        return digest(key, self.now.isoformat())
