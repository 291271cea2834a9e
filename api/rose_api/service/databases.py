"""The service's databases: uploaded ones, which any process gets from the store by digest, and a folder."""

import gc
import math
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa

from rose.digests import digest, file_digest
from rose.errors import InputError
from rose.execution.database import Database, DatabaseChanged, DatabaseUnavailable
from rose.execution.pool import Pool
from rose.execution.servers import read_url
from rose.execution.sources import DatabaseFolder, is_current, open_url
from rose.runs.plan import Pins
from rose.runs.run import Opened
from rose.runs.runner import open_databases
from rose.sql.schema import Relation
from rose.store.locks import lock_out_removal
from rose.store.store import Store, home, utc_now
from rose.store.tables import blobs, uploads
from rose_api.service.errors import Conflict
from rose_api.service.uploads import KINDS, unpack

URL_PREFIX = "ROSE_DB_"  # of the variables that hold URLs; a connection is listed under one, in place of a digest
_PART_BYTES = 4 << 20
_COPIES = "databases"  # the folder in ROSE_HOME


@dataclass(frozen=True, slots=True)
class Outline:
    """What someone who writes queries for a database needs to know of it."""

    warnings: list[str]
    dialect: str = ""  # empty if it cannot be opened, and then the warning says why
    tables: list[Relation] = field(default_factory=list)
    table_count: int = 0


class ServiceDatabases:
    """An upload hides a database of the same id in the folder. A run keeps the ones it started with."""

    def __init__(self, store: Store, folder: Path | None, *, allow_privileged: bool = False) -> None:
        self._allow_privileged = allow_privileged
        self._connected: dict[str, Database] = {}
        self._store, self._pool = store, Pool()
        self._folder = DatabaseFolder(folder, self._pool) if folder else None
        self._unpacked: dict[str, DatabaseFolder] = {}
        self._unpacking = threading.Lock()

    def add(self, file: IO[bytes], name: str, db_id: str | None, most_bytes: int) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory(prefix="rose-upload-") as scratch:
            try:
                found = unpack(file, name, db_id, Path(scratch), most_bytes, self._pool)
                for each in found:
                    DatabaseFolder(Path(scratch), self._pool).open(each)
            except DatabaseUnavailable as error:
                problem = str(error).replace(f"{scratch}{os.sep}", "").rstrip(".")
                raise InputError(problem, source="file", mend=KINDS) from error
            for each in found:
                self._keep(each, Path(scratch, each))
        _drop_private_copies()
        return [entry for entry in self.listing() if entry["db_id"] in found]

    def connect(self, db_id: str, variable: str) -> dict[str, Any]:
        """Offers the database whose URL each process has in this environment variable. The URL is never stored."""
        try:
            self._open(db_id, variable)
        except DatabaseUnavailable as error:
            raise InputError(str(error).rstrip("."), source="url_variable") from error
        with self._store.writing() as connection:
            connection.execute(
                uploads.insert().values(db_id=db_id, digest=variable, files={}, size=0, created=utc_now())
            )
        return next(entry for entry in self.listing() if entry["db_id"] == db_id)

    def _keep(self, db_id: str, folder: Path) -> None:
        paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        files = {name: file_digest(path) for name, path in paths.items()}
        for name, path in paths.items():
            with path.open("rb") as file:
                for part, content in enumerate(iter(partial(file.read, _PART_BYTES), b"")):
                    with self._store.writing() as connection:  # short ones, so that runs go on meanwhile
                        row = {"digest": files[name], "part": part, "content": content}
                        self._store.insert_new(connection, blobs, [row])
        size = sum(path.stat().st_size for path in paths.values())
        row = {"db_id": db_id, "digest": upload_digest(db_id, files), "files": files, "size": size}
        parts = {files[name]: math.ceil(path.stat().st_size / _PART_BYTES) for name, path in paths.items()}
        with self._store.writing() as connection:
            lock_out_removal(connection)
            # Until now nothing referred to the parts, so they were not safe from a removal or from pruning.
            kept = sa.select(sa.func.count()).where(blobs.c.digest.in_(parts))
            if connection.scalar(kept) != sum(parts.values()):
                raise Conflict("The store was being cleared of unused files just then. Upload the file again.")
            if connection.scalar(_newest(db_id)) != row["digest"]:
                connection.execute(uploads.insert().values(**row, created=utc_now()))

    def in_folder(self) -> list[str]:
        return self._folder.names() if self._folder else []

    def listing(self) -> list[dict[str, Any]]:
        entries = {name: {"db_id": name, "source": "folder"} for name in self.in_folder()}
        query = sa.select(uploads.c.db_id, uploads.c.digest, uploads.c.size, uploads.c.created).order_by(uploads.c.id)
        with self._store.reading() as connection:
            for row in connection.execute(query):
                connected = {"db_id": row.db_id, "source": "connection", "created": row.created}
                entries[row.db_id] = (
                    connected if row.digest.startswith(URL_PREFIX) else {"source": "upload", **row._mapping}
                )
        return [entries[name] for name in sorted(entries)]

    def outline(self, db_id: str, most_tables: int) -> Outline:
        try:
            database = self._open(db_id, self._latest(db_id))
            names = database.schema.names
            tables = database.schema.described(names[:most_tables])
        except (DatabaseUnavailable, InputError) as error:
            return Outline([str(error)])
        return Outline(database.warnings, database.dialect.title, tables, len(names))

    def pin(self, names: Iterable[str]) -> tuple[Opened, Pins]:
        """The newest databases, and what another process needs to find the very same ones."""
        latest = {db_id: self._latest(db_id) for db_id in names}
        opened, pins = open_databases(lambda db_id: self._open(db_id, latest[db_id]), latest)
        return opened, {db_id: pin | {"upload": latest[db_id]} for db_id, pin in pins.items()}

    def none_found(self, absent: Opened) -> InputError:
        problem = f"the service has none of the databases that the cases need, such as {min(absent)!r}"
        return InputError(problem, source="db_id", mend="See GET /v1/databases.")

    def open_pinned(self, db_id: str, pins: Pins) -> Database | DatabaseUnavailable:
        if db_id not in pins:
            return _absent(db_id)
        pin = pins[db_id]
        try:
            database = self._still_connected(db_id, pin["digest"]) or self._open(db_id, pin["upload"])
        except DatabaseUnavailable as error:
            return error
        except InputError as error:
            return DatabaseUnavailable(str(error))
        if database.engine != pin["engine"]:
            return DatabaseUnavailable(f"A worker's engine for {db_id} is not the one the run began with.")
        if database.digest != pin["digest"] and not database.live:  # a server in use changes all the time
            problem = f"The database {db_id} changed during the run, or a worker has another copy of it"
            return DatabaseChanged(f"{problem}, so cases on it are unscored. Start a new run.")
        return database

    def _still_connected(self, db_id: str, pinned: str) -> Database | None:
        """Opening a connection reads its catalog, so that is not done for every chunk."""
        database = self._connected.get(db_id)
        return database if database and database.digest == pinned and is_current(database) else None

    def _open(self, db_id: str, upload: str) -> Database:
        if upload.startswith(URL_PREFIX):
            if not os.environ.get(upload):
                raise DatabaseUnavailable(f"{upload} is not set in the environment.")
            url = read_url(os.environ[upload], upload)
            self._connected[db_id] = open_url(url, db_id, self._pool, allow_privileged=self._allow_privileged)
            return self._connected[db_id]
        folder = self._unpacked.get(upload) if upload else self._folder
        if upload and not (folder and folder.folder.exists()):
            folder = self._fetch(db_id, upload)
        if folder is None:
            raise _absent(db_id)
        database = folder.open(db_id)
        # Callers see these, and have no use for the server's paths.
        database.warnings[:] = [text.removeprefix(f"{folder.folder}{os.sep}") for text in database.warnings]
        return database

    def _latest(self, db_id: str) -> str:
        """The digest of the newest upload, or empty text."""
        with self._store.reading() as connection:
            return connection.scalar(_newest(db_id)) or ""

    def sweep(self) -> None:
        """Deletes this machine's copies of the uploads that have been removed."""
        with self._store.reading() as connection:
            strays = stray_copies(connection)
        for copy in strays:
            shutil.rmtree(copy, ignore_errors=True)
        if gone := [upload for upload, each in list(self._unpacked.items()) if not each.folder.exists()]:
            for upload in gone:
                self._unpacked.pop(upload, None)
            _drop_private_copies()

    def _fetch(self, db_id: str, upload: str) -> DatabaseFolder:
        cache = home() / _COPIES
        with self._unpacking:
            if not (cache / upload).exists():
                try:
                    cache.mkdir(parents=True, exist_ok=True)
                    with tempfile.TemporaryDirectory(dir=cache) as scratch:
                        self._download(upload, Path(scratch, upload, db_id))
                        Path(scratch, upload).rename(cache / upload)
                except OSError as error:
                    if not (cache / upload).exists():  # or another process got there first
                        raise DatabaseUnavailable(f"{db_id} cannot be unpacked: {error.strerror}.") from error
            return self._unpacked.setdefault(upload, DatabaseFolder(cache / upload, self._pool))

    def _download(self, upload: str, folder: Path) -> None:
        with self._store.reading() as connection:
            files = connection.scalars(sa.select(uploads.c.files).where(uploads.c.digest == upload)).first()
            if files is None:
                raise DatabaseUnavailable(f"The upload of {folder.name} has been removed.")
            for name, expected in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                parts = connection.scalars(sa.select(blobs.c.part).where(blobs.c.digest == expected)).all()
                with (folder / name).open("wb") as file:
                    for part in sorted(parts):
                        query = sa.select(blobs.c.content).where(blobs.c.digest == expected, blobs.c.part == part)
                        file.write(connection.execute(query).scalar_one())
                if file_digest(folder / name) != expected:
                    raise DatabaseUnavailable(f"The stored copy of {name} is damaged.")

    def close(self) -> None:
        self._pool.close()


def upload_digest(db_id: str, files: Mapping[str, str]) -> str:
    """It names the database too, as a SQLite file's name already does."""
    return digest(files) if f"{db_id}.sqlite" in files else digest(db_id, files)


def stray_copies(connection: sa.Connection) -> list[Path]:
    """The unpacked copies on this machine of uploads that the store no longer has."""
    copies = list((home() / _COPIES).glob("?" * 64))  # first, since an upload is stored before it is unpacked
    kept = set(connection.scalars(sa.select(uploads.c.digest)))
    return [copy for copy in copies if copy.name not in kept]


def _drop_private_copies() -> None:
    """A database of CSV files has one in the temporary folder until its object is collected, which may take hours."""
    gc.collect()


def _newest(db_id: str) -> sa.Select[Any]:
    return sa.select(uploads.c.digest).where(uploads.c.db_id == db_id).order_by(uploads.c.id.desc()).limit(1)


def _absent(db_id: str) -> DatabaseUnavailable:
    return DatabaseUnavailable(f"The service has no database {db_id}.")
