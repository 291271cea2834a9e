"""What keeps verl's reward managers from turning a reward, or a failure, into 0."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class Scores(dict[str, float]):
    """Most managers read ``["score"]``. The `prime` manager reads ``[0]``, and zeroes the whole batch if it cannot."""

    def __missing__(self, key: object) -> float:
        if key == 0:
            return self["score"]
        raise KeyError(key)


class TrainingStopped(BaseException):
    """A reward could not be given. It is no `Exception`, since some managers take any of those for a reward of 0."""


def in_verl() -> bool:
    return "verl" in sys.modules


@contextmanager
def stopping_verl() -> Iterator[None]:
    """Outside verl, errors keep their usual types."""
    try:
        yield
    except Exception as error:
        if not in_verl():
            raise
        raise TrainingStopped(f"ROSE could not give a reward. {type(error).__name__}: {error}") from error
