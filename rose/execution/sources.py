"""Where a run's databases come from: a folder, or a URL."""

from os import PathLike
from pathlib import Path
from typing import Self

from rose.execution.engine import Database
from rose.execution.folder import DatabaseFolder
from rose.execution.pool import Pool
from rose.execution.servers import ServerDatabase, read_url


class DatabaseServer:
    """A URL that names a database serves every ``db_id``. One that names none serves the database of each id."""

    def __init__(self, url: str, *, allow_privileged: bool) -> None:
        self._url, self._allow_privileged, self.pool = read_url(url, "--databases"), allow_privileged, Pool()
        self.place = self._url.set(query={}).render_as_string(hide_password=True)

    def open(self, db_id: str) -> Database:
        """Opens the database afresh each time, since its data may have changed."""
        return ServerDatabase(self._url, db_id, self.pool, allow_privileged=self._allow_privileged)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()


def open_source(place: str | PathLike[str], *, allow_privileged: bool = False) -> DatabaseFolder | DatabaseServer:
    if isinstance(place, str) and "://" in place:
        return DatabaseServer(place, allow_privileged=allow_privileged)
    return DatabaseFolder(Path(place))
