"""Checks for a result whose rows, columns or number format are not what the question asks for."""

from collections.abc import Iterator

from sqlglot import exp

from rose.analysis.checks.facts import Fact, Subject, row_limit
from rose.analysis.preview import show_cell
from rose.analysis.question import Wording
from rose.audit.checks.select_parts import aggregates, own, swap
from rose.cases import Table
from rose.phrases import counted


def _is_computed(item: exp.Expr) -> bool:
    return item.find(exp.AggFunc) is not None


def check_count_per_group(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    select, rows = subject.tree, subject.result.rows
    if not isinstance(select, exp.Select) or not select.args.get("group") or select.args.get("limit") or len(rows) < 2:
        return
    if "one-number" not in wording.cues or len(select.expressions) > 1 or not _is_computed(select.expressions[0]):
        return
    # A 1 for each group tells nothing, whatever the question says about groups.
    if "by-group" in wording.cues and set(rows) != {(1,)}:
        return
    if select.args.get("having") and isinstance(select.expressions[0].unalias(), exp.Count):
        whole = exp.select("COUNT(*)").from_(select.subquery("counted"))
    else:
        whole = select.copy()
        whole.set("group", None)
    text = f"the question asks for one number, and GROUP BY gives {len(rows):,} numbers with no label"
    yield subject.rewrite("count-per-group", text, whole)


def check_repeated_rows(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    select, rows = subject.tree, subject.result.rows
    if not isinstance(select, exp.Select) or aggregates(select) or (distinct := len(set(rows))) == len(rows):
        return
    if "no-repeats" in wording.cues or wording.hints_at("distinct"):
        kind, text = "not-distinct", f"distinct values are asked for, and {len(rows):,} rows hold only {distinct:,}"
    elif distinct == 1 and select.args.get("joins") and not _asks_about_several(select, wording):
        kind, text = "repeated-answer", f"the join gives one answer {len(rows):,} times"
    else:
        kind, text = "repeated-rows", f"{len(rows):,} rows hold only {counted(distinct, 'distinct one')}"
    yield subject.rewrite(kind, text, select.distinct())


def _asks_about_several(select: exp.Select, wording: Wording) -> bool:
    """Whether the question is about several things. Each then has its own row, and rows may rightly be equal."""
    return "by-group" in wording.cues or select.find(exp.In) is not None


def check_unanswered_choice(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    """As in "Which is taller, A or B? By how much?", answered with the amount alone."""
    select, rows = subject.tree, subject.result.rows
    if wording.offers_choice and isinstance(select, exp.Select) and len(rows) == len(select.expressions) == 1:
        arithmetic = select.expressions[0].find(exp.Sub, exp.Div)
        if arithmetic and isinstance(rows[0][0], int | float):
            text = (
                f"the question asks which or whether, and then for a number; the result is only {show_cell(rows[0][0])}"
            )
            yield Fact("half-answered", text, True, subject.query.statement, tuple(rows))


def check_echoed_columns(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    select = subject.tree
    if not isinstance(select, exp.Select) or len(select.expressions) < 2 or not subject.result.rows:
        return
    if aggregates(select) or row_limit(select):
        return  # it labels a figure or a winner
    tests = [test for test in own(select, exp.EQ) if isinstance(test.find_ancestor(exp.Where, exp.Select), exp.Where)]
    pinned = {subject.source(test.this): subject.text_of(test.expression) for test in tests}
    for index, item in enumerate(select.expressions):
        source = subject.source(item.unalias())
        value = pinned.get(source) if source else None
        if not source or not value or not wording.quotes(value) or wording.asks_to_show(source.column.name):
            continue
        if _always(subject.result, index, value):
            text = f"the result shows {source}, which is not asked for and only repeats the filter {show_cell(value)}"
            yield subject.repair("echoed-column", text, item, lambda node: node.pop())


def _always(table: Table, column: int, value: str) -> bool:
    return all(row[column] == value for row in table.rows)


def check_number_form(subject: Subject, wording: Wording) -> Iterator[Fact | None]:
    select = subject.tree
    if not isinstance(select, exp.Select) or len(select.expressions) != len(subject.result.columns):
        return
    scaled = any(literal.is_number and literal.to_py() == 100 for literal in select.find_all(exp.Literal))
    for index, item in enumerate(item.unalias() for item in select.expressions):
        numbers = [cell for row in subject.result.rows if isinstance(cell := row[index], float)]
        if not numbers or not item.find(exp.Div, exp.Avg):
            continue
        if (
            "percent" in wording.cues
            and "%" not in wording.question
            and item.find(exp.Div)
            and not scaled
            and max(map(abs, numbers)) <= 1
        ):
            text = "the question asks for a percentage, and the result is a fraction"
            yield subject.repair("not-percent", text, item, swap(exp.paren(item) * 100))
        elif (places := wording.decimal_places) is not None and any(round(n, places) != n for n in numbers):
            text = f"the question asks for {counted(places, 'decimal place')}, and the result has more"
            # PostgreSQL rounds only exact numbers to a number of places.
            rounded = (
                exp.Round(this=number, decimals=exp.Literal.number(places))
                for number in (item.copy(), exp.cast(item, "DECIMAL"))
            )
            yield next(filter(None, (subject.repair("not-rounded", text, item, swap(each)) for each in rounded)), None)
