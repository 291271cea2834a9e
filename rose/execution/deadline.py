"""The time limit on a driver's work, in the child process that does it."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator

from rose.engines.driver import Connection, QueryFault, ServerFault, Unreachable
from rose.execution.sqlite_child import end_in

GRACE_SECONDS = 60  # for connecting and cleaning up; the work itself is interrupted on time
_TICK_SECONDS = 0.05


def allowance(seconds: float) -> float:
    """How long each step of ROSE's own work on a copy may take, under a query's limit of so many seconds."""
    return min(10 * seconds + 60, 1e6)


class Deadline:
    """Interrupts the work once it has had its time.

    An engine in this process has had the processor time that it used. A server has had the time that passed, unless
    this process was suspended meanwhile: the server may then have been too, or have waited for us.
    """

    def __init__(self, seconds: float, *, remote: bool) -> None:
        self.seconds, self._clock = seconds, time.monotonic if remote else time.process_time
        self._remote = remote
        self.passed = self.suspended = False
        self.used = 0.0

    @contextlib.contextmanager
    def watching(self, driver: Connection) -> Iterator[None]:
        """The time spent in here is the query's. It adds up over several calls."""
        end_in(self.seconds + GRACE_SECONDS)
        try:
            with self._counting(driver):
                yield
        finally:
            self.pause()

    def pause(self) -> None:
        """Calls off the watchdog that would report a timeout, and leaves one that only ends a process that hangs."""
        end_in(0)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 10 * allowance(self.seconds))

    @contextlib.contextmanager
    def aside(self, driver: Connection, work: str, seconds: float | None = None) -> Iterator[None]:
        """For work that is not the query's. It has time of its own, and its failure leaves the case unscored."""
        if self.passed:
            raise QueryFault("interrupted")
        own = Deadline(seconds or allowance(self.seconds), remote=self._remote)
        self.pause()
        try:
            with own._counting(driver):
                yield
        except MemoryError:
            raise ServerFault(f"{work} runs out of memory. Raise --max-memory") from None
        except (QueryFault, Unreachable) as error:
            if not own.passed:
                raise ServerFault(f"{work} fails: {error}") from None
        if own.passed:
            raise ServerFault(f"{work} takes more than {own.seconds:g} s. Raise --timeout")

    @contextlib.contextmanager
    def _counting(self, driver: Connection) -> Iterator[None]:
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(driver, self._clock() - self.used, done))
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _watch(self, driver: Connection, start: float, ended: threading.Event) -> None:
        done = False
        while not done and not self.passed:
            done = ended.wait(min(_TICK_SECONDS, self.seconds))
            before, self.used = self.used, self._clock() - start
            self.suspended |= self._remote and self.used - before > _TICK_SECONDS + max(0.5, self.seconds / 10)
            self.passed = self.used >= self.seconds and not done
        if self.passed:
            driver.interrupt()
