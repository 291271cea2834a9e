"""Values of a column's own type and format, at and beside a literal."""

import contextlib
import re
from datetime import date, timedelta

from rose.audit.counterexamples.profile import Habit, writable
from rose.cases import Cell

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_START = re.compile(r"\d{4}(-\d\d){0,2}")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")


def number_in(text: str) -> int | float | None:
    if not _NUMBER.fullmatch(text):
        return None
    return int(float(text)) if float(text).is_integer() else float(text)


def around(text: str, habit: Habit, year: int) -> tuple[list[Cell], list[Cell], list[Cell]]:
    """Values just below, at and just above a literal. Any of the three may be missing."""
    model, number = habit.values[0], number_in(text)
    if isinstance(model, str) and _DATE.match(model):
        return _dates_around(text, model, year)
    if isinstance(model, int | float):
        if number is None:
            return [], [], []
        if any(isinstance(value, float) for value in habit.values):
            step = 1 if isinstance(number, int) else 0.1
            return [round(float(number - step), 6)], [float(number)], [round(float(number + step), 6)]
        whole = int(number // 1)
        below, at = (whole - 1, [whole]) if whole == number else (whole, [])
        signed = below >= 0 or number < 0 or any(isinstance(value, int) and value < 0 for value in habit.values)
        return [below] if signed else [], [*at], [whole + 1]
    if not isinstance(model, str) or not writable(text):
        return [], [], []
    if number is None:
        return [], [text], []
    return [str(round(number - 1, 6)).zfill(len(text))], [text], [str(round(number + 1, 6)).zfill(len(text))]


def _dates_around(text: str, model: str, year: int) -> tuple[list[Cell], list[Cell], list[Cell]]:
    """A literal is the start of a date, or else a month or an age."""
    with contextlib.suppress(ValueError, OverflowError):
        if start := _DATE_START.match(text):
            first = date.fromisoformat(start.group() + "0000-01-01"[start.end() :])
            later = first + timedelta({4: 366, 7: 31, 10: 1}[start.end()])
            after = later if start.end() == 10 else later.replace(day=1)
            days = [first - timedelta(1)], [first, after - timedelta(1)], [after]
            below, at, above = ([f"{day}{model[10:]}" for day in part] for part in days)
            return [*below], [text] if len(text) == len(model) else [*at], [*above]
        if isinstance(number := number_in(text), int) and 0 < number < 130:
            ages = [f"{date(year - number + step, 6, 15)}{model[10:]}" for step in (1, 0, -1)]
            months = [f"{model[:5]}{number:02}-15{model[10:]}"] if number <= 12 else []
            return [ages[0]], [ages[1], *months], [ages[2]]
    return [], [], []


def matching(pattern: str, habit: Habit, year: int) -> list[Cell]:
    """Values that a LIKE pattern accepts."""
    model = habit.values[0]
    if not isinstance(model, str) or _DATE.match(model):
        return around(pattern.strip("%-"), habit, year)[1]
    texts = (pattern.replace("_", "a").replace("%", filler) for filler in ("", "a"))
    return [text for text in texts if text and writable(text)]


def unseen(habit: Habit, turn: int) -> Cell:
    """A value for a column whose real ones are used up."""
    model = habit.values[-1]
    if isinstance(model, str):
        if _DATE.match(model):
            return f"{int(model[:4]) + turn:04}-01-15{model[10:]}"
        return str(number + turn) if (number := number_in(model)) is not None else f"{model}{turn}"
    return model + bytes([turn]) if isinstance(model, bytes) else (model or 0) + turn
