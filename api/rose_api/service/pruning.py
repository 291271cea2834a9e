"""Removes from the store what nothing refers to and, if asked, what is old."""

import shutil
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from rose.store.holds import release
from rose.store.locks import lock_for_removal
from rose.store.space import compact, size_of
from rose.store.store import Store, utc_now
from rose.store.tables import blobs, holds, replies, responses, results, runs, uploads
from rose_api.service.databases import stray_copies
from rose_api.service.removal import Remains, delete, files_in_use, runs_pinning, users_of_runs
from rose_api.service.runs import ACTIVE

_COUNTED = (runs, results, replies, uploads, responses)
_RUNS_AT_ONCE = 500


@dataclass(frozen=True)
class Pruned:
    removed: dict[str, int]  # rows by table, and `copies` of uploads on this machine
    runs_in_use: int  # old ones that stay
    bytes_before: int
    bytes_after: int


def prune(store: Store, days: int | None, *, old_runs: bool, paid: bool, dry_run: bool) -> Pruned:
    """A dry run does the same work, and then takes it back."""
    size, in_use = size_of(store), 0
    with store.writing() as connection:
        lock_for_removal(connection)
        before = _counts(connection)
        if days is not None:
            in_use = _prune_runs(connection, days, paid) if old_runs else 0
            # A hold has only the day of its last use, so that day must have ended.
            last = utc_now() - timedelta(days=days + 1 if days else 0)
            queued = sa.select(runs.c.id)
            release(connection, lambda hold: (hold.day <= last) & hold.holder.not_in(queued), keep_replies=not paid)
        _prune_unused(connection)
        removed = {name: before[name] - left for name, left in _counts(connection).items()}
        copies = stray_copies(connection)
        if dry_run:
            connection.rollback()
    if not dry_run:
        for copy in copies:
            shutil.rmtree(copy, ignore_errors=True)
        compact(store)
    return Pruned(removed | {"copies": len(copies)}, in_use, size, size_of(store))


def _prune_runs(connection: sa.Connection, days: int, paid: bool) -> int:
    """Audits and validations stay, since findings and judges rest on them. Returns how many others are in use."""
    ended = runs.c.kind == "score", runs.c.state.not_in(ACTIVE), runs.c.finished < utc_now() - timedelta(days=days)
    old = connection.scalars(sa.select(runs.c.id).where(*ended)).all()
    free = [run_id for run_id in old if not users_of_runs(connection, [run_id])]
    for start in range(0, len(free), _RUNS_AT_ONCE):
        delete(connection, Remains("", runs=free[start : start + _RUNS_AT_ONCE]), keep_replies=not paid)
    return len(old) - len(free)


def _prune_unused(connection: sa.Connection) -> None:
    connection.execute(responses.delete().where(responses.c.expires <= utc_now()))
    connection.execute(results.delete().where(~sa.exists().where(holds.c.key == results.c.key)))
    newest = sa.select(sa.func.max(uploads.c.id)).group_by(uploads.c.db_id)
    for row in connection.execute(uploads.select().where(uploads.c.id.not_in(newest))).all():
        if not runs_pinning(connection, row.db_id, row.digest):
            connection.execute(uploads.delete().where(uploads.c.id == row.id))
    for unused in set(connection.scalars(sa.select(blobs.c.digest))) - files_in_use(connection, sa.true()):
        connection.execute(blobs.delete().where(blobs.c.digest == unused))


def _counts(connection: sa.Connection) -> dict[str, int]:
    return {table.name: connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0 for table in _COUNTED}
