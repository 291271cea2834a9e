"""How often to try, and how long to wait in between."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from rose.providers.bodies import text_at


@dataclass(frozen=True, slots=True)
class Retries:
    attempts: int = 6  # for one request, whatever goes wrong
    malformed_retries: int = 2  # fewer, because each is paid for
    first_wait_seconds: float = 1.0  # doubles with each attempt
    longest_wait_seconds: float = 120.0  # a server that asks for more is given up on
    timeout_seconds: float = 300.0  # for one attempt
    failures_to_stop: int = 20  # requests given up in a row

    def wait(self, attempt: int, requested: float | None) -> float:
        """Seconds to wait after the given attempt, jittered so that calls do not return all at once."""
        if requested is not None:
            return requested * random.uniform(1, 1.25)
        backoff = min(self.first_wait_seconds * 2.0 ** (attempt - 1), self.longest_wait_seconds)
        return backoff * random.uniform(0.5, 1)


def requested_wait(headers: Mapping[str, str], details: Sequence[Any] = ()) -> float | None:
    """The seconds that a response asks us to wait, in its headers or in Google's ``RetryInfo`` detail."""
    retry_after = headers.get("retry-after", "")
    waits = (
        _seconds(headers.get("retry-after-ms", ""), per_second=1000),
        _seconds(retry_after),
        _seconds_until(retry_after),
        *(_seconds(text_at(item, "retryDelay").removesuffix("s")) for item in details),
    )
    return next((wait for wait in waits if wait is not None), None)


def _seconds(text: str, per_second: int = 1) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number / per_second if number >= 0 else None


def _seconds_until(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    wait = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return wait if wait > 0 else None  # a date in the past means that the clocks differ, so back off
