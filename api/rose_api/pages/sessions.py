"""Identifies who is looking at a page, and sends each page and error with the right cookies and headers.

A session is an API key encrypted in a cookie, so any server can read it, and revoking the key ends it at once.
The cipher's key comes from the stored hash, so neither the cookie nor the store alone reveals the API key.
"""

import asyncio
import base64
import hmac
import json
import re
import secrets
from dataclasses import dataclass
from http import HTTPStatus

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rose.store.tables import keys
from rose_api.http.access import admit
from rose_api.http.problems import problem_for
from rose_api.pages.rendering import POLICY, render
from rose_api.service.keys import Key
from rose_api.service.service import Service

SESSION_SECONDS = 12 * 3600
_SESSION = re.compile(r"([a-z0-9]{1,32})\.([A-Za-z0-9_-]+)")

SESSION_COOKIE, GUEST_COOKIE = "rose_session", "rose_guest"
_OPEN_TO_GUESTS = re.compile(r"GET /leaderboards/[a-z0-9]{1,32}|(GET|POST) /sign-in")
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


def open_session(service: Service, secret: str) -> str | None:
    key = service.keys.find(secret)
    seal = _seal(service, key.id) if key else None
    return f"{key.id}.{seal.encrypt(secret.encode()).decode().rstrip('=')}" if key and seal else None


def key_of(service: Service, session: str) -> Key | None:
    parts = _SESSION.fullmatch(session)
    if parts is None or (seal := _seal(service, parts[1])) is None:
        return None
    try:
        return service.keys.find(seal.decrypt(parts[2] + "=" * (-len(parts[2]) % 4), SESSION_SECONDS).decode())
    except InvalidToken:
        return None


def _seal(service: Service, key_id: str) -> Fernet | None:
    with service.store.reading() as connection:
        stored = connection.scalar(sa.select(keys.c.hash).where(keys.c.id == key_id))
    return Fernet(base64.urlsafe_b64encode(hmac.digest(stored.encode(), b"session", "sha256"))) if stored else None


@dataclass(frozen=True)
class Visit:
    key: Key | None
    section: str
    cookie: str  # the session, or else a guest's random value

    @property
    def token(self) -> str:
        """The CSRF token for forms. Another site can make the browser send the cookie, but cannot read it."""
        return hmac.new(self.cookie.encode(), b"form", "sha256").hexdigest()


@dataclass
class SessionMiddleware:
    app: ASGIApp
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        request.state.visit = Visit(None, "", request.cookies.get(GUEST_COOKIE) or secrets.token_urlsafe())
        try:
            await self._identify(request)
            await self.app(scope, receive, send_with_headers)
        except Exception as error:
            await refusal(request, error)(scope, receive, send_with_headers)

    async def _identify(self, request: Request) -> None:
        session, path = request.cookies.get(SESSION_COOKIE, ""), request.scope["path"]
        if key := await asyncio.to_thread(key_of, self.service, session):
            request.state.visit = Visit(key, path.split("/")[1], session)
            if path != "/sign-out":  # which must work past the limit too
                await admit(self.service, request, key)
        elif not _OPEN_TO_GUESTS.fullmatch(f"{request.method} {path}"):
            raise HTTPException(401)


def page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    return HTMLResponse(render(template, visit=request.state.visit, **values), status)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def sign_in_page(request: Request, status: int, then: str, error: str | None = None) -> Response:
    response = page(request, "sign_in", status, then=then, error=error)
    if request.state.visit.key is None:
        set_cookie(request, response, GUEST_COOKIE, request.state.visit.cookie)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin tells of https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)


def refusal(request: Request, error: Exception) -> Response:
    """Shows an error as a page, with the status and message that the API would give."""
    problem = problem_for(error)
    if problem.status_code == HTTPStatus.UNAUTHORIZED:
        asked = request.scope["path"] + (f"?{query}" if (query := request.url.query) else "")
        return sign_in_page(request, 401, asked if request.method == "GET" else "/runs")
    response = page(request, "refusal", problem.status_code, problem=json.loads(bytes(problem.body)))
    if seconds := problem.headers.get("Retry-After"):
        response.headers["Retry-After"] = seconds
    return response
