"""Reads and writes rulings: verdicts that people or models gave, one a line, with queries and never a row."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from rose.cases import Case, Table, script_of
from rose.digests import digest
from rose.errors import InputError
from rose.formats.field_values import text_from
from rose.formats.fields import case_from_record, marks_of
from rose.formats.records import ItemList, Record, records_of
from rose.formats.text import is_gzip, parse_json_values, read_text
from rose.formats.writing import record_of
from rose.phrases import encodable, shown


@dataclass(frozen=True, slots=True)
class Ruling:
    """A verdict on one query as the answer to one question, and perhaps on the response that came with it."""

    case: Case  # as it was when the ruling was made
    score: int
    by: str
    by_model: bool
    note: str
    record: Mapping[str, Any] = field(compare=False)  # as written, so that fields which people add are kept
    response: str = ""  # its digest, since a response quotes rows
    rows: str = ""  # the digest of those rows, since a response is true or false only of them
    only_as_told: bool = False  # it is about what the user was told, and says nothing of the query alone

    @classmethod
    def read(cls, record: Record) -> Self:
        if "ruling" not in record.fields:
            raise record.refusal("this is not a ruling", 'A ruling has "ruling": "pass" or "fail". See `rose rule`.')
        (score,) = marks_of([record], "ruling", required=True).values()
        case = case_from_record(record)
        names = "by", "model", "note", "response_digest", "rows_digest", "scope"
        by, model, note, response, rows, scope = (text_from(record.fields.get(name), name, record) for name in names)
        response = response_digest(case) or response
        if not (isinstance(case.prediction, str) or (response and case.prediction is None)):
            raise record.refusal("predicted_sql is missing", "A ruling is about a query, so give its SQL.")
        if scope not in ("", "query", "response"):
            raise record.refusal(f"scope is {shown(scope)}", 'Write "query" or "response".')
        only_as_told = scope == "response" or case.prediction is None
        return cls(
            case, score or 0, by or model, bool(model and not by), note, record.fields, response, rows, only_as_told
        )

    @classmethod
    def on(cls, case: Case, score: int, only_as_told: bool = False, **about: str) -> Self:
        """`about` is the `by` of a person or the `model`, and perhaps a `note`."""
        head = {"question_id": case.question_id, "ruling": "pass" if score else "fail"}
        about |= {"scope": "response" * only_as_told, "response_digest": response_digest(case)}
        fields = (
            head | {name: text for name, text in about.items() if text} | without_rows(replace(case, response=None))
        )
        return cls.read(Record("the ruling", f"question_id {case.question_id}", fields))

    @property
    def sql(self) -> str:
        return str(self.case.prediction or "")

    @property
    def slot(self) -> str:
        """A new ruling replaces an old one with the same slot. So a model never replaces a person."""
        told = [self.response] * bool(self.response)
        return digest(asked_digest(self.case), self.sql.strip(" \t\r\n;"), self.by_model, *told)

    @property
    def is_about_words(self) -> bool:
        return bool(self.response or self.only_as_told)

    def settles(self, case: Case, rows: str | None) -> bool:
        """Whether it is about this very response or refusal, so that nothing is left to judge."""
        if not self.is_about_words or self.response != response_digest(case) or self.rows not in ("", rows):
            return False
        return self.is_on(without_rows(case)["predicted_sql"] or "")

    def is_on(self, sql: str) -> bool:
        return self.sql.strip(" \t\r\n;") == sql.strip(" \t\r\n;")


def response_digest(case: Case) -> str:
    return digest(case.response.split())[:16] if case.response else ""


def without_rows(case: Case) -> dict[str, Any]:
    """The record of a case, less its difficulty and any answer that is a table."""
    prediction = script_of(case.prediction) if isinstance(case.prediction, tuple) else case.prediction
    queries = tuple(gold for gold in case.golds if not isinstance(gold, Table))
    sql = None if isinstance(prediction, Table) else prediction
    return record_of(replace(case, prediction=sql, predicted_result=None, golds=queries, difficulty=None))


def asked_digest(case: Case) -> str:
    """Names what was asked, whatever its id, golds and spacing."""
    context = case.context
    turns = [text for turn in context.dialogue for text in turn]
    texts = [case.question, case.evidence], turns, context.documents, context.setup_sql
    clock = [case.now.isoformat()] if case.now else []
    return digest(case.db_id, case.writes, [[text.split() for text in each] for each in texts], *clock)


def gold_words(case: Case) -> list[list[str]]:
    """The gold queries, whatever their spacing."""
    queries = (gold for gold in case.golds if not isinstance(gold, Table))
    return [(gold if isinstance(gold, str) else script_of(gold)).split() for gold in queries]


def judge_scores(records: list[Record]) -> dict[str, int | None]:
    """Recorded verdicts by id. Where a result of ours was overruled, the judge's own score is the one that counts."""

    def unruled(record: Record) -> Record:
        ruled = record.fields.get("ruling")
        if not isinstance(ruled, Mapping) or "judge_score" not in ruled:
            return record
        return replace(record, fields={**record.fields, "score": ruled["judge_score"]})

    return marks_of(list(map(unruled, records)), "score", required=False)


def read_rulings(path: Path, *, may_be_absent: bool = False) -> list[Ruling]:
    if may_be_absent and not path.exists():
        return []
    values = parse_json_values(read_text(path, may_be_empty=True), str(path))
    items = [
        (f"line {line}", item) for line, value in values for item in (value if isinstance(value, list) else [value])
    ]
    return list(map(Ruling.read, records_of(ItemList(str(path), items)))) if items else []


def rulings_text(rulings: Iterable[Ruling]) -> str:
    return encodable("".join(json.dumps(ruling.record, ensure_ascii=False) + "\n" for ruling in rulings))


def add_rulings(path: Path, new: Sequence[Ruling]) -> None:
    """Puts them at the end of the file, in place of those that they replace. The file is never left half written."""
    if is_gzip(path):
        raise InputError("rulings are written as plain text", source=path, mend="Name a .jsonl file.")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.new")
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # two commands at once must not lose each other's lines
        old = read_rulings(path, may_be_absent=True)
        fresh = {ruling.slot: ruling for ruling in new}
        # A model's verdict that is saved again keeps its line, so that the file's diff shows only what changed.
        kept = [
            ruling for ruling in old if ruling.slot not in fresh or (ruling.by_model and fresh[ruling.slot] == ruling)
        ]
        taken = {ruling.slot for ruling in kept}
        draft.write_text(rulings_text([*kept, *(r for slot, r in fresh.items() if slot not in taken)]), "utf-8")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", source=path) from error
    finally:
        os.close(folder)
