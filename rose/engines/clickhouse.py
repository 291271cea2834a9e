"""ClickHouse, over HTTP. Its `readonly` setting refuses writes, outside data, and any change to the limits."""

import contextlib
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rose.digests import digest
from rose.engines import COMMON_TOKENS, ESCAPED_STRING, Dialect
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
from rose.engines.warehouse import LOGIN_SECONDS, Warehouse, text

clickhouse = LazyLibrary("clickhouse_connect")
_text = partial(text, backslashes=True)

_TOO_MANY_BYTES = 307
# It has hundreds of errors for a query's faults, so those of the server are listed, by the words in their names.
_FAULTS: dict[str, type[Exception]] = {
    "READONLY|ACCESS_DENIED|.*_NOT_ALLOWED|SETTING_CONSTRAINT_VIOLATION": Refusal,
    "TOO_MANY_(ROWS|BYTES|COLUMNS|PARTITIONS|TEMPORARY).*|TOO_(SLOW|DEEP.*|BIG.*|LARGE.*)|.*_LIMIT_EXCEEDED": OverLimit,
    "(.*_)?(AUTHENTICATION|PASSWORD|USER|EXPIRED|QUOTA|SIMULTANEOUS|OVERLOADED|CANCELLED|ABORTED|TIMEOUT|NETWORK|SOCKET"
    "|CONNECTION|CONNECTIONS|DNS|REPLICA|REPLICAS|SHARD|KEEPER|ZOOKEEPER|S3|AZURE|HDFS|REMOTE|SPACE|FILE|CORRUPTED"
    "|CHECKSUM|DEADLOCK|ALLOCATE|SCHEDULE|LOAD|LOGICAL|EXCEPTION|POSTGRESQL|MYSQL)(_.*)?"
    "|CANNOT_READ_ALL_DATA|TABLE_IS_(DROPPED|READ_ONLY|BEING_RESTARTED)|SYSTEM_ERROR": ServerFault,
}
_HERE = "database = currentDatabase()"
_ROWS = f"SELECT name, total_rows, toString(metadata_modification_time) FROM system.tables WHERE {_HERE}"
# An insert or a mutation takes a new block number. A merge takes none.
_BLOCKS = f"""
SELECT table, max(greatest(max_block_number, data_version)) FROM system.parts WHERE active AND {_HERE} GROUP BY table"""


class ClickhouseDriver(Warehouse):
    password_variable = "CLICKHOUSE_PASSWORD"
    _running = ""  # the query's id

    def log_in(self) -> Any:
        login = {"host": self.address["host"], "port": self.address["port"], "username": self.address["user"]}
        defaults = {"connect_timeout": LOGIN_SECONDS, "send_receive_timeout": 3600, "client_name": "rose"}
        return clickhouse.get_client(
            **login,
            password=self.password,
            database=self.database,
            # With no session, a query leaves nothing behind, and a second request can end it.
            generic_args=defaults | self.options | {"autogenerate_session_id": False},
        )

    def _settings(self) -> dict[str, Any]:
        """Those that the user's profile lets us change. One that is read-only already lets us change none."""
        cap = self.cap if self.untrusted else 0
        wanted = {"max_execution_time": self.server_seconds, "cancel_http_readonly_queries_on_client_close": 1}
        # A profile may say `break`, which would cut a result short in silence.
        modes = dict.fromkeys(("timeout_overflow_mode", "read_overflow_mode", "result_overflow_mode"), "throw")
        zone = {"session_timezone": self.options.get("session_timezone", "UTC")}
        settings = wanted | modes | zone | ({"max_bytes_to_read": cap} if cap else {}) | {"readonly": 1}
        known = self.client.server_settings
        settings = {name: value for name, value in settings.items() if name in known and not known[name].readonly}
        if cap and "max_bytes_to_read" not in settings:
            raise ServerFault("the user may not change settings. Put max_bytes_to_read in its profile, not in the URL")
        if "readonly" not in settings and known["readonly"].value == "0":
            raise ServerFault("the user may not set readonly. Put readonly = 1 in its profile")
        return settings

    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        self._running = str(uuid.uuid4())
        settings = self._settings() | {"query_id": self._running}
        with self.client.query_rows_stream(sql, settings=settings, query_formats={"FixedString": "string"}) as rows:
            yield rows.source.column_names or self._names(sql)
            yield from rows
        self._running = ""

    def _names(self, sql: str) -> list[str]:
        """The server sends nothing at all for a result with no rows."""
        return [row[0] for row in self.client.query(f"DESCRIBE ({sql}\n)", settings=self._settings()).result_rows]

    def cancel(self) -> None:
        if self._running:
            self.client.command(f"KILL QUERY WHERE query_id = '{self._running}' ASYNC")

    def fault(self, error: Exception) -> Exception:
        found = re.match(r".*Code: (\d+)\. (?:DB::Exception: )?(.*)\(([A-Z][A-Z0-9_]+)\)", str(error), re.DOTALL)
        if not found:
            return ServerFault(error)
        if int(found[1]) == _TOO_MANY_BYTES and self.cap:
            return self.over_cap()
        if "FORMAT Native. Expected one of: SETTINGS" in found[2]:  # the library adds a clause of its own
            return Refusal("it has a FORMAT clause, and ROSE must choose the format")
        kind = next((kind for names, kind in _FAULTS.items() if re.fullmatch(names, found[3])), QueryFault)
        shared = re.search(r"\(total\)|\(for user\)|user memory limit", found[2], re.IGNORECASE)  # with other queries
        return (ServerFault if shared and kind is OverLimit else kind)(found[2])

    def survey(self) -> Survey:
        paths = self.all(f"SELECT database, name FROM system.tables WHERE {_HERE}")
        version = ".".join(self.client.server_version.split(".")[:2])
        return self.surveyed(f"clickhouse-{version}", paths, self.database)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            database, table = map(_text, path)
            about = f"SELECT comment, as_select FROM system.tables WHERE database = {database} AND name = {table}"
            for comment, definition in self.all(about):
                # Its primary key only sorts the rows, and need not be unique, so it is left out.
                where = f"database = {database} AND table = {table}"
                rows = self.all(f"SELECT name, type, comment FROM system.columns WHERE {where} ORDER BY position")
                yield Described(path, [ColumnRow(*row) for row in rows], comment, definition)

    def stamp(self) -> str:
        rows = self.all(_ROWS)
        with contextlib.suppress(Refusal):  # few roles may see the parts
            rows += self.all(_BLOCKS)
        return digest(sorted(map(str, rows)))


_NOW, _NOW64 = "toDateTime('{now}', 'UTC')", "toDateTime64('{now}', {0}, 'UTC')"

CLICKHOUSE = Dialect(
    name="clickhouse",
    title="ClickHouse",
    grammar="clickhouse",
    tokens={
        "blank": r"[\s\u180e\u200b-\u200d\u2060\ufeff]+|(?:--|//|#[ !])[^\n]*",
        "nested": r"/\*",
        "string": rf"[xXbB]?{ESCAPED_STRING}|(?P<tag>\$\w*\$).*?(?P=tag)|\u2018[^\u2019]*\u2019",
        "quoted": ESCAPED_STRING.replace("'", "`") + r"|\u201c[^\u201d]*\u201d",
        **COMMON_TOKENS,
        "double": ESCAPED_STRING.replace("'", '"'),
        "word": r"[A-Za-z_$][A-Za-z0-9_$]*",
        "symbol": r"::|->|<=>|\|\||<=|>=|<>|!=|==|.",
    },
    fence_tags=("clickhouse",),
    identifier_case="kept",
    clock={
        **dict.fromkeys(("now()", "current_timestamp", "current_timestamp()", "nowinblock()"), _NOW),
        **dict.fromkeys(("utctimestamp()", "utc_timestamp()", "localtimestamp", "localtimestamp()"), _NOW),
        **dict.fromkeys(("now(_)", "current_timestamp(_)", "nowinblock(_)"), f"toTimeZone({_NOW}, {{0}})"),
        **dict.fromkeys(("today()", "curdate()", "current_date", "current_date()"), "toDate('{date}')"),
        "now64()": _NOW64.replace("{0}", "3"),
        "now64(_)": _NOW64,
        "now64(_, _)": f"toTimeZone({_NOW64}, {{1}})",
        "yesterday()": "toDate('{yesterday}')",
    },
    query_starts=("select", "with", "from", "("),
    row_function="tuple",
    schemes=("clickhouse", "clickhousedb"),
    example_url="clickhouse://reader@host:8123/shop",
    caps_scans=True,
    extra="clickhouse",
    driver=ClickhouseDriver,
)
