"""Puts the API's routes and middleware together."""

import asyncio

from fastapi import FastAPI

from rose import __version__
from rose_api.http.access import AuthMiddleware
from rose_api.http.bodies import BodyLimitMiddleware
from rose_api.http.idempotency import IdempotencyMiddleware
from rose_api.http.openapi import PROBLEMS
from rose_api.http.problems import handle_errors
from rose_api.http.routes import (
    audits,
    boards,
    candidates,
    comparisons,
    connections,
    data,
    datasets,
    editions,
    judges,
    keys,
    operation,
    questions,
    removal,
    rewards,
    rulings,
    runs,
    score,
)
from rose_api.http.shares import own_threads
from rose_api.service.service import Service


def create_api(service: Service, stopping: asyncio.Event) -> FastAPI:
    app = FastAPI(
        title="ROSE",
        version=__version__,
        summary="Tells whether a text-to-SQL prediction answers the user's question.",
        openapi_url=None,  # served behind a key instead; the built-in pages would also load from a CDN
        responses=PROBLEMS,
        dependencies=[own_threads],
        redirect_slashes=False,  # behind a proxy, the redirect would name the wrong scheme or host
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.stopping = service, stopping
    scoring = score, runs, comparisons, rulings, candidates, rewards
    curating = data, connections, datasets, audits, questions
    for routes in (*scoring, *curating, boards, editions, judges, keys, removal):
        app.include_router(routes.router, prefix="/v1")
    app.include_router(operation.router)
    handle_errors(app)
    # A request passes through the middleware in reverse order, starting with the last one added.
    app.add_middleware(IdempotencyMiddleware, store=service.store)
    app.add_middleware(BodyLimitMiddleware, most_bytes=service.settings.request_bytes)
    app.add_middleware(AuthMiddleware, service=service)
    return app
