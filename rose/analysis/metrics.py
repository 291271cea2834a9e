"""Other evaluators' comparisons, reported beside ROSE and EX on request."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from rose.analysis.comparison import same_rows
from rose.analysis.examination import Examination
from rose.analysis.side import CopiedSide, Side
from rose.cases import Cell, Row, Table
from rose.engines import Dialect
from rose.sql.tokens import tokenize

_THIS_YEAR = re.compile(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", re.IGNORECASE)
_SPIDER2_TOLERANCE = 0.01
# Spider 2.0 reads results with pandas. This is what pandas reads as missing, as a truth value and as a number.
_MISSING = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>"}
    | {"N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)
_TRUTHS = {"True": 1, "TRUE": 1, "true": 1, "False": 0, "FALSE": 0, "false": 0}
_INTEGER = re.compile(r"\s*[-+]?\d{1,19}\s*", re.ASCII)
_NUMBER = re.compile(r"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity)\s*", re.ASCII | re.IGNORECASE)
_Value = int | float | str


def spider_match(prediction: Side, gold: Side) -> bool:
    """Spider's execution match, on the one database: DISTINCT is dropped, and rows are a multiset or a list."""
    predicted, wanted = _result(prediction, predicted=True), _result(gold, predicted=False)
    if predicted is None or wanted is None:
        return False
    return same_result(predicted, wanted, ordered=bool(gold.query and "order by" in gold.query.text.lower()))


def same_result(predicted: Table, gold: Table, *, ordered: bool) -> bool:
    """Whether the rows are exactly equal under some order of the columns."""
    if not predicted.rows or not gold.rows:
        return not predicted.rows and not gold.rows
    # The script first compares each row's cells sorted as text, in which order 1 and 1.0 can part ways.
    ours, theirs = (list(map(_sorted_as_text, table.rows)) for table in (predicted, gold))
    if (ours != theirs) if ordered else (set(ours) != set(theirs)):
        return False
    if ordered:
        return Counter(zip(*predicted.rows, strict=True)) == Counter(zip(*gold.rows, strict=True))
    codes: dict[Cell, int] = {}  # whole numbers, to which `same_rows` allows no rounding noise
    left, right = (
        Table(table.columns, [tuple(codes.setdefault(cell, len(codes)) for cell in row) for row in table.rows])
        for table in (predicted, gold)
    )
    return same_rows(left, right) is not None


def _sorted_as_text(row: Row) -> Row:
    return tuple(sorted(row, key=lambda cell: f"{cell!s}{type(cell)}"))


def _result(side: Side, *, predicted: bool) -> Table | None:
    """Spider runs a rewritten query, which may work where the original fails, or the other way round."""
    query = side.query
    if query and query.tokens and not isinstance(side, CopiedSide):
        # Early models wrote "value" for every literal. The script replaces it even inside names and strings.
        sql = _rewritten(query.statement.replace("value", "1") if predicted else query.statement, query.dialect)
        if sql != query.statement:
            side = side.beside(sql)  # not a probe, whose small allowance of work would fail a heavy query that is right
    if side.failure:
        return None
    return Table(side.table.columns, [tuple(map(_decodable, row)) for row in side.table.rows])


def _rewritten(sql: str, dialect: Dialect) -> str:
    sql = sql.replace("> =", ">=").replace("< =", "<=").replace("! =", "!=")
    for token in reversed(tokenize(sql, dialect)):
        if token.text == ";":  # only the first statement is kept
            sql = sql[: token.start]
        elif token.text.lower() == "distinct":
            sql = sql[: token.start] + sql[token.start + len(token.text) :]
    return _THIS_YEAR.sub("2020", sql)


def _decodable(cell: Cell) -> Cell:
    """The script drops the bytes of a text that are not UTF-8."""
    return cell.encode(errors="ignore").decode() if isinstance(cell, str) and not cell.isascii() else cell


def spider2_match(predicted: Table, gold: Table) -> bool:
    """Spider 2.0 wants each gold column among the predicted ones. It sorts each alone, and takes NULL for 0."""
    if len(predicted.rows) != len(gold.rows):
        return False
    offered = _sorted_columns(predicted)
    return all(any(all(map(_equal, wanted, column)) for column in offered) for wanted in _sorted_columns(gold))


def _sorted_columns(table: Table) -> list[list[_Value]]:
    return [
        sorted(_through_csv(column), key=lambda value: (str(value), not isinstance(value, str)))
        for column in zip(*table.rows, strict=True)
    ]


def _through_csv(column: Sequence[Cell]) -> list[_Value]:
    texts = ["" if cell is None else str(cell) for cell in column]
    present = set(texts) - _MISSING
    values: dict[str, _Value]
    if present <= _TRUTHS.keys():
        values = {text: _TRUTHS[text] for text in present}
    elif _MISSING.isdisjoint(texts) and all(map(_INTEGER.fullmatch, present)):
        values = {text: int(text) for text in present}
    elif all(map(_NUMBER.fullmatch, present)):
        values = {text: float(text) for text in present}
    else:
        values = {text: text for text in present}
    return [values.get(text, 0) for text in texts]


def _equal(left: _Value, right: _Value) -> bool:
    if isinstance(left, str) or isinstance(right, str):
        return left == right
    return math.isclose(left, right, abs_tol=_SPIDER2_TOLERANCE)


def soft_f1(predicted: Table, gold: Table) -> float:
    """BIRD's Soft-F1 gives partial credit for cells, with rows paired by position."""
    if not predicted.rows and not gold.rows:
        return 1.0
    ours, theirs = list(dict.fromkeys(predicted.rows)), list(dict.fromkeys(gold.rows))
    hits = 0.0
    errors = float(abs(len(ours) - len(theirs)))  # false positives and false negatives weigh the same in F1
    for row, wanted in zip(ours, theirs, strict=False):
        found = sum(cell in wanted for cell in row)
        hits += found / len(wanted)
        errors += (len(row) - found + sum(cell not in row for cell in wanted)) / len(wanted)
    return 2 * hits / (2 * hits + errors) if hits else 0.0


def _best(compare: Callable[[Table, Table], float], examination: Examination) -> float:
    if examination.prediction.failure:
        return 0.0
    return float(max((compare(examination.prediction.table, gold.table) for gold in examination.golds), default=0))


def _spider(examination: Examination) -> float:
    golds = examination.golds + examination.failed_golds  # Spider's rewriting repairs some golds
    return float(any(spider_match(examination.prediction, gold) for gold in golds))


# Each from 0 to 1, for a case that has a gold.
METRICS: dict[str, Callable[[Examination], float]] = {
    "spider2": partial(_best, spider2_match),
    "soft-f1": partial(_best, soft_f1),
    "spider": _spider,
}
