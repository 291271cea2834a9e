"""One form for each comparison with a constant, so that `> 3` meets `>= 4` and a year meets its range of dates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from rose.analysis.logic.parts import PERIODS, Condition, Constant, Operator, Unknown, Value
from rose.phrases import shorten

OPPOSITE: dict[str, Operator] = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_PERIOD_PREFIX = re.compile(r"([12]\d{3})(?:-(\d\d)(?:-(\d\d))?)?[- ]?")
_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_WORDS = {"in": "=", "starts": "starts with", "ends": "ends with", "like": "is like", "null": "IS NULL"}
_NEGATED_WORDS = {"in": "!=", "null": "IS NOT NULL"}


class _Text(str):
    """Compares in lower case, and is shown as it was written."""

    __slots__ = ("spelling",)
    spelling: str


def constant_of(cell: object) -> Constant:
    if isinstance(cell, int | float | Decimal):
        return float(cell)
    text = str(cell).strip()
    if _TIME.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text).replace(tzinfo=None)
    if _NUMBER.fullmatch(text):
        return float(text)
    folded = _Text(text.casefold())
    folded.spelling = text
    return folded


def show(constant: Constant) -> str:
    if isinstance(constant, datetime):
        return constant.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(constant, float):
        return f"{constant:.12g}"
    if isinstance(constant, Unknown):
        return shorten(constant, 60)
    return repr(shorten(constant.spelling if isinstance(constant, _Text) else constant, 40))


def compared(subject: Value, operator: Operator, constants: Iterable[Constant], negated: bool) -> list[Condition]:
    """The conditions, all of which hold, that say the same as one comparison."""
    if negated and operator in OPPOSITE:
        operator, negated = OPPOSITE[operator], False
    values = frozenset(constants)
    words = _NEGATED_WORDS.get(operator, f"not {operator}") if negated else _WORDS.get(operator, operator)
    shown = sorted(map(show, values))
    text = f"{subject} {words} {' or '.join(shown[:3] + ['…'] * (len(shown) > 3))}".rstrip()
    condition = Condition(subject, operator, values, negated=negated, text=text, written=values)
    if len(values) != 1 or negated or (operator != "in" and operator not in OPPOSITE):
        return [condition]
    (value,) = values
    start: Constant
    end: Constant | None
    start, end = _period(subject, value) or (value, None)
    if end is not None:
        condition = replace(condition, subject=replace(subject, functions=subject.functions - PERIODS))
    elif operator != "in" and isinstance(value, float) and value.is_integer() and _is_whole(subject):
        end = value + 1
    if end is None:
        return [condition]
    bounds: dict[Operator, Constant] = {}
    if operator in ("in", ">", ">="):
        bounds[">="] = end if operator == ">" else start
    if operator in ("in", "<", "<="):
        bounds["<"] = start if operator == "<" else end
    return [replace(condition, operator=side, constants=frozenset({bound})) for side, bound in bounds.items()]


def matched(subject: Value, pattern: str, negated: bool) -> list[Condition]:
    """The conditions that say the same as LIKE."""
    text = pattern.strip("%")
    if not negated and pattern == f"{text}%" and (prefix := _PERIOD_PREFIX.fullmatch(text)):
        period = "day" if prefix[3] else "month" if prefix[2] else "year"
        within = replace(subject, functions=subject.functions | {period})
        return compared(within, "in", [constant_of(text.rstrip("- "))], negated)
    shapes: dict[str, Operator] = {f"%{text}%": "contains", f"%{text}": "ends", f"{text}%": "starts", text: "in"}
    operator = "like" if "%" in text else shapes.get(pattern, "like")
    return compared(subject, operator, [constant_of(pattern if operator == "like" else text)], negated)


def _period(subject: Value, value: Constant) -> tuple[datetime, datetime] | None:
    """The stretch of time that a constant stands for, beside this subject."""
    if len(subject.fields) != 1 or not subject.functions <= PERIODS | {"max", "min"}:
        return None
    unit = next((unit for unit in ("year", "quarter", "month", "week", "day") if unit in subject.functions), None)
    try:
        if isinstance(value, datetime):
            start = value
        elif unit and (prefix := _PERIOD_PREFIX.fullmatch(show(value).strip("'"))):
            start = datetime(int(prefix[1]), int(prefix[2] or 1), 1)
        else:
            return None
        if unit in _MONTHS_IN:
            years, month = divmod(start.month - 1 + _MONTHS_IN[unit], 12)
            return start, start.replace(year=start.year + years, month=month + 1)
        midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
        if unit or (start == midnight and "TIME" not in next(iter(subject.fields)).type):
            return midnight, midnight + timedelta(days=7 if unit == "week" else 1)
        # "Up to 23:59:59" is meant as "before midnight".
        return start, start.replace(microsecond=0) + timedelta(seconds=1)
    except (ValueError, OverflowError):
        return None


def _is_whole(subject: Value) -> bool:
    counts = all(measure.function.endswith("count") for measure in subject.measures)
    return counts and not subject.functions - {"max", "min"} and all("INT" in field.type for field in subject.fields)
