"""A database that is named by a SQLAlchemy URL, and queried through its engine's driver."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rose.cases import Table
from rose.digests import digest
from rose.engines import dialects
from rose.engines.driver import Address, ColumnRow, Connection, Described, Listed, TablePath
from rose.errors import InputError
from rose.execution.database import DatabaseUnavailable, Execution, Failure, KnownProbes, data_digest
from rose.execution.files import DatabaseFiles
from rose.execution.pool import Pool
from rose.execution.urls import OwnOptions, dialect_of, driver_options, without_secrets
from rose.execution.urls import read_url as read_url
from rose.limits import Limits
from rose.sql.clock import pin_clock
from rose.sql.schema import Column, Relation, Schema

_CATALOG_SECONDS, _STAMP_SECONDS, _PROBE_SECONDS = 120, 20, 5


class ServerDatabase:
    def __init__(
        self, url: sa.URL, db_id: str, pool: Pool, *, allow_privileged: bool = False, address: Address | None = None
    ) -> None:
        self._address = address or {}  # what the driver is told beside the URL
        dialect = dialect_of(url)
        assert dialect and dialect.driver  # `read_url` accepted the URL
        self.dialect, self.live, self._driver = dialect, dialect.live, dialect.driver
        self._url, self._db_id, self._pool, self._allow_privileged = url, db_id, pool, allow_privileged
        self.warnings: list[str] = []
        self._probes = KnownProbes()
        path = Path(url.database or db_id)
        self._files = None if self.live else DatabaseFiles(db_id, path, dialect.log_suffixes)
        self._version = self._files and digest(self._files.stamps)  # a child may keep the file open
        self._options = OwnOptions.of(url, dialect)
        self.unprobed = "" if self._options.probes else "probes are off (probes=on in the URL turns them on)"
        engine, tables, excess = self._catalog("survey")
        self.engine = ",".join([engine, *self._options.signed(dialect)])
        if excess and not allow_privileged:
            mend = "Predictions are untrusted: use a role that can only SELECT, or pass --allow-privileged."
            raise InputError(f"the role {', '.join(excess[:3])}", source=f"the database {db_id}", mend=mend)
        listed = [Listed(tuple(path), *rest) for path, *rest in tables]
        if not listed:
            raise DatabaseUnavailable(f"There are no tables for {db_id} that the role can read.")
        self.schema = Schema.of_catalog(listed, self._describe, complete=len(listed) <= dialect.described_at_once)
        self._stamp = self._read_stamp()
        if self._stamp is None:
            self.live = True  # or stored results would outlast a change of its file
            self.warnings.append(f"{db_id} has no version stamp, so the signature will not show changes to its rows.")
        logs = self._files.log_digests() if self._files else ()
        if self.schema.complete:
            self.digest = data_digest(self._stamp, self.schema.relations.values(), *logs)
        else:
            self.digest = digest(self._stamp, self.schema.names, *logs)

    def _catalog(self, action: str, **job: object) -> Any:
        answer = self._ask(action, _CATALOG_SECONDS, **job)
        if isinstance(answer, Failure):
            raise DatabaseUnavailable(f"The schema of {self._db_id} cannot be read: {answer.message}.")
        return answer

    def _describe(self, tables: Sequence[Listed]) -> dict[TablePath, Relation]:
        answer = self._catalog("describe", paths=[table.path for table in tables])
        found = {tuple(path): Described(path, *rest) for path, *rest in answer}
        return {
            table.path: _relation(table, each) for table in tables if (each := found.get(table.path)) and each.columns
        }

    def _read_stamp(self) -> object:
        stamp = self._ask("stamp", _STAMP_SECONDS)
        return None if isinstance(stamp, Failure) else stamp

    def check_files(self) -> None:
        if self._files:
            self._files.check()

    def rows_changed(self) -> bool:
        with suppress(DatabaseUnavailable):
            if not self._files and self._stamp is not None:
                return self._read_stamp() not in (None, self._stamp)
        return False

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        pinned, reads_clock = pin_clock(sql, self.dialect, now)
        execution = self._submit(self._url, self._driver, now, limits, action="query", sql=pinned)
        return replace(execution, reads_clock=reads_clock)

    def probe(self, sql: str, now: datetime, limits: Limits, budget: float = 0) -> Table | None:
        if self.unprobed:
            return None
        brief = replace(limits, timeout_seconds=min(limits.timeout_seconds, max(budget, _PROBE_SECONDS)))
        known = KnownProbes() if self.live else self._probes
        return known.answer(sql, now, limits, brief.timeout_seconds, lambda: self.run(sql, now, brief))

    def scratch(
        self, creates: str, fillings: Sequence[str], queries: Sequence[str], now: datetime, limits: Limits
    ) -> None:
        """No driver makes scratch databases."""

    def apply(
        self, setup: Sequence[str], statements: Sequence[str], now: datetime, limits: Limits, *, writes: bool
    ) -> Execution:
        if self.dialect.copier is None:
            able = " and ".join(dialect.title for dialect in dialects() if dialect.copier or not dialect.schemes)
            raise DatabaseUnavailable(f"Write tasks and set-up SQL run only on {able}.")
        if not os.environ.get("ROSE_COPY_URL"):
            raise DatabaseUnavailable("This case needs a copy of the database. Set ROSE_COPY_URL to its owner's URL.")
        # Only the role is taken from there, so that the copy is of this very database.
        owner = read_url(os.environ["ROSE_COPY_URL"], "ROSE_COPY_URL")
        url = self._url._replace(username=owner.username, password=owner.password)
        first, then = ([pin_clock(sql, self.dialect, now) for sql in each] for each in (setup, statements))
        job = {"setup": [sql for sql, _ in first], "statements": [sql for sql, _ in then], "writes": writes}
        execution = self._submit(url, self.dialect.copier, now, limits, action="apply", **job)
        return replace(execution, reads_clock=any(reads for _, reads in first + then))

    def _ask(self, action: str, seconds: float, **job: object) -> Any:
        limits = Limits(timeout_seconds=seconds)
        outcome = self._submit(self._url, self._driver, datetime.min, limits, action=action, **job).outcome
        return json.loads(outcome.rows[0][0]) if isinstance(outcome, Table) else outcome  # type: ignore[arg-type]

    def _submit(self, url: sa.URL, driver: type[Connection], now: datetime, limits: Limits, **job: object) -> Execution:
        address: Address = {"host": url.host, "port": url.port, "user": url.username, "password": url.password}
        address |= {"database": url.database or self._db_id, "options": driver_options(url)}
        address |= {"max_scan_bytes": math.ceil(self._options.max_scan_gib * 2**30)}
        address |= {"db_id": self._db_id, "privileged": self._allow_privileged, "version": self._version}
        job |= {"extra": self.dialect.extra, "remote": self.dialect.live, "address": address | self._address}
        with self._files.reading() if self._files else nullcontext():
            try:
                execution = self._pool.drive(driver, now, limits, **job)
            except DatabaseUnavailable as error:
                raise DatabaseUnavailable(without_secrets(str(error), url)) from None
        if isinstance(failure := execution.outcome, Failure):
            return replace(execution, outcome=replace(failure, message=without_secrets(failure.message, url)))
        return execution


def _relation(table: Listed, about: Described) -> Relation:
    columns = tuple(_column(ColumnRow(*row)) for row in about.columns)
    qualified = table.path[-table.needed :] if table.needed > 1 or table.name != table.path[-1] else ()
    return Relation(table.name, columns, _one_line(about.comment), (about.definition or "").strip(), qualified)


def _column(row: ColumnRow) -> Column:
    references = (row.target, row.target_column or "") if row.target else None
    return Column(row.name, row.type, bool(row.primary), references, _one_line(row.comment))


def _one_line(comment: str | None) -> str:
    return " ".join((comment or "").split())
