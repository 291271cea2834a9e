"""Checks for SQL that runs but does not mean what it seems to, such as integer division or `= NULL`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from rose.analysis.checks.facts import Fact, Subject, group_keys, projected
from rose.analysis.checks.text_numbers import is_missing, numeric_texts, without_marks
from rose.analysis.preview import show_cell
from rose.analysis.question import Wording
from rose.analysis.types import keep_fraction, truncating_divisions, value_type
from rose.audit.checks.select_parts import aggregates, own, swap

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ZERO_IS_MISSING = re.compile(r"\b(0|zero)\b[^.;]{0,60}\b(missing|unknown|not (known|recorded))", re.IGNORECASE)


def check_integer_division(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    for division in truncating_divisions(subject) if "whole" not in wording.cues else ():
        # Elsewhere a whole number may well be wanted, as for an age in years.
        if "fraction" in wording.cues or division.find(exp.AggFunc):
            text = "both sides of a division are whole numbers, so the fraction is dropped"
            fact = subject.repair("integer-division", text, division, keep_fraction)
            yield fact if fact and fact.changes_answer else None


def check_bare_columns(subject: Subject, _: Wording) -> Iterator[Fact | None]:
    """A column that is neither grouped nor aggregated, where a group that is kept holds several values of it."""
    dialect = subject.query.dialect
    for select in subject.tree.find_all(exp.Select) if dialect.bare_columns else ():
        calls, group = aggregates(select), select.args.get("group")
        # Beside one MIN or MAX, SQLite takes a bare column from the row that holds it.
        if not (group or calls) or len({call for call in calls if isinstance(call, exp.Min | exp.Max)}) == 1:
            continue
        keys = group_keys(select)
        order = select.args["order"].expressions if select.args.get("order") and select.args.get("limit") else []
        for item in dict.fromkeys(
            [*(e.unalias() for e in select.expressions), *(projected(select, o.this) for o in order)]
        ):
            if (
                item not in keys
                and item.find(exp.Column)
                and not item.find(exp.AggFunc, exp.Select, exp.Star, exp.Window)
            ):
                values = exp.Count(this=exp.Distinct(expressions=[item.copy()])).as_("values_in_group")
                sql = subject.sql(subject.standalone(select).select(values, copy=False))
                groups = subject.probe(sql)
                if groups and (mixed := [row for row in groups.rows if row[-1] not in (0, 1)]):
                    text = (
                        f"{subject.source(item) or 'a computed column'} is neither grouped nor aggregated, "
                        f"so {dialect.title} picks one of the {show_cell(mixed[0][-1])} values in a group"
                    )
                    yield Fact("bare-column", text, True, sql, tuple(mixed[:5]))
                else:
                    yield None


def check_null_tests(subject: Subject, _: Wording) -> Iterator[Fact | None]:
    for test in subject.tree.find_all(exp.EQ, exp.NEQ):
        if isinstance(test.expression, exp.Null):
            meant = test.this.is_(exp.null())
            text = "a comparison with NULL is never true; it needs IS"
            yield subject.repair("null-test", text, test, swap(meant if isinstance(test, exp.EQ) else meant.not_()))
    for among in subject.tree.find_all(exp.In):
        inner = among.args["query"].unnest() if among.args.get("query") else None
        if isinstance(among.parent, exp.Not) and isinstance(inner, exp.Select) and not own(inner, exp.AggFunc):
            known = inner.where(inner.expressions[0].unalias().is_(exp.null()).not_())
            text = "the subquery of NOT IN returns a NULL, so no row passes"
            fact = subject.repair("null-test", text, inner, swap(known))
            yield fact if fact and fact.changes_answer else None


def check_last_days(subject: Subject, _: Wording) -> Iterator[Fact | None]:
    for test in subject.tree.find_all(exp.Between, exp.LTE):
        last = test.args.get("high") or test.expression
        if (source := subject.source(test.this)) and _DAY.fullmatch(subject.text_of(last) or ""):
            text = f"{source} holds times of day, so a range that ends at {last.name} leaves that day out"
            fact = subject.repair("last-day-lost", text, test.this, swap(exp.Date(this=test.this.copy())))
            yield fact if fact and fact.changes_answer else None


def check_missing_as_zero(subject: Subject, _: Wording) -> Iterator[Fact | None]:
    for call in subject.tree.find_all(exp.Avg, exp.Min):
        if (source := subject.source(call.this)) and _ZERO_IS_MISSING.search(source.column.description):
            text = f"the description of {source} says that 0 is a missing value, and {call.key.upper()} takes it in"
            known = exp.Nullif(this=call.this.copy(), expression=exp.Literal.number(0))
            yield subject.repair("missing-as-zero", text, call.this, swap(known))


def check_marks_as_zero(subject: Subject, _: Wording) -> Iterator[Fact | None]:
    """Some engines read a mark such as 'n/a' as 0 when they make a number of it. One repair mends every such use."""
    twin = replace(subject, tree=subject.tree.copy())
    uses = [(column, source) for column in _weighed_as_numbers(twin) if (source := twin.source(column))]
    values = numeric_texts(subject, (source for _, source in uses))
    if not (marks := {name: found for name, texts in values.items() if (found := list(filter(is_missing, texts)))}):
        return
    for column, source in uses:
        if str(source) in marks:
            for key in _sorting_by(column):
                key.set("nulls_first", False)
            column.replace(without_marks(column, marks[str(source)]))
    name = next(iter(marks))
    text = f"{name} holds {show_cell(marks[name][0])} for a missing value, and the query takes it for 0"
    fact = subject.rewrite("missing-as-zero", text, twin.tree)
    yield fact if fact and fact.changes_answer else None


def _weighed_as_numbers(subject: Subject) -> Iterator[exp.Column]:
    """The columns that are made numbers and then averaged, tested or sorted. A 0 in a sum does no harm."""
    for column in subject.tree.find_all(exp.Column):
        user = column.parent
        cast = isinstance(user, exp.Cast) and value_type(subject, user) in ("integer", "real")
        if cast or isinstance(user, exp.Avg | exp.Add | exp.Sub | exp.Mul | exp.Div):
            taker = column.find_ancestor(exp.Avg, exp.Min, exp.Predicate, exp.Sum, exp.Select)
            if isinstance(taker, exp.Avg | exp.Min | exp.Predicate) or (
                isinstance(taker, exp.Select) and _sorting_by(column)
            ):
                yield column


def _sorting_by(column: exp.Column) -> list[exp.Ordered]:
    if not (select := column.parent_select):
        return []
    return [key for key in own(select, exp.Ordered) if any(n is column for n in projected(select, key.this).walk())]
