"""Spider 2.0's official comparison, with its faults: it sorts each column alone, and takes NULL for 0."""

import math
import re
from collections.abc import Sequence

from rose.cases import Cell, Table

TOLERANCE = 0.01
# What pandas reads as missing, as a truth value and as a number.
_MISSING = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>"}
    | {"N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)
_TRUTHS = {"True": 1, "TRUE": 1, "true": 1, "False": 0, "FALSE": 0, "false": 0}
_INTEGER = re.compile(r"\s*[-+]?\d{1,19}\s*", re.ASCII)
_NUMBER = re.compile(r"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity)\s*", re.ASCII | re.IGNORECASE)

_Value = int | float | str


def spider2_match(predicted: Table, gold: Table) -> bool:
    """Whether each gold column equals some predicted one. The gold holds only its required columns."""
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
    return math.isclose(left, right, abs_tol=TOLERANCE)
