"""Opens the store, brings its format up to date, and hands out transactions."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self, TypeVar, cast
from weakref import WeakSet

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError

from rose.errors import StoreError

REVISION = "0007"
_MIGRATION_LOCK = 0x524F5345
_BUSY_SECONDS = 60
_KEYS_PER_QUERY = 900
_T = TypeVar("_T")


def utc_now() -> datetime:
    """The current time in the store's form: UTC, with no time zone attached."""
    return datetime.now(UTC).replace(tzinfo=None)


def utc_today() -> datetime:
    return utc_now().replace(hour=0, minute=0, second=0, microsecond=0)


def from_stored(kind: type[_T], data: object) -> _T:
    """Rebuilds a dataclass from the JSON that `dataclasses.asdict` made of it."""
    return cast(_T, _adapter(cast(type, kind)).validate_python(data))


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter  # slow to import, and scoring does not need it

    return TypeAdapter(kind)


@cache
def _insert_new(dialect: str, table: sa.Table) -> Any:
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()


def home() -> Path:
    return Path(os.environ.get("ROSE_HOME") or "~/.rose").expanduser()


def open_engine(url: str | None = None) -> sa.Engine:
    """The store's database as it is, whatever its format."""
    try:
        return _engine(url or os.environ.get("ROSE_STORE_URL"))
    except ImportError as error:
        raise StoreError("A PostgreSQL store needs its driver. Install ROSE's `postgres` extra.") from error
    except ArgumentError as error:
        raise StoreError("ROSE_STORE_URL is not a URL such as postgresql://user@host/rose.") from error
    except OSError as error:
        raise StoreError(f"Cannot create the store: {error}. Set ROSE_HOME to a writable folder.") from error


def format_of(connection: sa.Connection) -> str | None:
    """None for a database that holds no store."""
    versioned = sa.inspect(connection).has_table("alembic_version")
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else None
    if found and found > REVISION:
        raise StoreError(f"The store has format {found}, from a newer ROSE. Upgrade ROSE to open it.")
    return found


def upgrade(connection: sa.Connection, revision: str = REVISION) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "rose.store:migrations")
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    command.upgrade(settings, revision)


class Store:
    """The store at `url`, else at ROSE_STORE_URL, else the SQLite file in ROSE_HOME."""

    def __init__(self, url: str | None = None) -> None:
        self.engine = open_engine(url)
        self.place = self.engine.url.render_as_string(hide_password=True).partition("?")[0].removeprefix("sqlite:///")
        self._migrate()
        _stores.add(self)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise StoreError(f"The store at {self.place} cannot be used: {error.orig}{_mend(error)}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.reading() as connection, connection.begin():
            if self.engine.name == "sqlite":
                # Waits for the write lock now; asking for it after a read would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def insert_new(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Rows whose key is taken are left as they are, so a write can be repeated."""
        if rows:
            connection.execute(_insert_new(self.engine.name, table), rows)

    def rows_among(self, query: sa.Select[Any], column: sa.Column[Any], keys: Sequence[object]) -> Iterator[Any]:
        """The query's rows whose column is one of the keys, however many keys there are."""
        distinct = list(dict.fromkeys(keys))
        with self.reading() as connection:
            for start in range(0, len(distinct), _KEYS_PER_QUERY):
                yield from connection.execute(query.where(column.in_(distinct[start : start + _KEYS_PER_QUERY])))

    def _migrate(self) -> None:
        with self.reading() as connection:
            found = format_of(connection)
        if found != REVISION:
            with self.writing() as connection:
                upgrade(connection)

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_stores: WeakSet[Store] = WeakSet()


def _before_fork() -> None:
    """A fork that inherits a connection to SQLite believes that it holds its parent's locks, and takes none."""
    for store in list(_stores):
        store.close()  # it connects again when it is next used


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)


def _mend(error: DatabaseError) -> str:
    if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return ". Make room on its disk, then give the same command again to resume."
    return ""


def _engine(url: str | None) -> sa.Engine:
    if url:
        address = sa.make_url(url)
    else:
        home().mkdir(parents=True, exist_ok=True)
        address = sa.URL.create("sqlite", database=str(home() / "store.sqlite"))
    if address.get_backend_name() in ("postgres", "postgresql"):
        address = address.set(drivername="postgresql+psycopg")
        return sa.create_engine(address, pool_pre_ping=True, hide_parameters=True)
    if address.get_backend_name() != "sqlite":
        raise StoreError("ROSE_STORE_URL must name a PostgreSQL or SQLite database.")
    options = {"timeout": _BUSY_SECONDS, "isolation_level": None}
    engine = sa.create_engine(address, connect_args=options, hide_parameters=True, max_overflow=-1)
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # When two processes create the file at once, this pragma fails without waiting.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
