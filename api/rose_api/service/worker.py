"""Scores runs chunk by chunk, on pydocket.

The queue only says who works on what. Each worker keeps offering it the chunks that the store shows
as waiting, so a queue that is lost fills up again.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Iterable
from datetime import timedelta
from urllib.parse import urlencode, urlsplit

import docket
from redis.exceptions import RedisError

from rose.cases import Case
from rose.errors import StoreError
from rose.execution.pool import CORES
from rose.providers.usage import Usage
from rose.runs.result import Result
from rose_api.service.chunks import Chunks
from rose_api.service.finishing import finish
from rose_api.service.runs import ACTIVE, CHUNK_CASES, Run
from rose_api.service.service import Service

# Cases that were in two workers when they died go on one at a time, so that only the guilty one is given up.
SHARED_ATTEMPTS, LONE_ATTEMPTS = 2, 2
_POLL_SECONDS = 0.25
_OFFER_AGAIN_SECONDS = 2.0
_log = logging.getLogger("rose.worker")


class Worker:
    def __init__(self, service: Service) -> None:
        self._service, self._chunks = service, Chunks(service.store)
        # Enough cases in hand to keep every allowed call in flight, though each chunk waits for its slowest case.
        self._slots = max(2 * CORES, math.ceil(2.5 * service.settings.concurrency / CHUNK_CASES))
        self._working: dict[tuple[str, int, int], asyncio.Task[None]] = {}
        self._alone = asyncio.Lock()
        self._wake = asyncio.Event()
        self._offered: set[str] = set()
        self._offered_since = 0.0
        self._workers = 1
        self._stopping = False

    async def run(self, stop: asyncio.Event) -> None:
        """Works until told to stop, then gives the chunks in hand some time to finish."""
        settings, loop = self._service.settings, asyncio.get_running_loop()
        self._service.on_new_work = lambda: loop.call_soon_threadsafe(self._wake.set)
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
                deadline = loop.call_later(settings.grace_seconds, _abandon, self._working.values())
            deadline.cancel()
            for task in ended:
                task.result()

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
        started = dict(self._working)
        active = await asyncio.to_thread(self._service.runs.active)
        wanted = {(run.id, run.round) for run in active}
        _abandon(task for key, task in started.items() if key[:2] not in wanted)
        for run in active:
            waiting = await asyncio.to_thread(self._chunks.waiting, run, math.ceil(1.5 * self._slots * self._workers))
            if not waiting:
                await asyncio.to_thread(finish, self._service.store, run)
                _log.info("run finished", extra={"run": run.id})
            fresh = {key: chunk for chunk in waiting if (key := f"{run.id}-{run.round}-{chunk}") not in self._offered}
            # Arguments are pickled into Redis, so they are identifiers only.
            await queue.add_many(
                queue.call(self.score_chunk, key=key)(run.id, run.round, n) for key, n in fresh.items()
            )
            self._offered |= fresh.keys()

    async def score_chunk(self, run_id: str, round_: int, chunk: int) -> None:
        key = run_id, round_, chunk
        if key in self._working or self._stopping:
            return
        task = self._working[key] = asyncio.create_task(self._score_chunk(*key))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            del self._working[key]
            self._wake.set()
        if not task.cancelled() and task.exception():
            _log.error("a chunk failed", extra={"run": run_id, "chunk": chunk}, exc_info=task.exception())

    async def _score_chunk(self, run_id: str, round_: int, chunk: int) -> None:
        run = await asyncio.to_thread(self._service.runs.get, run_id)
        if run.state not in ACTIVE or run.round != round_:
            return
        waiting = await asyncio.to_thread(self._chunks.read, run, chunk)
        if trusted := {position: case for position, case, attempts in waiting if attempts < SHARED_ATTEMPTS}:
            await self._attempt(run, trusted)
        for position, case, attempts in waiting:
            if attempts >= SHARED_ATTEMPTS + LONE_ATTEMPTS:
                result = Result.unscored(case, "worker-error", f"Workers failed on this case {attempts} times.")
                await asyncio.to_thread(self._chunks.record, run, {position: result}, Usage())
            elif attempts >= SHARED_ATTEMPTS:
                async with self._alone:
                    await self._attempt(run, {position: case})

    async def _attempt(self, run: Run, cases: dict[int, Case]) -> None:
        await asyncio.to_thread(self._chunks.count_attempt, run, list(cases))
        try:
            results, usage = await self._service.score_for_run(run, list(cases.values()))
            await asyncio.to_thread(self._chunks.record, run, dict(zip(cases, results, strict=True)), usage)
        except (StoreError, asyncio.CancelledError):
            await self._forgive(run, list(cases))
            raise

    async def _forgive(self, run: Run, positions: list[int]) -> None:
        """Neither an outage nor a shutdown is the cases' fault."""
        while True:
            with contextlib.suppress(StoreError):
                return await asyncio.to_thread(self._chunks.count_attempt, run, positions, -1)
            if self._stopping:
                return None
            await asyncio.sleep(1)


def _abandon(tasks: Iterable[asyncio.Task[None]]) -> None:
    for task in tasks:
        if not task.cancelling():
            task.cancel()
