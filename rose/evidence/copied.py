"""A side that runs on a disposable copy: a write task's, or one that follows set-up SQL."""

from collections import Counter
from datetime import datetime

from rose.cases import Answer, Case, Table
from rose.evidence.side import Side
from rose.execution.engine import Database, DatabaseUnavailable, Execution
from rose.limits import Limits
from rose.phrases import counted, one_line, shorten
from rose.sql.query import Query
from rose.sql.statements import split_statements, write_refusal

_DETAILS_PER_GROUP, _MOST_GROUPS = 3, 12


class CopiedSide(Side):
    """For a write, `table` holds the changes. It has no findings: a probe would see the source, not the copy."""

    def __init__(self, answer: Answer | None, case: Case, database: Database, limits: Limits, now: datetime) -> None:
        self.writes, self._setup = case.writes, case.context.setup_sql
        super().__init__(answer, database, limits, now)

    def _refusal(self, query: Query) -> str | None:
        if not self.writes:
            return query.refusal
        statements = split_statements(query)
        return write_refusal(statements, query.dialect) if statements else "holds nothing but BEGIN and COMMIT"

    def _run(self, query: Query) -> Execution:
        setup = [statement for sql in self._setup for statement in split_statements(Query(sql, query.dialect))]
        if refusal := write_refusal(setup, query.dialect):
            raise DatabaseUnavailable(f"The set-up SQL {refusal}.")
        return self.database.apply(setup, split_statements(query), self.now, self._limits, writes=self.writes)

    @property
    def subject(self) -> None:
        return None

    def probe(self, sql: str) -> None:
        return None


def side_of(answer: Answer | None, case: Case, database: Database, limits: Limits, now: datetime) -> Side:
    if case.writes or case.context.setup_sql:
        return CopiedSide(answer, case, database, limits, now)
    return Side(answer, database, limits, now)


def show_changes(changes: Table, *, values: bool) -> str:
    """True counts for each table and kind of change, with the first few of each."""
    groups = Counter(row[:2] for row in changes.rows)
    parts = []
    for (change, name), count in list(groups.items())[:_MOST_GROUPS]:
        details = [str(row[2]) for row in changes.rows if row[:2] == (change, name)][:_DETAILS_PER_GROUP]
        what = (
            name
            if change in ("created", "redefined", "dropped")
            else f"{counted(count, 'row')} {f'of {name!s}' if name else ''}"
        )
        shown = " | ".join([shorten(detail, 300) for detail in details] + ["…"] * (count > len(details)))
        parts.append(f"{change!s} {what!s}" + (f" [{shown}]" if values else ""))
    more = [f"and {len(groups) - _MOST_GROUPS} more"] * (len(groups) > _MOST_GROUPS)
    return one_line("; ".join(parts + more)) or "nothing changes"
