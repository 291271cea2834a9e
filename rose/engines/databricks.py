"""Databricks SQL. It has no read-only session, so the role is the guard."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from rose.engines import BACKTICKS, ESCAPED_STRING, Dialect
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
from rose.engines.warehouse import LOGIN_SECONDS, VARIANT_PATH, Warehouse, fetched, quoted

databricks = LazyLibrary("databricks.sql")
requests = LazyLibrary("requests")
_quoted = partial(quoted, mark="`")

_FAULTS: dict[str, type[Exception]] = {  # by SQLSTATE or its class
    **dict.fromkeys(("07", "0A", "21", "22", "42", "P0"), QueryFault),
    "42501": Refusal,
    "54": OverLimit,
    **dict.fromkeys(("42K03", "42KD9"), ServerFault),  # a table's files are missing or cannot be read
}
_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")  # a size that is not known is given in EiB
_SCAN = re.compile(rf"^[ :+-]*\w*Relation\w* .*Statistics\(sizeInBytes=([\d.E+]+) ({'|'.join(_UNITS)})", re.MULTILINE)
_LONGEST_SECONDS = 172_800  # that it takes as a time limit
_STARTING_SECONDS = 300  # a warehouse that has stopped starts at the first request


class DatabricksDriver(Warehouse):
    password_variable = "DATABRICKS_TOKEN"
    _cursor: Any = None

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.client.rose_seconds != self.server_seconds:
            self.all(f"SET STATEMENT_TIMEOUT = {min(self.server_seconds, _LONGEST_SECONDS)}")
            self.client.rose_seconds = self.server_seconds

    def log_in(self) -> Any:
        options = {"_retry_stop_after_attempts_duration": _STARTING_SECONDS, "user_agent_entry": "rose"} | self.options
        site = f"https://{self.address['host']}:{self.address['port'] or 443}"
        https = {
            "verify": options.get("_tls_trusted_ca_file", not options.get("_tls_no_verify")),
            "timeout": LOGIN_SECONDS,
        }
        if "http_path" not in options:
            raise ServerFault("the URL has no http_path. Copy it from the warehouse's connection details")
        client_id = options.pop("client_id", None) or os.environ.get("DATABRICKS_CLIENT_ID")
        secret = options.pop("client_secret", None) or os.environ.get("DATABRICKS_CLIENT_SECRET")
        if token := options.pop("access_token", None) or self.password:
            options["access_token"] = token
        elif client_id and secret:
            # A service principal's token lasts an hour, which is longer than a login is kept.
            grant = {"grant_type": "client_credentials", "scope": "all-apis"}
            reply = requests.post(f"{site}/oidc/v1/token", grant, auth=(client_id, secret), **https)
            reply.raise_for_status()
            options["access_token"] = reply.json()["access_token"]
        elif options.get("auth_type") != "azure-sp-m2m":  # or the library would open a browser
            raise ServerFault("there is no token. Set DATABRICKS_TOKEN, or DATABRICKS_CLIENT_ID and its _SECRET")
        requests.head(site, **https)  # the library would wait for a mistyped host as it does for one that is starting
        zone = options.pop("timezone", "UTC")
        client = databricks.connect(
            self.address["host"],
            **{"catalog": self.database, "schema": self.schema or None} | options,
            _port=self.address["port"] or 443,
            session_configuration={"TIMEZONE": zone},
            enable_telemetry=False,
            _disable_pandas=True,  # which would give NumPy's types
        )
        client.rose_seconds = None
        return client

    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        # Without waiting for the first rows, so that the query has an id by which it can be cancelled.
        cursor = self._cursor = self.client.cursor()
        cursor.execute_async(sql)
        self.wait(lambda: {"PENDING": "queued", "RUNNING": "running"}.get(cursor.get_query_state().name, "done"))
        yield from fetched(cursor.get_async_execution_result())
        self._cursor = None
        cursor.close()

    def admit(self, sql: str) -> None:
        if self.cap:
            try:
                plan = "\n".join(row[0] for row in self.all(f"EXPLAIN COST {sql}"))
            except QueryFault:
                return  # the query itself gives the better message, with its own positions
            self.check_cap(sum(float(size) * 1024 ** _UNITS.index(unit) for size, unit in _SCAN.findall(plan)))

    def cancel(self) -> None:
        if cursor := self._cursor:
            cursor.cancel()

    def fault(self, error: Exception) -> Exception:
        message = str(error)
        found = re.search(r"SQLSTATE: (\w{5})", message)
        if not isinstance(error, databricks.exc.DatabaseError):
            return ServerFault(message)
        if not found:  # the older errors have no state
            about = f"{message} {error.context.get('diagnostic-info')}"
            return (QueryFault if re.search(r"spark\.sql\S*\.(Analysis|Parse)Exception", about) else ServerFault)(
                message
            )
        # What follows the state is a plan, whose numbers differ in every run.
        return (_FAULTS.get(found[1]) or _FAULTS.get(found[1][:2], ServerFault))(message[: found.start()])

    def survey(self) -> Survey:
        ((catalog, home),) = self.all("SELECT current_catalog(), current_schema()")
        named = self.schema or "schema" in self.options
        schemas = [home] if named else [row[0] for row in self.all("SHOW SCHEMAS") if row[0] != "information_schema"]
        paths = []
        for schema in schemas:
            with contextlib.suppress(Refusal):
                paths += [(catalog, schema, row[1]) for row in self.all(f"SHOW TABLES IN {_quoted(schema)}")]
        return self.surveyed("databricks", paths, home)

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            with contextlib.suppress(QueryFault):  # there is no such table for this role
                rows = self.all(f"DESCRIBE TABLE EXTENDED {_quoted(*path)}")
                columns = [ColumnRow(*row) for row in takewhile(lambda row: row[0][:1] not in ("", "#"), rows)]
                details = {name: value for name, value, _ in rows[len(columns) :]}
                yield Described(path, columns, details.get("Comment"), details.get("View Text"))


_NOW, _TODAY = "TIMESTAMP '{now}Z'", "DATE '{date}'"

DATABRICKS = Dialect(
    name="databricks",
    title="Databricks",
    grammar="databricks",
    tokens={
        "blank": r"\s+|--(?:\\\n|[^\n\r])*",  # a backslash carries a comment on to the next line
        "nested": r"/\*(?!\+)",  # what a hint holds is read as SQL
        "string": f"[rR]'[^']*'|[rR]\"[^\"]*\"|[xX]?{ESCAPED_STRING}|" + ESCAPED_STRING.replace("'", '"'),
        "quoted": BACKTICKS,
        "number": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?:[bB][dD]|[lLsSyYdDfF])?(?!\w)",
        "word": r"\w+",
        "symbol": VARIANT_PATH + r"|/\*\+|\*/|::|\?::|->|=>|\|>|<=>|\|\||>>>|<<|>>|<=|>=|<>|!=|==|![<>]|.",
    },
    fence_tags=("databricks", "spark", "sparksql"),
    quote_mark="`",
    numeric_comparison=True,
    clock={
        **dict.fromkeys(("now()", "getdate()", "current_timestamp", "current_timestamp()"), _NOW),
        **dict.fromkeys(("curdate()", "current_date", "current_date()"), _TODAY),
        "localtimestamp()": "TIMESTAMP_NTZ '{now}'",
        "unix_timestamp()": f"unix_timestamp({_NOW})",
    },
    query_starts=("select", "with", "values", "table", "from", "("),
    # A write may follow a WITH or a FROM. Its words are not reserved, so one alone may be a name.
    not_in_query=r"\binsert (?:into|overwrite)\b"
    r"|(?<=\) )(?:insert with|merge (?:into|with)|delete from|update [^,()]* set)\b",
    row_function="",
    schemes=("databricks",),
    example_url="databricks://host/main/shop?http_path=/sql/1.0/warehouses/id",
    metered=True,
    caps_scans=True,
    extra="databricks",
    driver=DatabricksDriver,
)
