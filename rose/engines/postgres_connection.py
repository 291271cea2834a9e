"""What reading a PostgreSQL database and copying one share."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rose.engines.driver import (
    Address,
    LazyLibrary,
    OverLimit,
    QueryFault,
    Refusal,
    ServerFault,
    Unreachable,
)

if TYPE_CHECKING:
    import psycopg
else:
    psycopg = LazyLibrary("psycopg")

RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname !~ '^(pg_|information_schema$)'"
# Any role that this one can become counts, since a query can call set_config('role', ...).
REACH_BEYOND_DATA = """
SELECT DISTINCT CASE WHEN rolsuper THEN 'is a superuser' ELSE 'is a member of ' || rolname END FROM pg_roles
WHERE pg_has_role(oid, 'MEMBER') AND (rolsuper OR NOT current_setting('is_superuser')::bool AND rolname IN
      ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'))"""
# By SQLSTATE or its class. An error with none is the driver's, as on a date that Python cannot hold.
_FAULTS: dict[str, type[Exception]] = {
    **dict.fromkeys(("none", "53", "54", "57014", "XX"), OverLimit),
    **dict.fromkeys(("25006", "42501"), Refusal),
    **dict.fromkeys(("08", "40", "53100", "53300", "55P03", "57", "58", "XX001", "XX002"), ServerFault),
}


def connect(address: Address, seconds: float, **changes: Any) -> "psycopg.Connection[Any]":
    names = {"dbname": address["database"], **{key: address[key] for key in ("host", "port", "user", "password")}}
    try:
        connection = psycopg.connect(
            **{"connect_timeout": 5, **address["options"], **names, **changes}, autocommit=True
        )
        # The server's own limits hold even if this process is killed.
        settings = {"statement_timeout": str(round(1000 * seconds) + 500), "TimeZone": "UTC"}
        settings |= {"cursor_tuple_fraction": "1", "standard_conforming_strings": "on", "client_encoding": "UTF8"}
        settings["lock_timeout"] = str(round(500 * seconds) + 1)  # a wait for a lock is not the query's time
        if connection.info.server_version >= 140000:
            settings["client_connection_check_interval"] = "500"
        connection.execute(
            "SELECT set_config(k, v, false) FROM unnest(%s::text[], %s::text[]) t(k, v)",
            (list(settings), list(settings.values())),
        )
        path = "SELECT set_config('search_path', quote_ident(nspname) || ', public', false) FROM pg_namespace"
        connection.execute(f"{path} WHERE nspname = %s", (address["db_id"],))
    except psycopg.Error as error:
        raise Unreachable(str(error).strip().partition("\n")[0]) from None
    return connection


@contextlib.contextmanager
def translated(connection: "psycopg.Connection[Any]") -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        message = error.diag.message_primary or str(error).strip()
        if "memory" in message and not error.sqlstate:  # the client's, not the server's
            raise MemoryError from None
        state = error.sqlstate or "none"
        fault = Unreachable if connection.broken else _FAULTS.get(state) or _FAULTS.get(state[:2], QueryFault)
        raise fault(message) from None
