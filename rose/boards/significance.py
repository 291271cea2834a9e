"""Whether two sets of scores on the same cases differ by more than chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rose.runs.summary import Z_95

LEVEL = 0.05
_Key = TypeVar("_Key")


@dataclass(frozen=True, slots=True)
class PairedTest:
    cases: int  # scored on both sides
    gained: int
    lost: int
    difference: float  # in points, ours minus theirs
    interval: tuple[float, float]  # 95%, Agresti and Min
    p_value: float  # McNemar's exact test, two-sided
    within_noise: bool


def paired(ours: Sequence[int | None], theirs: Sequence[int | None]) -> PairedTest:
    changes = [one - other for one, other in zip(ours, theirs, strict=True) if one is not None and other is not None]
    return paired_counts(len(changes), changes.count(1), changes.count(-1))


def paired_counts(cases: int, gained: int, lost: int) -> PairedTest:
    # Half a case in each cell keeps the interval honest when few cases differ.
    centre = (gained - lost) / (cases + 2)
    reach = Z_95 * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / (cases + 2)) / (cases + 2)
    interval = round(100 * max(centre - reach, -1), 2), round(100 * min(centre + reach, 1), 2)
    p_value = sign_test(gained, lost)
    difference = round(100 * (gained - lost) / cases, 2) if cases else 0.0
    return PairedTest(cases, gained, lost, difference, interval, round(p_value, 4), p_value >= LEVEL)


def noise_by_totals(cases: int, ours: int, theirs: int) -> bool | None:
    """What the paired test says whichever cases each side passed, or None if it depends on that."""
    lead = abs(ours - theirs)
    most_lost = min(ours, theirs, cases - max(ours, theirs))
    surest, weakest = (sign_test(lead + lost, lost) >= LEVEL for lost in (0, most_lost))
    return surest if surest == weakest else None


def sign_test(gained: int, lost: int) -> float:
    trials, fewer = gained + lost, min(gained, lost)
    if abs(gained - lost) <= 1:
        return 1.0
    ways = math.lgamma(trials + 1) - math.lgamma(fewer + 1) - math.lgamma(trials - fewer + 1)
    term, tail = math.exp(ways - trials * math.log(2)), 0.0
    # The terms shrink fast away from the middle, so most of them add nothing.
    while tail + term > tail:
        tail += term
        term *= fewer / (trials - fewer + 1)
        fewer -= 1
    return min(1.0, 2 * tail)


def holm(p_values: Mapping[_Key, float]) -> dict[_Key, float]:
    """Raises each p-value so that the chance of even one false finding among them all stays below the level."""
    corrected, highest = {}, 0.0
    for place, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[key] = highest = max(highest, min(1.0, (len(p_values) - place) * p_values[key]))
    return corrected
