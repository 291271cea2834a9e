"""The child process for engines that need a driver, and for write tasks. Its protocol is `sqlite_child`'s."""

import contextlib
import json
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice
from typing import Any

from rose.engines.driver import Connection, QueryFault, SetupFault, Unreachable, cell
from rose.execution.changes import run_on
from rose.execution.sqlite_child import CHUNK_ROWS, Outcome, packed, serve, too_much_memory

_GRACE_SECONDS = 60  # for connecting, copying and cleaning up; the work itself is interrupted on time


class _Deadline:
    passed = False

    @contextlib.contextmanager
    def watching(self, driver: Connection, seconds: float) -> Iterator[None]:
        def end() -> None:
            self.passed = True
            driver.interrupt()

        timer = threading.Timer(seconds, end)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def handle(job: dict[str, Any], now: str, seconds: float, most_rows: int, memory_mib: int) -> tuple[Outcome, bool]:
    """Does one job. Returns its outcome, and whether a SQLite copy read the clock."""
    job["address"]["now"] = now
    module, name = job["driver"]
    make = getattr(import_module(module), name)
    driver = None
    for last_try in (False, True):
        deadline, connected = _Deadline(), False
        try:
            with contextlib.closing(driver := make(job["address"], seconds, memory_mib)):
                connected = True
                with deadline.watching(driver, seconds):
                    columns, rows = _do(driver, job)
                    outcome = packed(tuple(columns), _chunks(rows), most_rows, memory_mib)
        except ImportError as error:
            outcome = "unavailable", f"{error.name} is not installed. Install ROSE's `{job['extra']}` extra", []
        except MemoryError:
            outcome = too_much_memory(memory_mib)
        except (QueryFault, RecursionError, UnicodeError, OverflowError) as error:
            outcome = "error", str(error), []
        except Unreachable as error:
            # A query that twice loses a connection to a server that is up has ended it itself.
            if connected and not deadline.passed and not isinstance(error, SetupFault):
                if not last_try:
                    continue
                outcome = "error", str(error), []
            else:
                outcome = "unavailable", str(error), []
        break
    reads_clock = bool(hasattr(driver, "sandbox") and driver and driver.sandbox.reads_clock)
    return ("timeout", "", []) if deadline.passed else outcome, reads_clock


def _do(driver: Any, job: dict[str, Any]) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    if job["action"] == "query":
        columns, rows = driver.query(job["sql"], job["address"]["now"])
        return columns, rows
    if job["action"] == "apply":
        return run_on(driver, job["setup"], job["statements"], writes=job["writes"])
    return ["answer"], [[json.dumps(getattr(driver, job["action"])()).encode()]]


def _chunks(rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    plain = (tuple(map(cell, row)) for row in rows)
    return iter(lambda: list(islice(plain, CHUNK_ROWS)), [])


if __name__ == "__main__":
    memory_mib = int(sys.argv[1])
    # Drivers need more room of their own than sqlite3 does.
    serve(
        memory_mib + 256, lambda job, now, seconds, rows, _: handle(job, now, seconds, rows, memory_mib), _GRACE_SECONDS
    )
