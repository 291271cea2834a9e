"""Small helpers for running coroutines."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine from plain code, even where an event loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_thread(work)
    return asyncio.run(work)


def _run_in_thread(work: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(run).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)  # or the spending would go on unseen
            raise


async def run_all(work: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Runs coroutines side by side. The first failure cancels the rest and is raised with its own type."""
    try:
        async with asyncio.TaskGroup() as group:
            for each in work:
                group.create_task(each)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


class OwnLoop:
    """An event loop in a thread of its own. A provider's connections belong to one loop, and callers come from many.

    Args:
        closing: Awaited in the loop when it is stopped, after the work that is left has been cancelled.
    """

    def __init__(self, name: str, closing: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._loop, self._closing, self._process = asyncio.new_event_loop(), closing, os.getpid()
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    @property
    def inherited(self) -> bool:
        """Whether this process is a fork of the one that has the thread."""
        return self._process != os.getpid()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def stop(self) -> None:
        if not self.inherited:
            self._loop.call_soon_threadsafe(self._loop.stop)
            if self._thread is not threading.current_thread():
                self._thread.join()

    def _serve(self) -> None:
        # Not asyncio.Runner, which starts a thread as it closes: from 3.12, an exiting interpreter refuses that.
        self._loop.run_forever()
        try:
            self._loop.run_until_complete(self._wind_up())
        finally:
            self._loop.close()

    async def _wind_up(self) -> None:
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
        await self._closing()
        await self._loop.shutdown_asyncgens()
