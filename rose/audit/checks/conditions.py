"""Conditions that contradict the question or its hint."""

import math
import re
from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject
from rose.analysis.checks.literals import column_holds, compared_texts, lowered
from rose.analysis.preview import show_cell
from rose.analysis.question import Wording, stems
from rose.audit.checks.select_parts import sources_in, stored_tables, swap
from rose.sql.schema import fold

_TESTS: dict[str, type[exp.Binary]] = {">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}
_OPERATORS = {kind: operator for operator, kind in _TESTS.items()}
_MOST_HINTS = 24
_LABELLING = frozenset({"id", "number", "no", "code", "of", "is", "equal", "equals", "to"})
_HAVING = frozenset({"with", "has", "have", "had", "having", "exactly"})
_COMPARING = frozenset({"than", "before", "after", "since", "until", "exceeds", "within", "prior", "following"})
_UNITS = stems("seconds minutes hours days weeks months quarters years decades dozen feet yards miles pounds stone")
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
    used, said = _literals(subject), exp.Literal.string(f"{wording.question}\n{wording.hint}")
    for source, value, node in compared_texts(subject):
        # To leave out one value is a fair way to ask for another.
        if wording.states(value) or isinstance(node.find_ancestor(exp.NEQ, exp.Not, exp.Select), exp.NEQ | exp.Not):
            continue
        template = """SELECT {column} FROM {table} WHERE {length} > 2 AND {position} > 0
            GROUP BY {column} ORDER BY {length} DESC, {column} LIMIT 20"""
        held = lowered(subject, source)
        length, position = exp.Length(this=held), exp.StrPosition(this=said, substr=held.copy())
        stored = subject.probe(subject.about(source, template, length=length, position=position))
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
    """One number that only the query has, against one that only the question has and gives for the same thing."""
    unused = wording.numbers - {_number(literal) for literal in subject.tree.find_all(exp.Literal)}
    for between in subject.tree.find_all(exp.Between):  # BETWEEN 3 AND 9 may stand for "more than 2, and under 10"
        unused -= {end + step for side, step in (("low", -1), ("high", 1)) if (end := _number(between.args[side]))}
    unstated = [
        (test, number)
        for test in subject.tree.find_all(exp.EQ, *_OPERATORS)
        if (number := _number(test.expression)) is not None and number > 1 and not wording.states(number)
    ]
    if len(unused) != 1 or len(unstated) != 1:
        return
    (meant,), ((test, number),) = unused, unstated
    if _is_given_for(subject, test, meant, number, wording):
        text = f"the question says {meant:.12g}, and the query tests for {number:.12g}"
        literal = exp.Literal(this=f"{meant:.12g}", is_string=test.expression.is_string)
        yield subject.repair("other-literal", text, test.expression, swap(literal))


def _is_given_for(subject: Subject, test: exp.Binary, meant: float, tested: float, wording: Wording) -> bool:
    """Whether the question's number belongs in this test. It may as well be a count of rows, or in another unit."""
    before, after = wording.around(meant)
    names = {word for column in test.this.find_all(exp.Column) for word in stems(column.name)}
    years = all(number.is_integer() and 1800 < number < 2100 for number in (meant, tested))
    if isinstance(test, exp.EQ):
        if _COMPARING.intersection(before[-2:]):
            return False  # as in "the year before 2004"
        label = next((word for word in reversed(before) if word not in _LABELLING), "")  # as in "berth number 3"
        amount = after[0] if after and _HAVING.intersection(before[-1:]) else ""  # as in "with 3 decks"
        source = subject.source(test.this)
        return years or bool(names & stems(label if source and source.is_key else f"{label} {amount}"))
    # >= 3 may stand for "more than 2".
    if abs(meant - tested) == 1 or not (wording.bounds(meant) or _COMPARING.intersection(before[-2:])):
        return False
    # And 120 for "2 hours", or 5000000 for "5 million".
    ratio = max(meant, tested) / min(meant, tested) if meant else math.inf
    unit = stems(" ".join(after[:1])) & _UNITS - names
    return ratio < 100 and not (unit and (ratio.is_integer() or ratio > 2))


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
        if hint.column in read and not wording.quotes(hint.value):
            continue
        for alias, table in stored_tables(subject, select).items():
            column = table.column(hint.column)
            if column and column_holds(subject, ColumnSource(table, column, alias), hint.value):
                test = subject.column(alias, column.name).eq(exp.Literal.string(hint.value))
                text = f"the hint's {table.name}.{column.name} = {show_cell(hint.value)} is never tested"
                if (filtered := subject.probe(sql := subject.sql(select.where(test)))) is not None:
                    # Proof that the filter matters; where it belongs in the query is for the curator.
                    changes = subject.differs(filtered)
                    yield Fact("ignored-hint", text, changes, sql, tuple(filtered.rows[:5]))
                break
