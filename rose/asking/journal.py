"""The answers of an unfinished run, each written as it arrives. A finished run leaves none, so none is reused."""

import fcntl
import json
import os
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, TypeVar

from rose.asking.options import AskingOptions
from rose.errors import InputError, StoreError
from rose.store.store import home

T = TypeVar("T")
_KEPT_SECONDS, _FRESH_SECONDS = 30 * 86400, 86400


class Journal:
    """A file in ROSE_HOME. Its first line says when it was begun and by what system, and each other is an answer."""

    def __init__(self, key: str, asking: AskingOptions, *, batch_in: bool) -> None:
        self._asking, self._batch_in, self._is_shared = asking, batch_in, False
        self.warnings: list[str] = []
        self.begun = ""  # when the run that is resumed began
        try:
            self._path, self._file = _locked(key)
        except BlockingIOError:  # the same command is running, perhaps on another system, so nothing may be shared
            self._is_shared, (self._path, self._file) = True, _locked(uuid.uuid4().hex)
            self.warnings.append("The same command is running elsewhere, so this run cannot be resumed.")

    def resume(
        self, version: str, read: Callable[[dict[str, Any]], T], is_failure: Callable[[T], object]
    ) -> dict[str, T]:
        """The saved answers by key, if they are this system's. Otherwise the journal begins anew."""
        asking, (head, saved) = self._asking, self._read(read)
        now = {"version": version, "commit": _commit(asking.folder)}
        # A run of nothing but failures was most likely stopped in order to mend their cause.
        if not all(map(is_failure, saved.values())) and not asking.fresh:
            begun = f"{datetime.fromtimestamp(head['begun'], UTC):%Y-%m-%d %H:%M} UTC"
            if asking.resume or not (doubt := self._doubt(head, now)):
                self.begun = begun
                return saved
            self.warnings.append(f"The answers of an unfinished run of {begun} were not used, since {doubt}.")
        self._file.truncate(0)
        self._write(json.dumps({"begun": time.time()} | now))
        return {}

    def _read(self, read: Callable[[dict[str, Any]], T]) -> tuple[dict[str, Any], dict[str, T]]:
        """The first line, and the answers by key. A line that was cut short is of a question that was in flight."""
        self._file.seek(0)
        head: dict[str, Any] = {}
        answers = {}
        for number, line in enumerate(self._file):
            with suppress(ValueError, KeyError, TypeError, InputError):
                entry = dict(json.loads(line))
                if number:
                    answers[entry["key"]] = read(entry)
                else:
                    head = {name: entry[name] for name in ("begun", "version", "commit")}
        return head, answers if head else {}

    def _doubt(self, then: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
        """Why saved answers may be another system's."""
        if then["version"] != now["version"]:
            return "the system's code has changed"
        if self._batch_in:  # the replies are about those very answers, and may have taken days
            return None
        if not isinstance(self._asking.system, str):
            return "a function that is passed as an object is resumed only with resume=True"
        if then["commit"] != now["commit"]:
            return "the project is at another commit"
        return "they are more than a day old" if time.time() - then["begun"] > _FRESH_SECONDS else None

    def in_time(self, seconds: float, *, timed_out: bool) -> bool:
        """Whether today's deadline would have given the same."""
        timeout = round(self._asking.system_timeout, 4)
        return round(seconds, 4) == timeout if timed_out else seconds <= timeout

    def add(self, key: str, entry: Mapping[str, Any]) -> None:
        # The line break comes first, so that this never continues a line that was cut short.
        self._write("\n" + json.dumps({"key": key, **entry}))

    def _write(self, text: str) -> None:
        self._file.write(text.encode())
        self._file.flush()

    def close(self, *, keep: bool) -> None:
        if self._is_shared or not keep:
            self._file.truncate(0)
            self._path.unlink(missing_ok=True)
        self._file.close()


def _locked(key: str) -> tuple[Path, IO[bytes]]:
    path = home() / "answers" / f"{key[:32]}.jsonl"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for other in path.parent.glob("*.jsonl"):
            with suppress(FileNotFoundError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()
        file = open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    except OSError as error:
        raise StoreError(f"Answers cannot be saved in {path.parent}: {error.strerror}.") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise
    return path, file


def _commit(folder: Path) -> str:
    """CI keeps ROSE_HOME between jobs, and a cancelled job's answers must not be the next commit's."""
    with suppress(OSError):
        return subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True).stdout.strip()
    return ""
