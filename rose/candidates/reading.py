"""Reads several candidate answers for each question, from records or from the folder of a FlexSQL run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from rose.cases import Case, Table
from rose.errors import InputError
from rose.formats.entries import find_repeats
from rose.formats.field_values import is_absent, list_from, table_from
from rose.formats.fields import Submitted, case_from_record, sql_prediction
from rose.formats.pairing import predictions_by_record
from rose.formats.reading import AS_WRITTEN, Holding, Reading
from rose.formats.records import Record, content_of, read_records, records_of
from rose.formats.spider2 import read_answer, warn_of_strangers
from rose.formats.submission import DatasetSource, misnamed_golds, read_dataset
from rose.phrases import listed, shown

CandidateSource: TypeAlias = str | PathLike[str] | Iterable[Mapping[str, Any]]
_MEND = 'Write it as "candidates": ["SELECT ...", "SELECT ..."].'

_FILE = re.compile(r"program_(\d+_\d+)\.(?:sql|py)|program_output_(\d+_\d+)\.csv")
_NOT_TASKS = ("total_usage", "evaluation")


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    sql: str | None = None
    output: Table | None = None  # the result that its own system recorded
    unfinished: str = ""  # why the system has not answered yet; this then stands for all the question's candidates


@dataclass(frozen=True, slots=True)
class CandidateSet:
    question: Case
    candidates: tuple[Candidate, ...]

    @property
    def unfinished(self) -> str:
        return self.candidates[0].unfinished if self.candidates else ""

    @property
    def cases(self) -> list[Case]:
        """One case for each candidate. With no candidates, there is one case with a missing prediction."""
        return [replace(self.question, prediction=c.sql or c.output) for c in self.candidates] or [self.question]


_Offer: TypeAlias = tuple[Candidate, ...]


@dataclass(frozen=True, slots=True)
class CandidateSubmission:
    """The candidate sets to score, and what the user should know about how they were read."""

    candidate_sets: list[CandidateSet]
    warnings: list[str]


def read_candidates(
    source: CandidateSource,
    dataset: DatasetSource | None = None,
    *,
    k: int | None = None,
    reading: Reading = AS_WRITTEN,
) -> CandidateSubmission:
    """Each question with its first `k` candidates. Without a dataset, the records hold the questions too."""
    if k is not None and k < 1:
        raise InputError(f"must be at least 1, not {k}", source="-k")
    warnings: list[str] = []
    if dataset is None:
        questions, offers = _whole(_records(source, reading, "cases"), warnings)
    else:
        asked = read_dataset(dataset, reading=reading)
        questions, warnings = asked.cases, asked.warnings
        if isinstance(source, str | PathLike) and Path(source).is_dir():
            offers = read_run(Path(source), questions, warnings)
        else:
            offers = _paired(_records(source, reading, "predictions"), questions, warnings)
    candidate_sets = [CandidateSet(question, offer[:k]) for question, offer in zip(questions, offers, strict=True)]
    if missing := [
        candidate_set.question.question_id for candidate_set in candidate_sets if not candidate_set.candidates
    ]:
        warnings.append(
            f"No candidates for {len(missing):,} of {len(candidate_sets):,} questions, "
            f"each scoring 0: question_id {listed(missing)}"
        )
    if unfinished := [each.question.question_id for each in candidate_sets if each.unfinished]:
        if len(unfinished) == len(candidate_sets):
            raise InputError("every question is marked as unfinished", mend="Finish the run that wrote the candidates.")
        warnings.append(
            f"{len(unfinished):,} of {len(candidate_sets):,} questions are marked as unfinished, "
            f"and are left unscored: question_id {listed(unfinished)}"
        )
    return CandidateSubmission(candidate_sets, warnings)


def _records(source: CandidateSource, reading: Reading, holding: Holding) -> list[Record]:
    if not isinstance(source, str | PathLike):
        records = records_of(content_of(source, "candidates"))
    elif Path(source).is_dir():
        raise InputError("a run folder holds no questions", source=source, mend="Pass them with --dataset.")
    else:
        records = read_records(Path(source), columns=reading.columns.values())
    records = reading.applied(records, holding)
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
    return [Submitted().to(questions[position]) for position in kept], [offers[position] for position in kept]


def _paired(records: Sequence[Record], questions: Sequence[Case], warnings: list[str]) -> list[_Offer]:
    offers = [_offer(record) for record in records]
    marked = [
        replace(record, fields={**record.fields, "predicted_sql": mark, "predicted_result": None})
        for record, mark in zip(records, _marks(offers), strict=True)
    ]
    marks = predictions_by_record(marked, questions, warnings)
    return [offers[int(mark)] if isinstance(mark, str) else () for mark, *_ in marks]


def _marks(offers: Sequence[_Offer]) -> list[str]:
    """Each offer's first position stands in as a prediction, so that the usual rules for ids and repeats apply."""
    first: dict[_Offer, int] = {}
    return [str(first.setdefault(offer, position)) for position, offer in enumerate(offers)]


def _offer(record: Record) -> _Offer:
    if not is_absent(why := record.fields.get("unfinished")) and why:
        return (Candidate("1", unfinished=str(why)),)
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


def read_run(folder: Path, questions: Sequence[Case], warnings: list[str]) -> list[tuple[Candidate, ...]]:
    """Each question's candidates, in the order of their file names. Python programs are never run."""
    tasks = {path.name: path for path in sorted(folder.glob("[!.]*")) if path.is_dir() and path.name not in _NOT_TASKS}
    ids = [str(question.question_id) for question in questions]
    offers = [_candidates(tasks[task], warnings) if task in tasks else () for task in ids]
    if not any(offers):
        problem = f"holds no <id>/program_<plan>_<n>.sql or output for the dataset, whose ids are {listed(ids, 3)}"
        raise InputError(problem, source=folder, mend="Give the run's own folder, and check --dataset.")
    warn_of_strangers(folder, tasks, set(ids), warnings)
    return offers


def _candidates(folder: Path, warnings: list[str]) -> tuple[Candidate, ...]:
    files: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.glob("program_*")):
        if match := _FILE.fullmatch(path.name):
            files[match[1] or match[2]].append(path)
    candidates = []
    for name, paths in sorted(files.items()):
        answers = [read_answer(path, warnings) for path in paths if path.suffix != ".py"]
        sql = next((answer for answer in answers if isinstance(answer, str)), None)
        output = next((answer for answer in answers if isinstance(answer, Table)), None)
        candidates.append(Candidate(name, sql, output))
    return tuple(candidates)
