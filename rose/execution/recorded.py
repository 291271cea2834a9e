"""Stands in for a database where nothing is run, and all that is known of it is a dialect and perhaps a schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache

from rose.digests import digest
from rose.engines import Dialect
from rose.execution.database import Database, Execution, Failure
from rose.formats.schema_files import EVERY_DATABASE, relations_in
from rose.limits import Limits
from rose.phrases import listed
from rose.sql.dialects import dialect_named
from rose.sql.schema import Schema

_NOT_RUN = Execution(Failure("refusal", "nothing is run with --no-execute"))


@dataclass(eq=False)
class NoDatabase:
    dialect: Dialect
    schema: Schema
    digest: str
    engine: str
    warnings: list[str] = field(default_factory=list)
    live: bool = False
    unprobed: str = "there is no database"

    def check_files(self) -> None:
        return None

    def rows_changed(self) -> bool:
        return False

    def run(self, sql: str, now: datetime, limits: Limits) -> Execution:
        return _NOT_RUN

    def probe(self, sql: str, now: datetime, limits: Limits, budget: float = 0) -> None:
        return None

    def apply(
        self, setup: Sequence[str], statements: Sequence[str], now: datetime, limits: Limits, *, writes: bool
    ) -> Execution:
        return _NOT_RUN

    def scratch(
        self, creates: str, fillings: Sequence[str], queries: Sequence[str], now: datetime, limits: Limits
    ) -> None:
        return None


def no_database(schemas: Mapping[str, str] | None, dialect: str | None, db_id: str) -> Database:
    script = schemas and (schemas.get(db_id) or schemas.get(EVERY_DATABASE))
    database = _described(script or "", dialect)
    lack = f"--schema has no tables for {db_id}, so its cases are judged with none. Name its file {db_id}.sql."
    return replace(database, warnings=[lack]) if schemas and not script else database


def recorded_names(schemas: Mapping[str, str] | None) -> list[str]:
    """The databases among which a case with no db_id would have to choose."""
    return [name for name in schemas or () if name != EVERY_DATABASE] or ["database"]


@lru_cache(maxsize=64)  # a service's worker asks again for every few cases
def _described(script: str, name: str | None) -> NoDatabase:
    dialect = dialect_named(name)
    relations, unread = relations_in(script, dialect)
    warning = f"--schema has statements that cannot be read as {dialect.title}. Check --dialect: {listed(unread, 3)}"
    return NoDatabase(dialect, Schema(relations), digest(relations), f"none ({dialect.name})", [warning] * bool(unread))
