"""Verdicts made elsewhere, as results. They never enter the cache: they give some identical queries both 0 and 1."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rose.boards.board import Board, build_board
from rose.cases import Case, dataset_digest
from rose.digests import digest
from rose.formats.marks import marks_of, record_id
from rose.formats.records import Record
from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.phrases import shown
from rose.runs.result import Result, unscored


def recorded_board(verdicts: Mapping[str, list[Record]], questions: Sequence[Case], judge: str) -> Board:
    systems = {name: recorded_results(records, questions) for name, records in verdicts.items()}
    scores = {name: [result.score for result in results] for name, results in systems.items()}
    signature = f"judge:{judge}|recorded:{digest(scores)[:10]}|dataset:{dataset_digest(questions)[:10]}"
    return build_board(systems, questions, {}, judge=judge, signature=signature, now=None, warnings=[])


def recorded_results(records: list[Record], questions: Sequence[Case]) -> list[Result]:
    """Turns recorded verdicts into one result for each question. A question with no verdict is unscored."""
    scores = marks_of(records, "score", required=False)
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
