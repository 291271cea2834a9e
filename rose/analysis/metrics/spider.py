"""Spider's execution match, on the one database: DISTINCT is dropped, and rows are a multiset or a list."""

import re
from collections import Counter

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.cases import Cell, Table
from rose.sql.tokens import tokenize

_THIS_YEAR = re.compile(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)", re.IGNORECASE)


def spider_match(prediction: Side, gold: Side) -> bool:
    predicted, wanted = _result(prediction), _result(gold)
    if predicted is None or wanted is None:
        return False
    return same_result(predicted, wanted, ordered=bool(gold.query and "order by" in gold.query.text.lower()))


def same_result(predicted: Table, gold: Table, *, ordered: bool) -> bool:
    """Under one order of the columns, with no tolerance."""
    if not predicted.rows or not gold.rows:
        return not predicted.rows and not gold.rows
    if ordered:
        return Counter(zip(*predicted.rows, strict=True)) == Counter(zip(*gold.rows, strict=True))
    codes: dict[Cell, int] = {}  # whole numbers, to which `same_rows` allows no rounding noise
    left, right = (
        Table(table.columns, [tuple(codes.setdefault(cell, len(codes)) for cell in row) for row in table.rows])
        for table in (predicted, gold)
    )
    return same_rows(left, right) is not None


def _result(side: Side) -> Table | None:
    query = side.query
    if query and query.tokens and (sql := _rewritten(query.statement)) != query.statement:
        # Not a probe, whose small allowance of work would fail a heavy query that is right.
        side = side.beside(sql)
    return None if side.failure else side.table


def _rewritten(sql: str) -> str:
    sql = _THIS_YEAR.sub("2020", sql.replace("> =", ">=").replace("< =", "<=").replace("! =", "!="))
    for token in reversed(tokenize(sql)):
        if token.text.lower() == "distinct":
            sql = sql[: token.start] + sql[token.start + len(token.text) :]
    return sql
