"""One side of a case, the prediction or a gold, run on its database."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlglot import exp

from rose.cases import Answer, Table, script_of
from rose.evidence.checks import inspect
from rose.evidence.findings import Finding, Subject
from rose.execution.engine import Database, Execution, Failure
from rose.limits import Limits
from rose.sql.canonical import canonical
from rose.sql.fences import unfence
from rose.sql.query import Query
from rose.sql.schema import Relation


class Side:
    """Does each piece of work on first use, and once, however many cases and threads share it."""

    def __init__(self, answer: Answer | None, database: Database, limits: Limits, now: datetime) -> None:
        self.database = database
        self.query: Query | None = None
        self.fenced = False
        self.now, self._limits = now, limits
        self._lock = threading.RLock()
        self._execution: Execution | None = None
        self._canonical: str | None = None
        self._findings: list[Finding] | None = None
        if isinstance(answer, Table):
            self._execution = Execution(answer)
        elif answer is None:
            self._execution = Execution(Failure("missing", "is missing"))
        elif failure := self._read(answer if isinstance(answer, str) else script_of(answer), limits):
            self._execution = Execution(failure)

    def _read(self, text: str, limits: Limits) -> Failure | None:
        if len(text.encode(errors="replace")) > limits.sql_bytes:
            return Failure("error", f"is longer than the limit of {limits.sql_bytes:,} bytes")
        if (inner := unfence(text)) is not None:
            text, self.fenced = inner, True
        self.query = Query(text, self.database.dialect)
        if not self.query.tokens:
            return Failure("missing", "is empty")
        refusal = self._refusal(self.query)
        return Failure("error", refusal) if refusal else None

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
                if (failure := self.failure) and failure.kind == "error":
                    failure = Failure("error", f"does not run: {failure.message}")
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
        """None for a bare result table."""
        if self._canonical is None and self.query and self.query.tokens:
            self._canonical = canonical(self.query, self.database.schema)
        return self._canonical

    @property
    def relations(self) -> list[Relation]:
        """The stored tables that the query reads, in the schema's order."""
        schema = self.database.schema
        if self.query and self.tree:
            names = [table.name for table in self.query.find_all(exp.Table)]
        else:
            names = [token.name for token in self.query.tokens] if self.query else []
        used = {relation.name for relation in map(schema.relation, names) if relation}
        return [relation for relation in schema.relations.values() if relation.name in used]

    @property
    def subject(self) -> Subject | None:
        if not self.query or not self.tree or self.failure:
            return None
        return Subject(self.query, self.tree, self.table, self.database.schema, self.probe)

    @property
    def findings(self) -> list[Finding]:
        with self._lock:
            if self._findings is None:
                subject = self.subject
                self._findings = inspect(subject) if subject else []
            return self._findings

    def beside(self, sql: str) -> "Side":
        """Another query, on the same database, limits and clock."""
        return Side(sql, self.database, self._limits, self.now)

    def probe(self, sql: str) -> Table | None:
        return self.database.probe(sql, self.now, self._limits)

    def scratch(self, creates: str, fillings: Sequence[str], queries: Sequence[str]) -> list[list[Table | None]] | None:
        return self.database.scratch(creates, fillings, queries, self.now, self._limits)
