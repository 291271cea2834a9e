"""Cases that come one at a time, from any thread. Each is a run of its own on one runner, and their reports add up."""

import asyncio
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from rose.cases import Case, File
from rose.concurrency import OwnLoop
from rose.errors import InputError
from rose.execution.database import DatabaseChanged
from rose.execution.files import DatabaseFiles
from rose.formats.reading import Columns
from rose.formats.rulings import Ruling, asked_digest, read_rulings
from rose.providers.usage import Usage
from rose.runs.options import RunOptions
from rose.runs.plan import Share, Signer
from rose.runs.result import Result, unscored
from rose.runs.rulings import RunRulings, in_force
from rose.runs.run import Run
from rose.runs.runner import Runner, local_reading
from rose.store.store import utc_today

SCHEMA_SECONDS = 60  # for which a server's schema is kept. Its rows never are
_MOST_WARNINGS = 1000
_OF_WHOLE_RUNS = ("batch_in", "batch_out", "dry_run", "save_rulings")  # which a rose.toml may hold for `rose score`


class Settings(NamedTuple):
    databases: File | None
    columns: Columns
    options: RunOptions

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the keywords of `rose.score`. Paths become absolute, since the process may change its folder."""
        place = keywords.get("databases")
        options = RunOptions.of({name: value for name, value in keywords.items() if name not in _OF_WHOLE_RUNS})
        if not place and not options.no_execute:
            mend = "Name them, as pytest and the adapters can in rose.toml. Or judge recorded rows, with no_execute."
            raise InputError("no databases are given", mend=mend)
        if place and "://" not in str(place):
            place = Path(place).absolute()
        rulings = options.rulings and options.rulings.absolute()
        return cls(place, keywords.get("field"), replace(options, rulings=rulings))


class Scored(NamedTuple):
    result: Result
    share: Share | None = None
    usage: Usage = Usage()
    warnings: Iterable[str] = ()


class _RulingsFile:
    """Read again when it changes, and indexed, so that a long file does not slow each case."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._read()

    def _read(self) -> None:
        file = DatabaseFiles(self._path.name, self._path)
        index: dict[str, dict[int, Ruling]] = defaultdict(dict)
        for line, ruling in enumerate(read_rulings(self._path)):
            index[asked_digest(ruling.case)][line] = ruling
            # By its id, a lapsed ruling is noticed. But every case that is given no id has the id 0.
            if ruling.case.question_id != 0:
                index[str(ruling.case.question_id)][line] = ruling
        self._file, self._index = file, index

    def on(self, case: Case) -> tuple[RunRulings, list[str]]:
        with self._lock:
            try:
                self._file.check()
            except DatabaseChanged:
                self._read()
            found = self._index.get(asked_digest(case), {}) | self._index.get(str(case.question_id), {})
        return in_force([found[line] for line in sorted(found)], [case])


class Series:
    """It ends its processes when it is closed or collected, or when the program ends."""

    def __init__(self, settings: Settings) -> None:
        databases, columns, options = settings
        self.reading = local_reading(databases, columns, options)
        self._rulings = _RulingsFile(options.rulings) if options.rulings else None
        self._options = replace(options, rulings=None)
        self._runner = Runner.local(databases, options, SCHEMA_SECONDS)
        self._loop = OwnLoop("rose-evaluator", self._runner.aclose)
        self._stop = weakref.finalize(self, self._loop.stop)
        self.judge = self._runner.judge_for(options)
        self._usage, self._signer, self._lock = Usage(), Signer(), threading.Lock()
        self._warnings: dict[str, None] = {}
        self._closed = False

    @property
    def inherited(self) -> bool:
        """Whether this process is a fork of the one that made it, and so cannot use it."""
        return self._loop.inherited

    def submit(self, case: Case, warnings: Iterable[str] = (), now: datetime | None = None) -> Future[Scored]:
        """The clock is the case's own, or else `now`, or else that of the options, or else today."""
        options = replace(self._options, now=now or self._options.now or utc_today())
        with self._lock:
            if self._closed:
                raise InputError("this Evaluator is closed", mend="Make a new one.")
            return self._loop.submit(self._score(case, options, list(warnings)))

    async def _score(self, case: Case, options: RunOptions, warnings: list[str]) -> Scored:
        try:
            scored = await self._attempt(case, options, warnings)
            if scored.result.status == DatabaseChanged.status:  # unlike a run, one case can start again
                again = await self._attempt(case, options, warnings)
                scored = again._replace(usage=scored.usage + again.usage)
        except asyncio.CancelledError:
            if not self._closed:
                raise
            return Scored(unscored(case, "cancelled", "The evaluator was closed before the case was judged."))
        with self._lock:
            assert scored.share
            self._signer.add(scored.share)
            if len(self._warnings) < _MOST_WARNINGS:
                self._warnings |= dict.fromkeys(scored.warnings)
        return scored

    async def _attempt(self, case: Case, options: RunOptions, warnings: list[str]) -> Scored:
        run = await asyncio.to_thread(self._prepare, case, options, warnings)
        try:
            (result,) = results = await run.score([case])
        finally:
            self._usage += run.usage
            if run.model:
                run.model.end()
        await run.check_servers(results)
        # All that a report would add is whether the provider answered with the model that was validated.
        told = (await asyncio.to_thread(run.report, [case], results)).warnings if result.steps else run.all_warnings()
        return Scored(result, Share.of(run.plan, case, result), run.usage, told)

    def _prepare(self, case: Case, options: RunOptions, warnings: list[str]) -> Run:
        run = self._runner.prepare([case], options, self.judge, warnings=warnings, needs_a_database=False)
        if self._rulings:
            run.rulings, about_rulings = self._rulings.on(case)
            run.warnings += about_rulings
        return run

    @property
    def usage(self) -> Usage:
        return self._usage + Usage()  # a copy

    @property
    def warnings(self) -> list[str]:
        with self._lock:
            return list(self._warnings)

    @property
    def signature(self) -> str | None:
        with self._lock:
            return self._signer.signature()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._stop()


def waited_for(work: Future[Scored]) -> Scored:
    try:
        return work.result()
    finally:
        work.cancel()  # after an interrupt, or the spending would go on unseen
