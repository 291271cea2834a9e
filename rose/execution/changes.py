"""Describes what statements did to a copy of a database as a table, in which equal effects give equal rows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rose.cases import Cell, Row
from rose.engines.driver import Content, Copier, QueryFault, SetupFault, cell

COLUMNS = ("change", "object", "detail")


def run_on(copy: Copier, setup: Sequence[str], statements: Sequence[str], *, writes: bool) -> Content:
    """Returns the changes if `writes` is set, and otherwise the last statement's result."""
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
