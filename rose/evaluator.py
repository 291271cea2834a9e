"""`rose.Evaluator`, which scores one case at a time and stays warm between them."""

import asyncio
import uuid
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from datetime import date
from typing import Any, Self

from rose.cases import Case, File
from rose.copies import OnePerProcess, kept, lock
from rose.errors import InputError
from rose.formats.records import FIELDS, GOLD_SQL_FIELDS
from rose.formats.submission import read_submission
from rose.judging.model_judge import ModelJudge
from rose.limits import Limits
from rose.providers.usage import Usage
from rose.runs.result import Result
from rose.runs.series import Scored, Series, Settings, waited_for

# In a file `sql` is a gold, and in an assistant's answer it is the prediction.
_KEYWORDS = [name for name in FIELDS if name not in GOLD_SQL_FIELDS[1:]]


class Evaluator(OnePerProcess[Settings]):
    """Scores single cases as `rose.score` does, and keeps its databases, processes and connections between calls.

    Any thread and any event loop may call it. It need not be closed. The arguments mean what those of `rose.score`
    mean, but `max_cost` covers its whole life, and with no `now` the clock is the day of each call.

    Raises:
        InputError: An argument is wrong.
        StoreError: The store cannot be opened.
    """

    _series: Series | None = None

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
        given = {name: value for name, value in locals().items() if name != "self"}
        self._set_up(uuid.uuid4().hex, Settings.of(given))
        self._series = Series(self._settings)

    def score(self, case: Case | Mapping[str, Any] | None = None, /, **fields: Any) -> Result:
        """Scores a `Case`, or a record such as a file of cases holds. Keywords are fields, which add to the record.

        A score of None means that the case is unscored, through no fault of the prediction.

        Raises:
            InputError: The case cannot be read.
            StoreError: The store cannot be written.
        """
        return waited_for(self._submit(case, fields)).result

    async def ascore(self, case: Case | Mapping[str, Any] | None = None, /, **fields: Any) -> Result:
        """As `score`, without holding up the caller's event loop."""
        return (await asyncio.wrap_future(self._submit(case, fields))).result

    @property
    def judge(self) -> str:
        return self._here().judge.name

    @property
    def usage(self) -> Usage:
        """What all the calls so far asked of a model, and what that cost."""
        return self._here().usage

    @property
    def warnings(self) -> list[str]:
        """Each warning so far, once."""
        return self._here().warnings

    @property
    def signature(self) -> str | None:
        """That of one run on all the cases so far, or None before the first."""
        return self._here().signature

    def close(self) -> None:
        """Ends its processes. A case that is still being judged is left unscored."""
        self._closed = True
        if self._series and not self._series.inherited:
            self._series.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _here(self) -> Series:
        """Another process can use none of this one's threads and connections, so it starts its own."""
        with lock:
            if self._series is None or self._series.inherited:
                series = Series(self._settings)
                if self._settings.options.max_cost is not None and isinstance(series.judge, ModelJudge):
                    mend = "Use threads, or make an Evaluator with its own max_cost in each process."
                    raise InputError("cannot cover a copy in another process", source="max_cost", mend=mend)
                kept.append(self._series)
                self._series = series
            return self._series

    def _submit(self, case: Case | Mapping[str, Any] | None, fields: Mapping[str, Any]) -> Future[Scored]:
        if self._closed:
            raise InputError("this Evaluator is closed", mend="Make a new one.")
        series = self._here()
        if unknown := [name for name in fields if name not in (*_KEYWORDS, *series.reading.columns.values())]:
            raise InputError(f"{unknown[0]} is no field of a case", mend=f"They are {', '.join(_KEYWORDS)}.")
        if isinstance(case, Mapping) or case is None:
            case = {**(case or {}), **fields}
        elif fields or not isinstance(case, Case):
            mend = "Give a Case alone, or a dictionary or keywords such as question, gold_sql and predicted_sql."
            raise InputError(f"cannot score a {type(case).__name__}{' with keywords' * bool(fields)}", mend=mend)
        submission = read_submission([case], reading=series.reading)
        return series.submit(submission.cases[0], submission.warnings)
