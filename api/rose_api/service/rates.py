"""Limits a minute, counted in Redis where there is one, so that all processes share them."""

import asyncio
import logging
import time
from typing import Any

from limits import RateLimitItem, RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage, RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter
from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

_log = logging.getLogger("rose.rates")


class RateLimits:
    def __init__(self, redis_url: str | None) -> None:
        self.redis = None
        self._own = self._shared = MovingWindowRateLimiter(MemoryStorage())
        if redis_url:
            pool: Any = BlockingConnectionPool.from_url(redis_url, socket_timeout=2, socket_connect_timeout=2)
            self.redis = Redis.from_pool(pool)
            storage = RedisStorage(
                "async+redis://", implementation="redispy", key_prefix="rose-rate", connection_pool=pool
            )
            self._shared = MovingWindowRateLimiter(storage)

    async def take(self, name: str, per_minute: int, *, counted: bool = True) -> float:
        """Counts one use and gives 0, or else gives the seconds until one is allowed."""
        try:
            return await _take(self._shared, RateLimitItemPerMinute(per_minute), name, counted)
        except RedisError as error:
            _log.warning("Redis did not answer, so this process counts alone: %s", type(error).__name__)
            return await _take(self._own, RateLimitItemPerMinute(per_minute), name, counted)

    async def wait(self, name: str, per_minute: int) -> None:
        while seconds := await self.take(name, per_minute):  # noqa: ASYNC110
            await asyncio.sleep(seconds)

    async def close(self) -> None:
        if self.redis:
            await self.redis.aclose()


async def _take(limiter: MovingWindowRateLimiter, rate: RateLimitItem, name: str, counted: bool) -> float:
    if await (limiter.hit if counted else limiter.test)(rate, name):
        return 0
    return max((await limiter.get_window_stats(rate, name)).reset_time - time.time(), 0.01)
