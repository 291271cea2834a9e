"""Numbers stored as text, which sort and compare so that 9 outranks 12."""

from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject
from rose.sql.canonical import quote

_ORDERING = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


def check_text_numbers(subject: Subject) -> Iterator[Fact | None]:
    for column in subject.query.find_all(exp.Column):
        source = subject.source(column) if isinstance(column.parent, _ORDERING) else None
        if source and _holds_numbers_as_text(subject, source):
            text = f"{source} holds numbers as text, so they are compared as text"
            yield subject.repair("text-numbers", text, column, lambda c: c.replace(exp.cast(c.copy(), "REAL")))


def _holds_numbers_as_text(subject: Subject, source: ColumnSource) -> bool:
    if not any(word in source.column.type.upper() for word in ("CHAR", "TEXT", "CLOB")):
        return False
    name = quote(source.column.name)
    counts = subject.probe(
        f"SELECT count(*), sum({name} NOT GLOB '*[^0-9.-]*' AND {name} NOT GLOB '?*-*') "
        f"FROM (SELECT {name} FROM {quote(source.relation.name)} WHERE {name} != '' LIMIT 5000)"
    )
    if not counts:
        return False
    values, numbers = counts.rows[0]
    # A few marks such as 'n/a' do not make a column of numbers a column of words.
    return isinstance(values, int) and isinstance(numbers, int) and numbers >= 0.9 * values
