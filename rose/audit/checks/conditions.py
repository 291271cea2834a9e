"""Conditions that contradict the question or its hint."""

import re
from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject
from rose.analysis.checks.literals import column_holds, compared_texts
from rose.analysis.preview import show_cell
from rose.analysis.question import Wording
from rose.audit.checks.select_parts import sources_in, stored_tables, swap
from rose.sql.canonical import quote
from rose.sql.schema import fold

_TESTS: dict[str, type[exp.Binary]] = {">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}
_OPERATORS = {kind: operator for operator, kind in _TESTS.items()}
_MOST_HINTS = 24
_OTHER_EDGE = {">": ">=", ">=": ">", "<": "<=", "<=": "<"}


def _number(node: exp.Expr) -> float | None:
    return _numeric(node.name) if isinstance(node, exp.Literal) else None


def _numeric(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None


def _literals(subject: Subject) -> set[str]:
    texts = map(subject.text_of, subject.tree.find_all(exp.Literal, exp.Column))
    return {text.strip("% ").lower() for text in texts if text}


def check_boundaries(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """> where >= is asked for, and the like. A gold that follows either the question or the hint is left alone."""
    for test in subject.tree.find_all(*_OPERATORS):
        operator, number = _OPERATORS[type(test)], _number(test.expression)
        if number is None:
            continue
        hinted = {hint.operator for hint in wording.hinted if _numeric(hint.value) == number}
        asked, meant = wording.bounds(number) | hinted, _OTHER_EDGE[operator]
        if meant in asked and operator not in asked:
            where = "hint" if meant in hinted else "question"
            text = f"the {where} says {meant} {number:.12g}, and the query tests {operator} {number:.12g}"
            repaired = _TESTS[meant](this=test.this.copy(), expression=test.expression.copy())
            yield subject.repair("wrong-boundary", text, test, swap(repaired))


def check_other_texts(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """A text that the question does not state, where it states another value of the same column."""
    used, said = _literals(subject), subject.sql(exp.Literal.string(f"{wording.question}\n{wording.hint}"))
    for source, value, node in compared_texts(subject):
        if wording.states(value):
            continue
        column = quote(source.column.name)
        stored = subject.probe(
            f"SELECT DISTINCT {column} FROM {quote(source.relation.name)} "
            f"WHERE length({column}) > 2 AND instr({said}, lower({column})) ORDER BY length({column}) DESC, 1 LIMIT 20"
        )
        texts = [cell for (cell,) in (stored.rows if stored else ()) if isinstance(cell, str)]
        if meant := next((t for t in texts if wording.states(t) and not _within(t, used)), None):
            text = f"the question names {show_cell(meant)}, and the query tests {source} for {show_cell(value)}"
            yield subject.repair("other-literal", text, node, swap(exp.Literal.string(meant)))
        else:
            yield None


def _within(text: str, literals: set[str]) -> bool:
    """Whether the query has the text in some form, such as a part of it under LIKE."""
    text = text.lower()
    return any(
        text == other or (min(len(text), len(other)) > 2 and (text in other or other in text)) for other in literals
    )


def check_other_numbers(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """One number that only the query has, against one that only the question has."""
    unused = wording.numbers - {_number(literal) for literal in subject.tree.find_all(exp.Literal)}
    unstated = [
        (test.expression, number)
        for test in subject.tree.find_all(exp.EQ, *_OPERATORS)
        if (number := _number(test.expression)) is not None and number > 1 and not wording.states(number)
    ]
    if len(unused) != 1 or len(unstated) != 1:
        return
    (meant,), ((node, number),) = unused, unstated
    # >= 3 may stand for "more than 2", and 5000000 for "5 million".
    if (isinstance(node.parent, exp.EQ) or abs(meant - number) != 1) and 0.01 < meant / number < 100:
        text = f"the question says {meant:.12g}, and the query tests for {number:.12g}"
        literal = exp.Literal(this=f"{meant:.12g}", is_string=node.is_string)
        yield subject.repair("other-literal", text, node, swap(literal))


def check_ignored_hints(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """The hint spells out a filter on a value that the data holds, and the query has no trace of it."""
    select, used = subject.tree, _literals(subject)
    if not isinstance(select, exp.Select):
        return
    read = {fold(s.column.name) for s in sources_in(subject, select) if not s.is_key}
    for hint in wording.hinted[:_MOST_HINTS]:
        if hint.operator != "=" or _numeric(hint.value) is not None or hint.value.lower() in used:
            continue
        # A hint often explains every value of a column, of which the question needs one.
        if hint.column in read and hint.value.lower() not in wording.question:
            continue
        for alias, table in stored_tables(subject, select).items():
            column = table.column(hint.column)
            if column and column_holds(subject, ColumnSource(table, column, alias), hint.value):
                test = exp.column(column.name, alias).eq(exp.Literal.string(hint.value))
                text = f"the hint's {table.name}.{column.name} = {show_cell(hint.value)} is never tested"
                if (filtered := subject.probe(sql := subject.sql(select.where(test)))) is not None:
                    # Proof that the filter matters; where it belongs in the query is for the curator.
                    changes = subject.differs(filtered)
                    yield Fact("ignored-hint", text, changes, sql, tuple(filtered.rows[:5]))
                break
