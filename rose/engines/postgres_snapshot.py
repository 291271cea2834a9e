"""Finds the rows of a PostgreSQL database that a transaction changes, by comparing them with a temporary table."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rose.engines.driver import Difference, LazyLibrary, OverLimit, QueryFault, ServerFault
from rose.engines.postgres_connection import RELATIONS, translated

if TYPE_CHECKING:
    import psycopg
else:
    psycopg = LazyLibrary("psycopg")

_READABLE = f"""
SELECT c.oid::regclass::text, relkind = 'v' FROM {RELATIONS} WHERE relkind IN ('r', 'm', 'v') AND relispopulated
AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')"""
_SAVED = "pg_temp.rose_before"
_SEAL = f"""
SELECT oid, relfilenode, relrowsecurity, pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid),
       pg_stat_get_xact_tuples_deleted(oid) FROM pg_class WHERE oid = to_regclass('{_SAVED}')"""
# Rows fall into groups by their hash, and only the groups whose checksums differ are compared row by row.
_HASH, _GROUP = "hashtextextended(rose_row::text, 0)", "& 255"


class _Version(NamedTuple):
    types: dict[str, int]  # of each column
    checksums: frozenset[tuple[int, ...]]  # for each group: its number, its rows and the sum of their hashes
    number: int = 0  # under which its rows are saved


_ABSENT = _Version({}, frozenset())


def _texts(columns: Sequence[str]) -> str:
    """An array of a row's values, as the server would send them. It depends on no type that the task could drop."""
    values = ("rose_row." + psycopg.sql.Identifier(name).as_string() for name in columns)
    texts = (f'CASE num_nulls({value}) WHEN 0 THEN concat({value}) COLLATE "C" END' for value in values)
    return f"ARRAY[{', '.join(texts)}]::text[]"


class Snapshot:
    def __init__(self, connection: "psycopg.Connection[Any]") -> None:
        self._connection = connection
        self._ask(f'CREATE TABLE {_SAVED} (relation int, hash bigint, cells text[] COLLATE "C")')
        self._before = {name: version for name, version in self._versions(save=True) if version}
        self._seal = self._ask(_SEAL)

    def _ask(self, sql: str) -> list[Any]:
        with translated(self._connection):
            cursor = self._connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def _versions(self, *, save: bool) -> Iterator[tuple[str, _Version | None]]:
        """None stands for a view that cannot be read, as when it divides by zero. That is no fault of a write."""
        for number, (name, is_view) in enumerate(self._ask(_READABLE)):
            savepoint = self._connection.transaction() if is_view else contextlib.nullcontext()
            try:
                with translated(self._connection), savepoint:
                    version = self._version(name, number, save=save)
            except QueryFault as error:
                if not is_view or isinstance(error, OverLimit):
                    raise
                version = None
            yield name, version

    def _version(self, name: str, number: int, *, save: bool) -> _Version:
        columns = self._connection.execute(f"SELECT * FROM {name} LIMIT 0".encode()).description or ()
        types = {column.name: column.type_code for column in columns}
        hashes = f"SELECT {_HASH} AS hash FROM {name} rose_row OFFSET 0"
        if save:
            hashes = f"INSERT INTO {_SAVED} SELECT {number}, {_HASH}, {_texts([*types])} FROM {name} rose_row"
            hashes += " RETURNING hash"
        sums = self._ask(f"WITH rose AS ({hashes}) SELECT hash {_GROUP}, count(*), sum(hash) FROM rose GROUP BY 1")
        return _Version(types, frozenset(sums), number)

    def differences(self) -> Iterator[Difference]:
        if self._ask(_SEAL) != self._seal:
            raise ServerFault("the SQL has changed the temporary table in which ROSE keeps the earlier rows")
        now = dict(self._versions(save=False))
        for name in sorted(self._before.keys() | now.keys()):
            before, after = self._before.get(name, _ABSENT), now.get(name, _ABSENT)
            if after and before.checksums != after.checksums:
                columns = [*(after.types or before.types)]
                yield Difference(name, columns, self._rows(name, columns, before, after))

    def _rows(
        self, name: str, columns: list[str], before: _Version, after: _Version
    ) -> Iterator[tuple[Sequence[object], int]]:
        loaders = psycopg.adapt.Transformer(self._connection)
        old, new = (
            [loaders.get_loader(each.types.get(column, 0), psycopg.pq.Format.TEXT) for column in columns]
            for each in (before, after)
        )
        # If a column's values have become another kind, equal texts are not equal values.
        retyped = any(type(a) is not type(b) for a, b, c in zip(old, new, columns, strict=True) if c in before.types)
        groups = ", ".join(str(group) for group, *_ in before.checksums ^ after.checksums)
        among = f"{_GROUP} IN ({groups})" if [*before.types.items()] == [*after.types.items()] else "IS NOT NULL"
        places = {column: f"cells[{place}]" for place, column in enumerate(before.types, 1)}
        aligned = f"ARRAY[{', '.join(places.get(column, 'NULL') for column in columns)}]::text[]"
        sides = (
            (before, f"SELECT {aligned}, -1 FROM {_SAVED} WHERE relation = {before.number} AND hash {among}"),
            (after, f"SELECT {_texts(columns)}, 1 FROM {name} rose_row WHERE {_HASH} {among}"),
        )
        both = " UNION ALL ".join(sql for version, sql in sides if version is not _ABSENT)
        query = f"SELECT cells, sum(sign) FROM ({both}) t(cells, sign) GROUP BY cells{', sign' * retyped}"
        with translated(self._connection), self._connection.cursor("rose_changes") as cursor:
            cursor.itersize = 2000
            for cells, times in cursor.execute(f"{query} HAVING sum(sign) != 0".encode()):
                pairs = zip(new if times > 0 else old, cells, strict=True)
                yield [_value(loader.load, text) for loader, text in pairs], times


def _value(load: Callable[[bytes], object], text: str | None) -> object:
    try:
        return None if text is None else load(text.encode())
    except psycopg.DataError:  # Python cannot hold it, as with the date 'infinity'
        return text
