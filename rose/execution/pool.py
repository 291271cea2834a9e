"""Runs queries in child processes, which can be killed where a query cannot be stopped."""

import marshal
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from rose.cases import Row, Table
from rose.engines.driver import Connection
from rose.execution.children import CORES, Children, Command
from rose.execution.database import DatabaseUnavailable, Execution, Failure
from rose.limits import Limits

_SQLITE = ("-I", "-S", str(Path(__file__).with_name("sqlite_child.py")))
_DRIVERS = ("-P", "-m", "rose.execution.driver_child")


class Pool:
    def __init__(self, size: int = CORES) -> None:
        self.children = Children(size)

    def drive(self, driver: type[Connection], now: datetime, limits: Limits, **job: object) -> Execution:
        """Has a child process make the driver and do a job with it. `driver_child` names the job's parts."""
        job["driver"] = driver.__module__, driver.__name__
        return self.send((job,), now, limits, program=_DRIVERS)

    def send(
        self, work: tuple[Any, ...], now: datetime, limits: Limits, steps: int = 0, program: Command = _SQLITE
    ) -> Execution:
        """Has a child do the work. `steps` bounds SQLite's effort, unless it is 0."""
        seconds = limits.timeout_seconds
        request = marshal.dumps((*work, now.isoformat(" "), seconds, limits.result_rows, steps))
        timeout = Failure("timeout", f"ran past the limit of {seconds:g} s")
        # A child may die of causes outside the query, so the query gets a second one.
        for _ in range(2):
            found: list[Row] = []
            try:
                with self.children.lend((*program, str(limits.memory_mib))) as child:
                    started = time.monotonic()
                    child.send(request)
                    kind, detail, reads_clock, sizes = marshal.load(child.replies)
                    for size in sizes:
                        found += marshal.loads(child.replies.read(size))
            except (EOFError, OSError):
                if time.monotonic() - started >= seconds:
                    return Execution(timeout)
                continue
            if kind == "unavailable":
                raise DatabaseUnavailable(f"The database cannot be used: {detail}.")
            failure = timeout if kind == "timeout" else Failure("error", detail)
            return Execution(Table(detail, found) if kind == "rows" else failure, reads_clock)
        raise DatabaseUnavailable("The process that runs SQL died twice on this query.")

    def close(self) -> None:
        self.children.close()
