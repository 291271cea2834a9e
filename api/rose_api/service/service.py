"""The service: the library's runner, with keys, a queue and stored runs around it."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from rose.cases import Case
from rose.errors import InputError, StoreError
from rose.execution.children import CORES
from rose.execution.recorded import no_database, recorded_names
from rose.execution.shares import OwnThreads
from rose.formats.glossary import glossary_from_text
from rose.formats.reading import Reading
from rose.formats.schema_files import EVERY_DATABASE
from rose.formats.submission import Submission
from rose.glossary import Definition, Glossary
from rose.judging.model_judge import Judge, ModelJudge
from rose.judging.registry import Registry
from rose.providers.endpoints import find_endpoint
from rose.providers.prices import find_price
from rose.runs.options import RunOptions
from rose.runs.plan import Kind, Plan
from rose.runs.reply_sources import Connections
from rose.runs.report import Report
from rose.runs.result import Result
from rose.runs.run import Opened, Run
from rose.runs.runner import Runner
from rose.store.holds import Holder
from rose.store.store import Store
from rose_api.service.databases import ServiceDatabases
from rose_api.service.datasets import Datasets, DatasetVersion
from rose_api.service.errors import Forbidden, NotFound
from rose_api.service.keys import Key, Keys
from rose_api.service.monitoring import Metrics
from rose_api.service.rates import RateLimits
from rose_api.service.rulings import Rulings
from rose_api.service.run_progress import finish
from rose_api.service.runs import Runs, StoredRun
from rose_api.service.settings import ServiceSettings
from rose_api.service.spending import KeyBudget, paid_by

_DEFINITIONS = TypeAdapter(list[Definition])
_SCHEMAS = TypeAdapter(dict[str, str])


class Service:
    def __init__(self, settings: ServiceSettings, store: Store) -> None:
        self.settings, self.store = settings, store
        self.registry, self.keys = Registry(store), Keys(store)
        self.datasets, self.runs = Datasets(store), Runs(store)
        self.rulings = Rulings(store)
        self.databases = ServiceDatabases(store, settings.databases, allow_privileged=settings.allow_privileged)
        self.rates, self.metrics = RateLimits(settings.redis_url), Metrics()
        self.on_new_work: Callable[[], object] = lambda: None  # a worker in this process listens here
        self._budget = KeyBudget(store, settings.lease_seconds)
        connections = Connections(store, settings.concurrency, self._budget, self._throttle, serving=True)
        self._runner = Runner(store, self.databases, connections)

    async def __aenter__(self) -> Self:
        # Opening a database may wait for a turn to run SQL, so these threads too are each key's own.
        asyncio.get_running_loop().set_default_executor(OwnThreads(min(32, CORES + 4), "rose-service"))
        self._renewing = asyncio.create_task(self._keep_house())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._renewing.cancel()
        await self._runner.aclose()
        with contextlib.suppress(StoreError):
            await asyncio.to_thread(self._budget.renew)
        await self.rates.close()

    async def _keep_house(self) -> None:
        while True:
            await asyncio.sleep(self.settings.lease_seconds / 3)
            with contextlib.suppress(StoreError):
                await asyncio.to_thread(self._budget.renew)
                await asyncio.to_thread(self.databases.sweep)

    async def _throttle(self, judge: ModelJudge) -> None:
        if self.settings.calls_per_minute:
            await self.rates.wait(f"{judge.model.provider}:{judge.base_url or ''}", self.settings.calls_per_minute)

    def reading(self, asked: Mapping[str, Any]) -> Reading:
        """How to read a request's cases."""

        def names() -> list[str]:
            if asked.get("no_execute"):
                return recorded_names(_schemas(asked.get("schema_text")))
            return [entry["db_id"] for entry in self.databases.listing()]

        return Reading.of(asked.get("field"), names, recorded=bool(asked.get("no_execute")))

    def prepare(self, key: Key, submission: Submission, asked: Mapping[str, Any], kind: Kind = "score") -> Run:
        """Prepares a run with the options that a request asks for, if this service and this key allow them."""
        limits = self.settings.limits
        if timeout := asked.get("timeout_seconds"):
            if timeout > limits.timeout_seconds:
                raise InputError(f"this service allows at most {limits.timeout_seconds:g}", source="timeout_seconds")
            limits = replace(limits, timeout_seconds=timeout)
        # A request never names a file: its `rulings` is a yes or a no, and its glossary and schema are texts.
        given = {"limits": limits, "rulings": None, "glossary": glossary_of(asked.get("glossary"))}
        options = RunOptions.of({**asked, **given, "schema": _schemas(asked.get("schema_text"))})
        judge = self._judge_for(key, options.judge)
        run = self._runner.prepare(submission.cases, options, judge, kind, submission.warnings)
        if not asked.get("rulings"):
            return run
        dataset = (asked.get("dataset") or "").partition("@")[0]
        rulings, warnings = self.rulings.in_force(dataset or None, submission.cases, for_curator=key.acts_as("curator"))
        return replace(run, rulings=rulings, warnings=run.warnings + warnings)

    def _judge_for(self, key: Key, name: str | None) -> Judge:
        try:
            # Otherwise any key could spend the service's money on any model.
            if name and "/" in name:
                raise InputError("only registered judges score here", mend="See GET /v1/judges.")
            judge = self.registry.resolve(name or self.settings.judge)
            if isinstance(judge, ModelJudge):
                if not self.settings.redis_url:  # with workers elsewhere, only they need the provider's key
                    find_endpoint(judge.model.provider, judge.base_url)
                if key.cap_usd is not None and find_price(judge.model, judge.price) is None:
                    problem = f"this key has a spending cap, and {judge.name} has no known price"
                    raise InputError(problem, mend="An admin can give the judge one.")
        except InputError as error:
            raise InputError(error.problem, source="judge", mend=error.mend) from None
        return judge

    def submit(self, key: Key, run: Run, cases: Sequence[Case], run_id: str | None, **about: Any) -> StoredRun:
        """Queues a prepared run. Once this returns, the run will be finished whatever happens to this process."""
        if run.retry_timeouts:  # now, so that a chunk that is started twice does not wait for them twice
            run.forget_timeouts(cases)
        stored = self.runs.create(
            run_id or uuid.uuid4().hex,
            cases,
            run.plan,
            key_id=key.id,
            warnings=run.warnings,
            rulings=run.rulings,
            **about,
        )
        self.on_new_work()
        return stored

    def resume(self, stored: StoredRun, cases: Sequence[Case]) -> Run:
        """The run on which a worker scores these of a queued run's cases."""
        plan = stored.plan
        databases = self.databases_of(plan, {case.db_id for case in cases})
        run = self._runner.resume(plan, databases, f"{stored.id}-{stored.round}", stored.cases)
        rulings = self.rulings.of_run(stored.id, stored.dataset, cases)
        return replace(run, rulings=rulings, holder=Holder(self.store, stored.id))

    def databases_of(self, plan: Plan, db_ids: Iterable[str]) -> Opened:
        if plan.no_execute:
            return {db_id: no_database(plan.schema, plan.dialect, db_id) for db_id in db_ids}
        return {db_id: self.databases.open_pinned(db_id, plan.databases) for db_id in db_ids}

    async def score_now(
        self, key: Key, submission: Submission, asked: Mapping[str, Any], cases: Sequence[Case] | None = None
    ) -> tuple[Run, Report]:
        """Scores the submission, or other `cases` about its questions, while the caller waits."""
        run = await asyncio.to_thread(self.prepare, key, submission, asked)
        results: list[Result] = []
        try:
            with paid_by(key.id):
                report = await run.score_and_report(cases or submission.cases)
            results = report.results
        finally:
            self.metrics.count(results, run.usage)
        return run, report

    def run_for(self, key: Key, run_id: str, *, to_change: bool = False, in_detail: bool = False) -> StoredRun:
        run = self.runs.get(run_id)
        if run.key_id != key.id and not key.acts_as("curator"):
            raise NotFound("There is no such run.")
        if to_change and run.key_id != key.id and not key.acts_as("admin"):
            raise Forbidden("Only its owner or an admin may change a run.")
        if in_detail and is_hidden_from(run, key):
            raise Forbidden("The dataset is hidden, so only aggregates are shown.")
        return run

    def cancel(self, run: StoredRun) -> StoredRun:
        self.runs.cancel(run)
        if (run := self.runs.get(run.id)).summary is None:
            finish(self.store, run)
        self.on_new_work()
        return self.runs.get(run.id)

    def retry(self, run: StoredRun) -> StoredRun:
        self.runs.retry(run, {} if run.plan.no_execute else self.databases.pin(self.runs.db_ids(run))[1])
        self.on_new_work()
        return self.runs.get(run.id)


def glossary_of(given: Glossary | str | list[Definition] | None) -> Glossary | None:
    """An address or a form holds only text, so there a list of definitions is written as JSON."""
    if isinstance(given, str) and given.startswith('[{"'):
        try:
            given = _DEFINITIONS.validate_json(given)
        except ValidationError:
            raise InputError("is not a list of definitions", source="glossary", mend="Give them as text.") from None
    if not given:
        return None
    if isinstance(given, Glossary):
        return given
    return glossary_from_text(given) if isinstance(given, str) else Glossary(tuple(given))


def _schemas(given: Mapping[str, str] | str | None) -> Mapping[str, str] | None:
    if not given or isinstance(given, Mapping):
        return given or None
    try:
        return _SCHEMAS.validate_json(given) if given.lstrip().startswith("{") else {EVERY_DATABASE: given}
    except ValidationError:
        raise InputError("is neither SQL nor an object with the SQL of each db_id", source="schema") from None


def is_hidden_from(subject: StoredRun | DatasetVersion, key: Key) -> bool:
    return subject.hidden and not key.acts_as("curator")
