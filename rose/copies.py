"""Lets an object that holds threads and connections be copied or pickled into another process."""

import os
import threading
import weakref
from typing import Any, Generic, TypeVar

S = TypeVar("S")

lock = threading.RLock()  # no fork happens while it is held
# A pool's worker gets a copy with each task, and would start afresh for each. What a fork inherits is its parent's.
kept: list[object] = []


class OnePerProcess(Generic[S]):
    """A copy carries only the settings. In each process, all the copies are one object."""

    def _set_up(self, name: str, settings: S) -> None:
        self._name, self._settings, self._closed = name, settings, False
        with lock:
            _by_name[name] = self

    def __reduce__(self) -> tuple[object, ...]:
        return _copy, (type(self), self._name, self._settings)


_by_name: weakref.WeakValueDictionary[str, OnePerProcess[Any]] = weakref.WeakValueDictionary()


def _copy(kind: type[OnePerProcess[S]], name: str, settings: S) -> OnePerProcess[S]:
    with lock:
        if not (copy := _by_name.get(name)):
            kept.append(copy := kind.__new__(kind))
            copy._set_up(name, settings)
        return copy


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
