"""Gives each request an id, a log line and a measurement, and each failure a problem document."""

import logging
import re
import time
import uuid
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rose.execution.shares import NOBODY, owner
from rose_api.http.problems import problem_for
from rose_api.service.monitoring import Metrics, request_id

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_log = logging.getLogger("rose.http")


@dataclass
class RequestLogMiddleware:
    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id.set(given if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", given) else uuid.uuid4().hex)
        owner.set(NOBODY)  # a request can inherit the context of the one before it on its connection
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = {"X-Request-ID": request_id.get(), "X-Content-Type-Options": "nosniff"}
                MutableHeaders(scope=message).update(headers)
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception as error:
            response = problem_for(error)
            if not status:
                await response(scope, receive, send_with_id)
        finally:
            # The route's pattern, not the path: a caller may put anything there, a key included.
            route, seconds = _pattern(scope), time.perf_counter() - started
            method = scope["method"] if scope["method"] in _METHODS else "-"
            self.metrics.requests.labels(method, route, status).observe(seconds)
            key = scope.get("state", {}).get("key")
            fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
            _log.info("request", extra=fields | {"key": key and key.id})


def _pattern(scope: Scope) -> str:
    """The matched route's full pattern. A route does not itself know the prefix under which it was included."""
    if "route" not in scope:
        return "-"
    return ("/v1" if scope["path"].startswith("/v1/") else "") + str(scope["route"].path).removeprefix("/v1")
