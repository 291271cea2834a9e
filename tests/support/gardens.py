"""One script as a database of each engine that the checks are tested on."""

from contextlib import contextmanager
from datetime import datetime

import duckdb

import rose
from rose.analysis.side import Side
from rose.execution.sources import open_source
from support.engines import postgres_roles
from support.scenes import Scene

ENGINES = ("sqlite", "postgres", "duckdb")


def build(engine, script, request, folder):
    """Returns what `--databases` takes."""
    if engine == "sqlite":
        return Scene(folder, script).databases
    if engine == "postgres":
        return postgres_roles(
            request.getfixturevalue("postgres"), f"CREATE SCHEMA garden; SET search_path = garden; {script}"
        )[0]
    with duckdb.connect(folder / "garden.duckdb") as connection:
        connection.execute(script)
    return f"duckdb:///{folder / 'garden.duckdb'}"


@contextmanager
def running(place):
    """Gives a function from a query to its side."""
    with open_source(place) as source:
        database = source.open("garden")
        yield lambda sql: Side(sql, database, rose.Limits(), datetime(2026, 1, 1))
