"""Runs queries in child processes, which can be killed where a query cannot be stopped."""

import marshal
import signal
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from rose.cases import MarkedTable, Row, Table
from rose.engines.driver import Connection
from rose.execution.children import CORES, Child, Children, Command
from rose.execution.database import DatabaseUnavailable, Execution, Failure
from rose.limits import Limits

_SQLITE = ("-I", "-S", str(Path(__file__).with_name("sqlite_child.py")))
_DRIVERS = ("-P", "-m", "rose.execution.driver_child")
_TURNS = 3


class Pool:
    def __init__(self, size: int = CORES) -> None:
        self.children = Children(size)

    def drive(self, driver: type[Connection], now: datetime, limits: Limits, **job: object) -> Execution:
        """Has a child process make the driver and do a job with it. `driver_child` names the job's parts."""
        job["driver"] = driver.__module__, driver.__name__
        return self.send((job,), now, limits, program=_DRIVERS)

    def send(
        self, work: tuple[Any, ...], now: datetime, limits: Limits, budget: float = 0, program: Command = _SQLITE
    ) -> Execution:
        """Has a child do the work. `budget` bounds SQLite's cost, unless it is 0."""
        seconds = limits.timeout_seconds
        request = marshal.dumps((*work, now.isoformat(" "), seconds, limits.result_rows, budget))
        timeout = Failure("timeout", f"ran past the limit of {seconds:g} s")
        # A child may die or be kept waiting through no fault of the query, which then gets another turn.
        for _ in range(_TURNS):
            found: list[Row] = []
            try:
                with self.children.lend((*program, str(limits.memory_mib))) as child:
                    started = time.monotonic()
                    child.send(request)
                    kind, detail, reads_clock, cost, sizes = marshal.load(child.replies)
                    for size in sizes:
                        found += marshal.loads(child.replies.read(size))
            except (EOFError, OSError):
                if _used_its_time(child, time.monotonic() - started >= seconds):
                    return Execution(timeout)
                continue
            if kind == "unavailable":
                raise DatabaseUnavailable(f"The database cannot be used: {detail}.")
            if kind == "rows" and program == _DRIVERS:
                columns, marks, comparable = detail
                return Execution(MarkedTable(columns, found, marks, comparable), reads_clock, cost)
            if kind != "suspended":
                failure = timeout if kind == "timeout" else Failure(kind, detail)
                return Execution(Table(detail, found) if kind == "rows" else failure, reads_clock, cost)
        raise DatabaseUnavailable(f"The process that runs SQL died or was held up {_TURNS} times on this query.")

    def close(self) -> None:
        self.children.close()


def _used_its_time(ended: Child, late: bool) -> bool:
    """Whether the child's own watchdog ended it. Windows has none for processor time."""
    return late if sys.platform == "win32" else ended.process.returncode == -signal.SIGPROF
