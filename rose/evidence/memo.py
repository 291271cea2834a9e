"""Work that is done once for each side, however many cases share it."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from rose.evidence.side import Side

Fact = TypeVar("Fact")


def per_side(work: Callable[[Side], Fact]) -> Callable[[Side], Fact]:
    """Keeps the answer as long as the side lives. It must not refer to the side. Two threads may both do the work."""
    known: WeakKeyDictionary[Side, Fact] = WeakKeyDictionary()

    @wraps(work)
    def recall(side: Side) -> Fact:
        if side not in known:
            known[side] = work(side)
        return known[side]

    return recall
