"""Assembles the web pages as an application apart from the API.

That way a cookie never authorises an API call, and no page appears in the OpenAPI document.
"""

from typing import NoReturn

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from rose_api.http.bodies import BodyLimitMiddleware
from rose_api.http.shares import own_threads
from rose_api.pages.forms import check_sender
from rose_api.pages.nearest import SECTIONS
from rose_api.pages.once import OnceMiddleware
from rose_api.pages.routes import (
    admin,
    boards,
    cases,
    comparisons,
    curating,
    datasets,
    editions,
    judges,
    questions,
    removal,
    runs,
    signing,
)
from rose_api.pages.sessions import GUEST_BYTES, SessionMiddleware
from rose_api.service.service import Service


class Pages:
    """Serves the pages' paths, and passes every other request to the API."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._api = app
        site = FastAPI(openapi_url=None, dependencies=[Depends(check_sender), own_threads])
        site.state.service = service
        scoring, ranking = (runs, cases, comparisons), (boards, editions)
        for routes in (signing, removal, *scoring, datasets, curating, questions, *ranking, judges, admin):
            site.include_router(routes.router)
        for kind in (RequestValidationError, HTTPException, Exception):
            site.add_exception_handler(kind, _hand_up)
        once = OnceMiddleware(site, service.store)
        self._site = SessionMiddleware(BodyLimitMiddleware(once, service.settings.request_bytes), service)
        self._signing_in = SessionMiddleware(BodyLimitMiddleware(site, GUEST_BYTES), service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        section = scope["path"].removeprefix("/").partition("/")[0] if scope["type"] == "http" else None
        is_page = section in ("", "sign-out", *SECTIONS)
        app = self._signing_in if section == "sign-in" else self._site if is_page else self._api
        await app(scope, receive, send)


async def _hand_up(_: Request, error: Exception) -> NoReturn:
    """Lets the error reach `SessionMiddleware`, which shows it as a page."""
    raise error
