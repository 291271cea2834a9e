"""Model replies by the content of their request, so that nothing is paid for twice."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from rose.digests import digest
from rose.providers.requests import Reply, Request, Tokens
from rose.store import tables
from rose.store.store import Store

_REPLY = sa.select(tables.replies.c.reply).where(tables.replies.c.key == sa.bindparam("key"))


class StoredReplies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, key: str) -> Reply | None:
        with self._store.reading() as connection:
            stored = connection.scalar(_REPLY, {"key": key})
        return stored and _reply(stored)

    def put(self, request: Request, reply: Reply) -> Reply:
        fixed = digest(request.instructions)  # kept once, not with every request
        asked = {"stage": request.stage, "instructions": fixed, "content": request.content}
        row = {"key": request.key, "request": asked, "reply": asdict(reply)}
        with self._store.writing() as connection:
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
