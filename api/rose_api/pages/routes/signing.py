"""Signing in and out."""

import asyncio
import math
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field, TypeAdapter, ValidationError
from starlette.responses import Response

from rose.errors import InputError
from rose_api.http.access import TheService, admit
from rose_api.pages.forms import Fields
from rose_api.pages.sessions import (
    OWN_PAGE,
    SESSION_COOKIE,
    FormPage,
    go_to,
    key_of,
    open_session,
    sender_of,
    set_cookie,
    sign_in_page,
)
from rose_api.pages.visit import Form, Visit

router = APIRouter()
WRONG_KEYS = 10  # a minute, from one address
_TYPED = TypeAdapter(dict[str, Annotated[list[str], Field(min_length=1)]])


@router.get("/")
def home() -> Response:
    return go_to("/runs")


@router.get("/sign-in")
def sign_in_form(request: Request) -> Response:
    return sign_in_page(request, 200, "/runs")


@router.post("/sign-in")
async def sign_in(request: Request, fields: Fields, service: TheService) -> Response:
    then = asked if OWN_PAGE.fullmatch(asked := str(fields.get("then"))) else "/runs"
    try:
        kept = _TYPED.validate_json(str(fields.get("kept") or "{}"))
    except ValidationError:
        raise InputError("is not a form of these pages", source="kept") from None
    session = await asyncio.to_thread(open_session, service, str(fields.get("key", "")).strip())
    # Past the limit a right key is refused too, or guessing could go on.
    if seconds := await service.rates.take(f"sign-in:{sender_of(request)}", WRONG_KEYS, counted=session is None):
        wait = str(math.ceil(seconds))
        response = sign_in_page(request, 429, then, kept, f"Too many wrong keys were tried. Try again in {wait} s.")
        response.headers["Retry-After"] = wait
        return response
    key = await asyncio.to_thread(key_of, service, session or "")
    if session is None or key is None:
        return sign_in_page(request, 401, then, kept, "That key is unknown, or has been revoked.")
    response = go_to(then)
    if kept:
        request.state.visit = Visit(key, session, then)
        await admit(service, request, key)
        problem = "Your sign-in had ended, so nothing was done. Check the form, and send it again."
        response = FormPage(request, Form(kept, problem), 200)
    set_cookie(request, response, SESSION_COOKIE, session)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
