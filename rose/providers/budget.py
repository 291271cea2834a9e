"""Keeps spending under a limit, however many calls are in progress."""

import asyncio
import math
from typing import Protocol

from rose.errors import InputError
from rose.providers.exchange import Unanswered


class Budget(Protocol):
    """Each `reserve` that returns is followed by exactly one `settle`."""

    async def reserve(self, usd: float) -> None:
        """Sets aside the most that a call can cost, or raises `Unanswered` if that will never fit."""

    async def settle(self, reserved_usd: float, spent_usd: float) -> None:
        """Replaces a reservation by what the call did cost."""


class SpendingCap:
    """A budget for one process."""

    def __init__(self, limit_usd: float) -> None:
        if not 0 <= limit_usd < math.inf:
            raise InputError("the limit must be a number from 0 up", source="--max-cost")
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self._reserved: list[float] = []  # not a running sum, whose rounding errors would never clear
        self._settled = asyncio.Event()
        self._turn = asyncio.Lock()  # one waiter at a time, so that large calls are not starved

    async def reserve(self, usd: float) -> None:
        async with self._turn:
            while self.spent_usd + sum(self._reserved) + usd > self.limit_usd:
                if not self._reserved:
                    raise Unanswered(
                        "budget-spent",
                        f"another call could cost ${usd:.4f}, and ${self.spent_usd:.4f} of the "
                        f"${self.limit_usd:g} limit is spent. Raise --max-cost to go on.",
                    )
                self._settled.clear()
                await self._settled.wait()
            self._reserved.append(usd)

    async def settle(self, reserved_usd: float, spent_usd: float) -> None:
        self._reserved.remove(reserved_usd)
        self.spent_usd += spent_usd
        self._settled.set()
