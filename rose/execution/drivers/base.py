"""What a driver provides. One is made for each piece of work, so nothing that a query sets can outlast it."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

Address = dict[str, Any]  # host, port, user, password, database, options, and the db_id that was asked for
# relation, column, type, whether it is in the primary key, the table and column that it refers to, comment
SchemaRow = tuple[str, str, str, bool, str | None, str | None, str | None]


class QueryFault(Exception):
    """The SQL's own fault."""


class Unreachable(Exception):
    """The database's fault, or its set-up's."""


class SetupFault(Unreachable):
    pass


class Driver(Protocol):
    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None: ...

    def describe(self) -> tuple[str, list[SchemaRow], list[str]]:
        """The engine's name and version, the schema, and what the role may do beyond reading."""

    def checksum(self) -> str:
        """Changes when the data does."""

    def query(self, sql: str, now: str) -> tuple[Sequence[str], Iterator[Sequence[Any]]]:
        """Column names, and rows that are fetched as they are asked for."""

    def interrupt(self) -> None:
        """Ends the work on the server. Called from another thread."""

    def close(self) -> None: ...
