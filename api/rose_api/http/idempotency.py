"""Answers a POST that repeats an Idempotency-Key with the first one's response."""

import asyncio
import contextlib
import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO, Annotated, Any
from urllib.parse import quote

from fastapi import Depends
from python_multipart.multipart import parse_options_header
from sqlalchemy.exc import IntegrityError
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rose.digests import digest
from rose.errors import InputError, StoreError
from rose.store.store import Store, utc_now
from rose.store.tables import responses

_PENDING = 0  # the status of a request that is still being handled
_CLAIM, _MEMORY = timedelta(seconds=10), timedelta(days=7)  # how long a claim and a response are kept
_POLL_SECONDS = 0.05


@dataclass
class IdempotencyMiddleware:
    """A request claims its key in the store, so a duplicate waits for it even on another server."""

    app: ASGIApp
    store: Store

    def name_of(self, request: Request) -> str | None:
        return request.headers.get("idempotency-key")

    def key_for(self, sender: str, name: str, asked: str) -> str:
        return digest(sender, name)

    def to_keep(self, status: int, headers: Headers, body: bytes) -> bytes | None:
        is_document = 200 <= status < 300 and headers.get("content-type") == "application/json"
        return _without_secret(body) if is_document else None

    def replayed(self, status: int, kept: bytes) -> Response:
        return Response(kept, status, {"Idempotent-Replayed": "true"}, "application/json")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope) if scope["type"] == "http" and scope["method"] == "POST" else None
        if request is None or "key" not in scope.get("state", {}) or not (name := self.name_of(request)):
            return await self.app(scope, receive, send)
        asked = await asyncio.to_thread(_request_digest, request, request.state.body)
        key = self.key_for(request.state.key.id, name, asked)
        while earlier := await asyncio.to_thread(self._claim, key, asked, quote(scope["path"])):
            if earlier.request != asked:
                raise InputError("was used for another request", source="Idempotency-Key", mend="Use a new one.")
            if earlier.status != _PENDING:
                return await self.replayed(earlier.status, earlier.body)(scope, receive, send)
            await asyncio.sleep(_POLL_SECONDS)
        # A retry after a crash finds no response. It makes no second run, because it has the same id.
        request.state.run_id = digest(key, asked)[:32]
        for message in await self._answer(key, scope, receive):
            await send(message)
        return None

    async def _answer(self, key: str, scope: Scope, receive: Receive) -> list[Message]:
        """Only a success is kept. After a refusal or a failure the key is free again."""
        messages: list[Message] = []

        async def hold(message: Message) -> None:
            messages.append(message)

        change: Any = responses.delete()
        renewing = asyncio.create_task(self._renew(key))
        try:
            await self.app(scope, receive, hold)
            status, whole = messages[0]["status"], b"".join(message.get("body", b"") for message in messages)
            if body := self.to_keep(status, Headers(raw=messages[0]["headers"]), whole):
                change = responses.update().values(status=status, body=body, expires=utc_now() + _MEMORY)
        finally:
            renewing.cancel()
            await asyncio.to_thread(self._change_claim, key, change)
        return messages

    def _claim(self, key: str, asked: str, path: str) -> Any:
        """Tries to claim the key. Returns None on success, or else the earlier request's row."""
        standing = responses.select().where(responses.c.key == key)
        while True:
            with self.store.reading() as connection:
                if earlier := connection.execute(standing.where(responses.c.expires > utc_now())).first():
                    return earlier
            row = {"key": key, "request": asked, "status": _PENDING, "body": b"", "expires": utc_now() + _CLAIM}
            with contextlib.suppress(IntegrityError), self.store.writing() as connection:
                connection.execute(responses.delete().where(responses.c.expires <= utc_now()))
                connection.execute(responses.insert().values(**row, path=path))
                return None

    async def _renew(self, key: str) -> None:
        while True:
            await asyncio.sleep(_CLAIM.total_seconds() / 4)
            await asyncio.to_thread(self._change_claim, key, responses.update().values(expires=utc_now() + _CLAIM))

    def _change_claim(self, key: str, change: Any) -> None:
        # The work is done and its answer is worth sending. A claim that is left behind lapses.
        with contextlib.suppress(StoreError), self.store.writing() as connection:
            connection.execute(change.where(responses.c.key == key, responses.c.status == _PENDING))


def _request_digest(request: Request, body: IO[bytes]) -> str:
    """A client picks a new multipart boundary for each try, so the boundary is left out."""
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary", b"")
    content = hashlib.sha256()
    for line in iter(partial(body.readline, 1 << 20), b""):
        content.update(line.removeprefix(b"--" + boundary) if boundary else line)
    body.seek(0)
    return digest(request.url.path, request.url.query, content.hexdigest())


def _without_secret(body: bytes) -> bytes:
    """A new key is shown once and never stored."""
    document = json.loads(body)
    is_key = isinstance(document, dict) and "secret" in document
    return json.dumps(document | {"secret": None}).encode() if is_key else body


async def _run_id(request: Request) -> str | None:
    return getattr(request.state, "run_id", None)


RunId = Annotated[str | None, Depends(_run_id)]
