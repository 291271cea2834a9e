"""Checks a record's fields, and builds a case from them. Labels are read apart, and never enter a case."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeAlias

from rose.cases import Answer, Case, Context, QuestionId, Table, script_of, utc_moment
from rose.formats.field_values import dialogue_from, is_absent, is_text, list_from, table_from, text_from
from rose.formats.records import GOLD_SQL_FIELDS, Record, case_field, keys_of, letters
from rose.phrases import encodable, listed, shown

Fields: TypeAlias = Mapping[str, Any]

_NO_CONTEXT = Context()
_PATH_SIGNS = re.compile(r"[/\\:\x00-\x1f]|\.\.|^\.$")

_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "correct", "pass"), 1),
    **dict.fromkeys(("0", "0.0", "false", "no", "incorrect", "fail"), 0),
}


class Submitted(NamedTuple):
    """The part of a case that comes from the system under test. The rest is the dataset's."""

    prediction: Answer | None = None
    response: str | None = None
    error: str | None = None
    predicted_result: Table | None = None

    @classmethod
    def read(cls, fields: Fields, record: Record) -> Self:
        """The prediction is the SQL as written, or else the result."""
        sql, response, error = sql_from(fields), fields.get("response"), fields.get("predicted_error")
        rows = (
            table_from(fields["predicted_result"], "predicted_result", record) if "predicted_result" in fields else None
        )
        return cls(rows, response, error) if sql is None else cls(sql, response, error, rows)

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls(case.prediction, case.response, case.error, case.predicted_result)

    def to(self, question: Case) -> Case:
        return question if self.of(question) == self else replace(question, **self._asdict())


# A system that gives no SQL may be declining. One that has no record for a question is not.
NO_RECORD = Submitted(error="is missing")


def case_from_record(record: Record, position: int = 0) -> Case:
    """The case in a record. ``position``, counted from 0, is its id if it has none."""
    fields = case_fields(record)
    question_id = question_id_from(fields, record)
    db_id, question = db_id_from(fields, record), text_from(fields.get("question"), "question", record)
    if not db_id or not question:
        lacking = "db_id" if question else "question"
        raise record.refusal(
            f"{lacking} is missing (the fields are {listed(record.fields)})",
            f"Add it, name its column with {field_flag(lacking, record)} or, if this file holds only predictions, "
            "pass the questions with --dataset.",
        )
    difficulty = fields.get("difficulty")
    if isinstance(difficulty, int):  # some datasets grade by number
        difficulty = str(difficulty)
    submitted = Submitted.read(fields, record)
    return Case(
        question_id=position if question_id is None else question_id,
        db_id=db_id,
        question=question,
        golds=golds_from(fields, record),
        evidence=text_from(fields.get("evidence"), "evidence", record),
        difficulty=text_from(difficulty, "difficulty", record) or None,
        context=_context_from(fields, record),
        writes=_writes(fields, record),
        answerable=fields.get("answerable"),
        now=fields.get("now"),
        prediction=submitted.prediction,
        response=submitted.response,
        error=submitted.error,
        predicted_result=submitted.predicted_result,
    )


def case_fields(record: Record) -> Fields:
    """The fields that belong to a case and hold something, under their usual names."""
    fields: dict[str, Any] = {}
    for key, value in record.fields.items():
        name = case_field(key)
        if name is None or is_absent(value) or (key == "sql" and _means_something_else(key, value)):
            continue
        if name in _COMMON_WORDS and (value := _COMMON_WORDS[name][0](value)) is None:
            continue
        if name in fields and fields[name] != value:
            raise record.refusal(f"{name} is given twice, with different values", "Keep one of them.")
        fields[name] = value
    return fields


def other_fields(record: Record) -> dict[str, Any]:
    """The fields that are no part of a question or its golds, and that a dataset gives back as they came."""
    return {
        key: value
        for key, value in record.fields.items()
        if case_field(key) in (None, "response", "predicted_error") or _means_something_else(key, value)
    }


# What people call the columns of the fields that a file cannot do without.
_USUAL_TITLES = {
    "db_id": re.compile(r"(db|database)(name|id)?"),
    "question": re.compile(r"(user|nl)?(question(text)?|prompt|input|utterance|query)|nl|text"),
    "predicted_sql": re.compile(
        r"(?!gold|expect|ref|correct|tru|ground|target|user|nl).*(sql|query)|pred.*|output|generated"
    ),
    "label": re.compile(r".*(label|verdict|correct)"),
}


def likely_columns(name: str, record: Record) -> list[str]:
    """The unread columns whose titles suggest this field."""
    return [
        key for key in other_fields(record) if name in _USUAL_TITLES and _USUAL_TITLES[name].fullmatch(letters(key))
    ]


def field_flag(name: str, record: Record) -> str:
    """The flag that would supply a missing field. A guess at its column is only ever suggested."""
    return "--field " + shlex.quote(f"{name}={next(iter(likely_columns(name, record)), 'COLUMN')}")


def _yes_or_no(value: object) -> bool | None:
    mark = _WORDS.get(str(value).strip().lower())
    return None if mark is None else bool(mark)


def _words(value: object) -> str | None:
    return encodable(value).strip() if isinstance(value, str) else None


# Unix time since 2001, in seconds or their thousandths, millionths or billionths. Some would pass for a compact date.
_UNIX_TIME = re.compile(r"([1-9]\d{9})(?:\d{3}){0,3}(?:\.\d+)?", re.ASCII)


def _moment(value: object) -> datetime | None:
    if isinstance(value, str):
        value = value.strip().removesuffix(" UTC")
    if isinstance(value, str | int | float) and (unix := _UNIX_TIME.fullmatch(str(value))):
        value = datetime.fromtimestamp(int(unix[1]), UTC)
    try:
        return utc_moment(value) if isinstance(value, str | date) else None
    except (ValueError, OverflowError):
        return None


# Files use these names for other things too, such as a provider's whole reply. So a value that cannot be read is
# passed over with a warning, and not refused. Each has its reader, and what the reader takes.
_COMMON_WORDS: dict[str, tuple[Callable[[Any], object], str]] = {
    "answerable": (_yes_or_no, "true or false"),
    "response": (_words, "text"),
    "predicted_error": (_words, "text"),
    "now": (_moment, "a date such as 2025-06-30 or 2025-06-30T14:00:00"),
}


def _means_something_else(key: object, value: object) -> bool:
    if (name := case_field(key)) in _COMMON_WORDS:
        return _COMMON_WORDS[name][0](value) is None
    return key == "sql" and isinstance(value, Mapping)  # Spider's parse tree. Its gold is under "query"


def check_readable(record: Record, name: str) -> None:
    """For a field whose column the user has named, and which can therefore mean nothing else."""
    value = record.fields.get(name)
    if not is_absent(value) and name in _COMMON_WORDS and _means_something_else(name, value):
        raise record.refusal(f"{name} is {shown(value)}", f"Write it as {_COMMON_WORDS[name][1]}.")


def unread_fields(records: Sequence[Record], *names: str) -> list[str]:
    """A warning for each of these fields that holds something which is not read."""
    places: dict[str, list[str]] = {}
    for key in keys_of(records):
        for record in records if (name := case_field(key)) in names else ():
            if not is_absent(value := record.fields.get(key)) and _means_something_else(key, value):
                places.setdefault(str(name), []).append(record.place)
    return [
        f"{records[0].source}: {name} is ignored where it is not {_COMMON_WORDS[name][1]}: {listed(where, 3)}"
        for name, where in places.items()
    ]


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


def sql_from(fields: Fields) -> str | None:
    given = fields.get("predicted_sql")
    return sql_prediction(script_of(given) if isinstance(given, list | tuple) and all(map(is_text, given)) else given)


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


def ignored_golds(records: Sequence[Record], cases: Sequence[Case]) -> list[str]:
    """Warns where a record's gold fields disagree. One may hold just the first of the golds that another lists."""
    present = keys_of(records)
    keys = [key for name in GOLD_SQL_FIELDS for key in present if case_field(key) == name]
    ids: dict[tuple[str, str], list[QuestionId]] = {}
    for record, case in zip(records, cases, strict=True) if len(keys) > 1 else ():
        given = [
            (key, [str(gold).strip().rstrip(";").split() for gold in list_from(value)])
            for key in keys
            if not is_absent(value := record.fields.get(key)) and not _means_something_else(key, value)
        ]
        for (used, golds), (key, others) in product(given[:1], given[1:]):
            if others != golds[: len(others)]:
                ids.setdefault((used, key), []).append(case.question_id)
    return [
        f"{records[0].source}: {used} and {key} hold different golds, so {used} is used and {key} is ignored: "
        f"question_id {listed(each)}. Make them agree, or remove one."
        for (used, key), each in ids.items()
    ]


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


def marks_of(records: list[Record], field: str, *, required: bool) -> dict[str, int | None]:
    """Reads a label or a recorded score, 0 or 1, from this field of each record. The keys are the ids as text."""
    marks: dict[str, int | None] = {}
    for position, record in enumerate(records):
        values = [value for key, value in record.fields.items() if str(key).strip().lower() == field]
        if not values or (required and is_absent(values[0])):
            problem = f"{field} is missing (the fields are {listed(record.fields)})"
            flag = f", or name its column with {field_flag(field, record)}" if field in _USUAL_TITLES else ""
            raise record.refusal(problem, f"Give each record a {field} of 1 or 0{flag}.")
        mark = _WORDS.get(str(values[0]).strip().lower())
        if mark is None and not is_absent(values[0]):
            raise record.refusal(f"{field} is {shown(values[0])}", "Write 1 or 0, or true or false.")
        key = record_id(record, position)
        if marks.setdefault(key, mark) != mark:
            raise record.refusal(f"question_id {shown(key)} has two different {field}s", "Keep one of them.")
    return marks


def record_id(record: Record, position: int) -> str:
    question_id = question_id_from(case_fields(record), record)
    return str(position if question_id is None else question_id)
