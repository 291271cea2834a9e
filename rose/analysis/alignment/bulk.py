"""Links the columns of results that are too large to search: by their values, then by name or place."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from rose.analysis.alignment.columns import Column, Keys, Link, is_numeric, per_column, types
from rose.analysis.alignment.links import links_between
from rose.analysis.alignment.numerals import LARGEST
from rose.analysis.comparison import TOLERANCE, find_columns
from rose.cases import Table

_SAMPLE = 200
_MOST_PAIRS = 400


def bulk_links(gold: Sequence[Column], predicted: Sequence[Column], *, lenient: bool) -> list[Link]:
    partners = _by_fingerprint(gold, predicted)
    exact = set(partners)
    _by_sample(gold, predicted, partners)
    _by_sum(gold, predicted, partners)
    free = set(predicted).difference(partners.values())
    named = {column.name.lower(): column for column in reversed(predicted)}
    for index, column in enumerate(gold):
        in_place = predicted[index] if len(gold) == len(predicted) else None
        other = next((each for each in (named.get(column.name.lower()), in_place) if each in free), None)
        if other and column not in partners:
            partners[column] = other
            free.remove(other)
    links = []
    for column, other in partners.items():
        if column in exact:
            links.append(Link(column, other))
        elif lenient:
            links.append(min(links_between(column, other), key=lambda link: link.lacking, default=Link(column, other)))
        else:
            noise = _noise(column, other)
            links.append(Link(column, other, noise, noise))
    return links


@per_column
def _fingerprint(column: Column) -> int:
    return sum(map(hash, zip(column.cells, strict=True)))  # in tuples, since a whole number is its own hash


def _by_fingerprint(gold: Sequence[Column], predicted: Sequence[Column]) -> dict[Column, Column]:
    """Columns that hold the same values."""
    if len(gold[0].cells) != len(predicted[0].cells):
        return {}
    alike: dict[int, list[Column]] = defaultdict(list)
    for column in predicted:
        alike[_fingerprint(column)].append(column)
    found = [column for column in gold if _fingerprint(column) in alike]
    if all(len(alike[_fingerprint(column)]) == 1 for column in found):
        return {column: alike[_fingerprint(column)].pop() for column in found if alike[_fingerprint(column)]}
    if match := find_columns(_table(found), _table(predicted)):
        return dict(zip(found, (predicted[index] for index in match.columns), strict=True))
    return {}


def _table(columns: Sequence[Column]) -> Table:
    return Table(tuple(c.name for c in columns), list(zip(*(column.cells for column in columns), strict=True)))


def _by_sample(gold: Sequence[Column], predicted: Sequence[Column], partners: dict[Column, Column]) -> None:
    """Adds columns of which one holds most of a sample of the other."""
    taken = set(partners.values())
    theirs, ours = [c for c in gold if c not in partners], [c for c in predicted if c not in taken]
    if not 0 < len(theirs) * len(ours) <= _MOST_PAIRS:
        return
    flipped = len(gold[0].cells) > len(predicted[0].cells)
    short, tall = (ours, theirs) if flipped else (theirs, ours)
    samples = {column: set(column.cells[:: len(column.cells) // _SAMPLE + 1]) for column in short}
    wanted = set().union(*samples.values())
    scored = []
    for column in tall:
        held = wanted.intersection(column.cells)
        for other, sample in samples.items():
            if (share := len(sample & held) / len(sample)) >= 0.5:
                distance = abs(column.sources[0] - other.sources[0])
                rank = (column.name != other.name, -round(share, 1), distance, len(held - sample))
                scored.append((rank, (column, other) if flipped else (other, column)))
    for _, (column, other) in sorted(scored, key=lambda each: each[0]):
        if column not in partners and other not in taken:
            partners[column] = other
            taken.add(other)


def _by_sum(gold: Sequence[Column], predicted: Sequence[Column], partners: dict[Column, Column]) -> None:
    """Adds columns of fractions in which noise may have changed every cell."""
    taken = set(partners.values())
    theirs, ours = [c for c in gold if c not in partners], [c for c in predicted if c not in taken]
    for column, other in product(theirs, ours) if len(theirs) * len(ours) <= _MOST_PAIRS else ():
        if column not in partners and other not in taken and math.isclose(_sum(column), _sum(other), rel_tol=1e-6):
            partners[column] = other
            taken.add(other)


@per_column
def _sum(column: Column) -> float:
    if not is_numeric(column) or float not in types(column):
        return math.nan
    return sum(cell for cell in column.cells if isinstance(cell, int | float) and abs(cell) < LARGEST)


def _noise(gold: Column, predicted: Column) -> Keys:
    """One key for the numbers that differ by floating-point noise alone."""
    if not (is_numeric(gold) and is_numeric(predicted) and float in types(gold) | types(predicted)):
        return {}
    import numpy as np  # only here, as it is slow to import

    try:
        numbers = np.unique(np.concatenate([np.array(column.cells, dtype=float) for column in (gold, predicted)]))
    except OverflowError:
        return {}
    numbers = numbers[np.isfinite(numbers)]
    whole = numbers % 1 == 0
    near = (np.diff(numbers) <= TOLERANCE * np.abs(numbers[1:])) & ~(whole[1:] & whole[:-1])
    moved = np.flatnonzero(near) + 1
    anchors = np.maximum.accumulate(np.where(np.append(False, near), 0, np.arange(len(numbers))))[moved]
    close = numbers[moved] - numbers[anchors] <= TOLERANCE * np.abs(numbers[moved])
    return dict(zip(numbers[moved[close]].tolist(), numbers[anchors[close]].tolist(), strict=True))
