"""A fix for a LIMIT that cuts a tie, which holds whatever the size of the tie."""

from dataclasses import replace

from sqlglot import exp

from rose.analysis.checks.facts import Fact, Subject, projected, row_limit
from rose.analysis.comparison import same_rows


def keeping_ties(fact: Fact, subject: Subject) -> Fact:
    """Replaces a repair that only raises the LIMIT with one that keeps any tie, if both give the same rows."""
    for position, select in enumerate(subject.tree.find_all(exp.Select)):
        if not fact.repaired or not select.args.get("order") or not row_limit(select):
            continue
        for mended in filter(None, (_by_extreme(select), _by_rank(select))):
            tree = subject.tree.copy()
            list(tree.find_all(exp.Select))[position].replace(mended)
            sql = subject.sql(mended if select is subject.tree else tree)
            if (table := subject.probe(sql)) and same_rows(table, fact.repaired):
                return replace(fact, repaired_sql=sql, repaired=table)
    return fact


def _uncut(select: exp.Select) -> exp.Select:
    copy = select.copy()
    for clause in ("order", "limit"):
        copy.set(clause, None)
    return copy


def _by_extreme(select: exp.Select) -> exp.Select | None:
    """The usual way to ask for first place: the rows whose key is the highest or the lowest."""
    first, *further = select.args["order"].expressions
    if further or row_limit(select) != 1 or select.args.get("offset") or select.args.get("group"):
        return None
    key = projected(select, first.this)
    extreme = _uncut(select).select((exp.Max if first.args.get("desc") else exp.Min)(this=key.copy()), append=False)
    for clause in ("with_", "distinct"):
        extreme.set(clause, None)
    return _uncut(select).where(key.eq(extreme.subquery()))


def _by_rank(select: exp.Select) -> exp.Select | None:
    order, limit = select.args["order"], row_limit(select)
    if select.args.get("offset") or select.is_star:
        return None
    keys = order.copy()
    for key, original in zip(keys.expressions, order.expressions, strict=True):
        key.set("this", projected(select, original.this).copy())
    inner = _uncut(select)
    common = inner.args.pop("with_", None)
    names = [item.alias_or_name if isinstance(item, exp.Alias | exp.Column) else "" for item in inner.expressions]
    for number, item in enumerate(list(inner.expressions)):
        if not names[number] or [*names, "place"].count(names[number]) > 1:
            names[number] = f"value_{number + 1}"
            item.replace(item.unalias().copy().as_(names[number]))
    shown = [exp.column((item.args.get("alias") or item.this).copy()) for item in inner.expressions]
    inner.select(exp.Window(this=exp.Rank(), order=keys, over="OVER").as_("place"), copy=False)
    place = exp.column("place")
    outer = exp.select(*shown).from_(inner.subquery("ranked")).where(place <= limit)
    outer.set("with_", common)
    return outer if limit == 1 else outer.order_by(place)
