"""PostgreSQL. A query runs in a read-only transaction, and a write task on a copy of the database."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from rose.engines import COMMON_TOKENS, ESCAPED_STRING, PLAIN_STRING, Dialect
from rose.engines.driver import (
    Address,
    Described,
    LazyLibrary,
    Listed,
    Survey,
    TablePath,
    Unreachable,
    described,
)
from rose.engines.postgres_connection import REACH_BEYOND_DATA, RELATIONS, connect, translated
from rose.engines.postgres_copy import PostgresCopier

if TYPE_CHECKING:
    import psycopg
else:
    psycopg = LazyLibrary("psycopg")

_PATH = "ARRAY[current_database(), n.nspname, c.relname]::text[]"
_READABLE = """c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"""
_TABLES = f"""
SELECT {_PATH}, pg_table_is_visible(c.oid), c.oid::regclass::text FROM {RELATIONS}
WHERE {_READABLE} AND NOT c.relispartition ORDER BY 3"""
_COLUMNS = f"""
WITH wanted AS MATERIALIZED (
    SELECT c.oid, {_PATH} AS path, obj_description(c.oid, 'pg_class') AS comment,
           CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END AS definition
    FROM {RELATIONS} JOIN unnest(%s::name[], %s::name[]) asked(nspname, relname) USING (nspname, relname)
    WHERE {_READABLE})
SELECT path, comment, definition, a.attname, format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum),
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND a.attnum = ANY (conkey)),
       btrim(target.relation, '"'), target.attname
FROM wanted c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN LATERAL (
    SELECT k.confrelid::regclass::text AS relation, t.attname FROM pg_constraint k
    JOIN pg_attribute t ON t.attrelid = k.confrelid AND t.attnum = k.confkey[array_position(k.conkey, a.attnum)]
    WHERE k.conrelid = c.oid AND k.contype = 'f' ORDER BY k.conname LIMIT 1
) target ON true
ORDER BY c.oid, a.attnum"""
# The counts of rows written, and the transactions that last wrote each definition. A standby keeps no such counts.
_STAMP = f"""
SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()::text
WHEN current_setting('track_counts')::bool THEN md5(string_agg(concat_ws(' ',
    c.oid, c.relfilenode, pg_stat_get_tuples_inserted(c.oid), pg_stat_get_tuples_updated(c.oid),
    pg_stat_get_tuples_deleted(c.oid), c.xmin,
    (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid),
    (SELECT sum(xmin::text::bigint) FROM pg_rewrite WHERE ev_class = c.oid),
    (SELECT sum(xmin::text::bigint) FROM pg_description WHERE objoid = c.oid)), ',' ORDER BY c.oid)) END
FROM {RELATIONS} WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')"""
_WRITING = f"""
SELECT 'can write to ' || min(c.relname::text) FROM {RELATIONS}, pg_roles r
WHERE c.relkind IN ('r', 'p', 'v', 'f') AND pg_has_role(r.oid, 'MEMBER')
  AND (has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE')
       OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE'))
HAVING count(*) > 0"""
_DOLLAR_STRING = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"


class PostgresDriver:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self.address, self.seconds = address, seconds
        self.connection = connect(address, seconds)
        self._pid = self.connection.info.backend_pid

    def survey(self) -> Survey:
        with translated(self.connection):
            rows = self.connection.execute(_TABLES).fetchall()
            excess = [text for query in (REACH_BEYOND_DATA, _WRITING) for (text,) in self.connection.execute(query)]
        db_id, database = self.address["db_id"], self.address["database"]
        # If the id stands for a schema that is absent, every query would fail, and be taken for wrong.
        if rows and db_id != database and not any(visible for _, visible, _ in rows):
            mend = f"Give as db_id the name of the database, {database}, or of one of its schemas"
            raise Unreachable(f"there are no tables for {db_id} that the role can read. {mend}")
        # Cascade version 1 shows these names, with the quotes that are left inside a qualified one.
        tables = [Listed(path, 1 if visible else 2, name.strip('"')) for path, visible, name in rows]
        return Survey(f"postgresql-{self.connection.info.server_version // 10000}", tables, excess)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        with translated(self.connection):
            asked = [path[1] for path in paths], [path[2] for path in paths]
            return described(self.connection.execute(_COLUMNS, asked).fetchall())

    def stamp(self) -> str | None:
        with translated(self.connection):
            stamp: str | None = self.connection.execute(_STAMP).fetchall()[0][0]
        return stamp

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


def pinned(kind: str, *forms: str) -> dict[str, str]:
    """The entries of a `Dialect.clock` for readings of this type."""
    return dict.fromkeys(forms, f"CAST(CAST('{{now}}' AS TIMESTAMP) AS {kind})")


STANDARD_CLOCK = {
    **pinned("DATE", "current_date"),
    **pinned("TIME", "current_time", "current_time(_)", "localtime", "localtime(_)"),
    **pinned("TIMESTAMP", "localtimestamp", "localtimestamp(_)"),
    **pinned("TIMESTAMPTZ", "current_timestamp", "current_timestamp(_)", "now()", "transaction_timestamp()"),
    "age(_)": "age(CAST('{date}' AS TIMESTAMP), {0})",
}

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
    clock={
        **STANDARD_CLOCK,
        **pinned("TIMESTAMPTZ", "clock_timestamp()", "statement_timestamp()"),
        "timeofday()": "to_char(CAST('{now}' AS TIMESTAMPTZ), 'Dy Mon DD HH24:MI:SS.US YYYY TZ')",
        "'now'": "'{now}'",
        "'today'": "'{date}'",
        "'yesterday'": "'{yesterday}'",
        "'tomorrow'": "'{tomorrow}'",
    },
    calls_title_columns=True,
    row_id=("tableoid", "ctid"),  # a ctid is unique only within one partition
    schemes=("postgresql", "postgres"),
    example_url="postgresql://reader@host/shop",
    described_at_once=200,
    extra="postgres",
    driver=PostgresDriver,
    copier=PostgresCopier,
)
