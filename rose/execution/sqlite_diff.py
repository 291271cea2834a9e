"""SQL that finds the rows in which two versions of a SQLite table differ."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

MOST_LOGGED = 20_000  # keys. Past this, logging would take a share of the statement's time


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class KeyColumn(NamedTuple):
    name: str
    type: str = "INTEGER"
    collation: str = "BINARY"


class Version(NamedTuple):
    """A table or view in one schema. If there is none, it has no columns."""

    source: str = ""
    columns: tuple[str, ...] = ()
    key: tuple[KeyColumn, ...] = ()  # unique and never NULL. A view or a virtual table has none


def version_of(connection: sqlite3.Connection, schema: str, name: str) -> Version:
    stored = f"SELECT rootpage FROM {quoted(schema)}.sqlite_master WHERE type IN ('table', 'view') AND name = ?"
    if not (found := connection.execute(stored, (name,)).fetchone()):
        return Version()
    source = f"{quoted(schema)}.{quoted(name)}"
    columns = tuple(column[0] for column in connection.execute(f"SELECT * FROM {source} LIMIT 0").description)
    return Version(source, columns, _key(connection, schema, name, columns) if found[0] else ())


def _key(connection: sqlite3.Connection, schema: str, name: str, columns: tuple[str, ...]) -> tuple[KeyColumn, ...]:
    def ask(pragma: str, subject: str) -> list[tuple[str, ...]]:
        return connection.execute(f"PRAGMA {quoted(schema)}.{pragma}({quoted(subject)})").fetchall()

    primary = {column: kind for _, column, kind, _, _, place in ask("table_info", name) if place}
    index = next((index for _, index, _, origin, _ in ask("index_list", name) if origin == "pk"), None)
    if primary and index is None:  # only another name for the rowid needs no index
        return tuple(map(KeyColumn, primary))
    parts = ask("index_xinfo", index) if index else []
    if parts and all(column is not None for _, _, column, *_ in parts):  # it points to no rowid
        return tuple(KeyColumn(column, primary[column], order) for _, _, column, _, order, is_key in parts if is_key)
    taken = {column.lower() for column in columns}
    return tuple(KeyColumn(rowid) for rowid in ("rowid", "_rowid_", "oid") if rowid not in taken)[:1]


def logging_statements(table: Version, log: str) -> Iterable[str]:
    """They make the temporary table `log`, which gets the key of each row that is written."""
    columns = ", ".join(f"{quoted(column.name)} COLLATE {quoted(column.collation)}" for column in table.key)
    yield f"CREATE TEMP TABLE {quoted(log)}({columns})"
    for event, rows in (("INSERT", ["new"]), ("DELETE", ["old"]), ("UPDATE", ["old", "new"])):
        keys = ", ".join(f"({', '.join(f'{row}.{quoted(column.name)}' for column in table.key)})" for row in rows)
        yield (
            f"CREATE TEMP TRIGGER {quoted(f'{log} {event}')} AFTER {event} ON {table.source} BEGIN "
            f"INSERT INTO {quoted(log)} VALUES {keys}; "
            f"SELECT RAISE(ABORT, 'the log is full') WHERE last_insert_rowid() > {MOST_LOGGED}; END"
        )


def difference_query(before: Version, after: Version, log: str | None) -> str:
    """Its rows have the newer version's columns, and then how many more times that version holds the row."""
    columns = after.columns or before.columns
    key = before.key if before.key == after.key else ()

    def cells(version: Version, alias: str) -> list[str]:
        # The plus sign keeps a column's type from making 1 equal to '1'.
        return [f"+{alias}.{quoted(name)} COLLATE BINARY" if name in version.columns else "NULL" for name in columns]

    def same_key(sought: str, known: str) -> str:
        parts = ((quoted(column.name), quoted(column.collation)) for column in key)
        return " AND ".join(f"{sought}.{name} COLLATE {order} = {known}.{name}" for name, order in parts)

    def only_in(one: Version, other: Version, sign: int) -> str:
        named = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells(one, "a")))
        source = f"{one.source} a"
        if not key:
            return f"SELECT {named}, {sign} AS sign FROM {source}"
        if log:
            written = f"SELECT DISTINCT * FROM temp.{quoted(log)}"
            source = f"({written}) l CROSS JOIN {source} ON {same_key('a', 'l')}"
        # Inside a CASE, a wide table's comparisons do not count towards the limit on an expression's depth.
        same_cells = f"CASE WHEN ({', '.join(cells(one, 'a'))}) IS ({', '.join(cells(other, 'b'))}) THEN 1 END"
        twin = f"LEFT JOIN {other.source} b ON {same_key('b', 'a')} AND {same_cells}"
        return f"SELECT {named}, {sign} AS sign FROM {source} {twin} WHERE b.{quoted(key[0].name)} IS NULL"

    sides = [only_in(*side) for side in ((before, after, -1), (after, before, 1)) if side[0].columns]
    if len(sides) == 1 or (key and all(column.name in columns for column in key)):
        return " UNION ALL ".join(sides)
    # A row can have moved to another rowid, which is no change.
    names = ", ".join(f"c{place}" for place in range(len(columns)))
    return f"SELECT {names}, sum(sign) FROM ({' UNION ALL '.join(sides)}) GROUP BY {names} HAVING sum(sign) != 0"
