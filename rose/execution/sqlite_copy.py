"""A disposable copy of a SQLite database. A task's changes stay in this process's memory, and are never committed.

They are found by comparing each table that was written with its earlier version. On a large database, triggers log
the keys of the written rows, so that only those rows are compared.
"""

import contextlib
import re
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from rose.engines.driver import (
    Address,
    Content,
    Difference,
    OverLimit,
    QueryFault,
    Refusal,
    ServerFault,
    StartOver,
)
from rose.execution.sqlite_child import ANY_TEXT, DATABASE_FAULTS, READING, Sandbox, authorize_reading
from rose.execution.sqlite_diff import Version, difference_query, logging_statements, quoted, version_of
from rose.execution.sqlite_files import copy_bytes, copy_of, discard_copy, nameless_file

_SMALL_BYTES = 1 << 20  # such a database is compared as quickly with no log
_BEFORE = "rose_before"
_ROW_WRITES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_SEE_LOGS = {"sqlite_temp_master", "changes", "total_changes"}
_REFUSED = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION}
# With no spilling, nothing reaches the file before a commit. Nothing is rolled back, so no journal is needed.
_SETTINGS = """
PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = OFF; PRAGMA cache_spill = OFF; PRAGMA synchronous = OFF;
PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY; BEGIN"""
_SCHEMAS = "(SELECT * FROM main.sqlite_master UNION ALL SELECT * FROM temp.sqlite_master)"
_SKIPS_TRIGGERS = re.compile(r"\breplace\b(?!\s*\()|\bignore\b", re.IGNORECASE)


@contextlib.contextmanager
def _copying() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, MemoryError) as error:
        problem = getattr(error, "strerror", None) or str(error) or "out of memory"
        raise ServerFault(f"it cannot be copied to {tempfile.gettempdir()}, which TMPDIR sets: {problem}") from None


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in DATABASE_FAULTS:
            raise ServerFault(str(error)) from None
        if code == sqlite3.SQLITE_AUTH or str(error).startswith("not authorized"):
            raise Refusal(str(error)) from None
        raise (OverLimit if code == sqlite3.SQLITE_TOOBIG else QueryFault)(str(error)) from None


class SqliteCopier:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._source, self._may_log = address["uri"], not address.get("started_over")
        self.sandbox = Sandbox(memory_mib)
        with _copying():
            self._copy = copy_of(Path(address["path"]), address["version"])
            self._connection = self._copy.unused.pop()
            self._connection.executescript(_SETTINGS)
        self._connection.text_factory = ANY_TEXT
        self.sandbox.set_clock(address["now"])
        self.sandbox.chance.seed(0)
        self.sandbox.pin(self._connection)
        self._written: set[str] = set()
        self._logs: dict[str, str] = {}
        self._second_copy: BinaryIO | None = None
        self._guarded = self._interrupted = self._set_up = self._committed = False
        self._plain = True  # only rows are written, by SQL that cannot tell whether they are logged
        self._connection.set_authorizer(self._authorize)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if not self._guarded:
            return sqlite3.SQLITE_OK
        if first and (action in _ROW_WRITES or action == sqlite3.SQLITE_DROP_TABLE):
            self._written.add(first)
        if action not in READING | _ROW_WRITES or (second if action == sqlite3.SQLITE_FUNCTION else first) in _SEE_LOGS:
            self._plain = False
        if action in (sqlite3.SQLITE_PRAGMA, sqlite3.SQLITE_FUNCTION):
            return authorize_reading(action, first, second)
        return sqlite3.SQLITE_DENY if action in _REFUSED else sqlite3.SQLITE_OK

    def execute(self, sql: str) -> Content:
        if self._interrupted:  # SQLite forgets an interrupt that comes between two statements
            raise QueryFault("interrupted")
        self._guarded = self._set_up = True
        try:
            with _translated():
                cursor = self._connection.execute(sql)
                return [column[0] for column in cursor.description or ()], cursor.fetchall()
        except (QueryFault, MemoryError):
            if self._logs and not self._interrupted:  # the log is full, or may have had a part in this
                raise StartOver from None
            raise
        finally:
            self._guarded = False

    def mark(self, statements: Sequence[str]) -> None:
        if self._set_up:
            self._committed = True
            with _copying():
                self._connection.execute("COMMIT")
                self._connection.execute("BEGIN")
        self._written.clear()
        if self._may_log and self._copy.size > _SMALL_BYTES:
            self._plain = True
            try:
                for statement in statements:
                    self.execute(f"EXPLAIN {statement}")  # shows the authorizer what it will do
            except (QueryFault, MemoryError):
                self._plain = False
            if not self._plain:
                raise StartOver  # since even EXPLAIN leaves a trace, in changes()
            with _translated():
                self._start_logs(statements)

    def _start_logs(self, statements: Sequence[str]) -> None:
        schema = self._connection.execute(f"SELECT type, tbl_name, coalesce(sql, '') FROM {_SCHEMAS}").fetchall()
        written = {name.lower() for name in self._written}
        if not any(kind == "trigger" and table.lower() in written for kind, table, _ in schema):
            self._connection.execute("PRAGMA recursive_triggers = ON")  # else REPLACE deletes with no trigger
        # That setting would change what the database's own triggers do, and their RAISE(IGNORE) can skip ours.
        elif any(map(_SKIPS_TRIGGERS.search, (*statements, *(sql for *_, sql in schema)))):
            return
        for name in sorted(self._written):
            if not name.startswith("sqlite_") and (table := version_of(self._connection, "main", name)).key:
                self._logs[name] = f"rose log {len(self._logs)}"
                for statement in logging_statements(table, self._logs[name]):
                    self._connection.execute(statement)

    def settle(self) -> None:
        """Nothing is deferred, since SQLite enforces no foreign keys unless it is asked to."""

    def definitions(self) -> dict[str, str]:
        with _translated():
            stored = "SELECT type || ' ' || name, sql FROM main.sqlite_master WHERE sql IS NOT NULL"
            return dict(self._connection.execute(stored))

    def read_view(self, name: str) -> None:
        with _translated():
            view = version_of(self._connection, "main", name)
        self.execute(f"SELECT {', '.join(f'count({quoted(column)})' for column in view.columns)} FROM {view.source}")

    def differences(self, redefined: Sequence[str]) -> Iterator[Difference]:
        names = sorted(name for name in {*self._written, *redefined} if not name.startswith("sqlite_"))
        if names:
            self._attach_earlier_state()
        for name in names:
            with _translated():
                before, after = self._earlier(name), version_of(self._connection, "main", name)
            if columns := after.columns or before.columns:
                yield Difference(name, columns, self._rows(difference_query(before, after, self._logs.get(name))))

    def _attach_earlier_state(self) -> None:
        """Only now, or the task would find there a table that it has dropped."""

        def attach(uri: str) -> None:
            self._connection.execute(f"ATTACH ? AS {_BEFORE}", (uri,))
            self._connection.execute(f"PRAGMA {_BEFORE}.cache_size = -256")  # it is read in order

        with _copying():
            if self._committed:
                self._second_copy = nameless_file(lambda uri: attach(f"{uri}?mode=ro"))
                copy_bytes(self._copy.file, self._second_copy)
            else:
                attach(self._source)

    def _earlier(self, name: str) -> Version:
        try:
            return version_of(self._connection, _BEFORE, name)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            return Version()  # a view that was broken held no rows

    def _rows(self, query: str) -> Iterator[tuple[Sequence[object], int]]:
        with _translated():
            try:
                cursor = self._connection.execute(query)
            except MemoryError:
                limit = f"{self.sandbox.memory_mib:,} MiB of memory. Raise --max-memory"
                raise ServerFault(f"a table with no key cannot be compared in {limit}") from None
            yield from ((row[:-1], row[-1]) for row in cursor)

    def interrupt(self) -> None:
        self._interrupted = True
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()
        if self._second_copy:
            with contextlib.suppress(OSError):
                self._second_copy.close()
        if self._committed:
            discard_copy()
