"""Unpacks an uploaded SQLite file or ZIP archive. No name in it is ever used as a path."""

import lzma
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from rose.errors import InputError
from rose.execution.sources import SUFFIXES
from rose_api.service.errors import TooLarge

DB_ID = r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,99}$"
_DESCRIPTION = re.compile(r"[^/\\:.\x00-\x1f][^/\\:\x00-\x1f]{0,60}\.csv", re.IGNORECASE)
_MOST_ENTRIES = 20_000


def unpack(file: IO[bytes], name: str, db_id: str | None, folder: Path, most_bytes: int) -> list[str]:
    """Lays the upload out as <db>/<db>.sqlite with its descriptions, and returns the databases' ids."""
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
    databases: dict[str, PurePosixPath] = {}
    for path in paths:
        is_database = path.suffix in SUFFIXES and not path.name.startswith(".") and not paths[path].is_dir()
        if is_database and databases.setdefault(_checked(path.stem, "file"), path) != path:
            raise InputError(f"the archive holds {path.stem} twice", source="file", mend="Keep one of them.")
    if not databases:
        raise InputError("the archive holds no .sqlite file", source="file", mend="Pack <db>/<db>.sqlite.")
    entries = {f"{db_id}/{db_id}.sqlite": paths[path] for db_id, path in databases.items()}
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
