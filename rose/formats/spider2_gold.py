"""Reads Spider 2.0's gold folder. Its SQL can be stale, so only the result tables are golds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rose.cases import Table
from rose.formats.records import Record, read_objects
from rose.formats.spider2_tables import read_table
from rose.phrases import listed

_ALTERNATIVE = re.compile(r"(.+)_[a-z]")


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
