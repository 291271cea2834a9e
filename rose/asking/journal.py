"""The answers of an unfinished run, each written as it arrives. A finished run leaves none, so none is reused."""

import fcntl
import json
import os
import time
from contextlib import suppress
from typing import Any

from rose.asking.answers import Answer
from rose.errors import InputError, StoreError
from rose.formats.fields import Submitted
from rose.formats.records import Record
from rose.store.store import home

_KEPT_SECONDS = 30 * 86400


class Journal:
    """A file in ROSE_HOME. Its first line says when it was begun and by what system, and each other is an answer."""

    def __init__(self, key: str) -> None:
        self._path = home() / "answers" / f"{key[:32]}.jsonl"
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            for other in self._path.parent.glob("*.jsonl"):
                with suppress(FileNotFoundError):
                    if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        other.unlink()
            self._file = open(self._path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        except OSError as error:
            raise StoreError(f"Answers cannot be saved in {self._path.parent}: {error.strerror}.") from error
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:  # the same command is running, perhaps on another system, so nothing may be shared
            self._file.close()
            raise

    def read(self) -> tuple[dict[str, Any], dict[str, Answer]]:
        """The first line, and the answers by key. A line that was cut short is of a question that was in flight."""
        self._file.seek(0)
        head: dict[str, Any] = {}
        answers = {}
        for number, line in enumerate(self._file):
            with suppress(ValueError, KeyError, TypeError, InputError):
                entry = dict(json.loads(line))
                if number:
                    submitted = Submitted.read(entry, Record(str(self._path), "", entry))
                    answers[entry["key"]] = Answer(submitted, float(entry["latency"]), entry["failure"])
                else:
                    head = {name: entry[name] for name in ("begun", "version", "commit")}
        return head, answers if head else {}

    def begin(self, head: dict[str, Any]) -> None:
        self._file.truncate(0)
        self._write(json.dumps(head))

    def add(self, key: str, answer: Answer, record: dict[str, Any]) -> None:
        # The line break comes first, so that this never continues a line that was cut short.
        self._write("\n" + json.dumps({"key": key, "latency": answer.latency, "failure": answer.failure} | record))

    def _write(self, text: str) -> None:
        self._file.write(text.encode())
        self._file.flush()

    def discard(self) -> None:
        self._file.truncate(0)
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()
