"""Copies a live store to one file, and back. The file is SQLite whatever the store is, so it restores to either."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError, NoSuchTableError

from rose.errors import InputError, StoreError
from rose.store.store import Store, format_of, open_engine, upgrade
from rose.store.tables import metadata

_VERSION = "alembic_version"
_ROWS, _BLOBS = 1000, 8  # copied at a time


def back_up(path: Path, *, replace: bool = False) -> dict[str, int]:
    """Writes one snapshot while the store's users go on, and returns each table's number of rows.

    The store is not migrated, so a backup can be taken before an upgrade.
    """
    engine = open_engine()
    if engine.name == "sqlite" and not Path(own := engine.url.database or "").is_file():
        raise InputError("there is no store here", source=own, mend="Check ROSE_HOME and ROSE_STORE_URL.")
    _check_apart(path, engine)
    if path.exists() and not (replace and path.is_file()):
        raise InputError("exists already", source=path, mend="Name another file, or add --replace.")
    try:
        # A failure leaves nothing that could be taken for a backup.
        with tempfile.TemporaryDirectory(prefix=".rose-backup-", dir=path.parent) as scratch:
            (draft := Path(scratch, "backup")).touch(0o600)
            with _snapshot(engine) as source, _file(draft, "rw").begin() as target:
                if not (revision := format_of(source)):
                    raise InputError("the database holds no store", mend="Check ROSE_HOME and ROSE_STORE_URL.")
                rows = _copy(source, target, revision)
            if not replace:
                path.touch(0o600, exist_ok=False)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", source=path) from error
    except DBAPIError as error:
        raise StoreError(f"The backup failed: {error.orig}") from error
    return rows


def restore(path: Path, store: Store, *, replace: bool = False) -> dict[str, int]:
    """Fills the store from a backup of this or an earlier format. If that fails, the store is as it was."""
    if not os.access(path, os.R_OK) or not path.is_file():
        raise InputError("is not a file that can be read", source=path)
    _check_apart(path, store.engine)
    with _reading_backup(path) as (source, revision), store.writing() as target:
        is_used = any(target.scalar(sa.select(sa.exists().select_from(each))) for each in metadata.tables.values())
        if is_used and not replace:
            mend = "Restore into a new ROSE_HOME or an empty database. Or stop the service, and add --replace."
            raise InputError("this store is not empty", source=store.place, mend=mend)
        metadata.drop_all(target)
        sa.Table(_VERSION, sa.MetaData()).drop(target)
        rows = _copy(source, target, revision)
        upgrade(target)
    return rows


def _check_apart(path: Path, engine: sa.Engine) -> None:
    if str(path.resolve()) in (f"{Path(engine.url.database or '').resolve()}{end}" for end in ("", "-wal", "-shm")):
        raise InputError("is the store itself", source=path, mend="Name another file.")


@contextmanager
def _reading_backup(path: Path) -> Iterator[tuple[sa.Connection, str]]:
    damaged = InputError("is damaged, or is not a backup", source=path, mend="Give a file that `rose backup` wrote.")
    try:
        with _snapshot(_file(path, "ro")) as backup:
            if backup.scalar(sa.text("PRAGMA integrity_check(1)")) != "ok" or not (revision := format_of(backup)):
                raise damaged
            yield backup, revision
    except (DBAPIError, NoSuchTableError, CommandError) as error:  # the store's own failures are StoreError
        raise damaged from error


def _file(path: Path, mode: str) -> sa.Engine:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=sa.NullPool)


@contextmanager
def _snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Every query on the connection sees the store as the first one did."""
    try:
        with engine.connect() as connection:
            is_sqlite = engine.name == "sqlite"
            connection.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection
    finally:
        engine.dispose()


def _copy(source: sa.Connection, target: sa.Connection, revision: str) -> dict[str, int]:
    """Makes the tables of that format, and fills them."""
    others = {_VERSION, *sa.inspect(target).get_table_names()}
    upgrade(target, revision)
    names = [name for name in sa.inspect(target).get_table_names() if name not in others]
    return {name: _copy_table(source, target, name) for name in sorted(names)}


def _copy_table(source: sa.Connection, target: sa.Connection, name: str) -> int:
    old, new = (sa.Table(name, sa.MetaData(), autoload_with=each) for each in (source, target))
    # JSON travels as text, which keeps its null apart from SQL's.
    texts = [column.name for column in new.c if isinstance(column.type, sa.JSON)]
    read = sa.select(*(sa.cast(each, sa.Text).label(each.name) if each.name in texts else each for each in old.c))
    write = sa.table(name, *(sa.column(each.name, None if each.name in texts else each.type) for each in new.c))
    at_once = _BLOBS if any(isinstance(column.type, sa.LargeBinary) for column in new.c) else _ROWS
    count = 0
    for rows in source.execute(read.execution_options(yield_per=at_once)).mappings().partitions():
        target.execute(write.insert(), [dict(row) for row in rows])
        count += len(rows)
    if target.dialect.name == "postgresql" and (serial := new.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(name, serial.name)
        target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
    return count
