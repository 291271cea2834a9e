"""How a server or a worker is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from rose.limits import Limits
from rose.runs.options import CONCURRENCY


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    databases: Path | None = None
    redis_url: str | None = field(default=None, repr=False)  # with none, the server is its own worker
    admin_key: str | None = field(default=None, repr=False)
    allow_privileged: bool = False
    judge: str | None = None  # in place of the official one
    concurrency: int = CONCURRENCY
    calls_per_minute: int | None = None  # to each provider, by all processes together
    guest_requests_per_minute: int = 120  # from one address, with no key
    limits: Limits = field(default_factory=Limits)
    request_bytes: int = 256_000_000
    unpacked_bytes: int = 8_000_000_000
    lease_seconds: float = 30.0
    grace_seconds: float = 20.0
