"""A database that is named by a SQLAlchemy URL, and queried through its engine's driver."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError

from rose.cases import Table
from rose.digests import digest
from rose.engines import Dialect, dialects
from rose.engines.driver import Address, Connection
from rose.errors import InputError
from rose.execution.database import DatabaseUnavailable, Execution, Failure, KnownProbes
from rose.execution.files import DatabaseFiles
from rose.execution.pool import Pool
from rose.limits import Limits
from rose.sql.schema import Column, Relation, Schema
from rose.sql.tokens import tokenize

_CHECKSUM_SECONDS, _PROBE_SECONDS = 20, 5
_CLOCK_TYPES = {
    **dict.fromkeys(("current_date", "today", "curdate", "utc_date"), "DATE"),
    **dict.fromkeys(("current_time", "localtime", "curtime", "utc_time"), "TIME"),
    **dict.fromkeys(("localtimestamp", "utc_timestamp", "sysdate", "unix_timestamp"), "TIMESTAMP"),
    **dict.fromkeys(("current_timestamp", "now", "get_current_timestamp", "clock_timestamp"), "TIMESTAMPTZ"),
    **dict.fromkeys(("statement_timestamp", "transaction_timestamp"), "TIMESTAMPTZ"),
}
_CLOCK_KEYWORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}


def _dialect_of(url: sa.URL) -> Dialect | None:
    return next((dialect for dialect in dialects() if url.get_backend_name() in dialect.schemes), None)


def read_url(text: str, source: str) -> sa.URL:
    """Parses the URL of a supported engine. Messages leave the URL out, since it may hold a password."""
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or not _dialect_of(url):
        *examples, last = (dialect.example_url for dialect in dialects() if dialect.schemes)
        mend = f"Give one such as {', '.join(examples)} or {last}. For SQLite, give the folder that holds the file."
        raise InputError("is not the URL of a supported database", source=source, mend=mend)
    return url


class ServerDatabase:
    def __init__(self, url: sa.URL, db_id: str, pool: Pool, *, allow_privileged: bool = False) -> None:
        dialect = _dialect_of(url)
        assert dialect and dialect.driver  # `read_url` accepted the URL
        self.dialect, self.live, self._driver = dialect, dialect.live, dialect.driver
        self._url, self._db_id, self._pool, self._allow_privileged = url, db_id, pool, allow_privileged
        self.warnings: list[str] = []
        self._probes = KnownProbes()
        path = Path(url.database or db_id)
        self._files = None if self.live else DatabaseFiles(db_id, path, dialect.log_suffixes)
        self._version = self._files and digest(self._files.stamps)  # a child may keep the file open
        described = self._ask("describe", Limits())
        if isinstance(described, Failure):
            raise DatabaseUnavailable(f"The schema of {db_id} cannot be read: {described.message}.")
        self.engine, columns, excess = described
        if excess and not allow_privileged:
            mend = "Predictions are untrusted: use a role that can only SELECT, or pass --allow-privileged."
            raise InputError(f"the role {', '.join(excess[:3])}", source=f"the database {db_id}", mend=mend)
        relations = [Relation(name, tuple(map(_column, rows))) for name, rows in groupby(columns, lambda row: row[0])]
        # Only tables in other schemas have a dot. If all do, the id names neither a schema nor this database.
        if not relations or (
            url.database not in (None, "", db_id) and self.live and all("." in r.name for r in relations)
        ):
            raise DatabaseUnavailable(f"There are no tables for {db_id} that the role can read.")
        self.schema = Schema(relations)
        self._checksum = self._read_checksum()
        if self._checksum is None:
            self.live = True  # or stored results would outlast a change of its file
            self.warnings.append(
                f"{db_id} is too large to checksum, so the signature will not show changes to its rows."
            )
        self.digest = digest(self._checksum, relations, *(self._files.log_digests() if self._files else ()))

    def _read_checksum(self) -> object:
        checksum = self._ask("checksum", Limits(timeout_seconds=_CHECKSUM_SECONDS))
        return None if isinstance(checksum, Failure) else checksum

    def check_files(self) -> None:
        if self._files:
            self._files.check()

    def rows_changed(self) -> bool:
        with suppress(DatabaseUnavailable):
            if not self._files and self._checksum is not None:
                return self._read_checksum() not in (None, self._checksum)
        return False

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        pinned, reads_clock = pin_clock(sql, self.dialect, now)
        execution = self._submit(self._url, self._driver, now, limits, action="query", sql=pinned)
        return replace(execution, reads_clock=reads_clock)

    def probe(self, sql: str, now: datetime, limits: Limits, budget: float = 0) -> Table | None:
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

    def _ask(self, action: str, limits: Limits) -> Any:
        outcome = self._submit(self._url, self._driver, datetime.min, limits, action=action).outcome
        return json.loads(outcome.rows[0][0]) if isinstance(outcome, Table) else outcome  # type: ignore[arg-type]

    def _submit(self, url: sa.URL, driver: type[Connection], now: datetime, limits: Limits, **job: object) -> Execution:
        address: Address = {"host": url.host, "port": url.port, "user": url.username, "password": url.password}
        address |= {"database": url.database or self._db_id, "options": dict(url.query)}
        address |= {"db_id": self._db_id, "privileged": self._allow_privileged, "version": self._version}
        job |= {"extra": self.dialect.extra, "remote": self.dialect.live, "address": address}
        with self._files.reading() if self._files else nullcontext():
            return self._pool.drive(driver, now, limits, **job)


def _column(row: Sequence[Any]) -> Column:
    _, name, kind, primary, table, key, comment = row
    return Column(name, kind, bool(primary), (table, key or "") if table else None, " ".join((comment or "").split()))


def pin_clock(sql: str, dialect: Dialect, now: datetime) -> tuple[str, bool]:
    """The SQL with the pinned time in place of each reading of the clock, and whether there was one."""
    tokens = tokenize(sql, dialect)
    words = [token.text.lower() for token in tokens]
    if words[:1] in (["create"], ["alter"]):  # a view or a default keeps its own words
        return sql, False
    pinned, reads = sql, False
    # A call gives its name to its column, by which the query may refer to it.
    around = zip(["", *words], words, [*words[1:], ""], strict=False)
    titles = {word for before, word, after in around if after != "(" and (before == "." or word not in _CLOCK_KEYWORDS)}
    for index in reversed(range(len(tokens))):
        word, following = words[index], words[index + 1 : index + 4]
        length = 3 if following[:2] == ["(", ")"] else 1 if word in _CLOCK_KEYWORDS else 0
        if word in _CLOCK_KEYWORDS and following[::2] == ["(", ")"]:  # with a precision
            length = 4
        if word in _CLOCK_TYPES and length and words[index - 1] not in (".", "as"):
            last, reads = tokens[index + length - 1], True
            moment = f"CAST(CAST('{now.isoformat(' ')}' AS TIMESTAMP) AS {_CLOCK_TYPES[word]})"
            if word in titles:
                moment = f'(SELECT {moment} AS "{word}")'
            if not dialect.sets_clock:
                pinned = f"{pinned[: tokens[index].start]} {moment}{pinned[last.start + len(last.text) :]}"
    return pinned, reads
