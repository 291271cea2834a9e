"""Where a run's databases come from: a folder, or a URL."""

import os
import re
import threading
import time
from contextlib import suppress
from os import PathLike
from pathlib import Path, PurePath
from typing import Self

import sqlalchemy as sa

from rose.engines.duckdb import DUCKDB
from rose.errors import InputError
from rose.execution.database import Database, DatabaseChanged, DatabaseUnavailable
from rose.execution.duckdb_files import DuckdbFile, FileTables, is_duckdb, url_of
from rose.execution.layouts import (
    TABLE_SUFFIX,
    Layout,
    entries_in,
    has_tables,
    is_litter,
    is_open_folder,
    is_written_in_parts,
    layout_of,
)
from rose.execution.pool import Pool
from rose.execution.servers import ServerDatabase, read_url
from rose.execution.sqlite import SqliteDatabase
from rose.phrases import listed

SUFFIXES = (".sqlite", ".sqlite3", ".db")
_DATABASE_SUFFIXES = (*SUFFIXES, ".duckdb")


def _id_of(path: PurePath) -> str:
    """The name of a database's file or folder, as a case's `db_id` can hold it."""
    path = PurePath(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name
    name = path.stem if path.suffix in _DATABASE_SUFFIXES else TABLE_SUFFIX.sub("", path.name)
    return re.sub(r"[\\:\x00-\x1f]|\.\.", "_", name) or "files"


def _has_database_file(folder: Path) -> bool:
    """CSV and Parquet files that lie beside one are its sources, or are about it."""
    return any(entry.suffix in _DATABASE_SUFFIXES for entry in entries_in(folder))


def _holds_tables(entry: Path) -> bool:
    return is_open_folder(entry) and not _has_database_file(entry) and has_tables(entry)


class DatabaseFolder:
    """Databases in files. The place is one database, which serves every ``db_id``, or has each under its id.

    One database is a file, or a folder of CSV and Parquet files. Under an id lies ``<db>.sqlite``, ``<db>.duckdb``,
    or a folder ``<db>`` with such a file or with tables.
    """

    def __init__(self, folder: Path, pool: Pool | None = None) -> None:
        is_known = folder.suffix in _DATABASE_SUFFIXES or TABLE_SUFFIX.search(folder.name)
        if not (folder.is_dir() or (is_known and folder.is_file())):
            problem = (
                "is not a folder or a database" if folder.exists() else f"no such {'file' if is_known else 'folder'}"
            )
            mend = "Give a .sqlite, .duckdb, .csv or .parquet file, or a folder that holds such files."
            raise InputError(problem, source=folder, mend=mend)
        self.folder, self.place = folder, str(folder)
        self.pool = pool or Pool()
        self._opened: dict[Path, tuple[Path | Layout, Database]] = {}
        self._opening: dict[Path, threading.Lock] = {}

    def open(self, db_id: str) -> Database:
        """Opens the database again only if it has changed."""
        path, layout = self._find(db_id)
        content = layout or path.resolve()
        with self._opening.setdefault(path, threading.Lock()):  # or each waiting request would read the whole file
            earlier, known = self._opened.get(path, (None, None))
            if known and earlier == content and is_current(known):
                return known
            self._opened[path] = content, self._open(path, layout)
            return self._opened[path][1]

    def _open(self, path: Path, layout: Layout | None) -> Database:
        if layout:
            return FileTables(layout, _id_of(path), self.pool)
        if is_duckdb(path):
            return DuckdbFile(url_of(path), path.stem, self.pool)
        descriptions = (path.parent if path == self.folder else self.folder / path.stem) / "database_description"
        return SqliteDatabase(path, descriptions if descriptions.is_dir() else None, self.pool)

    def names(self) -> list[str]:
        if self.folder.is_file():
            return [_id_of(self.folder)]
        with suppress(DatabaseUnavailable):  # opening it will say why
            if not self._as_one():
                entries = [] if _has_database_file(self.folder) else entries_in(self.folder)
                return sorted({*self._file_names(), *(entry.name for entry in entries if _holds_tables(entry))})
        return [_id_of(self.folder)]

    def _file_names(self) -> set[str]:
        paths = (path for pattern in ("*", "*/*") for path in self.folder.glob(pattern))
        files = [p for p in paths if p.suffix in _DATABASE_SUFFIXES and not is_litter(p.relative_to(self.folder))]
        return {path.stem for path in files if path.parent in (self.folder, self.folder / path.stem)}

    def _as_one(self) -> Layout | None:
        """The folder's tables, unless it holds databases."""
        if self._file_names():
            return None
        layout = layout_of(self.folder)
        return layout if layout.has_loose_files or (layout.tables and not layout.others) else None

    def _find(self, db_id: str) -> tuple[Path, Layout | None]:
        if self.folder.is_file():
            layout = layout_of(self.folder) if TABLE_SUFFIX.search(self.folder.name) else None
            if layout and not layout.tables:
                raise DatabaseUnavailable(*layout.left_out.values())
            return self.folder, layout
        is_plain = Path(db_id).name == db_id and db_id != ".." and db_id.isprintable() and 0 < len(db_id.encode()) < 200
        own = self.folder / db_id
        for parent in (own, self.folder) if is_plain else ():
            for suffix in _DATABASE_SUFFIXES:
                if (path := parent / f"{db_id}{suffix}").is_file():
                    return path, None
        whole = self._as_one()
        is_table = whole and db_id in whole.tables and (whole.has_loose_files or is_written_in_parts(own))
        if is_plain and not is_table and _holds_tables(own):
            return own, layout_of(own)
        if whole:
            return self.folder, whole
        held = f" It holds {listed(names, 5)}." if (names := self.names()) else ""
        raise DatabaseUnavailable(
            f"The database folder has no {db_id}/{db_id}.sqlite or {db_id}.sqlite, and no DuckDB, CSV or Parquet files "
            f"for {db_id}.{held}"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()


class DatabaseServer:
    """A URL that names a database serves every ``db_id``. One that names none serves the database of each id."""

    def __init__(self, url: str, *, allow_privileged: bool, keep_seconds: float = 0) -> None:
        self._url, self._allow_privileged, self.pool = read_url(url, "--databases"), allow_privileged, Pool()
        self.place = self._url.set(query={}).render_as_string(hide_password=True)
        self._keep_seconds = keep_seconds
        self._opened: dict[str, tuple[float, Database]] = {}
        self._opening: dict[str, threading.Lock] = {}

    def open(self, db_id: str) -> Database:
        """Opens a file again if it has changed. Nothing tells that of a server, so it is kept only for a time."""
        with self._opening.setdefault(db_id, threading.Lock()):
            since, known = self._opened.get(db_id, (0, None))
            if known and is_current(known) and not (known.live and time.monotonic() - since >= self._keep_seconds):
                return known
            database = open_url(self._url, db_id, self.pool, allow_privileged=self._allow_privileged)
            self._opened[db_id] = time.monotonic(), database
            return database

    def names(self) -> list[str]:
        """The id of the database that the URL names, if it names one. The server is not asked for others."""
        return [_id_of(PurePath(self._url.database))] if self._url.database else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()


def open_url(url: sa.URL, db_id: str, pool: Pool, *, allow_privileged: bool) -> Database:
    if url.get_backend_name() in DUCKDB.schemes:
        return DuckdbFile(url, db_id, pool)
    return ServerDatabase(url, db_id, pool, allow_privileged=allow_privileged)


def is_current(database: Database) -> bool:
    """Whether its files are still those that it was opened with."""
    try:
        database.check_files()
    except DatabaseChanged:
        return False
    return not isinstance(database, DuckdbFile) or database.is_whole()


def open_source(
    place: str | PathLike[str], *, allow_privileged: bool = False, keep_seconds: float = 0
) -> DatabaseFolder | DatabaseServer:
    if isinstance(place, str) and "://" in place:
        return DatabaseServer(place, allow_privileged=allow_privileged, keep_seconds=keep_seconds)
    return DatabaseFolder(Path(place))
