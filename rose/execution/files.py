"""Notices when a database's files are written to, even if their content is then put back."""

import contextlib
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rose.digests import file_digest
from rose.execution.database import DatabaseChanged, DatabaseUnavailable

_TICK_SECONDS = 0.02  # file times move in steps of up to this


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    touched: int  # unlike the time of modification, no program can set it back


class DatabaseFiles:
    """A database's file as it is now, and its logs: the files beside it that hold commits which it still lacks."""

    def __init__(self, db_id: str, path: Path, log_suffixes: Sequence[str] = ()) -> None:
        self._db_id, self.path = db_id, path.resolve()
        self._log_paths = [Path(f"{self.path}{suffix}") for suffix in log_suffixes]
        self.stamps = self._stamps()
        self.logs = [log for log, stamp in zip(self._log_paths, self.stamps[1:], strict=True) if stamp]
        # A write in the same tick as the last one would leave the times as they are, so reading waits for the next.
        newest = max((max(stamp.modified, stamp.touched) for stamp in self.stamps if stamp), default=0)
        if abs(time.time() - newest / 1e9) < _TICK_SECONDS:
            time.sleep(_TICK_SECONDS)

    def _stamps(self) -> tuple[_Stamp | None, ...]:
        # A mere reader may leave an empty log, or set a log's owner.
        logs = (stamp and stamp._replace(touched=0) for stamp in map(_stamp, self._log_paths))
        return _stamp(self.path), *logs

    def digest(self) -> str:
        return self._digest(self.path)

    def log_digests(self) -> list[str]:
        return list(map(self._digest, self.logs))

    def _digest(self, path: Path) -> str:
        with self.reading():
            try:
                return file_digest(path)
            except OSError as error:
                raise DatabaseUnavailable(f"{path.name} cannot be read: {error.strerror}.") from error

    def check(self) -> None:
        if self._stamps() != self.stamps:
            raise DatabaseChanged.of(self._db_id)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Raises DatabaseChanged in place of the outcome of any reading that a write may have reached."""
        self.check()
        try:
            yield
        except DatabaseUnavailable:
            self.check()
            raise
        self.check()


def private_folder(owner: object) -> tuple[Path, Callable[[], object]]:
    """A temporary folder that lasts as long as its owner, and a way to remove it sooner."""
    folder, maker = Path(tempfile.mkdtemp(prefix="rose-copy-")), os.getpid()

    def remove() -> None:
        if os.getpid() == maker:  # a fork that ends must leave it to its parent
            shutil.rmtree(folder, ignore_errors=True)

    return folder, weakref.finalize(owner, remove)


def _stamp(path: Path) -> _Stamp | None:
    """None for a file that is absent or empty."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return _Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) if stat.st_size else None
