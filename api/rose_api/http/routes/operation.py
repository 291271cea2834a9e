"""Health, metrics and the OpenAPI document."""

import asyncio
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis.exceptions import RedisError
from starlette.responses import PlainTextResponse

from rose_api.http.access import Curator, Submitter, TheService
from rose_api.http.openapi import describe

router = APIRouter(tags=["operation"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def is_ready(service: TheService) -> dict[str, str]:
    """503 unless the store, and Redis if there is one, answer."""
    await asyncio.to_thread(service.registry.official)
    if service.rates.redis:
        try:
            await service.rates.redis.ping()
        except RedisError:
            raise HTTPException(503, "Redis is not available.") from None
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(_: Curator, service: TheService) -> PlainTextResponse:
    active = service.runs.active()
    service.metrics.active_runs.set(len(active))
    service.metrics.waiting_cases.set(sum(run.cases - run.finished_cases for run in active))
    return PlainTextResponse(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json")
def get_openapi(_: Submitter, request: Request) -> dict[str, Any]:
    return describe(request.app)
