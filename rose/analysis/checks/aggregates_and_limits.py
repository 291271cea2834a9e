"""Checks of which rows a query takes: aggregates that count too many, and a LIMIT that cuts a tie or keeps NULL."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from rose.analysis.checks.facts import ColumnSource, Fact, Subject, group_keys, projected, row_limit
from rose.analysis.checks.joins import may_repeat
from rose.analysis.preview import show_rows
from rose.sql.schema import fold

_MOST_TIES = 2_000


def check_conditional_counts(subject: Subject) -> Iterator[Fact | None]:
    for count in subject.query.find_all(exp.Count):
        if count.this and _never_null(count.this.unnest()):
            text = "COUNT of a condition also counts the rows where the condition is false"
            yield subject.repair("counts-everything", text, count, _count_only_true)


def _never_null(counted: exp.Expr) -> bool:
    if isinstance(counted, exp.Case | exp.If):
        otherwise = counted.args.get("default") or counted.args.get("false")
        return isinstance(otherwise, exp.Literal)
    return isinstance(counted, exp.Predicate | exp.Connector | exp.Not)


def _count_only_true(count: exp.Count) -> None:
    counted = count.this.unnest()
    if isinstance(counted, exp.Case | exp.If):
        counted.set("default" if isinstance(counted, exp.Case) else "false", exp.null())
    else:
        count.set("this", exp.case().when(counted, exp.Literal.number(1)))


def check_multiplied_rows(subject: Subject) -> Iterator[Fact | None]:
    """A join that repeats the rows whose column is counted, summed or averaged."""
    for select, aggregate, source in joined_aggregates(subject):
        if not may_repeat(subject, select, source.alias):
            continue
        row = subject.row_key(source.alias, source.relation)
        counted = row if source.column.primary and isinstance(row, exp.Column) else _if_known(aggregate.this, row)
        yield multiplied_fact(subject, aggregate, source, _copies(subject, select, aggregate, row), counted)


def joined_aggregates(subject: Subject) -> Iterator[tuple[exp.Select, exp.Expr, ColumnSource]]:
    """For each table of each join, the first COUNT, SUM or AVG of one of its columns."""
    seen = set()
    for aggregate in subject.query.find_all(exp.Count, exp.Sum, exp.Avg):
        select = aggregate.parent_select
        source = subject.source(aggregate.this) if aggregate.this else None
        if source and select and select.args.get("joins") and (id(select), source.alias) not in seen:
            seen.add((id(select), source.alias))
            yield select, aggregate, source


def _if_known(tested: exp.Expr, value: exp.Expr) -> exp.Expr:
    return exp.case().when(tested.is_(exp.null()).not_(), value)


def _copies(subject: Subject, select: exp.Select, aggregate: exp.Expr, row: exp.Expr) -> str:
    """SQL for each group's joined rows, its distinct rows, and the sum over each of the two."""
    value = _if_known(aggregate.this, exp.Literal.number(1)) if isinstance(aggregate, exp.Count) else aggregate.this
    if isinstance(aggregate.parent, exp.Filter):
        value = exp.case().when(aggregate.parent.expression.this, value)
    keys = {f"rose_key{n}": key for n, key in enumerate(group_keys(select))}
    if window := aggregate.find_ancestor(exp.Window, exp.Select):
        keys |= {f"rose_part{n}": key for n, key in enumerate(window.args.get("partition_by") or ())}
    joined = subject.standalone(select)
    for clause in ("group", "order", "limit", "offset", "having", "qualify", "distinct"):
        joined.set(clause, None)
    # On some engines WHERE can refer to these.
    named = [item for item in joined.selects if item.alias and not item.find(exp.AggFunc, exp.Window)]
    shown = {"rose_row": row, "rose_value": value, **keys}
    joined.set("expressions", [*named, *(item.as_(name) for name, item in shown.items())])
    totals = exp.select(
        "sum(rose_copies) AS joined_rows",
        "count(*) AS distinct_rows",
        "sum(1.0 * rose_value * rose_copies) AS joined_sum",
        "sum(1.0 * rose_value) AS distinct_sum",
    )
    each_row = exp.select("rose_value", *keys, "count(*) AS rose_copies").group_by("rose_row", "rose_value", *keys)
    each_row = each_row.where("rose_value IS NOT NULL AND rose_row IS NOT NULL").from_(joined.subquery("rose_joined"))
    return subject.sql(totals.from_(each_row.subquery("rose_rows")).group_by(*keys))


def multiplied_fact(
    subject: Subject, aggregate: exp.Expr, source: ColumnSource, sql: str, row: exp.Expr
) -> Fact | None:
    """`sql` gives the four figures of `_copies`, and `row` has one value for each row that is counted."""
    counts = subject.probe(sql)
    groups = [[float(cell or 0) for cell in cells] for cells in counts.rows] if counts else []
    joined, distinct = (round(sum(cells[index] for cells in groups)) for index in (0, 1))
    if not counts or joined == distinct:
        return None
    text = (
        f"the join repeats rows of {'.'.join(source.relation.parts)}: {aggregate.key.upper()}({source.column.name}) "
        f"takes in {joined:,} joined rows that come from {distinct:,} distinct ones"
    )
    if isinstance(aggregate, exp.Count):
        once = exp.Count(this=exp.Distinct(expressions=[row]))
        return subject.repair("multiplied-rows", text, aggregate, lambda count: count.replace(once))
    if isinstance(aggregate, exp.Avg):
        groups = [[rows, unique, total / rows, once / unique] for rows, unique, total, once in groups]
    changes = not all(math.isclose(total, once) for _, _, total, once in groups)
    proof = tuple(cells for cells in counts.rows if cells[0] != cells[1])[:5]
    return Fact("multiplied-rows", text, changes, sql, proof)


def check_ranking(subject: Subject) -> Iterator[Fact | None]:
    for select in subject.query.find_all(exp.Select):
        order, limit, offset = select.args.get("order"), row_limit(select), select.args.get("offset")
        if order and limit is not None and (not offset or offset.expression.is_int):
            skipped = int(offset.expression.to_py()) if offset else 0
            yield from _check_cut(subject, select, skipped, skipped + limit)


def may_keep_null(subject: Subject) -> bool:
    """False if no LIMIT of the query can keep a row that lacks its sort key, which needs no probe to tell."""
    for select in subject.query.find_all(exp.Select):
        order = select.args.get("order")
        if not order or not select.args.get("limit") or not order.expressions[0].args.get("nulls_first"):
            continue
        if select.is_star and subject.position(order.expressions[0].this) is not None:
            return True
        key, shown = projected(select, order.expressions[0].this), [item.unalias() for item in select.expressions]
        if select is subject.tree and key in shown and len(shown) == len(subject.result.columns):
            if subject.result.rows and subject.result.rows[0][shown.index(key)] is None:
                return True
        elif not isinstance(key, exp.Count):
            source, outer = subject.source(key), any(join.side for join in select.args.get("joins") or ())
            if outer or not source or not source.column.required:
                return True
    return False


def _check_cut(subject: Subject, select: exp.Select, start: int, end: int) -> Iterator[Fact | None]:
    order = select.args["order"].expressions
    keyed = subject.standalone(select).limit(end + _MOST_TIES, copy=False)
    keyed.set("offset", None)
    # After a star, only the result tells which column a number stands for.
    places = [subject.position(ordered.this) for ordered in order]
    added = (
        exp.null() if place is not None and select.is_star else projected(select, ordered.this).copy()
        for ordered, place in zip(order, places, strict=True)
    )
    # Some engines refuse a result with two columns of one name.
    titles = {fold(item.alias_or_name) for item in select.expressions}
    for number, key in enumerate(added, 1):
        repeats = isinstance(key, exp.Column) and (select.is_star or fold(key.name) in titles)
        keyed.select(key.as_(f"sort_key_{number}") if repeats else key, copy=False)
    sql = subject.sql(keyed)
    ranked = subject.probe(sql)
    if not ranked or not start < min(end, len(ranked.rows)):
        return
    indexes = [n - len(order) if place is None else place for n, place in enumerate(places)]
    keys = [tuple(row[index] for index in indexes) for row in ranked.rows]
    if keys[start][0] is None and order[0].args.get("nulls_first"):
        text = "NULL sorts first, so LIMIT keeps a row that has no value for the sort key"
        fact = subject.repair("null-first", text, order[0], lambda key: key.set("nulls_first", False))
        yield fact and replace(fact, proof_sql=sql, proof_rows=tuple(ranked.rows[start : start + 5]))
    elif len(keys) > end and keys[end - 1] == keys[end]:
        tied = [index for index, key in enumerate(keys) if key == keys[end]]
        answers = list(dict.fromkeys(ranked.rows[index][: -len(order)] for index in tied))
        size = f"{len(tied):,}{'+' * (tied[-1] + 1 == end + _MOST_TIES)}"
        text = f"LIMIT cuts through a tie of {size} rows: {show_rows(answers, characters=120)}"
        fact = subject.repair("tie-at-limit", text, select, lambda s: s.limit(tied[-1] + 1 - start, copy=False))
        proof = tuple(ranked.rows[index] for index in tied[:5])
        yield fact and replace(fact, changes_answer=len(answers) > 1, proof_sql=sql, proof_rows=proof)
