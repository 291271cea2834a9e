"""Runs the read-only tools that the model calls, and remembers which names it has been shown."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from rose.analysis.preview import show_row, show_rows
from rose.analysis.side import Side
from rose.execution.database import Database
from rose.judging.schema_view import show_column
from rose.phrases import counted, one_line, shorten
from rose.probing.excerpts import MessageBudget, Place, clip, show_name, show_outcome
from rose.probing.probes import TOOLS, Probe
from rose.sql.query import quoted_name, spelt
from rose.sql.schema import Column, Relation, fold

_PAGE_CHARACTERS = 1_600
_PAGE_VALUES = 30
_MOST_ROWS = 20
_MOST_SEARCHED_COLUMNS = 200
Name = tuple[str, str | None]  # a table, and perhaps a column


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    names: tuple[Name, ...] = ()


class Tools:
    def __init__(self, database: Database, run: Callable[[str], Side]) -> None:
        self._schema, self._dialect, self._run = database.schema, database.dialect, run
        self._observations: dict[Probe, ToolResult] = {}  # the latest last
        self._seen: set[Name] = set()

    def answer(self, probes: Iterable[Probe]) -> None:
        for probe in probes:
            known = probe in self._observations
            self._observations[probe] = self._observations.pop(probe) if known else self._observe(probe)

    def introduce(self, likely: Sequence[Relation]) -> None:
        """Saves the round that would ask for the first table names."""
        probe = Probe("list_tables")
        if likely:
            first = _pages([_entry(relation) for relation in likely])[0]
            text = f"Tables that share words with the question: {first.text}"
            self._observations[replace(probe, page=0)] = replace(first, text=text)
        else:
            self.answer([probe])

    def show(self, room: MessageBudget, most: int) -> list[str]:
        """The latest results that fit. Only what is shown counts as seen."""
        latest = list(reversed(self._observations.values()))
        lines = room.take((observation.text for observation in latest), most)
        for observation in latest[: len(lines)]:
            self._seen.update(observation.names)
        if left_out := len(latest) - len(lines):
            lines.append(f"Left out for space: {counted(left_out, 'earlier probe result')}.")
        return lines[::-1]

    def resolve(self, proposal: Mapping[str, Sequence[str]]) -> tuple[dict[Relation, list[Column]], list[str]]:
        """A proposal's tables and columns, and the names in it that have not been seen."""
        known: dict[Relation, list[Column]] = {}
        unseen = []
        for table, names in proposal.items():
            relation = self.relation(table)
            if relation is None or (relation.name, None) not in self._seen:
                unseen.append(table)
                continue
            columns = known.setdefault(relation, [])
            for name in names:
                column = _column(relation, name)
                if column is None or (relation.name, column.name) not in self._seen:
                    unseen.append(f"{table}.{name}")
                elif column not in columns:
                    columns.append(column)
        return known, unseen

    def relation(self, name: str) -> Relation | None:
        return self._schema.relation(name) or self._schema.relation(re.sub(r'[][`"]', "", name))

    def _observe(self, probe: Probe) -> ToolResult:
        asked = " ".join(" ".join([probe.tool, probe.table, probe.column, probe.text]).split())
        found = self.find(probe)
        return replace(found, text=f"Probe {clip(asked, 500)} => {found.text}")

    def find(self, probe: Probe) -> ToolResult:
        """One probe's result, which is not remembered."""
        if probe.tool not in TOOLS:
            return ToolResult(f"no such tool; there are {', '.join(TOOLS)}")
        if probe.tool == "run_sql":
            return self._rows(probe.text)
        if probe.tool == "list_tables":
            return _page([_entry(relation) for relation in self.tables(probe.text)], probe.page, "table")
        if (relation := self.relation(probe.table)) is None:
            return ToolResult("no such table")
        if probe.tool == "list_columns":
            return _columns(relation, probe)
        column = _column(relation, probe.column)
        if column is None and (probe.column or probe.tool == "distinct_values"):
            return ToolResult("no such column")
        if column and probe.tool == "distinct_values":
            return self._values((relation, column), probe)
        searched = [column] if column else relation.columns[:_MOST_SEARCHED_COLUMNS]
        holds = " OR ".join(self._holds(each, probe.text) for each in searched)
        table = f"{quoted_name(relation.parts, self._dialect)} WHERE {holds}"
        return self._rows(spelt(f"SELECT * FROM {{table}} LIMIT {_MOST_ROWS}", self._dialect, table=table))

    def _holds(self, column: Column, text: str) -> str:
        stored = exp.Lower(this=exp.cast(exp.column(column.name, quoted=True), "TEXT"))
        position = exp.StrPosition(this=stored, substr=exp.Lower(this=exp.Literal.string(text)))
        return f"{position.sql(self._dialect.grammar)} > 0"

    def tables(self, search: str) -> list[Relation]:
        terms = fold(search).split()

        def relevance(relation: Relation) -> tuple[bool, int, int]:
            name, columns = fold(relation.name), fold(" ".join(column.name for column in relation.columns))
            return name == fold(search), sum(term in name for term in terms), sum(term in columns for term in terms)

        relations = [relation for relation in self._schema.relations.values() if not terms or any(relevance(relation))]
        return sorted(relations, key=relevance, reverse=True)

    def _values(self, place: Place, probe: Probe) -> ToolResult:
        relation, column = place
        template = f"""SELECT {{column}}, count(*), count(*) OVER () FROM {{table}} GROUP BY {{column}}
            ORDER BY count(*) DESC, {{column}} LIMIT {_PAGE_VALUES} OFFSET {(probe.page - 1) * _PAGE_VALUES}"""
        table, name = (quoted_name(parts, self._dialect) for parts in (relation.parts, [column.name]))
        where = f" WHERE {self._holds(column, probe.text)}" if probe.text else ""
        side = self._run(spelt(template, self._dialect, table=table + where, column=name))
        if side.failure or not side.table.rows:
            return ToolResult(show_outcome(side))
        # Each value gets its share of the page, so that paging skips none.
        values = (f"{shorten(show_row(row[:1]), 50)} x{row[1]!r}" for row in side.table.rows)
        return ToolResult(f"{side.table.rows[0][2]!r} distinct, page {probe.page}: {', '.join(values)}")

    def _rows(self, sql: str) -> ToolResult:
        side = self._run(sql)
        if side.failure:
            return ToolResult(show_outcome(side))
        table = side.table
        rows = shorten(show_rows(table.rows, most=_MOST_ROWS, characters=900), 1_200)
        return ToolResult(f"{counted(len(table.rows), 'row')} of ({clip(', '.join(table.columns), 400)}): {rows}")


def _column(relation: Relation, name: str) -> Column | None:
    return relation.column(name) or relation.column(name.strip('`"[]'))


def _entry(relation: Relation) -> ToolResult:
    return ToolResult(show_name(relation), ((relation.name, None),))


def _columns(relation: Relation, probe: Probe) -> ToolResult:
    terms = fold(probe.text).split()
    entries = [
        ToolResult(
            one_line(show_column(column)) + (f" ({clip(column.description, 200)})" if column.description else ""),
            ((relation.name, None), (relation.name, column.name)),
        )
        for column in relation.columns
        if not terms or any(term in fold(f"{column.name} {column.description}") for term in terms)
    ]
    return _page(entries, probe.page, "column")


def _page(entries: Sequence[ToolResult], number: int, noun: str) -> ToolResult:
    pages = _pages(entries)
    if number > len(pages):
        return ToolResult(f"{counted(len(entries), noun)} on {counted(len(pages), 'page')}")
    page = pages[number - 1]
    return replace(page, text=f"{counted(len(entries), noun)}, page {number} of {len(pages)}: {page.text}")


def _pages(entries: Iterable[ToolResult]) -> list[ToolResult]:
    pages: list[ToolResult] = []
    for entry in entries:
        if pages and len(pages[-1].text) + len(entry.text) < _PAGE_CHARACTERS:
            pages[-1] = ToolResult(f"{pages[-1].text}, {entry.text}", pages[-1].names + entry.names)
        else:
            pages.append(replace(entry, text=shorten(entry.text, _PAGE_CHARACTERS)))
    return pages
