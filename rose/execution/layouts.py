"""Which CSV and Parquet files in a folder make up which tables."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath
from typing import Literal

from rose.engines.duckdb_tables import first_rows, is_parquet
from rose.execution.database import DatabaseUnavailable
from rose.formats.records import case_field, find_header

TABLE_SUFFIX = re.compile(r"\.(?:(?:snappy\.|gz\.|zstd\.)?parquet|[ct]sv(?:\.gz)?)$", re.IGNORECASE)
_THUMBNAILS = ("thumbs.db", "ehthumbs.db", "ehthumbs_vista.db")  # which Windows leaves in folders
_SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "system volume information")
_DESCRIPTIONS = ("database_description", "DDL.csv")  # BIRD's and Spider 2.0's, of a database that is elsewhere
_WRITTEN_PART = re.compile(r"(?:part[-_.]|data_)\d.*|(?:[^/]+=[^/]*/)+.*")  # as Spark, Arrow and DuckDB name them
_SERIAL = re.compile(r"[0-9a-f-]*\d[0-9a-f-]*")
_ANSWER_FIELDS = {"gold_sql", "gold_result", "predicted_sql", "predicted_result"}
_QUERY = re.compile(
    r"(?:[\s(]|```\w*|--[^\n]*\n|/\*.*?\*/)*+(?:select\b.*\bfrom\b|with\b.*\bas\s*\(|(?-i:(?:SELECT|FROM)\s))",
    re.IGNORECASE | re.DOTALL,
)
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 16, 20
_Golds = Literal["cases", "queries"]


def is_litter(path: PurePath) -> bool:
    """Whether a system or a program left this behind, as `Thumbs.db` and `.svn/wc.db` are. The path is relative."""
    hidden = (part.startswith((".", "~$")) or part.lower() in _SYSTEM_FOLDERS for part in path.parts)
    return path.name.lower() in _THUMBNAILS or any(hidden)


@dataclass
class Layout:
    """The tables of one database."""

    root: Path
    tables: dict[str, list[Path]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the names that look like tables, with the reason
    has_loose_files: bool = False  # some table is a file in the folder itself
    others: list[str] = field(default_factory=list)  # subfolders that hold several tables

    def add(self, entry: Path, files: list[Path]) -> None:
        name = table_name(entry)
        if twin := next((known for known in self.tables if known.lower() == name.lower()), None):
            first = self.tables[twin][0].relative_to(self.root).parts[0]
            raise DatabaseUnavailable(f"{first} and {entry.name} would both be the table {name}. Keep one of them.")
        self.tables[name] = files


def table_name(path: Path) -> str:
    return TABLE_SUFFIX.sub("", path.name)


def layout_of(place: Path) -> Layout:
    """Each file is a table, and so is each subfolder of parts. The place may itself be one file, or one of parts."""
    if place.is_file():
        return _layout(place.parent, [place])
    if is_written_in_parts(place):
        return Layout(place.parent, {table_name(place): list(_files_under(place))}, has_loose_files=True)
    return _layout(place, entries_in(place))


def has_tables(folder: Path) -> bool:
    return any(not _golds_in(file) for file in _files_under(folder))


def is_open_folder(path: Path) -> bool:
    """One such as `lost+found` is passed over."""
    return path.is_dir() and os.access(path, os.R_OK | os.X_OK)


def entries_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not is_litter(PurePath(path.name)))
    except OSError as error:
        raise DatabaseUnavailable(f"The folder {folder.name} cannot be read: {error.strerror}.") from error


def is_written_in_parts(folder: Path) -> bool:
    """Whether a program wrote one table to this folder, so that it cannot be meant as a database."""
    names = [f"{entry.name}/" if entry.is_dir() else entry.name for entry in _table_entries(folder)]
    return bool(names) and all(map(_WRITTEN_PART.fullmatch, names))


def _layout(root: Path, entries: Sequence[Path]) -> Layout:
    layout = Layout(root)
    for entry in entries:
        files = (
            list(_files_under(entry)) if is_open_folder(entry) else [entry] if TABLE_SUFFIX.search(entry.name) else []
        )
        if not files:
            continue
        in_parts = entry.is_dir() and is_written_in_parts(entry)
        # Parts are told by their header alone, which gives a log of queries a way to be a table.
        if _golds_in(files[0]) == "cases" if in_parts else all(map(_golds_in, files)):
            layout.left_out[table_name(entry)] = f"{entry.name} holds questions or SQL, so it is not a table."
        elif in_parts:
            layout.add(entry, files)
        elif not entry.is_dir():
            layout.add(entry, files)
            layout.has_loose_files = True
        elif _are_alike(entry, files) and not any(map(_golds_in, files)):
            layout.add(entry, files)
        else:
            layout.others.append(entry.name)
            layout.left_out[entry.name] = (
                f"The folder {entry.name} is not read, since its files are not named as the parts of one table."
            )
    return layout


def _table_entries(folder: Path) -> list[Path]:
    """Folders such as `_temporary` are a writer's own."""
    if any(os.path.lexists(folder / name) for name in _DESCRIPTIONS):
        return []
    entries = entries_in(folder)
    return [e for e in entries if (not re.fullmatch("_[^=]*", e.name) if e.is_dir() else TABLE_SUFFIX.search(e.name))]


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.name in _DESCRIPTIONS or (real := folder.resolve()) in above:
        return
    for entry in _table_entries(folder):
        yield from _files_under(entry, (*above, real)) if entry.is_dir() else [entry]


def _are_alike(folder: Path, files: Sequence[Path]) -> bool:
    """Whether the names differ only in numbers and dates, as `2024-01.csv` and `2024-02.csv` do."""
    stems = {TABLE_SUFFIX.sub("", file.relative_to(folder).as_posix()).lower() for file in files}
    shapes = {_SERIAL.sub("#", stem) for stem in stems}
    return len(shapes) == 1 and (shapes != stems or stems <= {"data", table_name(folder).lower()})


def _golds_in(path: Path) -> _Golds | None:
    """What a file holds if it may have golds, which a prediction must not read. Its columns may have any names."""
    try:
        stat = path.stat()
        return _sampled(path, stat.st_size, stat.st_ctime_ns)
    except (OSError, EOFError, zlib.error, csv.Error):
        return None  # loading it will tell what is wrong


@lru_cache(maxsize=4096)
def _sampled(path: Path, *version: int) -> _Golds | None:
    names, *rows = first_rows(path, _SAMPLE_ROWS) if is_parquet(path) else _first_lines(path)
    fields = set(map(case_field, names))
    queries = sum(any(_QUERY.match(str(cell)[:2000].lstrip("[\"'")) for cell in row) for row in rows)
    if fields & _ANSWER_FIELDS or ("question" in fields and (queries or "db_id" in fields)):
        return "cases"
    return "queries" if 2 * queries >= len(rows) > 0 else None


def _first_lines(path: Path) -> list[Sequence[object]]:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        text = io.TextIOWrapper(io.BytesIO(file.read(_SAMPLE_BYTES)), "utf-8-sig", "replace").read()
    header = find_header(text)
    rows = filter(any, csv.reader(io.StringIO(text.split("\n", header.lines_above)[-1]), delimiter=header.delimiter))
    return [*islice(rows, 1 + _SAMPLE_ROWS)] or [[]]
