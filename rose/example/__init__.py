"""A small invented database and a dozen cases about it."""

import sqlite3
import tempfile
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from rose.errors import InputError


def write_example(folder: Path) -> tuple[Path, Path]:
    """Returns the file of cases and the folder of databases."""
    bundled = files(__name__)
    cases, databases = folder / "cases.json", folder / "databases"
    contents = {
        cases: (bundled / "cases.json").read_bytes(),
        databases / "ferries/ferries.sqlite": _database((bundled / "ferries.sql").read_text("utf-8")),
        databases / "ferries/database_description/sailing.csv": (bundled / "sailing.csv").read_bytes(),
    }
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError("exists and would be overwritten", source=path, mend="Name another folder.")
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", source=folder) from error
    return cases, databases


def _database(script: str) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "example.sqlite")
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"BEGIN; {script} COMMIT;")
        return path.read_bytes()
