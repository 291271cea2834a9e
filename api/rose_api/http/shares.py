"""Gives each key its own line for the threads in which routes block. See `rose.execution.shares`."""

import asyncio
import inspect
import math
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from anyio.to_thread import current_default_thread_limiter
from fastapi import Depends, Request

from rose.execution.shares import owner

ROUTE_THREADS = 16  # for each key


class _RouteThreads:
    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def __call__(self, request: Request) -> AsyncIterator[None]:
        if inspect.iscoroutinefunction(request.scope["route"].endpoint):
            yield
            return
        # FastAPI's own limit is one line for all keys, which a single key's slow requests would fill.
        current_default_thread_limiter().total_tokens = math.inf
        async with self._lines.setdefault(owner.get(), asyncio.Semaphore(ROUTE_THREADS)):
            yield


own_threads = Depends(_RouteThreads(), scope="function")
