"""Finished results by all that decides them, so that a run can be resumed or repeated for free."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rose.store import tables
from rose.store.store import Store, utc_now

_KEYS_PER_QUERY = 900


def recall_results(store: Store, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    column = tables.results.c
    found: dict[str, dict[str, Any]] = {}
    with store.reading() as connection:
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            query = sa.select(column.key, column.result).where(column.key.in_(keys[start : start + _KEYS_PER_QUERY]))
            found.update((row.key, row.result) for row in connection.execute(query))
    return found


def keep_results(store: Store, rows: Sequence[Mapping[str, Any]]) -> None:
    with store.writing() as connection:
        store.insert_new(connection, tables.results, sorted(rows, key=lambda row: row["key"]))


def first_seen(store: Store, dataset: str) -> datetime:
    """The start of the day, in UTC, on which this store first met the dataset."""
    today = utc_now().replace(hour=0, minute=0, second=0, microsecond=0)
    with store.writing() as connection:
        store.insert_new(connection, tables.clocks, [{"dataset": dataset, "now": today}])
        query = sa.select(tables.clocks.c.now).where(tables.clocks.c.dataset == dataset)
        now: datetime = connection.execute(query).scalar_one()
    return now
