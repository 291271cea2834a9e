"""A stored run as a file, written a few cases at a time."""

import json
from collections.abc import Iterator
from typing import Any

from rose.runs.report import review_rank, saved_result
from rose_api.documents import RunOut
from rose_api.reports.escaping import csv_lines
from rose_api.service.errors import Conflict
from rose_api.service.runs import RunCase, Runs, StoredRun

_AT_A_TIME = 500
_COLUMNS = (
    *("question_id", "db_id", "difficulty", "question", "score", "sure", "ex", "mistake", "status", "tags"),
    *("reason", "predicted_sql", "gold_sql"),
)


def as_json(runs: Runs, run: StoredRun, shown: RunOut) -> Iterator[str]:
    """What `rose score --json` prints. Of a hidden dataset, only what `shown` tells."""
    head = shown.model_dump(mode="json", include={"judge", "validated", "signature", "usage", "warnings"})
    head |= {"now": run.plan.now.isoformat(), "exported": 0, "estimate": None, "sample": None}
    if shown.aggregates_only:
        yield json.dumps(head | {"summary": _aggregates(shown)})
        return
    yield json.dumps(head | {"summary": run.summary}).removesuffix("}") + ', "results": ['
    review = []
    for number, entries in enumerate(_batches(runs, run)):
        review += [(rank, e.position, e.case.question_id) for e in entries if (rank := review_rank(e.case, e.result))]
        yield "," * bool(number) + ",".join(f"\n{json.dumps(saved_result(e.case, e.result))}" for e in entries)
    yield f'\n], "review": {json.dumps([question_id for *_, question_id in sorted(review)])}}}\n'


def as_csv(runs: Runs, run: StoredRun, shown: RunOut) -> Iterator[str]:
    if shown.aggregates_only:
        figures = _aggregates(shown)
        yield csv_lines([list(figures), list(map(_cell, figures.values()))])
        return
    yield csv_lines([_COLUMNS])
    for entries in _batches(runs, run):
        saved = (saved_result(entry.case, entry.result) for entry in entries)
        yield csv_lines([_cell(each.get(name)) for name in _COLUMNS] for each in saved)


def _aggregates(shown: RunOut) -> dict[str, Any]:
    assert shown.summary
    return shown.summary.model_dump(mode="json", exclude_unset=True)


def _cell(value: object) -> object:
    return "; ".join(map(str, value)) if isinstance(value, list) else value


def _batches(runs: Runs, run: StoredRun) -> Iterator[list[RunCase]]:
    for start in range(0, run.cases, _AT_A_TIME):
        entries, _ = runs.entries(run, positions=range(start, start + _AT_A_TIME))
        if runs.get(run.id).round != run.round:  # a broken download is better than one of two minds
            raise Conflict("The run changed while it was being downloaded.")
        yield entries
