"""Asks a model. Stored replies are reused and identical requests share one call, so nothing is paid for twice."""

import asyncio
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from rose.errors import StoreError
from rose.providers.exchange import MalformedReply, Reply, ReplyStore, Request, Unanswered
from rose.providers.prices import Price
from rose.providers.usage import Usage

T = TypeVar("T")
_STORE_RETRY_SECONDS = 0.25


@dataclass(eq=False)
class PendingRequest:
    """A request that has no reply yet. Everyone who makes the same request meanwhile waits for this one."""

    usage: Usage  # the account of whoever asked first, which is charged
    waiters: int = 0
    sent: bool = False  # set by the source while a call may be billed
    task: asyncio.Task[Reply] = field(init=False)


current_request: ContextVar[PendingRequest] = ContextVar("current_request")


class ReplySource(Protocol):
    """Where replies come from when the store has none."""

    price: Price | None

    async def answer(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        """Returns a reply that `parse` accepts or raises `Unanswered`, adding what it paid to `usage`."""

    def skip(self, key: str) -> None:
        """Is told of a request that the store answered."""

    async def aclose(self) -> None: ...


class Caller:
    """Answers requests from the store if it can, and otherwise from the source.

    Args:
        patience_seconds: How long to keep trying to save a paid reply while the store cannot be reached.
    """

    def __init__(self, store: ReplyStore, source: ReplySource, patience_seconds: float = 0) -> None:
        self.usage = Usage(cost_usd=None if source.price is None else 0.0)
        self._store = store
        self._source = source
        self._patience_seconds = patience_seconds
        self._by_key: dict[str, PendingRequest] = {}
        self._unfinished: dict[asyncio.Task[Reply], Usage] = {}

    async def ask(self, request: Request, parse: Callable[[str], T], usage: Usage | None = None) -> tuple[T, Reply]:
        """Returns the parsed reply and the reply itself.

        Args:
            parse: Raises `MalformedReply` for a text that is of no use, which is then not stored.
            usage: The account to charge, where several runs share this caller.

        Raises:
            Unanswered: No usable reply is available now.
        """
        usage = usage or self.usage
        while True:
            shared = request.key in self._by_key
            pending = self._by_key[request.key] if shared else self._start(request, parse, usage)
            try:
                reply = await self._wait_for(request.key, pending)
                break
            except Unanswered as error:
                # If it was another run's budget that ran out, this run asks again on its own.
                if pending.usage is usage or error.status != "budget-spent":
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
        if tasks := [task for task, charged in self._unfinished.items() if charged is usage]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        """Abandons the calls in progress and closes the source."""
        tasks = list(self._unfinished)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._source.aclose()

    def _start(self, request: Request, parse: Callable[[str], object], usage: Usage) -> PendingRequest:
        pending = self._by_key[request.key] = PendingRequest(usage)
        pending.task = asyncio.create_task(self._fetch(request, parse, pending))
        self._unfinished[pending.task] = usage
        pending.task.add_done_callback(self._unfinished.pop)
        pending.task.add_done_callback(_mark_seen)
        return pending

    async def _wait_for(self, key: str, pending: PendingRequest) -> Reply:
        pending.waiters += 1
        try:
            # Shielded, so that one cancelled asker neither fails the others nor loses a paid reply.
            return await asyncio.shield(pending.task)
        finally:
            pending.waiters -= 1
            if not pending.waiters and not pending.sent:  # nobody wants it, and it has cost nothing yet
                pending.task.cancel()
                self._forget(key, pending)

    def _forget(self, key: str, pending: PendingRequest) -> None:
        if self._by_key.get(key) is pending:
            del self._by_key[key]

    async def _fetch(self, request: Request, parse: Callable[[str], object], pending: PendingRequest) -> Reply:
        current_request.set(pending)
        try:
            stored = await asyncio.to_thread(self._store.get, request.key)
            if stored is not None:
                pending.usage.reused += 1
                self._source.skip(request.key)
                return stored
            return await self._save(request, await self._source.answer(request, parse, pending.usage))
        finally:
            self._forget(request.key, pending)

    async def _save(self, request: Request, reply: Reply) -> Reply:
        deadline = time.monotonic() + self._patience_seconds
        while True:
            # An interrupted run cancels every task. An executor's future is not a task, so the write still happens.
            put = asyncio.get_running_loop().run_in_executor(None, self._store.put, request, reply)
            put.add_done_callback(_mark_seen)
            try:
                return await asyncio.shield(put)
            except StoreError:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(_STORE_RETRY_SECONDS)


def _mark_seen(future: asyncio.Future[T]) -> None:
    """Keeps asyncio from logging a failure that nobody waits for any more."""
    if not future.cancelled():
        future.exception()
