"""The labelled cases on which the offline judge is calibrated."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rose.cases import Case
from rose.errors import InputError
from rose.formats.records import Record, read_records

ROSE_VEC, BUGS, MINIDEV = "rose-vec-dev", "nl2sql-bugs-dev", "minidev"


@dataclass(frozen=True, slots=True)
class Labelled:
    case: Case
    label: int
    source: str
    system: str = ""  # whose submission it is


def read_corpus(folder: Path) -> list[Labelled]:
    """The experts' labels, then o3's recorded verdicts on the Mini-Dev submissions."""
    corpus = [
        Labelled(_case(record), int(_field(record, "label")), source)
        for source in (ROSE_VEC, BUGS)
        for record in read_records(folder / "labelled" / f"{source}.json")
    ]
    return corpus + list(_submissions(folder / MINIDEV))


def _submissions(folder: Path) -> Iterator[Labelled]:
    paths = sorted((folder / "submissions").glob("*.json"))
    if not paths:
        mend = "Put each system's predictions there, and its verdicts under the same name in ../verdicts."
        raise InputError("there are no submissions", source=folder / "submissions", mend=mend)
    for path in paths:
        verdicts = read_records(folder / "verdicts" / path.name)
        scores = {_field(record, "question_id"): int(_field(record, "score")) for record in verdicts}
        for case in map(_case, read_records(path)):
            if case.question_id in scores:
                yield Labelled(case, scores[case.question_id], MINIDEV, path.stem)


def _case(record: Record) -> Case:
    prediction = record.fields.get("predicted_sql")
    return Case(
        question_id=_field(record, "question_id"),
        db_id=_field(record, "db_id"),
        question=_field(record, "question"),
        evidence=record.fields.get("evidence") or "",
        prediction=prediction if isinstance(prediction, str) else None,
        golds=(_field(record, "gold_sql"),),
    )


def _field(record: Record, name: str) -> Any:
    if record.fields.get(name) is None:
        raise record.refusal(f"has no {name}", f"Give every record a {name}.")
    return record.fields[name]
