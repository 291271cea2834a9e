"""SQL Server and Azure SQL. A query runs in a transaction that is never committed, on a connection of its own."""

import contextlib
import socket
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

from rose.engines import COMMON_TOKENS, PLAIN_STRING, Dialect
from rose.engines.driver import (
    ColumnRow,
    Described,
    LazyLibrary,
    OverLimit,
    QueryFault,
    Refusal,
    ServerFault,
    Survey,
    TablePath,
)
from rose.engines.warehouse import LOGIN_SECONDS, Warehouse, quoted, text

mssql = LazyLibrary("pymssql._mssql")

_QUERY_SEVERITIES = range(11, 17)  # higher ones are the server's own, and the library's are lower
_FAULTS: dict[int, type[Exception]] = {
    **dict.fromkeys((229, 230, 262, 297, 300, 916, 3906), Refusal),
    **dict.fromkeys((191, 530, 8618, 8621, 8623, 8632, 8649), OverLimit),
    # Locks, a database that is not available, a view that no longer works, logins, and Azure's quotas and moves.
    **dict.fromkeys((601, 1205, 1222, 3960, 3961, 922, 927, 942, 952, 976, 978, 983, 4060, 4413, 18456), ServerFault),
    **dict.fromkeys((10928, 10929, 10936, 40197, 40501, 40613, 42108, 42109, 49918, 49919, 49920), ServerFault),
}
_TABLES = """
SELECT DB_NAME(), s.name, o.name FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id
WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0"""
_HOME = "SELECT SCHEMA_NAME(), CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128))"
_RIGHTS = """
SELECT permission_name FROM fn_my_permissions(NULL, 'DATABASE')
WHERE permission_name IN ('CONTROL', 'ALTER', 'INSERT', 'UPDATE', 'DELETE') ORDER BY permission_name"""
_COMMENT = "{0}.sys.extended_properties p ON p.class = 1 AND p.name = 'MS_Description' AND p.major_id = o.object_id"
_ABOUT = f"""
SELECT o.object_id, CAST(p.value AS nvarchar(4000)), m.definition
FROM {{0}}.sys.objects o JOIN {{0}}.sys.schemas s ON s.schema_id = o.schema_id
LEFT JOIN {{0}}.sys.sql_modules m ON m.object_id = o.object_id LEFT JOIN {_COMMENT} AND p.minor_id = 0
WHERE o.type IN ('U', 'V') AND s.name = N{{1}} AND o.name = N{{2}}"""
_COLUMNS = f"""
SELECT o.name, t.name, CAST(p.value AS nvarchar(4000)), (
    SELECT count(*) FROM {{0}}.sys.indexes i
    JOIN {{0}}.sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
    WHERE i.is_primary_key = 1 AND i.object_id = o.object_id AND k.column_id = o.column_id)
FROM {{0}}.sys.columns o LEFT JOIN {{0}}.sys.types t ON t.user_type_id = o.user_type_id
LEFT JOIN {_COMMENT} AND p.minor_id = o.column_id
WHERE o.object_id = {{1}} ORDER BY o.column_id"""
_TARGETS = """
SELECT c.name, CASE WHEN s.name = SCHEMA_NAME() THEN o.name ELSE CONCAT(s.name, '.', o.name) END, t.name
FROM {0}.sys.foreign_key_columns k
JOIN {0}.sys.columns c ON c.object_id = k.parent_object_id AND c.column_id = k.parent_column_id
JOIN {0}.sys.columns t ON t.object_id = k.referenced_object_id AND t.column_id = k.referenced_column_id
JOIN {0}.sys.objects o ON o.object_id = t.object_id JOIN {0}.sys.schemas s ON s.schema_id = o.schema_id
WHERE k.parent_object_id = {1} ORDER BY k.constraint_object_id"""


class SqlserverDriver(Warehouse):
    password_variable = "SQLCMDPASSWORD"
    _socket: socket.socket | None = None

    def log_in(self) -> Any:
        library: Any = import_module("pymssql._mssql")
        library.login_timeout = self.options.pop("login_timeout", LOGIN_SECONDS)
        # The library tells of its socket only in this way.
        mssql.set_wait_callback(self._note_socket)
        login = {"server": self.address["host"], "port": str(self.address["port"] or 1433), "appname": "rose"}
        login |= {"user": self.address["user"], "password": self.password or None, "database": self.database}
        client = mssql.connect(**login | self.options)
        client.query_timeout = self.server_seconds
        # A wait for a lock is not the query's time.
        client.execute_non_query(f"SET LOCK_TIMEOUT {round(500 * self.seconds) + 1}; BEGIN TRANSACTION")
        return client

    def _note_socket(self, descriptor: int) -> None:
        self._socket = self._socket or socket.socket(fileno=socket.dup(descriptor))

    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        self.client.execute_query(sql)
        if not (header := self.client.get_header()):
            raise QueryFault("it returns no result")
        yield [column[0] for column in header]
        yield from self.client.get_iterator(mssql.ROW_FORMAT_TUPLE)
        if self.client.get_header():  # statements need no semicolon between them
            raise Refusal("it holds several statements, and only one is permitted")

    def cancel(self) -> None:
        """The server ends the work of a connection that is lost. The library's own cancel is not safe in a thread."""
        if self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.log_out()
        if self._socket:
            self._socket.close()

    def fault(self, error: Exception) -> Exception:
        if not isinstance(error, mssql.MSSQLDatabaseException):
            return ServerFault(error)
        kind = _FAULTS.get(error.number, QueryFault if error.severity in _QUERY_SEVERITIES else ServerFault)
        return kind(error.text.partition("DB-Lib error message")[0] or error.text)

    def survey(self) -> Survey:
        ((home, version),) = self.all(_HOME)
        excess = [f"has {right}" for (right,) in self.all(_RIGHTS)]
        return self.surveyed(f"sqlserver-{version.partition('.')[0]}", self.all(_TABLES), home, excess)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            database = quoted(path[0])
            with contextlib.suppress(QueryFault):  # there is no such database for this role
                for number, comment, definition in self.all(_ABOUT.format(database, *map(text, path[1:]))):
                    targets = {name: target for name, *target in self.all(_TARGETS.format(database, number))}
                    rows = self.all(_COLUMNS.format(database, number))
                    columns = [ColumnRow(name, kind or "", *rest, *targets.get(name, ())) for name, kind, *rest in rows]
                    yield Described(path, columns, comment, definition)


# All of these are reserved, so none can be a name. Each starts another statement, writes, or reaches outside.
_NOT_IN_QUERY = """alter backup begin bulk checkpoint close commit create dbcc deallocate declare delete deny drop exec
execute goto grant if insert into kill open opendatasource openquery openrowset print raiserror readtext reconfigure
restore return revert revoke rollback save set setuser shutdown truncate update updatetext waitfor while writetext"""

SQLSERVER = Dialect(
    name="sqlserver",
    title="SQL Server",
    grammar="tsql",
    tokens={
        "blank": r"[\s\x00-\x1f\u200b]+|--[^\n\r]*",
        "nested": r"/\*",
        "string": f"[nN]?{PLAIN_STRING}",
        "quoted": r"\[[^\]]*(?:\]\][^\]]*)*\]",
        "double": COMMON_TOKENS["double"],
        "number": r"0[xX][0-9a-fA-F]*|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]*)?",  # 0x and 1e are numbers
        "word": r"[\w@#][\w@#$]*",
        "symbol": r"::|\|\||<<|>>|<=|>=|<>|![=<>]|.",
    },
    fence_tags=("tsql", "t-sql", "mssql", "sqlserver"),
    numeric_comparison=True,
    integer_division=True,
    clock={
        # With a T, the text is read alike in every language.
        **dict.fromkeys(("getdate()", "getutcdate()", "current_timestamp"), "CAST('{date}T{time}' AS DATETIME)"),
        **dict.fromkeys(("sysdatetime()", "sysutcdatetime()"), "CAST('{date}T{time}' AS DATETIME2)"),
        "sysdatetimeoffset()": "CAST('{date}T{time}+00:00' AS DATETIMEOFFSET)",
        "current_date": "CAST('{date}' AS DATE)",
    },
    query_starts=("select", "with", "("),
    not_in_query=rf"(?<!\S)(?:{'|'.join(_NOT_IN_QUERY.split())}|use(?! hint| plan)|next value for|\w+ trigger)(?!\S)",
    row_function="",
    schemes=("mssql", "sqlserver"),
    example_url="mssql://reader@host/shop",
    extra="sqlserver",
    driver=SqlserverDriver,
)
