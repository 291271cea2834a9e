"""Snowflake. It has no read-only session, so the role is the guard."""

import contextlib
import json
import math
import os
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
from rose.engines.warehouse import LOGIN_SECONDS, VARIANT_PATH, Warehouse, fetched, quoted, text

connector = LazyLibrary("snowflake.connector")
_text = partial(text, backslashes=True)

# By an error's number, its SQLSTATE, or the class of that.
_FAULTS: dict[int | str, type[Exception]] = {
    **dict.fromkeys(("0A", "21", "22", "42", "P0"), QueryFault),
    **dict.fromkeys((2003, 2043), QueryFault),  # no such object, whose state is 02000 for a schema or a database
    "42501": Refusal,
    **dict.fromkeys(("54", 252005), OverLimit),  # the second is a value that Python cannot hold
    # These come with the states of a query's own faults: no warehouse or a suspended one, a quota that is used up,
    # no current database or schema, and a view that no longer works.
    **dict.fromkeys((606, 90064, 90073, 90105, 90106, 2037, 2057), ServerFault),
}
_COLUMNS = """
SELECT column_name, data_type, numeric_precision, numeric_scale, comment FROM {}.information_schema.columns
WHERE {} ORDER BY ordinal_position"""


class SnowflakeDriver(Warehouse):
    password_variable = "SNOWFLAKE_PASSWORD"
    _running = False

    def log_in(self) -> Any:
        if str(self.options.get("authenticator")).lower() in ("externalbrowser", "oauth_authorization_code"):
            raise ServerFault("ROSE cannot log in through a browser. Use a key pair or a token")
        os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"  # or it asks every cloud where it is running
        login = {
            "account": (self.address["host"] or "").removesuffix(".snowflakecomputing.com"),
            **{key: self.address[key] for key in ("user", "port")},
            "password": self.password,
            "token": "authenticator" in self.options and os.environ.get("SNOWFLAKE_TOKEN"),
            "private_key_file_pwd": "private_key_file" in self.options and os.environ.get("PRIVATE_KEY_PASSPHRASE"),
            "database": self.database,
            "schema": self.schema,
        }
        options = {"login_timeout": LOGIN_SECONDS, "timezone": "UTC", "query_tag": "rose"}
        options |= {key: value for key, value in login.items() if value} | self.options
        quiet = {"CLIENT_TELEMETRY_ENABLED": False, "ABORT_DETACHED_QUERY": True}
        client = connector.connect(**options, session_parameters=quiet, client_out_of_band_telemetry_enabled=False)
        client.telemetry_enabled = False
        return client

    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        # A query that is kept in a queue is ended before its deadline, and so is not taken for a slow one.
        queue = {"STATEMENT_QUEUED_TIMEOUT_IN_SECONDS": math.ceil(self.queue_seconds)}
        with self.client.cursor() as cursor:
            self._running = True
            try:
                cursor.execute(sql, num_statements=1, timeout=self.server_seconds, statement_parameters=queue)
            finally:
                self._running = False
            yield from fetched(cursor)

    def admit(self, sql: str) -> None:
        if self.cap:
            try:
                ((plan,),) = self.all(f"EXPLAIN USING JSON {sql}")  # which needs no warehouse
            except QueryFault:
                return  # the query itself gives the better message, with its own positions
            self.check_cap(json.loads(plan).get("GlobalStats", {}).get("bytesAssigned", 0))

    def cancel(self) -> None:
        if self._running:  # its id is not known until it ends, but it is alone in its session
            self.client.cursor().execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({self.client.session_id})", timeout=5)

    def fault(self, error: Exception) -> Exception:
        if not isinstance(error, connector.Error):
            return ServerFault(error)
        state = error.sqlstate or ""
        kind = _FAULTS.get(error.errno) or _FAULTS.get(state) or _FAULTS.get(state[:2], ServerFault)
        return kind(error.raw_msg or error)  # the full message has the query's id, which differs in every run

    def _tables(self, columns: str, view: str = "tables") -> list[Sequence[Any]]:
        where = "table_schema = current_schema()" if self.schema else "table_schema != 'INFORMATION_SCHEMA'"
        return self.all(f"SELECT table_schema, table_name{columns} FROM information_schema.{view} WHERE {where}")

    def survey(self) -> Survey:
        ((database, schema),) = self.all("SELECT current_database(), current_schema()")
        if not database or (self.schema and not schema):
            raise ServerFault(f"{self.address['database']} does not exist, or the role may not use it")
        paths = {(database, *path) for view in ("tables", "views") for path in self._tables("", view)}
        # Its version changes every week, and nobody can choose it, so it is not in the signature.
        return self.surveyed("snowflake", list(paths), schema or "PUBLIC")

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            # A name that was not listed is as a query spelt it, which most often is without quotes.
            found = (self._described(spelling) for spelling in dict.fromkeys((path, tuple(map(str.upper, path)))))
            if about := next(filter(None, found), None):
                yield about._replace(path=path)

    def _described(self, path: TablePath) -> Described | None:
        database, where = quoted(path[0]), f"table_schema = {_text(path[1])} AND table_name = {_text(path[2])}"
        try:
            rows = self.all(_COLUMNS.format(database, where))
        except QueryFault:  # there is no such database for this role
            return None
        if not rows:
            return None
        keys = self._keys(path)
        columns = [
            ColumnRow(name, f"{kind}({digits},{scale})" if kind == "NUMBER" else kind, comment, *keys.get(name, ()))
            for name, kind, digits, scale, comment in rows
        ]
        about = f"SELECT comment, {{}} FROM {database}.information_schema.{{}} WHERE {where}"
        found = self.all(about.format("view_definition", "views")) or self.all(about.format("NULL", "tables"))
        return Described(path, columns, *(found[0] if found else ()))

    def _keys(self, path: TablePath) -> dict[str, tuple[Any, ...]]:
        keys: dict[str, tuple[Any, ...]] = {}
        with contextlib.suppress(QueryFault):  # a view has none
            for key in self.records(f"SHOW PRIMARY KEYS IN TABLE {quoted(*path)}"):
                keys[key["column_name"]] = (True,)
            for key in self.records(f"SHOW IMPORTED KEYS IN TABLE {quoted(*path)}"):
                name, schema = key["fk_column_name"], key["pk_schema_name"]
                target = key["pk_table_name"] if schema == self.client.schema else f"{schema}.{key['pk_table_name']}"
                keys[name] = (keys.get(name, (False,))[0], target, key["pk_column_name"])
        return keys

    def stamp(self) -> str:
        return digest(sorted(map(str, self._tables(", row_count, last_altered"))))


_NOW = "CAST('{now} +00:00' AS TIMESTAMP_LTZ)"
_READINGS = {
    **dict.fromkeys(("current_timestamp", "localtimestamp"), _NOW),
    **dict.fromkeys(("current_time", "localtime"), "CAST('{time}' AS TIME)"),
    "current_date": "CAST('{date}' AS DATE)",
}

SNOWFLAKE = Dialect(
    name="snowflake",
    title="Snowflake",
    grammar="snowflake",
    tokens={
        "blank": r"\s+|(?:--|//)[^\n\r]*|/\*.*?\*/",
        "string": rf"[xX]?{ESCAPED_STRING}|\$\$.*?\$\$",
        **COMMON_TOKENS,
        "symbol": VARIANT_PATH + r"|\$\w+|::|->>|->|=>|\{-|-\}|\|\||<=|>=|<>|!=|.",
    },
    fence_tags=("snowflake",),
    numeric_comparison=True,
    clock={
        **{word + form: sql for word, sql in _READINGS.items() for form in ("", "()", "(_)")},
        **dict.fromkeys(("getdate()", "systimestamp()"), _NOW),
        "sysdate()": "CAST('{now}' AS TIMESTAMP_NTZ)",
    },
    query_starts=("select", "with", "("),
    # The first two run further statements. The others read another query's result, or act on the account.
    not_in_query=r"->>|\bas procedure \(|\bresult_scan(?= \()|\bsystem\$(?!typeof )\w+",
    row_function="",
    schemes=("snowflake",),
    example_url="snowflake://reader@account/shop/public?warehouse=small",
    metered=True,
    caps_scans=True,
    extra="snowflake",
    driver=SnowflakeDriver,
)
