"""The child process for engines that need a driver, and for write tasks. Its protocol is `sqlite_child`'s."""

import contextlib
import json
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice
from typing import Any

from rose.cases import Cell, Row
from rose.engines.driver import Connection, Content, Copier, QueryFault, SetupFault, Unreachable, cell
from rose.execution.sqlite_child import CHUNK_ROWS, Outcome, packed, serve, too_much_memory

COLUMNS = ("change", "object", "detail")
_GRACE_SECONDS = 60  # for connecting, copying and cleaning up; the work itself is interrupted on time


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


@contextlib.contextmanager
def _deadline(driver: Connection, seconds: float, passed: threading.Event) -> Iterator[None]:
    def end() -> None:
        passed.set()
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
        late, connected = threading.Event(), False
        try:
            with contextlib.closing(driver := make(job["address"], seconds, memory_mib)):
                connected = True
                with _deadline(driver, seconds, late):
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
            if connected and not late.is_set() and not isinstance(error, SetupFault):
                if not last_try:
                    continue
                outcome = "error", str(error), []
            else:
                outcome = "unavailable", str(error), []
        break
    reads_clock = bool(hasattr(driver, "sandbox") and driver and driver.sandbox.reads_clock)
    return ("timeout", "", []) if late.is_set() else outcome, reads_clock


def _do(driver: Any, job: dict[str, Any]) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    if job["action"] == "query":
        rows = driver.query(job["sql"], job["address"]["now"])
        return next(rows), rows
    if job["action"] == "apply":
        return run_on(driver, job["setup"], job["statements"], writes=job["writes"])
    return ["answer"], [[json.dumps(getattr(driver, job["action"])()).encode()]]


def _chunks(rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    plain = (tuple(map(cell, row)) for row in rows)
    return iter(lambda: list(islice(plain, CHUNK_ROWS)), [])


if __name__ == "__main__":
    mib = int(sys.argv[1])
    # Drivers need more room of their own than sqlite3 does.
    serve(mib + 256, lambda job, now, seconds, rows, _: handle(job, now, seconds, rows, mib), _GRACE_SECONDS)
