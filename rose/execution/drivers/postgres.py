"""PostgreSQL, in a read-only transaction on a connection that is then thrown away."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import psycopg
from psycopg import sql as compose

from rose.execution.drivers.base import Address, QueryFault, SchemaRow, Unreachable

RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname !~ '^(pg_|information_schema$)'"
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
# Any role that this one can become counts, since a query can call set_config('role', ...).
REACH_BEYOND_DATA = """
SELECT DISTINCT CASE WHEN rolsuper THEN 'is a superuser' ELSE 'is a member of ' || rolname END FROM pg_roles
WHERE pg_has_role(oid, 'MEMBER') AND (rolsuper OR NOT current_setting('is_superuser')::bool AND rolname IN
      ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'))"""
_WRITING = f"""
SELECT 'can write to ' || min(c.relname::text) FROM {RELATIONS}, pg_roles r
WHERE c.relkind IN ('r', 'p') AND pg_has_role(r.oid, 'MEMBER')
  AND has_table_privilege(r.oid, c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE') HAVING count(*) > 0"""


def connect(address: Address, seconds: float, **changes: Any) -> psycopg.Connection[Any]:
    names = {"dbname": address["database"], **{key: address[key] for key in ("host", "port", "user", "password")}}
    try:
        connection = psycopg.connect(
            **{"connect_timeout": 5, **address["options"], **names, **changes}, autocommit=True
        )
        # The server's own limits hold even if this process is killed.
        settings = {
            "statement_timeout": str(round(1000 * seconds) + 500),
            "TimeZone": "UTC",
            "cursor_tuple_fraction": "1",
        }
        settings |= {"standard_conforming_strings": "on", "client_encoding": "UTF8"}
        if connection.info.server_version >= 140000:
            settings["client_connection_check_interval"] = "500"
        connection.execute(
            "SELECT set_config(k, v, false) FROM unnest(%s::text[], %s::text[]) t(k, v)",
            (list(settings), list(settings.values())),
        )
        path = "SELECT set_config('search_path', quote_ident(nspname) || ', public', false) FROM pg_namespace"
        connection.execute(f"{path} WHERE nspname = %s", (address["db_id"],))
    except psycopg.Error as error:
        raise Unreachable(str(error).strip().partition("\n")[0]) from None
    return connection


@contextlib.contextmanager
def translated(connection: psycopg.Connection[Any]) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        message = error.diag.message_primary or str(error).strip()
        if "memory" in message and not error.sqlstate:  # the client's, not the server's
            raise MemoryError from None
        raise (Unreachable if connection.broken else QueryFault)(message) from None


def table_checksums(connection: psycopg.Connection[Any], kinds: str = "'r', 'm'") -> dict[str, str]:
    names = connection.execute(
        f"SELECT c.oid::regclass::text FROM {RELATIONS} WHERE relkind IN ({kinds}) AND relispopulated "
        "AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') ORDER BY 1"
    )
    total = "SELECT count(*), sum(hashtextextended(rose_row::text, 0)) FROM {} AS rose_row"
    return {
        name: str(connection.execute(compose.SQL(total).format(compose.SQL(name))).fetchone())
        for (name,) in names.fetchall()
    }


class Postgres:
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

    def query(self, sql: str, now: str) -> tuple[Sequence[str], Iterator[Sequence[Any]]]:
        with translated(self.connection):
            self.connection.execute("BEGIN READ ONLY")
            # The server makes a cursor only of one SELECT that writes nothing.
            cursor = self.connection.cursor("rose")
            cursor.itersize = 2000
            cursor.execute(sql.encode())
        return [column.name for column in cursor.description or ()], self._rows(cursor)

    def _rows(self, cursor: psycopg.ServerCursor[Any]) -> Iterator[Sequence[Any]]:
        with translated(self.connection):
            yield from cursor

    def interrupt(self) -> None:
        """Terminated, not cancelled: SQL can catch a cancellation, or lift its own time limit."""
        with contextlib.suppress(Unreachable, psycopg.Error), connect(self.address, 5) as other:
            other.execute("SELECT pg_terminate_backend(%s)", (self._pid,))

    def close(self) -> None:
        self.connection.close()
