"""Reads Spider 2.0's task files, its gold folder, and submissions: folders of <id>.sql or <id>.csv.

The benchmark's gold SQL can be stale, so only its result tables are used as golds.
"""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rose.cases import Answer, Case, Cell, Context, Row, Table
from rose.errors import InputError
from rose.formats.fields import case_from_record, text_from
from rose.formats.records import Record, read_objects
from rose.formats.text import read_text
from rose.phrases import listed

_USUAL_NAMES = {"instance_id": "question_id", "db": "db_id", "instruction": "question"}
# Beside the task file, or where the benchmark's own repository keeps them.
_GOLD_FOLDERS = ("gold", "evaluation_suite/gold")
_DOCUMENT_FOLDERS = ("documents", "resource/documents")

_ALTERNATIVE = re.compile(r"(.+)_[a-z]")

# No number is printed with a leading zero or a plus sign, so "007" and "+44" stay text.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_REAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+][0-9]+)")
_TRUTHS = {"True": 1, "False": 0, "true": 1, "false": 0}
_NULLS = {"NULL", "NaN", "nan", "None"}  # only among numbers, where they cannot be words
_MEND = "Save it as comma-separated values under one header row, with quotes round text that holds a comma."


def is_task(record: Record) -> bool:
    return "instance_id" in record.fields and ("db" in record.fields or "instruction" in record.fields)


def read_tasks(records: Sequence[Record], path: Path, warnings: list[str]) -> list[Case]:
    """The tasks of the file at `path`, with the golds and documents that lie beside it."""
    cases = [case_from_record(_renamed(record), position) for position, record in enumerate(records)]
    gold_folder = next((path.parent / name for name in _GOLD_FOLDERS if (path.parent / name).is_dir()), None)
    golds = read_golds(gold_folder, (str(case.question_id) for case in cases), warnings) if gold_folder else {}
    available = {file.name: file for name in _DOCUMENT_FOLDERS for file in (path.parent / name).glob("*")}
    names = [text_from(record.fields.get("external_knowledge"), "external_knowledge", record) for record in records]
    contexts = {name: Context(documents=(read_text(available[name]),)) for name in set(names) if name in available}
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
        return read_table(path) if path.suffix.lower() == ".csv" else read_text(path)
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
    golds = {task: _tables(files[task], standards.get(task)) for task in ids if task in files}
    if unlisted := [task for task in golds if task not in standards]:
        warnings.append(f"{folder}: no *eval.jsonl lists these tasks, so every column is required: {listed(unlisted)}")
    if ordered := [t for t in golds if t in standards and standards[t].fields.get("ignore_order") is False]:
        warnings.append(f"{folder}: row order is ignored, though ignore_order is false for {listed(ordered)}")
    return golds


def _tables(paths: list[Path], standard: Record | None) -> tuple[Table, ...]:
    if standard is None:
        return tuple(map(read_table, paths))
    required = standard.fields.get("condition_cols")
    if required in (None, [], [[]], [None]):
        required = []
    nested = isinstance(required, list) and required and all(isinstance(each, list) for each in required)
    # The official script never accepts an alternative beyond the last of the nested lists.
    pairs = zip(paths, required if nested else [required] * len(paths), strict=False)
    return tuple(_cut(path, columns, standard) for path, columns in pairs)


def _cut(path: Path, columns: object, standard: Record) -> Table:
    table = read_table(path)
    width = len(table.columns)
    if not isinstance(columns, list) or not all(type(index) is int and 0 <= index < width for index in columns):
        problem = f"condition_cols does not fit {path.name}, whose columns are 0 to {width - 1}"
        raise standard.refusal(problem, "Give a list of column numbers, or one list for each gold file.")
    if not columns:
        return table
    return Table(tuple(table.columns[i] for i in columns), [tuple(row[i] for i in columns) for row in table.rows])


def read_table(path: Path) -> Table:
    """An empty cell is NULL, and a column that holds nothing but numbers is numeric."""
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), strict=True)
    lines: list[list[str]] = []
    try:
        for cells in filter(None, reader):
            if lines and len(cells) != len(lines[0]):
                problem = f"the row has {len(cells)} cells and the header {len(lines[0])}"
                raise InputError(problem, source=path, record=f"line {reader.line_num}", mend=_MEND)
            lines.append(cells)
    except csv.Error as error:
        problem = f"the row's quotes do not pair up ({error})"
        raise InputError(problem, source=path, record=f"line {reader.line_num}", mend=_MEND) from None
    header, *rows = lines
    if len(header) == 1 and re.fullmatch(r"[^();\t]+([;\t][^();\t]+)+", header[0]):
        raise InputError("the columns are separated by semicolons or tabs", source=path, record="line 1", mend=_MEND)
    if len(header) > 1 and header[0] and not any(header[1:]):
        raise InputError("the first row is a title, not a header", source=path, record="line 1", mend=_MEND)
    columns = [_typed(column) for column in zip(*rows, strict=True)]
    return Table(tuple(header), list(zip(*columns, strict=True)))


def _typed(column: Sequence[str]) -> Row:
    texts = set(column) - {""}
    values: dict[str, Cell] = {text: _TRUTHS.get(text) for text in texts}
    if None in values.values():
        values = {text: _number(text) for text in texts - _NULLS}
    if not values or None in values.values():
        values = {text: text for text in texts}
    return tuple(map(values.get, column))


def _number(text: str) -> int | float | None:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) and math.isfinite(float(text)) else None
