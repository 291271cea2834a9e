"""Signing in and out."""

import re

from fastapi import APIRouter, Request
from starlette.responses import Response

from rose_api.http.access import TheService
from rose_api.pages.forms import Fields
from rose_api.pages.sessions import SESSION_COOKIE, go_to, open_session, set_cookie, sign_in_page

router = APIRouter()
_OWN_PAGE = re.compile(r"/(runs|datasets|leaderboards|judges)([/?][!-~]*)?")


@router.get("/")
def home() -> Response:
    return go_to("/runs")


@router.get("/sign-in")
def sign_in_form(request: Request) -> Response:
    return sign_in_page(request, 200, "/runs")


@router.post("/sign-in")
def sign_in(request: Request, fields: Fields, service: TheService) -> Response:
    then = asked if _OWN_PAGE.fullmatch(asked := str(fields.get("then"))) else "/runs"
    session = open_session(service, str(fields.get("key", "")).strip())
    if session is None:
        return sign_in_page(request, 401, then, "That key is unknown, or has been revoked.")
    response = go_to(then)
    set_cookie(request, response, SESSION_COOKIE, session)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
