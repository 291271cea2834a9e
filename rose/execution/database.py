"""The interface through which the rest of ROSE uses a database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from rose.cases import Table
from rose.engines import Dialect
from rose.errors import RoseError
from rose.limits import Limits
from rose.sql.schema import Schema


@dataclass(frozen=True, slots=True)
class Failure:
    """A query gave no result, through its own fault."""

    kind: Literal["missing", "error", "timeout"]
    message: str


@dataclass(frozen=True, slots=True)
class Execution:
    outcome: Table | Failure
    reads_clock: bool = False


class DatabaseUnavailable(RoseError):
    """The database or ROSE is at fault, so the case stays unscored."""


class Database(Protocol):
    dialect: Dialect
    engine: str  # name and version, for the signature
    digest: str  # of the data and its descriptions
    live: bool  # its data can change while the digest stands
    schema: Schema
    warnings: list[str]

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        """Run one statement, read-only, under the limits. Many threads may wait in this call at once."""

    def probe(self, sql: str, now: datetime, limits: Limits) -> Table | None:
        """Run a query of our own, or give None if it fails or takes too much work."""

    def apply(
        self, setup: Sequence[str], statements: Sequence[str], now: datetime, limits: Limits, *, writes: bool
    ) -> Execution:
        """Run statements on a disposable copy. The outcome is their changes if `writes`, or else the last result."""

    def scratch(
        self, creates: str, fillings: Sequence[str], queries: Sequence[str], now: datetime, limits: Limits
    ) -> list[list[Table | None]] | None:
        """Make tables in memory, and run every query, read-only, on each filling of INSERT statements in turn.

        A result is None if the filling or the query fails. All is None if the engine cannot do this.
        """
