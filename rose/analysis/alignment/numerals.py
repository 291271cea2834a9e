"""Reads the numbers that a column of text stands for, in any locale's spelling."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rose.analysis.alignment.columns import Column, counts, per_column, texts
from rose.analysis.alignment.outcome import Kind
from rose.cases import Cell

LARGEST = 1e200  # past it, arithmetic could overflow, and a number equals only itself
_NUMERAL = re.compile(r"(\D{0,24}?)((?:\d[\d.,' ]{0,40})?\d|[.,]\d+)(e[-+]?\d{1,2})?(\D{0,24}?)(?: ?: ?1)?", re.I)
_SPELLINGS = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group}' ])(?:\d{{2,3}}\2)*\d{{3}})(?:[{point}](\d+))?")
    for point, group in (".,", ",.")
}
_SIGNS = str.maketrans("\u2212\u2013\u2019\u066b\u066c\u066a", "--'.,%")
_MAGNITUDES = {
    word: power
    for power, words in {
        3: "k thousand thousands tsd mil tys тыс 千 천",
        4: "万 萬 만",
        5: "lakh",
        6: "m mm mn mio mln million millions millionen millones milhões mi млн 百万",
        7: "cr crore",
        8: "亿 億 억",
        9: "b bn billion billions md mrd mld млрд",
        12: "t tn trillion",
    }.items()
    for word in words.split()
}
_MAGNITUDE = re.compile(rf"\s*({'|'.join(sorted(_MAGNITUDES, key=len, reverse=True))})(?![a-zа-я])\.?")  # noqa: RUF001
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e|o|a")
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(-?\d{1,12}(?:\.\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_DURATION = re.compile(rf"(?:pt?)?(?P<spans>(?:{_SPAN}[, t]*)*)(?P<clock>-?\d{{1,9}}:\d\d(?::\d\d(?:\.\d+)?)?)?")


class Numbers(NamedTuple):
    """One reading of a column."""

    values: dict[Cell, float]
    places: dict[Cell, int]  # the decimal places that each text shows, which are negative in '12k'
    steps: tuple[Kind, ...] = ()
    unit: str = ""  # what is written beside each number
    weak: str | None = None


class _Numeral(NamedTuple):
    digits: str
    exponent: int
    negative: bool
    before: str
    after: str


@per_column
def read_numbers(column: Column) -> list[Numbers]:
    """Every reading that holds for the column as a whole. Other text in it, such as a label for NULL, is left."""
    plain: dict[Cell, float] = {c: c for c in counts(column) if isinstance(c, int | float) and abs(c) < LARGEST}
    if not texts(column):
        return [Numbers(plain, {})] if plain else []
    readings: list[Numbers] = []
    for reading in (*_durations(column), *_written(column)):
        if reading.values and all(reading[:2] != other[:2] for other in readings):
            readings.append(reading)
    return [each._replace(values=each.values | plain) for each in readings] or [Numbers(plain, {})] * bool(plain)


def _written(column: Column) -> Iterator[Numbers]:
    numerals = {text: numeral for text in texts(column) if (numeral := _numeral(text))}
    if not numerals or 2 * len(numerals) + 2 < len(texts(column)):
        return
    scaled = any(_MAGNITUDE.match(numeral.after) for numeral in numerals.values())
    commas = any("," in numeral.digits or "." in numeral.digits for numeral in numerals.values())
    readings = [
        (point, _read(numerals, point, magnitudes=magnitudes))
        for point in ".,"[: 1 + commas]
        for magnitudes in (False, True)[: 1 + scaled]  # '5 m' may be metres
    ]
    most = max(len(reading.values) for _, reading in readings)
    readings = [(point, reading) for point, reading in readings if len(reading.values) == most]
    for point, reading in readings:
        unusual = point == "," and readings[0][0] == "." and not reading.unit and len(numerals) < 3
        yield reading._replace(weak="its points and commas can be read in two ways") if unusual else reading


def _numeral(text: str) -> _Numeral | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    match = _NUMERAL.fullmatch(text.strip().lower())
    if not match:
        return None
    before, digits, exponent, after = match.groups("")
    if set(before + after) & set("<>≤≥") or "+" in after:  # a bound is not the number
        return None
    minus = "-" in before and not re.search(r"\w-$", before)
    negative = minus or after.strip() == "-" or ("(" in before and ")" in after)
    return _Numeral(digits, int(exponent[1:] or 0), negative, before, after)


def _read(numerals: dict[str, _Numeral], point: str, *, magnitudes: bool) -> Numbers:
    values: dict[Cell, float] = {}
    places: dict[Cell, int] = {}
    units: dict[Cell, str] = {}
    for text, (digits, power, negative, before, after) in numerals.items():
        if not (spelling := _SPELLINGS[point].fullmatch(digits)):
            continue
        if magnitudes and (word := _MAGNITUDE.match(after)):
            power, after = power + _MAGNITUDES[word[1]], after[word.end() :]
        whole, group, fraction = spelling.groups("")
        places[text] = len(fraction) - power
        number = int(whole.replace(group, "") + fraction) * (-1 if negative else 1)
        values[text] = number / 10 ** places[text] if places[text] > 0 else number * 10 ** -places[text]
        units[text] = re.sub(r"[-+().\s]", "", before + ("" if _ORDINAL.fullmatch(after) else after))
    unit = Counter(units.values()).most_common(1)[0][0] if units else ""
    # One unit holds for all, give or take a plural. Zero needs none.
    values = {text: value for text, value in values.items() if not value or _same_unit(units[text], unit)}
    return Numbers(values, places, ("units" if magnitudes else "number-format",), unit)


def _same_unit(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return one == other or (len(short) > 2 and len(long) - len(short) <= 2 and long.startswith(short[:-1]))


def units_clash(one: str, other: str) -> bool:
    """'$5' may be '5 USD', but it is not '€5', and '5 kg' is not '5 lb'."""
    if not one or not other or _same_unit(one, other):
        return False
    return "%" in one + other or one.isalpha() == other.isalpha()


def _durations(column: Column) -> Iterator[Numbers]:
    """An interval, as a number of days, hours, minutes and seconds."""
    seconds: dict[Cell, float] = {}
    units = set()
    for missed, text in enumerate(texts(column)):
        if missed - len(seconds) > 2:
            return
        if text and len(text) < 80 and (match := _DURATION.fullmatch(text.strip().lower())):
            spans, clock = re.findall(_SPAN, match["spans"]), match["clock"] or ""
            if spans or clock:
                units |= {unit for _, unit in spans} | ({"clock"} if clock else set())
                time = sum(abs(float(n)) * 60 ** (2 - i) for i, n in enumerate(clock.split(":")) if n)
                seconds[text] = sum(float(n) * _SECONDS[u[0]] for n, u in spans) + (-time if "-" in clock else time)
    if units - {"m"}:
        # '3 days' states its unit, so it is not the bare number 72.
        stated = {unit[0] for unit in units}
        for unit in "dhms":
            other = len(stated) == 1 and stated not in ({unit}, {"c"})
            weak = "it is in another unit of time" if other else None
            values = {text: value / _SECONDS[unit] for text, value in seconds.items()}
            yield Numbers(values, {}, ("date-format",), unit, weak)
            if len(stated) > 1 and unit in stated:  # '2 h 5 min' is a number of hours, good to one decimal place
                places = int(math.log10(_SECONDS[unit] / min(_SECONDS.get(each, 1) for each in stated)))
                rounded = {text: round(value, places) for text, value in values.items()}
                yield Numbers(rounded, dict.fromkeys(values, places), ("date-format",), unit, "it is rounded to fit")
