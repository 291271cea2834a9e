"""Ties: the rows that a LIMIT might as well have kept, and those that an ORDER BY leaves in any order."""

from itertools import groupby, pairwise

from sqlglot import exp

from rose.analysis.alignment import Alignment
from rose.analysis.checks.facts import Fact, projected, row_limit
from rose.analysis.side import Side, per_side
from rose.cases import Cell


@per_side
def tie_at_limit(side: Side) -> Fact | None:
    """The tie in the first sort key that a LIMIT cuts through. Its `repaired` result keeps every tied row."""
    found = _cut(side)
    subject = side.subject
    if found or not subject or len(_keys(subject.tree)) < 2 or row_limit(subject.tree) != len(side.table.rows):
        return found
    if subject.unprobed:  # the ranking is then recorded as unchecked
        return None
    tree = subject.tree.copy()
    tree.args["order"].set("expressions", _keys(tree)[:1])
    return _cut(side.beside(subject.sql(tree)))


def breaks_ties(side: Side) -> bool:
    """Whether the query has a second sort key."""
    return side.tree is not None and len(_keys(side.tree)) > 1


def _cut(side: Side) -> Fact | None:
    return next((fact for fact in side.ranking.facts if fact.kind == "tie-at-limit" and fact.repaired), None)


def _keys(query: exp.Expr) -> list[exp.Expr]:
    return query.args["order"].expressions if query.args.get("order") else []


def in_same_order(alignment: Alignment) -> bool:
    places = (place for place in alignment.gold_rows if place is not None)
    return all(one <= other for one, other in pairwise(places))


def follows_order(alignment: Alignment, gold: Side) -> bool | None:
    """Whether the prediction's rows follow the gold's first sort key. None if that cannot be told.

    Engines differ on where NULL sorts, so rows without a value may stand anywhere.
    """
    if (ranks := _ranks(gold)) is None:
        return None
    followed = (ranks[place] for place in alignment.gold_rows if place is not None)
    return all(one <= other for one, other in pairwise(rank for rank in followed if rank is not None))


@per_side
def _ranks(side: Side) -> list[int | None] | None:
    """For each row, how many runs of equal sort keys come before its own."""
    keys = _key_values(side)
    if keys is None or len(keys) != len(side.table.rows):
        return None
    return [None if key is None else rank for rank, (key, run) in enumerate(groupby(keys)) for _ in run]


def _key_values(side: Side) -> list[Cell] | None:
    subject = side.subject
    if not subject or not isinstance(subject.tree, exp.Query) or not _keys(subject.tree):
        return None
    query = subject.tree
    first = next(select for select in query.find_all(exp.Select, bfs=False) if not select.find_ancestor(exp.CTE))
    key = projected(first, _keys(query)[0].this)
    shown = [item.unalias() for item in first.expressions]
    if key in shown and len(shown) == len(side.table.columns):
        position = shown.index(key)
        return [row[position] for row in side.table.rows]
    keyed = side.probe(subject.sql(query.select(key.copy()))) if query is first else None
    return [row[-1] for row in keyed.rows] if keyed else None
