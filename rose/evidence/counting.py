"""Aggregates that take in more than they seem to."""

from collections.abc import Iterator

from sqlglot import exp

from rose.evidence.findings import Finding, Source, Subject


def check_conditional_counts(subject: Subject) -> Iterator[Finding | None]:
    for count in subject.tree.find_all(exp.Count):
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


def check_multiplied_rows(subject: Subject) -> Iterator[Finding | None]:
    """A join that repeats the rows whose column is counted, summed or averaged."""
    seen = set()
    for aggregate in subject.tree.find_all(exp.Count, exp.Sum, exp.Avg):
        select = aggregate.parent_select
        source = subject.source(aggregate.this) if aggregate.this else None
        if source and select and select.args.get("joins") and (id(select), source.alias) not in seen:
            seen.add((id(select), source.alias))
            yield _multiplied(subject, select, aggregate, source)


def _multiplied(subject: Subject, select: exp.Select, aggregate: exp.Expr, source: Source) -> Finding | None:
    row = exp.column("rowid", source.alias)
    groups = subject.standalone(select)
    for clause in ("order", "limit", "offset", "having", "distinct"):
        groups.set(clause, None)
    joined, distinct = exp.Count(this=row), exp.Count(this=exp.Distinct(expressions=[row.copy()]))
    groups.select(joined.as_("joined_rows"), distinct.as_("distinct_rows"), copy=False)
    sql = f"SELECT sum(joined_rows), sum(distinct_rows) FROM ({subject.sql(groups)})"
    counts = subject.probe(sql)
    if not counts or counts.rows[0][0] == counts.rows[0][1]:
        return None
    repeated, unique = map(str, counts.rows[0])
    text = (
        f"the join repeats rows of {source.relation.name}: {aggregate.key.upper()}({source.column.name}) "
        f"takes in {repeated} joined rows that come from {unique} distinct ones"
    )
    if isinstance(aggregate, exp.Count):
        return subject.repair("multiplied-rows", text, aggregate, lambda count: count.replace(distinct.copy()))
    return Finding("multiplied-rows", text, True, sql, tuple(counts.rows))
