"""A leaderboard: systems ranked on one dataset by one judge, or by verdicts that were recorded elsewhere.

Recorded verdicts never enter the cache, because they give some identical queries both 0 and 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise, product
from typing import Any, Self

from rose.boards.significance import paired
from rose.cases import Case, QuestionId, dataset_digest, question_digest
from rose.digests import digest
from rose.formats.fields import marks_of, record_id
from rose.formats.records import Record
from rose.formats.rulings import judge_scores
from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.phrases import shown
from rose.runs.result import Result, unscored
from rose.runs.summary import summarize
from rose.store.store import from_stored

_SHORT = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class BoardEntry:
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
    entries: list[BoardEntry]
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
    digests = {name: digest(list(map(_submitted, cases)))[:_SHORT] for name, cases in predictions.items()}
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


def _entry(name: str, results: Sequence[Result]) -> BoardEntry:
    summary = summarize(results)
    return BoardEntry(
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


def recorded_board(verdicts: Mapping[str, list[Record]], questions: Sequence[Case], judge: str) -> Board:
    systems = {name: recorded_results(records, questions) for name, records in verdicts.items()}
    scores = {name: [result.score for result in results] for name, results in systems.items()}
    signature = f"judge:{judge}|recorded:{digest(scores)[:10]}|dataset:{dataset_digest(questions)[:10]}"
    return build_board(systems, questions, {}, judge=judge, signature=signature, now=None, warnings=[])


def recorded_results(records: list[Record], questions: Sequence[Case]) -> list[Result]:
    """Turns recorded verdicts into one result for each question. A question with no verdict is unscored."""
    scores = judge_scores(records)
    has_ex = all("ex" in record.fields for record in records)
    exes = marks_of(records, "ex", required=False) if has_ex else {}
    by_id = {record_id(record, position): record for position, record in enumerate(records)}
    known = {str(case.question_id) for case in questions}
    for key, record in by_id.items():
        if key not in known:
            raise record.refusal(f"question_id {shown(key)} is not in the dataset", "Give the dataset that was judged.")
    results = []
    for case in questions:
        key = str(case.question_id)
        result = unscored(case, "judge-error", "No verdict was recorded.")
        if scores.get(key) is not None:
            fields = by_id[key].fields
            reason = str(fields.get("judgement") or fields.get("reason") or "")
            result = replace(
                result, score=scores[key], ex=exes.get(key), status="ok", reason=reason, tags=_tags(fields)
            )
        results.append(result)
    return results


def _tags(fields: Mapping[str, object]) -> tuple[str, ...]:
    """Reads GoldX and AmbQ from ROSE's `tags` field, or from the fields that the paper's authors use."""
    own = str(fields.get("tags"))
    marks = {
        GOLD_WRONG: str(fields.get("gold_correct")).lower() in ("false", "0"),
        AMBIGUOUS: "ambiguous question" in str(fields.get("ambiguity")).lower(),
    }
    return tuple(tag for tag, marked in marks.items() if marked or tag in own)


def _submitted(case: Case) -> object:
    """A response counts only where there is one, so that stored boards keep their digests."""
    return case.prediction if case.response is None else {"prediction": case.prediction, "response": case.response}
