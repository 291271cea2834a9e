"""A whole engine in one file. Its database is a script of CREATE and INSERT statements, and `#` starts a comment."""

import re
import sqlite3
from pathlib import Path

from rose.engines import COMMON_TOKENS, PLAIN_STRING, Dialect
from rose.engines.driver import ColumnRow, Described, Listed, QueryFault, Survey, Unreachable

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
COLUMNS = "SELECT name, type, NULL, pk FROM pragma_table_info(?)"


class ToyDriver:
    def __init__(self, address, seconds, memory_mib):
        try:
            self.script = Path(address["database"]).read_text()
        except OSError as error:
            raise Unreachable(error.strerror) from None
        self.connection = sqlite3.connect(":memory:", check_same_thread=False)
        self.connection.executescript(f"{self.script}; PRAGMA query_only = ON")

    def survey(self):
        return Survey("toy-1", [Listed(path) for path in self.connection.execute(TABLES)])

    def describe(self, paths):
        for path in paths:
            yield Described(path, [ColumnRow(*row) for row in self.connection.execute(COLUMNS, path)])

    def stamp(self):
        return self.script

    def query(self, sql, now):
        try:
            cursor = self.connection.execute(re.sub("#.*", "", sql))
            yield [column[0] for column in cursor.description]
            yield from cursor
        except sqlite3.Error as error:
            raise QueryFault(str(error)) from None

    def interrupt(self):
        self.connection.interrupt()

    def close(self):
        self.connection.close()


TOY = Dialect(
    name="toy",
    title="ToyDB",
    grammar="sqlite",
    tokens={"blank": r"\s+|#[^\n]*", "string": PLAIN_STRING, **COMMON_TOKENS, "symbol": "<=|>=|!=|."},
    fence_tags=("toy",),
    query_starts=("select",),
    schemes=("toy",),
    example_url="toy:///shop.sql",
    driver=ToyDriver,
)
