"""Systems ranked on one dataset by one judge."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise, product
from typing import Any, Self

from rose.boards.paired import paired
from rose.cases import Case, QuestionId, question_digest
from rose.digests import digest
from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.runs.result import Result
from rose.runs.summary import summarize
from rose.store.store import from_stored

_SHORT = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    name: str
    rank: int | None  # None while any case is unscored
    rose: float | None
    ex: float | None
    gap: float | None
    interval: tuple[float, float] | None
    scored: int
    by_difficulty: dict[str, float | None]
    p_next: float | None = None  # the p-value against the next rank, or the highest one if ranks are shared
    tied_with_next: bool = False  # the paired test cannot separate the two ranks
    scores: str  # a character for each case: 1, 0, or - for unscored
    predictions: str | None = None  # a digest of the system's predictions, if they are known

    @property
    def marks(self) -> list[int | None]:
        return [None if mark == "-" else int(mark) for mark in self.scores]


@dataclass(frozen=True, slots=True)
class GapShare:
    """How much ROSE and EX disagree, over all systems, on the questions that carry a given tag."""

    questions: int
    disagreement_rate: float | None  # percent of these questions' predictions
    share: float | None  # percent of all disagreements
    points: float  # what these questions add to the mean of ROSE minus EX


@dataclass(frozen=True, kw_only=True)
class Board:
    judge: str
    signature: str
    now: str | None  # None for recorded verdicts
    question_ids: list[QuestionId]
    question_digests: list[str]
    entries: list[Entry]
    gap: dict[str, GapShare]
    warnings: list[str]

    def __post_init__(self) -> None:
        if {len(self.question_digests), *(len(entry.scores) for entry in self.entries)} != {len(self.question_ids)}:
            raise ValueError("there must be one digest, and one score in each entry, for each question")
        if not all(0 <= (entry.rose or 0) <= 100 for entry in self.entries):
            raise ValueError("scores run from 0 to 100")

    def to_dict(self) -> dict[str, Any]:
        return {"cases": len(self.question_ids), **asdict(self)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return from_stored(cls, data)


def build_board(
    systems: Mapping[str, Sequence[Result]],
    questions: Sequence[Case],
    predictions: Mapping[str, Sequence[Case]],
    *,
    judge: str,
    signature: str,
    now: str | None,
    warnings: list[str],
) -> Board:
    """Each system has one result for each question, in order. `predictions` has the cases behind them, if known."""
    digests = {name: digest([case.prediction for case in cases])[:_SHORT] for name, cases in predictions.items()}
    entries = [replace(_entry(name, results), predictions=digests.get(name)) for name, results in systems.items()]
    entries.sort(key=lambda e: ("-" in e.scores, -e.scores.count("1") / (e.scored or 1), e.name))
    complete = [entry for entry in entries if "-" not in entry.scores]
    passed = [entry.scores.count("1") for entry in complete]
    for place, entry in enumerate(complete):
        entries[place] = replace(entry, rank=passed.index(passed[place]) + 1)
    for place, (entry, following) in enumerate(pairwise(complete)):
        # Every system at either rank is tested, so that the result does not depend on how names sort.
        upper, lower = (
            [e for e, own in zip(complete, passed, strict=True) if own == passed[at]] for at in (place, place + 1)
        )
        pairs = [(entry, following)] if upper == lower else product(upper, lower)
        test = max((paired(one.marks, other.marks) for one, other in pairs), key=lambda test: test.p_value)
        entries[place] = replace(entries[place], p_next=test.p_value, tied_with_next=test.within_noise)
    return Board(
        judge=judge,
        signature=signature,
        now=now,
        question_ids=[case.question_id for case in questions],
        question_digests=[question_digest(case)[:_SHORT] for case in questions],
        entries=entries,
        gap=_gap_shares(list(zip(*systems.values(), strict=True))),
        warnings=warnings,
    )


def _entry(name: str, results: Sequence[Result]) -> Entry:
    summary = summarize(results)
    return Entry(
        name=name,
        rank=None,
        rose=summary.rose,
        ex=summary.ex,
        gap=None if summary.rose is None or summary.ex is None else round(summary.rose - summary.ex, 2),
        interval=summary.interval,
        scored=summary.scored,
        by_difficulty={level: tally.rose for level, tally in summary.by_difficulty.items()},
        scores="".join("-" if result.score is None else str(result.score) for result in results),
    )


def _gap_shares(questions: list[tuple[Result, ...]]) -> dict[str, GapShare]:
    tags = [{tag for result in results for tag in result.tags} for results in questions]
    gaps = [[r.score - r.ex for r in results if r.score is not None and r.ex is not None] for results in questions]
    everything = [gap for each in gaps for gap in each]
    groups = {
        GOLD_WRONG: [GOLD_WRONG in each for each in tags],
        AMBIGUOUS: [AMBIGUOUS in each for each in tags],
        "either": [bool(each) for each in tags],
        "neither": [not each for each in tags],
    }
    shares = {}
    for name, members in groups.items():
        own = [gap for each, member in zip(gaps, members, strict=True) if member for gap in each]
        differing = sum(map(abs, own))
        rates = _percent(differing, len(own)), _percent(differing, sum(map(abs, everything)))
        shares[name] = GapShare(sum(members), *rates, _percent(sum(own), len(everything)) or 0.0)
    return shares


def _percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 2) if whole else None
