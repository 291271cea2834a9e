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


def connect(uri: str) -> sqlite3.Connection:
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


def copy_bytes(source: BinaryIO, target: BinaryIO) -> None:
    source.seek(0)
    shutil.copyfileobj(source, target, 1 << 18)
    target.flush()


class FileCopy:
    """A copy, with unused connections to it. It serves one task after another for as long as none commits."""

    def __init__(self, path: Path) -> None:
        self.unused: list[sqlite3.Connection] = []
        self.file = nameless_file(lambda name: self.unused.extend(connect(name) for _ in range(_CONNECTIONS)))
        try:
            self._fill(path)
        except BaseException:
            self.close()
            raise
        self.size = self.file.seek(0, os.SEEK_END)

    def _fill(self, path: Path) -> None:
        with path.open("rb") as source:
            copy_bytes(source, self.file)
        # These bytes of the header say that there is no write-ahead log, which a file with no name cannot have.
        self.file.seek(18)
        self.file.write(b"\1\1")
        self.file.flush()

    def close(self) -> None:
        while self.unused:
            self.unused.pop().close()
        with contextlib.suppress(OSError):  # on a full disk it tries again to write what is left
            self.file.close()


_kept: dict[object, FileCopy] = {}


def copy_of(uri: str, digest: str) -> FileCopy:
    """A copy that has an unused connection. The process keeps the last one, until the file has another digest."""
    with contextlib.closing(connect(uri)) as source:
        path = Path(source.execute("PRAGMA database_list").fetchone()[2])
    key = uri, digest
    if key not in _kept or not _kept[key].unused:
        discard_copy()
        _kept[key] = FileCopy(path)
    return _kept[key]


def discard_copy() -> None:
    while _kept:
        _kept.popitem()[1].close()
