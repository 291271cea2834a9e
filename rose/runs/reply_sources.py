"""How a run gets a model's replies: from a live provider, from batch files, or from nowhere in a dry run."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from rose.errors import InputError
from rose.judging.cascade import Asker
from rose.judging.model_judge import ModelJudge
from rose.providers.batch import BatchSource, check_batches
from rose.providers.budget import Budget
from rose.providers.caller import Caller
from rose.providers.endpoints import find_endpoint
from rose.providers.exchange import Reply, Request, Unanswered
from rose.providers.live import LiveSource
from rose.providers.prices import find_price
from rose.providers.usage import Usage
from rose.runs.estimate import Estimator
from rose.runs.options import RunOptions
from rose.store.cache import StoredReplies
from rose.store.holds import Holder
from rose.store.store import Store

T = TypeVar("T")
STOPPED_EARLY = "The run stopped early: "
_STORE_PATIENCE_SECONDS = 300


@dataclass(eq=False, frozen=True)
class _Connection:
    source: LiveSource
    caller: Caller


class Connections:
    """One connection to each judge's provider, shared by all the runs of a runner.

    Args:
        throttle: Awaited with the judge before each call.
        serving: The runs belong to a service's callers. A missing API key then leaves cases unscored instead of
            being refused, a paid reply outwaits an outage of the store, and interrupted work waits for its calls.
    """

    def __init__(
        self,
        store: Store,
        concurrency: int,
        budget: Budget | None = None,
        throttle: Callable[[ModelJudge], Awaitable[None]] | None = None,
        *,
        serving: bool = False,
    ) -> None:
        self.replies = StoredReplies(store, only_held=serving)
        self.concurrency, self.serving = concurrency, serving
        self._budget, self._throttle = budget, throttle
        self._current: dict[object, _Connection] = {}
        self._users: list[tuple[_Connection, str]] = []
        self._stopped: dict[str, _Connection] = {}

    @asynccontextmanager
    async def use(self, judge: ModelJudge, run_id: str) -> AsyncIterator[_Connection]:
        """A bad key or an outage stops the runs that meet it for good. A later run gets a fresh connection."""
        self._note_stops()
        connection = self._stopped.get(run_id) or self._connect(judge)
        self._users.append((connection, run_id))
        try:
            yield connection
        finally:
            self._note_stops()
            self._users.remove((connection, run_id))
            if connection.source.stopped and all(other is not connection for other, _ in self._users):
                await connection.caller.aclose()

    def forget(self, run_id: str) -> None:
        self._stopped.pop(run_id, None)

    def _note_stops(self) -> None:
        self._stopped |= {run_id: connection for connection, run_id in self._users if connection.source.stopped}

    def _connect(self, judge: ModelJudge) -> _Connection:
        key = judge.fingerprint, judge.base_url, judge.price
        if key not in self._current or self._current[key].source.stopped:
            price = find_price(judge.model, judge.price)
            source = LiveSource(
                judge.model,
                base_url=judge.base_url,
                concurrency=self.concurrency,
                price=price,
                budget=self._budget if price or not self.serving else None,  # a service checks each key's cap itself
                throttle=self._throttle and partial(self._throttle, judge),
            )
            patience = _STORE_PATIENCE_SECONDS if self.serving else 0
            self._current[key] = _Connection(source, Caller(self.replies, source, patience))
        return self._current[key]

    async def close(self) -> None:
        for connection in {*self._current.values(), *(connection for connection, _ in self._users)}:
            await connection.caller.aclose()


@dataclass(frozen=True)
class _Charging:
    """Asks through a shared caller, and charges one run."""

    caller: Caller
    usage: Usage

    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        return await self.caller.ask(request, parse, self.usage)


@dataclass(frozen=True)
class HoldingAsker:
    """Records whose each reply is. A dry run has no holder."""

    asker: Asker
    holder: Holder | None
    db_id: str | None = None

    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        if self.holder:
            await asyncio.to_thread(self.holder.hold_reply, request.key, self.db_id)
        return await self.asker.ask(request, parse)


@dataclass(frozen=True)
class _Refusing:
    reason: str

    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        raise Unanswered("judge-error", self.reason)


class ModelAccess:
    """One run's way to its judge's model."""

    def __init__(self, judge: ModelJudge, options: RunOptions, connections: Connections, run_id: str) -> None:
        self._judge, self._connections, self._run_id = judge, connections, run_id
        self._batch_out = options.batch_out
        if options.batch:
            check_batches(judge.model)
        price = find_price(judge.model, judge.price) if options.batch or options.dry_run else None
        batch = BatchSource(options.batch_in, price) if options.batch else None
        self._batch = None if options.dry_run else batch
        self._stopped: str | None = None
        self.estimator = Estimator(connections.replies, price, batch=options.batch) if options.dry_run else None
        self.concurrency = connections.concurrency
        self.exported = 0

    @asynccontextmanager
    async def asker(self, usage: Usage) -> AsyncIterator[Asker]:
        """Opened only when there is something to ask, so that a finished run can be shown again with no API key."""
        if self.estimator:
            yield self.estimator
        elif self._batch:
            async with aclosing(Caller(self._connections.replies, self._batch)) as caller:
                yield _charging(caller, usage)
        elif refusal := self._refusal():
            self._stopped = refusal
            yield _Refusing(refusal)
        else:
            async with self._connections.use(self._judge, self._run_id) as connection:
                if not self._connections.serving:
                    await connection.source.sign_in()
                try:
                    yield _charging(connection.caller, usage)
                finally:
                    self._stopped = connection.source.stopped
                    if self._connections.serving:  # or the worker that takes over would pay for these calls again
                        await connection.caller.drain(usage)

    def _refusal(self) -> str | None:
        try:
            if self._connections.serving:
                find_endpoint(self._judge.model.provider, self._judge.base_url)
        except InputError as error:
            return str(error)
        return None

    def end(self) -> None:
        """The run will ask nothing more."""
        self._connections.forget(self._run_id)

    def export(self, answered: Iterable[str]) -> None:
        """Writes the waiting requests. Replies to the `answered` ones may be imported again without a warning."""
        if self._batch:
            for key in answered:
                self._batch.skip(key)
            if self._batch_out:
                self.exported = self._batch.write(self._batch_out)

    def warnings(self) -> list[str]:
        if self._stopped:
            return [STOPPED_EARLY + self._stopped]
        return self._batch.warnings() if self._batch else []


def _charging(caller: Caller, usage: Usage) -> _Charging:
    if usage.cost_usd is None:
        usage.cost_usd = caller.usage.cost_usd  # zero if the price is known
    return _Charging(caller, usage)
