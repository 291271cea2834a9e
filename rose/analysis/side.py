"""One side of a case, the prediction or a gold, run on its database."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from sqlglot import exp

from rose.analysis.checks import CHECKS, all_skipped, run_checks
from rose.analysis.checks.aggregates_and_limits import check_ranking, may_keep_null
from rose.analysis.checks.blind_spots import blind_spot
from rose.analysis.checks.facts import Check, Fact, Subject
from rose.cases import Answer, Case, Row, Table, earlier_writes, script_of
from rose.execution.database import Database, DatabaseUnavailable, Execution, Failure
from rose.limits import Limits
from rose.phrases import counted, one_line, shorten
from rose.sql.canonical import canonical
from rose.sql.query import Query, split_statements, write_refusal
from rose.sql.replies import Final, final_sql
from rose.sql.schema import Relation

_PROBE_FACTOR = 20  # a probe may cost this many times what its query did
_REPLY_FACTOR = 20  # a reply, with its reasoning, may be this many times as long as a query
_CHEAP_SECONDS = 0.05
REJECTED = "does not run"  # said of SQL that the database was given
_OTHER_CHECKS = tuple(check for check in CHECKS if check is not check_ranking)


class Checked(NamedTuple):
    facts: list[Fact]
    skipped: dict[str, str]  # by a check's name, why it did not run to its end. Its finding nothing proves nothing

    def plus(self, other: "Checked") -> "Checked":
        return Checked(self.facts + other.facts, self.skipped | other.skipped)


class Side:
    """A query and its result. Each piece of work is done once, on first use, however many threads share it."""

    writes = False

    def __init__(self, answer: Answer | None, database: Database, limits: Limits, now: datetime) -> None:
        self.answer, self.database = answer, database
        self.query: Query | None = None
        self.taken: Final | None = None  # if the SQL was only part of a reply
        self.now, self._limits = now, limits
        self._lock = threading.RLock()
        self._execution: Execution | None = None
        self._canonical: str | None = None
        self._checked: dict[tuple[Check, ...], Checked] = {}
        if isinstance(answer, Table):
            self._execution = Execution(answer)
        elif answer is None:
            self._execution = Execution(Failure("missing", "is missing"))
        elif failure := self._read(answer if isinstance(answer, str) else script_of(answer), limits):
            self._execution = Execution(failure)

    def _read(self, text: str, limits: Limits) -> Failure | None:
        too_long = Failure("limit", f"is longer than the limit of {limits.sql_bytes:,} bytes")
        if len(text) > _REPLY_FACTOR * limits.sql_bytes:
            return too_long
        final = final_sql(text, self.database.dialect, writes=self.writes)
        if final.sql is None:
            return Failure("error", f"holds no SQL: {final.account}")
        if len(final.sql.encode(errors="replace")) > limits.sql_bytes:
            return too_long
        self.query, self.taken = Query(final.sql, self.database.dialect), final if final.account else None
        if not self.query.tokens:
            return Failure("missing", "is empty")
        refusal = self._refusal(self.query)
        return Failure("refusal" if self.query.is_sql else "error", refusal) if refusal else None

    def _refusal(self, query: Query) -> str | None:
        return query.refusal

    def _run(self, query: Query) -> Execution:
        return self.database.run(query.statement, self.now, self._limits)

    @property
    def execution(self) -> Execution:
        with self._lock:
            if self._execution is None:
                assert self.query
                self._execution = self._run(self.query)
                if (failure := self.failure) and failure.kind != "timeout":
                    failure = replace(failure, message=f"{REJECTED}: {failure.message}")
                    self._execution = replace(self._execution, outcome=failure)
            return self._execution

    @property
    def failure(self) -> Failure | None:
        outcome = self.execution.outcome
        return outcome if isinstance(outcome, Failure) else None

    @property
    def table(self) -> Table:
        """The result, of a side that has no failure."""
        outcome = self.execution.outcome
        assert isinstance(outcome, Table)
        return outcome

    @property
    def tree(self) -> exp.Expr | None:
        return self.query.tree if self.query else None

    @property
    def canonical(self) -> str | None:
        """The query in its canonical spelling, or None for a bare result table."""
        if self._canonical is None and self.query and self.query.tokens:
            self._canonical = canonical(self.query, self.database.schema)
        return self._canonical

    @property
    def tables(self) -> list[Relation]:
        """The stored tables and views that the query reads, by name. No other is described."""
        if not self.query:
            return []
        written = self.query.paths(self.query.find_all(exp.Table)) if self.tree else self.query.dotted_names()
        found = self.database.schema.find(written, listed_only=not self.tree)
        return sorted(set(found), key=lambda relation: relation.parts)

    @property
    def relations(self) -> list[Relation]:
        """What cascade version 1 takes for `tables`, in the schema's order. It heeds no qualifier and no WITH."""
        schema = self.database.schema
        if self.query and self.tree:
            names = [table.name for table in self.query.find_all(exp.Table)]
        else:
            names = [token.name for token in self.query.tokens] if self.query else []
        used = {relation.name for relation in map(schema.relation, names) if relation}
        return [relation for relation in schema.relations.values() if relation.name in used]

    @property
    def subject(self) -> Subject | None:
        """What the checks and the offline judge look at, unless they cannot follow the query."""
        return None if self._why_unchecked() else self.as_parsed

    @property
    def as_parsed(self) -> Subject | None:
        if not self.query or not self.tree or self.failure:
            return None
        return Subject(self.query, self.tree, self.table, self.database.schema, self.probe, self.database.unprobed)

    @property
    def facts(self) -> list[Fact]:
        return self.ranking.facts + self._check(*_OTHER_CHECKS).facts

    @property
    def skipped_checks(self) -> dict[str, str]:
        return self.ranking.skipped | self._check(*_OTHER_CHECKS).skipped

    @property
    def ranking(self) -> Checked:
        """What a LIMIT cuts through or keeps. Finding that out runs the query again."""
        return self._check(check_ranking)

    @property
    def faults(self) -> Checked:
        """The checks that can find a fault here. A tie is none, so it is not always looked for."""
        others, subject = self._check(*_OTHER_CHECKS), self.subject
        return self.ranking.plus(others) if not subject or may_keep_null(subject) else others

    @property
    def reported(self) -> Checked:
        """A report is not worth running a costly query again."""
        cheap = self.execution.cost <= _CHEAP_SECONDS
        return Checked(self.facts, self.skipped_checks) if cheap else self.faults

    def _check(self, *checks: Check) -> Checked:
        with self._lock:
            if checks not in self._checked:
                subject = self.subject
                found = run_checks(subject, checks) if subject else ([], all_skipped(self._why_unchecked(), checks))
                self._checked[checks] = Checked(*found)
            return self._checked[checks]

    def _why_unchecked(self) -> str:
        """The reason why no check can look at this side, or an empty text if they can."""
        return "it has no result" if self.failure else self._why_unread

    @cached_property
    def _why_unread(self) -> str:
        if not self.query or not self.tree:
            return "it has no SQL that can be parsed"
        part = blind_spot(self.query, self.database.schema)
        return f"it has {part}, which the checks cannot follow" if part else ""

    def with_rows(self, rows: Sequence[Row]) -> "Side":
        """The same side, with its rows in another order."""
        twin = copy(self)
        twin._execution = replace(self.execution, outcome=Table(self.table.columns, rows))
        return twin

    def beside(self, sql: str) -> "Side":
        """Another query, on the same database, limits and clock."""
        return Side(sql, self.database, self._limits, self.now)

    def probe(self, sql: str, factor: float = _PROBE_FACTOR) -> Table | None:
        return self.database.probe(sql, self.now, self._limits, factor * self.execution.cost)

    def scratch(self, creates: str, fillings: Sequence[str], queries: Sequence[str]) -> list[list[Table | None]] | None:
        return self.database.scratch(creates, fillings, queries, self.now, self._limits)


_DETAILS_PER_GROUP, _MOST_GROUPS = 3, 12
DEFINITION_CHANGES = ("created", "redefined", "dropped")


class CopiedSide(Side):
    """For a write, `table` holds the changes. It has no facts: a probe would see the source, not the copy."""

    def __init__(self, answer: Answer | None, case: Case, database: Database, limits: Limits, now: datetime) -> None:
        self.writes, self._setup, self._earlier_writes = case.writes, case.context.setup_sql, earlier_writes(case)
        super().__init__(answer, database, limits, now)

    def _refusal(self, query: Query) -> str | None:
        if not self.writes:
            return query.refusal
        statements = split_statements(query)
        return write_refusal(statements, query.dialect) if statements else "holds nothing but BEGIN and COMMIT"

    def _run(self, query: Query) -> Execution:
        # An earlier answer is run as it was when it was scored, which may be a part of a reply.
        earlier = {text: final_sql(text, query.dialect, writes=True).sql for text in self._earlier_writes}
        texts = (earlier.get(text) or text for text in self._setup)
        setup = [statement for sql in texts for statement in split_statements(Query(sql, query.dialect))]
        if refusal := write_refusal(setup, query.dialect):
            raise DatabaseUnavailable(f"The set-up SQL {refusal}.")
        return self.database.apply(setup, split_statements(query), self.now, self._limits, writes=self.writes)

    def run_again(self) -> Execution:
        return self._run(self.query) if self.query else self.execution

    def _why_unchecked(self) -> str:
        return "it runs on a copy of the database"

    @property
    def as_parsed(self) -> None:
        return None

    def probe(self, sql: str, factor: float = 0) -> None:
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
        rows = f"{counted(count, 'row')} {f'of {name!s}' if name else ''}"
        what = name if change in DEFINITION_CHANGES else rows
        shown = " | ".join([shorten(detail, 300) for detail in details] + ["…"] * (count > len(details)))
        parts.append(f"{change!s} {what!s}" + (f" [{shown}]" if values else ""))
    more = [f"and {len(groups) - _MOST_GROUPS} more"] * (len(groups) > _MOST_GROUPS)
    return one_line("; ".join(parts + more)) or "nothing changes"


T = TypeVar("T")


def per_side(work: Callable[[Side], T]) -> Callable[[Side], T]:
    """Caches a function's answer while the side lives. An answer that refers to the side would keep it alive."""
    known: WeakKeyDictionary[Side, T] = WeakKeyDictionary()

    @wraps(work)
    def recall(side: Side) -> T:
        if side not in known:
            known[side] = work(side)
        return known[side]

    return recall
