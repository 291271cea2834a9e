"""What SQLite keeps beside a database's file, and whether that file is whole."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from rose.execution.database import DatabaseChanged

LOG, JOURNAL = "-wal", "-journal"
_LOG_START = b"\x37\x7f\x06"


def reading_uri(path: Path) -> str:
    """`immutable` takes no lock and leaves no file beside the database. It also ignores a log and a journal."""
    return f"{path.resolve().as_uri()}?mode=ro&immutable=1"


def refuse_half_written(path: Path) -> None:
    """A journal with a header means that the file may hold part of a transaction.

    It is not rolled back, even in a copy, because a journal can name other files for SQLite to delete.
    """
    with suppress(FileNotFoundError), Path(f"{path}{JOURNAL}").open("rb") as journal:
        if any(journal.read(1)):
            mend = "Let its writer finish or, if there is none, query it once with sqlite3"
            raise DatabaseChanged(f"{path.name} is in the middle of a write, as its {JOURNAL} file shows. {mend}.")


def merge_log(path: Path) -> None:
    """Moves the committed rows from the log into the file, which must be a copy of our own. The log is then gone."""
    with Path(f"{path}{LOG}").open("rb") as log:
        if log.read(len(_LOG_START)) not in (b"", _LOG_START):  # SQLite would pass over it without a word
            raise sqlite3.DatabaseError(f"{path.name}{LOG} is not a write-ahead log")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA wal_checkpoint(TRUNCATE)")


def find_damage(path: Path) -> str | None:
    """Reads every page, and describes the first fault."""
    check = "integrity_check"
    with closing(sqlite3.connect(reading_uri(path), uri=True)) as connection:
        connection.text_factory = lambda text: text.decode(errors="replace")
        stand_ins = set[str]()
        while True:
            try:
                (verdict,) = connection.execute(f"PRAGMA {check}(1)").fetchone()
                return None if verdict == "ok" else str(verdict).splitlines()[-1]
            except sqlite3.OperationalError as error:
                # An application's own collations and functions are absent here, so its indexes' order goes unchecked.
                collation = str(error).partition("no such collation sequence: ")[2]
                if collation and collation not in stand_ins:
                    stand_ins.add(collation)
                    connection.create_collation(collation, lambda *_: 0)
                elif check == "quick_check":
                    return str(error)
                check = "quick_check"
            except sqlite3.Error as error:
                return str(error)
