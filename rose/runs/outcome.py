"""Puts an examination and a verdict together as a result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from rose.analysis.examination import Examination
from rose.analysis.metrics import METRICS
from rose.analysis.side import Side
from rose.digests import digest
from rose.execution.engine import Failure
from rose.judging.verdict import GOLD_WRONG, Verdict
from rose.runs.result import Note, Preview, Result, Status

_PREDICTION_STATUS: dict[str, Status] = {
    "missing": "prediction-missing",
    "error": "prediction-error",
    "timeout": "prediction-timeout",
}


def before_judging(examination: Examination, metrics: tuple[str, ...] = ()) -> Result:
    """Final if the prediction did not run. Otherwise unscored, with the reason for any lack of a gold."""
    case, prediction = examination.case, examination.prediction
    gold_failures = [gold.failure for gold in examination.failed_golds if gold.failure]
    status: Status
    status, reason = ("ok", "") if examination.golds else _without_gold(gold_failures)
    notes = list(_notes("prediction", prediction, examination))
    for gold in examination.golds + examination.failed_golds:
        notes += _notes("gold", gold, examination)
    result = Result(
        question_id=case.question_id,
        db_id=case.db_id,
        difficulty=case.difficulty,
        ex=examination.ex,
        metrics={name: METRICS[name](examination) for name in metrics} if case.golds else {},
        status=status,
        reason=reason,
        # A slow gold may well be right, so it is listed but not tagged.
        tags=(GOLD_WRONG,) if any(failure.kind != "timeout" for failure in gold_failures) else (),
        notes=tuple(notes),
        gold_result=Preview.of(examination.golds[0].table) if examination.golds else None,
    )
    if failure := prediction.failure:
        reason = f"The prediction {failure.message}."
        return replace(result, score=0, stage="syntax", status=_PREDICTION_STATUS[failure.kind], reason=reason)
    spelling = digest(prediction.canonical or prediction.table)[:16]
    return replace(result, predicted_result=Preview.of(prediction.table), query_digest=spelling)


def judged(result: Result, verdict: Verdict) -> Result:
    return replace(
        result,
        score=verdict.score,
        stage=verdict.stage,
        reason=f"{result.reason} The Prover decided alone: {verdict.reason}" if result.reason else verdict.reason,
        tags=tuple(dict.fromkeys(result.tags + verdict.tags)),
        probability=verdict.probability,
        confusable=verdict.confusable,
        steps=verdict.steps,
    )


def _without_gold(failures: list[Failure]) -> tuple[Status, str]:
    if not failures:
        return "no-gold", "The case has no gold."
    return "gold-timeout" if failures[0].kind == "timeout" else "gold-error", f"The gold {failures[0].message}."


def _notes(name: Literal["prediction", "gold"], side: Side, examination: Examination) -> Iterator[Note]:
    if side.fenced:
        yield Note(name, "fenced", "the SQL was taken out of a Markdown fence")
    if side.execution.reads_clock:
        yield Note(name, "clock", f"depends on the clock, which was pinned to {examination.now.isoformat(' ')}")
    if name == "gold" and side.failure:
        yield Note(name, "timeout" if side.failure.kind == "timeout" else "error", side.failure.message)
    elif name == "gold" and not side.table.rows:
        yield Note(name, "empty", "returns no rows")
    yield from (Note(name, fact.kind, fact.text) for fact in side.facts if fact.worth_telling)
