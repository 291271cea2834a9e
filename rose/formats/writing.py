"""Writes cases as records and dataset files, which the readers turn back into the same cases."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from rose.cases import Case, Table, script_of
from rose.errors import InputError
from rose.formats.fields import Fields, case_from_record
from rose.formats.layout import BIRD, FROM_GOLD, FROM_QUESTION, SPIDER
from rose.formats.records import Record
from rose.phrases import encodable, listed
from rose.sql.tokens import tokenize


def record_of(case: Case) -> dict[str, Any]:
    queries = _queries(case)
    optional = {
        "evidence": case.evidence,
        "difficulty": case.difficulty,
        "gold_sql": queries[0] if len(queries) == 1 else queries,
        "gold_result": [_table(gold) for gold in case.golds if isinstance(gold, Table)],
        "dialogue": [{"role": role, "content": text} for role, text in case.context.dialogue],
        "documents": list(case.context.documents),
        "setup_sql": list(case.context.setup_sql),
        "writes": case.writes,
        "now": case.now and case.now.isoformat().removesuffix("T00:00:00"),
    }
    record: dict[str, Any] = {"question_id": case.question_id, "db_id": case.db_id, "question": case.question}
    record |= {name: value for name, value in optional.items() if value}
    if case.answerable is not None:
        record["answerable"] = case.answerable
    return record | prediction_record(case)


def prediction_record(case: Case) -> dict[str, Any]:
    """The fields that come from the system under test."""
    prediction = case.prediction
    record = (
        {"predicted_result": _table(prediction)} if isinstance(prediction, Table) else {"predicted_sql": prediction}
    )
    rows = case.predicted_result and _table(case.predicted_result)
    optional = {"predicted_result": rows, "predicted_error": case.error, "response": case.response}
    return {**record, **{name: value for name, value in optional.items() if value is not None}}


def case_of(record: dict[str, Any]) -> Case:
    return case_from_record(Record("the store", "a case", record))


def _table(table: Table) -> dict[str, Any]:
    return {"columns": list(table.columns), "rows": list(map(list, table.rows))}


def write_records(path: Path, records: Iterable[Fields]) -> None:
    """One a line, as JSON Lines or as a JSON list, by the file's name."""
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    text = "\n".join(lines) if path.suffix.lower() == ".jsonl" else "[\n" + ",\n".join(lines) + "\n]"
    try:
        path.write_text(encodable(text) + "\n", "utf-8")
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", source=path) from error


def dataset_json(cases: Sequence[Case], layout: Literal["bird", "spider"], others: Sequence[Fields]) -> str:
    """The text of a dev.json. Both layouts have room for one gold, so `gold_sql` lists them if there are more."""
    return (BIRD if layout == "bird" else SPIDER).text(map(record_of, cases), others)


def still_true(other: Fields, old: Case, new: Case) -> Fields:
    """A record's other fields, less those that Spider derives from a question or a first gold that has changed."""
    outdated = FROM_GOLD * (old.golds[:1] != new.golds[:1]) + FROM_QUESTION * (old.question != new.question)
    return {name: value for name, value in other.items() if name not in outdated}


def gold_lines(cases: Sequence[Case]) -> str:
    """The SQL, tab and database lines that BIRD's and Spider's own scripts read."""
    if lacking := [case.question_id for case in cases if not _queries(case)]:
        problem = f"gold lines cannot be written, as these have no gold query: question_id {listed(lacking)}"
        raise InputError(problem, mend="Give each a gold, or drop it.")
    lines = []
    for case in cases:
        sql = _queries(case)[0]
        if re.search(r"[\t\r\n]", sql):
            # A comment would swallow the rest of the line, so the tokens are joined without them.
            tokens = tokenize(sql)
            gaps = [" " * (after.start > one.start + len(one.text)) for one, after in pairwise(tokens)]
            sql = "".join(token.text + gap for token, gap in zip(tokens, [*gaps, ""], strict=False))
        if not sql or re.search(r"[\t\r\n]", sql):
            raise InputError("the gold cannot be written as one line of SQL", record=f"question {case.question_id}")
        lines.append(f"{sql}\t{case.db_id}\n")
    return "".join(lines)


def _queries(case: Case) -> list[str]:
    return [gold if isinstance(gold, str) else script_of(gold) for gold in case.golds if not isinstance(gold, Table)]
