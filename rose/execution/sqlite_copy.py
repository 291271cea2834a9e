"""A disposable copy of a SQLite database. It lives in this process's memory, so a crash leaves nothing behind."""

import contextlib
import functools
import sqlite3

from rose.engines.driver import Address, Content, QueryFault, Unreachable
from rose.execution.sqlite_child import Sandbox

_REFUSED = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_PRAGMA}
_WRITES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE, sqlite3.SQLITE_DROP_TABLE}


class SqliteCopier:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._connection = sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False, cached_statements=0
        )
        try:
            with contextlib.closing(sqlite3.connect(address["uri"], uri=True)) as source:
                source.backup(self._connection)
        except (sqlite3.Error, MemoryError) as error:
            raise Unreachable(f"it cannot be copied into {memory_mib:,} MiB of memory ({error!r})") from None
        self._connection.text_factory = functools.partial(str, encoding="utf-8", errors="surrogateescape")
        self._connection.executescript("PRAGMA temp_store = MEMORY; BEGIN")
        self.sandbox = Sandbox(memory_mib)
        self.sandbox.set_clock(address["now"])
        self.sandbox.chance.seed(0)
        self.sandbox.pin(self._connection)
        self._written: set[str] = set()
        self._before: dict[str, str] = {}
        self._connection.set_authorizer(self._authorize)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action in _WRITES and first:
            self._written.add(first)
        # Adding a column with a constraint makes SQLite check the table by a pragma of its own.
        refused = (action in _REFUSED and first != "quick_check") or second in ("load_extension", "fts3_tokenizer")
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    def execute(self, sql: str) -> Content:
        try:
            cursor = self._connection.execute(sql)
            return [column[0] for column in cursor.description or ()], cursor.fetchall()
        except (sqlite3.Error, ValueError) as error:
            raise QueryFault(str(error)) from None

    def mark(self) -> None:
        self._written.clear()
        self._before = self.definitions()
        self.execute("SAVEPOINT rose")

    def touched(self) -> list[str]:
        changed = (key.partition(" ") for key, _ in self._before.items() ^ self.definitions().items())
        redefined = {name for kind, _, name in changed if kind in ("table", "view")}
        return sorted(name for name in self._written | redefined if not name.startswith("sqlite_"))

    def definitions(self) -> dict[str, str]:
        return dict(self.execute("SELECT type || ' ' || name, sql FROM sqlite_master WHERE sql IS NOT NULL")[1])

    def content(self, name: str) -> Content:
        if not self._connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall():
            return (), ()
        return self.execute('SELECT * FROM "' + name.replace('"', '""') + '"')

    def rewind(self) -> None:
        self.execute("ROLLBACK TO rose")

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()
