"""One connection to each judge's provider, shared by all the runs in a process."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from rose.errors import InputError
from rose.judging.judge import Judge, ModelJudge
from rose.providers.caller import Caller
from rose.providers.live import LiveSource
from rose.providers.prices import find_price
from rose.providers.requests import Reply, Request, Unanswered
from rose.providers.usage import Usage
from rose.store.replies import StoredReplies
from rose.store.store import Store
from rose_api.service.rates import Rates
from rose_api.service.settings import ServiceSettings
from rose_api.service.spending import KeyBudget, payer

T = TypeVar("T")
_STORE_PATIENCE_SECONDS = 300


@dataclass(eq=False, frozen=True)
class _Line:
    source: LiveSource
    caller: Caller


@dataclass
class Account:
    """Asks on behalf of one piece of work, and counts what that work used."""

    usage: Usage
    line: _Line | None = None
    refusal: str = ""

    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        if self.line is None:
            raise Unanswered("judge-error", self.refusal)
        return await self.line.caller.ask(request, parse, self.usage)


class Lines:
    def __init__(self, store: Store, settings: ServiceSettings, rates: Rates) -> None:
        self._replies, self._settings, self._rates = StoredReplies(store), settings, rates
        self.budget = KeyBudget(store, settings.lease_seconds)
        self._current: dict[object, _Line] = {}
        self._users: list[tuple[_Line, str | None]] = []  # each open account's line and work
        self._stopped: dict[str, str] = {}

    @asynccontextmanager
    async def account(self, judge: Judge, key_id: str, work: str | None, usage: Usage) -> AsyncIterator[Account]:
        """A bad key or an outage stops the `work` that meets it. Later work gets a fresh line."""
        self._note_stops()
        account = Account(usage, refusal=self._stopped.get(work or "", ""))
        if isinstance(judge, ModelJudge) and not account.refusal:
            try:
                account.line = self._line(judge)
            except InputError as error:  # such as a worker that lacks the provider's key
                account.refusal = str(error)
        if (line := account.line) is None:
            yield account
            return
        paying = payer.set(key_id)
        self._users.append((line, work))
        try:
            try:
                yield account
            finally:
                # Interrupted work is not handed on before its calls are stored, or they would be paid for again.
                await line.caller.drain(account.usage)
        finally:
            payer.reset(paying)
            self._note_stops()
            self._users.remove((line, work))
            if line.source.stopped and all(other is not line for other, _ in self._users):
                await line.caller.aclose()

    def _note_stops(self) -> None:
        """Also of work still in hand, or its next chunk would get a fresh line and call again."""
        self._stopped |= {work: line.source.stopped for line, work in self._users if work and line.source.stopped}

    def _line(self, judge: ModelJudge) -> _Line:
        key = judge.fingerprint, judge.base_url, judge.price
        if key not in self._current or self._current[key].source.stopped:
            price, per_minute = find_price(judge.model, judge.price), self._settings.calls_per_minute
            provider = f"{judge.model.provider}:{judge.base_url or ''}"
            source = LiveSource(
                judge.model,
                base_url=judge.base_url,
                concurrency=self._settings.concurrency,
                price=price,
                budget=self.budget if price else None,
                throttle=partial(self._rates.wait, provider, per_minute) if per_minute else None,
            )
            self._current[key] = _Line(source, Caller(self._replies, source, _STORE_PATIENCE_SECONDS))
        return self._current[key]

    async def close(self) -> None:
        for line in {*self._current.values(), *(line for line, _ in self._users)}:
            await line.caller.aclose()
