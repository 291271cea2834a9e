"""A system that is a Python function: one that is named runs in processes of its own, and one that is given here."""

import asyncio
import inspect
import json
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rose.asking import host
from rose.asking.answers import MOST_BYTES, TOO_LONG, Outcome, too_late
from rose.concurrency import run_all
from rose.digests import digest, file_digest
from rose.errors import InputError, Outage

_IMPORT_SECONDS = 300


class _Host:
    """One process that has imported the function. Whatever it prints goes to standard error."""

    def __init__(
        self, process: asyncio.subprocess.Process, replies: asyncio.StreamReader, requests: asyncio.StreamWriter
    ) -> None:
        self._process, self._replies, self._requests = process, replies, requests
        # Its own children hold the line open too, and would make a crash look like a hang.
        self._ended = asyncio.create_task(process.wait())
        self._ended.add_done_callback(lambda _: self._kill())

    @classmethod
    async def start(cls) -> "_Host":
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-u", host.__file__, str(theirs.fileno())),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        return cls(process, *await asyncio.open_unix_connection(sock=ours, limit=MOST_BYTES))

    async def exchange(self, message: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Raises TimeoutError, or EOFError with the reason. The host is then of no more use."""
        async with asyncio.timeout(seconds):
            self._requests.write(json.dumps(message).encode() + b"\n")
            try:
                return dict(json.loads(await self._replies.readuntil()))
            except asyncio.LimitOverrunError:
                raise EOFError(TOO_LONG) from None
            except (EOFError, ConnectionError, ValueError):
                code = await asyncio.shield(self._ended)
        how = f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"
        raise EOFError(f"its process ended ({how})")

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    async def end(self, patience: float = 0) -> None:
        """With patience, it may first flush its logs and traces."""
        self._requests.close()
        try:
            await asyncio.wait([self._ended], timeout=patience)
        finally:
            if self.alive:
                self._kill()
        await self._ended

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


class NamedFunction:
    """MODULE:FUNCTION or FILE.py:FUNCTION. Each question in flight has a process, so it need not be thread-safe."""

    def __init__(self, name: str, folder: Path, timeout: float) -> None:
        module, _, function = name.rpartition(":")
        if not module or not all(part.isidentifier() for part in function.split(".")):
            mend = "Write MODULE:FUNCTION, such as assistant:answer, or FILE.py:FUNCTION, or a URL with its http://."
            raise InputError("this names no function and is no URL", source="--system", mend=mend)
        self.identity: object = name, str(folder.resolve())
        self.version = ""
        self._name, self._timeout = name, timeout
        self._start = {"module": module, "function": function, "folder": str(folder.resolve()), "timeout": timeout}
        self._hosts: set[_Host] = set()
        self._idle: list[_Host] = []

    async def open(self) -> None:
        try:
            self.version = await self._add_host()
        except EOFError as error:
            mend = f"It is looked for in {self._start['folder']}, and among the packages that are installed with ROSE."
            raise InputError(f"{self._name} cannot be loaded: {error}", source="--system", mend=mend) from None

    async def widen(self, concurrency: int) -> None:
        try:
            await run_all(self._add_same() for _ in range(concurrency - len(self._idle)))
        except EOFError as error:
            mend = "If only one copy of it can run, as when it locks a file, add --system-concurrency 1."
            raise InputError(f"{self._name} cannot be loaded twice: {error}", source="--system", mend=mend) from None

    async def _add_same(self) -> None:
        if await self._add_host() != self.version:
            raise Outage(f"The code of {self._name} has changed during the run")

    async def _add_host(self) -> str:
        """Returns a digest of the system's source files."""
        self._hosts.add(new := await _Host.start())
        try:
            reply = await new.exchange(self._start | {"path": sys.path}, max(self._timeout, _IMPORT_SECONDS))
        except TimeoutError:
            raise EOFError("its import does not end") from None
        if "error" in reply:
            raise EOFError(reply["error"])
        self._idle.append(new)
        return _code_digest(reply["files"])

    async def ask(self, question: dict[str, Any]) -> Outcome:
        self._idle = [each for each in self._idle if each.alive]
        try:
            while not self._idle:
                await self._add_same()
        except EOFError as error:
            raise Outage(f"{self._name} cannot be loaded again: {error}") from None
        taken, started = self._idle.pop(), time.perf_counter()
        try:
            outcome = Outcome(**await taken.exchange(question, self._timeout))
        except (TimeoutError, EOFError) as error:
            is_late = isinstance(error, TimeoutError)
            outcome = too_late(self._timeout) if is_late else Outcome(time.perf_counter() - started, error=str(error))
            await taken.end()
            self._hosts.remove(taken)
        else:
            self._idle.append(taken)
        return outcome

    async def aclose(self) -> None:
        hosts, self._hosts = self._hosts, set()
        await run_all(each.end(host.GRACE_SECONDS if each in self._idle else 0) for each in hosts)


class GivenFunction:
    """A function of this process. A thread cannot be ended, so one that is late is left behind."""

    def __init__(self, function: Callable[[dict[str, Any]], Any], timeout: float) -> None:
        try:
            host.check_callable(function)
        except TypeError as error:
            raise InputError(str(error), source="--system") from None
        self._function, self._timeout = function, timeout
        self.identity: object = _marks(function)
        self.version = _code_digest([code.co_filename] if (code := getattr(function, "__code__", None)) else [])
        self._loop: asyncio.AbstractEventLoop

    async def open(self) -> None:
        """An async function gets a loop apart from ours, so that it misses its deadline even if it blocks."""
        self._loop = loop = asyncio.new_event_loop()

        def serve() -> None:
            with asyncio.Runner(loop_factory=lambda: loop):
                loop.run_forever()

        threading.Thread(target=serve, name="rose-system", daemon=True).start()

    async def widen(self, concurrency: int) -> None:
        """Each call makes its own thread."""

    async def ask(self, question: dict[str, Any]) -> Outcome:
        done: Future[dict[str, Any]] = Future()
        done.set_running_or_notify_cancel()
        tasks: list[Future[Callable[[], Any]]] = []

        def call() -> Any:
            if not inspect.isawaitable(value := self._function(json.loads(json.dumps(question)))):
                return value
            tasks.append(asyncio.run_coroutine_threadsafe(host.awaited(value), self._loop))
            return tasks[0].result()()

        threading.Thread(target=lambda: done.set_result(host.outcome_of(call)), name="rose-system", daemon=True).start()
        try:
            return Outcome(**await asyncio.wait_for(asyncio.wrap_future(done), self._timeout))
        except TimeoutError:
            return too_late(self._timeout)
        finally:
            for task in tasks:
                task.cancel()

    async def aclose(self) -> None:
        with suppress(RuntimeError):  # it is closed already
            self._loop.call_soon_threadsafe(self._loop.stop)


def _code_digest(files: list[str]) -> str:
    return digest([file_digest(Path(file)) for file in files if Path(file).is_file()])


def _marks(function: Any) -> list[object]:
    """Its name, and the settings that it carries, which tell apart two systems that were made by the same code."""
    if isinstance(function, partial):
        return [*_marks(function.func), _texts(*function.args, *function.keywords.values())]
    named = function if hasattr(function, "__qualname__") else type(function)
    state = getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    closed = inspect.getclosurevars(function).nonlocals.values() if inspect.isfunction(function) else ()
    return [named.__module__, named.__qualname__, _texts(*state, *closed)]


def _texts(*values: object) -> list[str]:
    return [value for value in values if isinstance(value, str)]
