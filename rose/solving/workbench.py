"""What the solver has for one question: its words, its database and a way to run programs. It holds no gold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from rose.analysis.preview import show_rows
from rose.analysis.side import Side, side_of
from rose.audit.model_review.question_reading import ShownQuestion
from rose.cases import Case, Row, Table
from rose.execution.database import Database, Failure
from rose.glossary import Glossary
from rose.judging.schema_view import words
from rose.limits import Limits
from rose.phrases import counted, one_line, shorten
from rose.probing.excerpts import Catalog, MessageBudget, Place, clip, show_relation
from rose.probing.probes import Probe
from rose.probing.tools import Tools
from rose.solving.model_calls import Approach, Program
from rose.solving.sandbox import run_python
from rose.sql.schema import Relation, fold

_DOCUMENT_CHARACTERS = 9_000
_CODE_CHARACTERS = 5_000
_KEPT_FOR_PROBES = 3_500


def blinded(case: Case, now: datetime) -> Case:
    """Only what the person who asked would know. Fields are copied by name, so that a new one stays out."""
    return Case(
        question_id=case.question_id,
        db_id=case.db_id,
        question=case.question,
        evidence=case.evidence,
        context=case.context,
        now=case.now or now,
    )


@dataclass(frozen=True, slots=True)
class Attempt:
    """A program that has been run."""

    program: Program
    outcome: Table | Failure
    side: Side | None  # None if it failed

    def show(self, title: str) -> list[str]:
        lines = [f"{title} ({self.program.language}):", *_quoted(shorten(self.program.code, _CODE_CHARACTERS))]
        if isinstance(table := self.outcome, Failure):
            return [*lines, f"FAILED: it {clip(table.message, 400)}"]
        repeats = len(table.rows) - len(set(table.rows))
        size = counted(len(table.rows), "row") + f", of which {repeats:,} repeat another," * bool(repeats)
        rows = shorten(show_rows(table.rows, most=20, characters=1_200), 1_500)
        return [*lines, f"Result: {size} of ({clip(', '.join(table.columns), 400)}): {rows}"]


class Workbench:
    """Its methods may run SQL, so they are called in threads."""

    def __init__(
        self, case: Case, database: Database, limits: Limits, glossary: Glossary | None, house_rules: str, python: bool
    ) -> None:
        assert not case.golds and case.now
        self._case, self._database, self._limits, self._now, self._python = case, database, limits, case.now, python
        self._sides: dict[str, Side] = {}
        self._question = ShownQuestion.of(
            replace(case, context=replace(case.context, documents=())), glossary, house_rules
        )
        self._asked = " ".join([*(text for _, text in case.context.dialogue[-4:]), self._question.words])
        self.catalog = Catalog(database, self._probe, self._asked)

    def query(self, sql: str) -> Side:
        """Rows that the query leaves in no order are sorted, so that a replay shows the same ones."""
        if sql not in self._sides:
            side = side_of(sql, self._case, self._database, self._limits, self._now)
            if not side.failure and side.tree and not side.tree.unnest().args.get("order"):
                side = side.with_rows(sorted(side.table.rows, key=_row_order))
            self._sides[sql] = side
        return self._sides[sql]

    def _probe(self, sql: str) -> Table | None:
        """It has the whole time limit, or a busy machine would change the request."""
        if self._case.context.setup_sql:  # it would see the data as it was before
            return None
        return self._database.probe(sql, self._now, self._limits, self._limits.timeout_seconds)

    def attempt(self, program: Program) -> Attempt:
        if program.language == "sql":
            side = self.query(program.code)
            if side.failure or not side.query:
                return Attempt(program, side.execution.outcome, None)
            return Attempt(replace(program, code=side.query.statement), side.table, side)
        if not self._python:
            return Attempt(program, Failure("refusal", "is in Python, and only SQL can be run"), None)
        outcome = run_python(program.code, self.query, self._limits, self._now)
        result = Side(outcome, self._database, self._limits, self._now) if isinstance(outcome, Table) else None
        return Attempt(program, outcome, result)

    def tools(self, probes: Iterable[Probe] = ()) -> Tools:
        tools = Tools(self._database, self.query)
        tools.answer(probes)
        return tools

    def record(self, tools: Tools, work: Sequence[str], closing: str, plan: Approach | None = None) -> str:
        """A request's content. What all the requests about a database share comes first."""
        room, catalog = MessageBudget(), self.catalog
        tables = list(filter(None, map(tools.relation, plan.tables))) if plan else []
        question = room.take(self._question.lines)
        own = room.take([*(_show_plan(plan) if plan else ()), *work], room.left - _KEPT_FOR_PROBES)
        likely = (clip(show_relation(r, r.columns), 1_500) for r in dict.fromkeys(tables or catalog.likely_tables()))
        schema = room.take(catalog.whole or likely, min(7_000, room.left - _KEPT_FOR_PROBES // 2))
        documents = room.take(self._documents(min(_DOCUMENT_CHARACTERS, room.left - _KEPT_FOR_PROBES)))
        probed = tools.show(room, 9_000)
        notes = room.take(catalog.notes(self._places(tables, plan)), 3_500)
        dialect, size = self._database.dialect.name, len(catalog.schema.relations)
        heading = f"Whole schema ({dialect}):"
        if not catalog.preloaded or len(schema) < size:
            heading = f"Part of the schema ({dialect}), which has {counted(size, 'table')}. Probes show the rest."
        return "\n".join([heading, *schema, *notes, *documents, *question, *probed, *own, closing])

    def _places(self, tables: Sequence[Relation], plan: Approach | None) -> list[Place]:
        """The columns to describe: those that the plan names, and then those that the question seems to mean."""
        likely = self.catalog.likely_columns()
        if not plan or not tables:
            return likely
        text = fold(f"{plan.meaning} {plan.steps}")
        named = [(relation, column) for relation in tables for column in relation.columns if fold(column.name) in text]
        return named + [place for place in likely if place[0] in tables]

    def _documents(self, characters: int) -> list[str]:
        """The documents or, if they do not fit, the paragraphs that share most words with the question."""
        text = "\n\n".join(self._case.context.documents).replace("\r\n", "\n")
        if sum(len(line) + 1 for line in _quoted(text)) + 100 <= characters:
            return ["Document:", *_quoted(text)] if text.strip() else []
        parts = [_quoted(shorten(part, max(characters // 2, 1))) for part in text.split("\n\n")]
        asked, kept, left = words(self._asked), set(), characters - 100
        for at in sorted(range(len(parts)), key=lambda at: -len(asked & words(" ".join(parts[at])))):
            if (size := sum(len(line) + 1 for line in parts[at])) <= left:
                kept.add(at)
                left -= size
        return ["Parts of a document:", *(line for at in sorted(kept) for line in parts[at])] if text.strip() else []


def _quoted(text: str) -> list[str]:
    """Keeps the lines of a text, and lets none of them pass for one of ours."""
    return [f"| {one_line(line.expandtabs(4).rstrip())}" for line in text.splitlines() if line.strip()]


def _show_plan(plan: Approach) -> list[str]:
    return [f"Plan: {clip(plan.meaning, 600)}", f"Steps: {clip(' '.join(plan.steps.split()), 2_000)}"]


def _row_order(row: Row) -> list[tuple[int, float, str]]:
    return [(0, cell, "") if isinstance(cell, int | float) else (1, 0, repr(cell)) for cell in row]
