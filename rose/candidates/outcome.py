"""Pass@k and Majority@k, for one question and over many."""

from collections.abc import Sequence
from dataclasses import dataclass

from rose.candidates.reading import CandidateSet
from rose.candidates.voting import vote
from rose.cases import QuestionId, Table
from rose.execution.database import DatabaseUnavailable
from rose.runs.result import Result, unscored
from rose.runs.run import Run
from rose.runs.summary import mean_percents


@dataclass(frozen=True, kw_only=True)
class CandidateScores:
    """The figures are by measure: rose, ex and any other comparison. None means not known yet."""

    question_id: QuestionId
    db_id: str
    scored: bool  # every candidate has a verdict
    pass_at_k: dict[str, float | None]
    majority_at_k: dict[str, float | None]
    chosen: str | None
    votes: int
    groups: list[list[str]]
    candidates: dict[str, Result]


@dataclass(frozen=True, slots=True)
class CandidateTotals:
    """From 0 to 100, over the scored questions. Counting a half-judged one only if it passed would flatter."""

    questions: int
    scored: int
    unscored: int
    k: int  # the most candidates that a question has
    pass_at_k: dict[str, float]
    majority_at_k: dict[str, float]


def outcome_of(candidate_set: CandidateSet, results: Sequence[Result], run: Run) -> CandidateScores:
    """Runs the candidates' queries for the vote. `results` are those of the candidate set's cases."""
    candidates = candidate_set.candidates
    try:
        tables = _tables(candidate_set, results, run)
    except DatabaseUnavailable as error:
        tables, results = [], [unscored(case, error.status, str(error)) for case in candidate_set.cases]
    poll = vote(tables, {position for position, candidate in enumerate(candidates) if candidate.sql})
    measures = _measures(results)
    majority: dict[str, float | None] = {}
    for name, values in measures.items():
        # With nothing to vote on, the system gives no answer.
        majority[name] = values[poll.chosen] if poll.chosen is not None else None if None in values else 0
    return CandidateScores(
        question_id=candidate_set.question.question_id,
        db_id=candidate_set.question.db_id,
        scored=None not in measures["rose"],
        pass_at_k={name: _best(values) for name, values in measures.items()},
        majority_at_k=majority,
        chosen=None if poll.chosen is None else candidates[poll.chosen].name,
        votes=poll.votes,
        groups=[[candidates[position].name for position in group] for group in poll.groups],
        candidates={candidate.name: result for candidate, result in zip(candidates, results, strict=False)},
    )


def _tables(candidate_set: CandidateSet, results: Sequence[Result], run: Run) -> list[Table | None]:
    """A recorded output votes as it did in its own run. Other queries run once each, unless they failed before."""
    candidates = candidate_set.candidates
    ran: dict[str | None, Table | None] = {}
    for candidate, result in zip(candidates, results, strict=False):
        if not candidate.output and result.predicted_result and candidate.sql not in ran:
            side = run.side(candidate.sql, candidate_set.question)
            ran[candidate.sql] = None if side.failure else side.table
    return [candidate.output or ran.get(candidate.sql) for candidate in candidates]


def _measures(results: Sequence[Result]) -> dict[str, list[float | None]]:
    measures: dict[str, list[float | None]] = {"rose": [r.score for r in results], "ex": [r.ex for r in results]}
    for name in dict.fromkeys(name for result in results for name in result.metrics):
        measures[name] = [result.metrics.get(name) for result in results]
    return measures


def _best(values: Sequence[float | None]) -> float | None:
    best = max((value for value in values if value is not None), default=0)
    return None if None in values and best < 1 else best


def total(outcomes: Sequence[CandidateScores]) -> CandidateTotals:
    scored = [outcome for outcome in outcomes if outcome.scored]
    return CandidateTotals(
        questions=len(outcomes),
        scored=len(scored),
        unscored=len(outcomes) - len(scored),
        k=max(len(outcome.candidates) for outcome in outcomes),
        pass_at_k=mean_percents(outcome.pass_at_k for outcome in scored),
        majority_at_k=mean_percents(outcome.majority_at_k for outcome in scored),
    )
