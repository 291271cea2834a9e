"""Reads a JSON, JSON Lines, CSV or TSV file as records, each of which knows where it came from.

CSV is read as spreadsheets save it: with any common delimiter, title lines and blank rows.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeAlias

from rose.errors import InputError
from rose.formats.text import parse_json_values, read_text, refuse_conflicting_keys, split_lines
from rose.phrases import listed, shown

PREDICTION_FIELDS = ("predicted_sql", "predicted_result")
GOLD_SQL_FIELDS = ("gold_sql", "sql", "query")
_FIELDS = (
    *("question_id", "db_id", "question", "evidence", "difficulty", "dialogue", "documents", "gold_result"),
    *("writes", "setup_sql", "answerable", "response", "now", "predicted_error"),
    *PREDICTION_FIELDS,
    *GOLD_SQL_FIELDS,
)
_BY_LETTERS = {name.replace("_", ""): name for name in _FIELDS}

_DELIMITERS = ",\t;|"
_TITLE_LINES = 20
_WORDS = re.compile(r"[^\W\d][\w ]*")
_QUERY = re.compile(r"\bSELECT\b|(?i:\bselect\s.*\bfrom\b|^\s*select\s.*,)")
_QUOTING = "Put text that holds a delimiter, quote or line break in double quotes, and double its quotes."
# As an integer is written, or a data frame writes one in a column with gaps. "007" stays text.
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0)?")


@lru_cache(maxsize=1024)
def case_field(key: object) -> str | None:
    """The field that a key or header names, whatever its letter case, padding and word breaks."""
    return _BY_LETTERS.get(re.sub(r"[\s_-]+", "", str(key)).lower())


@dataclass(frozen=True, slots=True)
class Header:
    """Where a table starts and how its cells are separated."""

    lines_above: int
    delimiter: str
    cells: list[str]

    @property
    def case_fields(self) -> int:
        """How many cells name a field of a case."""
        return sum(case_field(cell) is not None for cell in self.cells)


def find_header(text: str) -> Header:
    """The early line that names most case fields or, if none names any, has most cells of plain words."""
    lines = [line[:10_000] for line in text.split("\n", _TITLE_LINES)[:_TITLE_LINES]]
    # A query's columns may be named like fields, and no header comes after the first query.
    lines = list(takewhile(lambda line: not _QUERY.search(line), lines)) or [""]
    candidates = [
        Header(above, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for above, line in enumerate(lines)
        for delimiter in _DELIMITERS
    ]
    best = max(candidates, key=lambda header: header.case_fields)
    if best.case_fields:
        return best
    return max(candidates, key=lambda header: sum(bool(_WORDS.fullmatch(cell)) for cell in header.cells))


def parse_rows(text: str, header: Header, source: str) -> Iterator[tuple[int, dict[str, int | str]]]:
    """Each row's first line, and its cells by column name in lower case with underscores."""
    rows = _rows(text, header, source)
    line, titles = next(rows, (1, []))
    names = [case_field(title) or "_".join(title.lower().split()) for title in titles]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            problem = f"two columns are named {shown(name)}"
            raise InputError(problem, source=source, record=f"line {line}", mend="Remove or rename one.")
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    for line, cells in rows:
        # In a table of one column, a quoted empty cell is a value that holds a position.
        if cells == titles or not (any(cells) or len(cells) == len(names) == 1):
            continue
        if any(cells[width:]):
            problem = f"the row has more cells than the header's {width}"
            raise InputError(problem, source=source, record=f"line {line}", mend=_QUOTING)
        fields: dict[str, int | str] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        for name in ("question_id", "id"):
            if number := _INTEGER.fullmatch(str(fields.get(name))):
                fields[name] = int(number[1])
        yield line, fields


def _rows(text: str, header: Header, source: str) -> Iterator[tuple[int, list[str]]]:
    # An oversized query fails its own case later; it must not make the whole file unreadable.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    table = io.StringIO(text.split("\n", header.lines_above)[-1])
    reader = csv.reader(table, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.lines_above + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = header.lines_above + reader.line_num + 1
    except csv.Error as error:
        problem = f"the row's quotes do not pair up ({error})"
        raise InputError(problem, source=source, record=f"line {line}", mend=_QUOTING) from None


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
class TextLines:
    """A file with one query a line, blank lines included."""

    source: str
    lines: list[str]


@dataclass(frozen=True, slots=True)
class KeyedValues:
    """An object whose keys are not field names, as in BIRD's prediction files."""

    source: str
    values: Mapping[Any, Any]


@dataclass(frozen=True, slots=True)
class ItemList:
    """A list of values, each with its place in the source, such as "line 4"."""

    source: str
    items: list[tuple[str, Any]]


Content: TypeAlias = TextLines | KeyedValues | ItemList


def read_records(path: Path, holder: str | None = None) -> list[Record]:
    """The records of a JSON, JSON Lines, CSV or TSV file, or those under its key `holder`. There is at least one."""
    content = read_content(path)
    if isinstance(content, KeyedValues) and holder in content.values:
        content = content_of(content.values[holder], content.source)
    return records_of(content)


def read_objects(source: Path | Content) -> list[Record]:
    """Like `read_records`, but any single JSON object counts as a record, even if it has none of a case's fields."""
    content = read_content(source) if isinstance(source, Path) else source
    return _objects(
        ItemList(content.source, [("record 1", content.values)]) if isinstance(content, KeyedValues) else content
    )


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
        return ItemList(source, [(f"line {line}", row) for line, row in parse_rows(text, header, source)])
    return TextLines(source, split_lines(text))


def content_of(value: object, source: str) -> Content:
    """What a parsed JSON document, or data given from Python, holds."""
    if isinstance(value, Mapping):
        holder = next((key for key in value if str(key).strip().lower() == "cases"), None)
        if holder is None:
            is_record = any(map(case_field, value))
            return ItemList(source, [("record 1", value)]) if is_record else KeyedValues(source, value)
        refuse_conflicting_keys(value, source, None)
        value = value[holder]
    # A data frame is iterable too, but over its column names.
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping) or hasattr(value, "columns"):
        problem = f"expected a list of records, not {shown(value)}"
        raise InputError(problem, source=source, mend="Give a list with one object for each case.")
    return ItemList(source, [(f"record {number}", item) for number, item in enumerate(value, 1)])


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
    if isinstance(content, TextLines):
        mend = "Give JSON, JSON Lines, or CSV with a header row."
        raise InputError("the file holds lines of text, not records", source=source, mend=mend)
    if isinstance(content, KeyedValues) and content.values:
        problem = f"expected a list of records, not an object with the keys {listed(content.values, 5)}"
        raise InputError(problem, source=source, mend='Give the list itself, or put it under "cases".')
    if isinstance(content, KeyedValues) or not content.items:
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
    return ItemList(source, [(f"line {line}", value) for line, value in values])
