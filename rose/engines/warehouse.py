"""What the drivers of warehouses share: a kept login, the cap on bytes, the wait in a queue, and whose fault it is."""

import contextlib
import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from rose.engines.driver import (
    Address,
    Listed,
    OverLimit,
    QueryFault,
    Queued,
    ServerFault,
    Survey,
    TablePath,
    Unreachable,
)

LOGIN_SECONDS = 20
# A path into a VARIANT, as in `event:Place.City`. It is one token, since unlike a name it keeps its letter case.
VARIANT_PATH = r"(?<=[\w\"`\])]):[A-Za-z_](?:[\w.]|\[[0-9]+\])*|(?<=\])\.[\w.]+"
_KEPT_SECONDS = 600  # well within the life of any session
_NOT_THE_ENGINES = (QueryFault, Unreachable, ImportError, MemoryError, RecursionError, UnicodeError, OverflowError)
_logins: dict[str, tuple[Any, float]] = {}  # each client of this process, and when it was made


class Warehouse(ABC):
    """A login can take seconds, so the next piece of work uses it again. A query must not be able to change it."""

    password_variable: ClassVar[str]  # holds the password or token, if the URL does not

    def __init__(self, address: Address, seconds: float, memory_mib: int) -> None:
        # Some libraries load NumPy, whose buffers for every core would use up the limit on memory.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self.address, self.seconds = address, seconds
        self.server_seconds = math.ceil(seconds + 0.5)  # the server's own limit, which holds if this process is killed
        self.queue_seconds = max(1, seconds / 3)
        self.options = {name: _typed(name, text) for name, text in address["options"].items()}
        self.cap = address["max_scan_bytes"]  # or 0
        self.password = address["password"] or os.environ.get(self.password_variable, "")
        self.database, _, self.schema = address["database"].partition("/")
        self.interrupted = False
        self.untrusted = False  # the work is a query, and not a look at the catalog
        self._waited = 0.0
        self._key = repr([address[part] for part in ("host", "port", "user", "password", "database", "options")])
        self._key += type(self).__name__
        if self._key in _logins and time.monotonic() - _logins[self._key][1] > _KEPT_SECONDS:
            self.log_out()
        if self._key not in _logins:
            with self._translated(lambda error: ServerFault(self.fault(error))):
                _logins[self._key] = self.log_in(), time.monotonic()
        self.client = _logins[self._key][0]

    @abstractmethod
    def log_in(self) -> Any:
        """Returns the library's client, which has a `close` method."""

    @abstractmethod
    def run(self, sql: str) -> Iterator[Sequence[Any]]:
        """Yields the column names and then the rows of any statement, under the server's own limits."""

    @abstractmethod
    def cancel(self) -> None:
        """Ends on the server what `run` began."""

    @abstractmethod
    def fault(self, error: Exception) -> Exception:
        """Sorts an error. Whatever is not known to be the query's fault is a `ServerFault`, and so never a 0."""

    def admit(self, sql: str) -> None:  # noqa: B027
        """Raises if the server's plan for an untrusted query shows that it must not run."""

    def query(self, sql: str, now: str) -> Iterator[Sequence[Any]]:
        self.untrusted = True
        with self.translated():
            self.admit(sql)
            self._heed_deadline()
            for row in self.run(sql):
                self._heed_deadline()
                yield row

    def all(self, sql: str) -> list[Sequence[Any]]:
        """The rows of one of ROSE's own statements."""
        with self.translated():
            return list(self.run(sql))[1:]

    def records(self, sql: str) -> list[dict[str, Any]]:
        """As `all`, for a statement whose columns differ between versions."""
        with self.translated():
            names, *rows = self.run(sql)
        return [dict(zip(map(str.lower, names), row, strict=True)) for row in rows]

    def stamp(self) -> str | None:
        return None

    def surveyed(self, engine: str, paths: Sequence[Sequence[str]], home: str, excess: Sequence[str] = ()) -> Survey:
        """A query need not name the schema `home`."""
        tables: list[TablePath] = sorted(map(tuple, paths))
        listed = [Listed(path, 1 if path[-2] == home else 2) for path in tables]
        return Survey(engine, listed, excess)

    def check_cap(self, estimate: float) -> None:
        if self.cap and estimate > self.cap:
            raise self.over_cap(f"it may scan {estimate / 2**30:,.1f} GiB, which is over")

    def over_cap(self, what: str = "it scans more than") -> OverLimit:
        return OverLimit(f"{what} the cap of {self.cap / 2**30:g} GiB (max_scan_gib in the URL sets it)")

    def wait(self, state: Callable[[], str]) -> None:
        """Asks for the query's state until it is neither "queued" nor "running"."""
        started = time.monotonic()
        while (now := state()) in ("queued", "running"):
            if now == "queued":
                self.queued_for(time.monotonic() - started)
            if self.interrupted:
                self.cancel()  # the deadline may have come before the query had an id
                self._heed_deadline()
            time.sleep(min(0.5, 0.01 + (time.monotonic() - started) / 10))

    def queued_for(self, seconds: float) -> None:
        self._waited = seconds

    def _heed_deadline(self) -> None:
        if self.interrupted:
            raise QueryFault("interrupted")

    def translated(self) -> contextlib.AbstractContextManager[None]:
        return self._translated(self.fault)

    @contextlib.contextmanager
    def _translated(self, sort: Callable[[Exception], Exception]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.interrupted and self._waited > self.queue_seconds:
                raise Queued(f"the query waited {self._waited:.0f} s of its time in the server's queue") from None
            if isinstance(error, _NOT_THE_ENGINES):
                raise
            fault = sort(error)
            message = " ".join(str(fault).split()).rstrip(".") or type(error).__name__
            if isinstance(fault, ServerFault) and not self.interrupted:
                self.log_out()  # the session may have expired
            raise type(fault)(message) from None

    def interrupt(self) -> None:
        self.interrupted = True
        self._try_to_cancel()

    def close(self) -> None:
        self._try_to_cancel()  # rows that were not wanted would keep the query alive

    def _try_to_cancel(self) -> None:
        with contextlib.suppress(Exception):  # the server's own limit then ends the query
            self.cancel()

    def log_out(self) -> None:
        with contextlib.suppress(Exception):
            client, _ = _logins.pop(self._key)
            self._try_to_cancel()
            client.close()


def _typed(name: str, text: Any) -> Any:
    """A URL holds only text, and a library would take "false" for true."""
    if re.search("timeout|port$|_count$|_duration$|attempts$", name) and str(text).isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(str(text).lower(), text)


def text(value: str, *, backslashes: bool = False) -> str:
    """A string literal, for an engine that does or does not read backslashes as escapes."""
    return "'" + (re.sub(r"['\\]", r"\\\g<0>", value) if backslashes else value.replace("'", "''")) + "'"


def quoted(*parts: str, mark: str = '"') -> str:
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts)


def fetched(cursor: Any) -> Iterator[Sequence[Any]]:
    """The column names and the rows of a DB-API cursor that has run its statement."""
    yield [column[0] for column in cursor.description or ()]
    while rows := cursor.fetchmany(2000):
        yield from rows
