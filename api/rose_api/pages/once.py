"""A form that is sent twice, by a double click or a reload, is done once and leads to the same page."""

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from rose.digests import digest
from rose_api.http.idempotency import IdempotencyMiddleware


class OnceMiddleware(IdempotencyMiddleware):
    def name_of(self, request: Request) -> str | None:
        return request.query_params.get("once")

    def key_for(self, sender: str, name: str, asked: str) -> str:
        """All the forms of a page share its name, and one may be corrected and sent again."""
        return digest(sender, name, asked)

    def to_keep(self, status: int, headers: Headers, body: bytes) -> bytes | None:
        return headers["location"].encode() if status == 303 else None

    def replayed(self, status: int, kept: bytes) -> Response:
        return RedirectResponse(kept.decode(), status)
