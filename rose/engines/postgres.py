"""PostgreSQL. A query runs in a read-only transaction, and a write task on a copy of the database."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from rose.engines import COMMON_TOKENS, ESCAPED_STRING, PLAIN_STRING, Dialect
from rose.engines.driver import (
    Address,
    LazyLibrary,
    SchemaRow,
    Unreachable,
)
from rose.engines.postgres_connection import REACH_BEYOND_DATA, RELATIONS, connect, table_checksums, translated
from rose.engines.postgres_copy import PostgresCopier

if TYPE_CHECKING:
    import psycopg
else:
    psycopg = LazyLibrary("psycopg")

_SCHEMA = f"""
SELECT c.oid::regclass::text, a.attname, format_type(a.atttypid, a.atttypmod),
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND a.attnum = ANY (conkey)),
       target.relation, target.attname, col_description(c.oid, a.attnum)
FROM {RELATIONS} JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN LATERAL (
    SELECT k.confrelid::regclass::text AS relation, t.attname FROM pg_constraint k
    JOIN pg_attribute t ON t.attrelid = k.confrelid AND t.attnum = k.confkey[array_position(k.conkey, a.attnum)]
    WHERE k.conrelid = c.oid AND k.contype = 'f' ORDER BY k.conname LIMIT 1
) target ON true
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY 1, a.attnum"""
_WRITING = f"""
SELECT 'can write to ' || min(c.relname::text) FROM {RELATIONS}, pg_roles r
WHERE c.relkind IN ('r', 'p') AND pg_has_role(r.oid, 'MEMBER')
  AND has_table_privilege(r.oid, c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE') HAVING count(*) > 0"""
_DOLLAR_STRING = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"


class PostgresDriver:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self.address, self.seconds = address, seconds
        self.connection = connect(address, seconds)
        self._pid = self.connection.info.backend_pid

    def describe(self) -> tuple[str, list[SchemaRow], list[str]]:
        with translated(self.connection):
            rows = self.connection.execute(_SCHEMA).fetchall()
            excess = [text for query in (REACH_BEYOND_DATA, _WRITING) for (text,) in self.connection.execute(query)]
        schema = [(name.strip('"'), *middle, to and to.strip('"'), key, note) for name, *middle, to, key, note in rows]
        return f"postgresql-{self.connection.info.server_version // 10000}", schema, excess

    def checksum(self) -> str:
        with translated(self.connection):
            return str(table_checksums(self.connection))

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        with translated(self.connection):
            self.connection.execute("BEGIN READ ONLY")
            # The server makes a cursor only of one SELECT that writes nothing.
            cursor = self.connection.cursor("rose")
            cursor.execute(sql.encode())
            yield [column.name for column in cursor.description or ()]
            yield from chain.from_iterable(iter(lambda: _fetch(cursor), []))

    def interrupt(self) -> None:
        """Terminates the session, since SQL can catch a cancellation, or lift its own time limit."""
        with contextlib.suppress(Unreachable, psycopg.Error), connect(self.address, 5) as other:
            other.execute("SELECT pg_terminate_backend(%s)", (self._pid,))

    def close(self) -> None:
        self.connection.close()


def _fetch(cursor: "psycopg.ServerCursor[Any]") -> list[Any]:
    """The next rows. A value that Python cannot hold, such as the date 'infinity', is given as its text."""
    try:
        return cursor.fetchmany(2000)
    except psycopg.DataError as error:
        if error.sqlstate or not (result := cursor.pgresult):
            raise
    loaders = psycopg.adapt.Transformer(cursor)

    def value(row: int, column: int) -> object:
        if (text := result.get_value(row, column)) is None:
            return None
        try:
            return loaders.get_loader(result.ftype(column), psycopg.pq.Format.TEXT).load(text)
        except psycopg.DataError:
            return bytes(text).decode()

    return [[value(row, column) for column in range(result.nfields)] for row in range(result.ntuples)]


POSTGRES = Dialect(
    name="postgres",
    title="PostgreSQL",
    grammar="postgres",
    tokens={
        "blank": r"[ \t\n\f\r]+|--[^\n\r]*",
        "nested": r"/\*",
        "string": rf"[eE]{ESCAPED_STRING}|(?:[xXbBnN]|[uU]&)?{PLAIN_STRING}|{_DOLLAR_STRING}",
        **COMMON_TOKENS,
        "symbol": r"::|:=|(?:[+*<>=~!@#%^&|?]|-(?!-)|/(?!\*))+|.",
    },
    fence_tags=("postgres", "postgresql", "pgsql"),
    integer_division=True,
    result_types=dict.fromkeys(("sum(bigint)", "extract", "round", "floor", "ceil"), "decimal"),
    row_id=("tableoid", "ctid"),  # a ctid is unique only within one partition
    schemes=("postgresql", "postgres"),
    example_url="postgresql://reader@host/shop",
    extra="postgres",
    driver=PostgresDriver,
    copier=PostgresCopier,
)
