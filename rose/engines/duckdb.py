"""DuckDB. Opening a file read-only still lets SQL read and write other files, so that is locked off too."""

import contextlib
import math
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from rose.digests import file_digest
from rose.engines import Dialect
from rose.engines.driver import (
    Address,
    Described,
    LazyLibrary,
    Listed,
    QueryFault,
    Refusal,
    ServerFault,
    Survey,
    TablePath,
    Unreachable,
    described,
)
from rose.engines.postgres import POSTGRES, STANDARD_CLOCK, pinned

if TYPE_CHECKING:
    import duckdb
else:
    duckdb = LazyLibrary("duckdb")

_RELATIONS = """(
    SELECT database_name, schema_name, table_name, comment, NULL AS sql FROM duckdb_tables() WHERE NOT internal
    UNION ALL SELECT database_name, schema_name, view_name, comment, sql FROM duckdb_views() WHERE NOT internal)"""
_PATH = "[database_name, schema_name, table_name]"
_TABLES = f"""
SELECT {_PATH}, if(schema_name = 'main', 1, 2) FROM {_RELATIONS}
ORDER BY if(schema_name = 'main', '', schema_name || '.') || table_name"""
_COLUMNS = f"""
WITH keys AS (
    SELECT schema_name, table_name, constraint_type, referenced_table,
           unnest(constraint_column_names) AS column_name, unnest(referenced_column_names) AS referenced_column
    FROM duckdb_constraints())
SELECT {_PATH}, r.comment, r.sql, column_name, data_type, c.comment,
       count(*) FILTER (constraint_type = 'PRIMARY KEY') > 0, min(referenced_table), min(referenced_column)
FROM {_RELATIONS} r JOIN duckdb_columns() c USING (database_name, schema_name, table_name)
LEFT JOIN keys USING (schema_name, table_name, column_name) WHERE {_PATH} IN (SELECT unnest(?))
GROUP BY 1, 2, 3, 4, 5, 6, column_index ORDER BY 1, column_index"""

_VIEWS = "SELECT [schema_name, view_name], sql FROM duckdb_views() WHERE NOT internal"
_REPORTS = ("describe", "desc", "show", "summarize")  # DuckDB takes these for queries, and can nest them
_GUARDED = re.compile(r"exists in the \w+ extension|attached in read-only mode")
_TABLE_FUNCTIONS = """
SELECT function_name FROM duckdb_functions() WHERE function_type = 'table'
AND function_name NOT IN ('range', 'generate_series', 'unnest', 'repeat', 'json_each', 'json_tree')"""
_IDLE_SECONDS = 1 if sys.platform == "win32" else 300
SETTINGS: dict[str, Any] = {"threads": 1, "autoload_known_extensions": False, "autoinstall_known_extensions": False}


class _OpenFile:
    """The file that this process last read. Opening it costs more than most queries, and loses the blocks read.

    Its lock keeps writers out, so that is held only during a query. A write in between gives the file another
    version. When idle it is closed, which frees its memory, and on Windows is the only way to unlock it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._key: object = None
        self._instance: duckdb.DuckDBPyConnection | None = None
        self._file: BinaryIO | None = None  # a lock is the whole process's, so any descriptor serves to change it
        self._idle_since = math.inf
        self._closer: threading.Thread | None = None
        self._table_functions: set[str] = set()

    def connect(self, address: Address, memory_mib: int) -> "duckdb.DuckDBPyConnection":
        """A connection of its own, so that what a query sets ends with it."""
        with self._lock:
            self._idle_since = math.inf
            path, readable = address["database"], address.get("readable", ([], ""))
            key = path, address["version"], readable, memory_mib
            if self._instance is None or self._key != key or not self._set_file_lock(held=True):
                self._close()
                self._instance, self._key = _open(path, readable[0], readable[1], memory_mib), key
                with contextlib.suppress(OSError):
                    self._file = Path(path).open("rb")  # noqa: SIM115 - it is closed with the instance
            return self._instance.cursor()

    def may_be_changed_by(self, sql: str) -> bool:
        """Some table functions change the whole instance, such as its grammar."""
        if self._instance and not self._table_functions:
            self._table_functions = {name for (name,) in self._instance.execute(_TABLE_FUNCTIONS).fetchall()}
        return not self._table_functions.isdisjoint(re.findall(r"\w+", sql.lower()))

    def release(self, *, keep: bool) -> None:
        with self._lock:
            self._idle_since = time.monotonic()
            if not keep or not self._set_file_lock(held=False):
                self._close()
            elif not self._closer:
                self._closer = threading.Thread(target=self._close_when_idle, daemon=True)
                self._closer.start()

    def _close_when_idle(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS / 4)
            with self._lock:
                if time.monotonic() - self._idle_since >= _IDLE_SECONDS:
                    self._close()

    def _set_file_lock(self, *, held: bool) -> bool:
        """False if it cannot be done, as when a writer has the file."""
        if sys.platform == "win32":
            return True
        import fcntl

        with contextlib.suppress(OSError):
            if self._file:
                fcntl.lockf(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB if held else fcntl.LOCK_UN)
                return True
        return False

    def _close(self) -> None:
        for each in (self._instance, self._file):
            if each is not None:
                each.close()
        self._instance = self._file = None


def _open(path: str, readable: list[str], start: str, memory_mib: int) -> "duckdb.DuckDBPyConnection":
    config = SETTINGS | {"memory_limit": f"{memory_mib}MiB", "temp_directory": ""}
    instance = duckdb.connect(path, read_only=True, config=config)
    if readable:
        # DuckDB would also let COPY write to these, so their guard is that only a SELECT ever runs.
        instance.execute("SET allowed_paths = ?", [readable]).execute("SET GLOBAL file_search_path = ?", [start])
    return instance.execute("SET enable_external_access = false; SET lock_configuration = true")


_FILE = _OpenFile()


class DuckdbDriver:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._path, self._reusable = address["database"], True
        try:
            self._connection = _FILE.connect(address, memory_mib)
        except duckdb.Error as error:
            raise Unreachable(str(error).partition("\n")[0]) from None

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except duckdb.OutOfMemoryException:
            self._reusable = False
            raise MemoryError from None
        except duckdb.Error as error:
            message = str(error).partition("\n")[0]
            self._reusable &= not isinstance(error, duckdb.FatalException | duckdb.InternalException)
            guarded = isinstance(error, duckdb.PermissionException | duckdb.IOException) or _GUARDED.search(message)
            raise (Refusal if guarded else QueryFault)(message) from None

    def survey(self) -> Survey:
        with self._translated():
            tables = [Listed(*row) for row in self._connection.execute(_TABLES).fetchall()]
        return Survey(f"duckdb-{duckdb.__version__}", tables)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        with self._translated():
            return described(self._connection.execute(_COLUMNS, [[list(path) for path in paths]]).fetchall())

    def views(self) -> list[tuple[TablePath, str]]:
        """The path and the SQL of each."""
        with self._translated():
            return self._connection.execute(_VIEWS).fetchall()

    def stamp(self) -> str:
        return file_digest(Path(self._path))

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        try:
            with self._translated():
                self._reusable &= not _FILE.may_be_changed_by(sql)
                if not self._is_query(sql):
                    raise Refusal("only one SELECT statement is permitted")
                self._connection.execute(sql)
                yield [column[0] for column in self._connection.description]
                yield from chain.from_iterable(iter(lambda: self._connection.fetchmany(2000), []))
        except Refusal:
            self._check_views(sql)
            raise

    def _is_query(self, sql: str) -> bool:
        kinds = [each.type for each in self._connection.extract_statements(sql)]
        if kinds != [duckdb.StatementType.MULTI]:
            return kinds == [duckdb.StatementType.SELECT]
        # A PIVOT first looks up its columns, which makes several steps of any statement. Only a query can be nested.
        try:
            return len(self._connection.extract_statements(f"FROM ({sql}\n)")) == 1
        except duckdb.ParserException:
            return False

    def _check_views(self, sql: str) -> None:
        """The schema offers a view over a file as it does any table, so a query is not to blame for using one."""
        for (schema, name), _ in self.views():
            if not mentions(sql, name):
                continue
            try:
                with self._translated():
                    self._connection.execute("FROM " + ".".join(map(quoted, (schema, name))) + " LIMIT 0")
            except QueryFault as fault:
                raise ServerFault(
                    f"its view {name} cannot be read ({fault}). Check its files, or store its rows as a table"
                ) from None

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()
        _FILE.release(keep=self._reusable)


def mentions(sql: str, table: str) -> bool:
    return bool(re.search(rf"(?<![\w/]){re.escape(table)}(?![\w./])", sql, re.IGNORECASE))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    grammar="duckdb",
    tokens=POSTGRES.tokens,
    fence_tags=("duckdb",),
    query_starts=(*POSTGRES.query_starts, "from", "pivot", "unpivot", "pivot_wider", "pivot_longer", *_REPORTS),
    clock={
        **STANDARD_CLOCK,
        **pinned("DATE", "current_date()", "today()"),
        **pinned("TIME", "current_localtime()", "get_current_time()"),
        **pinned("TIMESTAMP", "current_localtimestamp()"),
        **pinned("TIMESTAMPTZ", "get_current_timestamp()"),
        "ago(_)": "(CAST('{now}' AS TIMESTAMPTZ) - CAST({0} AS INTERVAL))",
    },
    calls_title_columns=True,
    row_id=("rowid",),
    schemes=("duckdb",),
    example_url="duckdb:///shop.duckdb",
    live=False,
    log_suffixes=(".wal", ".wal.checkpoint", ".wal.recovery"),
    described_at_once=200,
    extra="duckdb",
    driver=DuckdbDriver,
)
