"""What an engine's driver provides. Drivers run only in child processes."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib import import_module
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from rose.cases import Cell

Address = dict[str, Any]  # host, port, user, password, database, options, max_scan_bytes, and the db_id asked for
TablePath = tuple[str, ...]  # the parts of a name, such as a database, a schema and a table
Content = tuple[Sequence[str], Sequence[Any]]  # column names and rows


class Listed(NamedTuple):
    """A table or a view that the role can read."""

    path: TablePath  # with every qualifier that a query may give, each as the catalog spells it
    needed: int = 1  # how many of the last parts a query must give
    label: str = ""  # its name, if that is not those parts with dots between them

    @property
    def name(self) -> str:
        return self.label or ".".join(self.path[-self.needed :])


class Survey(NamedTuple):
    engine: str  # its name and version, for the signature
    tables: Sequence[Listed]  # always in the same order
    excess: Sequence[str] = ()  # what the role may do beyond reading, such as "can write to orders"


class ColumnRow(NamedTuple):
    name: str
    type: str
    comment: str | None = None
    primary: bool = False
    target: str | None = None  # the name of the table that it refers to
    target_column: str | None = None


class Described(NamedTuple):
    path: TablePath  # as it was asked for
    columns: Sequence[ColumnRow]
    comment: str | None = None
    definition: str | None = None  # a view's SQL


class Difference(NamedTuple):
    """How a table has changed. A column that it has gained counts as having been NULL."""

    name: str
    columns: Sequence[str]  # its new ones, or its old ones if it was dropped
    rows: Iterable[tuple[Sequence[Any], int]]  # each with the number of times it was gained, which is below 0 if lost


class QueryFault(Exception):
    """The SQL failed through its own fault."""

    kind = "error"  # of its `Failure`


class OverLimit(QueryFault):
    """The SQL may be right, but it passes a limit of the server or of the driver."""

    kind = "limit"


class Refusal(QueryFault):
    """The SQL may be right, but a guard or the role does not permit it."""

    kind = "refusal"


class Unreachable(Exception):
    """The database cannot be used, through no fault of the SQL."""


class ServerFault(Unreachable):
    """The server answers, but with trouble of its own, such as a full disk or another session's lock."""


class Queued(ServerFault):
    """The deadline passed, but the server had kept the query waiting for much of its time."""


class StartOver(Exception):
    """A copier gives up a short cut. The task is run again on a new copy, whose address has `started_over`."""


class LazyLibrary:
    """Stands for a library, and imports it on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


class Connection(Protocol):
    """One is made for each piece of work, so nothing that a query sets can outlast it."""

    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None: ...

    def interrupt(self) -> None:
        """Ends the work on the server. It is called from another thread."""

    def close(self) -> None: ...


class Driver(Connection, Protocol):
    """Only `query` may read a table's rows. The other methods read the catalog."""

    def survey(self) -> Survey: ...

    def describe(self, paths: Sequence[TablePath]) -> Iterable[Described]:
        """Leaves out a table that does not exist, or cannot be read. One that was not listed may be asked for."""

    def stamp(self) -> str | None:
        """Returns a text that changes when the data does, or None if the catalog does not tell."""

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        """Yields the column names, and then the rows, which are fetched as they are asked for."""


class Copier(Connection, Protocol):
    """Holds a disposable copy of the database, on which a write task runs."""

    def execute(self, sql: str) -> Content: ...

    def mark(self, statements: Sequence[str]) -> None:
        """Notes the present state, which `differences` compares with. These statements will follow."""

    def settle(self) -> None:
        """Checks what a commit would."""

    def definitions(self) -> dict[str, str]:
        """Returns the definition of each object, under its kind and name, such as "view tall"."""

    def read_view(self, name: str) -> None:
        """Has the engine work out all of a view's rows, and keeps none."""

    def differences(self, redefined: Sequence[str]) -> Iterator[Difference]:
        """Yields the tables and views that may have changed, by name. Those in `redefined` have another definition."""


def described(rows: Iterable[Sequence[Any]]) -> Iterator[Described]:
    """Gathers a catalog's rows, each of which is a path, the table's comment and definition, and a `ColumnRow`."""
    for (path, comment, definition), columns in groupby(rows, lambda row: row[:3]):
        yield Described(tuple(path), [ColumnRow(*row[3:]) for row in columns], comment, definition)


def cell(value: object) -> Cell:
    """Turns a driver's value into one of the few types in which results are compared."""
    if isinstance(value, str) and value.startswith(("{", "[")):  # some drivers hand JSON over as text
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    plain = _plain(value)
    if isinstance(plain, list | dict):
        return json.dumps(plain, sort_keys=True, ensure_ascii=False)
    return int(plain) if isinstance(plain, bool) else plain


def _plain(value: object) -> Any:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Decimal | float):
        if not math.isfinite(value):
            return str(float(value))
        return int(value) if value == int(value) else float(value)
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return moment.isoformat(" ").removesuffix(" 00:00:00")  # so that a day equals its midnight
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else str(value)
