"""Where a run's databases come from: a folder, or a URL."""

import re
import threading
from contextlib import suppress
from os import PathLike
from pathlib import Path, PurePath
from typing import Self

from rose.errors import InputError
from rose.execution.database import Database, DatabaseChanged, DatabaseUnavailable
from rose.execution.pool import Pool
from rose.execution.servers import ServerDatabase, read_url
from rose.execution.sqlite import SqliteDatabase

SUFFIXES = (".sqlite", ".sqlite3", ".db")
_THUMBNAILS = ("thumbs.db", "ehthumbs.db", "ehthumbs_vista.db")  # which Windows leaves in folders
_SYSTEM_FOLDERS = ("__macosx", "$recycle.bin", "system volume information")


def is_litter(path: PurePath) -> bool:
    """Whether a system or a program left this behind, as `Thumbs.db` and `.svn/wc.db` are. The path is relative."""
    hidden = (part.startswith((".", "~$")) or part.lower() in _SYSTEM_FOLDERS for part in path.parts)
    return path.name.lower() in _THUMBNAILS or any(hidden)


def _plain_id(name: str) -> str:
    """A name that a case's `db_id` can hold."""
    return re.sub(r"[\\:\x00-\x1f]|\.\.", "_", name) or "files"


class DatabaseFolder:
    """Holds ``<db>/<db>.sqlite`` with BIRD's descriptions beside it, or flat ``<db>.sqlite``."""

    def __init__(self, folder: Path, pool: Pool | None = None) -> None:
        if not folder.is_dir():
            mend = "Give the folder that holds <db>/<db>.sqlite or <db>.sqlite."
            raise InputError("is not a folder" if folder.exists() else "no such folder", source=folder, mend=mend)
        self.folder, self.place = folder, str(folder)
        self.pool = pool or Pool()
        self._opened: dict[Path, SqliteDatabase] = {}
        self._opening: dict[Path, threading.Lock] = {}

    def open(self, db_id: str) -> Database:
        """Opens the database again only if it has changed."""
        path = self._find(db_id)
        with self._opening.setdefault(path, threading.Lock()):  # or each waiting request would read the whole file
            if (known := self._opened.get(path)) and known.path == path.resolve():
                with suppress(DatabaseChanged):
                    known.check_files()
                    return known
            descriptions = self.folder / db_id / "database_description"
            self._opened[path] = SqliteDatabase(path, descriptions if descriptions.is_dir() else None, self.pool)
            return self._opened[path]

    def names(self) -> list[str]:
        files = [path for pattern in ("*", "*/*") for path in self.folder.glob(pattern) if path.suffix in SUFFIXES]
        files = [path for path in files if not is_litter(path.relative_to(self.folder))]
        return sorted({path.stem for path in files if path.parent in (self.folder, self.folder / path.stem)})

    def _find(self, db_id: str) -> Path:
        if Path(db_id).name == db_id and db_id != ".." and db_id.isprintable() and len(db_id.encode()) < 200:
            for parent in (self.folder / db_id, self.folder):
                for suffix in SUFFIXES:
                    if (path := parent / f"{db_id}{suffix}").is_file():
                        return path
        raise DatabaseUnavailable(f"The database folder has no {db_id}/{db_id}.sqlite or {db_id}.sqlite.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()


class DatabaseServer:
    """A URL that names a database serves every ``db_id``. One that names none serves the database of each id."""

    def __init__(self, url: str, *, allow_privileged: bool) -> None:
        self._url, self._allow_privileged, self.pool = read_url(url, "--databases"), allow_privileged, Pool()
        self.place = self._url.set(query={}).render_as_string(hide_password=True)

    def open(self, db_id: str) -> Database:
        """Opens the database afresh each time, since its data may have changed."""
        return ServerDatabase(self._url, db_id, self.pool, allow_privileged=self._allow_privileged)

    def names(self) -> list[str]:
        """The id of the database that the URL names, if it names one. The server is not asked for others."""
        named = PurePath(self._url.database or "")
        return [_plain_id(named.stem if named.suffix in (".duckdb", *SUFFIXES) else named.name)] if named.name else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()


def open_source(place: str | PathLike[str], *, allow_privileged: bool = False) -> DatabaseFolder | DatabaseServer:
    if isinstance(place, str) and "://" in place:
        return DatabaseServer(place, allow_privileged=allow_privileged)
    return DatabaseFolder(Path(place))
