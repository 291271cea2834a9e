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
from rose_api.pages.sessions import SessionMiddleware
from rose_api.service.service import Service

_SECTIONS = {"", "sign-in", "sign-out", "runs", "datasets", "leaderboards", "judges", "databases", "keys"}
_SIGN_IN_BYTES = 16_000  # it is the one body that is read from someone with no key


class Pages:
    """Serves the pages' paths, and passes every other request to the API."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._api = app
        site = FastAPI(openapi_url=None, dependencies=[Depends(check_sender), own_threads])
        site.state.service = service
        for routes in (
            signing,
            removal,
            runs,
            cases,
            comparisons,
            datasets,
            curating,
            questions,
            boards,
            editions,
            judges,
            admin,
        ):
            site.include_router(routes.router)
        for kind in (RequestValidationError, HTTPException, Exception):
            site.add_exception_handler(kind, _hand_up)
        self._site = SessionMiddleware(BodyLimitMiddleware(site, service.settings.request_bytes), service)
        self._signing_in = SessionMiddleware(BodyLimitMiddleware(site, _SIGN_IN_BYTES), service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        section = scope["path"].removeprefix("/").partition("/")[0] if scope["type"] == "http" else None
        app = self._signing_in if section == "sign-in" else self._site if section in _SECTIONS else self._api
        await app(scope, receive, send)


async def _hand_up(_: Request, error: Exception) -> NoReturn:
    """Lets the error reach `SessionMiddleware`, which shows it as a page."""
    raise error
