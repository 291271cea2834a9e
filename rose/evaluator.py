"""`rose.Evaluator`, which scores one case at a time and stays warm between them."""

import asyncio
import os
import threading
import uuid
import weakref
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from datetime import date
from typing import Any, Self

from rose.cases import Case, File
from rose.concurrency import OwnLoop
from rose.errors import InputError
from rose.formats.records import FIELDS, case_field
from rose.formats.submission import read_submission
from rose.limits import Limits
from rose.providers.usage import Usage
from rose.runs.options import RunOptions
from rose.runs.result import Result
from rose.runs.series import Series


class Evaluator:
    """Scores single cases as `rose.score` does, and keeps its databases, processes and connections between calls.

    Any thread and any event loop may call it. It need not be closed. The arguments mean what those of `rose.score`
    mean, but `max_cost` covers its whole life, and with no `now` the clock is the day of each call.

    Raises:
        InputError: An argument is wrong.
        StoreError: The store cannot be opened.
    """

    def __init__(
        self,
        databases: File | None = None,
        *,
        field: Mapping[str, str] | None = None,
        no_execute: bool | None = None,
        schema: File | None = None,
        dialect: str | None = None,
        judge: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        house_rules: Iterable[str] | None = None,
        glossary: File | None = None,
        base_url: str | None = None,
        concurrency: int | None = None,
        max_cost: float | None = None,
        price: tuple[float, float] | None = None,
        limits: Limits | None = None,
        now: str | date | None = None,
        allow_privileged: bool | None = None,
        also: Iterable[str] | None = None,
        rulings: File | None = None,
        retry_timeouts: bool | None = None,
    ) -> None:
        options = RunOptions.of(locals())
        self._set_up(uuid.uuid4().hex, databases, field, options)

    def _set_up(self, name: str, databases: File | None, field: Mapping[str, str] | None, options: RunOptions) -> None:
        self._name, self._settings = name, (databases, field, options)
        self._start()
        _by_name[name] = self

    def _start(self) -> None:
        self._series = Series(*self._settings)
        self._loop = OwnLoop("rose-evaluator", self._series.aclose)
        self._stop = weakref.finalize(self, self._loop.stop)

    def score(self, case: Case | Mapping[str, Any] | None = None, /, **fields: Any) -> Result:
        """Scores a `Case`, or a record such as a file of cases holds. Keywords are fields, which add to the record.

        A score of None means that the case is unscored, through no fault of the prediction.

        Raises:
            InputError: The case cannot be read.
            StoreError: The store cannot be written.
        """
        work = self._submit(case, fields)
        try:
            return work.result()
        finally:
            work.cancel()  # after an interrupt, or the spending would go on unseen

    async def ascore(self, case: Case | Mapping[str, Any] | None = None, /, **fields: Any) -> Result:
        """As `score`, without holding up the caller's event loop."""
        return await asyncio.wrap_future(self._submit(case, fields))

    @property
    def judge(self) -> str:
        return self._series.judge.name

    @property
    def usage(self) -> Usage:
        """What all the calls so far asked of a model, and what that cost."""
        return self._series.usage

    @property
    def warnings(self) -> list[str]:
        """Each warning so far, once."""
        return self._series.warnings

    @property
    def signature(self) -> str | None:
        """That of one run on all the questions so far, or None before the first."""
        return self._series.signature

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        """Frameworks copy their metrics. In each process, all the copies are one evaluator."""
        return _copy, (self._name, *self._settings)

    def __repr__(self) -> str:
        return f"<Evaluator with the judge {self.judge}>"

    def _submit(self, case: Case | Mapping[str, Any] | None, fields: Mapping[str, Any]) -> Future[Result]:
        with _lock:
            if not self._stop.alive:
                raise InputError("this Evaluator is closed", mend="Make a new one.")
            if self._loop.inherited:
                self._start()
            return self._loop.submit(_score(self._series, case, fields))


async def _score(series: Series, case: Case | Mapping[str, Any] | None, fields: Mapping[str, Any]) -> Result:
    if unknown := [name for name in fields if not case_field(name) and name not in series.reading.columns.values()]:
        raise InputError(f"{unknown[0]} is no field of a case", mend=f"They are {', '.join(FIELDS)}.")
    if fields and isinstance(case, Case):
        raise InputError("a Case takes no further fields", mend="Change it with dataclasses.replace.")
    record = {**(case or {}), **fields} if fields else case
    submission = read_submission([record], reading=series.reading)  # type: ignore[list-item]
    return await series.score(submission.cases[0], submission.warnings)


_by_name: weakref.WeakValueDictionary[str, Evaluator] = weakref.WeakValueDictionary()
_lock = threading.RLock()


def _copy(name: str, databases: File | None, field: Mapping[str, str] | None, options: RunOptions) -> Evaluator:
    with _lock:
        if not (evaluator := _by_name.get(name)):
            evaluator = Evaluator.__new__(Evaluator)
            evaluator._set_up(name, databases, field, options)
        return evaluator


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
