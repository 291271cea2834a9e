"""The child process that runs untrusted SQL.

It is started as a script and imports only the standard library, so a killed one is replaced in
milliseconds. Requests and replies are marshalled tuples on the standard streams.
"""

import contextlib
import ctypes
import faulthandler
import functools
import marshal
import random
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

# SQLite cannot interrupt a function call, so past this grace the whole process ends.
GRACE_SECONDS = 0.4
STEPS_PER_CHECK = 10_000
STEPS_PER_SECOND = 30_000_000  # roughly. Costs are reckoned from steps, so that they are the same on every machine
CHUNK_ROWS = 2_000
MAPPED_BYTES = 256 << 20  # of a database. They are read with no copy, and shared by all the children
BYTES_PER_CELL = 40  # what a cell costs the parent beyond its marshalled size

READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
# These stand behind table functions such as pragma_table_info. The second kind would be set by an argument.
REPORTING_PRAGMAS = {
    *("table_list", "table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list"),
    *("foreign_key_check", "integrity_check", "quick_check"),
    *("collation_list", "function_list", "module_list", "pragma_list", "compile_options"),
}
STORED_PRAGMAS = {
    *("application_id", "data_version", "schema_version", "user_version"),
    *("auto_vacuum", "encoding", "foreign_keys", "freelist_count", "page_count", "page_size"),
}
BUILDING = {
    sqlite3.SQLITE_CREATE_TABLE,
    sqlite3.SQLITE_CREATE_INDEX,
    sqlite3.SQLITE_REINDEX,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_TRANSACTION,
}
DATABASE_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_NOTADB,
}
# Each function, and the position of the argument that means "now" when it is left out.
TIME_FUNCTIONS = {"date": 0, "time": 0, "datetime": 0, "julianday": 0, "strftime": 1}
if sqlite3.sqlite_version_info >= (3, 38):
    TIME_FUNCTIONS["unixepoch"] = 0
if sqlite3.sqlite_version_info >= (3, 43):
    TIME_FUNCTIONS["timediff"] = 0
TIME_KEYWORDS = {"current_date": "date", "current_time": "time", "current_timestamp": "datetime"}

Value = int | float | str | bytes | None
Outcome = tuple[str, tuple[Any, ...] | str, list[bytes]]  # kind, column names or a message, chunks of rows


class _FileSystem(ctypes.Structure):
    """The start of SQLite's `sqlite3_vfs`, up to the function that tells it the time."""

    _fields_ = (("version", ctypes.c_int), ("sizes", ctypes.c_int * 2), ("others", ctypes.c_void_p * 15))
    _fields_ += (("time", ctypes.c_void_p),)  # type: ignore[assignment]


class Clock:
    """The pinned time, for every SQLite connection of this process."""

    def __init__(self) -> None:
        self.now, self.was_read = "", False
        self._calendar = sqlite3.connect(":memory:", check_same_thread=False)
        self._time_value = functools.lru_cache(maxsize=1 << 14, typed=True)(self._evaluate)
        self._teller = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int64))(self._tell)
        self.native = self._install()

    def _install(self) -> bool:
        """Has SQLite ask us for the time, once a statement. Some builds of Python hide the function that this needs."""
        library = "sqlite3" if sys.platform == "win32" else getattr(sys.modules["_sqlite3"], "__file__", None)
        try:
            find = ctypes.CDLL(library).sqlite3_vfs_find
        except (OSError, AttributeError):
            return False
        find.restype = ctypes.POINTER(_FileSystem)
        find(None).contents.time = ctypes.cast(self._teller, ctypes.c_void_p)
        self.set("2000-01-01")
        return bool(self._calendar.execute("SELECT date('now')").fetchone()[0] == self.now)

    def _tell(self, _: int, milliseconds: Any) -> int:
        self.was_read = True
        since_1970 = (datetime.fromisoformat(self.now) - datetime(1970, 1, 1)) // timedelta(milliseconds=1)
        milliseconds[0] = since_1970 + 210_866_760_000_000  # SQLite counts from the first Julian day
        return sqlite3.SQLITE_OK

    def set(self, now: str) -> None:
        if self.was_read:
            self._time_value.cache_clear()
        self.now, self.was_read = now, False

    def pin(self, connection: sqlite3.Connection) -> None:
        """Without the native clock, the date functions are replaced, which makes them some 15 times slower."""
        for name in () if self.native else (*TIME_FUNCTIONS, *TIME_KEYWORDS):
            pinned = functools.partial(self._time_value, TIME_KEYWORDS.get(name, name))
            connection.create_function(name, -1, pinned, deterministic=True)

    def _evaluate(self, function: str, *arguments: Value) -> Value:
        """SQLite's own answer, with the pinned time in place of 'now'."""
        position = TIME_FUNCTIONS[function]
        values = [*arguments, "now"] if len(arguments) == position else list(arguments)
        for index, value in enumerate(values[position:], position):
            if isinstance(value, str) and value.lower() == "now":
                self.was_read = True
                values[index] = self.now
        call = f"SELECT {function}({','.join('?' * len(values))})"
        result: Value = self._calendar.execute(call, values).fetchone()[0]
        return result


process_clock = functools.cache(Clock)  # SQLite keeps a pointer into it, so it must live as long as the process
ANY_TEXT = functools.partial(str, encoding="utf-8", errors="surrogateescape")


class Meter:
    """SQLite's progress handler. It counts processor time, which stands still while the process is kept waiting."""

    def __init__(self, seconds: float, budget: float = 0) -> None:
        self._deadline, self._earliest = time.process_time() + seconds, time.monotonic() + seconds
        self._most_steps, self.steps = budget * STEPS_PER_SECOND or float("inf"), 0

    def __call__(self) -> bool:
        self.steps += STEPS_PER_CHECK
        # The wall clock is the cheaper one to read, and is never behind.
        late = time.monotonic() > self._earliest and time.process_time() > self._deadline
        return late or self.steps > self._most_steps


class Sandbox:
    def __init__(self, memory_mib: int) -> None:
        self.memory_mib = memory_mib
        self.clock = process_clock()
        self.chance = random.Random()
        self.cost = 0.0  # of the last query
        with contextlib.closing(sqlite3.connect(":memory:")) as any_connection:
            any_connection.execute(f"PRAGMA hard_heap_limit = {memory_mib << 20}")
        self.connection = functools.lru_cache(maxsize=8)(self._connect)

    @property
    def reads_clock(self) -> bool:
        return self.clock.was_read

    def set_clock(self, now: str) -> None:
        self.clock.set(now)

    def _connect(self, uri: str, digest: str) -> sqlite3.Connection:
        """The digest is in the cache key, so that a replaced file is opened afresh."""
        connection = sqlite3.connect(uri, uri=True, isolation_level=None, cached_statements=0)
        connection.text_factory = ANY_TEXT
        # Sorts stay in memory, where they are bounded, and cannot fill the disk.
        connection.executescript("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384")
        connection.execute(f"PRAGMA mmap_size = {MAPPED_BYTES}")
        # Some stored virtual tables prepare their writes on first use, which the authorizer would refuse.
        virtual = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0")
        quoted = ['"' + name.replace('"', '""') + '"' for (name,) in virtual]
        for source in quoted:
            with contextlib.suppress(sqlite3.OperationalError):
                connection.execute(f"SELECT * FROM {source} LIMIT 1").fetchall()
        self.pin(connection)
        connection.set_authorizer(authorize_reading)
        return connection

    def pin(self, connection: sqlite3.Connection) -> None:
        """Gives a connection the pinned clock and seeded random numbers."""
        self.clock.pin(connection)
        connection.create_function("random", 0, lambda: self.chance.getrandbits(64) - (1 << 63))

    def run(self, uri: str, digest: str, sql: str, now: str, seconds: float, rows: int, budget: float) -> Outcome:
        try:
            connection = self.connection(uri, digest)
        except sqlite3.Error as error:
            return "unavailable", str(error), []
        # Lenient decoding is a Python call for each cell, so it is kept for text that is not UTF-8.
        for connection.text_factory in (str, ANY_TEXT):
            self.set_clock(now)
            self.chance.seed(0)
            connection.set_progress_handler(meter := Meter(seconds, budget), STEPS_PER_CHECK)
            outcome = self._fetch(connection, sql, rows)
            self.cost = meter.steps / STEPS_PER_SECOND
            if not (outcome[0] == "error" and str(outcome[1]).startswith("Could not decode to UTF-8")):
                break
        return outcome

    def _fetch(self, connection: sqlite3.Connection, sql: str, rows: int) -> Outcome:
        try:
            with contextlib.closing(connection.execute(sql)) as cursor:
                columns = tuple(column[0] for column in cursor.description or ())
                return packed(columns, iter(lambda: cursor.fetchmany(CHUNK_ROWS), []), rows, self.memory_mib)
        except MemoryError:
            return too_much_memory(self.memory_mib)
        except (sqlite3.Error, ValueError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_INTERRUPT:
                return "timeout", "", []
            if code == sqlite3.SQLITE_AUTH or str(error).startswith("not authorized to use function"):
                self.connection.cache_clear()  # a refused statement can disconnect the virtual tables
                return "refusal", "only reading is permitted", []
            if code == sqlite3.SQLITE_TOOBIG:
                return "limit", str(error), []
            return "unavailable" if code in DATABASE_FAULTS else "error", str(error), []

    def scratch(
        self, creates: str, fillings: list[str], queries: list[str], now: str, seconds: float, rows: int, budget: float
    ) -> Outcome:
        """One row for each filling and query: its columns and rows, or nothing if either fails."""
        self.set_clock(now)
        deadline, room = time.process_time() + seconds, self.memory_mib << 20
        results: list[bytes] = []
        with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)) as connection:
            connection.text_factory = ANY_TEXT
            connection.execute("PRAGMA temp_store = MEMORY")
            self.pin(connection)

            def build(script: str) -> bool:
                connection.set_authorizer(_authorize_building)
                connection.set_progress_handler(Meter(deadline - time.process_time(), budget), STEPS_PER_CHECK)
                try:
                    connection.executescript(script)
                except (sqlite3.Error, ValueError, MemoryError):
                    return False
                return True

            def ask(sql: str) -> tuple[object, ...]:
                self.chance.seed(0)
                connection.set_authorizer(authorize_reading)
                connection.set_progress_handler(Meter(deadline - time.process_time(), budget), STEPS_PER_CHECK)
                failures = contextlib.suppress(sqlite3.Error, ValueError, MemoryError)
                with failures, contextlib.closing(connection.execute(sql)) as cursor:
                    if len(found := cursor.fetchmany(rows + 1)) <= rows:
                        return tuple(column[0] for column in cursor.description or ()), found
                return ()

            if not build(creates):
                return "error", "the tables cannot be made", []
            for filling in fillings:
                filled = build(f"BEGIN; {filling}")
                for sql in queries:
                    results.append(marshal.dumps([ask(sql) if filled else ()]))
                    room -= len(results[-1]) * BYTES_PER_CELL  # a cell can be marshalled in one byte
                    if room < 0 or time.process_time() > deadline:
                        return "limit", "passes a limit", []
                connection.set_authorizer(None)
                connection.rollback()
        return "rows", (), results


def packed(columns: tuple[str, ...], batches: Iterable[list[Any]], most_rows: int, memory_mib: int) -> Outcome:
    chunks, count, size = [], 0, 0
    for rows in batches:
        chunks.append(marshal.dumps(rows))
        count += len(rows)
        size += len(chunks[-1]) + len(rows) * (len(columns) + 1) * BYTES_PER_CELL
        if count > most_rows:
            return "limit", f"returns more than the limit of {most_rows:,} rows", []
        if size > memory_mib << 20:
            return too_much_memory(memory_mib)
    return "rows", columns, chunks


def too_much_memory(memory_mib: int) -> Outcome:
    return "limit", f"needs more than the limit of {memory_mib:,} MiB of memory", []


def authorize_reading(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer"):
        return sqlite3.SQLITE_DENY
    if action == sqlite3.SQLITE_PRAGMA:
        permitted = first in REPORTING_PRAGMAS or (first in STORED_PRAGMAS and second is None)
    else:
        # A table function declares itself by an update that is never run. SQLite refuses a real one before it asks.
        permitted = action in READING or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
    return sqlite3.SQLITE_OK if permitted else sqlite3.SQLITE_DENY


def _authorize_building(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in BUILDING else authorize_reading(action, first, second)


def end_in(seconds: float) -> None:
    """Watchdogs that need no interpreter lock, and work even if the parent is gone. 0 calls them off.

    SIGPROF ends a process that has used its time. SIGALRM ends one that was kept from using it for much longer.
    """
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, min(seconds, 1e7))
        signal.setitimer(signal.ITIMER_REAL, seconds and min(10 * seconds + 60, 1e8))
    elif seconds:  # this starts a thread each time, which takes longer than most queries
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve(memory_mib: int, handle: Callable[..., tuple[Outcome, bool, float]], grace_seconds: float) -> None:
    """`handle` takes a request's parts, and gives its outcome, whether it read the clock, and its cost."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # even if the parent ignores it
    if sys.platform != "win32":
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        wanted = (memory_mib + 64) << 20  # the interpreter needs some room of its own
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if hard < 0 else min(wanted, hard), hard))
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    replies.write(b"!")
    replies.flush()
    while True:  # until the parent closes the pipe
        *work, now, seconds, rows, budget = marshal.load(requests)
        end_in(seconds + grace_seconds)
        (kind, detail, chunks), reads_clock, cost = handle(*work, now, seconds, rows, budget)
        end_in(0)
        marshal.dump((kind, detail, reads_clock, cost, [len(chunk) for chunk in chunks]), replies)
        replies.writelines(chunks)
        replies.flush()
        chunks.clear()


if __name__ == "__main__":
    sandbox = Sandbox(int(sys.argv[1]))
    serve(
        sandbox.memory_mib,
        lambda method, *rest: (getattr(sandbox, method)(*rest), sandbox.reads_clock, sandbox.cost),
        GRACE_SECONDS,
    )
