"""PostgreSQL. A query runs in a read-only transaction, and a write task on a copy of the database."""

import contextlib
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rose.engines import COMMON_TOKENS, ESCAPED_STRING, PLAIN_STRING, Dialect
from rose.engines.driver import (
    Address,
    Content,
    LazyLibrary,
    OverLimit,
    QueryFault,
    Refusal,
    SchemaRow,
    ServerFault,
    Unreachable,
)

if TYPE_CHECKING:
    import psycopg
else:
    psycopg = LazyLibrary("psycopg")

_RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname !~ '^(pg_|information_schema$)'"
_SCHEMA = f"""
SELECT c.oid::regclass::text, a.attname, format_type(a.atttypid, a.atttypmod),
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND a.attnum = ANY (conkey)),
       target.relation, target.attname, col_description(c.oid, a.attnum)
FROM {_RELATIONS} JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN LATERAL (
    SELECT k.confrelid::regclass::text AS relation, t.attname FROM pg_constraint k
    JOIN pg_attribute t ON t.attrelid = k.confrelid AND t.attnum = k.confkey[array_position(k.conkey, a.attnum)]
    WHERE k.conrelid = c.oid AND k.contype = 'f' ORDER BY k.conname LIMIT 1
) target ON true
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY 1, a.attnum"""
# Any role that this one can become counts, since a query can call set_config('role', ...).
_REACH_BEYOND_DATA = """
SELECT DISTINCT CASE WHEN rolsuper THEN 'is a superuser' ELSE 'is a member of ' || rolname END FROM pg_roles
WHERE pg_has_role(oid, 'MEMBER') AND (rolsuper OR NOT current_setting('is_superuser')::bool AND rolname IN
      ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'))"""
_WRITING = f"""
SELECT 'can write to ' || min(c.relname::text) FROM {_RELATIONS}, pg_roles r
WHERE c.relkind IN ('r', 'p') AND pg_has_role(r.oid, 'MEMBER')
  AND has_table_privilege(r.oid, c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE') HAVING count(*) > 0"""
_PREFIX = "rose_copy_"
_OWN = "IN (SELECT oid FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)')"
_DEFINITIONS = f"""
SELECT CASE relkind WHEN 'v' THEN 'view ' WHEN 'm' THEN 'materialized view ' ELSE 'table ' END || c.oid::regclass,
       (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod)
                          || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END
                          || coalesce(' DEFAULT ' || pg_get_expr(adbin, adrelid), ''), ', ' ORDER BY attnum)
        FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
       || CASE WHEN relkind IN ('v', 'm') THEN ' AS' || pg_get_viewdef(c.oid) ELSE '' END
       || coalesce(' GRANTS ' || relacl::text, '')
FROM {_RELATIONS} WHERE relkind IN ('r', 'p', 'v', 'm')
UNION ALL SELECT 'index ' || c.oid::regclass, pg_get_indexdef(c.oid) FROM {_RELATIONS} WHERE relkind = 'i'
UNION ALL SELECT 'sequence ' || seqrelid::regclass, seqstart || ' by ' || seqincrement FROM pg_sequence
UNION ALL SELECT 'constraint ' || conname || ' of ' || conrelid::regclass, pg_get_constraintdef(oid)
          FROM pg_constraint WHERE connamespace {_OWN}
UNION ALL SELECT 'function ' || oid::regprocedure, pg_get_functiondef(oid)
          FROM pg_proc WHERE pronamespace {_OWN} AND prokind IN ('f', 'p')
UNION ALL SELECT 'trigger ' || tgname || ' of ' || tgrelid::regclass, pg_get_triggerdef(oid)
          FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT 'type ' || t.oid::regtype, coalesce((SELECT string_agg(enumlabel, ', ' ORDER BY enumsortorder)
          FROM pg_enum WHERE enumtypid = t.oid), format_type(typbasetype, typtypmod))
          FROM pg_type t WHERE typnamespace {_OWN} AND typtype IN ('e', 'd')"""
# By SQLSTATE or its class. An error with none is the driver's, as on a date that Python cannot hold.
_FAULTS: dict[str, type[Exception]] = {
    **dict.fromkeys(("none", "53", "54", "57014", "XX"), OverLimit),
    **dict.fromkeys(("25006", "42501"), Refusal),
    **dict.fromkeys(("08", "40", "53100", "53300", "55P03", "57", "58", "XX001", "XX002"), ServerFault),
}
_DOLLAR_STRING = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"


def _connect(address: Address, seconds: float, **changes: Any) -> "psycopg.Connection[Any]":
    names = {"dbname": address["database"], **{key: address[key] for key in ("host", "port", "user", "password")}}
    try:
        connection = psycopg.connect(
            **{"connect_timeout": 5, **address["options"], **names, **changes}, autocommit=True
        )
        # The server's own limits hold even if this process is killed.
        settings = {"statement_timeout": str(round(1000 * seconds) + 500), "TimeZone": "UTC"}
        settings |= {"cursor_tuple_fraction": "1", "standard_conforming_strings": "on", "client_encoding": "UTF8"}
        settings["lock_timeout"] = str(round(500 * seconds) + 1)  # a wait for a lock is not the query's time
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
def _translated(connection: "psycopg.Connection[Any]") -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        message = error.diag.message_primary or str(error).strip()
        if "memory" in message and not error.sqlstate:  # the client's, not the server's
            raise MemoryError from None
        state = error.sqlstate or "none"
        fault = Unreachable if connection.broken else _FAULTS.get(state) or _FAULTS.get(state[:2], QueryFault)
        raise fault(message) from None


def _table_checksums(connection: "psycopg.Connection[Any]", kinds: str = "'r', 'm'") -> dict[str, str]:
    names = connection.execute(
        f"SELECT c.oid::regclass::text FROM {_RELATIONS} WHERE relkind IN ({kinds}) AND relispopulated "
        "AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') ORDER BY 1"
    )
    total = "SELECT count(*), sum(hashtextextended(rose_row::text, 0)) FROM {} AS rose_row"
    return {
        name: str(connection.execute(psycopg.sql.SQL(total).format(psycopg.sql.SQL(name))).fetchone())
        for (name,) in names.fetchall()
    }


class PostgresDriver:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self.address, self.seconds = address, seconds
        self.connection = _connect(address, seconds)
        self._pid = self.connection.info.backend_pid

    def describe(self) -> tuple[str, list[SchemaRow], list[str]]:
        with _translated(self.connection):
            rows = self.connection.execute(_SCHEMA).fetchall()
            excess = [text for query in (_REACH_BEYOND_DATA, _WRITING) for (text,) in self.connection.execute(query)]
        schema = [(name.strip('"'), *middle, to and to.strip('"'), key, note) for name, *middle, to, key, note in rows]
        return f"postgresql-{self.connection.info.server_version // 10000}", schema, excess

    def checksum(self) -> str:
        with _translated(self.connection):
            return str(_table_checksums(self.connection))

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        with _translated(self.connection):
            self.connection.execute("BEGIN READ ONLY")
            # The server makes a cursor only of one SELECT that writes nothing.
            cursor = self.connection.cursor("rose")
            cursor.itersize = 2000
            cursor.execute(sql.encode())
            yield [column.name for column in cursor.description or ()]
            yield from cursor

    def interrupt(self) -> None:
        """Terminates the session, since SQL can catch a cancellation, or lift its own time limit."""
        with contextlib.suppress(Unreachable, psycopg.Error), _connect(self.address, 5) as other:
            other.execute("SELECT pg_terminate_backend(%s)", (self._pid,))

    def close(self) -> None:
        self.connection.close()


class PostgresCopier:
    """Never commits, so that what belongs to the whole server, such as roles, also stays as it is."""

    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._address, self._name = address, _PREFIX + uuid.uuid4().hex
        self._keeper = _connect(address, 600, dbname="postgres")
        self._before: dict[str, str] = {}
        try:
            if not address["privileged"] and (excess := self._keeper.execute(_REACH_BEYOND_DATA).fetchone()):
                raise Unreachable(f"the role in ROSE_COPY_URL {excess[0]}. Use another, or pass --allow-privileged")
            self._sweep()
            # Held for as long as this process lives, which is how a later one tells a copy in use from a leftover.
            self._keeper.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", (self._name,))
            names = map(psycopg.sql.Identifier, (self._name, address["database"]))
            self._keeper.execute(psycopg.sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*names))
            self._connection = _connect(address, seconds, dbname=self._name)
            self._pid = self._connection.info.backend_pid
            self._connection.execute("BEGIN")
        except (psycopg.Error, Unreachable) as error:
            self._keeper.close()
            raise Unreachable(f"it cannot be copied: {str(error).strip().splitlines()[0]}") from None

    def _sweep(self) -> None:
        ours = "SELECT datname FROM pg_database WHERE starts_with(datname, %s) AND pg_has_role(datdba, 'USAGE')"
        for (name,) in self._keeper.execute(ours, (_PREFIX,)).fetchall():
            if self._keeper.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", (name,)).fetchall()[0][0]:
                self._drop(name)

    def _drop(self, name: str) -> None:
        with contextlib.suppress(psycopg.Error):  # the next sweep will try again
            self._keeper.execute(
                psycopg.sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(psycopg.sql.Identifier(name))
            )

    def execute(self, sql: str) -> Content:
        # In a pipeline the server takes one statement at most.
        with _translated(self._connection), self._connection.pipeline():
            cursor = self._connection.execute(sql.encode())
        with _translated(self._connection):
            return [column.name for column in cursor.description or ()], cursor.fetchall() if cursor.description else []

    def mark(self) -> None:
        with _translated(self._connection):
            self._before = _table_checksums(self._connection, "'r', 'm', 'v'")
        self.execute("SAVEPOINT rose")

    def touched(self) -> list[str]:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")  # what a commit would have checked
        with _translated(self._connection):
            after = _table_checksums(self._connection, "'r', 'm', 'v'")
        return sorted(name for name in after.keys() | self._before.keys() if after.get(name) != self._before.get(name))

    def definitions(self) -> dict[str, str]:
        return dict(self.execute(_DEFINITIONS)[1])

    def content(self, name: str) -> Content:
        exists = self._connection.execute("SELECT to_regclass(%s)", (name,)).fetchall()[0][0]
        return self.execute(f"SELECT * FROM {name}") if exists else ((), ())

    def rewind(self) -> None:
        self.execute("ROLLBACK TO rose")

    def interrupt(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self._keeper.execute("SELECT pg_terminate_backend(%s)", (self._pid,))

    def close(self) -> None:
        self._connection.close()
        self._drop(self._name)
        self._keeper.close()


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
