"""Calls a provider: the one retry loop, with its limits on concurrency, spending and time."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from rose.errors import InputError
from rose.phrases import encodable
from rose.providers.budget import Budget
from rose.providers.caller import PendingRequest, current_request
from rose.providers.endpoints import TIMEOUT_VARIABLE, find_endpoint
from rose.providers.exchange import Model, Reply, Request, Unanswered
from rose.providers.failures import AttemptError, Remedy
from rose.providers.headers import Sent, current_call
from rose.providers.prices import Price, highest_cost
from rose.providers.provider import Completion, ProviderClient
from rose.providers.usage import Usage, is_metered


@dataclass(frozen=True, slots=True)
class Retries:
    """How often to try, and how long to wait in between."""

    attempts: int = 6  # for one request, whatever goes wrong
    malformed_retries: int = 2  # fewer, because each is paid for
    first_wait_seconds: float = 1.0  # doubles with each attempt
    longest_wait_seconds: float = 120.0  # a server that asks for more is given up on
    timeout_seconds: float = 300.0  # for one attempt
    failures_to_stop: int = 20  # requests given up in a row
    unusable_to_stop: int = 10  # paid replies that are of no use, before any is

    def wait(self, attempt: int, requested: float | None) -> float:
        """Seconds to wait after the given attempt, jittered so that calls do not return all at once."""
        if requested is not None:
            return requested * random.uniform(1, 1.25)
        backoff = min(self.first_wait_seconds * 2.0 ** (attempt - 1), self.longest_wait_seconds)
        return backoff * random.uniform(0.5, 1)


class LiveSource:
    """Replies from a provider's API. One instance serves one event loop.

    Args:
        concurrency: The most requests in progress at once.
        throttle: Awaited before each attempt, so that processes can share a rate limit.

    Raises:
        InputError: A key, the URL or a price that the budget needs is missing or malformed.
    """

    def __init__(
        self,
        model: Model,
        *,
        base_url: str | None,
        concurrency: int,
        price: Price | None,
        budget: Budget | None = None,
        throttle: Callable[[], Awaitable[None]] | None = None,
        retries: Retries = Retries(),
    ) -> None:
        self._endpoint = find_endpoint(model.provider, base_url)
        if concurrency < 1:
            raise InputError("at least one call must be allowed", source="--concurrency")
        if budget is not None and price is None:
            problem = f"no price is known for {model.name}, so its cost cannot be capped"
            raise InputError(problem, source="--max-cost", mend="Give --price IN,OUT in US dollars per million tokens.")
        self.price = price
        self.stopped: str | None = None  # why no more calls will be made, once that is so
        self._budget = budget
        self._throttle = throttle
        self._retries = retries
        self._concurrency = concurrency
        self._slots = asyncio.Semaphore(concurrency)
        self._later_stages = asyncio.Lock()
        self._waits: set[asyncio.Future[None]] = set()
        self._calls: set[asyncio.Future[Completion]] = set()
        self._failures_in_a_row = 0
        self._replies = self._usable = self._unusable = 0
        self._connecting = asyncio.Lock()
        self._client: ProviderClient | None = None  # made on first use: a run from the store needs no SDK

    async def sign_in(self) -> None:
        """Looks for a cloud's credentials now, and raises `InputError` if there are none."""
        if self._endpoint.provider.sign_in and not self.stopped:
            with self._endpoint.refusing():
                await self._connected()

    async def answer(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        request = replace(request, content=encodable(request.content))
        # Other calls queue for a slot one at a time, so a Prover's call overtakes them. A Refuter's call may
        # follow it, and would otherwise keep the run waiting at the end.
        async with nullcontext() if request.stage == "prover" else self._later_stages:
            await self._slots.acquire()
        try:  # The slot is kept between attempts, so a server in trouble is not sent fresh requests instead.
            reply = await self._retry(request, parse, usage)
        except AttemptError as failure:
            raise self._give_up(failure) from None
        finally:
            self._slots.release()
        self._failures_in_a_row = 0
        return reply

    def skip(self, key: str) -> None:
        """A stored reply says nothing of the provider's health."""

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.aclose()

    async def _retry(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        """Tries until a reply is usable, or raises the last `AttemptError`."""
        retries = self._retries
        pending = current_request.get(PendingRequest(usage, waiters=1))
        attempts = malformed = 0
        while True:
            attempts += 1
            try:
                return self._accept(await self._attempt(request, usage, pending), parse)
            except AttemptError as failure:
                pending.sent = False
                malformed += failure.remedy is Remedy.ASK_AGAIN
                if failure.remedy not in (Remedy.WAIT, Remedy.ASK_AGAIN) or not pending.waiters:
                    raise
                if attempts >= retries.attempts or malformed > retries.malformed_retries:
                    failure.problem = f"after {attempts} attempts, {failure.problem}"
                    raise
                if failure.wait is not None and failure.wait > retries.longest_wait_seconds:
                    failure.problem = f"asked to wait {failure.wait:.0f} s, too long ({failure.problem})"
                    raise
                if failure.remedy is Remedy.WAIT:
                    await self._wait(asyncio.sleep(retries.wait(attempts, failure.wait)))

    def _accept(self, completion: Completion, parse: Callable[[str], object]) -> Reply:
        try:
            reply = completion.accept(parse)
        except AttemptError as failure:
            self._unusable += failure.remedy is Remedy.ASK_AGAIN
            if not self._usable and self._unusable >= self._retries.unusable_to_stop:
                reason = self._endpoint.describe(failure)
                self._stop(f"none of the first {self._unusable} replies was usable; the last: {reason}")
            raise
        self._usable += 1
        return reply

    async def _attempt(self, request: Request, usage: Usage, pending: PendingRequest) -> Completion:
        """Makes one call and accounts for it."""
        self._check_running()
        try:
            client = await self._connected()
        except AttemptError as failure:
            self._stop_if_lasting(failure)
            raise
        worst = highest_cost(request, self.price) if self.price and self._budget else 0.0
        if self._budget:
            await self._budget.reserve(worst)
        spent = 0.0
        try:
            self._check_running()
            if self._throttle:
                await self._wait(self._throttle())
            spent = worst  # assumed until the reply says what the call cost
            pending.sent = True
            completion = await self._call(client, request)
            usage.calls += 1
            usage.charge(request, completion.reply, self.price)
            if self.price and is_metered(completion.reply):
                spent = self.price.cost(completion.reply.tokens)
            return completion
        except AttemptError as failure:
            spent = worst if failure.maybe_billed else 0.0
            if failure.remedy is Remedy.DENIED and not self._replies and self._calls:
                await asyncio.wait(self._calls)  # a denial is quick, so the others may yet be answered
            self._stop_if_lasting(failure)  # first, because settling lets a waiting request go ahead
            raise
        finally:
            if self._budget:
                await asyncio.shield(self._budget.settle(worst, spent))

    async def _connected(self) -> ProviderClient:
        async with self._connecting:
            self._check_running()
            if self._client is None:  # in a thread: importing the SDK would stall requests and lease renewals
                self._client = await asyncio.to_thread(self._endpoint.connect)
            return self._client

    async def _call(self, client: ProviderClient, request: Request) -> Completion:
        """A local server queues our requests, so a call gets more time while others that may be ahead are answered."""
        seconds = self._endpoint.timeout_seconds or self._retries.timeout_seconds
        call = asyncio.create_task(_complete(client, request))
        self._calls.add(call)
        first = seen = self._replies
        try:
            while True:
                await asyncio.wait([call], timeout=seconds)
                if call.done():
                    completion = call.result()
                    self._replies += 1
                    return completion
                if not seen < self._replies < first + self._concurrency:
                    advice = f"If the server is slow, lower --concurrency or raise {TIMEOUT_VARIABLE}."
                    raise AttemptError(Remedy.WAIT, f"no reply came within {seconds:g} s", advice, maybe_billed=True)
                seen = self._replies
        finally:
            self._calls.discard(call)
            if call.cancel():
                await asyncio.gather(call, return_exceptions=True)

    def _give_up(self, failure: AttemptError) -> Unanswered:
        reason = self._endpoint.describe(failure)
        if failure.remedy is not Remedy.SKIP:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= self._retries.failures_to_stop:
                self._stop(f"{self._failures_in_a_row} requests in a row failed; the last: {reason}")
        return Unanswered("judge-error", reason)

    def _stop_if_lasting(self, failure: AttemptError) -> None:
        if failure.remedy is Remedy.STOP or (failure.remedy is Remedy.DENIED and not self._replies):
            self._stop(self._endpoint.describe(failure))

    def _stop(self, reason: str) -> None:
        """Calls in progress are left to finish, since they will be billed."""
        self.stopped = self.stopped or reason
        for wait in self._waits:
            wait.cancel()

    def _check_running(self) -> None:
        if self.stopped is not None:
            raise Unanswered("judge-error", self.stopped)

    async def _wait(self, pause: Awaitable[None]) -> None:
        """Awaits the pause, unless the source stops first."""
        wait = asyncio.ensure_future(pause)
        self._waits.add(wait)
        try:
            if self.stopped is None:
                await asyncio.wait([wait])
            self._check_running()
            wait.result()
        finally:
            self._waits.discard(wait)
            wait.cancel()


async def _complete(client: ProviderClient, request: Request) -> Completion:
    current_call.set(sent := Sent())
    try:
        return await client.complete(request)
    except AttemptError as failure:
        failure.sent = sent
        raise
