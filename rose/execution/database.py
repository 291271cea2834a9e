"""The interface through which the rest of ROSE uses a database."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol, Self

from rose.cases import Table
from rose.digests import digest
from rose.engines import Dialect
from rose.errors import RoseError
from rose.limits import Limits
from rose.sql.schema import Relation, Schema

_PROBES_KEPT = 2000


@dataclass(frozen=True, slots=True)
class Failure:
    """A query had its chance, and gave no result. A `limit` is on size, and a `refusal` is a guard's or a role's."""

    kind: Literal["missing", "error", "timeout", "limit", "refusal"]
    message: str

    @property
    def imposed(self) -> bool:
        """Whether the query may be right, and run under other limits or rights."""
        return self.kind in ("timeout", "limit", "refusal")


@dataclass(frozen=True, slots=True)
class Execution:
    outcome: Table | Failure
    reads_clock: bool = False
    cost: float = 0  # in seconds


def data_digest(contents: object, relations: Iterable[Relation], *more: object) -> str:
    """Stored results and baselines hold these digests, so a new field of `Relation` must not enter them."""
    return digest(contents, [{"name": each.name, "columns": each.columns} for each in relations], *more)


class KnownProbes:
    """Many queries ask the same of a column, so small answers are remembered."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Execution] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return KnownProbes, ()  # other threads may be adding to it

    def answer(
        self, sql: str, now: datetime, limits: Limits, budget: float, run: Callable[[], Execution]
    ) -> Table | None:
        """The same whatever was asked before: an answer that cost more than this budget is not given."""
        execution = self._known.get((sql, now, limits)) or run()
        if not isinstance(table := execution.outcome, Table) or execution.cost > budget:
            return None
        if len(self._known) >= _PROBES_KEPT:
            self._known = {}
        if len(table.rows) <= 50 and len(sql) + len(str(table.rows)) < 4000:
            self._known[sql, now, limits] = execution
        return table


class DatabaseUnavailable(RoseError):
    """The database or ROSE is at fault, so the case stays unscored."""

    status: Literal["database-missing", "database-changed"] = "database-missing"


class DatabaseChanged(DatabaseUnavailable):
    """The data is no longer known to be what its digest says."""

    status = "database-changed"

    @classmethod
    def of(cls, db_id: str) -> Self:
        mend = "Start a new run when nothing is writing to it"
        return cls(f"The database {db_id} changed during the run, so cases on it are unscored from then on. {mend}.")


class Database(Protocol):
    dialect: Dialect
    engine: str  # name and version, for the signature
    digest: str  # of the data and its descriptions
    live: bool  # its data can change while the digest stands
    schema: Schema
    unprobed: str  # why it answers no probe, or empty if it does
    warnings: list[str]

    def check_files(self) -> None:
        """Raises DatabaseChanged if they have been written to since it was opened. So does any query."""

    def rows_changed(self) -> bool:
        """Whether a server's catalog shows a change since it was opened."""

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        """Run one statement, read-only, under the limits. Many threads may wait in this call at once."""

    def probe(self, sql: str, now: datetime, limits: Limits, budget: float = 0) -> Table | None:
        """Run a query of our own, or give None if it fails or costs too much.

        It may cost `budget` seconds or the engine's own allowance, whichever is more, within the time limit.
        """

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
