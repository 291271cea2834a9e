"""Authenticates API keys and checks their roles. A key is checked before any of the body is read."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from rose.execution.shares import owner
from rose_api.documents import Role
from rose_api.service.errors import Forbidden
from rose_api.service.keys import Key
from rose_api.service.service import Service

OPEN_PATHS = ("/healthz", "/readyz")


@dataclass
class AuthMiddleware:
    app: ASGIApp
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            request = Request(scope)
            scheme, _, secret = request.headers.get("authorization", "").partition(" ")
            key = (
                await asyncio.to_thread(self.service.keys.find, secret.strip()) if scheme.lower() == "bearer" else None
            )
            if key is None:
                detail = "Send a valid key in the header `Authorization: Bearer KEY`."
                raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
            await admit(self.service, request, key)
        await self.app(scope, receive, send)


async def admit(service: Service, request: Request, key: Key) -> None:
    """Makes the request the key's, so that it counts against the key's share and rate limit."""
    request.state.key = key
    owner.set(key.id)
    limit = key.requests_per_minute
    if limit and (seconds := await service.rates.take(f"key:{key.id}", limit)):
        raise too_many(f"This key may make {limit:,} requests a minute.", seconds)


def too_many(detail: str, seconds: float) -> HTTPException:
    return HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


# Only tells the OpenAPI document how keys are sent.
_bearer = HTTPBearer(auto_error=False, description="An API key. Each operation names the least role that it needs.")


def _at_least(role: Role) -> Callable[..., Awaitable[Key]]:
    async def caller(request: Request, _: Annotated[object, Security(_bearer, scopes=[role])]) -> Key:
        key: Key | None = getattr(request.state, "key", None)
        if key is None:  # a guest, among the pages of a leaderboard
            raise HTTPException(401)
        if not key.acts_as(role):
            raise Forbidden(f"This needs the role {role}, and the key's role is {key.role}.")
        return key

    return caller


TheService = Annotated[Service, Depends(_service)]
Submitter = Annotated[Key, Depends(_at_least("submitter"))]
Curator = Annotated[Key, Depends(_at_least("curator"))]
Admin = Annotated[Key, Depends(_at_least("admin"))]
