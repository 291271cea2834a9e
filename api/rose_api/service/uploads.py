"""Unpacks an uploaded SQLite file or ZIP archive, and checks it. No name in it is ever used as a path."""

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
from rose.execution.layouts import is_litter
from rose.execution.sources import SUFFIXES
from rose.execution.sqlite_logs import JOURNAL, LOG, find_damage, merge_log, refuse_half_written
from rose.phrases import shorten
from rose_api.service.errors import TooLarge

DB_ID = r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,99}$"
_DESCRIPTION = re.compile(r"[^/\\:.\x00-\x1f][^/\\:\x00-\x1f]{0,60}\.csv", re.IGNORECASE)
_MOST_ENTRIES = 20_000


def unpack(file: IO[bytes], name: str, db_id: str | None, folder: Path, most_bytes: int) -> list[str]:
    """Lays the upload out as a sound <db>/<db>.sqlite with its descriptions, and returns the databases' ids."""
    found = _lay_out(file, name, db_id, folder, most_bytes)
    for each in found:
        _make_whole(folder / each / f"{each}.sqlite")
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


def _lay_out(file: IO[bytes], name: str, db_id: str | None, folder: Path, most_bytes: int) -> list[str]:
    if not (start := file.read(2)):  # SQLite would take it for a database with no tables
        raise InputError("is empty", source="file", mend="Upload SQLite or ZIP.")
    file.seek(0)
    if start != b"PK":
        db_id = _checked(db_id or PurePosixPath(name).stem, "db_id")
        _copy(file, folder / db_id / f"{db_id}.sqlite")
        return [db_id]
    if db_id:
        raise InputError("an archive's databases are named by their files", source="db_id", mend="Leave it out.")
    try:
        with zipfile.ZipFile(file) as archive:
            found, entries = _wanted(archive)
            # zipfile never gives more than an entry's declared size.
            if sum(entry.file_size for entry in entries.values()) > most_bytes:
                raise TooLarge(f"The archive unpacks to more than the limit of {most_bytes:,} bytes.")
            for path, entry in entries.items():
                with archive.open(entry) as content:
                    _copy(content, folder / path)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, ValueError, OSError) as error:
        raise InputError(f"the archive cannot be unpacked ({type(error).__name__})", source="file") from error
    return found


def _wanted(archive: zipfile.ZipFile) -> tuple[list[str], dict[str, zipfile.ZipInfo]]:
    if len(archive.infolist()) > _MOST_ENTRIES:
        raise TooLarge(f"The archive has more than {_MOST_ENTRIES:,} entries.")
    paths = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
    if any(path.is_absolute() or ".." in path.parts for path in paths):
        raise InputError("an entry of the archive leads out of its folder", source="file", mend="Pack it again.")
    # The folder that was packed may itself be a hidden one.
    top = posixpath.commonpath([str(path.parent) for path in paths if path.suffix in SUFFIXES] or [""])
    paths = {
        path: entry
        for path, entry in paths.items()
        if not entry.is_dir() and not is_litter(path.relative_to(top) if path.is_relative_to(top) else path)
    }
    databases: dict[str, PurePosixPath] = {}
    for path in paths:
        if path.suffix in SUFFIXES and databases.setdefault(_checked(path.stem, "file"), path) != path:
            raise InputError(f"the archive holds {path.stem} twice", source="file", mend="Keep one of them.")
    if not databases:
        raise InputError("the archive holds no .sqlite file", source="file", mend="Pack <db>/<db>.sqlite.")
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
