"""Answers a POST that repeats an Idempotency-Key with the first one's response."""

import asyncio
import hashlib
import json
from dataclasses import dataclass
from functools import partial
from typing import IO, Annotated, Any

from fastapi import Depends, Header
from python_multipart.multipart import parse_options_header
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rose.digests import digest
from rose.errors import InputError
from rose.store.store import Store
from rose.store.tables import responses


@dataclass
class Remembering:
    app: ASGIApp
    store: Store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope) if scope["type"] == "http" and scope["method"] == "POST" else None
        if request is None or "key" not in scope.get("state", {}) or not request.headers.get("idempotency-key"):
            return await self.app(scope, receive, send)
        key = digest(request.state.key.id, request.headers["idempotency-key"])
        asked = await asyncio.to_thread(_request_digest, request, request.state.body)
        if earlier := await asyncio.to_thread(self._recall, key):
            if earlier.request != asked:
                raise InputError("was used for another request", source="Idempotency-Key", mend="Use a new one.")
            replayed = Response(earlier.body, earlier.status, {"Idempotent-Replayed": "true"}, "application/json")
            return await replayed(scope, receive, send)
        # Twins in flight, and a retry after a crash, find no response. They make one run, because they share its id.
        request.state.run_id = digest(key, asked)[:32]
        messages: list[Message] = []

        async def hold(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, hold)
        if 200 <= (status := messages[0]["status"]) < 300:
            body = _without_secret(b"".join(message.get("body", b"") for message in messages))
            await asyncio.to_thread(self._keep, {"key": key, "request": asked, "status": status, "body": body})
        for message in messages:
            await send(message)
        return None

    def _recall(self, key: str) -> Any:
        with self.store.reading() as connection:
            return connection.execute(responses.select().where(responses.c.key == key)).first()

    def _keep(self, row: dict[str, object]) -> None:
        with self.store.writing() as connection:
            self.store.insert_new(connection, responses, [row])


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
    return json.dumps(document | {"secret": None}).encode() if "secret" in document else body


async def _run_id(
    request: Request,
    idempotency_key: Annotated[str | None, Header(description="Makes it safe to send this request again.")] = None,
) -> str | None:
    return getattr(request.state, "run_id", None)


RunId = Annotated[str | None, Depends(_run_id)]
