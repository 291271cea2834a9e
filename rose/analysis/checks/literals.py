"""Checks of text: literals that the data does not hold, and numbers that are stored as text."""

from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject
from rose.analysis.preview import show_cell, show_rows
from rose.sql.canonical import quote

_ORDERING = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


def compared_texts(subject: Subject) -> Iterator[tuple[ColumnSource, str, exp.Expr]]:
    """Each stored column that is tested for equality with a text, the text, and its node."""
    for test in subject.query.find_all(exp.EQ, exp.NEQ, exp.In):
        pairs = [(test.this, other) for other in test.expressions or [test.expression] if other]
        for column, value in pairs + [(value, column) for column, value in pairs]:
            text = subject.text_of(value)
            if text is not None and (source := subject.source(column)):
                yield source, text, value


def check_absent_literals(subject: Subject) -> Iterator[Fact | None]:
    for source, value, node in compared_texts(subject):
        if value:
            yield _absent(subject, source, value, node) if column_holds(subject, source, value) is False else None


def column_holds(subject: Subject, source: ColumnSource, value: str) -> bool | None:
    """Whether any row has this text in the column, or None if the probe fails."""
    test = f"{quote(source.column.name)} = {subject.sql(exp.Literal.string(value))}"
    found = subject.probe(f"SELECT 1 FROM {quote(source.relation.name)} WHERE {test} LIMIT 1")
    return None if found is None else bool(found.rows)


def _absent(subject: Subject, source: ColumnSource, value: str, node: exp.Expr) -> Fact | None:
    table, column = quote(source.relation.name), quote(source.column.name)
    literal = subject.sql(exp.Literal.string(value))
    sql = (
        f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL GROUP BY 1 "
        f"ORDER BY lower(trim({column})) != lower(trim({literal})), "
        f"instr(lower({column}), lower({literal})) = 0, count(*) DESC, 1 LIMIT 4"
    )
    nearest = subject.probe(sql)
    if not nearest or not nearest.rows:
        return None
    text = f"{show_cell(value)} is nowhere in {source}, which holds {show_rows(nearest.rows, most=3, characters=90)}"
    stored = nearest.rows[0][0]
    if isinstance(stored, str) and stored.strip().lower() == value.strip().lower():
        return subject.repair("absent-literal", text, node, lambda n: n.replace(exp.Literal.string(stored)))
    return Fact("absent-literal", text, False, sql, tuple(nearest.rows))


def check_double_quotes(subject: Subject) -> Iterator[Fact | None]:
    """A misspelt double-quoted column is no error in SQLite: it turns into text."""
    for column in subject.query.find_all(exp.Column):
        tested = isinstance(column.parent, exp.Predicate) and column.arg_key == "this"
        if not (tested or isinstance(column.parent, exp.Select | exp.Alias | exp.Ordered | exp.AggFunc)):
            continue
        if (text := subject.text_of(column)) is not None:
            engine = subject.query.dialect.title
            yield Fact("quoted-text", f"{show_cell(text)} names no column, so {engine} reads it as text", False)


def check_text_numbers(subject: Subject) -> Iterator[Fact | None]:
    """Numbers stored as text sort and compare so that 9 outranks 12."""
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
