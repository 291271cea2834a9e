"""Makes a dataset of a run's passed cases, so that what went right in a log can be tested from then on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from rose.cases import Case, Table, script_of
from rose.errors import InputError
from rose.formats.rulings import Ruling, asked_digest, read_rulings
from rose.formats.writing import record_of, write_records
from rose.judging.stance import asks
from rose.judging.version_2.dates import refers_to_calendar
from rose.phrases import counted
from rose.runs.options import check_writable
from rose.runs.report import Report
from rose.runs.result import Result
from rose.sql.replies import portable_sql
from rose.sql.tokens import tokenize


class _Answer(NamedTuple):
    case: Case
    sql: str | None  # None for a refusal
    key: str | None  # which its spellings share
    by: str
    by_person: bool
    has_clock: bool


def check_dataset_path(path: Path, *inputs: object) -> None:
    check_writable(path, *inputs)
    if path.suffix.lower() not in (".json", ".jsonl"):
        raise InputError("a dataset is written as JSON", source=path, mend="End its name in .json or .jsonl.")


def save_dataset(report: Report, path: Path, rulings: Path | None) -> tuple[int, str]:
    """The number of questions written, and a sentence that says so. With none, an earlier file is left as it is."""
    records = dataset_records(report, read_rulings(rulings, may_be_absent=True) if rulings else [])
    if not records:
        return 0, f"{path} was not written, since no answer was surely passed or ruled a pass."
    write_records(path, records)
    labels = Counter(record["provenance"] for record in records)
    counts = ", ".join(f"{count:,} {label}" for label, count in labels.most_common())
    return len(records), f"Wrote {counted(len(records), 'question')} to {path}: {counts}."


def dataset_records(report: Report, rulings: Sequence[Ruling]) -> list[dict[str, Any]]:
    """One record a question. A person's pass comes first, then the commonest answer, then the latest."""
    pairs = list(zip(report.cases, report.results, strict=True))
    # A ruling is tied to the moment of its case, but a query that a person failed is no gold at any moment.
    latest = {ruling.slot: ruling for ruling in rulings if not ruling.by_model}.values()
    people = {ruling.by for ruling in latest}
    ruled_out = {(_question(each.case), _words(_sql(each.case))) for each in latest if not each.score}
    ruled_out |= {
        (_question(case), _key(case, result))
        for case, result in pairs
        if (result.ruling and result.score == 0) or (_question(case), _words(_sql(case))) in ruled_out
    }
    # A query that the judge both passed and failed is in doubt, unless the date explains it.
    failed = {
        (_question(case), _key(case, result))
        for case, result in pairs
        if result.score == 0 and result.stage not in ("syntax", "response") and not _has_clock(case, result)
    }
    answers: dict[str, list[_Answer]] = defaultdict(list)
    for case, result in pairs:
        if answer := _answer(case, result, report.judge, people):
            mark = _question(case), answer.key
            if mark not in ruled_out and (answer.by_person or mark not in failed):
                answers[mark[0]].append(answer)
    return [_record(_best(each), report.now) for each in answers.values()]


def _answer(case: Case, result: Result, judge: str, people: set[str]) -> _Answer | None:
    ruling = result.ruling if result.ruling and result.ruling.binds else None
    by_person = bool(ruling and ruling.by in people)
    if result.score != 1 or not (result.sure or by_person) or isinstance(case.prediction, Table):
        return None
    sql = None if result.declined else _sql(case)
    # A question back shows that the question is unclear, and not that the data cannot answer it.
    asks_back = asks(case.response or str(case.prediction or "")) or case.golds or case.answerable
    if sql is None and asks_back and case.answerable is not False:
        return None
    return _Answer(case, sql, _key(case, result), ruling.by if ruling else judge, by_person, _has_clock(case, result))


def _best(answers: Sequence[_Answer]) -> _Answer:
    counts = Counter(answer.key for answer in answers)
    return max(answers, key=lambda a: (a.by_person, counts[a.key], a.case.now or datetime.min, a.sql or ""))


def _record(answer: _Answer, now: datetime) -> dict[str, Any]:
    case = answer.case
    asked = Case(
        question_id=case.question_id,
        db_id=case.db_id,
        question=case.question,
        evidence=case.evidence,
        difficulty=case.difficulty,
        context=case.context,
        writes=case.writes,
        golds=(answer.sql,) if answer.sql else (),
        answerable=None if answer.sql else False,
        now=(case.now or now) if answer.has_clock else None,
    )
    record = record_of(asked)
    del record["predicted_sql"]
    provenance = "ruled by a person" if answer.by_person else "model-labelled"
    return record | {"provenance": provenance, "labelled_by": answer.by}


def _question(case: Case) -> str:
    return asked_digest(replace(case, now=None))


def _sql(case: Case) -> str | None:
    if isinstance(case.prediction, tuple):
        return script_of(case.prediction)
    return portable_sql(case.prediction, writes=case.writes) if isinstance(case.prediction, str) else None


def _key(case: Case, result: Result) -> str | None:
    return None if result.declined else result.query_digest or _words(_sql(case))


def _words(sql: str | None) -> str | None:
    """The same for queries that differ in layout, comments or the case of their words."""
    tokens = (token.text.lower() if token.kind == "word" else token.text for token in tokenize(sql or ""))
    return " ".join(token for token in tokens if token != ";") or None


def _has_clock(case: Case, result: Result) -> bool:
    """Whether the right answer may depend on when the question was asked."""
    if (case.golds and case.now) or any(note.kind in ("clock", "own-clock") for note in result.notes):
        return True
    asked = " ".join([case.question, case.evidence, *(text for _, text in case.context.dialogue)])
    return refers_to_calendar(asked, tokenize(_sql(case) or ""))
