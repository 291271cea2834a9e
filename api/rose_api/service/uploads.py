"""Unpacks an uploaded database or ZIP archive, and checks it. No name in it is used as a path unchecked."""

import lzma
import posixpath
import re
import shutil
import sqlite3
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from rose.errors import InputError
from rose.execution.database import DatabaseChanged
from rose.execution.duckdb_files import files_named_in
from rose.execution.layouts import TABLE_SUFFIX, is_litter, layout_of
from rose.execution.pool import Pool
from rose.execution.sources import SUFFIXES
from rose.execution.sqlite_logs import JOURNAL, LOG, find_damage, merge_log, refuse_half_written
from rose.phrases import shorten, shown
from rose_api.service.errors import TooLarge

DB_ID = r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,99}$"
_DESCRIPTION = re.compile(r"[^/\\:.\x00-\x1f][^/\\:\x00-\x1f]{0,60}\.csv", re.IGNORECASE)
_TABLE = re.compile(r"[^/\\:.\x00-\x1f][^/\\:\x00-\x1f]{0,60}\.(?:[ct]sv|parquet)", re.IGNORECASE)
_MOST_ENTRIES = 20_000
KINDS = "Upload a SQLite, DuckDB, CSV or Parquet file, or a ZIP archive."
Entries = dict[PurePosixPath, zipfile.ZipInfo]


def unpack(file: IO[bytes], name: str, db_id: str | None, folder: Path, most_bytes: int, pool: Pool) -> list[str]:
    """Lays the upload out with a folder for each database, and returns their ids."""
    found = _lay_out(file, PurePosixPath(name.replace("\\", "/")), db_id, folder, most_bytes)
    for each in found:
        if (path := folder / each / f"{each}.sqlite").exists():
            _make_whole(path)
        elif (path := path.with_suffix(".duckdb")).exists():
            if named := files_named_in(path, pool):  # they would be the server's own files
                mend = "Make tables of those views, or upload the files that they read."
                raise InputError(f"its views read other files, such as {shown(named[0])}", source="file", mend=mend)
        elif left_out := layout_of(folder / each).left_out:
            raise InputError(min(left_out.values()).rstrip("."), source="file", mend="Upload questions as a dataset.")
    return found


def _make_whole(path: Path) -> None:
    """Leaves one file that holds every committed row, so that no worker has to merge a log."""
    try:
        refuse_half_written(path)
    except DatabaseChanged as error:
        raise InputError(str(error).rstrip("."), source="file", mend="Then pack it again.") from None
    Path(f"{path}{JOURNAL}").unlink(missing_ok=True)
    try:
        if Path(f"{path}{LOG}").exists():
            merge_log(path)
        damage = find_damage(path)
    except sqlite3.Error as error:
        damage = str(error)
    if damage:
        mend = "Nothing was replaced. Upload a whole copy, such as sqlite3's .backup makes."
        raise InputError(f"{path.name} is damaged, or is not SQLite ({shorten(damage, 200)})", source="file", mend=mend)


def _lay_out(file: IO[bytes], name: PurePosixPath, db_id: str | None, folder: Path, most_bytes: int) -> list[str]:
    if not (start := file.read(12)):  # SQLite would take it for a database with no tables
        raise InputError("is empty", source="file", mend=KINDS)
    file.seek(0)
    is_table = TABLE_SUFFIX.search(name.name)
    if is_table or not start.startswith(b"PK"):
        table, db_id = is_table and _table_file(name), _checked(db_id or name.stem, "db_id")
        _copy(file, folder / db_id / (table or db_id + (".duckdb" if start[8:] == b"DUCK" else ".sqlite")))
        return [db_id]
    try:
        with zipfile.ZipFile(file) as archive:
            paths = _paths(archive)
            if any(path.suffix in SUFFIXES for path in paths):
                if db_id:
                    problem = "an archive's databases are named by their files"
                    raise InputError(problem, source="db_id", mend="Leave it out.")
                found, entries = _sqlite_files(paths)
            else:
                tables, db_id = _table_files(paths), _checked(db_id or name.stem, "db_id")
                found, entries = [db_id], {f"{db_id}/{table}": entry for table, entry in tables.items()}
            # zipfile never gives more than an entry's declared size.
            if sum(entry.file_size for entry in entries.values()) > most_bytes:
                raise TooLarge(f"The archive unpacks to more than the limit of {most_bytes:,} bytes.")
            for path, entry in entries.items():
                with archive.open(entry) as content:
                    _copy(content, folder / path)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, ValueError, OSError) as error:
        raise InputError(f"the archive cannot be unpacked ({type(error).__name__})", source="file") from error
    return found


def _paths(archive: zipfile.ZipFile) -> Entries:
    if len(archive.infolist()) > _MOST_ENTRIES:
        raise TooLarge(f"The archive has more than {_MOST_ENTRIES:,} entries.")
    paths = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
    if any(path.is_absolute() or ".." in path.parts for path in paths):
        raise InputError("an entry of the archive leads out of its folder", source="file", mend="Pack it again.")
    # The folder that was packed may itself be a hidden one.
    tables = sorted((path for path in paths if TABLE_SUFFIX.search(path.name)), key=lambda path: len(path.parts))
    data = [path for path in paths if path.suffix in SUFFIXES] or tables[:1]
    top = posixpath.commonpath([str(path.parent) for path in data] or [""])
    return {
        path: entry
        for path, entry in paths.items()
        if not entry.is_dir() and not is_litter(path.relative_to(top) if path.is_relative_to(top) else path)
    }


def _table_files(paths: Entries) -> dict[str, zipfile.ZipInfo]:
    tables = [path for path in paths if TABLE_SUFFIX.search(path.name)]
    folders = {path.parent for path in tables}
    if len(folders) != 1 or folders.pop().name == "database_description" or any(p.suffix == ".duckdb" for p in paths):
        mend = "Pack <db>/<db>.sqlite, or one folder of CSV or Parquet files. Upload a DuckDB file by itself."
        raise InputError("the archive holds no .sqlite file", source="file", mend=mend)
    return {_table_file(path): paths[path] for path in tables}


def _table_file(path: PurePosixPath) -> str:
    """A compressed one is refused, since nothing would bound its size."""
    if not _TABLE.fullmatch(path.name):
        mend = "Give it a short, plain name that ends in .csv, .tsv or .parquet."
        raise InputError(f"{shown(path.name)} cannot be a table's file", source="file", mend=mend)
    return path.name


def _sqlite_files(paths: Entries) -> tuple[list[str], dict[str, zipfile.ZipInfo]]:
    databases: dict[str, PurePosixPath] = {}
    for path in paths:
        if path.suffix in SUFFIXES and databases.setdefault(_checked(path.stem, "file"), path) != path:
            raise InputError(f"the archive holds {path.stem} twice", source="file", mend="Keep one of them.")
    entries = {
        f"{db_id}/{db_id}.sqlite{suffix}": part
        for db_id, path in databases.items()
        for suffix in ("", LOG, JOURNAL)
        if (part := paths.get(path.with_name(path.name + suffix)))
    }
    for path, entry in paths.items():
        db_id = path.parent.parent.name
        if db_id in databases and path.parent.name == "database_description" and _DESCRIPTION.fullmatch(path.name):
            entries[f"{db_id}/database_description/{path.name}"] = entry
    return list(databases), entries


def _checked(db_id: str, field: str) -> str:
    if not re.fullmatch(DB_ID, db_id):
        mend = "Use letters, digits, _ and -."
        raise InputError(f"{db_id[:100]!r} cannot be a database's id", source=field, mend=mend)
    return db_id


def _copy(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
