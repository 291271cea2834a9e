"""Identifies who is looking at a page, and sends each page and error with the right cookies and headers.

A form that is refused comes back on the page that it was on, with what was typed. So a route catches nothing.

A session is an API key encrypted in a cookie, so any server can read it, and revoking the key ends it at once.
The cipher's key comes from the stored hash, so neither the cookie nor the store alone reveals the API key.
"""

import asyncio
import base64
import hmac
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from http import HTTPStatus
from ipaddress import IPv6Address, IPv6Network
from typing import Any
from urllib.parse import quote, unquote

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rose.store.tables import keys
from rose_api.http.access import admit, too_many
from rose_api.http.problems import problem_for
from rose_api.pages.forms import is_from_our_page, typed_in
from rose_api.pages.nearest import SECTIONS, nearest
from rose_api.pages.rendering import POLICY, render
from rose_api.pages.visit import PAGE, Form, Visit
from rose_api.service.errors import NotFound
from rose_api.service.keys import Key
from rose_api.service.service import Service

SESSION_SECONDS = 12 * 3600
_SESSION = re.compile(r"([a-z0-9]{1,32})\.([A-Za-z0-9_-]+)")

SESSION_COOKIE, GUEST_COOKIE = "rose_session", "rose_guest"
OWN_PAGE = re.compile(rf"/({'|'.join(SECTIONS)})([/?][!-~]*)?")
GUEST_BYTES = 1_000_000  # the most that is read from someone with no key: a form that an ended sign-in left behind
_PUBLIC = re.compile(r"GET /leaderboards/[a-z0-9]{1,32}(/.*)?")
_CONNECTION = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path", "headers", "state")
_TITLES = {
    403: "Not allowed",
    404: "Not found",
    413: "Too large",
    429: "Too many requests",
    500: "Something went wrong",
    503: "Try again shortly",
}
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


@dataclass
class SessionMiddleware:
    app: ASGIApp
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        address = quote(scope["path"]) + (f"?{query}" if (query := request.url.query) else "")
        request.state.visit = Visit(None, request.cookies.get(GUEST_COOKIE) or secrets.token_urlsafe(), address)
        request.state.typed, request.state.pages, request.state.service = {}, self.app, self.service
        try:
            await self._identify(request)
        except Exception as error:
            request.state.typed = await _unread_form(request)
            return await (await refusal(request, error))(scope, receive, send_with_headers)
        try:
            await self.app(scope, receive, send_with_headers)
        except Exception as error:
            await (await refusal(request, error, on_its_page=True))(scope, receive, send_with_headers)

    async def _identify(self, request: Request) -> None:
        session, path = request.cookies.get(SESSION_COOKIE, ""), request.scope["path"]
        if key := await asyncio.to_thread(key_of, self.service, session):
            request.state.visit = Visit(key, session, request.state.visit.page)
            if path != "/sign-out":  # which must work past the limit too
                await admit(self.service, request, key)
        elif _PUBLIC.fullmatch(f"{request.method} {path}"):
            limit = self.service.settings.guest_requests_per_minute
            if seconds := await self.service.rates.take(f"guest:{sender_of(request)}", limit):
                raise too_many(f"A visitor who has not signed in may load {limit:,} pages a minute.", seconds)
        elif path != "/sign-in":
            raise HTTPException(401)


def sender_of(request: Request) -> str:
    """One subscriber has a whole network of IPv6 addresses."""
    host = request.client.host if request.client else ""
    try:
        address = IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))


async def _unread_form(request: Request) -> dict[str, list[str]]:
    size = int(request.headers.get("content-length", 0))
    if not (0 < size <= GUEST_BYTES and is_from_our_page(request)):
        return {}
    try:
        async with request.form() as form:
            return typed_in(form)
    except (MultiPartException, HTTPException, ClientDisconnect):
        return {}


def page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    return HTMLResponse(render(template, visit=request.state.visit, **values), status)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def show_again(request: Request, **shown: object) -> Response:
    """The page of the form that was sent, with what was typed. The template finds `shown` on the form."""
    return FormPage(request, Form(request.state.typed, shown=shown), 200)


class FormPage(Response):
    """Loads the page that a form was on, as it is now."""

    def __init__(self, request: Request, form: Form, status: int) -> None:
        super().__init__(status_code=status)
        del self.headers["content-length"]
        self._request, self._form = request, form
        request.state.visit.returned = form

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_as_ours(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == HTTPStatus.OK:
                message.update(status=self.status_code, headers=[*message["headers"], *self.raw_headers])
            elif message["type"] == "http.response.start":
                raise NotFound("The page has moved.")
            await send(message)

        address, state = str(self._form.value(PAGE)), self._request.state
        path, _, query = address.partition("?")
        asked = {name: value for name, value in scope.items() if name in _CONNECTION}
        asked |= {"method": "GET", "path": unquote(path), "query_string": query.encode()}
        try:
            if not OWN_PAGE.fullmatch(address):
                raise NotFound("The form does not say which page it was on.")
            state.visit.page = address
            await state.pages(asked, receive, send_as_ours)
        except Exception as error:
            problem = self._form.problem or _problem(error)[1]["detail"]
            state.visit.returned = replace(self._form, problem=problem, is_drawn=False)
            response = await _refusal_page(self._request, self.status_code)
            response.raw_headers += self.raw_headers
            await response(scope, receive, send)


def sign_in_page(
    request: Request, status: int, then: str, kept: Mapping[str, list[str]] | None = None, error: str | None = None
) -> Response:
    """`kept` is a form to bring back afterwards."""
    response = page(request, "sign_in", status, then=then, kept=json.dumps(kept) if kept else "", error=error)
    if request.state.visit.key is None:
        set_cookie(request, response, GUEST_COOKIE, request.state.visit.cookie)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin tells of https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)


async def refusal(request: Request, error: Exception, *, on_its_page: bool = False) -> Response:
    """Shows an error, with the status and message that the API would give."""
    (answer, problem), visit = _problem(error), request.state.visit
    status, typed = answer.status_code, request.state.typed if PAGE in request.state.typed else {}
    if status == HTTPStatus.UNAUTHORIZED:
        then = visit.page if request.method == "GET" else "/runs"
        return sign_in_page(request, 401, then, typed)
    about = problem["errors"][0]["field"].partition("[")[0] if problem["errors"] else ""
    visit.returned = Form(typed, problem["detail"], about, status == HTTPStatus.CONFLICT)
    if on_its_page and visit.key and typed:
        response: Response = FormPage(request, visit.returned, status)
    else:
        response = await _refusal_page(request, status)
    if seconds := answer.headers.get("Retry-After"):
        response.headers["Retry-After"] = seconds
    return response


async def _refusal_page(request: Request, status: int) -> Response:
    links = await asyncio.to_thread(nearest, request.state.service, request.state.visit, status)
    return page(request, "refusal", status, title=_TITLES.get(status, "That cannot be done"), links=links)


def _problem(error: Exception) -> tuple[Response, dict[str, Any]]:
    answer = problem_for(error)
    return answer, json.loads(bytes(answer.body))
