"""The child process for engines that need a driver, and for write tasks. Its protocol is `sqlite_child`'s."""

import contextlib
import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice
from typing import Any

from rose.cases import Cell, Row
from rose.engines.driver import Connection, Content, Copier, QueryFault, ServerFault, SetupFault, Unreachable, cell
from rose.engines.values import Converter
from rose.execution.sqlite_child import CHUNK_ROWS, Outcome, packed, serve, too_much_memory

COLUMNS = ("change", "object", "detail")
_GRACE_SECONDS = 60  # for connecting, copying and cleaning up; the work itself is interrupted on time
_TICK_SECONDS = 0.05


def run_on(copy: Copier, setup: Sequence[str], statements: Sequence[str], *, writes: bool) -> Content:
    """Returns the last statement's result or, with `writes`, a table of changes in which equal effects are equal."""
    try:
        for statement in setup:
            copy.execute(statement)
    except QueryFault as error:
        raise SetupFault(f"its set-up SQL fails: {error}") from None
    if not writes:
        return copy.execute(statements[-1])
    copy.mark()
    returned = [copy.execute(statement) for statement in statements][-1]
    after, new = {name: copy.content(name) for name in copy.touched()}, copy.definitions()
    copy.rewind()
    old = copy.definitions()
    rows: list[Row] = []
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            change = "dropped" if name not in new else "redefined" if name in old else "created"
            rows.append((change, name, " ".join((new.get(name) or "").split())))
    for name, content in after.items():
        rows += sorted((change, name, detail) for change, detail in _row_changes(copy.content(name), content))
    # RETURNING only echoes a write, but a closing query is part of the answer.
    if statements[-1].lstrip("( \n").lower().startswith("select"):
        rows += [("returned", "", ", ".join(_shown(cell(value)) for value in row)) for row in returned[1]]
    return COLUMNS, rows


def _row_changes(before: Content, after: Content) -> Iterator[tuple[str, str]]:
    columns = after[0] or before[0]
    # A new column counts as having been NULL, so that only the values put into it show.
    old, new = (Counter(_aligned(columns, side)) for side in (before, after))
    removed, added = list((old - new).elements()), list((new - old).elements())
    key = next((index for index in range(len(columns)) if _identifies(index, removed, added)), None)
    if key is None:
        for change, rows in (("deleted", removed), ("inserted", added)):
            yield from ((change, ", ".join(map("{}={}".format, columns, map(_shown, row)))) for row in rows)
        return
    earlier = {row[key]: row for row in removed}
    for row in added:
        cells = zip(columns, earlier[row[key]], row, strict=True)
        steps = ", ".join(f"{name} {_shown(was)} -> {_shown(now)}" for name, was, now in cells if was != now)
        yield "updated", f"{columns[key]}={_shown(row[key])}: {steps}"


def _aligned(columns: Sequence[str], content: Content) -> Iterator[Row]:
    names = list(content[0])
    places = [names.index(name) if name in names else None for name in columns]
    return (tuple(None if place is None else cell(row[place]) for place in places) for row in content[1])


def _identifies(index: int, removed: list[Row], added: list[Row]) -> bool:
    """Whether a column pairs each old row with one new one. Many real tables declare no key."""
    keys = {row[index] for row in removed}
    return len(keys) == len(removed) == len(added) and keys == {row[index] for row in added}


def _shown(value: Cell) -> str:
    return "NULL" if value is None else f"{value:.12g}" if isinstance(value, float) else repr(value)


class _Deadline:
    """Interrupts the work once it has had its time.

    An engine in this process has had the processor time that it used. A server has had the time that passed, unless
    this process was suspended meanwhile: the server may then have been too, or have waited for us.
    """

    def __init__(self, seconds: float, *, remote: bool) -> None:
        self._seconds, self._clock = seconds, time.monotonic if remote else time.process_time
        self._remote, self._done = remote, threading.Event()
        self.passed = self.suspended = False
        self.used = 0.0

    @contextlib.contextmanager
    def watching(self, driver: Connection) -> Iterator[None]:
        watcher = threading.Thread(target=self._watch, args=(driver, self._clock()))
        watcher.start()
        try:
            yield
        finally:
            self._done.set()
            watcher.join()

    def _watch(self, driver: Connection, start: float) -> None:
        done = False
        while not done and not self.passed:
            done = self._done.wait(min(_TICK_SECONDS, self._seconds))
            before, self.used = self.used, self._clock() - start
            self.suspended |= self._remote and self.used - before > _TICK_SECONDS + max(0.5, self._seconds / 10)
            self.passed = self.used >= self._seconds and not done
        if self.passed:
            driver.interrupt()


def handle(job: dict[str, Any], now: str, seconds: float, rows: int, memory_mib: int) -> tuple[Outcome, bool, float]:
    """Does one job. Returns its outcome, whether a SQLite copy read the clock, and its cost."""
    job["address"]["now"] = now
    module, name = job["driver"]
    make = getattr(import_module(module), name)
    driver = None
    for last_try in (False, True):
        deadline, connected = _Deadline(seconds, remote=job.get("remote", False)), False
        try:
            with contextlib.closing(driver := make(job["address"], seconds, memory_mib)):
                connected = True
                with deadline.watching(driver):
                    columns, found = _do(driver, job)
                    outcome = _converted(columns, iter(found), rows, memory_mib)
        except ImportError as error:
            outcome = "unavailable", f"{error.name} is not installed. Install ROSE's `{job['extra']}` extra", []
        except MemoryError:
            outcome = too_much_memory(memory_mib)
        except QueryFault as error:
            outcome = error.kind, str(error), []
        except (RecursionError, UnicodeError, OverflowError) as error:  # of a value that Python cannot hold
            outcome = "limit", str(error), []
        except Unreachable as error:
            # A query that twice loses a connection to a server that is up has ended it itself, or been ended for cause.
            if connected and not deadline.passed and not isinstance(error, SetupFault | ServerFault):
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


def _do(driver: Any, job: dict[str, Any]) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    if job["action"] == "query":
        rows = driver.query(job["sql"], job["address"]["now"])
        return next(rows), rows
    if job["action"] == "apply":
        return run_on(driver, job["setup"], job["statements"], writes=job["writes"])
    return ["answer"], [[json.dumps(getattr(driver, job["action"])()).encode()]]


def _converted(columns: Sequence[str], rows: Iterator[Sequence[Any]], most_rows: int, memory_mib: int) -> Outcome:
    converter = Converter()
    batches = iter(lambda: list(islice(rows, CHUNK_ROWS)), [])
    kind, detail, chunks = packed(tuple(columns), map(converter.rows, batches), most_rows, memory_mib)
    return kind, (detail, converter.marks, converter.comparable) if kind == "rows" else detail, chunks


if __name__ == "__main__":
    mib = int(sys.argv[1])
    # Drivers need more room of their own than sqlite3 does.
    serve(mib + 256, lambda job, now, seconds, rows, _: handle(job, now, seconds, rows, mib), _GRACE_SECONDS)
