"""Keeps finished results and model replies, so that a run can resume and nothing is paid for twice.

A result is keyed by everything that decides it, and a reply by the content of its request.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, Self

import sqlalchemy as sa

from rose.digests import digest
from rose.providers.exchange import Reply, Request, Tokens
from rose.store import tables
from rose.store.holds import Holder, Use
from rose.store.locks import still_there
from rose.store.store import Store, utc_today

_SAVE_EVERY_SECONDS = 1.0

_REPLY = sa.select(tables.replies.c.reply).where(tables.replies.c.key == sa.bindparam("key"))


class ResultSaver:
    """Writes results about once a second. The rest are written when the work ends, even if it fails."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder
        self._unsaved: dict[str, tuple[dict[str, Any], Use]] = {}
        self._saved_at = time.monotonic()

    async def add(self, key: str, question: str, result: dict[str, Any], use: Use) -> None:
        self._unsaved[key] = {"key": key, "question": question, "result": result}, use
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            await self._save()

    async def _save(self) -> None:
        unsaved, self._unsaved, self._saved_at = self._unsaved, {}, time.monotonic()
        if unsaved:
            await asyncio.to_thread(self._write, unsaved)

    def _write(self, unsaved: dict[str, tuple[dict[str, Any], Use]]) -> None:
        store = self._holder.store
        with store.writing() as connection:
            if self._holder.hold_results(connection, {key: use for key, (_, use) in unsaved.items()}):
                store.insert_new(connection, tables.results, [unsaved[key][0] for key in sorted(unsaved)])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._save()


def recall_results(store: Store, keys: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    column = tables.results.c
    return store.rows_among(sa.select(column.key, column.result), column.key, keys)


def forget_results(store: Store, keys: Sequence[str]) -> None:
    if keys:
        with store.writing() as connection:
            statement = tables.results.delete().where(tables.results.c.key == sa.bindparam("forgotten"))
            connection.execute(statement, [{"forgotten": key} for key in keys])


def results_about(store: Store, question: str) -> list[dict[str, Any]]:
    """Every result, of any run and judge, for the question and golds with this digest."""
    column = tables.results.c
    with store.reading() as connection:
        return list(
            connection.scalars(sa.select(column.result).where(column.question == question).order_by(column.key))
        )


def first_seen(store: Store, dataset: str, inherited: datetime | None = None) -> datetime:
    """The start of the day, in UTC, on which this store first met the dataset, or an earlier edition of it."""
    today = inherited or utc_today()
    with store.writing() as connection:
        store.insert_new(connection, tables.clocks, [{"dataset": dataset, "now": today}])
        query = sa.select(tables.clocks.c.now).where(tables.clocks.c.dataset == dataset)
        now: datetime = connection.execute(query).scalar_one()
    return now


class StoredReplies:
    """With `only_held`, a reply is not kept if the run that asked for it has been removed in the meantime."""

    def __init__(self, store: Store, *, only_held: bool = False) -> None:
        self._store, self._only_held = store, only_held

    def get(self, key: str) -> Reply | None:
        with self._store.reading() as connection:
            stored = connection.scalar(_REPLY, {"key": key})
        return stored and _reply(stored)

    def put(self, request: Request, reply: Reply) -> Reply:
        fixed = digest(request.instructions)  # kept once, not with every request
        asked = {"stage": request.stage, "instructions": fixed, "content": request.content}
        row = {"key": request.key, "request": asked, "reply": asdict(reply)}
        with self._store.writing() as connection:
            if self._only_held and not still_there(connection, tables.holds, key=request.key):
                return reply
            self._store.insert_new(connection, tables.instructions, [{"key": fixed, "text": request.instructions}])
            self._store.insert_new(connection, tables.replies, [row])
            return _reply(connection.execute(_REPLY, {"key": request.key}).scalar_one())

    def exchange(self, key: str) -> dict[str, Any]:
        """Returns a stored request and its reply, in full."""
        with self._store.reading() as connection:
            row = connection.execute(tables.replies.select().where(tables.replies.c.key == key)).one()
            fixed = tables.instructions.c
            text = connection.scalar(sa.select(fixed.text).where(fixed.key == row.request["instructions"]))
        return {**row.request, "instructions": text, "reply": row.reply["text"], "model": row.reply["model"]}


def _reply(stored: dict[str, Any]) -> Reply:
    return Reply(stored["text"], stored["model"], Tokens(**stored["tokens"]))
