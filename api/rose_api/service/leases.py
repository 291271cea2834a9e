"""A worker's lease on a chunk. It keeps two workers from paying for one chunk when the queue has lost track of it."""

import asyncio
import contextlib

from redis.asyncio import Redis
from redis.exceptions import RedisError

_RENEW_SECONDS = 0.25
_QUIET_MS = 2000  # after Redis has been emptied, for workers to say again what they hold
_BIRTH, _LIFE_MS = "rose-birth", 10**12  # what is left of this key's life tells how long Redis remembers


class Leases:
    """Leases only save money. Results are right without them."""

    def __init__(self, redis: Redis | None, lease_seconds: float) -> None:
        self._redis, self._lease_ms = redis, max(round(1000 * lease_seconds), _QUIET_MS)
        self._held: set[str] = set()
        self._renewing = asyncio.Lock()  # a late renewal must not undo a release

    async def take(self, chunk: str) -> bool:
        if chunk in self._held:
            return False
        if self._redis:
            try:
                async with self._redis.pipeline() as pipeline:
                    pipeline.set(_BIRTH, 1, nx=True, px=_LIFE_MS)
                    pipeline.pttl(_BIRTH)
                    _, left = await pipeline.execute()
                if _LIFE_MS - left < _QUIET_MS or not await self._redis.set(_key(chunk), 1, nx=True, px=self._lease_ms):
                    return False
            except RedisError:
                return False
        self._held.add(chunk)
        return True

    async def release(self, chunk: str) -> None:
        self._held.discard(chunk)
        if self._redis:
            async with self._renewing:
                with contextlib.suppress(RedisError):
                    await self._redis.delete(_key(chunk))

    async def keep(self) -> None:
        while self._redis:
            with contextlib.suppress(RedisError):
                async with self._renewing, self._redis.pipeline() as pipeline:
                    pipeline.set(_BIRTH, 1, nx=True, px=_LIFE_MS)
                    for chunk in self._held:
                        pipeline.set(_key(chunk), 1, px=self._lease_ms)
                    await pipeline.execute()
            await asyncio.sleep(_RENEW_SECONDS)


def _key(chunk: str) -> str:
    return f"rose-hold:{chunk}"
