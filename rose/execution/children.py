"""Long-lived child processes that can be killed, lent to one thread at a time."""

import contextlib
import os
import queue
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator

from rose.execution.database import DatabaseUnavailable
from rose.execution.shares import Turns

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Command = tuple[str, ...]  # the interpreter's arguments


class Child:
    """It writes one byte when it is ready, then answers requests until its input ends."""

    def __init__(self, command: Command, errors: int | None) -> None:
        # 'localtime' must not depend on the machine, and the child must import the ROSE that its parent did.
        settings = {"TZ": "UTC", "PYTHONPATH": os.pathsep.join(sys.path)}
        self.process = subprocess.Popen(
            [sys.executable, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | settings,
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self.replies = self.process.stdin, self.process.stdout

    def send(self, request: bytes) -> None:
        self._requests.write(request)
        self._requests.flush()

    def end(self) -> None:
        self.process.terminate()
        with contextlib.suppress(OSError):
            self._requests.close()
        self.replies.close()
        self.process.wait()


class Children:
    """Starts children as they are needed. `size` of them work at once, shared fairly as `Turns` says."""

    def __init__(self, size: int, *, quiet: bool = True) -> None:
        self._turns = Turns(size)
        self._errors = subprocess.DEVNULL if quiet else None
        self._idle: dict[Command, queue.LifoQueue[Child]] = defaultdict(queue.LifoQueue)
        self.living: set[Child] = set()
        self._closed = False

    @contextlib.contextmanager
    def lend(self, command: Command) -> Iterator[Child]:
        """A child that dies raises EOFError or OSError in its borrower. After any failure it is not used again."""
        with self._turns.take():
            child = self._take(command)
            try:
                yield child
            except BaseException:
                self._end(child)
                raise
            self._idle[command].put(child)
            if self._closed:
                self.close()

    def _take(self, command: Command) -> Child:
        if self._closed:
            raise DatabaseUnavailable("The run was interrupted.")
        with contextlib.suppress(queue.Empty):
            return self._idle[command].get_nowait()
        try:
            child = Child(command, self._errors)
        except OSError as error:
            raise DatabaseUnavailable(f"The process that runs SQL did not start: {error}.") from error
        self.living.add(child)
        if self._closed or not child.replies.read(1):
            self._end(child)
            raise DatabaseUnavailable("The process that runs SQL did not start.")
        return child

    def _end(self, child: Child) -> None:
        self.living.discard(child)
        child.end()

    def close(self) -> None:
        self._closed = True
        for child in list(self.living):
            child.process.terminate()  # a busy child is cleaned up by the thread that waits for it
        for idle in list(self._idle.values()):
            with contextlib.suppress(queue.Empty):
                while True:
                    self._end(idle.get_nowait())
