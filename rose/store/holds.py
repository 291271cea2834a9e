"""Who uses each stored result and reply, so that one is removed with its last user and no sooner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

import sqlalchemy as sa

from rose.store.locks import lock_out_removal, still_there
from rose.store.store import Store, utc_today
from rose.store.tables import holds, replies, results, runs

# The holders that are not runs of the service: the command line and Python, and callers who wait for their score.
LOCAL, REQUESTS = "local", "requests"
Chosen = Callable[[Any], sa.ColumnElement[bool]]  # picks holds, given their columns


class Use(NamedTuple):
    """What a result rests on."""

    db_id: str
    replies: list[str]


@dataclass(frozen=True)
class Holder:
    store: Store
    name: str = LOCAL  # or the id of a queued run

    def hold_reply(self, key: str, db_id: str | None) -> None:
        """Done before asking, since a reply may arrive for a case that never gets its result."""
        with self.store.writing() as connection:
            self._hold(connection, {key: db_id})

    def hold_results(self, connection: sa.Connection, stored: Mapping[str, Use]) -> bool:
        """Holds their replies too. False if this holder has been removed."""
        return self._hold(connection, {each: use.db_id for key, use in stored.items() for each in (key, *use.replies)})

    def reuse(self, stored: Mapping[str, Use]) -> set[str]:
        """Holds results that have just been read. Returns the keys of those that were not removed in between."""
        today = sa.select(holds.c.key).where(holds.c.holder == self.name, holds.c.day == utc_today())
        held = {key for (key,) in self.store.rows_among(today, holds.c.key, list(stored))}
        if new := {key: each for key, each in stored.items() if key not in held}:
            with self.store.writing() as connection:
                self.hold_results(connection, new)
            held |= {key for (key,) in self.store.rows_among(sa.select(results.c.key), results.c.key, list(new))}
        return held

    def _hold(self, connection: sa.Connection, db_ids: Mapping[str, str | None]) -> bool:
        if self.name in (LOCAL, REQUESTS):
            lock_out_removal(connection)
        elif not still_there(connection, runs, id=self.name):
            return False
        day = utc_today()
        insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(holds)
        renewing = insert.on_conflict_do_update(holds.primary_key, set_={"day": day}, where=holds.c.day < day)
        rows = [{"key": key, "holder": self.name, "db_id": db_ids[key], "day": day} for key in sorted(db_ids)]
        connection.execute(renewing, rows)
        return True


def count_held(connection: sa.Connection, table: sa.Table, chosen: Chosen) -> tuple[int, int]:
    """How many of the table's rows have only the chosen holds, and how many have others as well."""
    query = sa.select(sa.func.count(), sa.func.count().filter(_held_by_others(table, chosen)))
    held, shared = connection.execute(query.select_from(table).where(_held(table, chosen))).one()
    return held - shared, shared


def release(connection: sa.Connection, chosen: Chosen, *, keep_replies: bool = False) -> None:
    """Removes the chosen holds, and the results and replies that have no other."""
    for table in (results,) if keep_replies else (results, replies):
        connection.execute(table.delete().where(_held(table, chosen), ~_held_by_others(table, chosen)))
    spared = sa.exists().where(replies.c.key == holds.c.key) if keep_replies else sa.false()
    connection.execute(holds.delete().where(chosen(holds.c), ~spared))


def _held(table: sa.Table, chosen: Chosen) -> sa.ColumnElement[bool]:
    return table.c.key.in_(sa.select(holds.c.key).where(chosen(holds.c)))


def _held_by_others(table: sa.Table, chosen: Chosen) -> sa.ColumnElement[bool]:
    other = holds.alias()
    return sa.exists().where(other.c.key == table.c.key, ~chosen(other.c))
