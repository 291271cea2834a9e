"""Reads Spider 2.0's task files, and its submissions: folders of <id>.sql or <id>.csv."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rose.cases import Answer, Case, Context, Table
from rose.errors import InputError
from rose.formats.fields import case_from_record
from rose.formats.records import Record
from rose.formats.spider2_gold import read_golds
from rose.formats.spider2_tables import read_table
from rose.formats.text import read_text
from rose.formats.values import text_from
from rose.phrases import listed

_USUAL_NAMES = {"instance_id": "question_id", "db": "db_id", "instruction": "question"}
# Beside the task file, or where the benchmark's own repository keeps them.
_GOLD_FOLDERS = ("gold", "evaluation_suite/gold")
_DOCUMENT_FOLDERS = ("documents", "resource/documents")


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
