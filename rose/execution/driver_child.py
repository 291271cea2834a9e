"""The child process for engines that need a driver, and for write tasks. Its protocol is `sqlite_child`'s."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice
from typing import Any

from rose.engines.driver import (
    QueryFault,
    Queued,
    ServerFault,
    StartOver,
    Unreachable,
)
from rose.engines.values import Converter
from rose.execution.changes import run_on
from rose.execution.deadline import GRACE_SECONDS, Deadline
from rose.execution.sqlite_child import CHUNK_ROWS, Outcome, packed, serve, too_much_memory


def handle(job: dict[str, Any], now: str, seconds: float, rows: int, memory_mib: int) -> tuple[Outcome, bool, float]:
    """Does one job. Returns its outcome, whether a SQLite copy read the clock, and its cost."""
    job["address"]["now"] = now
    module, name = job["driver"]
    make = getattr(import_module(module), name)
    driver = None
    for last_try in (False, True):
        deadline, connected = Deadline(seconds, remote=job.get("remote", False)), False
        deadline.pause()  # connecting and copying are not the query's time
        try:
            with contextlib.closing(driver := make(job["address"], seconds, memory_mib)):
                connected = True
                with contextlib.ExitStack() as timed:
                    columns, found = _do(driver, job, deadline, timed, rows)
                    outcome = _converted(columns, iter(found), rows, memory_mib)
        except StartOver:
            return handle(job | {"address": job["address"] | {"started_over": True}}, now, seconds, rows, memory_mib)
        except ImportError as error:
            mend = f'Install ROSE\'s `{job["extra"]}` extra, with pip install "rose-sql[{job["extra"]}]"'
            outcome = "unavailable", f"{error.name} is not installed. {mend}", []
        except MemoryError:
            outcome = too_much_memory(memory_mib)
        except QueryFault as error:
            outcome = error.kind, str(error), []
        except (RecursionError, UnicodeError, OverflowError) as error:  # of a value that Python cannot hold
            outcome = "limit", str(error), []
        except Queued as error:
            return ("unavailable", str(error), []), False, 0
        except Unreachable as error:
            # A query that twice loses a connection to a server that is up has ended it itself, or been ended for cause.
            if connected and not deadline.passed and not isinstance(error, ServerFault):
                if not last_try:
                    continue
                outcome = "limit", str(error), []
            else:
                outcome = "unavailable", str(error), []
        break
    if deadline.passed:
        outcome = "timeout", "", []
    if deadline.suspended and outcome[0] != "rows":
        outcome = "suspended", "", []
    reads_clock = bool(hasattr(driver, "sandbox") and driver and driver.sandbox.reads_clock)
    return outcome, reads_clock, min(deadline.used, seconds)


def _do(
    driver: Any, job: dict[str, Any], deadline: Deadline, timed: contextlib.ExitStack, most_rows: int
) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    if job["action"] == "apply":
        return run_on(driver, job["setup"], job["statements"], deadline, most_rows, writes=job["writes"])
    timed.enter_context(deadline.watching(driver))  # until the rows have been fetched
    if job["action"] == "query":
        rows = driver.query(job["sql"], job["address"]["now"])
        return next(rows), rows
    answer = list(driver.describe(job["paths"])) if job["action"] == "describe" else getattr(driver, job["action"])()
    return ["answer"], [[json.dumps(answer).encode()]]


def _converted(columns: Sequence[str], rows: Iterator[Sequence[Any]], most_rows: int, memory_mib: int) -> Outcome:
    converter = Converter()
    batches = iter(lambda: list(islice(rows, CHUNK_ROWS)), [])
    kind, detail, chunks = packed(tuple(columns), map(converter.rows, batches), most_rows, memory_mib)
    return kind, (detail, converter.marks, converter.comparable) if kind == "rows" else detail, chunks


if __name__ == "__main__":
    mib = int(sys.argv[1])
    # Drivers need more room of their own than sqlite3 does.
    serve(mib + 256, lambda job, now, seconds, rows, _: handle(job, now, seconds, rows, mib), GRACE_SECONDS)
