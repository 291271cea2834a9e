"""MySQL and MariaDB. Their time limits can be lifted by a query, so the deadline is a KILL."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rose.digests import digest
from rose.engines import BACKTICKS, COMMON_TOKENS, ESCAPED_STRING, Dialect
from rose.engines.driver import (
    Address,
    ColumnRow,
    Described,
    LazyLibrary,
    Listed,
    OverLimit,
    QueryFault,
    Refusal,
    ServerFault,
    Survey,
    TablePath,
    Unreachable,
)

if TYPE_CHECKING:
    import pymysql
else:
    pymysql = LazyLibrary("pymysql")

_TABLES = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema = database() ORDER BY 2"
# With a constant for each name, the server opens no other table's definition.
_ONE = "WHERE table_schema = %s AND table_name = %s"
_ABOUT = f"SELECT table_type, table_comment FROM information_schema.tables {_ONE}"
_DEFINITION = f"SELECT view_definition FROM information_schema.views {_ONE}"
_COLUMNS = f"""
SELECT column_name, column_type, column_comment, column_key = 'PRI' FROM information_schema.columns {_ONE}
ORDER BY ordinal_position"""
_KEYS = f"""
SELECT column_name, min(referenced_table_name), min(referenced_column_name)
FROM information_schema.key_column_usage {_ONE} GROUP BY 1"""
_STAMP = """
SELECT table_name, create_time, update_time, table_rows, auto_increment, table_comment FROM information_schema.tables
WHERE table_schema = database() ORDER BY 1"""
_VIEWS = "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = database()"
_SESSION_CLOCK = (  # `SET timestamp` pins these
    *(f"{name}{brackets}" for name in ("current_date", "utc_date") for brackets in ("", "()")),
    *(
        f"{name}{brackets}"
        for name in ("current_time", "current_timestamp", "localtime", "localtimestamp", "utc_time", "utc_timestamp")
        for brackets in ("", "()", "(_)")
    ),
    *("now()", "now(_)", "curdate()", "curtime()", "curtime(_)", "unix_timestamp()"),
)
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
        self._address, self._has_unread_rows = address, False
        self._connection = self._connect()
        self._mariadb = "MariaDB" in self._connection.get_server_info()
        milliseconds = round(1000 * seconds) + 500
        limit = f"max_statement_time = {seconds + 0.5}" if self._mariadb else f"max_execution_time = {milliseconds}"
        ((self._id,),) = self._all("SELECT connection_id()")
        self._all(f"SET {limit}, time_zone = '+00:00'")

    def _connect(self) -> "pymysql.Connection[Any]":
        names = {key: value for key in _LOGIN if (value := self._address[key])}
        try:
            options = {name: _typed(name, value) for name, value in self._address["options"].items()}
            return pymysql.connect(**{"connect_timeout": 5, **options, **names, "local_infile": False})
        except (pymysql.Error, TypeError, ValueError, OSError) as error:
            raise Unreachable(str(error.args[-1])) from None

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            raise _FAULTS.get(error.args[0], QueryFault)(str(error.args[-1])) from None

    def _all(self, sql: str, *values: str) -> Sequence[Any]:
        with self._translated():
            cursor = self._connection.cursor()
            cursor.execute(sql, values or None)
            rows: Sequence[Any] = cursor.fetchall()
        return rows

    def survey(self) -> Survey:
        # The grants of the active roles are listed too. A query cannot turn on any other.
        lines = (re.match(r"GRANT (.*?) ON ", re.sub(r"\(.*?\)", "", line)) for (line,) in self._all("SHOW GRANTS"))
        grants = (line[1] for line in lines if line)
        excess = sorted({name.strip() for names in grants for name in names.split(",")} - _HARMLESS)
        version = ".".join(self._all("SELECT version()")[0][0].split(".")[:2])
        engine = f"{'mariadb' if self._mariadb else 'mysql'}-{version}"
        return Survey(engine, [Listed(path) for path in self._all(_TABLES)], [f"has {name}" for name in excess])

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        for path in paths:
            for kind, comment in self._all(_ABOUT, *path):
                keys = {name: target for name, *target in self._all(_KEYS, *path)}
                columns = [ColumnRow(*row, *keys.get(row[0], ())) for row in self._all(_COLUMNS, *path)]
                if kind == "VIEW":  # whose comment is always that word
                    yield Described(path, columns, None, "".join(sql for (sql,) in self._all(_DEFINITION, *path)))
                else:
                    yield Described(path, columns, comment)

    def stamp(self) -> str:
        with contextlib.suppress(QueryFault):  # MariaDB keeps no such cache
            self._all("SET information_schema_stats_expiry = 0")  # or the figures may be a day old
        return digest(str(self._all(_STAMP)), sorted(map(str, self._all(_VIEWS))))

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        self._all(f"SET timestamp = unix_timestamp('{now}')")
        self._all("SET SESSION TRANSACTION READ ONLY")
        with self._translated():
            cursor = self._connection.cursor(pymysql.cursors.SSCursor)
            cursor.execute(sql)
            if not cursor.description:
                raise QueryFault("it returns no result")
            self._has_unread_rows = True
            yield [column[0] for column in cursor.description]
            yield from iter(cursor.fetchone, None)
            self._has_unread_rows = False

    def interrupt(self) -> None:
        with contextlib.suppress(Unreachable, pymysql.Error), self._connect() as other:
            other.cursor().execute(f"KILL {self._id}")

    def close(self) -> None:
        if self._has_unread_rows:
            self.interrupt()  # or the driver would read them all
        with contextlib.suppress(pymysql.Error):
            self._connection.close()


def _typed(name: str, text: str) -> object:
    """A URL's options are all texts, and the driver would take "false" for true."""
    if name.endswith("_timeout") or name in ("port", "max_allowed_packet"):
        if not str(text).isdecimal():
            raise ValueError(f"{name} must be a whole number")
        return int(text)
    return text if name == "password" else {"true": True, "false": False}.get(str(text).lower(), text)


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
    clock={**dict.fromkeys(_SESSION_CLOCK, ""), "sysdate()": "now()", "sysdate(_)": "now({0})"},
    row_function="json_array",
    bare_columns=True,
    schemes=("mysql", "mariadb"),
    example_url="mysql://reader@host/shop",
    described_at_once=200,
    extra="mysql",
    driver=MysqlDriver,
)
