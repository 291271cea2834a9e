"""``rose serve``."""

import asyncio
import contextlib
import socket
from argparse import Namespace
from collections.abc import Iterator

import uvicorn

from rose.errors import InputError
from rose.store.store import Store
from rose_api.cli.daemon import service_settings, stop_on_signals
from rose_api.cli.exits import Exit
from rose_api.service.monitoring import start_logging
from rose_api.service.service import Service
from rose_api.service.worker import Worker
from rose_api.site import create_app


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the worker has to stop too, so signals are handled outside


def run(arguments: Namespace) -> Exit:
    with Store() as store:
        service = Service(service_settings(arguments, store), store)
        with _listen(arguments.host, arguments.port) as listener:
            start_logging()
            if secret := service.keys.ensure_first(service.settings.admin_key):
                print(f"The admin key, shown only this once: {secret}", flush=True)
            asyncio.run(_serve(service, listener))
    return Exit.DONE


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}:{port} ({error})", mend="Check --host and --port.") from error


async def _serve(service: Service, listener: socket.socket) -> None:
    stop = stop_on_signals()
    host, port = listener.getsockname()[:2]
    print(f"ROSE is listening on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    config = uvicorn.Config(
        create_app(service, stop),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        timeout_graceful_shutdown=max(1, round(service.settings.grace_seconds)),
    )
    server = _Server(config)
    async with service, asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        if not service.settings.redis_url:
            group.create_task(Worker(service).run(stop))
        await stop.wait()
        server.should_exit = True
