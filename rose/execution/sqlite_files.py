"""Private copies of a SQLite file. Each loses its name before it is filled, so a crash leaves nothing behind."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_CONNECTIONS = 32


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False, cached_statements=0)


def nameless_file(open_by_uri: Callable[[str], object]) -> BinaryIO:
    """An empty temporary file. SQLite can open it only while it has a name, which is during the call."""
    descriptor, name = tempfile.mkstemp(prefix="rose-copy-")
    file = os.fdopen(descriptor, "r+b")
    try:
        open_by_uri(Path(name).as_uri())
    finally:
        try:
            Path(name).unlink()
        except PermissionError:  # Windows removes no file that is open
            weakref.finalize(file, Path(name).unlink)
    return file


def copy_bytes(source: BinaryIO, target: BinaryIO) -> int:
    source.seek(0)
    shutil.copyfileobj(source, target, 1 << 18)
    target.flush()
    return target.tell()


class FileCopy:
    """A copy, with unused connections to it. It serves one task after another for as long as none commits."""

    def __init__(self, path: Path) -> None:
        self.unused: list[sqlite3.Connection] = []
        self.file = nameless_file(lambda uri: self.unused.extend(_connect(uri) for _ in range(_CONNECTIONS)))
        try:
            with path.open("rb") as source:
                self.size = copy_bytes(source, self.file)
            # These bytes of the header say that it has no write-ahead log, which a file with no name cannot have.
            self.file.seek(18)
            self.file.write(b"\1\1")
            self.file.flush()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        while self.unused:
            self.unused.pop().close()
        with contextlib.suppress(OSError):  # on a full disk it tries again to write what is left
            self.file.close()


_kept: dict[str, FileCopy] = {}


def copy_of(path: Path, version: str) -> FileCopy:
    """A copy that has an unused connection. The process keeps the last one."""
    if version not in _kept or not _kept[version].unused:
        discard_copy()
        _kept[version] = FileCopy(path)
    return _kept[version]


def discard_copy() -> None:
    while _kept:
        _kept.popitem()[1].close()
