"""MySQL and MariaDB. Their time limits can be lifted by a query, so the deadline is a KILL."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rose.engines import BACKTICKS, COMMON_TOKENS, ESCAPED_STRING, Dialect
from rose.engines.driver import (
    Address,
    LazyLibrary,
    OverLimit,
    QueryFault,
    Refusal,
    SchemaRow,
    ServerFault,
    Unreachable,
)

if TYPE_CHECKING:
    import pymysql
else:
    pymysql = LazyLibrary("pymysql")

_SCHEMA = """
SELECT c.table_name, c.column_name, c.column_type, c.column_key = 'PRI',
       min(k.referenced_table_name), min(k.referenced_column_name), c.column_comment
FROM information_schema.columns c LEFT JOIN information_schema.key_column_usage k
  ON (k.table_schema, k.table_name, k.column_name) = (c.table_schema, c.table_name, c.column_name)
WHERE c.table_schema = database()
GROUP BY c.table_name, c.ordinal_position, c.column_name, c.column_type, c.column_key, c.column_comment
ORDER BY c.table_name, c.ordinal_position"""
_HARMLESS = {"USAGE", "SELECT", "SHOW VIEW", "REFERENCES", "SHOW DATABASES"}
_LOGIN = ("host", "port", "user", "password", "database")
_FAULTS: dict[int, type[Exception]] = {
    **dict.fromkeys((1053, 1927, 2006, 2013), Unreachable),  # the server is going down, or the connection is gone
    **dict.fromkeys((1021, 1030, 1205, 1213, 1226, 1317, 1412), ServerFault),  # its disk, locks, quotas or operator
    **dict.fromkeys((1037, 1038, 1041, 1104, 1114, 1153, 1436, 1969, 3024, 3170, 3636), OverLimit),
    **dict.fromkeys((1044, 1142, 1143, 1227, 1290, 1370, 1792), Refusal),
}


class MysqlDriver:
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._address = address
        self._connection = self._connect()
        self._mariadb = "MariaDB" in self._connection.get_server_info()
        milliseconds = round(1000 * seconds) + 500
        limit = f"max_statement_time = {seconds + 0.5}" if self._mariadb else f"max_execution_time = {milliseconds}"
        ((self._id,),) = self._all("SELECT connection_id()")
        self._all(f"SET {limit}, time_zone = '+00:00'")

    def _connect(self) -> "pymysql.Connection[Any]":
        names = {key: value for key in _LOGIN if (value := self._address[key])}
        try:
            return pymysql.connect(**self._address["options"] | names, connect_timeout=5, local_infile=False)
        except (pymysql.Error, TypeError) as error:
            raise Unreachable(str(error.args[-1])) from None

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            raise _FAULTS.get(error.args[0], QueryFault)(str(error.args[-1])) from None

    def _all(self, sql: str) -> Sequence[Any]:
        with self._translated():
            cursor = self._connection.cursor()
            cursor.execute(sql)
            rows: Sequence[Any] = cursor.fetchall()
        return rows

    def describe(self) -> tuple[str, list[SchemaRow], list[str]]:
        # A granted role has no ON, so its name is reported: what it allows is not known.
        grants = (
            re.sub(r"\(.*?\)", "", re.split(" ON | TO ", line)[0]).removeprefix("GRANT ")
            for (line,) in self._all("SHOW GRANTS")
        )
        excess = sorted({name.strip() for names in grants for name in names.split(",")} - _HARMLESS)
        version = ".".join(self._all("SELECT version()")[0][0].split(".")[:2])
        engine = f"{'mariadb' if self._mariadb else 'mysql'}-{version}"
        return engine, list(self._all(_SCHEMA)), [f"has {name}" for name in excess]

    def checksum(self) -> str:
        names = [name.replace("`", "``") for name, kind in self._all("SHOW FULL TABLES") if kind == "BASE TABLE"]
        return str([self._all(f"CHECKSUM TABLE `{name}`")[0][1] for name in sorted(names)])

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        self._all(f"SET timestamp = unix_timestamp('{now}')")
        self._all("SET SESSION TRANSACTION READ ONLY")
        with self._translated():
            cursor = self._connection.cursor(pymysql.cursors.SSCursor)
            cursor.execute(sql)
            if not cursor.description:
                raise QueryFault("it returns no result")
            yield [column[0] for column in cursor.description]
            yield from iter(cursor.fetchone, None)

    def interrupt(self) -> None:
        with contextlib.suppress(Unreachable, pymysql.Error), self._connect() as other:
            other.cursor().execute(f"KILL {self._id}")

    def close(self) -> None:
        self.interrupt()  # or the driver would read all the rows that were not wanted
        with contextlib.suppress(pymysql.Error):
            self._connection.close()


MYSQL = Dialect(
    name="mysql",
    title="MySQL/MariaDB",
    grammar="mysql",
    tokens={
        # The server runs what is inside /*! */, so that is no comment.
        "blank": r"[ \t\n\f\r]+|(?:#|--(?=[\x00-\x20]|\Z))[^\n]*|/\*(?!M?!).*?(?:\*/|\Z)",
        "string": f"[xXbBnN]?{ESCAPED_STRING}",
        "quoted": BACKTICKS,
        **COMMON_TOKENS,
        "double": ESCAPED_STRING.replace("'", '"'),
        "symbol": r"/\*M?!|\*/|@@?\w*|->>|->|<=>|:=|&&|\|\||<<|>>|<=|>=|<>|!=|.",
    },
    fence_tags=("mysql",),
    quote_mark="`",
    identifier_case="kept",
    numeric_comparison=True,
    sets_clock=True,
    row_function="json_array",
    bare_columns=True,
    schemes=("mysql", "mariadb"),
    example_url="mysql://reader@host/shop",
    extra="mysql",
    driver=MysqlDriver,
)
