"""Checks of text: literals that the data does not hold, and names that the engine reads as text."""

from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject
from rose.analysis.preview import show_cell, show_rows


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
        if value and not _is_borne_out(subject, node):
            absent = column_holds(subject, source, value) is False
            yield absent_fact(subject, source, value, node, _nearest(subject, source, value)) if absent else None


def _is_borne_out(subject: Subject, literal: exp.Expr) -> bool:
    """Whether the result shows that a row has this text, which saves a probe: every row must, and some row did."""
    select, test = subject.tree, literal.parent
    above = test.parent if isinstance(test, exp.EQ) else None
    while isinstance(above, exp.And | exp.Paren):
        above = above.parent
    if not isinstance(above, exp.Where) or above.parent is not select or not isinstance(select, exp.Select):
        return False
    items = [item.unalias() for item in select.expressions]
    if select.is_star or len(items) != len(subject.result.columns):
        return False
    # Of no rows, these are NULL or 0.
    telling = [n for n, item in enumerate(items) if isinstance(item, exp.Count | exp.Sum) or subject.source(item)]
    return any(row[n] for row in subject.result.rows[:10] for n in telling)


def column_holds(subject: Subject, source: ColumnSource, value: str) -> bool | None:
    """Whether any row has this text in the column, or None if the probe fails."""
    template = "SELECT 1 FROM {table} WHERE {column} = {value} LIMIT 1"
    found = subject.probe(subject.about(source, template, value=exp.Literal.string(value)))
    return None if found is None else bool(found.rows)


def lowered(subject: Subject, source: ColumnSource) -> exp.Expr:
    """The column as text in lower case, whatever its type, for a probe of its table alone."""
    return exp.Lower(this=exp.cast(exp.column(subject.identifier(source.column.name)), "TEXT"))


def _nearest(subject: Subject, source: ColumnSource, value: str) -> str:
    stored, wanted = lowered(subject, source), exp.Lower(this=exp.Literal.string(value))
    template = """SELECT {column} FROM {table} WHERE {column} IS NOT NULL GROUP BY {column}
        ORDER BY CASE WHEN trim({stored}) = trim({wanted}) THEN 0 WHEN {position} > 0 THEN 1 ELSE 2 END,
                 count(*) DESC, {column} LIMIT 4"""
    position = exp.StrPosition(this=stored, substr=wanted)
    return subject.about(source, template, stored=stored, wanted=wanted, position=position)


def absent_fact(subject: Subject, source: ColumnSource, value: str, node: exp.Expr, sql: str) -> Fact | None:
    """`sql` finds the column's values that are most like the absent one."""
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
