"""What ``rose serve`` and ``rose worker`` share."""

import asyncio
import os
import signal
from argparse import Namespace

from rose.errors import InputError
from rose.judging.model_judge import ModelJudge
from rose.judging.registry import Registry
from rose.providers.endpoints import find_endpoint
from rose.store.store import Store
from rose_api.cli.options import limits_from
from rose_api.service.settings import ServiceSettings


def service_settings(arguments: Namespace, store: Store) -> ServiceSettings:
    redis_url, admin_key = (os.environ.get(name, "").strip() or None for name in ("ROSE_REDIS_URL", "ROSE_ADMIN_KEY"))
    if redis_url and not redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise InputError("is not a URL such as redis://host:6379/0", source="ROSE_REDIS_URL")
    if redis_url and not os.environ.get("ROSE_STORE_URL"):  # or each machine would wait on a store of its own
        raise InputError("needs a store that all processes share", source="ROSE_REDIS_URL", mend="Set ROSE_STORE_URL.")
    if admin_key and not (admin_key.isascii() and admin_key.isprintable()):
        raise InputError("must be printable ASCII, to fit in a header", source="ROSE_ADMIN_KEY")
    return ServiceSettings(
        databases=arguments.databases,
        redis_url=redis_url,
        admin_key=admin_key,
        allow_privileged=arguments.allow_privileged,
        judge=_default_judge(arguments, Registry(store), calls_it=not redis_url or arguments.command == "worker"),
        concurrency=arguments.concurrency,
        calls_per_minute=arguments.calls_per_minute,
        guest_requests_per_minute=arguments.guest_requests,
        limits=limits_from(arguments),
        request_bytes=round(arguments.max_request * 1e6),
        unpacked_bytes=round(arguments.max_unpacked * 1e6),
        lease_seconds=arguments.lease,
        grace_seconds=arguments.grace,
    )


def _default_judge(arguments: Namespace, registry: Registry, *, calls_it: bool) -> str | None:
    """The judge is registered, because other processes know judges only by name."""
    judge = registry.resolve(arguments.judge, dict(arguments.param), arguments.house_rules or ())
    if not isinstance(judge, ModelJudge):
        if arguments.base_url or arguments.param:
            raise InputError("the offline judge calls no model", mend="Name a model judge with --judge.")
        return arguments.judge and judge.name
    if arguments.judge and calls_it:
        # Refuses a missing key now, and spares the first case the wait for the SDK.
        find_endpoint(judge.model.provider, arguments.base_url or judge.base_url).load()
    judge = registry.add(
        judge.model, judge.prompts, cascade=judge.cascade, base_url=arguments.base_url, price=arguments.price
    )
    return arguments.judge and judge.name


def stop_on_signals() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return stop
