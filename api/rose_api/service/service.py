"""The parts of the service, put together, and what callers may ask of them."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

from rose.cases import Case, dataset_digest
from rose.errors import InputError, StoreError
from rose.formats.submission import Submission
from rose.judging.judge import Judge, ModelJudge
from rose.judging.registry import Registry
from rose.providers.endpoints import find_endpoint
from rose.providers.prices import find_price
from rose.providers.usage import Usage
from rose.runs.processes import WORTH_PROCESSES, Processes
from rose.runs.result import Result, unscored
from rose.runs.runner import check_cases, database_warnings, metrics_for
from rose.runs.scorer import Scorer, examining_threads
from rose.runs.signature import sign
from rose.store.results import first_seen
from rose.store.store import Store
from rose_api.service.auditing import audit_cases
from rose_api.service.databases import Catalogue, Opened
from rose_api.service.datasets import Datasets, DatasetVersion
from rose_api.service.errors import Forbidden, NotFound
from rose_api.service.finishing import finish
from rose_api.service.keys import Key, Keys
from rose_api.service.lines import Lines
from rose_api.service.metrics import Metrics
from rose_api.service.rates import Rates
from rose_api.service.runs import AuditPlan, Plan, Run, Runs
from rose_api.service.settings import ServiceSettings


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What a caller may choose about a run."""

    name: str = ""
    judge: str | None = None
    now: datetime | None = None
    timeout_seconds: float | None = None
    also: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scored:
    scorer: Scorer
    results: list[Result]
    about: dict[str, Any]  # what a reply says beside its results: judge, validated, signature, usage and warnings


class Service:
    def __init__(self, settings: ServiceSettings, store: Store) -> None:
        self.settings, self.store = settings, store
        self.registry, self.keys = Registry(store), Keys(store)
        self.datasets, self.runs = Datasets(store), Runs(store)
        self.databases = Catalogue(store, settings.databases, allow_privileged=settings.allow_privileged)
        self.rates = Rates(settings.redis_url)
        self.lines = Lines(store, settings, self.rates)
        self.metrics = Metrics()
        self.on_new_work: Callable[[], object] = lambda: None  # a worker in this process listens here
        self._threads, self._run_threads = examining_threads(), examining_threads()
        self._processes = Processes()

    async def __aenter__(self) -> Self:
        self._renewing = asyncio.create_task(self._renew_reservations())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._renewing.cancel()
        await self.lines.close()
        with contextlib.suppress(StoreError):
            await asyncio.to_thread(self.lines.budget.renew)
        await self.rates.close()
        self._processes.close()
        self.databases.close()

    async def _renew_reservations(self) -> None:
        while True:
            await asyncio.sleep(self.settings.lease_seconds / 3)
            with contextlib.suppress(StoreError):
                await asyncio.to_thread(self.lines.budget.renew)

    def submit(
        self,
        key: Key,
        submission: Submission,
        wishes: Wishes,
        *,
        dataset: DatasetVersion | None = None,
        labels: Sequence[int] | None = None,
        audit: AuditPlan | None = None,
        run_id: str | None = None,
    ) -> Run:
        """Once this returns, the run is in the store and will be finished whatever happens to this process."""
        judge, opened, plan = self.plan(key, submission.cases, wishes)
        run = self.runs.create(
            run_id or uuid.uuid4().hex,
            submission.cases,
            replace(plan, validates=labels is not None, audit=audit),
            dataset=dataset,
            labels=labels,
            key_id=key.id,
            name=wishes.name,
            judge=judge.name,
            warnings=submission.warnings + database_warnings(opened, submission.cases),
        )
        self.on_new_work()
        return run

    def plan(self, key: Key, cases: Sequence[Case], wishes: Wishes) -> tuple[Judge, Opened, Plan]:
        """Refuses what cannot be scored, and fixes all that could change a score."""
        limits = self.settings.limits
        check_cases(cases, limits.run_cases)
        if wishes.timeout_seconds:
            if wishes.timeout_seconds > limits.timeout_seconds:
                raise InputError(f"this service allows at most {limits.timeout_seconds:g}", source="timeout_seconds")
            limits = replace(limits, timeout_seconds=wishes.timeout_seconds)
        judge = self.judge_for(key, wishes.judge)
        opened, pins = self.databases.pin({case.db_id for case in cases})
        if not pins:
            problem = f"the service has none of the databases that the cases need, such as {cases[0].db_id!r}"
            raise InputError(problem, source="db_id", mend="See GET /v1/databases.")
        digest = dataset_digest(cases)
        now = wishes.now or first_seen(self.store, digest)
        return (
            judge,
            opened,
            Plan(
                fingerprint=judge.fingerprint,
                dataset_digest=digest,
                databases=pins,
                limits=limits,
                now=now,
                also=metrics_for(cases, wishes.also),
            ),
        )

    def judge_for(self, key: Key, name: str | None) -> Judge:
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

    async def score_now(self, key: Key, questions: Sequence[Case], cases: Sequence[Case], wishes: Wishes) -> Scored:
        """Scores a few cases about these questions while the caller waits."""
        judge, opened, plan = await asyncio.to_thread(self.plan, key, questions, wishes)
        # These have threads of their own, so that they do not queue behind a run's cases.
        scorer, usage = self._scorer(judge, opened, plan, self._threads), Usage()
        results = await self._score(scorer, cases, key.id, usage)
        models = {step.model for result in results for step in result.steps}
        validated, warnings = await asyncio.to_thread(self.registry.standing, judge, models)
        signature = sign(judge, plan.dataset_digest, plan.databases, plan.limits, plan.now, results)
        about = {"judge": judge.name, "validated": validated, "signature": signature, "warnings": warnings}
        return Scored(scorer, results, about | {"usage": usage})

    async def score_for_run(self, run: Run, cases: Sequence[Case], usage: Usage) -> list[Result]:
        """`usage` is counted into, so that the caller knows it even if the work is interrupted."""

        def prepare() -> Scorer:
            opened = {name: self.databases.open_pinned(name, run.plan.databases) for name in {c.db_id for c in cases}}
            return self._scorer(self.registry.resolve(run.judge), opened, run.plan, self._run_threads)

        scorer, work = await asyncio.to_thread(prepare), f"{run.id}-{run.round}"
        if scorer.judge.fingerprint != run.plan.fingerprint:  # the offline judge's weights change between releases
            reason = "The worker's judge is not the one the run began with. Submit the run again."
            return [unscored(case, "worker-error", reason) for case in cases]
        if run.plan.audit is None:
            # Threads keep ahead of any model, so only the offline judge gains from more cores.
            is_heavy = run.cases >= WORTH_PROCESSES and not isinstance(scorer.judge, ModelJudge)
            processes = self._processes if is_heavy else None
            return await self._score(scorer, cases, run.key_id, usage, work, processes)
        async with self.lines.account(scorer.judge, run.key_id, work, usage) as account:
            return await audit_cases(run, run.plan.audit, scorer, account, cases)

    def _scorer(self, judge: Judge, opened: Opened, plan: Plan, threads: ThreadPoolExecutor) -> Scorer:
        return Scorer(judge, opened, self.store, plan.limits, plan.now, metrics=plan.also, threads=threads)

    async def _score(
        self,
        scorer: Scorer,
        cases: Sequence[Case],
        key_id: str,
        usage: Usage,
        work: str | None = None,
        processes: Processes | None = None,
    ) -> list[Result]:
        results: dict[int, Result] = {}
        try:
            if tasks := await asyncio.to_thread(scorer.recall, cases, results.__setitem__):
                async with self.lines.account(scorer.judge, key_id, work, usage) as account:
                    await scorer.work(
                        cases, tasks, results.__setitem__, account, concurrency=len(tasks), processes=processes
                    )
        finally:
            self.metrics.count(results.values() if len(results) == len(cases) else (), usage)
        return [results[position] for position in range(len(cases))]

    def run_for(self, key: Key, run_id: str, *, to_change: bool = False, in_detail: bool = False) -> Run:
        run = self.runs.get(run_id)
        if run.key_id != key.id and not key.acts_as("curator"):
            raise NotFound("There is no such run.")
        if to_change and run.key_id != key.id and not key.acts_as("admin"):
            raise Forbidden("Only its owner or an admin may change a run.")
        if in_detail and is_veiled(run, key):
            raise Forbidden("The dataset is hidden, so only aggregates are shown.")
        return run

    def cancel(self, run: Run) -> Run:
        self.runs.cancel(run)
        if (run := self.runs.get(run.id)).summary is None:
            finish(self.store, run)
        self.on_new_work()
        return self.runs.get(run.id)

    def retry(self, run: Run) -> Run:
        self.runs.retry(run, self.databases.pin(self.runs.db_ids(run))[1])
        self.on_new_work()
        return self.runs.get(run.id)


def is_veiled(subject: Run | DatasetVersion, key: Key) -> bool:
    return subject.hidden and not key.acts_as("curator")
