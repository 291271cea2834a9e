"""Runs a case on a disposable copy, and describes a write's changes as a table in which equal effects are equal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rose.cases import Cell, Row
from rose.engines.driver import Content, Copier, Difference, OverLimit, cell
from rose.execution.deadline import Deadline

COLUMNS = ("change", "object", "detail")
_MANY_ROWS = 10_000  # if memory runs out with fewer changes than this, it was the search that used it
_RELATIONS = ("table", "view")


def run_on(
    copy: Copier, setup: Sequence[str], statements: Sequence[str], deadline: Deadline, most_rows: int, *, writes: bool
) -> Content:
    """Returns the last statement's result or, with `writes`, the changes. Only the statements use up the deadline."""
    if setup:
        with deadline.aside(copy, "its set-up SQL", deadline.seconds):
            for statement in setup:
                copy.execute(statement)
    if not writes:
        with deadline.watching(copy):
            return copy.execute(statements[-1])
    with deadline.aside(copy, "noting its state before the write"):
        copy.mark(statements)
        old = copy.definitions()
    with deadline.watching(copy):
        for statement in statements:
            returned = copy.execute(statement)[1]
        copy.settle()
    with deadline.aside(copy, "the search for changes"):
        new = copy.definitions()
    redefined = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    rows: list[Row] = []
    for key in redefined:
        change = "dropped" if key not in new else "redefined" if key in old else "created"
        rows.append((change, key, " ".join((new.get(key) or "").split())))
        if key in new and key.startswith("view "):
            with deadline.watching(copy):  # a view that fails or never ends is the fault of the SQL that made it
                copy.read_view(key.removeprefix("view "))
    relations = [name for kind, _, name in (key.partition(" ") for key in redefined) if kind in _RELATIONS]
    with deadline.aside(copy, "the search for changes"):
        changed = _changed_rows(copy.differences(relations), most_rows)
    if isinstance(changed, Exception):
        raise changed
    rows += changed
    # RETURNING only echoes a write, but a closing query is part of the answer.
    if statements[-1].lstrip("( \n").lower().startswith("select"):
        rows += [("returned", "", ", ".join(_shown(cell(value)) for value in row)) for row in returned]
    return COLUMNS, rows


def _changed_rows(differences: Iterator[Difference], most_rows: int) -> list[Row] | Exception:
    """Changes that are too large are the SQL's own doing, as a query's result is. So that error is returned."""
    rows: list[Row] = []
    totals = [0, 0]  # of rows lost and gained. An update is both, and counts once
    try:
        for name, columns, found in differences:
            # Values that the engine tells apart can still be equal here, such as JSON with other spacing.
            gained: Counter[Row] = Counter()
            totals = [len(rows), len(rows)]
            for row, times in found:
                gained[tuple(map(cell, row))] += times
                totals[times > 0] += abs(times)
                if totals[times > 0] > most_rows:
                    return OverLimit(f"changes more than the limit of {most_rows:,} rows")
            removed, added = list((-gained).elements()), list(gained.elements())
            rows += sorted((change, name, detail) for change, detail in _described(columns, removed, added))
    except MemoryError:
        if max(totals) < _MANY_ROWS:
            raise
        return MemoryError()
    return rows


def _described(columns: Sequence[str], removed: list[Row], added: list[Row]) -> Iterator[tuple[str, str]]:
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


def _identifies(index: int, removed: list[Row], added: list[Row]) -> bool:
    """Whether a column pairs each old row with one new one. Many real tables declare no key."""
    keys = {row[index] for row in removed}
    return len(keys) == len(removed) == len(added) and keys == {row[index] for row in added}


def _shown(value: Cell) -> str:
    return "NULL" if value is None else f"{value:.12g}" if isinstance(value, float) else repr(value)
