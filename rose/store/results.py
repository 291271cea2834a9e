"""Finished results by all that decides them, so that a run can be resumed or repeated for free."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rose.store import tables
from rose.store.store import Store, utc_now


def recall_results(store: Store, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    column = tables.results.c
    return {row.key: row.result for row in store.rows_among(sa.select(column.key, column.result), column.key, keys)}


def results_about(store: Store, question: str) -> list[dict[str, Any]]:
    """Every result, of any run and judge, for the question and golds with this digest."""
    column = tables.results.c
    with store.reading() as connection:
        return list(
            connection.scalars(sa.select(column.result).where(column.question == question).order_by(column.key))
        )


def keep_results(store: Store, rows: Sequence[Mapping[str, Any]]) -> None:
    with store.writing() as connection:
        store.insert_new(connection, tables.results, sorted(rows, key=lambda row: row["key"]))


def first_seen(store: Store, dataset: str, inherited: datetime | None = None) -> datetime:
    """The start of the day, in UTC, on which this store first met the dataset, or an earlier edition of it."""
    today = inherited or utc_now().replace(hour=0, minute=0, second=0, microsecond=0)
    with store.writing() as connection:
        store.insert_new(connection, tables.clocks, [{"dataset": dataset, "now": today}])
        query = sa.select(tables.clocks.c.now).where(tables.clocks.c.dataset == dataset)
        now: datetime = connection.execute(query).scalar_one()
    return now
