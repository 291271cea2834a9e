"""``rose worker``."""

import asyncio
from argparse import Namespace

from prometheus_client import start_http_server

from rose.errors import InputError
from rose.store.store import Store
from rose_api.cli.daemon import service_settings, stop_on_signals
from rose_api.cli.exits import Exit
from rose_api.service.monitoring import start_logging
from rose_api.service.service import Service
from rose_api.service.worker import Worker


def run(arguments: Namespace) -> Exit:
    with Store() as store:
        service = Service(service_settings(arguments, store), store)
        if not service.settings.redis_url:
            mend = "Set ROSE_REDIS_URL and ROSE_STORE_URL. On one machine, `rose serve` is its own worker."
            raise InputError("a separate worker needs Redis", mend=mend)
        if arguments.metrics_port:
            try:
                start_http_server(arguments.metrics_port, arguments.host, service.metrics.registry)
            except (OSError, OverflowError) as error:
                raise InputError(f"cannot be listened on ({error})", source="--metrics-port") from error
        start_logging()
        asyncio.run(_work(service))
    return Exit.DONE


async def _work(service: Service) -> None:
    async with service:
        await Worker(service).run(stop_on_signals())
