"""Reads Spider 2.0's task files, its gold folder, and submissions: folders of <id>.sql or <id>.csv.

The benchmark's gold SQL can be stale, so only its result tables are used as golds.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rose.cases import Answer, Case, Context, Table
from rose.errors import InputError
from rose.formats.field_values import text_from
from rose.formats.fields import case_from_record
from rose.formats.records import Record, read_objects
from rose.formats.result_tables import read_table, with_whole_cells
from rose.formats.text import read_text
from rose.phrases import listed

_USUAL_NAMES = {"instance_id": "question_id", "db": "db_id", "instruction": "question"}
# Beside the task file, or where the benchmark's own repository keeps them.
_GOLD_FOLDERS = ("gold", "evaluation_suite/gold")
_DOCUMENT_FOLDERS = ("documents", "resource/documents")

_ALTERNATIVE = re.compile(r"(.+)_[a-z]")


def is_task(record: Record) -> bool:
    return "instance_id" in record.fields and ("db" in record.fields or "instruction" in record.fields)


def read_tasks(records: Sequence[Record], path: Path, warnings: list[str]) -> list[Case]:
    """The tasks of the file at `path`, with the golds and documents that lie beside it."""
    cases = [case_from_record(_renamed(record), position) for position, record in enumerate(records)]
    gold_folder = next((path.parent / name for name in _GOLD_FOLDERS if (path.parent / name).is_dir()), None)
    golds = read_golds(gold_folder, (str(case.question_id) for case in cases), warnings) if gold_folder else {}
    available = {file.name: file for name in _DOCUMENT_FOLDERS for file in (path.parent / name).glob("*")}
    names = [text_from(record.fields.get("external_knowledge"), "external_knowledge", record) for record in records]
    contexts = {
        name: Context(documents=(read_text(available[name], may_be_empty=True),))
        for name in set(names)
        if name in available
    }
    cases = [
        replace(case, golds=golds.get(str(case.question_id), case.golds), context=contexts.get(name, case.context))
        for case, name in zip(cases, names, strict=True)
    ]
    if lacking := [case.question_id for case in cases if not case.golds]:
        warnings.append(
            f"{path}: gold/exec_result has no result for {len(lacking):,} of {len(cases):,} tasks: {listed(lacking, 3)}"
        )
    if absent := [name for name in names if name and name not in available]:
        warnings.append(f"{path}: documents/ lacks {listed(absent, 3)}, so the judge will not see them")
    return cases


def _renamed(record: Record) -> Record:
    return replace(record, fields={_USUAL_NAMES.get(key, key): value for key, value in record.fields.items()})


def read_answer_folder(
    folder: Path, questions: Sequence[Case], warnings: list[str], *, subset: bool = False
) -> list[Answer | None]:
    """One prediction, or None, for each question. SQL wins over a CSV, as it shows the judge more."""
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.is_file()]
    files = {path.stem: path for suffix in (".csv", ".sql") for path in paths if path.suffix.lower() == suffix}
    ids = [str(question.question_id) for question in questions]
    if files.keys().isdisjoint(ids):
        problem = f"holds no <id>.sql or <id>.csv for the dataset, whose ids are {listed(ids, 3)}"
        raise InputError(problem, source=folder, mend="Check --dataset. For a FlexSQL run, use `rose candidates`.")
    if not subset:
        warn_of_strangers(folder, files, set(ids), warnings)
    return [read_answer(files[task], warnings) if task in files else None for task in ids]


def warn_of_strangers(folder: Path, found: Mapping[str, Path], ids: Collection[str], warnings: list[str]) -> None:
    if strangers := [path.name for task, path in found.items() if task not in ids]:
        warnings.append(f"{folder}: passed over, since the dataset has no such question: {listed(strangers)}")


def read_answer(path: Path, warnings: list[str]) -> str | Table | None:
    """A file that cannot be read is one failed prediction, not a fault of the whole submission."""
    try:
        return read_table(path, warnings) if path.suffix.lower() == ".csv" else read_text(path)
    except InputError as error:
        warnings.append(f"{error} It counts as no answer.")
        return None


def read_golds(folder: Path, ids: Iterable[str], warnings: list[str]) -> dict[str, tuple[Table, ...]]:
    """Each task's alternative results, cut to their required columns."""
    files: dict[str, list[Path]] = defaultdict(list)
    paths = sorted(folder.glob("exec_result/*.csv"))
    for path in paths:
        if match := _ALTERNATIVE.fullmatch(path.stem):
            files[match[1]].append(path)
    files.update({path.stem: [path] for path in paths})
    standards = {
        str(record.fields.get("instance_id")): record
        for path in sorted(folder.glob("*eval.jsonl"))
        for record in read_objects(path)
    }
    golds = {task: _tables(files[task], standards.get(task), warnings) for task in ids if task in files}
    if unlisted := [task for task in golds if task not in standards]:
        warnings.append(f"{folder}: no *eval.jsonl lists these tasks, so every column is required: {listed(unlisted)}")
    if ordered := [t for t in golds if t in standards and standards[t].fields.get("ignore_order") is False]:
        warnings.append(f"{folder}: row order is ignored, though ignore_order is false for {listed(ordered)}")
    return golds


def _tables(paths: list[Path], standard: Record | None, warnings: list[str]) -> tuple[Table, ...]:
    """A gold that cannot be used costs that alternative, and not the task or the benchmark."""
    tables: list[Table] = []
    # The official script never accepts an alternative beyond the last of the nested lists.
    for path, columns in zip(paths, _required(standard, len(paths)), strict=False):
        try:
            readings = [read_table(path, warnings), with_whole_cells(path)]
            tables += [_cut(table, columns, path) for table in readings if table]
        except InputError as error:
            warnings.append(f"{error} This gold is left out.")
    return tuple(tables)


def _required(standard: Record | None, files: int) -> list[list[int]]:
    """The numbers of the required columns, for each gold file. An empty list means all."""
    required = standard.fields.get("condition_cols") if standard else None
    if standard is None or required in (None, [], [[]], [None]):
        return [[]] * files
    nested = isinstance(required, list) and all(isinstance(each, list) for each in required)
    lists: Any = required if nested else [required] * files
    if not all(isinstance(each, list) and all(type(index) is int for index in each) for each in lists):
        mend = "Give a list of column numbers, or one list for each gold file."
        raise standard.refusal("condition_cols is not a list of column numbers", mend)
    return list(lists)


def _cut(table: Table, columns: list[int], path: Path) -> Table:
    width = len(table.columns)
    if not all(-width <= index < width for index in columns):
        problem = f"condition_cols asks for columns {listed(columns)}, but the file's are 0 to {width - 1}"
        raise InputError(problem, source=path, mend="Give one list of columns for each gold file.")
    if not columns:
        return table
    return Table(tuple(table.columns[i] for i in columns), [tuple(row[i] for i in columns) for row in table.rows])
