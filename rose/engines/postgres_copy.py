"""A disposable copy of a PostgreSQL database."""

import contextlib
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rose.engines.driver import (
    Address,
    Content,
    Difference,
    LazyLibrary,
    Refusal,
    ServerFault,
    Unreachable,
)
from rose.engines.postgres_connection import REACH_BEYOND_DATA, RELATIONS, connect, translated
from rose.engines.postgres_snapshot import Snapshot

if TYPE_CHECKING:
    import psycopg
else:
    psycopg = LazyLibrary("psycopg")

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
FROM {RELATIONS} WHERE relkind IN ('r', 'p', 'v', 'm')
UNION ALL SELECT 'index ' || c.oid::regclass, pg_get_indexdef(c.oid) FROM {RELATIONS} WHERE relkind = 'i'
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


@contextlib.contextmanager
def _in_one_transaction() -> Iterator[None]:
    """Some SQL fails only because the copy never commits."""
    try:
        yield
    except psycopg.Error as error:
        message = error.diag.message_primary or ""
        # A new value of an enum is used, a table with deferred checks is altered, or an index is built concurrently.
        if error.sqlstate in ("55P04", "55006") or (error.sqlstate == "25001" and "CONCURRENTLY" in message):
            raise ServerFault(f"a task runs in one transaction, in which this is not possible: {message}") from None
        if error.sqlstate in ("25001", "2D000"):
            raise Refusal(message) from None
        raise


class PostgresCopier:
    """Never commits, so that what belongs to the whole server, such as roles, also stays as it is."""

    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._address, self._name = address, _PREFIX + uuid.uuid4().hex
        self._keeper = connect(address, 600, dbname="postgres")
        try:
            if not address["privileged"] and (excess := self._keeper.execute(REACH_BEYOND_DATA).fetchone()):
                raise Unreachable(f"the role in ROSE_COPY_URL {excess[0]}. Use another, or pass --allow-privileged")
            self._sweep()
            # Held for as long as this process lives, which is how a later one tells a copy in use from a leftover.
            self._keeper.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", (self._name,))
            names = map(psycopg.sql.Identifier, (self._name, address["database"]))
            self._keeper.execute(psycopg.sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*names))
            self._connection = connect(address, seconds, dbname=self._name)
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
        with translated(self._connection), _in_one_transaction(), self._connection.pipeline():
            cursor = self._connection.execute(sql.encode())
        with translated(self._connection):
            return [column.name for column in cursor.description or ()], cursor.fetchall() if cursor.description else []

    def mark(self, statements: Sequence[str]) -> None:
        with self._unhurried():
            # Set-up SQL that no commit would accept must not fail the write that follows it.
            self._connection.execute("SAVEPOINT rose; SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK TO rose")
            self._snapshot = Snapshot(self._connection)
            self._connection.execute("SAVEPOINT rose")

    def settle(self) -> None:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")

    def definitions(self) -> dict[str, str]:
        with self._unhurried():
            return dict(self.execute(_DEFINITIONS)[1])

    def read_view(self, name: str) -> None:
        self.execute(f"SELECT count(rose_row::text) FROM {name} rose_row")

    def differences(self, redefined: Sequence[str]) -> Iterator[Difference]:
        with self._unhurried():
            yield from self._snapshot.differences()

    @contextlib.contextmanager
    def _unhurried(self) -> Iterator[None]:
        """The query's time limit is not for our own work. After a failure the copy is not used again."""
        with translated(self._connection):
            (limit,) = self._connection.execute("SHOW statement_timeout").fetchall()[0]
            self._connection.execute("SET statement_timeout = '1h'")
            yield
            self._connection.execute("SELECT set_config('statement_timeout', %s, false)", (limit,))

    def interrupt(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self._keeper.execute("SELECT pg_terminate_backend(%s)", (self._pid,))

    def close(self) -> None:
        self._connection.close()
        self._drop(self._name)
        self._keeper.close()
