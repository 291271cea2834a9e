"""Makes a DuckDB file of CSV and Parquet files. A CSV file is parsed once, and a Parquet file is read where it lies."""

import csv
import glob
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from rose.engines.driver import Address, LazyLibrary, ServerFault
from rose.engines.duckdb import SETTINGS, quoted
from rose.phrases import counted, listed, shorten, shown

if TYPE_CHECKING:
    import duckdb
else:
    duckdb = LazyLibrary("duckdb")

_DELIMITERS, _SAMPLE_ROWS = ",;\t|", 2000
_COMMA_FRACTION = re.compile(r"-?\d+,(\d+)")
# A number or a date, however it is dressed. This goes into a string of SQL.
_NUMERAL = r"^\W*\d[\d\s\pZ.,'']*\pS?%?\)?\s*$|^\W*\d+[-/. ](\d+|\pL{3})[-/. ]\d+"
_CODE = r"^[0+]\d+$"


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def first_rows(parquet: Path, most: int) -> list[Sequence[object]]:
    """The column names, and then the rows as text. A file that cannot be read has neither."""
    try:
        with duckdb.connect(config=SETTINGS) as connection:
            source = f"read_parquet({_paths([parquet])}, hive_partitioning = false)"
            connection.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {source} LIMIT {most}")
            return [[column[0] for column in connection.description], *connection.fetchall()]
    except duckdb.Error:
        return [[]]


class _Shape(NamedTuple):
    """How a CSV file is written. DuckDB's own guess may skip rows, or take a ragged file for one column."""

    delimiter: str
    titles: int  # rows above the header
    header: list[str]
    decimal_mark: str


class _Unreadable(Exception):
    def __init__(self, path: Path, problem: str) -> None:
        self.path, self.problem = path, problem


class TableLoader:
    """Runs in a child process, as a driver does."""

    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        self._root, self._tables = Path(address["root"]), address["tables"]
        try:
            config = SETTINGS | {
                "memory_limit": f"{memory_mib // 2}MiB",
                "temp_directory": f"{address['database']}.tmp",
            }
            self._connection = duckdb.connect(address["database"], config=config)
        except duckdb.Error as error:
            raise ServerFault(_first_line(error)) from None

    def load(self) -> list[str]:
        """Returns warnings."""
        warnings: list[str] = []
        try:
            for name, paths in self._tables.items():
                files = list(map(Path, paths))
                # A writer leaves an empty part where it had no rows.
                warnings += self._add(name, [file for file in files if _size(file)] or files)
            self._connection.execute("CHECKPOINT")
        except _Unreadable as error:
            raise ServerFault(f"{self._named(error.path)} {error.problem}") from None
        except duckdb.Error as error:
            raise ServerFault(_first_line(error)) from None
        return warnings

    def _add(self, name: str, files: list[Path]) -> list[str]:
        if not _size(files[0]):
            raise _Unreadable(files[0], "is empty. Write it again, or remove it")
        if odd := [file for file in files if is_parquet(file) != is_parquet(files[0])]:
            raise _Unreadable(odd[0], f"is not of the same kind as {files[0].name}, in the same table")
        partitioned = any("=" in part for file in files for part in file.relative_to(self._root).parent.parts)
        source = f"{_paths(files)}, union_by_name = {len(files) > 1}, hive_partitioning = {partitioned}"
        try:
            if is_parquet(files[0]):
                self._connection.execute(f"CREATE VIEW {quoted(name)} AS FROM read_parquet({source})")
                return []
            return [f"{self._named(files[0])}: {doubt}" for doubt in self._copy(quoted(name), source, files)]
        except duckdb.Error as error:
            blamed = next((file for file in files if str(file) in str(error)), files[0])
            problem = _first_line(error).replace(str(blamed), blamed.name)
            raise _Unreadable(blamed, f"cannot be read ({shorten(problem, 300)})") from None

    def _copy(self, table: str, source: str, files: list[Path]) -> Iterator[str]:
        shapes = list(map(_shape_of, files))
        shape = max(shapes, key=lambda each: each.decimal_mark == ",")
        if odd := [file for file, each in zip(files, shapes, strict=True) if each[:3] != shapes[0][:3]]:
            raise _Unreadable(odd[0], f"does not have the header of {files[0].name}, in the same table")
        # Types are chosen from all the rows, or a late value would fail the load or be rounded.
        options = f"delim = '{shape.delimiter}', skip = {shape.titles}, decimal_separator = '{shape.decimal_mark}'"
        options += ", header = true, quote = '\"', escape = '\"', comment = '', sample_size = -1"
        run = self._connection.execute
        try:
            run(f"CREATE TABLE {table} AS FROM read_csv({source}, {options})")
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            for file in files:
                _check_rows(file)
            options += ", strict_mode = false"  # the rows are sound, but their line ends may be mixed
            run(f"CREATE TABLE {table} AS FROM read_csv({source}, {options})")
        types = {name: kind for name, kind, *_ in run(f"DESCRIBE {table}").fetchall()}
        # Spreadsheets save the empty rows and columns round a table.
        if len(shape.header) > 1:
            own = map(quoted, list(types)[: len(shape.header)])
            run(f"DELETE FROM {table} WHERE " + " AND ".join(f"{name} IS NULL" for name in own))
        for number, (title, name) in enumerate(zip(shape.header, list(types), strict=False)):
            if not title.strip() and not self._row(f"SELECT count({quoted(name)}) FROM {table}")[0]:
                run(f"ALTER TABLE {table} DROP {quoted(name)}")
                del types[name]
            elif not title.strip() and number:  # a data frame's index, in the first column, has no name
                raise _Unreadable(files[0], f"has no name for column {number + 1}. Start it with a full header")
        if numbers := [title for title in shape.header if re.fullmatch(r"[-\d.,: ]*\d", title)]:
            yield f"the first row is taken as the header, though it holds {listed(numbers, 3)}."
        if shape.header[1:] and all(title.startswith(" ") for title in shape.header[1:]):
            yield "a space follows each delimiter, and is read as part of the text."
        for name, kind in types.items():
            if kind == "VARCHAR":
                yield from self._doubt_about_text(table, name)
        if {"DATE", "TIMESTAMP"} & {*types.values()}:
            formats = self._row(
                f"SELECT DateFormat, TimestampFormat FROM sniff_csv({_paths(files[:1])[1:-1]}, {options})"
            )
            if guessed := [form for form in formats if form and not form.startswith("%Y")]:
                yield f"dates are read as {listed(guessed)}. If that is wrong, write them as 2025-06-30."

    def _doubt_about_text(self, table: str, name: str) -> Iterator[str]:
        column = quoted(name)
        plain = f"try_cast({column} AS DOUBLE) IS NOT NULL OR try_cast({column} AS DATE) IS NOT NULL"
        sample = f"(SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT {_SAMPLE_ROWS})"
        share, codes = self._row(
            f"SELECT avg(regexp_matches({column}, '{_NUMERAL}')::INT), bool_or(regexp_matches({column}, '{_CODE}')) "
            f"FROM {sample}"
        )
        if (share or 0) > 0.5 and not codes:
            (odd,) = self._row(f"SELECT coalesce(min({column}) FILTER (NOT ({plain})), min({column})) FROM {table}")
            yield f"the column {name} looks like numbers or dates, but is read as text, since it holds {shown(odd)}."

    def _row(self, sql: str) -> Sequence[Any]:
        return self._connection.execute(sql).fetchall()[0]

    def _named(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as error:
        raise _Unreadable(path, f"cannot be read ({error.strerror})") from None


def _paths(files: Sequence[Path]) -> str:
    """DuckDB takes a path for a pattern."""
    return "[" + ", ".join("'" + glob.escape(str(file)).replace("'", "''") + "'" for file in files) + "]"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _rows(path: Path, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row with its last line."""
    csv.field_size_limit(1 << 30)
    try:
        file: TextIO = (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig", newline=""
        )
        with file:
            reader = csv.reader(file, delimiter=delimiter, strict=strict)
            yield from ((reader.line_num, row) for row in reader)
    except UnicodeDecodeError:
        raise _Unreadable(path, "is not UTF-8. Save it as CSV UTF-8") from None
    except csv.Error:
        raise _Unreadable(path, f"has quotes that do not pair up, by line {reader.line_num}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise _Unreadable(path, f"cannot be read ({getattr(error, 'strerror', None) or error})") from None


def _shape_of(path: Path) -> _Shape:
    samples = {mark: [row for _, row in islice(_rows(path, mark), _SAMPLE_ROWS)] for mark in _DELIMITERS}

    def fit(mark: str) -> tuple[int, int]:
        """How many rows are as wide as the first that this mark divides, and how wide that is."""
        widths = [len(row) for row in samples[mark] if any(row)]
        header = next((width for width in widths[:20] if width > 1), 0)
        return Counter(widths)[header], header

    delimiter = max(_DELIMITERS, key=fit)
    rows = samples[delimiter]
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise _Unreadable(path, "is empty. Write it again, or remove it")
    # A title fills only its first cell. In a file of one column, so does the header.
    is_wide = 2 * sum(len(rows[number]) > 1 for number in filled) >= len(filled)
    titles = next((number for number in filled[:20] if is_wide and any(rows[number][1:])), filled[0])
    fractions = [found[1] for row in rows for cell in row if (found := _COMMA_FRACTION.fullmatch(cell))]
    # Spreadsheets part cells with semicolons where the comma is the decimal mark. Elsewhere 1,234 may be a thousand.
    commas = bool(fractions) if delimiter == ";" else delimiter != "," and any(len(each) != 3 for each in fractions)
    return _Shape(delimiter, titles, rows[titles], "," if commas else ".")


def _check_rows(path: Path) -> None:
    """DuckDB says only that it could not make a file out, so this finds the line."""
    shape = _shape_of(path)
    for line, row in islice(_rows(path, shape.delimiter, strict=True), shape.titles, None):
        if row and len(row) != len(shape.header):
            problem = f"has {counted(len(row), 'cell')} in line {line}, and {len(shape.header)} in its header"
            raise _Unreadable(path, f"{problem}. Mend that row, and put text that holds a delimiter in double quotes")
