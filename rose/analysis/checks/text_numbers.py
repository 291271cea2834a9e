"""Numbers that are stored as text, and so sort and compare in such a way that 9 outranks 12."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject, projected
from rose.cases import Cell, Table

ORDERING = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_NUMBER = re.compile(r" *[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+) *")
_MISSING = re.compile(r"\W*(null|nil|none|nan|n\W?a|unknown|missing|tbd)?\W*", re.IGNORECASE)
_MOST_MARKS = 20


def check_text_numbers(subject: Subject) -> Iterator[Fact | None]:
    """One repair reads all such columns as numbers, since a number does not equal its text."""
    ordered = dict.fromkeys(source for node, source in _uses(subject) if isinstance(node.parent, ORDERING))
    stored = {str(source): source for source in ordered if re.search("CHAR|TEXT|CLOB", source.column.type.upper())}
    values = {name: _values(subject, source) for name, source in stored.items() if _looks_numeric(subject, source)}
    if not (values := {name: texts for name, texts in values.items() if texts}):
        return
    repaired = replace(subject, tree=subject.tree.copy())
    uses = [(node, str(source)) for node, source in _uses(repaired) if str(source) in values]
    for node, name in [(node, name) for node, name in uses if _needs_number(repaired, node)]:
        if isinstance(node.parent, exp.Ordered):
            node.parent.set("nulls_first", False)
        node.replace(_as_number(_meant(node), values[name]))
    text = f"{' and '.join(values)} hold{'s' * (len(values) == 1)} numbers as text, so they are compared as text"
    fact = subject.rewrite("text-numbers", text, repaired.tree)
    if fact and fact.repaired and fact.changes_answer:
        # A result of 9 in place of '9' is the same answer.
        before = replace(subject, result=_with_numbers(subject.result))
        fact = replace(fact, changes_answer=before.differs(_with_numbers(fact.repaired)))
    yield fact


def _uses(subject: Subject) -> Iterator[tuple[exp.Expr, ColumnSource]]:
    for node in subject.tree.find_all(exp.Column, exp.Literal):
        if source := subject.source(_meant(node)):
            yield node, source


def _meant(node: exp.Expr) -> exp.Expr:
    select = node.parent_select
    return projected(select, node) if select and isinstance(node.parent, exp.Ordered) else node


def _needs_number(subject: Subject, node: exp.Expr) -> bool:
    """Whether the column is ordered here, or is tested against something that a repair turns into a number."""
    test = node.parent
    if isinstance(test, ORDERING):
        texts = (subject.text_of(other) for other in test.iter_expressions())
        return all(text is None or _NUMBER.fullmatch(text) for text in texts)
    if not isinstance(test, exp.EQ | exp.NEQ | exp.In):
        return False
    others = [other for other in test.iter_expressions() if other is not node]
    return any(other.find(exp.Min, exp.Max) or _is_derived(subject, other) for other in others)


def _is_derived(subject: Subject, node: exp.Expr) -> bool:
    """Whether it takes a column from a WITH query or a subquery that finds the least or the greatest value."""
    names = {column.name for column in node.find_all(exp.Column) if not subject.source(column)}
    return any(alias.alias in names and alias.find(exp.Min, exp.Max) for alias in subject.query.find_all(exp.Alias))


def _looks_numeric(subject: Subject, source: ColumnSource) -> bool:
    """A few odd values, and any number of marks such as 'n/a', do not make a column of numbers a column of words."""
    table, column = subject.names_of(source)
    sample = subject.probe(
        f"SELECT {column}, count(*) FROM (SELECT {column} FROM {table} WHERE {column} != '' LIMIT 5000) AS rose_sample "
        "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 50"
    )
    counts = [(str(text), cast(int, count)) for text, count in (sample.rows if sample else ())]
    numbers = sum(count for text, count in counts if _NUMBER.fullmatch(text))
    return numbers > 0 and numbers >= 0.9 * sum(count for text, count in counts if not _MISSING.fullmatch(text))


def _values(subject: Subject, source: ColumnSource) -> list[str]:
    """The column's distinct values, or none if so many are words that it is no column of numbers after all."""
    table, column = subject.names_of(source)
    found = subject.probe(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")
    texts = sorted(str(text) for (text,) in (found.rows if found else ()))
    return texts if sum(not _NUMBER.fullmatch(text) for text in texts) <= _MOST_MARKS else []


def _as_number(column: exp.Expr, texts: list[str]) -> exp.Expr:
    """A mark becomes NULL. A plain cast would fail on it, or make it 0 and so the least of all."""
    marks = [exp.Literal.string(text) for text in texts if not _NUMBER.fullmatch(text)]
    known = column.copy()
    if len(marks) == 1:
        known = exp.Nullif(this=known, expression=marks[0])
    elif marks:
        known = exp.case().when(known.isin(*marks).not_(), known)
    whole = all(len(text) < 19 and "." not in text for text in texts if _NUMBER.fullmatch(text))
    return exp.cast(known, "BIGINT" if whole else "DOUBLE")


def _with_numbers(table: Table) -> Table:
    def read(cell: Cell) -> Cell:
        if isinstance(cell, str) and _NUMBER.fullmatch(cell):
            return float(cell) if "." in cell or len(cell) > 18 else int(cell)
        return None if isinstance(cell, str) and _MISSING.fullmatch(cell) else cell

    return Table(table.columns, [tuple(map(read, row)) for row in table.rows])
