"""Reads an uploaded spreadsheet or Parquet file in a process of its own, since a small one can hold any amount."""

import pickle
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from rose.errors import InputError
from rose.formats.records import Content, read_content
from rose_api.service.errors import TooLarge

_MEMORY_BYTES, _SECONDS = 2 << 30, 120


def unpacked(path: Path, columns: Iterable[str], most_bytes: int) -> Content:
    command = [sys.executable, "-P", "-m", __name__]
    try:
        job = pickle.dumps((path, list(columns), most_bytes))
        reply = subprocess.run(command, input=job, capture_output=True, timeout=_SECONDS, check=True).stdout
    except subprocess.SubprocessError:
        problem = "the file is damaged, or takes too much memory or time to read"
        raise InputError(problem, source=path, mend="Save it as CSV or JSON Lines.") from None
    if not reply:
        raise too_large(most_bytes)
    content: Content | InputError = pickle.loads(reply)
    if isinstance(content, InputError):
        raise content
    return content


def too_large(most_bytes: int) -> TooLarge:
    return TooLarge(f"Once unpacked, the file is larger than the limit of {most_bytes:,} bytes.")


def _answer(path: Path, columns: list[str], most_bytes: int) -> bytes:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES if hard < 0 else min(_MEMORY_BYTES, hard), hard))
    try:
        reply = pickle.dumps(read_content(path, columns))
    except InputError as error:
        return pickle.dumps(error)
    return reply if len(reply) <= most_bytes else b""


if __name__ == "__main__":
    sys.stdout.buffer.write(_answer(*pickle.load(sys.stdin.buffer)))
