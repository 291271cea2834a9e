"""Reads JSON, JSON Lines, CSV, TSV, a spreadsheet or Parquet as records, each of which knows where it came from.

CSV is read as spreadsheets save it: with any common delimiter, title lines and blank rows.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice, takewhile
from pathlib import Path, PurePath
from typing import Any, Literal, TypeAlias

from rose.errors import InputError
from rose.formats.binary_tables import PARQUET, SPREADSHEETS, Sheet, read_parquet, read_sheets
from rose.formats.text import (
    has_byte_order_mark,
    parse_json_values,
    read_text,
    refuse_conflicting_keys,
    split_lines,
    without_gzip,
)
from rose.phrases import listed, shown

PREDICTION_FIELDS = ("predicted_sql", "predicted_result")
GOLD_SQL_FIELDS = ("gold_sql", "sql", "query")
SUBMITTED_FIELDS = (*PREDICTION_FIELDS, "predicted_error", "response")
FIELDS = (
    *("question_id", "db_id", "question", "evidence", *GOLD_SQL_FIELDS, "gold_result", *SUBMITTED_FIELDS),
    *("difficulty", "dialogue", "documents", "writes", "setup_sql", "answerable", "now"),
)
_BY_LETTERS = {name.replace("_", ""): name for name in FIELDS}

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CSV_SUFFIXES = (".csv", ".tsv")
BINARY_SUFFIXES = (*SPREADSHEETS, PARQUET)

_DELIMITERS = ",\t;|"
_TITLE_LINES = 20
_IDS = ("question_id", "id")
_WORDS = re.compile(r"[^\W\d][\w ]*")
_QUERY = re.compile(r"\bSELECT\b|(?i:\bselect\s.*\bfrom\b|^\s*select\s.*,)")
_QUOTING = "Put text that holds a delimiter, quote or line break in double quotes, and double its quotes."
# As an integer is written, or a data frame writes one in a column with gaps. "007" stays text.
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0)?")


@lru_cache(maxsize=1024)
def letters(key: object) -> str:
    """A key or header without its letter case, padding and word breaks."""
    return re.sub(r"[\s_-]+", "", str(key)).lower()


@lru_cache(maxsize=1024)
def case_field(key: object) -> str | None:
    """The field that a key or header names."""
    return _BY_LETTERS.get(letters(key))


def whole_number(value: object) -> object:
    """The integer that a cell's text stands for, or else the value itself."""
    return int(number[1]) if isinstance(value, str) and (number := _INTEGER.fullmatch(value)) else value


@dataclass(frozen=True, slots=True)
class Header:
    """Where a table starts and how its cells are separated."""

    lines_above: int
    delimiter: str
    cells: list[str]
    columns: Collection[str]  # that the user has named

    @property
    def case_fields(self) -> int:
        """How many cells name a field of a case."""
        return sum(_is_known(cell, self.columns) for cell in self.cells)


def _is_known(key: object, columns: Collection[str]) -> bool:
    return bool(case_field(key)) or letters(key) in map(letters, columns)


def find_header(text: str, columns: Collection[str] = ()) -> Header:
    lines = [line[:10_000] for line in text.split("\n", _TITLE_LINES)[:_TITLE_LINES]]
    # A query's columns may be named like fields, and no header comes after the first query.
    lines = list(takewhile(lambda line: not _QUERY.search(line), lines)) or [""]
    return _likeliest(
        [
            Header(above, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), columns)
            for above, line in enumerate(lines)
            for delimiter in _DELIMITERS
        ]
    )


def _sheet_header(sheet: Sheet, columns: Collection[str]) -> Header:
    filled = islice(((above, cells) for above, cells in enumerate(sheet.rows) if any(cells)), _TITLE_LINES)
    return _likeliest([Header(above, "", cells, columns) for above, cells in filled])


def _likeliest(candidates: list[Header]) -> Header:
    """The first that names most case fields or, if none names any, has most cells of plain words."""
    best = max(candidates, key=lambda header: header.case_fields)
    if best.case_fields:
        return best
    return max(candidates, key=lambda header: sum(bool(_WORDS.fullmatch(cell)) for cell in header.cells))


def _table(rows: Iterator[tuple[str, list[str]]], source: str, file: "FileType") -> "ItemList":
    """Each row under the first, with its cells by column name in lower case with underscores."""
    place, titles = next(rows, ("", []))
    names = [case_field(title) or "_".join(title.lower().split()) for title in titles]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            problem = f"two columns are named {shown(name)}"
            raise InputError(problem, source=source, record=place, mend="Remove or rename one.")
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    items = []
    for place, cells in rows:
        # In a table of one column, a quoted empty cell is a value that holds a position.
        if cells == titles or not (any(cells) or len(cells) == len(names) == 1):
            continue
        if any(cells[width:]):
            problem = f"the row has more cells than the header's {width}"
            raise InputError(problem, source=source, record=place, mend=_QUOTING)
        pairs = ((name, cell) for name, cell in zip(names, cells, strict=False) if name)
        items.append((place, {name: whole_number(cell) if name in _IDS else cell for name, cell in pairs}))
    return ItemList(source, items, replace(file, titles=dict(zip(names, titles, strict=True))))


def _sheet_rows(path: Path, columns: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """The header and the rows of the one sheet that holds records."""
    sheets = [(sheet, _sheet_header(sheet, columns)) for sheet in read_sheets(path)]
    if not sheets:
        raise InputError("no visible sheet holds anything", source=path, mend="Check that it was saved.")
    # A sheet of notes may well have one cell that names a field.
    enough = min(2, max(header.case_fields for _, header in sheets))
    (sheet, header), *others = fitting = [each for each in sheets if each[1].case_fields >= enough]
    if others:
        problem = f"the records could be on any of the sheets {listed(sheet.name for sheet, _ in fitting)}"
        raise InputError(problem, source=path, mend="Hide the others, or save that sheet as a file of its own.")
    # A note beside the table has no header, and is no sign of a misplaced delimiter as it is in CSV.
    titled = [index for index, title in enumerate(header.cells) if title]
    for number, cells in enumerate(sheet.rows[header.lines_above :], header.lines_above + 1):
        yield f"row {number} of {shown(sheet.name)}", [cells[index] for index in titled]


def _rows(text: str, header: Header, source: str) -> Iterator[tuple[str, list[str]]]:
    # An oversized query fails its own case later; it must not make the whole file unreadable.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    table = io.StringIO(text.split("\n", header.lines_above)[-1])
    reader = csv.reader(table, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.lines_above + 1
    try:
        for cells in reader:
            yield f"line {line}", [cell.strip() for cell in cells]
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
class FileType:
    """How to write a file like the one that was read. A spreadsheet's like is CSV, and Parquet's JSON Lines."""

    kind: Literal["json", "jsonl", "csv"] = "json"
    holder: str | None = None  # the key under which a JSON object has the list
    delimiter: str = ","
    titles: dict[str, str] = field(default_factory=dict)  # a table's headers as written, by the names that they get
    marked: bool = False  # with a byte-order mark, by which a spreadsheet program knows UTF-8

    @property
    def suffix(self) -> str:
        return "tsv" if self.delimiter == "\t" else self.kind


@dataclass(frozen=True, slots=True)
class ItemList:
    """A list of values, each with its place in the source, such as "line 4"."""

    source: str
    items: list[tuple[str, Any]]
    file: FileType = field(default_factory=FileType, compare=False)


Content: TypeAlias = TextLines | KeyedValues | ItemList
_LINES = FileType("jsonl")


def read_records(path: Path, holder: str | None = None, columns: Collection[str] = ()) -> list[Record]:
    """The records of a file, or those under its key `holder`. There is at least one."""
    content = read_content(path, columns)
    if isinstance(content, KeyedValues) and holder in content.values:
        content = content_of(content.values[holder], content.source)
    return records_of(content)


def read_objects(source: Path | Content) -> list[Record]:
    """Like `read_records`, but any single JSON object counts as a record, even if it has none of a case's fields."""
    content = read_content(source) if isinstance(source, Path) else source
    return _objects(
        ItemList(content.source, [("record 1", content.values)]) if isinstance(content, KeyedValues) else content
    )


def suffix_of(path: PurePath) -> str:
    return without_gzip(path).suffix.lower()


def read_content(path: Path, columns: Collection[str] = ()) -> Content:
    """What a file holds. The text decides where the extension does not. `columns` help to find a table's header."""
    source, suffix = str(path), suffix_of(path)
    if suffix in SPREADSHEETS:
        return _table(_sheet_rows(path, columns), source, FileType("csv", marked=True))
    if suffix == PARQUET:
        rows = [(f"row {number}", row) for number, row in enumerate(read_parquet(path), 1)]
        return ItemList(source, rows, _LINES)
    text, is_table = read_text(path), suffix in CSV_SUFFIXES
    if not is_table and text.lstrip().startswith(("[", "{")):
        return _json_content(text, source, columns)
    header = find_header(text, columns)
    if suffix in JSON_SUFFIXES and header.case_fields < 2:
        return _json_content(text, source, columns)
    # A lone name further down may be a line of a query, or a database's name.
    if is_table or header.case_fields > 1 or (header.case_fields and not header.lines_above):
        file = FileType("csv", delimiter=header.delimiter, marked=has_byte_order_mark(path))
        return _table(_rows(text, header, source), source, file)
    return TextLines(source, split_lines(text))


def content_of(value: object, source: str, columns: Collection[str] = ()) -> Content:
    """What a parsed JSON document, or data given from Python, holds."""
    holder = None
    if isinstance(value, Mapping):
        holder = next((key for key in value if str(key).strip().lower() == "cases"), None)
        if holder is None:
            # ROSE's own reports have a `now` too.
            is_record = any(_is_known(key, columns) for key in value if key != "now")
            return ItemList(source, [("record 1", value)], _LINES) if is_record else KeyedValues(source, value)
        refuse_conflicting_keys(value, source, None)
        value = value[holder]
    # A data frame is iterable too, but over its column names.
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping) or hasattr(value, "columns"):
        problem = f"expected a list of records, not {shown(value)}"
        raise InputError(problem, source=source, mend="Give a list with one object for each case.")
    items = [(f"record {number}", item) for number, item in enumerate(value, 1)]
    return ItemList(source, items, FileType(holder=holder))


def records_of(content: Content) -> list[Record]:
    """The records in some content, which must hold records and nothing else."""
    return list(map(_identified, _objects(content)))


def keys_of(records: Iterable[Record]) -> list[str]:
    """Every key that any record has, in the order in which they come."""
    return list(dict.fromkeys(chain.from_iterable(record.fields for record in records)))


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


def _json_content(text: str, source: str, columns: Collection[str]) -> Content:
    values = parse_json_values(text, source)
    if len(values) == 1:
        return content_of(values[0][1], source, columns)
    return ItemList(source, [(f"line {line}", value) for line, value in values], _LINES)
