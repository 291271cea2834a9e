"""The program in which a system's function runs, one question at a time, so that a crash or a hang costs one case.

It is run by its path and imports little, since it shares its process with the user's code.
"""

import faulthandler
import inspect
import json
import os
import queue
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, TypeGuard

FIELDS = ("sql", "predicted_sql", "response", "predicted_result", "predicted_error", "error")
GRACE_SECONDS = 5


def _is_own(file: object) -> TypeGuard[str]:
    """Whether it is a source file of the system, and not of Python, ROSE or an installed package."""
    others = (f"{folder}{os.sep}" for folder in (Path(os.__file__).parent, Path(__file__).parent.parent))
    return isinstance(file, str) and "-packages" not in file and not file.startswith((*others, "<"))


def described(error: BaseException) -> str:
    """The exception, and the last line of the system's own code that led to it."""
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_own(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place


def as_json(value: Any) -> str:
    """What a function returned, as an endpoint would send it. Raises TypeError if there is no such form."""
    if not isinstance(value, Mapping) and any(hasattr(value, name) for name in FIELDS[:3]):
        value = {name: getattr(value, name) for name in FIELDS if hasattr(value, name)}
    if not isinstance(value, Mapping):
        return json.dumps(value)
    # Of the other fields, only text is of use: it may be SQL under a wrong name.
    reply = {str(key): each if key in FIELDS or isinstance(each, str) else None for key, each in value.items()}
    # Any object has a text, which must not pass for a query or a response.
    json.dumps([reply.get(name) for name in FIELDS[:3]])
    return json.dumps(reply, default=_plain)


def _plain(value: Any) -> Any:
    from rose.formats.python_values import cell_of, columns_and_rows

    if table := columns_and_rows(value):
        return {"columns": table[0], "rows": table[1]}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(cell := cell_of(value), bytes):
        raise TypeError("a cell holds bytes")
    return cell


def outcome_of(call: Callable[[], Any]) -> dict[str, Any]:
    """How long the call took, and its value as JSON or else why it has none."""
    started = time.perf_counter()
    try:
        value = call()
    except BaseException as error:
        return {"error": f"it raised {described(error)}", "seconds": time.perf_counter() - started}
    seconds = time.perf_counter() - started
    try:
        return {"json": as_json(value), "seconds": seconds}
    except Exception as error:
        return {"error": f"what it returned cannot be read ({type(error).__name__}: {error})", "seconds": seconds}


async def awaited(work: Awaitable[Any]) -> Callable[[], Any]:
    """Gives the value or raises the error when it is called, since `sys.exit` in a task would stop the loop."""
    try:
        value = await work
    except BaseException as error:

        def fail(error: BaseException = error) -> None:
            raise error

        return fail
    return lambda: value


def _load(module: str, name: str, folder: str) -> Any:
    if module.endswith(".py"):
        file = Path(folder, module).resolve()
        file.stat()
        sys.path[:0] = [str(file.parent), folder]
        found: Any = import_module(file.stem) if file.stem not in sys.modules else None
        if Path(getattr(found, "__file__", None) or "").resolve() != file:
            raise ImportError(f"another module is already named {file.stem}, so rename the file")
    else:
        sys.path.insert(0, folder)
        found = import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    check_callable(found)
    return found


def check_callable(function: Any) -> None:
    if not callable(function):
        raise TypeError(f"it is a {type(function).__name__}, and not a function")
    try:
        inspect.signature(function, follow_wrapped=False).bind({})
    except ValueError:  # a compiled function has no signature
        return
    except TypeError as error:
        raise TypeError(f"it must take one argument, a dictionary ({error})") from None


def _own_files(before: set[str]) -> list[str]:
    loaded = [module for name, module in list(sys.modules.items()) if name not in before]
    return sorted(set(filter(_is_own, (getattr(module, "__dict__", {}).get("__file__") for module in loaded))))


def main() -> None:
    line = socket.socket(fileno=int(sys.argv.pop()))
    line.set_inheritable(False)
    requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
    idle = threading.Event()

    def listen() -> None:
        try:
            for text in line.makefile("rb"):
                idle.clear()
                requests.put(json.loads(text))
        finally:  # ROSE is done, or was killed
            if not idle.is_set():
                os.killpg(0, signal.SIGKILL)
            requests.put(None)

    def reply(message: Mapping[str, Any]) -> None:
        idle.set()
        line.sendall(json.dumps(message).encode() + b"\n")

    threading.Thread(target=listen, daemon=True).start()
    faulthandler.enable()
    if not (start := requests.get()):
        return None
    sys.path[:], before = start["path"], set(sys.modules)
    try:
        function = _load(start["module"], start["function"], start["folder"])
    except BaseException as error:
        return reply({"error": described(error)})
    reply({"files": _own_files(before)})
    loops: list[Any] = []

    def call(question: dict[str, Any]) -> Any:
        if not inspect.isawaitable(value := function(question)):
            return value
        import asyncio

        if not loops:  # one for all questions, since a client belongs to the loop in which it was first used
            loops.append(asyncio.Runner())
        return loops[0].run(awaited(value))()

    while question := requests.get():
        # This timer needs no Python to fire, so it also ends a hang that has outlived ROSE.
        faulthandler.dump_traceback_later(start["timeout"] + GRACE_SECONDS, exit=True)
        outcome = outcome_of(lambda: call(question))
        faulthandler.cancel_dump_traceback_later()
        reply(outcome)
    faulthandler.dump_traceback_later(2 * GRACE_SECONDS, exit=True)
    return None


if __name__ == "__main__":
    main()
