"""Limits a minute, counted in Redis where there is one, so that all processes share them."""

import asyncio
import inspect
import logging
import time
from typing import Any

from pyrate_limiter import AbstractBucket, Duration, InMemoryBucket, Rate, RateItem, RedisBucket
from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

_log = logging.getLogger("rose.rates")


class Rates:
    def __init__(self, redis_url: str | None) -> None:
        self.redis = None
        if redis_url:
            pool = BlockingConnectionPool.from_url(redis_url, socket_timeout=2, socket_connect_timeout=2)
            self.redis = Redis.from_pool(pool)
        self._buckets: dict[tuple[str, int, bool], AbstractBucket] = {}

    async def take(self, name: str, per_minute: int) -> float:
        """Counts one use and gives 0, or else gives the seconds until one is allowed."""
        try:
            return await self._take(name, per_minute, self.redis)
        except RedisError as error:
            _log.warning("Redis did not answer, so this process counts alone: %s", type(error).__name__)
            self._buckets.pop((name, per_minute, True), None)  # a restarted Redis has forgotten its script
            return await self._take(name, per_minute, None)

    async def wait(self, name: str, per_minute: int) -> None:
        while seconds := await self.take(name, per_minute):  # noqa: ASYNC110
            await asyncio.sleep(seconds)

    async def _take(self, name: str, per_minute: int, redis: Redis | None) -> float:
        key = name, per_minute, redis is not None
        if key not in self._buckets:
            rates = [Rate(per_minute, Duration.MINUTE)]
            made = InMemoryBucket(rates) if redis is None else RedisBucket.init(rates, redis, f"rose-rate:{name}")
            self._buckets[key] = await _resolved(made)
        bucket, use = self._buckets[key], RateItem(name, time.time_ns() // 1_000_000)
        await _resolved(bucket.leak(use.timestamp))
        if await _resolved(bucket.put(use)):
            return 0
        return max(float(await _resolved(bucket.waiting(use))) / 1000, 0.01)

    async def close(self) -> None:
        if self.redis:
            await self.redis.aclose()


async def _resolved(value: Any) -> Any:
    """The library's buckets answer at once in memory, and by awaitable on Redis."""
    return await value if inspect.isawaitable(value) else value
