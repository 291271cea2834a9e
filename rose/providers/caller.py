"""The one way to ask a model: nothing is paid for twice."""

import asyncio
from collections.abc import Callable
from typing import Protocol, TypeVar

from rose.providers.prices import Price
from rose.providers.requests import MalformedReply, Reply, ReplyStore, Request, Unanswered
from rose.providers.usage import Usage

T = TypeVar("T")


class Source(Protocol):
    """Where replies come from when the store has none."""

    price: Price | None

    async def answer(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        """Returns a reply that `parse` accepts or raises `Unanswered`, adding what it paid to `usage`."""

    def skip(self, key: str) -> None:
        """Hears of a request that the store answered."""

    async def aclose(self) -> None: ...


class Caller:
    """Answers requests from the store if it can, and otherwise from the source."""

    def __init__(self, store: ReplyStore, source: Source) -> None:
        self.usage = Usage(cost_usd=None if source.price is None else 0.0)
        self._store = store
        self._source = source
        self._pending: dict[str, asyncio.Task[Reply]] = {}

    async def ask(self, request: Request, parse: Callable[[str], T], usage: Usage | None = None) -> tuple[T, Reply]:
        """Returns the parsed reply and the reply itself.

        Args:
            parse: Raises `MalformedReply` for a text that is of no use, which is then not stored.
            usage: The account to charge, where several runs share this caller.

        Raises:
            Unanswered: No usable reply is to be had now.
        """
        usage = usage or self.usage
        shared = request.key in self._pending
        if not shared:
            task = self._pending[request.key] = asyncio.create_task(self._fetch(request, parse, usage))
            task.add_done_callback(_retrieve_error)
        # Shielded, so that one cancelled asker neither fails the others nor loses a paid reply.
        reply = await asyncio.shield(self._pending[request.key])
        try:
            parsed = parse(reply.text)
        except MalformedReply as error:
            raise Unanswered("judge-error", f"the stored reply is malformed: {error}") from error
        usage.reused += shared
        usage.models[reply.model] = usage.models.get(reply.model, 0) + 1
        return parsed, reply

    async def aclose(self) -> None:
        """Abandons the calls in flight and closes the source."""
        tasks = list(self._pending.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._source.aclose()

    async def _fetch(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        try:
            stored = await asyncio.to_thread(self._store.get, request.key)
            if stored is not None:
                usage.reused += 1
                self._source.skip(request.key)
                return stored
            reply = await self._source.answer(request, parse, usage)
            # An executor's future is no task: shielded, the write happens even if the run is interrupted.
            put = asyncio.get_running_loop().run_in_executor(None, self._store.put, request, reply)
            return await asyncio.shield(put)
        finally:
            del self._pending[request.key]


def _retrieve_error(task: asyncio.Task[Reply]) -> None:
    """Keeps asyncio from logging a failure whose askers have all been cancelled."""
    if not task.cancelled():
        task.exception()
