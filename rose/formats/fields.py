"""Builds a case from a record's fields. Fields that are not a case's, such as labels, stay out."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

from rose.cases import Answer, Case, Context, QuestionId, script_of
from rose.formats.names import GOLD_SQL_FIELDS, case_field
from rose.formats.records import Record
from rose.formats.values import dialogue_from, is_absent, is_text, list_from, table_from, text_from
from rose.phrases import listed, shown

Fields: TypeAlias = Mapping[str, Any]

_NO_CONTEXT = Context()
_PATH_SIGNS = re.compile(r"[/\\:\x00-\x1f]|\.\.|^\.$")


def case_from_record(record: Record, position: int = 0) -> Case:
    """The case in a record. ``position``, counted from 0, is its id if it has none."""
    fields = case_fields(record)
    question_id = question_id_from(fields, record)
    db_id, question = db_id_from(fields, record), text_from(fields.get("question"), "question", record)
    if not db_id or not question:
        raise record.refusal(
            f"{'question' if db_id else 'db_id'} is missing (the fields are {listed(record.fields)})",
            "Add it or, if this file holds only predictions, pass the questions with --dataset.",
        )
    difficulty = fields.get("difficulty")
    if isinstance(difficulty, int):  # some datasets grade by number
        difficulty = str(difficulty)
    return Case(
        question_id=position if question_id is None else question_id,
        db_id=db_id,
        question=question,
        prediction=prediction_from(fields, record),
        golds=golds_from(fields, record),
        evidence=text_from(fields.get("evidence"), "evidence", record),
        difficulty=text_from(difficulty, "difficulty", record) or None,
        context=_context_from(fields, record),
        writes=_writes(fields, record),
    )


def case_fields(record: Record) -> Fields:
    """The fields that belong to a case and hold something, under their usual names."""
    fields: dict[str, Any] = {}
    for key, value in record.fields.items():
        name = case_field(key)
        # Spider keeps a parse tree under "sql"; its gold is under "query".
        if name is None or is_absent(value) or (key == "sql" and isinstance(value, Mapping)):
            continue
        if name in fields and fields[name] != value:
            raise record.refusal(f"{name} is given twice, with different values", "Keep one of them.")
        fields[name] = value
    return fields


def other_fields(record: Record) -> dict[str, Any]:
    """The fields that do not belong to a case. They include Spider's parse tree, which is named like BIRD's gold."""
    fields = record.fields.items()
    return {key: value for key, value in fields if not case_field(key) or (key == "sql" and isinstance(value, Mapping))}


def question_id_from(fields: Fields, record: Record) -> QuestionId | None:
    """The id as given, if there is one."""
    value = fields.get("question_id")
    if type(value) is int:
        return value
    if value is None or isinstance(value, str):
        return text_from(value, "question_id", record) or None
    # Data frames turn whole numbers into floats, or into integers of their own.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    raise record.refusal(f"question_id is {shown(value)}", "Use a whole number or text.")


def db_id_from(fields: Fields, record: Record) -> str:
    """The database's name, or empty text. It becomes part of a path, so it may not be one."""
    db_id = text_from(fields.get("db_id"), "db_id", record)
    if _PATH_SIGNS.search(db_id) or len(db_id.encode()) > 240:
        mend = "Give the database's name only; its folder goes in --databases."
        raise record.refusal(f"db_id {shown(db_id)} is not a plain name", mend)
    return db_id


def prediction_from(fields: Fields, record: Record) -> Answer | None:
    """The predicted SQL as written, or else the predicted result."""
    given = fields.get("predicted_sql")
    sql = sql_prediction(script_of(given) if isinstance(given, list | tuple) and all(map(is_text, given)) else given)
    if sql is None and "predicted_result" in fields:
        return table_from(fields["predicted_result"], "predicted_result", record)
    return sql


def sql_prediction(value: object) -> str | None:
    """Anything but text is the submitter's failure to predict, not a fault in the file."""
    return str(value) if is_text(value) and not is_absent(value) else None


def golds_from(fields: Fields, record: Record) -> tuple[Answer, ...]:
    """The gold queries under the first of their names that is present, then the gold results."""
    golds: list[Answer] = []
    for name in GOLD_SQL_FIELDS:
        if name in fields:
            # A list holds several golds, and a list within it the statements of one.
            golds += [
                script_of([text_from(sql, name, record) for sql in each])
                if isinstance(each, list)
                else text_from(each, name, record)
                for each in list_from(fields[name])
            ]
            break
    if "gold_result" in fields:
        golds += [table_from(table, "gold_result", record) for table in list_from(fields["gold_result"])]
    return tuple(golds)


def _context_from(fields: Fields, record: Record) -> Context:
    if "dialogue" not in fields and "documents" not in fields and "setup_sql" not in fields:
        return _NO_CONTEXT
    documents = tuple(text_from(text, "a document", record) for text in list_from(fields.get("documents")))
    setup = tuple(text_from(sql, "setup_sql", record) for sql in list_from(fields.get("setup_sql")))
    return Context(dialogue_from(fields.get("dialogue"), record), documents, setup)


def _writes(fields: Fields, record: Record) -> bool:
    word = str(fields.get("writes", False)).strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise record.refusal(f"writes is {shown(fields['writes'])}", "Write true or false.")
    return word in ("true", "1")
