"""Errors as RFC 9457 problem documents."""

import logging
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from rose.errors import InputError, RoseError, StoreError
from rose.phrases import encodable
from rose_api.documents import NAME
from rose_api.service.errors import Conflict, Forbidden, NotFound, TooLarge

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[RoseError], int] = {Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413}
_MOST_ERRORS = 20
# The library names the command line's flags.
_FIELDS = {"--param": "parameters", "--base-url": "base_url"} | {
    f"--{name}": name for name in ("now", "month", "force", "price", "judge", "against", "field", "schema", "dialect")
}
_UNION_BRANCH = re.compile(r"int|str|date|datetime|(list|dict)\[.*\]")
_log = logging.getLogger("rose.http")


class FieldError(BaseModel):
    field: str = Field(examples=["cases[2].question"])
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


def problem(
    status: int, detail: str, errors: Sequence[tuple[str, str]] = (), headers: Mapping[str, str] | None = None
) -> Response:
    fields = [FieldError(field=_printable(field), message=_printable(message)) for field, message in errors]
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=_printable(detail), errors=fields)
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def problem_for(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # The offending value is left out: it may be huge, or a secret.
        errors = [(_path(each["loc"]), message_of(each)) for each in error.errors()[:_MOST_ERRORS]]
        return problem(422, "; ".join(f"{field}: {message}" for field, message in errors), errors)
    if isinstance(error, InputError):
        source = _FIELDS.get(error.source or "", error.source)
        index = re.fullmatch(r"record (\d+)", error.record or "") if source != "body" else None
        field = (source or "body") + (f"[{int(index[1]) - 1}]" if index else "")
        detail = str(InputError(error.problem, source=source, record=error.record, mend=error.mend))
        return problem(422, detail, [(field, error.problem)])
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, StoreError):
        _log.error("the store failed", extra={"error": str(error)})
        return problem(503, "The store is not available.", headers={"Retry-After": "2"})
    if isinstance(error, RoseError) and type(error) in _STATUSES:
        return problem(_STATUSES[type(error)], str(error))
    _log.error("a request failed", exc_info=error)
    return problem(500, "The service failed. Its log has the cause, under this response's X-Request-ID.")


def message_of(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in words where pydantic would quote a regular expression."""
    if error["type"] != "string_pattern_mismatch":
        return str(error["msg"]).removeprefix("Value error, ")
    if NAME in error["ctx"]["pattern"]:
        return "may hold up to 100 letters, digits, dots, hyphens and underscores, and starts with a letter or a digit"
    return "holds a character that it may not, such as a tab or a line break"


def handle_errors(app: FastAPI) -> None:
    async def handler(_: Request, error: Exception) -> Response:
        return problem_for(error)

    for kind in (RequestValidationError, HTTPException, RoseError):
        app.add_exception_handler(kind, handler)


def _path(location: Sequence[int | str]) -> str:
    named = [*location[1:2], *(step for step in location[2:] if not _UNION_BRANCH.fullmatch(str(step)))]
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in named)
    return steps[1:] if steps.startswith(".") else str(location[0])


def _printable(text: str) -> str:
    return encodable(text[:2000])
