"""All that `rose serve` answers: the pages, and behind them the API."""

import asyncio

from fastapi import FastAPI

from rose_api.http.app import create_api
from rose_api.http.request_log import RequestLogMiddleware
from rose_api.pages.app import Pages
from rose_api.service.service import Service


def create_app(service: Service, stopping: asyncio.Event) -> FastAPI:
    app = create_api(service, stopping)
    app.add_middleware(Pages, service=service)
    app.add_middleware(
        RequestLogMiddleware, metrics=service.metrics
    )  # the last added is the first that a request meets
    return app
