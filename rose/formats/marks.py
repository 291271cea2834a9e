"""Reads labels and recorded scores."""

from rose.formats.fields import case_fields, question_id_from
from rose.formats.records import Record
from rose.formats.values import is_absent
from rose.phrases import listed, shown

_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "correct", "pass"), 1),
    **dict.fromkeys(("0", "0.0", "false", "no", "incorrect", "fail"), 0),
}


def marks_of(records: list[Record], field: str, *, required: bool) -> dict[str, int | None]:
    """Reads a label or a recorded score, 0 or 1, from this field of each record. The keys are the ids as text."""
    marks: dict[str, int | None] = {}
    for position, record in enumerate(records):
        values = [value for key, value in record.fields.items() if str(key).strip().lower() == field]
        if not values or (required and is_absent(values[0])):
            problem = f"{field} is missing (the fields are {listed(record.fields)})"
            raise record.refusal(problem, f"Give each record a {field} of 1 or 0.")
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
