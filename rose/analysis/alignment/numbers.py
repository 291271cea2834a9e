"""Links two columns of numbers that differ in format, scale or rounding."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import product

from rose.analysis.alignment.columns import Amounts, Column, Half, Link, per_column
from rose.analysis.alignment.numerals import Numbers, read_numbers, units_clash
from rose.analysis.alignment.outcome import Kind
from rose.analysis.comparison import TOLERANCE
from rose.cases import Cell

_SINGLE_PRECISION = 2e-7
_MOST_PLACES = 12
# Factors that change a unit. Any other, such as 2 or 1.2, changes the answer.
_UNITS = (*(10**power for power in range(2, 13)), 7, 24, 60, 1440, 3600, 86_400, 2**10, 2**20, 2**30)
_ENOUGH_CELLS = 3  # so many different numbers do not all fit by chance
_SMALL_LOSS, _LARGE_LOSS = 0.01, 0.05


def number_links(gold: Column, predicted: Column) -> Iterator[Link]:
    for theirs, ours in product(read_numbers(gold), read_numbers(predicted)):
        if units_clash(theirs.unit, ours.unit):
            continue
        spelling = tuple(dict.fromkeys(ours.steps + theirs.steps))
        for scale, steps, weak in _scales(gold, theirs, predicted, ours):
            values = theirs.values if scale == 1 else {cell: value * scale for cell, value in theirs.values.items()}
            if _apart(values.values(), ours.values.values()):
                continue
            for link in _at_one_scale(gold, theirs._replace(values=values), predicted, ours, scale):
                if link.shared:
                    yield link.after(*spelling, *steps, weak=weak or ours.weak or theirs.weak)


def _apart(one: Iterable[float], other: Iterable[float]) -> bool:
    """A quick no, where even coarse rounding could not make any two numbers meet."""
    low, high = max(min(one), min(other)), min(max(one), max(other))
    return low - high > 0.5 * max(abs(low), abs(high))


def _scales(
    gold: Column, theirs: Numbers, predicted: Column, ours: Numbers
) -> Iterator[tuple[float, tuple[Kind, ...], str | None]]:
    """What the gold's numbers may have been multiplied by."""
    yield 1, (), None
    shown = predicted.factor / gold.factor
    directions: tuple[tuple[float, Kind, Numbers, Column, Numbers], ...] = (
        (100, "percent", theirs, predicted, ours),
        (0.01, "fraction", ours, gold, theirs),
    )
    for scale, kind, share, column, percent in directions:
        if share.unit or percent.unit not in ("", "%"):
            continue
        if percent.unit == "%" or (math.isclose(shown, scale) and math.isclose(column.factor, 100)):
            yield scale, (kind,), None
            shown = 1 if math.isclose(shown, scale) else shown
        elif max(map(abs, share.values.values())) <= 1 and any(value % 1 for value in share.values.values()):
            lucky = _digits(percent.values.values()) < 3 and not math.isclose(shown, scale)
            yield scale, (kind,), "it may be 100 times the other by chance" if lucky else None
            shown = 1 if math.isclose(shown, scale) else shown
    if shown > 0 and shown != 1 and any(math.isclose(max(shown, 1 / shown), unit) for unit in _UNITS):
        yield shown, ("units",), "only the gold converts its unit" if predicted.factor == 1 else None


def _at_one_scale(gold: Column, theirs: Numbers, predicted: Column, ours: Numbers, scale: float) -> Iterator[Link]:
    amounts = Amounts(theirs.values, ours.values)
    exact = Link(gold, predicted, *_without_noise(theirs.values, ours.values), amounts=amounts)
    yield exact
    if exact.complete and len(gold.cells) == len(predicted.cells):
        return
    for places, shown in _places(predicted, ours):
        if rounded := _rounded(theirs.values, ours.values, places, shown=shown, finer=False):
            fine, coarse, weak = rounded
            slack = 0.5 * 10.0 ** -min(places.values())
            yield Link(gold, predicted, fine, coarse, ("rounding",), weak, amounts._replace(slack=slack), halves=True)
    shift = round(math.log10(scale))
    if math.isclose(10.0**shift, scale):
        for places, shown in _places(gold, theirs):
            places = {cell: number - shift for cell, number in places.items()}
            if rounded := _rounded(ours.values, theirs.values, places, shown=shown, finer=True):
                fine, coarse, weak = rounded
                yield Link(gold, predicted, coarse, fine, ("finer",), weak, amounts, halves=True)


def _without_noise(*sides: Mapping[Cell, float]) -> tuple[dict[Cell, Hashable], dict[Cell, Hashable]]:
    """Gives one key to numbers that differ by floating-point noise alone. Two whole numbers never do."""
    merged: dict[float, float] = {}
    anchor = math.nan
    for number in sorted({*sides[0].values(), *sides[1].values()}):
        near = math.isclose(number, anchor, rel_tol=_SINGLE_PRECISION) and (number % 1 or anchor % 1)
        # A column of 4-byte floats leaves a long tail of digits, which an amount of money does not have.
        if near and (math.isclose(number, anchor, rel_tol=TOLERANCE) or max(_decimals(number), _decimals(anchor)) > 7):
            merged[number] = anchor
        else:
            anchor = number
    one, other = ({cell: merged.get(value, value) for cell, value in side.items()} for side in sides)
    return dict(one), dict(other)


def _decimals(number: float) -> int:
    if not number % 1:
        return 0
    digits, _, exponent = f"{number:.14g}".partition("e")
    return max(len(digits.partition(".")[2]) - int(exponent or 0), 0)


def _digits(numbers: Iterable[float]) -> int:
    """How many significant digits there are in all."""
    return sum(len(f"{abs(number):.11e}".partition("e")[0].replace(".", "").strip("0")) for number in numbers)


@per_column
def _stored_places(column: Column) -> int:
    return max((_decimals(cell) for cell in set(column.cells) if isinstance(cell, float)), default=0)


def _places(column: Column, numbers: Numbers) -> Iterator[tuple[dict[Cell, int], bool]]:
    """To how many places each cell may have been rounded, and whether the query or the text shows that it was."""
    if "units" in numbers.steps:  # '1.2k' and '3.4M' keep different places
        yield {cell: numbers.places.get(cell, 0) for cell in numbers.values}, True
        return
    if "date-format" in numbers.steps:
        return
    places = max((_stored_places(column), *numbers.places.values()))
    if column.rounded is None:
        options = [(places, bool(numbers.places) and (places > 0 or bool(numbers.unit)))]
    else:
        # The query may scale a number after it has rounded it.
        stated = {column.rounded, column.rounded - round(math.log10(abs(column.factor)))}
        options = [(each, True) for each in sorted(stated, reverse=True) if each >= places or not places]
        options = options or [(places, True)]
    for each, shown in options:
        if abs(each) <= _MOST_PLACES:
            yield dict.fromkeys(numbers.values, each), shown


def _rounded(
    fine: Mapping[Cell, float], coarse: Mapping[Cell, float], places: dict[Cell, int], *, shown: bool, finer: bool
) -> tuple[dict[Cell, Hashable], dict[Cell, Hashable], str | None] | None:
    """Keys under which `fine` is rounded as `coarse` is, unless that would hide a wrong number."""
    levels = sorted(set(places.values()), reverse=True)
    finest = levels[0]
    if max(map(abs, (*fine.values(), *coarse.values()))) * 10.0**finest > 1e15:
        return None
    coarse_keys: dict[Cell, Hashable] = {cell: round(value * 10.0**finest) for cell, value in coarse.items()}
    present = {(places[cell], key) for cell, key in coarse_keys.items()}
    fine_keys: dict[Cell, Hashable] = {}
    moved, lost, size = [], 0.0, 0.0
    for cell, value in fine.items():
        for level in levels:
            units, step = value * 10.0**level, 10 ** (finest - level)
            low = math.floor(units)
            half = abs(units - low - 0.5) < 1e-9 + abs(units) * 1e-14
            fitting = [n for n in ((low, low + 1) if half else (round(units),)) if (level, n * step) in present]
            if fitting or level == finest:
                fine_keys[cell] = Half(low) if half and step == 1 else (fitting or [round(units)])[-1] * step
            if fitting:
                if (error := abs(units - fitting[0])) > 1e-9 + abs(units) * 1e-14:
                    moved.append(fitting[-1])
                    lost, size = lost + error * step, size + abs(units) * step
                break
    if not moved:
        return None
    # Small numbers beside large ones lose much of themselves and little of the answer.
    whole = sum(map(abs, fine.values())) * 10.0**finest
    loss, many = lost / (whole if shown else size), len(set(moved)) >= _ENOUGH_CELLS
    weak = None
    if loss > _LARGE_LOSS:
        if not shown or finest < 1 or loss > 0.5:
            return None
        weak = "rounding leaves little of it"
    elif not shown and not many:
        if loss > _SMALL_LOSS or (finer and finest < 1):
            return None
        if finer or finest < 1 or _digits(set(moved)) < 4:
            weak = "it may be near the gold's number by chance, as no rounding shows in the query"
    return fine_keys, coarse_keys, weak
