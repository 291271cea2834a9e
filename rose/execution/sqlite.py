"""A SQLite database: one file, which is queried through the pool of child processes."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from rose.cases import Table
from rose.digests import digest, file_digest
from rose.engines.sqlite import SQLITE
from rose.execution.database import DatabaseUnavailable, Execution, KnownProbes, data_digest
from rose.execution.files import DatabaseFiles, private_folder
from rose.execution.pool import Pool
from rose.execution.sqlite_copy import SqliteCopier
from rose.execution.sqlite_logs import LOG, merge_log, reading_uri, refuse_half_written
from rose.formats.column_descriptions import read_descriptions
from rose.limits import Limits
from rose.sql.schema import Column, Relation, Schema, fold

# Probes are bounded by steps, not by time, so that they give the same facts on every machine.
_PROBE_SECONDS = 1
_SCRATCH_SECONDS, SCRATCH_ROWS = 1 / 300, 2_000  # for one query on a scratch database, which has only a few rows


class SqliteDatabase:
    dialect, live, unprobed = SQLITE, SQLITE.live, ""
    engine = f"sqlite-{sqlite3.sqlite_version}"

    def __init__(self, path: Path, descriptions: Path | None, pool: Pool) -> None:
        self._pool = pool
        self._probes = KnownProbes()
        self._files = DatabaseFiles(path.stem, path, [LOG])
        self.path = path = self._files.path
        with self._files.reading():
            try:
                refuse_half_written(path)
                self._whole = whole = self._copy_with_log() if self._files.logs else path
                self._uri, contents = reading_uri(whole), [file_digest(whole)]
                with closing(sqlite3.connect(self._uri, uri=True)) as connection:
                    relations = _relations(connection)
            except (sqlite3.Error, OSError) as error:
                raise DatabaseUnavailable(f"{path.name} cannot be read: {error}.") from error
        if not relations:
            raise DatabaseUnavailable(f"{path.name} holds no tables.")
        self.warnings: list[str] = []
        if descriptions:
            names = {relation.name: [column.name for column in relation.columns] for relation in relations}
            notes, self.warnings = read_descriptions(descriptions, names)
            relations = [_described(relation, notes) for relation in relations]
        self.schema = Schema(relations)
        self.digest = data_digest(contents, relations)
        # A child keeps pages and copies. Those of a change that was undone must not pass for this digest's.
        self._version = digest(self.digest, self._files.stamps)

    def _copy_with_log(self) -> Path:
        """To read a log where it lies, SQLite would write beside it. The copy lasts as long as this object."""
        folder, _ = private_folder(self)
        for file in (self.path, *self._files.logs):
            shutil.copyfile(file, Path(folder, file.name))
        merge_log(copy := Path(folder, self.path.name))
        return copy

    def check_files(self) -> None:
        self._files.check()

    def rows_changed(self) -> bool:
        return False

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        return self._query(sql, now, limits)

    def probe(self, sql: str, now: datetime, limits: Limits, budget: float = 0) -> Table | None:
        budget = max(budget, _PROBE_SECONDS)
        return self._probes.answer(sql, now, limits, budget, lambda: self._query(sql, now, limits, budget))

    def _query(self, sql: str, now: datetime, limits: Limits, budget: float = 0) -> Execution:
        with self._files.reading():
            return self._pool.send(("run", self._uri, self._version, sql), now, limits, budget)

    def apply(
        self, setup: Sequence[str], statements: Sequence[str], now: datetime, limits: Limits, *, writes: bool
    ) -> Execution:
        job = {"action": "apply", "setup": list(setup), "statements": list(statements), "writes": writes}
        address = {"path": str(self._whole), "uri": self._uri, "version": self._version}
        with self._files.reading():
            return self._pool.drive(SqliteCopier, now, limits, address=address, **job)

    def scratch(
        self, creates: str, fillings: Sequence[str], queries: Sequence[str], now: datetime, limits: Limits
    ) -> list[list[Table | None]] | None:
        work = ("scratch", creates, list(fillings), list(queries))
        few_rows = replace(limits, result_rows=min(limits.result_rows, SCRATCH_ROWS))
        outcome = self._pool.send(work, now, few_rows, _SCRATCH_SECONDS).outcome
        if not isinstance(outcome, Table):
            return None
        tables = (Table(*cast(Any, result)) if result else None for result in outcome.rows)
        return [[next(tables) for _ in queries] for _ in fillings]


def _relations(connection: sqlite3.Connection) -> list[Relation]:
    names = connection.execute(
        """SELECT name, CASE type WHEN 'view' THEN sql ELSE '' END FROM sqlite_master
           WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"""
    ).fetchall()
    relations = []
    for name, definition in names:
        try:
            columns = connection.execute(
                'SELECT name, type, pk, "notnull" FROM pragma_table_xinfo(?) WHERE hidden != 1', (name,)
            ).fetchall()
        except sqlite3.OperationalError:
            continue  # a view over a dropped table, or a virtual table whose module is absent
        # A key that names no column refers to the primary key.
        keys = connection.execute(
            """SELECT "from", "table", coalesce("to", (SELECT name FROM pragma_table_info(k."table")
                                                      WHERE pk = k.seq + 1), '')
               FROM pragma_foreign_key_list(?) AS k""",
            (name,),
        )
        targets = {fold(source): (table, column) for source, table, column in keys}
        found = (Column(c, kind, pk > 0, targets.get(fold(c)), required=bool(must)) for c, kind, pk, must in columns)
        relations.append(Relation(name, tuple(found), definition=definition))
    return relations


def _described(relation: Relation, notes: dict[tuple[str, str], str]) -> Relation:
    columns = (replace(c, description=notes.get((relation.name, c.name), "")) for c in relation.columns)
    return replace(relation, columns=tuple(columns))
