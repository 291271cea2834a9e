"""Numbers that are stored as text, and so sort and compare in such a way that 9 outranks 12."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import cast

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject, projected
from rose.analysis.types import declared
from rose.cases import Cell, Table

ORDERING = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_NUMBER = re.compile(r" *[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+) *")
_MISSING = re.compile(r"\W*(null|nil|none|nan|n\W?a|unknown|missing|tbd)?\W*", re.IGNORECASE)
_MOST_MARKS = 20


def check_text_numbers(subject: Subject) -> Iterator[Fact | None]:
    """One repair reads all such columns as numbers, since a number does not equal its text."""
    nodes = (node for node in subject.query.find_all(exp.Column, exp.Literal) if isinstance(node.parent, ORDERING))
    if subject.query.dialect.numeric_comparison:
        nodes = (node for node in nodes if not _meets_number(node))
    ordered = [(node.parent, source) for node in nodes if node.parent and (source := subject.source(_meant(node)))]
    if not (values := numeric_texts(subject, (source for _, source in ordered))):
        return
    text = f"{' and '.join(values)} hold{'s' * (len(values) == 1)} numbers as text, so they are compared as text"
    fact = subject.rewrite("text-numbers", text, _with_casts(subject, values, reorder=True))
    if fact and fact.repaired and fact.changes_answer:
        users = [user for user, source in ordered if str(source) in values]
        fact = replace(fact, changes_answer=_is_other_answer(subject, fact.repaired, values, users))
    # The repair leaves out a value such as '1,200', which may be the very one that is wanted.
    if fact and any(re.search("[0-9]", text) and not _NUMBER.fullmatch(text) for text in chain(*values.values())):
        fact = replace(fact, repaired_sql=None)
    yield fact


def _meets_number(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.Predicate) and any(other.is_number for other in node.parent.iter_expressions())


def _is_other_answer(
    subject: Subject, repaired: Table, values: dict[str, list[str]], users: Sequence[exp.Expr]
) -> bool:
    """A result of 9 in place of '9' is the same answer, and so is whatever the query goes on to make of that 9."""
    before = subject.result
    if not any(isinstance(user, exp.Predicate) for user in users):
        if not repaired.rows:
            return False  # another order empties no result; a number that is matched with its text does
        if any(isinstance(user, exp.Min | exp.Max) for user in users):
            before = subject.probe(subject.sql(_with_casts(subject, values, reorder=False))) or before
    return replace(subject, result=_with_numbers(before)).differs(_with_numbers(repaired))


def numeric_texts(subject: Subject, sources: Iterable[ColumnSource]) -> dict[str, list[str]]:
    """By name, the distinct values of those of the columns that hold numbers as text."""
    stored = {str(source): source for source in sources if declared(source.column.type) == "text"}
    values = {name: _values(subject, source) for name, source in stored.items() if _looks_numeric(subject, source)}
    return {name: texts for name, texts in values.items() if texts}


def is_missing(text: str) -> bool:
    """Whether the text is a mark such as 'n/a', which stands for no value."""
    return bool(_MISSING.fullmatch(text))


def without_marks(column: exp.Expr, marks: list[str]) -> exp.Expr:
    """A mark becomes NULL. A plain cast would fail on it, or make it 0 and so the least of all."""
    known, literals = column.copy(), [exp.Literal.string(mark) for mark in marks]
    if len(marks) == 1:
        return exp.Nullif(this=known, expression=literals[0])
    return exp.case().when(known.isin(*literals).not_(), known) if marks else known


def _with_casts(subject: Subject, values: dict[str, list[str]], *, reorder: bool) -> exp.Expr:
    """The query with these columns as numbers. Without `reorder`, it picks a value as text and only then casts it."""
    twin = replace(subject, tree=subject.tree.copy())
    uses = [(node, values[str(source)]) for node, source in _uses(twin) if str(source) in values]
    for node, texts in [(node, texts) for node, texts in uses if _needs_number(twin, node)]:
        if isinstance(node.parent, exp.Ordered):
            if not reorder:
                continue
            node.parent.set("nulls_first", False)
        while not reorder and isinstance(node.parent, exp.Min | exp.Max | exp.Filter | exp.Window):
            node = node.parent
        node.replace(_as_number(_meant(node), texts))
    return twin.tree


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
    template = """SELECT rose_text, count(*) FROM
        (SELECT {column} AS rose_text FROM {table} WHERE {column} != '' LIMIT 5000) AS rose_sample
        GROUP BY rose_text ORDER BY count(*) DESC, rose_text LIMIT 50"""
    sample = subject.probe(subject.about(source, template))
    counts = [(str(text), cast(int, count)) for text, count in (sample.rows if sample else ())]
    if sample and any(isinstance(text, int | float) for text, _ in sample.rows):
        return False  # SQLite keeps numbers as numbers in a column that is declared STRING
    numbers = sum(count for text, count in counts if _NUMBER.fullmatch(text))
    return numbers > 0 and numbers >= 0.9 * sum(count for text, count in counts if not is_missing(text))


def _values(subject: Subject, source: ColumnSource) -> list[str]:
    """The column's distinct values, or none if so many are words that it is no column of numbers after all."""
    found = subject.probe(subject.about(source, "SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL"))
    texts = sorted(str(text) for (text,) in (found.rows if found else ()))
    return texts if sum(not _NUMBER.fullmatch(text) for text in texts) <= _MOST_MARKS else []


def _as_number(column: exp.Expr, texts: list[str]) -> exp.Expr:
    known = without_marks(column, [text for text in texts if not _NUMBER.fullmatch(text)])
    whole = all(len(text) < 19 and "." not in text for text in texts if _NUMBER.fullmatch(text))
    return exp.cast(known, "BIGINT" if whole else "DOUBLE")


def _with_numbers(table: Table) -> Table:
    def read(cell: Cell) -> Cell:
        if isinstance(cell, str) and _NUMBER.fullmatch(cell):
            return float(cell) if "." in cell or len(cell) > 18 else int(cell)
        return None if isinstance(cell, str) and is_missing(cell) else cell

    return Table(table.columns, [tuple(map(read, row)) for row in table.rows])
