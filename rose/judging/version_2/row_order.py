"""Gives a server's rows one order, where the query leaves that open. Or the same case would make a new request."""

from itertools import groupby
from typing import Any

from sqlglot import exp

from rose.analysis.side import Side
from rose.cases import Row
from rose.sql.schema import fold


def in_fixed_order(side: Side) -> Side:
    """Rows that the query's sort keys do not tell apart are sorted by their values."""
    if side.failure or (keys := sort_keys(side)) is None:
        return side
    tied = groupby(side.table.rows, lambda row: [row[place] for place in keys])
    return side.with_rows([row for _, rows in tied for row in sorted(rows, key=_by_value)])


def sort_keys(side: Side) -> list[int] | None:
    """The columns by which a server sorts the result. None if the order is fixed anyway, or rests on others."""
    tree = side.tree
    if not (side.query and isinstance(tree, exp.Query) and side.database.dialect.live) or side.writes:
        return None
    if not (order := tree.args.get("order")):  # the order of an inner query may well come through
        return None if any(isinstance(each.parent, exp.Query) for each in side.query.find_all(exp.Order)) else []
    places = [_place(key.this, tree, side.table.columns) for key in order.expressions]
    return None if None in places else [place for place in places if place is not None]


def _place(key: exp.Expr, tree: exp.Query, titles: tuple[str, ...]) -> int | None:
    if key.is_int:
        found = [place for place in range(len(titles)) if place + 1 == key.to_py()]
    elif isinstance(key, exp.Column) and not key.table and fold(key.name) in map(fold, titles):
        found = [place for place, title in enumerate(titles) if fold(title) == fold(key.name)]
    else:
        found = [place for place, shown in enumerate(tree.selects) if shown.unalias() == key and not tree.is_star]
    return found[0] if len(found) == 1 and found[0] < len(titles) else None


def _by_value(row: Row) -> list[tuple[int, Any]]:
    return [(3 if c is None else 2 if isinstance(c, bytes) else 1 if isinstance(c, str) else 0, c) for c in row]
