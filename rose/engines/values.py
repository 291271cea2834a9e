"""Turns a driver's values into cells: the few types in which results are compared.

BIRD's script compares the driver's own values, so it tells apart some that become one cell: a decimal 0.1 and a float
0.1, or a date and its text. Each row therefore gets a mark, a number that stands for all that its cells have lost.
"""

import math
import zlib
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import repeat
from operator import attrgetter, mul
from types import NoneType
from typing import Any

from rose.cases import Cell, Row
from rose.engines.driver import cell

_JSON_STARTS = ("{", "[")
Converted = tuple[Sequence[Cell], Sequence[int] | None]  # a column's cells, and their marks unless all are 0


class Converter:
    """Converts one result, a batch at a time. It works by columns, since most need nothing done."""

    def __init__(self) -> None:
        self.marks: list[int] = []  # one for each row, up to the last that has any
        self.comparable = True  # False once a value equals nothing in a Python set, as a list or NaN does
        self._count = 0

    def rows(self, batch: Sequence[Sequence[Any]]) -> list[Row]:
        raw = list(zip(*batch, strict=True))
        columns = [self._column(column) for column in raw]
        # The weights tell in which column a mark stands.
        if weighed := [map(mul, marks, repeat(n)) for n, (_, marks) in enumerate(columns, 1) if marks]:
            self.marks += repeat(0, self._count - len(self.marks))
            self.marks += map(sum, zip(*weighed, strict=True))
        self._count += len(batch)
        if all(cells is column for (cells, _), column in zip(columns, raw, strict=True)):
            return list(map(tuple, batch))
        return list(zip(*(cells for cells, _ in columns), strict=True))

    def _column(self, values: Sequence[Any]) -> Converted:
        kinds = set(map(type, values)) - {NoneType}
        if kinds <= {int, bytes}:
            return values, None
        if kinds == {str} and not any(map(str.startswith, filter(None, values), repeat(_JSON_STARTS))):
            return values, None
        if kinds == {bool}:
            return [None if each is None else +each for each in values], None
        if kinds == {float} and math.isfinite(sum(filter(None, values))):
            return [int(each) if each is not None and each.is_integer() else each for each in values], None
        if kinds == {Decimal} and all(map(Decimal.is_finite, filter(None, values))):
            return _decimals(values)
        if kinds == {date}:
            return [each and each.isoformat() for each in values], _marked(values, "date")
        if kinds == {datetime} and not any(map(attrgetter("tzinfo"), filter(None, values))):
            texts = [each and each.isoformat(" ").removesuffix(" 00:00:00") for each in values]
            return texts, _marked(values, "datetime")
        self.comparable &= not kinds & {list, dict} and all(each == each for each in values)
        return list(map(cell, values)), list(map(_mark, values))


def _decimals(values: Sequence[Decimal | None]) -> Converted:
    """A decimal that a float or an integer holds exactly loses nothing."""
    ratios = [None if each is None else each.as_integer_ratio() for each in values]
    cells = [ratio and (ratio[0] if ratio[1] == 1 else ratio[0] / ratio[1]) for ratio in ratios]
    pairs = zip(cells, ratios, strict=True)
    return cells, [hash(ratio) if ratio and (near or 0).as_integer_ratio() != ratio else 0 for near, ratio in pairs]


def _marked(values: Sequence[Any], kind: str) -> list[int]:
    mark = _number(kind)
    return [0 if each is None else mark for each in values]


def _mark(value: object) -> int:
    if isinstance(value, str):
        return _number(value) if value.startswith(_JSON_STARTS) else 0
    if isinstance(value, Decimal | float) and not math.isfinite(value):
        return _number("infinite")
    if isinstance(value, Decimal):
        return sum(_decimals([value])[1] or ())
    if isinstance(value, datetime):
        return _number("zoned" if value.tzinfo else "datetime")
    # BIRD's driver for PostgreSQL gives most other types as text, such as a UUID.
    return _number(type(value).__name__) if isinstance(value, date | time | timedelta) else 0


def _number(text: str) -> int:
    """The same in every process, which `hash` of a text is not."""
    return zlib.crc32(text.encode(errors="surrogatepass"))
