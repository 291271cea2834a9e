"""Scores runs chunk by chunk, on pydocket.

The queue only says who works on what. Each worker keeps offering it the chunks that the store shows
as waiting, so a queue that is lost fills up again. The queue is one line for all keys, so a worker whose slots
are full also takes a chunk straight from the store for each key that it is not working for.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from urllib.parse import urlencode, urlsplit

import docket
from redis.exceptions import RedisError
from sqlalchemy.exc import DataError

from rose.cases import Case
from rose.errors import StoreError
from rose.execution.children import CORES
from rose.execution.shares import SPARE_TURNS, owner
from rose.providers.usage import Usage
from rose.runs.result import Result, unscored
from rose_api.documents import Flaw
from rose_api.service.audits import audit_chunk
from rose_api.service.editions import settle_after
from rose_api.service.errors import NotFound
from rose_api.service.flaws import flaw_of
from rose_api.service.leases import Leases
from rose_api.service.run_progress import ChunkQueue, finish
from rose_api.service.runs import ACTIVE, CHUNK_CASES, StoredRun
from rose_api.service.service import Service
from rose_api.service.spending import paid_by

# Cases that were in two workers when they died go on one at a time, so that only the guilty one is given up.
SHARED_ATTEMPTS, LONE_ATTEMPTS = 2, 2
_POLL_SECONDS = 0.25
_OFFER_AGAIN_SECONDS = 2.0
_FINISH_AGAIN_SECONDS = 30.0
_Scoring = asyncio.Task[list[Result]]
_log = logging.getLogger("rose.worker")


class Worker:
    def __init__(self, service: Service) -> None:
        self._service, self._chunks = service, ChunkQueue(service.store)
        # Enough cases in hand to keep every allowed call in flight, though each chunk waits for its slowest case.
        self._slots = max(2 * CORES, math.ceil(2.5 * service.settings.concurrency / CHUNK_CASES))
        self._leases = Leases(service.rates.redis, service.settings.lease_seconds)
        self._scoring: dict[_Scoring, StoredRun] = {}
        self._slots_taken = 0
        self._in_hand: Counter[str] = Counter()  # chunks, by their key's id
        self._spares: dict[str, asyncio.Task[None]] = {}  # the chunk that went past the queue, by its key's id
        self._finish_after: dict[str, float] = {}
        self._alone = asyncio.Lock()
        self._wake = asyncio.Event()
        self._offered: set[str] = set()
        self._offered_since = 0.0
        self._workers = 1
        self._stopping = False

    async def run(self, stop: asyncio.Event) -> None:
        """Works until told to stop, then starts no further call and gives those in flight some time to end."""
        settings, loop = self._service.settings, asyncio.get_running_loop()
        self._service.on_new_work = lambda: loop.call_soon_threadsafe(self._wake.set)
        holding = asyncio.create_task(self._leases.keep())
        async with docket.Docket("rose", self._url(), execution_ttl=timedelta(0)) as queue:
            queue.register(self.score_chunk)
            async with docket.Worker(
                queue,
                concurrency=self._slots,
                redelivery_timeout=timedelta(seconds=settings.lease_seconds),
                reconnection_delay=timedelta(seconds=1),
                minimum_check_interval=timedelta(milliseconds=50),
            ) as taker:
                _log.info("worker ready", extra={"slots": self._slots})
                taking = asyncio.create_task(taker.run_forever())
                tasks = [asyncio.create_task(self._feed(queue)), asyncio.create_task(stop.wait())]
                ended, _ = await asyncio.wait([taking, *tasks], return_when=asyncio.FIRST_COMPLETED)
                self._stopping = True
                for task in tasks:
                    task.cancel()
                _log.info("worker stopping", extra={"chunks": len(self._scoring)})
                _abandon(self._scoring)
                deadline = loop.call_later(settings.grace_seconds, self._give_up_calls)
            await asyncio.gather(*self._spares.values())
            deadline.cancel()
            holding.cancel()
            for task in ended:
                task.result()

    def _give_up_calls(self) -> None:
        """The first cancellation leaves a chunk waiting for its calls in flight. The second ends that."""
        for task in self._scoring:
            task.cancel()

    def _url(self) -> str:
        url = self._service.settings.redis_url
        if url is None:
            return f"memory://{id(self)}"
        if "max_connections" in url:
            return url
        # Each running task holds a connection, and the default pool has only 100.
        return url + ("&" if urlsplit(url).query else "?") + urlencode({"max_connections": 2 * self._slots + 50})

    async def _feed(self, queue: docket.Docket) -> None:
        while True:
            self._wake.clear()
            try:
                await self._offer(queue)
            except (StoreError, RedisError, OSError) as error:
                _log.warning("cannot offer work", extra={"error": str(error)})
                await asyncio.sleep(1)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _POLL_SECONDS)
            await asyncio.sleep(0.02)  # lets chunks that end together wake us once

    async def _offer(self, queue: docket.Docket) -> None:
        """Only a few chunks of each run are in the queue at a time, so a new run is never far from its head."""
        if time.monotonic() - self._offered_since > _OFFER_AGAIN_SECONDS:
            self._offered, self._offered_since = set(), time.monotonic()
            self._workers = max(1, len(await queue.workers()))
        started = dict(self._scoring)
        active = await asyncio.to_thread(self._service.runs.active)
        wanted = {(run.id, run.round) for run in active}
        unwanted = {t: run for t, run in started.items() if (run.id, run.round) not in wanted and not t.cancelling()}
        _abandon(unwanted)
        for run_id in {run.id for run in unwanted.values()}:
            _log.info("run abandoned", extra={"run": run_id})
        offers = []
        for run in active:
            waiting = await asyncio.to_thread(self._chunks.waiting, run, math.ceil(1.5 * self._slots * self._workers))
            if not waiting:
                await self._finish(run)
            fresh = {key: chunk for chunk in waiting if (key := _name(run.id, run.round, chunk)) not in self._offered}
            # Arguments are pickled into Redis, so they are identifiers only.
            await queue.add_many(
                queue.call(self.score_chunk, key=key)(run.id, run.round, n) for key, n in fresh.items()
            )
            self._offered |= fresh.keys()
            offers.append((run, waiting))
        for run, waiting in sorted(offers, key=lambda offer: offer[0].cases - offer[0].finished_cases):
            await self._take_spare(run, waiting)

    async def _take_spare(self, run: StoredRun, waiting: list[int]) -> None:
        """Starts one of the chunks now, if other keys fill the slots. Its place in the queue is then passed over."""
        is_served = run.key_id in self._in_hand or run.key_id in self._spares
        if is_served or self._slots_taken < self._slots or len(self._spares) >= SPARE_TURNS:
            return
        for chunk in waiting:
            if await self._leases.take(_name(run.id, run.round, chunk)):
                self._spares[run.key_id] = task = asyncio.create_task(self._score_leased(run.id, run.round, chunk))
                task.add_done_callback(lambda _: self._spares.pop(run.key_id))
                return

    async def _finish(self, run: StoredRun) -> None:
        if time.monotonic() < self._finish_after.get(run.id, 0):
            return
        try:
            await asyncio.to_thread(finish, self._service.store, run)
            await asyncio.to_thread(settle_after, self._service, run.id)
        except Exception as error:
            if _is_outage(error):
                raise
            # Every worker meets this run, so letting it end the process would end them all.
            self._finish_after[run.id] = time.monotonic() + _FINISH_AGAIN_SECONDS
            _log.exception("a run cannot be summed up", extra={"run": run.id})
        else:
            _log.info("run finished", extra={"run": run.id})

    async def score_chunk(self, run_id: str, round_: int, chunk: int) -> None:
        self._slots_taken += 1
        try:
            while not await self._leases.take(_name(run_id, round_, chunk)):
                if self._stopping:
                    return
                await asyncio.sleep(_POLL_SECONDS)
            await self._score_leased(run_id, round_, chunk)
        finally:
            self._slots_taken -= 1

    async def _score_leased(self, run_id: str, round_: int, chunk: int) -> None:
        try:
            run = await asyncio.to_thread(self._service.runs.get, run_id)
            if run.state in ACTIVE and run.round == round_:
                with self._working_for(run.key_id):
                    await self._score_chunk(run, chunk)
        except NotFound:
            _log.info("run removed", extra={"run": run_id})
        except Exception:
            _log.exception("a chunk failed", extra={"run": run_id, "chunk": chunk})
        finally:
            await self._leases.release(_name(run_id, round_, chunk))
            self._wake.set()

    @contextlib.contextmanager
    def _working_for(self, key_id: str) -> Iterator[None]:
        token = owner.set(key_id)
        self._in_hand[key_id] += 1
        try:
            yield
        finally:
            self._in_hand -= Counter([key_id])
            owner.reset(token)

    async def _score_chunk(self, run: StoredRun, chunk: int) -> None:
        waiting = await asyncio.to_thread(self._chunks.read, run, chunk)
        trusted = {position: case for position, case, attempts in waiting if attempts < SHARED_ATTEMPTS}
        if trusted and not await self._attempt(run, trusted):
            return
        for position, case, attempts in waiting:
            if attempts >= SHARED_ATTEMPTS + LONE_ATTEMPTS:
                result = unscored(case, "worker-error", f"Workers failed on this case {attempts} times.")
                await asyncio.to_thread(self._chunks.record, run, {position: result}, Usage())
                self._service.metrics.count([result], Usage())
                _log.error("a case is given up", extra={"run": run.id, "position": position})
            elif attempts >= SHARED_ATTEMPTS:
                async with self._alone:
                    if not await self._attempt(run, {position: case}):
                        return

    async def _attempt(self, run: StoredRun, cases: dict[int, Case]) -> bool:
        """False if it was interrupted. The attempt and what it spent are recorded even then."""
        if self._stopping:
            return False
        await asyncio.to_thread(self._chunks.count_attempt, run, list(cases))
        usage, warnings, flaws = Usage(), list[str](), list[Flaw | None]()
        scoring = asyncio.create_task(self._score(run, list(cases.values()), usage, warnings, flaws))
        self._scoring[scoring] = run
        try:
            if not self._stopping:
                await asyncio.wait([scoring])
        finally:
            scoring.cancel()
            del self._scoring[scoring]
        await asyncio.wait([scoring])
        # Neither an outage, a cancellation nor a shutdown is the cases' fault.
        if scoring.cancelled() or _is_outage(scoring.exception()):
            await self._insist(lambda: self._chunks.count_attempt(run, list(cases), -1))
            await self._insist(lambda: self._chunks.record(run, {}, usage))
            return False
        results = {} if scoring.exception() else dict(zip(cases, scoring.result(), strict=True))
        flawed = dict(zip(cases, flaws, strict=False))
        await self._insist(lambda: self._chunks.record(run, results, usage, warnings, flawed))
        scoring.result()  # raises what the scoring did
        return True

    async def _score(
        self, stored: StoredRun, cases: list[Case], usage: Usage, warnings: list[str], flaws: list[Flaw | None]
    ) -> list[Result]:
        """Counts into `usage`, so that what was spent is known even if the work is interrupted."""
        run = replace(await asyncio.to_thread(self._service.resume, stored, cases), usage=usage)
        if run.judge.fingerprint != run.plan.fingerprint:  # the offline judge changes between releases
            reason = "The worker's judge is not the one the run began with. Submit the run again."
            return [unscored(case, "worker-error", reason) for case in cases]
        results: list[Result] = []
        try:
            with paid_by(stored.key_id):
                results = await (audit_chunk(run, stored.id, cases) if run.plan.kind == "audit" else run.score(cases))
        finally:
            self._service.metrics.count(results, usage)
        warnings += run.all_warnings()
        if run.plan.kind == "score":
            flaws += await asyncio.to_thread(list, map(partial(flaw_of, run), cases, results))
        return results

    async def _insist(self, write: Callable[[], None]) -> None:
        while True:
            try:
                return await asyncio.to_thread(write)
            except StoreError as error:
                if self._stopping or not _is_outage(error):
                    raise
            await asyncio.sleep(0.5)


def _name(run_id: str, round_: int, chunk: int) -> str:
    return f"{run_id}-{round_}-{chunk}"


def _is_outage(error: BaseException | None) -> bool:
    """Data that the store refuses would be refused for ever."""
    return isinstance(error, StoreError) and not isinstance(error.__cause__, DataError)


def _abandon(tasks: Iterable[_Scoring]) -> None:
    for task in tasks:
        if not task.cancelling():
            task.cancel()
