"""Fair shares. Wherever work has to wait, each owner has a line of its own, so none waits behind another's queries.

In the service, an owner is an API key. Elsewhere all work has the same owner.
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

NOBODY = ""
owner = ContextVar("owner", default=NOBODY)  # of the work that this task or thread is doing
SPARE_TURNS = 8  # bounds the memory that many owners can take together
_OWNERS_KEPT = 64


class Turns:
    """Lets `size` threads work at once. A free turn goes to the owner who holds the fewest.

    An owner who holds none gets a spare turn at once. Waiting for the next free one would not do, because a case
    runs its queries one after another, and would wait a whole time limit for each.
    """

    def __init__(self, size: int, spare: int = SPARE_TURNS) -> None:
        self._size, self._spare = size, spare
        self._held: Counter[str] = Counter()
        self._waiting: list[tuple[str, threading.Event]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        ticket = name, granted = owner.get(), threading.Event()
        with self._lock:
            self._waiting.append(ticket)
            self._hand_out()
        try:
            granted.wait()
            yield
        finally:
            with self._lock:
                if granted.is_set():
                    self._held -= Counter([name])
                else:  # the wait was interrupted
                    self._waiting.remove(ticket)
                self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting:
            ticket = name, granted = min(self._waiting, key=lambda ticket: self._held[ticket[0]])
            if self._held.total() >= self._size + (0 if self._held[name] else self._spare):
                return
            self._waiting.remove(ticket)
            self._held[name] += 1
            granted.set()


class OwnThreads(ThreadPoolExecutor):
    """Gives each owner up to `size` threads, which work in the caller's context.

    It has no threads itself, but asyncio takes only a ThreadPoolExecutor as a loop's default.
    """

    def __init__(self, size: int, name: str) -> None:
        super().__init__(size, name)
        self._pools: WeakSet[ThreadPoolExecutor] = WeakSet()
        self._choosing = threading.Lock()
        # A pool that is forgotten still finishes its work, and then its threads end.
        self._pool_of = lru_cache(_OWNERS_KEPT)(lambda _: ThreadPoolExecutor(size, name))

    def submit(self, work: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> Future[T]:
        with self._choosing:
            self._pools.add(pool := self._pool_of(owner.get()))
        context = copy_context()
        return pool.submit(lambda: context.run(work, *arguments, **options))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._choosing:
            pools = list(self._pools)
        for pool in pools:
            pool.shutdown(wait, cancel_futures=cancel_futures)
