"""Aggregates, on the paper's 0 to 100 scale. Unscored cases are counted but never averaged."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

from rose.runs.result import Result

Z_95 = 1.959964


@dataclass(frozen=True, slots=True)
class Tally:
    cases: int
    scored: int
    unscored: int
    passed: int
    rose: float | None
    ex: float | None  # over the scored cases that have a gold
    interval: tuple[float, float] | None  # 95%, Wilson, of ROSE


@dataclass(frozen=True, slots=True)
class Summary(Tally):
    by_difficulty: dict[str, Tally]
    by_database: dict[str, Tally]
    statuses: dict[str, int]
    tags: dict[str, int]
    metrics: dict[str, float] = field(default_factory=dict)


def summarize(results: Sequence[Result]) -> Summary:
    return Summary(
        **asdict(tally(results)),
        by_difficulty=_grouped(results, lambda result: result.difficulty),
        by_database=_grouped(results, lambda result: result.db_id),
        statuses=dict(Counter(result.status for result in results).most_common()),
        tags=dict(Counter(tag for result in results for tag in result.tags).most_common()),
        metrics=_other_metrics(results),
    )


def _other_metrics(results: Sequence[Result]) -> dict[str, float]:
    values = defaultdict(list)
    for result in results:
        for name, value in result.metrics.items() if result.score is not None else ():
            values[name].append(value)
    return {name: round(100 * sum(each) / len(each), 2) for name, each in values.items()}


def tally(results: Sequence[Result]) -> Tally:
    scores = [result.score for result in results if result.score is not None]
    exes = [result.ex for result in results if result.score is not None and result.ex is not None]
    interval = wilson(sum(scores), len(scores)) if scores else None
    unscored = len(results) - len(scores)
    return Tally(len(results), len(scores), unscored, sum(scores), _percent(scores), _percent(exes), interval)


def wilson(passed: int, trials: int) -> tuple[float, float]:
    centre = (passed + Z_95**2 / 2) / (trials + Z_95**2)
    reach = Z_95 * math.sqrt(passed * (trials - passed) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return abs(round(100 * (centre - reach), 2)), round(100 * (centre + reach), 2)


def _percent(values: list[int]) -> float | None:
    return round(100 * sum(values) / len(values), 2) if values else None


def _grouped(results: Sequence[Result], key: Callable[[Result], str | None]) -> dict[str, Tally]:
    groups = defaultdict(list)
    for result in results:
        if name := key(result):
            groups[name].append(result)
    usual = ["simple", "easy", "moderate", "medium", "challenging", "hard"]
    order = sorted(groups, key=lambda name: ([*usual, name.lower()].index(name.lower()), name))
    return {name: tally(groups[name]) for name in order}
