"""Puts the routes and the middleware together."""

import asyncio
from typing import Any

from fastapi import FastAPI

from rose import __version__
from rose_api.http.access import Authenticating
from rose_api.http.bodies import Spooling
from rose_api.http.idempotency import Remembering
from rose_api.http.observing import Observing
from rose_api.http.problems import MEDIA_TYPE, Problem, handle_errors
from rose_api.http.routes import data, judges, keys, operation, runs, score
from rose_api.service.service import Service

_PROBLEM: dict[str, Any] = {
    "model": Problem,
    "description": "An RFC 9457 problem document.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def create_app(service: Service, stopping: asyncio.Event) -> FastAPI:
    app = FastAPI(
        title="ROSE",
        version=__version__,
        summary="Tells whether a text-to-SQL prediction answers the user's question.",
        openapi_url=None,  # served behind a key instead; the built-in pages would also load from a CDN
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.stopping = service, stopping
    for routes in (score, runs, data, judges, keys):
        app.include_router(routes.router, prefix="/v1")
    app.include_router(operation.router)
    handle_errors(app)
    # A request meets these from the last to the first.
    app.add_middleware(Remembering, store=service.store)
    app.add_middleware(Spooling, most_bytes=service.settings.request_bytes)
    app.add_middleware(Authenticating, service=service)
    app.add_middleware(Observing, metrics=service.metrics)
    return app
