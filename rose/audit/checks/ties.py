"""A fix for a LIMIT that cuts a tie, which holds whatever the size of the tie."""

from dataclasses import replace

from sqlglot import exp

from rose.evidence.comparison import same_rows
from rose.evidence.findings import Finding, Subject, projected


def keeping_ties(finding: Finding, subject: Subject) -> Finding:
    """The check's own repair raises the limit to this data's tie. A rank takes its place if it gives the same rows."""
    for position, select in enumerate(subject.tree.find_all(exp.Select)):
        if finding.repaired and (ranked := _by_rank(select)):
            tree = subject.tree.copy()
            list(tree.find_all(exp.Select))[position].replace(ranked)
            sql = subject.sql(ranked if select is subject.tree else tree)
            if (table := subject.probe(sql)) and same_rows(table, finding.repaired):
                return replace(finding, repaired_sql=sql, repaired=table)
    return finding


def _by_rank(select: exp.Select) -> exp.Select | None:
    order, limit = select.args.get("order"), select.args.get("limit")
    if not order or not limit or select.args.get("offset") or select.is_star:
        return None
    keys = order.copy()
    for key, original in zip(keys.expressions, order.expressions, strict=True):
        key.set("this", projected(select, original.this).copy())
    inner = select.copy()
    common = inner.args.pop("with_", None)
    inner.set("order", None)
    inner.set("limit", None)
    names = [item.alias_or_name if isinstance(item, exp.Alias | exp.Column) else "" for item in inner.expressions]
    for number, item in enumerate(list(inner.expressions)):
        if not names[number] or [*names, "place"].count(names[number]) > 1:
            names[number] = f"value_{number + 1}"
            item.replace(item.unalias().copy().as_(names[number]))
    inner.select(exp.Window(this=exp.Rank(), order=keys, over="OVER").as_("place"), copy=False)
    place = exp.column("place")
    outer = exp.select(*map(exp.column, names)).from_(inner.subquery("ranked")).where(place <= limit.expression.copy())
    outer.set("with_", common)
    return outer if limit.expression.name == "1" else outer.order_by(place)
