"""Reads predictions, a dataset and a gold file into the cases to score."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

from rose.cases import Answer, Case
from rose.errors import InputError
from rose.formats.entries import GivenCase, case_in, entries_of, find_repeats
from rose.formats.fields import (
    NO_RECORD,
    Submitted,
    case_fields,
    field_flag,
    ignored_golds,
    other_fields,
    question_id_from,
    unread_fields,
)
from rose.formats.mismatches import copied_golds, out_of_step
from rose.formats.pairing import (
    predictions_by_record,
    queries_by_key,
    queries_by_line,
    queries_by_order,
    with_gold_file,
)
from rose.formats.reading import AS_WRITTEN, Holding, Reading
from rose.formats.recorded import check_recorded
from rose.formats.records import (
    BINARY_SUFFIXES,
    CSV_SUFFIXES,
    GOLD_SQL_FIELDS,
    JSON_SUFFIXES,
    PREDICTION_FIELDS,
    Content,
    ItemList,
    KeyedValues,
    Record,
    TextLines,
    case_field,
    content_of,
    keys_of,
    read_content,
    suffix_of,
)
from rose.formats.spider2 import is_task, read_answer_folder, read_tasks
from rose.formats.text import without_gzip
from rose.phrases import listed, trimmed

DatasetSource: TypeAlias = str | PathLike[str] | Content | Iterable[Mapping[str, Any] | Case]
PredictionSource: TypeAlias = DatasetSource | Iterable[str | None] | Mapping[Any, Any]

_SQL = re.compile(r"\s*(select|with)\s", re.IGNORECASE)
HOLDS_SQL = re.compile(r"\bSELECT\s|(?i:```sql|^\s*select\s|\bas\s*\(\s*select\s)")

_SUFFIXES = (*JSON_SUFFIXES, *CSV_SUFFIXES, ".txt", ".sql", *BINARY_SUFFIXES)


@dataclass(frozen=True, slots=True)
class Submission:
    """The cases to score, and what the user should know about how they were read."""

    cases: list[Case]
    warnings: list[str]
    by_id: bool = field(default=False, kw_only=True, compare=False)  # the predictions named their questions' ids


@dataclass(frozen=True, slots=True)
class Dataset(Submission):
    """Cases with no prediction, and what it takes to write them back as they came."""

    others: list[dict[str, Any]]  # each record's fields that do not belong to a case
    layout: Literal["bird", "spider"]
    had_predictions: bool


def read_submission(
    predictions: PredictionSource,
    dataset: DatasetSource | None = None,
    *,
    gold: Path | None = None,
    subset: bool = False,
    reading: Reading = AS_WRITTEN,
) -> Submission:
    """Reads whole cases or, given a dataset, one case for each of its questions, in its order.

    Args:
        predictions: A path, records or cases. With a dataset, also SQL strings in its order, or a
            mapping from positions to SQL, or a folder of <id>.sql or <id>.csv files.
        dataset: A path, records or cases, which supply all but the predictions.
        gold: A file of SQL, tab and database lines, which supplies the golds by position.
        subset: The dataset is part of a larger one, so predictions with other ids are passed over.

    Raises:
        InputError: Something cannot be read or paired.
    """
    content: Path | Content
    if isinstance(predictions, str | PathLike) and Path(predictions).is_dir():
        content = Path(predictions)
    else:
        content = _content(predictions, "predictions", reading)
    if dataset is None:
        if isinstance(content, Path):
            mend = "Name a file in it or, for a folder of <id>.sql or <id>.csv, pass the questions with --dataset."
            raise InputError("this is a folder", source=content, mend=mend)
        return _whole_cases(content, gold, reading)
    questions = read_dataset(dataset, gold=gold, reading=reading)
    warnings = questions.warnings
    if isinstance(content, Path):
        source, by_id = str(content), True
        answers = _bare(read_answer_folder(content, questions.cases, warnings, subset=subset))
    else:
        source, (answers, by_id) = content.source, _answers(content, questions.cases, warnings, subset, reading)
    cases = [answer.to(case) for case, answer in zip(questions.cases, answers, strict=True)]
    if reading.recorded:
        warnings += check_recorded(cases, source)
    warnings += copied_golds(source, cases) + out_of_step(source, cases)
    return Submission(cases, warnings + missing_predictions(source, cases), by_id=by_id)


def missing_predictions(source: str, cases: Sequence[Case]) -> list[str]:
    missing = [case.question_id for case in cases if _has_nothing(case)]
    counts = f"no prediction for {len(missing):,} of {len(cases):,} questions"
    return [f"{source}: {counts}, each scoring 0: question_id {listed(missing)}"] if missing else []


def _has_nothing(case: Case) -> bool:
    """With no SQL, a response or an unanswerable question may still pass, unless the system failed."""
    return case.prediction is None and (bool(case.error) or (not case.response and case.answerable is not False))


def read_dataset(source: DatasetSource, *, gold: Path | None = None, reading: Reading = AS_WRITTEN) -> Dataset:
    """Reads questions and golds, as cases with no prediction."""
    content = _content(source, "dataset", reading)
    if _is_bare_sql(content):
        mend = "Give the questions, such as dev.json, as the dataset, and a file of gold queries with --gold."
        problem = f"there are {'lines of text' if isinstance(content, TextLines) else 'queries'} here and no questions"
        raise InputError(problem, source=content.source, mend=mend + " Are two files swapped?")
    warnings: list[str] = []
    entries = entries_of(content)
    has_tasks = isinstance(source, str | PathLike) and is_task(entries[0])
    entries = entries if has_tasks else reading.applied(entries, "questions")
    names = set(map(case_field, entries[0].fields))
    if "predicted_sql" in names and "question" not in names:
        raise entries[0].refusal("there is a prediction here and no question", "Are two files swapped?")
    others = list(map(other_fields, entries))
    if has_tasks:
        tasks = zip(entries, read_tasks(entries, Path(content.source), warnings), strict=True)
        entries = [GivenCase(entry.source, entry.place, {"db_id": case.db_id}, case) for entry, case in tasks]
    cases = list(map(Submitted().to, _cases(entries, gold, warnings)))
    if reading.recorded:
        warnings += check_recorded(cases, content.source)
    # Repeats stay: the benchmark counts them, and positional files leave room for them.
    if repeats := find_repeats(entries, cases):
        warnings.append(
            f"{content.source}: identical duplicates each count as a case: question_id {listed(repeats.values())}"
        )
    return Dataset(cases, warnings, others, "spider" if "query" in names else "bird", "predicted_sql" in names)


def _content(source: object, name: str, reading: Reading) -> Content:
    if isinstance(source, str | PathLike):
        return read_content(Path(source), reading.columns.values())
    return source if isinstance(source, Content) else content_of(source, name)


def _cases(entries: Sequence[Record], gold: Path | None, warnings: list[str]) -> list[Case]:
    cases = [case_in(entry, position) for position, entry in enumerate(entries)]
    warnings += unread_fields(entries, "answerable", "now")
    if gold is None:
        warnings += misnamed_golds(entries[0], cases) + ignored_golds(entries, cases)
        return cases
    content = read_content(Path(gold))
    if not isinstance(content, TextLines):
        mend = "Give --gold lines of SQL, a tab and a database; records go in --dataset."
        raise InputError("this is not a gold line file", source=gold, mend=mend)
    return with_gold_file(content, cases, warnings)


def misnamed_golds(record: Record, cases: Sequence[Case]) -> list[str]:
    """Cases need no gold, so one under an unknown name would be passed over in silence."""
    others = other_fields(record).items()
    queries = [key for key, value in others if isinstance(value, str) and _SQL.match(value)]
    if not queries or any(case.golds for case in cases):
        return []
    mend = f"name that field gold_sql, or add --field {shlex.quote(f'gold_sql={queries[0]}')}"
    return [f"{record.source}: no record has a gold. If {listed(queries)} holds it, {mend}."]


def _whole_cases(content: Content, gold: Path | None, reading: Reading) -> Submission:
    if _is_bare_sql(content):
        problem = "there are predictions by position here, but no questions"
        raise InputError(problem, source=content.source, mend="Pass the questions with --dataset.")
    warnings: list[str] = []
    entries = _prediction_entries(content, warnings, reading, "cases")
    cases = _cases(entries, gold, warnings)
    if reading.recorded:
        warnings += check_recorded(cases, content.source)
    if _ids_are_of_sessions(entries, cases):
        warnings.append(f"{content.source}: different records share an id, so each is known by its position, from 0.")
        cases = [replace(case, question_id=position) for position, case in enumerate(cases)]
    if repeats := find_repeats(entries, cases):
        warnings.append(f"{content.source}: identical duplicates count once: question_id {listed(repeats.values())}")
    return Submission([case for position, case in enumerate(cases) if position not in repeats], warnings)


def _ids_are_of_sessions(entries: Sequence[Record], cases: Sequence[Case]) -> bool:
    """In a log, a bare `id` may be a conversation's or a user's. Nothing is paired by it there."""
    if any(case.golds for case in cases) or not any(str(key).lower() == "id" for key in entries[0].fields):
        return False
    first: dict[str, Case] = {}
    return any(first.setdefault(str(case.question_id), case) != case for case in cases)


def _answers(
    content: Content, questions: Sequence[Case], warnings: list[str], subset: bool, reading: Reading
) -> tuple[list[Submitted], bool]:
    """And whether they were paired by id."""
    if not _is_bare_sql(content):
        entries = _prediction_entries(content, warnings, reading, "predictions")
        if subset:
            ids = {str(question.question_id) for question in questions}
            # A file with none of these ids is kept whole, to be refused or paired by position.
            entries = [e for e in entries if str(question_id_from(case_fields(e), e)) in ids] or entries
        return predictions_by_record(entries, questions, warnings), "question_id" in case_fields(entries[0])
    if isinstance(content, TextLines):
        return _bare(queries_by_line(content, questions, warnings)), False
    if isinstance(content, KeyedValues):
        return _bare(queries_by_key(content, questions, warnings)), False
    return _bare(queries_by_order(content, questions)), False


def _bare(answers: Sequence[Answer | None]) -> list[Submitted]:
    """These formats have no way to decline, so a gap in them is a missing record."""
    return [NO_RECORD if answer is None else Submitted(answer) for answer in answers]


def _is_bare_sql(content: Content) -> bool:
    if isinstance(content, KeyedValues):
        return any(str(key).strip().isdigit() for key in content.values)
    if isinstance(content, ItemList):
        values = [item for _, item in content.items]
        return bool(values) and not any(isinstance(item, Mapping | Case | list | tuple) for item in values)
    return True


def _prediction_entries(content: Content, warnings: list[str], reading: Reading, holding: Holding) -> list[Record]:
    entries = reading.applied(written := entries_of(content), holding)
    warnings += unread_fields(entries, "response")
    if any(case_field(key) in PREDICTION_FIELDS for entry in entries for key in entry.fields):
        return entries
    # A misnamed field would otherwise give a score of 0 that looks real.
    others = (value for entry in entries for value in other_fields(entry).values())
    has_sql = any(isinstance(value, str) and HOLDS_SQL.search(value) for value in others)
    has_words = not has_sql and any("response" in case_fields(entry) for entry in entries)
    # In a log, a column named sql or query holds the system's query, and would be read as the gold.
    is_log = has_words and holding == "cases"
    unclear = [key for key in keys_of(entries) if is_log and case_field(key) in GOLD_SQL_FIELDS[1:]]
    if unclear or not has_words:
        seen = listed(keys_of(written), 20)
        problem = f"no record has a prediction (the fields are {seen or 'none'})"
        flag = f"--field predicted_sql={unclear[0]}" if unclear else field_flag("predicted_sql", entries[0])
        mend = f"Name the field predicted_sql, or add {flag}."
        names = {*map(case_field, keys_of(written))}
        if holding == "predictions" and "question" in names and names & {*GOLD_SQL_FIELDS}:
            mend = f"If this is the dataset itself, give the system's file instead. {mend}"
        raise InputError(problem, source=content.source, mend=mend)
    warnings.append(f"{content.source}: no record has predicted_sql, so each response stands with no query.")
    return entries


def system_files(folder: Path, but_for: Sequence[Path | None] = ()) -> dict[str, Path]:
    """Each system's prediction file in a folder, by name. The command's other files, `but_for`, are skipped."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "no such folder"
        raise InputError(problem, source=folder, mend="Give a folder with one prediction file for each system.")
    files: dict[str, Path] = {}
    others = {path.resolve() for path in but_for if path}
    for path in sorted(path for path in folder.iterdir() if path.resolve() not in others):
        wanted = path.is_file() and suffix_of(path) in _SUFFIXES and not path.name.startswith((".", "~$"))
        if wanted and files.setdefault(system := trimmed(without_gzip(path).stem), path) != path:
            raise InputError(f"names the same system as {files[system].name}", source=path, mend="Rename one.")
    if not files:
        raise InputError(
            "holds no prediction files", source=folder, mend=f"They end in {', '.join(_SUFFIXES)}, and perhaps .gz."
        )
    return files
