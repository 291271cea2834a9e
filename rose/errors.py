"""ROSE's exceptions. They share one base, so the command line and the service each translate them in one place."""

import traceback
from pathlib import Path


class RoseError(Exception):
    """Base of everything that ROSE raises on purpose."""


class InputError(RoseError):
    """A mistake in a file, an argument or a setting, found before any work.

    Args:
        problem: What is wrong.
        source: The file or argument that holds the mistake.
        record: The place within the source, such as ``line 4``.
        mend: What the user can do about it.
    """

    def __init__(
        self, problem: str, *, source: object = None, record: str | None = None, mend: str | None = None
    ) -> None:
        self.problem = problem
        self.source = None if source is None else str(source)
        self.record = record
        self.mend = mend
        place = ", ".join(part for part in (self.source, record) if part)
        message = f"{place}: {problem}" if place else problem
        super().__init__(f"{message}. {mend}" if mend else message)


class Outage(RoseError):
    """Something that ROSE depends on is unavailable. The same request may work later."""


class StoreError(RoseError):
    """The store cannot be opened or written."""


def bug_report(error: Exception) -> str:
    """What a user is told of an exception that nobody foresaw. Its message is left out, since it may quote data."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"ROSE broke with {type(error).__name__} in {place}. This is a bug in ROSE, and says nothing of the SQL."
