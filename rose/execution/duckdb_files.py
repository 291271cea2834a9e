"""Databases that DuckDB reads from files: a file of its own, whose views may read others, or CSV and Parquet files."""

import glob
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rose.cases import Table
from rose.digests import digest
from rose.engines.driver import Address, Connection, Listed, TablePath
from rose.engines.duckdb import DUCKDB, DuckdbDriver, mentions, quoted
from rose.engines.duckdb_tables import TableLoader, is_parquet
from rose.execution.database import DatabaseUnavailable, Execution, Failure
from rose.execution.deadline import allowance
from rose.execution.files import DatabaseFiles, private_folder
from rose.execution.layouts import TABLE_SUFFIX, Layout
from rose.execution.pool import Pool
from rose.execution.servers import ServerDatabase
from rose.limits import Limits
from rose.sql.schema import Relation

_LOADING = Limits(timeout_seconds=4 * 3600)
_QUOTED = re.compile(r"'(?:[^']|'')*'|\"(?:[^\"]|\"\")*\"")
_OWN_FAULTS = ("Parser", "Binder", "Catalog", "Conversion", "Out of Range")  # errors that no damaged file causes
_NO_TABLE = re.compile(r"Table with name (.*) does not exist")


def is_duckdb(path: Path) -> bool:
    """Its files are often named .db, as SQLite's are."""
    with suppress(OSError), path.open("rb") as file:
        return path.suffix == ".duckdb" or file.read(12)[8:] == b"DUCK"
    return path.suffix == ".duckdb"


def url_of(path: Path) -> sa.URL:
    return sa.URL.create(DUCKDB.schemes[0], database=str(path.absolute()))


class _Reaching(ServerDatabase):
    """A DuckDB file whose queries may read certain other files, and no more.

    Args:
        sources: The files that hold its rows. They are signed and watched.
        readable: The files and patterns that queries may read, and the folder where relative ones start.
        views: Those that may read such files.
    """

    def __init__(
        self,
        url: sa.URL,
        db_id: str,
        pool: Pool,
        sources: Mapping[str, Sequence[DatabaseFiles]],
        readable: tuple[list[str], str],
        views: Sequence[TablePath],
    ) -> None:
        self._sources, self._unread = sources, list(views) if readable[0] else []
        stamps = digest([file.stamps for files in sources.values() for file in files])
        super().__init__(url, db_id, pool, address={"readable": (*readable, stamps)} if readable[0] else {})

    def _contents(self) -> dict[str, list[object]]:
        """A partition's value is in its folder's name."""
        return {
            name: [([part for part in file.path.parent.parts if "=" in part], file.digest()) for file in files]
            for name, files in self._sources.items()
        }

    def _check_sources(self) -> None:
        for files in self._sources.values():
            for file in files:
                file.check()

    def check_files(self) -> None:
        super().check_files()
        self._check_sources()

    def _submit(self, url: sa.URL, driver: type[Connection], now: datetime, limits: Limits, **job: object) -> Execution:
        try:
            return super()._submit(url, driver, now, limits, **job)
        finally:
            self._check_sources()  # no program can hide a write, so one check also covers the time before

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        execution = super().run(sql, now, limits)
        failure = execution.outcome
        if isinstance(failure, Failure) and failure.kind in ("error", "refusal"):
            for view in [] if failure.message.startswith(_OWN_FAULTS) else self._unread:
                if mentions(sql, view[-1]):
                    self._read_whole(view, now, limits)
        return execution

    def _read_whole(self, view: TablePath, now: datetime, limits: Limits) -> None:
        """Damage within a Parquet file shows only when a query gets there, and that query is not to blame."""
        sql = f"SELECT max(hash(COLUMNS(*))) FROM {'.'.join(map(quoted, view))}"
        failure = super().run(sql, now, replace(limits, timeout_seconds=allowance(limits.timeout_seconds))).outcome
        if isinstance(failure, Failure) and failure.kind in ("error", "refusal"):
            raise DatabaseUnavailable(f"A file of the table {view[-1]} cannot be read: {failure.message}.")
        self._unread = [other for other in self._unread if other != view]


class DuckdbFile(_Reaching):
    """Queries may read the CSV and Parquet files that its views name."""

    def __init__(self, url: sa.URL, db_id: str, pool: Pool) -> None:
        path = Path(url.database or db_id)
        self._views: list[tuple[list[str], str]] = []
        with suppress(DatabaseUnavailable):  # opening it will say why
            self._views = _views(path, db_id, pool)
        self._patterns = _patterns(self._views)
        # DuckDB starts from the working folder. A file that was made elsewhere may mean its own.
        starts = (Path.cwd(), path.resolve().parent) if self._patterns else (path,)
        self._start = max(starts, key=lambda start: sum(map(bool, _matches(self._patterns, start).values())))
        self._found = found = _matches(self._patterns, self._start)
        sources = {pattern: [DatabaseFiles(db_id, Path(each)) for each in found[pattern]] for pattern in found}
        named = [name for pattern in found if found[pattern] for name in (pattern, str(self._start / pattern))]
        readable = [*named, *(each for files in found.values() for each in files)], str(self._start)
        super().__init__(url, db_id, pool, sources, readable, [tuple(view) for view, _ in self._views])

    def is_whole(self) -> bool:
        """False once its views' patterns match other files."""
        return _matches(self._patterns, self._start) == self._found

    def _read_stamp(self) -> object:
        own = super()._read_stamp()
        return [own, self._contents()] if own and any(self._sources.values()) else own


class FileTables(_Reaching):
    """CSV and Parquet files as tables. A private DuckDB file gathers them, and lasts as long as this object."""

    def __init__(self, layout: Layout, db_id: str, pool: Pool) -> None:
        self.layout = layout
        tables = {name: [file.absolute() for file in files] for name, files in layout.tables.items()}
        self._sources = {name: [DatabaseFiles(db_id, file) for file in files] for name, files in tables.items()}
        folder, remove = private_folder(self)
        path = Path(folder, "rose_files.duckdb")
        address: Address = {"database": str(path), "root": str(layout.root.absolute())}
        address["tables"] = {name: list(map(str, files)) for name, files in tables.items()}
        try:
            _refuse_table_formats(layout)
            doubts = _ask(pool, TableLoader, "load", address, _LOADING)
        except DatabaseUnavailable:
            remove()
            self._check_sources()
            raise
        viewed = {name: list(map(str, files)) for name, files in tables.items() if is_parquet(files[0])}
        readable = [each for files in viewed.values() for file in files for each in {file, glob.escape(file)}]
        super().__init__(url_of(path), db_id, pool, self._sources, (readable, ""), [(name,) for name in viewed])
        self.warnings += [*layout.left_out.values(), *doubts]

    def _read_stamp(self) -> object:
        return self._contents()

    def _describe(self, tables: Sequence[Listed]) -> dict[TablePath, Relation]:
        """A view's SQL would only put this machine's paths in a prompt."""
        return {path: replace(relation, definition="") for path, relation in super()._describe(tables).items()}

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        """To read a file that was left out is refused, so a gold that needs it is not called wrong."""
        execution = super().run(sql, now, limits)
        if isinstance(execution.outcome, Failure) and (absent := _NO_TABLE.search(execution.outcome.message)):
            for name, reason in self.layout.left_out.items():
                if name.lower() == absent[1].strip('"').lower():
                    refusal = Failure("refusal", f"reads what it may not: {reason.removesuffix('.')}")
                    return replace(execution, outcome=refusal)
        return execution


def files_named_in(path: Path, pool: Pool) -> list[str]:
    """The files, or patterns, that a DuckDB file's views would be allowed to read. None of them is opened."""
    return _patterns(_views(path, path.stem, pool))


def _views(path: Path, db_id: str, pool: Pool) -> list[tuple[list[str], str]]:
    address = {"database": str(path), "version": digest(DatabaseFiles(db_id, path, DUCKDB.log_suffixes).stamps)}
    return list(_ask(pool, DuckdbDriver, "views", address, Limits()))


def _patterns(views: Sequence[tuple[list[str], str]]) -> list[str]:
    texts = (text[1:-1].replace(text[0] * 2, text[0]) for _, sql in views for text in _QUOTED.findall(sql))
    return sorted({text for text in texts if TABLE_SUFFIX.search(text) and "://" not in text})


def _refuse_table_formats(layout: Layout) -> None:
    """Their folders keep the files of deleted rows, which only their logs tell from the others."""
    for folder in {layout.root, *(parent for files in layout.tables.values() for parent in files[0].parents)}:
        is_managed = (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json"))
        if is_managed and folder.is_relative_to(layout.root):
            raise DatabaseUnavailable(f"{folder.name} is a Delta or Iceberg table. Export it as plain Parquet.")


def _matches(patterns: Sequence[str], start: Path) -> dict[str, list[str]]:
    search = partial(glob.glob, root_dir=start, recursive=True, include_hidden=True)
    return {pattern: sorted(str(start / name) for name in search(pattern)) for pattern in patterns}


def _ask(pool: Pool, worker: type[Connection], action: str, address: Address, limits: Limits) -> Any:
    outcome = pool.drive(worker, datetime.min, limits, action=action, address=address, extra=DUCKDB.extra).outcome
    if not isinstance(outcome, Table):
        raise DatabaseUnavailable(f"Reading the database's files {outcome.message}.")
    return json.loads(outcome.rows[0][0])  # type: ignore[arg-type]
