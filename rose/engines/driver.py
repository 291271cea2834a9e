"""What an engine's driver provides. Drivers run only in child processes."""

import json
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib import import_module
from typing import Any, Protocol

from rose.cases import Cell

Address = dict[str, Any]  # host, port, user, password, database, options, and the db_id that was asked for
# relation, column, type, whether it is in the primary key, the table and column that it refers to, comment
SchemaRow = tuple[str, str, str, bool, str | None, str | None, str | None]
Content = tuple[Sequence[str], Sequence[Any]]  # column names and rows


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


class SetupFault(Unreachable):
    """The case's set-up SQL failed."""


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
    def describe(self) -> tuple[str, list[SchemaRow], list[str]]:
        """Returns the engine's name and version, the schema, and what the role may do beyond reading."""

    def checksum(self) -> str:
        """Returns a text that changes when the data does."""

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        """Yields the column names, and then the rows, which are fetched as they are asked for."""


class Copier(Connection, Protocol):
    """Holds a disposable copy of the database, on which a write task runs."""

    def execute(self, sql: str) -> Content: ...

    def mark(self) -> None:
        """Notes the present state, which `touched` compares with and `rewind` returns to."""

    def touched(self) -> list[str]: ...

    def definitions(self) -> dict[str, str]: ...

    def content(self, name: str) -> Content:
        """Returns a table's rows, or nothing if there is no such table."""

    def rewind(self) -> None: ...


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
