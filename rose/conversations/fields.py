"""Reads typed fields from a conversation benchmark's records, and names the record when one is wrong."""

import sys
from collections.abc import Iterable, Mapping

from rose.cases import script_of
from rose.formats.field_values import list_from, text_from
from rose.formats.fields import db_id_from
from rose.formats.records import Record
from rose.phrases import listed, shown


def text(record: Record, *names: str) -> str:
    """The first of these fields that holds text."""
    return next(filter(None, (text_from(record.fields.get(name), name, record) for name in names)), "")


def required(record: Record, *names: str) -> str:
    if value := text(record, *names):
        return value
    raise record.refusal(f"{names[0]} is missing (the fields are {listed(record.fields)})", "Add it.")


def database(record: Record, *names: str) -> str:
    return db_id_from({"db_id": required(record, *names)}, record)


def number(record: Record, name: str) -> float | None:
    value = record.fields.get(name)
    if value is None:
        return None
    if not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:  # NaN fails this too
        raise record.refusal(f"{name} must be a number, not {shown(value)}", "Write it as one.")
    return float(value)


def whole_numbers(record: Record, name: str) -> tuple[int, ...]:
    values = list_from(record.fields.get(name))
    if any(type(value) is not int for value in values):
        raise record.refusal(f"{name} must hold whole numbers, not {shown(record.fields[name])}", "Give the ids.")
    return tuple(values)


def child(record: Record, name: str) -> Record:
    """A nested object, which is empty if absent."""
    return _nested(record, name, record.fields.get(name) or {})


def children(record: Record, name: str) -> list[Record]:
    values = list_from(record.fields.get(name))
    return [_nested(record, f"{name} {position}", value) for position, value in enumerate(values, 1)]


def statements(record: Record, name: str) -> tuple[str, ...]:
    return tuple(text_from(sql, name, record) for sql in list_from(record.fields.get(name)))


def script(record: Record, name: str) -> str:
    """A field's statements as one text."""
    *earlier, last = statements(record, name) or ("",)
    return script_of([*(sql.removesuffix(";") for sql in earlier), last])


def by_instance(tasks: Iterable[Record]) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for record in tasks:
        name = required(record, "instance_id", "task_id")
        if found.setdefault(name, record).fields != record.fields:
            raise record.refusal(f"{shown(name)} occurs twice, with different contents", "Keep one of them.")
    return found


def _nested(record: Record, name: str, value: object) -> Record:
    if not isinstance(value, Mapping):
        raise record.refusal(f"{name} must be an object, not {shown(value)}", "Give the file as it was written.")
    return Record(record.source, f"{record.place}, {name}", value)
