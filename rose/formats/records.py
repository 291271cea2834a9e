"""Reads a file as records, each of which knows where it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from rose.errors import InputError
from rose.formats.delimited import find_header, parse_rows
from rose.formats.json_text import parse_json_values, refuse_conflicting_keys
from rose.formats.names import case_field
from rose.formats.text import read_text, split_lines
from rose.phrases import listed, shown


@dataclass(frozen=True, slots=True)
class Record:
    """One object or row. JSON keys are as written; CSV headers are in lower case with underscores."""

    source: str
    place: str
    fields: Mapping[str, Any]

    def refusal(self, problem: str, mend: str) -> InputError:
        """An error that names this record."""
        return InputError(problem, source=self.source, record=self.place, mend=mend)


@dataclass(frozen=True, slots=True)
class Lines:
    """A file with one query a line, blank lines included."""

    source: str
    lines: list[str]


@dataclass(frozen=True, slots=True)
class Keyed:
    """An object whose keys are not field names, as in BIRD's prediction files."""

    source: str
    values: Mapping[Any, Any]


@dataclass(frozen=True, slots=True)
class Items:
    """A list of values, each with its place in the source, such as "line 4"."""

    source: str
    items: list[tuple[str, Any]]


Content: TypeAlias = Lines | Keyed | Items


def read_records(path: Path, holder: str | None = None) -> list[Record]:
    """The records of a JSON, JSON Lines, CSV or TSV file, or those under its key `holder`. There is at least one."""
    content = read_content(path)
    if isinstance(content, Keyed) and holder in content.values:
        content = content_of(content.values[holder], content.source)
    return records_of(content)


def read_objects(source: Path | Content) -> list[Record]:
    """Like `read_records`, but any single JSON object counts as a record, even if it has none of a case's fields."""
    content = read_content(source) if isinstance(source, Path) else source
    return _objects(Items(content.source, [("record 1", content.values)]) if isinstance(content, Keyed) else content)


def read_content(path: Path) -> Content:
    """What a file holds. The text decides where the extension does not."""
    text, source, suffix = read_text(path), str(path), path.suffix.lower()
    is_table = suffix in (".csv", ".tsv")
    if not is_table and text.lstrip().startswith(("[", "{")):
        return _json_content(text, source)
    header = find_header(text)
    if suffix in (".json", ".jsonl", ".ndjson") and header.case_fields < 2:
        return _json_content(text, source)
    # A lone name further down may be a line of a query, or a database's name.
    if is_table or header.case_fields > 1 or (header.case_fields and not header.lines_above):
        return Items(source, [(f"line {line}", row) for line, row in parse_rows(text, header, source)])
    return Lines(source, split_lines(text))


def content_of(value: object, source: str) -> Content:
    """What a parsed JSON document, or data given from Python, holds."""
    if isinstance(value, Mapping):
        holder = next((key for key in value if str(key).strip().lower() == "cases"), None)
        if holder is None:
            is_record = any(map(case_field, value))
            return Items(source, [("record 1", value)]) if is_record else Keyed(source, value)
        refuse_conflicting_keys(value, source, None)
        value = value[holder]
    # A data frame is iterable too, but over its column names.
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping) or hasattr(value, "columns"):
        problem = f"expected a list of records, not {shown(value)}"
        raise InputError(problem, source=source, mend="Give a list with one object for each case.")
    return Items(source, [(f"record {number}", item) for number, item in enumerate(value, 1)])


def records_of(content: Content) -> list[Record]:
    """The records in some content, which must hold records and nothing else."""
    return list(map(_identified, _objects(content)))


def _identified(record: Record) -> Record:
    """A bare `id` stands for `question_id`. Ignoring it would pair records by position, and wrongly."""
    given = next((record.fields[key] for key in ("id", "ID", "Id") if key in record.fields), None)
    if not isinstance(given, int | str) or any(case_field(key) == "question_id" for key in record.fields):
        return record
    return replace(record, fields={**record.fields, "question_id": given})


def _objects(content: Content) -> list[Record]:
    source = content.source
    if isinstance(content, Lines):
        mend = "Give JSON, JSON Lines, or CSV with a header row."
        raise InputError("the file holds lines of text, not records", source=source, mend=mend)
    if isinstance(content, Keyed) and content.values:
        problem = f"expected a list of records, not an object with the keys {listed(content.values, 5)}"
        raise InputError(problem, source=source, mend='Give the list itself, or put it under "cases".')
    if isinstance(content, Keyed) or not content.items:
        raise InputError("there are no records", source=source, mend="Give at least one.")
    records = []
    for place, item in content.items:
        if not isinstance(item, Mapping):
            problem = f"expected an object with named fields, not {shown(item)}"
            raise InputError(problem, source=source, record=place, mend="Give one object for each case.")
        refuse_conflicting_keys(item, source, place)
        records.append(Record(source, place, item))
    return records


def _json_content(text: str, source: str) -> Content:
    values = parse_json_values(text, source)
    if len(values) == 1:
        return content_of(values[0][1], source)
    return Items(source, [(f"line {line}", value) for line, value in values])
