"""Aggregates, on the paper's 0 to 100 scale. Unscored cases are counted but never averaged."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from rose.cases import QuestionId
from rose.runs.repeats import by_question
from rose.runs.result import Result

Z_95 = 1.959964
# By whether the system declined, and by the score.
OUTCOMES = {
    (False, 1): "answered-rightly",
    (False, 0): "answered-wrongly",
    (True, 1): "declined-rightly",
    (True, 0): "declined-wrongly",
}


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
class Latency:
    """Seconds an answer. A timeout counts as its deadline, and other failures are left out."""

    p50: float
    p90: float
    p95: float
    max: float


@dataclass(frozen=True, slots=True)
class Repeats:
    times: int
    questions: int
    unscored: int  # questions with an unscored answer
    flaky: list[QuestionId]  # they both passed and failed


@dataclass(frozen=True, slots=True)
class Summary(Tally):
    by_difficulty: dict[str, Tally]
    by_database: dict[str, Tally]
    statuses: dict[str, int]
    tags: dict[str, int]
    metrics: dict[str, float] = field(default_factory=dict)
    unsure: int = 0
    range: tuple[float, float] | None = None  # ROSE if every unsure case fails, and if every one passes
    mistakes: dict[str, int] = field(default_factory=dict)  # the commonest first
    ruled: int = 0  # verdicts that come from rulings
    outcomes: dict[str, int] = field(default_factory=dict)  # the scored cases, by OUTCOMES
    symptoms: dict[str, int] = field(default_factory=dict)  # of the cases with no gold, scored or not
    latency: Latency | None = None
    repeats: Repeats | None = None  # with them, the counts above are of answers


def summarize(results: Sequence[Result]) -> Summary:
    scored = [result for result in results if result.score is not None]
    outcomes = Counter((result.declined, result.score) for result in scored)
    fair = [] if is_biased(results) else scored
    lowest, highest = mean_percent(_means(fair, _at_worst)), mean_percent(_means(fair, _at_best))
    return Summary(
        **asdict(tally(results)),
        by_difficulty=_grouped(results, lambda result: result.difficulty),
        by_database=_grouped(results, lambda result: result.db_id),
        statuses=dict(Counter(result.status for result in results).most_common()),
        tags=dict(Counter(tag for result in results for tag in result.tags).most_common()),
        metrics=mean_percents(result.metrics for result in fair),
        unsure=sum(result.sure is False for result in scored),
        ruled=sum(result.ruling is not None for result in scored),
        outcomes={name: outcomes[key] for key, name in OUTCOMES.items()},
        symptoms=dict(Counter(sorted(kind for result in results for kind in result.symptoms)).most_common()),
        latency=_latency(results),
        repeats=_repeats(results),
        range=None if lowest is None or highest is None else (lowest, highest),
        mistakes=dict(Counter(sorted(result.mistake for result in scored if result.mistake)).most_common()),
    )


def tally(results: Sequence[Result]) -> Tally:
    scored = [result for result in results if result.score is not None]
    counts = len(results), len(scored), len(results) - len(scored), sum(result.score == 1 for result in scored)
    if is_biased(results):
        return Tally(*counts, None, None, None)
    rates, exes = _means(scored, lambda result: result.score), _means(scored, lambda result: result.ex)
    return Tally(*counts, mean_percent(rates), mean_percent(exes), wilson(sum(rates), len(rates)) if rates else None)


def questions_of(results: Sequence[Result]) -> list[list[Result]]:
    """Each question's results."""
    if not any(result.repeat for result in results):
        return [[result] for result in results]
    return [[results[at] for at in group] for group in by_question((r.question_id, r.repeat) for r in results)]


def _means(results: Sequence[Result], value: Callable[[Result], int | None]) -> list[float]:
    """One for each question that has a value. Its repeats are no new evidence about the other questions."""
    known = ([each for each in map(value, repeats) if each is not None] for repeats in questions_of(results))
    return [sum(values) / len(values) for values in known if values]


def _at_worst(result: Result) -> int | None:
    return 0 if result.sure is False else result.score


def _at_best(result: Result) -> int | None:
    return 1 if result.sure is False else result.score


def _latency(results: Sequence[Result]) -> Latency | None:
    times = sorted(each.latency for each in results if each.latency is not None and each.status != "system-error")
    return Latency(*(times[math.ceil(rank * len(times) / 100) - 1] for rank in (50, 90, 95, 100))) if times else None


def _repeats(results: Sequence[Result]) -> Repeats | None:
    if not (times := max((result.repeat or 0 for result in results), default=0)):
        return None
    scores = [(repeats[0].question_id, {each.score for each in repeats}) for repeats in questions_of(results)]
    flaky = [question_id for question_id, seen in scores if seen >= {0, 1}]
    return Repeats(times, len(scores), sum(None in seen for _, seen in scores), flaky)


def is_biased(results: Sequence[Result]) -> bool:
    """Whether the scored cases say nothing of the others, so that their average would mislead.

    A query that does not run is scored with no judge, and so is one that a person chose to rule on.
    """
    scored = [result for result in results if result.score is not None]
    passed = sum(result.score == 1 for result in scored)
    judged = sum(r.judge_score is not None and (bool(r.steps) or r.stage not in ("syntax", "refusal")) for r in scored)
    # A pass takes more replies than a failure, so the failures come first out of a batch.
    only_failures_yet = not passed and any(result.status == "waiting" for result in results)
    return only_failures_yet or (len(results) - len(scored) > passed and 2 * judged < len(scored))


def wilson(passed: float, trials: int) -> tuple[float, float]:
    centre = (passed + Z_95**2 / 2) / (trials + Z_95**2)
    reach = Z_95 * math.sqrt(passed * (trials - passed) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return abs(round(100 * (centre - reach), 2)), round(100 * (centre + reach), 2)


def mean_percent(values: Iterable[float | None]) -> float | None:
    """Over the values that are known."""
    known = [value for value in values if value is not None]
    return round(100 * sum(known) / len(known), 2) if known else None


def mean_percents(figures: Iterable[Mapping[str, float | None]]) -> dict[str, float]:
    """The same, for each name that any of the mappings gives a value."""
    values = defaultdict(list)
    for each in figures:
        for name, value in each.items():
            values[name].append(value)
    return {name: mean for name, each in values.items() if (mean := mean_percent(each)) is not None}


def _grouped(results: Sequence[Result], key: Callable[[Result], str | None]) -> dict[str, Tally]:
    groups = defaultdict(list)
    for result in results:
        if name := key(result):
            groups[name].append(result)
    return {name: tally(groups[name]) for name in in_usual_order(groups)}


def in_usual_order(names: Iterable[str]) -> list[str]:
    """Difficulties from the easiest, and then other names by the alphabet."""
    usual = ["simple", "easy", "moderate", "medium", "challenging", "hard"]
    return sorted(names, key=lambda name: ([*usual, name.lower()].index(name.lower()), name))
