"""The sides of a case whose queries were run elsewhere, and whose rows came with it."""

from datetime import datetime

from sqlglot import exp

from rose.analysis.side import REJECTED, Side
from rose.cases import Answer, Case, Table
from rose.engines.driver import cell
from rose.execution.database import Database, DatabaseUnavailable, Execution, Failure
from rose.formats.recorded import recorded_golds, unrecorded
from rose.limits import Limits
from rose.phrases import shorten
from rose.sql.clock import pin_clock
from rose.sql.query import Query

_CLOCKS = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.CurrentDatetime)


class RecordedSide(Side):
    """The rows show that an engine took the SQL. So where ROSE cannot, they stand alone, and the side does not fail."""

    def __init__(
        self, sql: Answer | None, outcome: Table | Failure, database: Database, limits: Limits, now: datetime
    ) -> None:
        super().__init__(sql, database, limits, now)
        if isinstance(outcome, Table):
            outcome = Table(outcome.columns, [tuple(map(cell, row)) for row in outcome.rows])  # as a driver gives them
            if not self.query or not self.query.tokens:
                self.answer, self.query = outcome, None
        self._execution = Execution(outcome, bool(self.query and self.query.tokens and _reads_clock(self.query, now)))

    def _why_unchecked(self) -> str:
        """A check finds nothing wrong with a table that it does not know, which would pass for a clean bill."""
        if (why := super()._why_unchecked()) or not self.query:
            return why
        paths = self.query.paths(self.query.find_all(exp.Table))
        unknown = next((path for path in paths if not self.database.schema.find([path])), None)
        return f"no schema describes {'.'.join(unknown)}" if unknown else ""


def _reads_clock(query: Query, now: datetime) -> bool:
    has_word = any(token.name.lower() in ("now", "today") for token in query.tokens)
    return has_word or bool(query.find_all(*_CLOCKS)) or pin_clock(query.text, query.dialect, now)[1]


def recorded_sides(case: Case, database: Database, limits: Limits, now: datetime) -> list[Side]:
    """The prediction, and then each gold. Raises DatabaseUnavailable if any lacks its rows."""
    if lack := unrecorded(case):
        raise DatabaseUnavailable(f"Nothing is run, and {lack[0]}.")
    outcome: Table | Failure | None = case.prediction if isinstance(case.prediction, Table) else case.predicted_result
    if case.error and case.prediction is not None:
        outcome = Failure("error", f"{REJECTED}: {shorten(case.error, 500)}")
    pairs = [(case.prediction, outcome), *recorded_golds(case)]
    return [
        Side(sql, database, limits, now) if rows is None else RecordedSide(sql, rows, database, limits, now)
        for sql, rows in pairs
    ]
