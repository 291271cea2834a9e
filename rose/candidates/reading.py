"""Reads several candidate answers for each question, from records or from a FlexSQL run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from rose.candidates.contest import Candidate, Contest
from rose.candidates.flexsql import read_run
from rose.cases import Case
from rose.errors import InputError
from rose.formats.entries import find_repeats
from rose.formats.fields import case_from_record, sql_prediction
from rose.formats.pairing import predictions_by_record
from rose.formats.records import Record, content_of, read_records, records_of
from rose.formats.submission import DatasetSource, misnamed_golds, read_dataset
from rose.formats.values import is_absent, list_from, table_from
from rose.phrases import listed, shown

CandidateSource: TypeAlias = str | PathLike[str] | Iterable[Mapping[str, Any]]
_Offer: TypeAlias = tuple[Candidate, ...]
_MEND = 'Write it as "candidates": ["SELECT ...", "SELECT ..."].'


@dataclass(frozen=True, slots=True)
class Contests:
    """The contests to score, and what the user should know about how they were read."""

    contests: list[Contest]
    warnings: list[str]


def read_contests(source: CandidateSource, dataset: DatasetSource | None = None, *, k: int | None = None) -> Contests:
    """Each question with its first `k` candidates. Without a dataset, the records hold the questions too."""
    if k is not None and k < 1:
        raise InputError(f"must be at least 1, not {k}", source="-k")
    warnings: list[str] = []
    if dataset is None:
        questions, offers = _whole(_records(source), warnings)
    else:
        asked = read_dataset(dataset)
        questions, warnings = asked.cases, asked.warnings
        if isinstance(source, str | PathLike) and Path(source).is_dir():
            offers = read_run(Path(source), questions, warnings)
        else:
            offers = _paired(_records(source), questions, warnings)
    contests = [Contest(question, offer[:k]) for question, offer in zip(questions, offers, strict=True)]
    if missing := [contest.question.question_id for contest in contests if not contest.candidates]:
        warnings.append(
            f"No candidates for {len(missing):,} of {len(contests):,} questions, "
            f"each scoring 0: question_id {listed(missing)}"
        )
    return Contests(contests, warnings)


def _records(source: CandidateSource) -> list[Record]:
    if not isinstance(source, str | PathLike):
        records = records_of(content_of(source, "candidates"))
    elif Path(source).is_dir():
        raise InputError("a run folder holds no questions", source=source, mend="Pass them with --dataset.")
    else:
        records = read_records(Path(source))
    # A misnamed field would otherwise give a score of 0 that looks real.
    if not any("candidates" in record.fields for record in records):
        problem = f"no record has candidates (the fields are {listed(records[0].fields)})"
        raise InputError(problem, source=records[0].source, mend=_MEND)
    return records


def _whole(records: Sequence[Record], warnings: list[str]) -> tuple[list[Case], list[_Offer]]:
    questions = [case_from_record(record, position) for position, record in enumerate(records)]
    offers = [_offer(record) for record in records]
    warnings += misnamed_golds(records[0], questions)
    marked = [replace(case, prediction=mark) for case, mark in zip(questions, _marks(offers), strict=True)]
    if repeats := find_repeats(records, marked):
        warnings.append(f"{records[0].source}: identical duplicates count once: question_id {listed(repeats.values())}")
    kept = [position for position in range(len(records)) if position not in repeats]
    return [replace(questions[position], prediction=None) for position in kept], [offers[position] for position in kept]


def _paired(records: Sequence[Record], questions: Sequence[Case], warnings: list[str]) -> list[_Offer]:
    offers = [_offer(record) for record in records]
    marked = [
        replace(record, fields={**record.fields, "predicted_sql": mark})
        for record, mark in zip(records, _marks(offers), strict=True)
    ]
    marks = predictions_by_record(marked, questions, warnings)
    return [offers[int(mark)] if isinstance(mark, str) else () for mark in marks]


def _marks(offers: Sequence[_Offer]) -> list[str]:
    """Each offer's first position stands in as a prediction, so that the usual rules for ids and repeats apply."""
    first: dict[_Offer, int] = {}
    return [str(first.setdefault(offer, position)) for position, offer in enumerate(offers)]


def _offer(record: Record) -> _Offer:
    value = record.fields.get("candidates")
    if isinstance(value, str) and value.startswith("[") and (unpacked := list_from(value)) != [value]:
        value = unpacked  # JSON, in a CSV cell
    if is_absent(value):
        return ()
    if not isinstance(value, list | tuple):
        raise record.refusal(f"candidates must be a list, not {shown(value)}", _MEND)
    return tuple(_candidate(str(number), item, record) for number, item in enumerate(value, 1))


def _candidate(name: str, item: object, record: Record) -> Candidate:
    if isinstance(item, Mapping):
        return Candidate(name, output=table_from(item, f"candidate {name}", record))
    return Candidate(name, sql=sql_prediction(item))
