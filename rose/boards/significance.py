"""Whether two sets of scores on the same cases differ by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rose.runs.summary import Z_95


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
    cases, gained, lost = len(changes), changes.count(1), changes.count(-1)
    # Half a case in each cell keeps the interval honest when few cases differ.
    centre = (gained - lost) / (cases + 2)
    reach = Z_95 * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / (cases + 2)) / (cases + 2)
    interval = round(100 * max(centre - reach, -1), 2), round(100 * min(centre + reach, 1), 2)
    p_value = _sign_test(gained, lost)
    difference = round(100 * (gained - lost) / cases, 2) if cases else 0.0
    return PairedTest(cases, gained, lost, difference, interval, round(p_value, 4), p_value >= 0.05)


def _sign_test(gained: int, lost: int) -> float:
    trials = gained + lost
    scale = math.lgamma(trials + 1) - trials * math.log(2)
    tail = sum(math.exp(scale - math.lgamma(k + 1) - math.lgamma(trials - k + 1)) for k in range(min(gained, lost) + 1))
    return min(1.0, 2 * tail)
