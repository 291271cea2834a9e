"""Cases that come one at a time. Each is a run of its own, on one runner, and their reports add up."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from rose.cases import Case, File, question_digest
from rose.digests import digest
from rose.formats.reading import Columns
from rose.providers.usage import Usage
from rose.runs.options import RunOptions
from rose.runs.plan import Pins, Plan
from rose.runs.result import Result
from rose.runs.runner import Runner, local_reading
from rose.store.store import utc_now


class Series:
    """Its coroutines run in one loop. Any thread may read its totals."""

    def __init__(self, databases: File | None, columns: Columns, options: RunOptions) -> None:
        self.reading, self._options = local_reading(databases, columns, options), options
        self._runner = Runner.local(databases, options)
        self.judge = self._runner.judge_for(options)
        self.usage = Usage()
        self._warnings: dict[str, None] = {}
        self._questions: set[str] = set()
        self._pins: Pins = {}
        self._marked: dict[object, Result] = {}
        self._plan: Plan | None = None

    async def score(self, case: Case, warnings: Iterable[str] = ()) -> Result:
        today = utc_now().replace(hour=0, minute=0, second=0, microsecond=0)
        options = replace(self._options, now=self._options.now or today)
        run = await asyncio.to_thread(self._runner.prepare, [case], options, self.judge, "score", warnings)
        try:
            (result,) = await run.score([case])
        finally:
            self.usage += run.usage
            self._warnings |= dict.fromkeys(run.all_warnings())
        self._questions.add(question_digest(case))
        self._pins |= run.plan.databases
        self._marked[result.rulings_digest, result.reads_clock] = result
        self._plan = run.plan
        return result

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    @property
    def signature(self) -> str | None:
        if not self._plan:
            return None
        plan = replace(self._plan, dataset_digest=digest(sorted(self._questions)), databases=dict(self._pins))
        return plan.signature(list(self._marked.values()))

    async def aclose(self) -> None:
        await self._runner.aclose()
