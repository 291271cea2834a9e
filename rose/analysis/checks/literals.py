"""Text in a query that the data does not bear out."""

from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject
from rose.analysis.preview import show_cell, show_rows
from rose.sql.canonical import quote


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
            yield _absent(subject, source, value, node)


def _absent(subject: Subject, source: ColumnSource, value: str, node: exp.Expr) -> Fact | None:
    table, column = quote(source.relation.name), quote(source.column.name)
    literal = subject.sql(exp.Literal.string(value))
    present = subject.probe(f"SELECT 1 FROM {table} WHERE {column} = {literal} LIMIT 1")
    if present is None or present.rows:
        return None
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
            yield Fact("quoted-text", f"{show_cell(text)} names no column, so SQLite reads it as text", False)
