"""Trino. It takes one statement at a time, and a query cannot write, unless a connector's own function does."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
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
from rose.engines.warehouse import LOGIN_SECONDS, Warehouse, fetched, quoted, text

trino = LazyLibrary("trino")
requests = LazyLibrary("requests")

# By an error's name, or else its type.
_FAULTS: dict[str, type[Exception]] = {
    "USER_ERROR": QueryFault,
    **dict.fromkeys(("PERMISSION_DENIED", "READ_ONLY_VIOLATION"), Refusal),
    **dict.fromkeys(("EXCEEDED_LOCAL_MEMORY_LIMIT", "EXCEEDED_GLOBAL_MEMORY_LIMIT", "EXCEEDED_CPU_LIMIT"), OverLimit),
    **dict.fromkeys(("EXCEEDED_SCAN_LIMIT", "EXCEEDED_FUNCTION_MEMORY_LIMIT", "EXCEEDED_SPILL_LIMIT"), OverLimit),
    **dict.fromkeys(("QUERY_TEXT_TOO_LARGE", "QUERY_HAS_TOO_MANY_STAGES", "COMPILER_ERROR"), OverLimit),
    **dict.fromkeys(("USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED"), ServerFault),
    **dict.fromkeys(("ABANDONED_QUERY", "QUERY_REJECTED", "INVALID_SESSION_PROPERTY", "VIEW_IS_STALE"), ServerFault),
    **dict.fromkeys(("INVALID_VIEW", "TRANSACTION_CONFLICT"), ServerFault),
}
# The server refuses these with the same error as it does a table.
_NOT_A_TABLE = ("Cannot execute query", "Cannot set system session property", "cannot impersonate", "cannot become")


class TrinoDriver(Warehouse):
    password_variable = "TRINO_PASSWORD"
    _cursor: Any = None

    def log_in(self) -> Any:
        """Trino has no login. What is kept is the connection to its HTTP server."""
        session = requests.Session()
        session.verify = self.options.get("verify", True)
        return session

    def _connection(self) -> Any:
        options = {"source": "rose", "timezone": "UTC", "request_timeout": LOGIN_SECONDS} | self.options
        token = options.pop("access_token", None) or os.environ.get("TRINO_ACCESS_TOKEN")
        if "cert" in options:
            options["auth"] = trino.auth.CertificateAuthentication(options.pop("cert"), options.pop("key", None))
        elif self.password:
            options["auth"] = trino.auth.BasicAuthentication(self.address["user"], self.password)
        elif token:
            options["auth"] = trino.auth.JWTAuthentication(token)
        if "auth" in options:
            options.setdefault("http_scheme", "https")
        limits = {"query_max_run_time": f"{self.server_seconds}s"}
        limits |= {"query_max_scan_physical_bytes": f"{self.cap}B"} if self.cap and self.untrusted else {}
        place = {key: self.address[key] for key in ("host", "port", "user")}
        place |= {"catalog": self.database, "schema": self._home}
        return trino.dbapi.connect(**options | place, session_properties=limits, http_session=self.client)

    @property
    def _home(self) -> str:
        """Trino has no default schema, so the db_id is tried."""
        return str(self.schema or self.address["db_id"]).lower()

    def _progress(self, statistics: dict[str, Any]) -> None:
        self.queued_for(statistics.get("queuedTimeMillis", 0) / 1000)
        if self.interrupted:  # the deadline may have come before the query had an address
            self.close()

    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        self._cursor = self._connection().cursor(stats_callback=self._progress)
        yield from fetched(self._cursor.execute(sql))

    def cancel(self) -> None:
        if self._cursor:
            self._cursor.cancel()

    def fault(self, error: Exception) -> Exception:
        if isinstance(error, trino.exceptions.TrinoDataError):  # a value that Python cannot hold
            return OverLimit(error)
        if not isinstance(error, trino.exceptions.TrinoQueryError):
            return ServerFault(error)
        if error.error_name == "EXCEEDED_SCAN_LIMIT" and self.cap:
            return self.over_cap()
        kind = _FAULTS.get(error.error_name) or _FAULTS.get(error.error_type, ServerFault)
        whole = kind is Refusal and any(words in error.message for words in _NOT_A_TABLE)
        return (ServerFault if whole else kind)(error.message)

    def survey(self) -> Survey:
        ((version,),) = self.all("SELECT version()")
        where = f"table_schema = {text(self._home)}" if self.schema else "table_schema != 'information_schema'"
        paths = self.all(f"SELECT table_catalog, table_schema, table_name FROM information_schema.tables WHERE {where}")
        return self.surveyed(f"trino-{version}", paths, self._home)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            with contextlib.suppress(QueryFault):  # there is no such table for this role
                rows = self.all(f"SHOW COLUMNS FROM {quoted(*path)}")
                catalog, schema, table = (text(part.lower()) for part in path)
                comments = self.all(
                    "SELECT comment FROM system.metadata.table_comments "
                    f"WHERE catalog_name = {catalog} AND schema_name = {schema} AND table_name = {table}"
                )
                views = self.all(
                    f"SELECT view_definition FROM {quoted(path[0])}.information_schema.views "
                    f"WHERE table_schema = {schema} AND table_name = {table}"
                )
                columns = [ColumnRow(name, kind, comment) for name, kind, _, comment in rows]
                yield Described(path, columns, *(found[0][0] if found else None for found in (comments, views)))


_ZONED = "TIMESTAMP '{now} UTC'"

TRINO = Dialect(
    name="trino",
    title="Trino",
    grammar="trino",
    tokens={
        "blank": r"[ \t\n\r]+|--[^\n\r]*|/\*.*?\*/",
        "string": f"(?:[xX]|[uU]&)?{PLAIN_STRING}",
        **COMMON_TOKENS,
        "number": r"0[xXoObB][0-9a-fA-F_]+|(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?",
        "symbol": r"->|=>|\{-|-\}|\|\||<=|>=|<>|!=|.",
    },
    fence_tags=("trino", "presto"),
    integer_division=True,
    clock={
        **dict.fromkeys(("now()", "current_timestamp"), f"CAST({_ZONED} AS TIMESTAMP(3) WITH TIME ZONE)"),
        "current_timestamp(_)": f"CAST({_ZONED} AS TIMESTAMP({{0}}) WITH TIME ZONE)",
        "localtimestamp": "CAST('{now}' AS TIMESTAMP(3))",
        "localtimestamp(_)": "CAST('{now}' AS TIMESTAMP({0}))",
        "current_date": "DATE '{date}'",
        **dict.fromkeys(("current_time", "current_time(_)"), "TIME '{time}+00:00'"),
        **dict.fromkeys(("localtime", "localtime(_)"), "TIME '{time}'"),
    },
    not_in_query=r"^with session (?!as |\()",  # which could lift the limits
    schemes=("trino",),
    example_url="trino://reader@host:8080/hive/shop",
    caps_scans=True,
    extra="trino",
    driver=TrinoDriver,
)
