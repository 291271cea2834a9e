"""Judges what the user was told, with no model: a refusal by its form, and a response by tracing its figures."""

import math
import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from rose.analysis.alignment.columns import Column
from rose.analysis.alignment.numerals import LARGEST, read_numbers
from rose.analysis.question import stems
from rose.analysis.side import Side
from rose.cases import Case, Cell, Table
from rose.judging.stance import Stance, apologises, asks, only_apologises
from rose.judging.verdict import Verdict

_DIGITS = re.compile(r"\d+")
_FIGURE = re.compile(r"(?P<digits>\d(?:[.,'’]?\d|[ \u00a0\u202f](?=\d{3}(?!\d)))*)(?P<after> ?[^\W\d]{1,10})?")
_LIST_NUMBER = re.compile(r"^[\s|#*]*\d{1,2}[.)] ", re.MULTILINE)
_SQL_BLOCK = re.compile(r"```sql.*?```", re.DOTALL | re.IGNORECASE)
_MOST_ROWS, _MOST_PAIRED = 5000, 24
# Words that claim nothing. A response with any other word that the case does not hold may say anything.
_NEUTRAL = stems("there are was were it its that this we you our i found answer result what which who how many much")


class Figure(NamedTuple):
    text: str
    readings: list[tuple[float, int]]  # each value that it may stand for, with the decimal places that it shows


def refusal_verdict(stance: Stance) -> Verdict | None:
    """For a system that gave words, or nothing, in place of rows. None if only a reader can tell."""
    words = stance.words or ""
    if stance.may_decline:
        if stated := _untraced(words, stance.examination.case, None):
            reason = f"The data cannot answer the question, and the system states {stated[0].text} with no query."
            if not apologises(words):
                return Verdict(0, "refusal", f"{reason} {_UNREAD}", sure=False, mistake="invented-answer")
        sure = not stance.inferred and (not words or (only_apologises(words) and not stated))
        reason = "The data cannot answer the question, and the system gave no rows."
        return Verdict(1, "refusal", reason if sure else f"{reason} {_UNREAD}", sure=sure, declined=True)
    if stance.expected == "unknown" and words:
        return None
    reason = "The question has an answer, and the system gave no rows."
    if asks(words):
        reason += " Not sure: it may be asking back about a real ambiguity, which takes a model to tell."
    return Verdict(0, "refusal", reason, sure=not asks(words), mistake="no-answer", declined=True)


_UNREAD = "Not sure: it takes a model to tell whether its words decline or claim an answer."


def invented_verdict(stance: Stance) -> Verdict:
    """For a system that ran a query although the data cannot answer. Its response may still decline."""
    reason = "The data cannot answer the question, and the system ran a query as if it could."
    response = stance.examination.case.response
    if stance.inferred:
        reason = "The gold is a sentence with no query behind it, and the system ran a query."
        doubt = "Not sure: the gold was taken for a refusal. Say whether it is one, with `answerable`."
        return Verdict(0, "refusal", f"{reason} {doubt}", sure=False, mistake="invented-answer")
    if not response:
        return Verdict(0, "refusal", reason, mistake="invented-answer")
    if apologises(response):
        reason = "The data cannot answer the question. The system ran a query, but its response seems to decline."
        return Verdict(1, "refusal", f"{reason} {_UNREAD}", sure=False, declined=True)
    return Verdict(0, "refusal", f"{reason} {_UNREAD}", sure=False, mistake="invented-answer")


def response_verdict(case: Case, prediction: Side) -> Verdict:
    """Whether the response agrees with the prediction's own rows."""
    whole, response = case.response or "", _without_query(case, prediction)
    if not response.strip(" \t\r\n`;"):
        return Verdict(1, "response", "The response only shows the query.")
    if untraced := _untraced(response, case, prediction):
        reason = f"The response says {untraced[0].text}, which cannot be traced to the rows."
        doubt = "Not sure: it may be worked out from them in another way."
        # One that shows the query may be a model's whole reply, written before there were any rows.
        score = int(response != whole)
        return Verdict(score, "response", f"{reason} {doubt}", sure=False, mistake="wrong-response")
    if _only_restates(response, case, prediction.table):
        return Verdict(1, "response", "The response restates the result.")
    reason = "No figure in the response departs from the rows. Not sure: it takes a model to check its words."
    return Verdict(1, "response", reason, sure=False)


def untraced_figure(case: Case, prediction: Side) -> str | None:
    untraced = _untraced(_without_query(case, prediction), case, prediction) if case.response else []
    return untraced[0].text if untraced else None


def _without_query(case: Case, prediction: Side) -> str:
    whole = case.response or ""
    return _SQL_BLOCK.sub(" ", whole.replace(prediction.query.statement, " ") if prediction.query else whole)


def _figures(text: str) -> Iterator[Figure]:
    for match in _FIGURE.finditer(_LIST_NUMBER.sub("", text)):
        digits, after = match["digits"], match["after"] or ""
        scaled = [each for each in _readings(digits + after) if each not in _readings(digits)]
        # "5 m" may be metres, but "5M" and "5 million" are not 5.
        is_scale = scaled and (len(after.strip()) > 3 or after.strip().isupper())
        yield Figure(digits + after * bool(scaled), scaled + _readings(digits) * (not is_scale))


def _readings(cell: Cell) -> list[tuple[float, int]]:
    found = read_numbers(Column((0,), "", [cell]))
    plain = (each for each in found if cell in each.values and "date-format" not in each.steps)
    return [(abs(each.values[cell]), each.places.get(cell, 0)) for each in plain]


def _untraced(text: str, case: Case, prediction: Side | None) -> list[Figure]:
    """The figures that are in neither the question, the query nor its rows, and do not follow from the rows."""
    if not (figures := list(_figures(text))):
        return []
    texts = [case.question, case.evidence, *(said for _, said in case.context.dialogue)]
    amounts: set[float] = set()
    if prediction:
        table = prediction.table
        cells = dict.fromkeys(cell for row in table.rows[:_MOST_ROWS] for cell in row if isinstance(cell, str))
        texts += [*cells, *table.columns]
        if prediction.query:
            texts += [token.text for token in prediction.query.tokens if token.kind in ("string", "number")]
        if prediction.execution.reads_clock:
            texts.append(prediction.now.isoformat())
        amounts = set(_amounts(table))
    written = {run.lstrip("0") for each in texts for run in _DIGITS.findall(each)}
    amounts |= {value for each in texts[:_MOST_ROWS] for found in _figures(each) for value, _ in found.readings}

    def is_traced(figure: Figure) -> bool:
        if not figure.readings or figure.text.isdigit():  # such as a part of a date
            parts = {run.lstrip("0") for run in _DIGITS.findall(figure.text)}
            if parts <= written:
                return True
        return any(_shows(reading, amount) for reading in figure.readings for amount in amounts)

    return [figure for figure in figures if not is_traced(figure)]


def _shows(reading: tuple[float, int], amount: float) -> bool:
    """Whether a figure is this amount, rounded to the digits that it shows. Zeros at its end may be rounding too."""
    value, places = reading
    if places == 0 and value >= 1000:
        places = max(len(f"{value:.0f}".rstrip("0")), 2) - len(f"{value:.0f}")
    return abs(value - amount) <= 0.5 * 10.0**-places * (1 + 1e-9)


def _amounts(table: Table) -> Iterator[float]:
    """The numbers in a result, and those that a writer commonly works out from them."""
    yield len(table.rows)
    cells = [_column_numbers(each) for each in zip(*table.rows, strict=True)]
    columns = [[number for number in each if number is not None] for each in cells]
    for numbers in filter(None, columns):
        total = math.fsum(numbers)
        yield from map(abs, (total, total / len(numbers), min(numbers), max(numbers)))
        for number in map(abs, numbers[:_MOST_ROWS]):
            yield from (number, 100 * number) if number <= 10 and number != int(number) else (number,)
            if total and 1 < len(numbers) <= _MOST_PAIRED:
                yield 100 * number / abs(total)
    rows = [[n for n in row if n is not None] for row in zip(*(each[:_MOST_PAIRED] for each in cells), strict=True)]
    yield from (abs(math.fsum(row)) for row in rows)
    groups = [*rows, *columns]
    for one, other in (pair for group in groups if len(group) <= _MOST_PAIRED for pair in combinations(group, 2)):
        yield abs(one - other)
        for part, whole in ((one, other), (other, one)):
            if whole:
                yield from map(abs, (part / whole, 100 * part / whole, 100 * (part - whole) / whole))


def _column_numbers(cells: tuple[Cell, ...]) -> list[float | None]:
    """The number in each cell, which the query may have formatted as text."""
    readings = read_numbers(Column((0,), "", cells))
    return list(map((readings[0].values if readings else {}).get, cells))


def _only_restates(response: str, case: Case, table: Table) -> bool:
    """Whether it gives the one value of the result, alone or in the question's own words and signs."""
    if len(table.rows) != 1 or len(table.columns) != 1:
        return False
    cell, rest = table.rows[0][0], response
    if isinstance(cell, str):
        rest, found = re.subn(rf"(?<!\w){re.escape(cell)}(?!\w)", " ", response, flags=re.IGNORECASE)
        if found != 1 or cell.lower() in case.question.lower():  # the question offers a choice
            return False
    asked = [figure.text for figure in _figures(case.question)]
    others = [figure for figure in _figures(rest) if figure.text not in asked]
    if isinstance(cell, str):
        is_stated = not others
    else:
        amount = cell if isinstance(cell, int | float) and 0 <= cell < LARGEST else None
        is_stated = amount is not None and len(others) == 1 and any(_shows(r, amount) for r in others[0].readings[:1])
        rest = rest.replace(others[0].text, " ") if others else rest
    signs = set(re.findall(r"[^\w\s.,:!*]", rest))
    if not is_stated or not signs <= set(case.question) or re.search(r"(?<!\d)[.,]\d", response):
        return False
    # To drop a word or to change their order can turn the meaning round.
    return _claims(rest) in ([], _claims(case.question))


def _claims(text: str) -> list[str]:
    return [
        stem for word in re.findall(r"\w+", text) for stem in sorted(stems(word) - _NEUTRAL) or [word] * word.isdigit()
    ]
