"""Writes into a case's result what running its queries showed, and then the verdict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from rose.analysis.comparison import Match
from rose.analysis.examination import Examination
from rose.analysis.metrics import METRICS
from rose.analysis.side import Side
from rose.cases import MarkedTable, earlier_writes
from rose.digests import digest
from rose.execution.database import Failure
from rose.judging.verdict import GOLD_WRONG, Mistake, Verdict
from rose.phrases import encodable, shorten
from rose.runs.result import Note, Preview, Result, Status, printable

_PREDICTION_STATUS: dict[str, Status] = {"missing": "prediction-missing", "timeout": "prediction-timeout"}


def before_judging(examination: Examination, metrics: tuple[str, ...] = ()) -> Result:
    """Final if the prediction did not run. Otherwise unscored, with the reason why no gold ran."""
    case, prediction = examination.case, examination.prediction
    gold_failures = [gold.failure for gold in examination.failed_golds if gold.failure]
    status: Status
    status, reason = ("ok", "") if examination.golds else _without_gold(gold_failures)
    notes = list(_notes("prediction", prediction, examination))
    for gold in examination.golds + examination.failed_golds:
        notes += _notes("gold", gold, examination)
    if examination.match and not examination.ex:
        notes.append(Note("prediction", "same-rows", _why_ex_differs(examination, examination.match)))
    result = Result(
        question_id=case.question_id,
        db_id=case.db_id,
        difficulty=case.difficulty,
        ex=examination.ex,
        metrics={name: METRICS[name](examination) for name in metrics} if case.golds else {},
        status=status,
        reason=reason,
        # A gold that was stopped, or that fails on what the system wrote earlier, may well be right. It is only listed.
        tags=(GOLD_WRONG,) if any(not each.imposed for each in gold_failures) and not earlier_writes(case) else (),
        notes=tuple(notes),
        gold_result=Preview.of(examination.golds[0].table) if examination.golds else None,
    )
    if failure := prediction.failure:
        has_own_error = failure.kind == "missing" and case.error not in (None, failure.message)
        reason = f"The system failed: {case.error}" if has_own_error else f"The prediction {failure.message}."
        if failure.imposed and not examination.golds and failure.kind in (each.kind for each in gold_failures):
            return replace(result, ex=None, reason=f"{result.reason} {reason} So it says nothing of the prediction.")
        status = _PREDICTION_STATUS.get(failure.kind, "prediction-error")
        mistake: Mistake = "no-answer" if failure.kind == "missing" else "invalid-sql"
        return replace(result, score=0, sure=True, mistake=mistake, stage="syntax", status=status, reason=reason)
    spelling = digest(prediction.canonical or prediction.table)[:16]
    rows = digest(sorted(map(repr, prediction.table.rows)))[:16] if case.response else None
    return replace(result, predicted_result=Preview.of(prediction.table), rows_digest=rows, query_digest=spelling)


def judged(result: Result, verdict: Verdict) -> Result:
    alone = "The Prover decided alone: " * (verdict.stage == "prover")
    return replace(
        result,
        declined=verdict.declined,
        score=verdict.score,
        sure=verdict.sure,
        mistake=None if verdict.score else verdict.mistake or result.mistake or "other",
        difference=printable(verdict.difference) if verdict.difference else result.difference,
        stage=verdict.stage,
        reason=f"{result.reason} {alone}{verdict.reason}" if result.reason else verdict.reason,
        tags=tuple(dict.fromkeys(result.tags + verdict.tags)),
        probability=verdict.probability,
        confusable=verdict.confusable,
        steps=verdict.steps,
    )


def _why_ex_differs(examination: Examination, match: Match) -> str:
    ours, theirs = examination.prediction.table, examination.golds[0].table
    if isinstance(ours, MarkedTable) and not ours.comparable:
        return "has the gold's rows, but EX is 0 for any result that holds an array, a JSON structure or NaN"
    if set(ours.rows) == set(theirs.rows):
        return "has the gold's rows in another type or precision, which EX counts as a difference"
    if list(match.columns) == sorted(match.columns):
        return "has the gold's rows but for noise in the last digits of a number, which EX counts as a difference"
    return "has the gold's rows with the columns in another order, which EX counts as a difference"


def _without_gold(failures: list[Failure]) -> tuple[Status, str]:
    if not failures:
        return "no-gold", ""  # as in any log, so it needs no excuse
    return "gold-timeout" if failures[0].kind == "timeout" else "gold-error", f"The gold {failures[0].message}."


_NOTED_SQL = 200  # characters


def _notes(name: Literal["prediction", "gold"], side: Side, examination: Examination) -> Iterator[Note]:
    if taken := side.taken:
        sql = shorten(encodable(" ".join((taken.sql or "").split())), _NOTED_SQL)
        yield Note(name, "fenced" if taken.fenced else "extracted", f"the SQL was taken out of {taken.account}: {sql}")
    if side.execution.reads_clock and not examination.case.now:
        yield Note(name, "clock", f"depends on the clock, which was pinned to {examination.now.isoformat(' ')}")
    if name == "gold" and side.failure:
        yield Note(name, "timeout" if side.failure.kind == "timeout" else "error", side.failure.message)
    elif name == "gold" and not side.table.rows:
        yield Note(name, "empty", "returns no rows")
    facts, skipped = side.reported
    yield from (Note(name, fact.kind, fact.text) for fact in facts if fact.worth_telling)
    for check, reason in skipped.items() if skipped and side.subject else ():
        yield Note(name, "skipped-check", f"the check {check} did not run, as {reason}")
