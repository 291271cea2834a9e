"""Long-lived, killable child processes that run queries."""

import contextlib
import marshal
import os
import queue
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from rose.cases import Row, Table
from rose.execution.engine import DatabaseUnavailable, Execution, Failure
from rose.limits import Limits

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# What one query may take on a scratch database, which has only a few rows.
SCRATCH_STEPS, SCRATCH_ROWS = 100_000, 2_000
_SQLITE = ("-I", "-S", str(Path(__file__).with_name("sqlite_child.py")))
_DRIVERS = ("-P", "-m", "rose.execution.driver_child")

Request = tuple[Any, ...]


class _Child:
    def __init__(self, program: tuple[str, ...], memory_mb: int) -> None:
        self.memory_mb = memory_mb
        self.process = subprocess.Popen(
            [sys.executable, *program, str(memory_mb)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "TZ": "UTC"},  # 'localtime' must not depend on the machine
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        marshal.load(self.replies)

    def exchange(self, request: Request, timeout: Failure) -> Execution:
        self.requests.write(marshal.dumps(request))
        self.requests.flush()
        kind, detail, reads_clock, sizes = marshal.load(self.replies)
        rows: list[Row] = []
        for size in sizes:
            rows += marshal.loads(self.replies.read(size))
        if kind == "unavailable":
            raise DatabaseUnavailable(f"The database cannot be used: {detail}.")
        if kind == "rows":
            return Execution(Table(detail, rows), reads_clock)
        return Execution(timeout if kind == "timeout" else Failure("error", detail), reads_clock)

    def end(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError):
            self.requests.close()
        self.replies.close()
        self.process.wait()


class Pool:
    """Starts children as they are needed, up to one a core."""

    def __init__(self, size: int = CORES) -> None:
        self._turns = threading.Semaphore(size)
        self._idle: dict[tuple[str, ...], queue.LifoQueue[_Child]] = defaultdict(queue.LifoQueue)
        self._children: set[_Child] = set()
        self._closed = False

    def run(self, uri: str, digest: str, sql: str, now: datetime, limits: Limits, steps: int = 0) -> Execution:
        return self._send(("run", uri, digest, sql), now, limits, limits.result_rows, steps)

    def scratch(
        self, creates: str, fillings: Sequence[str], queries: Sequence[str], now: datetime, limits: Limits
    ) -> list[list[Table | None]] | None:
        work = ("scratch", creates, list(fillings), list(queries))
        outcome = self._send(work, now, limits, min(limits.result_rows, SCRATCH_ROWS), SCRATCH_STEPS).outcome
        if isinstance(outcome, Failure):
            return None
        tables = (
            Table(*cast(tuple[tuple[str, ...], list[Row]], result)) if result else None for result in outcome.rows
        )
        return [[next(tables) for _ in queries] for _ in fillings]

    def drive(self, job: dict[str, object], now: datetime, limits: Limits) -> Execution:
        """Has `driver_child` do a job."""
        return self._send((job,), now, limits, limits.result_rows, 0, _DRIVERS)

    def _send(
        self,
        work: Request,
        now: datetime,
        limits: Limits,
        rows: int,
        steps: int,
        program: tuple[str, ...] = _SQLITE,
    ) -> Execution:
        seconds = limits.timeout_seconds
        request = (*work, now.isoformat(" "), seconds, rows, steps)
        timeout = Failure("timeout", f"ran past the limit of {seconds:g} s")
        with self._turns:
            # A child may die of causes outside the query, so the query gets a second one.
            for _ in range(2):
                child = self._take(program, limits.memory_mb)
                started = time.monotonic()
                try:
                    return child.exchange(request, timeout)
                except (EOFError, OSError):
                    self._children.discard(child)
                    child.end()
                    if time.monotonic() - started >= seconds:
                        return Execution(timeout)
                finally:
                    if child in self._children:
                        self._idle[program].put(child)
        raise DatabaseUnavailable("The process that runs SQL died twice on this query.")

    def _take(self, program: tuple[str, ...], memory_mb: int) -> _Child:
        if self._closed:
            raise DatabaseUnavailable("The run was interrupted.")
        with contextlib.suppress(queue.Empty):
            while (child := self._idle[program].get_nowait()).memory_mb != memory_mb:
                self._children.discard(child)  # its bound on memory cannot be changed
                child.end()
            return child
        try:
            child = _Child(program, memory_mb)
        except (EOFError, OSError) as error:
            raise DatabaseUnavailable(f"The process that runs SQL did not start: {error}.") from error
        self._children.add(child)
        return child

    def close(self) -> None:
        self._closed = True
        for child in list(self._children):
            child.process.kill()  # a busy child is cleaned up by the thread that waits for it
        for idle in list(self._idle.values()):
            while not idle.empty():
                idle.get().end()
