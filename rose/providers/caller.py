"""The one way to ask a model: nothing is paid for twice."""

import asyncio
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from rose.errors import StoreError
from rose.providers.prices import Price
from rose.providers.requests import MalformedReply, Reply, ReplyStore, Request, Unanswered
from rose.providers.usage import Usage

T = TypeVar("T")
_STORE_RETRY_SECONDS = 0.25


@dataclass(eq=False)
class Flight:
    """One request on its way, for everyone who asks it meanwhile."""

    usage: Usage  # of the first asker, who pays
    askers: int = 0
    sent: bool = False  # set by the source while a call may be billed
    task: asyncio.Task[Reply] = field(init=False)


current_flight: ContextVar[Flight] = ContextVar("current_flight")


class Source(Protocol):
    """Where replies come from when the store has none."""

    price: Price | None

    async def answer(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        """Returns a reply that `parse` accepts or raises `Unanswered`, adding what it paid to `usage`."""

    def skip(self, key: str) -> None:
        """Hears of a request that the store answered."""

    async def aclose(self) -> None: ...


class Caller:
    """Answers requests from the store if it can, and otherwise from the source.

    Args:
        patience_seconds: How long to keep a paid reply for a store that is away.
    """

    def __init__(self, store: ReplyStore, source: Source, patience_seconds: float = 0) -> None:
        self.usage = Usage(cost_usd=None if source.price is None else 0.0)
        self._store = store
        self._source = source
        self._patience_seconds = patience_seconds
        self._pending: dict[str, Flight] = {}
        self._unfinished: set[Flight] = set()

    async def ask(self, request: Request, parse: Callable[[str], T], usage: Usage | None = None) -> tuple[T, Reply]:
        """Returns the parsed reply and the reply itself.

        Args:
            parse: Raises `MalformedReply` for a text that is of no use, which is then not stored.
            usage: The account to charge, where several runs share this caller.

        Raises:
            Unanswered: No usable reply is to be had now.
        """
        usage = usage or self.usage
        while True:
            shared = request.key in self._pending
            flight = self._pending[request.key] if shared else self._start(request, parse, usage)
            try:
                reply = await self._follow(request.key, flight)
                break
            except Unanswered as error:
                if flight.usage is usage or error.status != "budget-spent":  # another's budget is not ours
                    raise
        try:
            parsed = parse(reply.text)
        except MalformedReply as error:
            raise Unanswered("judge-error", f"the stored reply is malformed: {error}") from error
        usage.reused += shared
        usage.models[reply.model] = usage.models.get(reply.model, 0) + 1
        return parsed, reply

    async def drain(self, usage: Usage) -> None:
        """Waits until the calls that are charged to `usage` have ended, and their replies are stored."""
        if tasks := [flight.task for flight in self._unfinished if flight.usage is usage]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        """Abandons the calls in flight and closes the source."""
        tasks = [flight.task for flight in self._unfinished]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._source.aclose()

    def _start(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Flight:
        def land(task: asyncio.Task[Reply]) -> None:
            self._unfinished.discard(flight)
            _heed(task)

        flight = self._pending[request.key] = Flight(usage)
        flight.task = asyncio.create_task(self._fetch(request, parse, flight))
        flight.task.add_done_callback(land)
        self._unfinished.add(flight)
        return flight

    async def _follow(self, key: str, flight: Flight) -> Reply:
        flight.askers += 1
        try:
            # Shielded, so that one cancelled asker neither fails the others nor loses a paid reply.
            return await asyncio.shield(flight.task)
        finally:
            flight.askers -= 1
            if not flight.askers and not flight.sent:  # nobody wants it, and it has cost nothing yet
                flight.task.cancel()
                self._forget(key, flight)

    def _forget(self, key: str, flight: Flight) -> None:
        if self._pending.get(key) is flight:
            del self._pending[key]

    async def _fetch(self, request: Request, parse: Callable[[str], object], flight: Flight) -> Reply:
        current_flight.set(flight)
        try:
            stored = await asyncio.to_thread(self._store.get, request.key)
            if stored is not None:
                flight.usage.reused += 1
                self._source.skip(request.key)
                return stored
            return await self._keep(request, await self._source.answer(request, parse, flight.usage))
        finally:
            self._forget(request.key, flight)

    async def _keep(self, request: Request, reply: Reply) -> Reply:
        deadline = time.monotonic() + self._patience_seconds
        while True:
            # An executor's future is no task: shielded, the write happens even if the run is interrupted.
            put = asyncio.get_running_loop().run_in_executor(None, self._store.put, request, reply)
            put.add_done_callback(_heed)
            try:
                return await asyncio.shield(put)
            except StoreError:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(_STORE_RETRY_SECONDS)


def _heed(future: asyncio.Future[T]) -> None:
    """Keeps asyncio from logging a failure that nobody waits for any more."""
    if not future.cancelled():
        future.exception()
