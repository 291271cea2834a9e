"""`rose prune`, and the holds that an older store is given."""

import io
import sqlite3
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from rose.store import tables
from rose.store.store import Store, utc_today
from rose_api.service.databases import ServiceDatabases
from support.model_server import ModelServer
from support.scenes import passing, record
from support.traces import files_holding, tables_holding

RELEASED = Path(__file__).parents[1] / "promises/store-0001-full.sql"


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("ROSE_STORE_URL", request.getfixturevalue("postgres").new_database())
    with Store() as store:
        yield store


def removed(cli, *flags):
    return {name: number for name, number in cli("prune", *flags, "--json").json["removed"].items() if number}


def test_what_is_unused_for_long_goes_and_paid_replies_only_if_asked(store, garden, cli, home):
    old, used = (record("SELECT 1", "SELECT 1", f"Which {word}?") for word in ("forgotten", "remembered"))
    with ModelServer(passing) as model:
        garden.score([old, used | {"question_id": 2}], model)
        with store.writing() as connection:
            connection.execute(tables.holds.update().values(day=utc_today() - timedelta(days=31)))
        garden.score([used], model)
        assert removed(cli) == removed(cli, "--older-than", 31, "--replies") == {}
        assert removed(cli, "--older-than", 30, "--replies", "--dry-run") == {"results": 1, "replies": 1}
        assert removed(cli, "--older-than", 30) == {"results": 1}
        assert removed(cli, "--older-than", 60, "--replies") == {}
        assert tables_holding(store, "forgotten") == {"replies"}
        assert "Removed 1 model reply from" in cli("prune", "--older-than", 30, "--replies").out
        assert not tables_holding(store, "forgotten") and not files_holding(home, "forgotten")
        assert garden.score([used], model).usage.calls == 0
    assert removed(cli, "--older-than", 0) == {"results": 1}
    assert "--older-than" in cli("prune", "--replies").err


def test_a_replaced_upload_goes_and_its_space_is_given_back(store, garden, cli, home):
    with closing(ServiceDatabases(store, None)) as databases:
        for change in ("CREATE TABLE big AS SELECT randomblob(3000000) AS b", "DROP TABLE big; VACUUM"):
            garden.execute(change)
            with garden.path.open("rb") as file:
                databases.add(file, "garden.sqlite", None, 10**9)
            pins = databases.pin(["garden"])[1]
        pruned = cli("prune", "--json").json
        assert pruned["removed"].items() >= {"uploads": 1, "copies": 1}.items()
        assert pruned["bytes_before"] - pruned["bytes_after"] > 2_900_000
        assert [copy.name for copy in (home / "databases").iterdir()] == [pins["garden"]["upload"]]


def test_no_copy_of_a_removed_csv_file_is_left_on_disk(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with Store() as store, closing(ServiceDatabases(store, None)) as databases:
        databases.add(io.BytesIO(b"name\nconfidential\n"), "people.csv", None, 10**9)
        assert not list(scratch.glob("rose-*"))
        databases.pin(["people"])
        assert list(scratch.glob("rose-*"))
        with store.writing() as connection:
            connection.execute(tables.uploads.delete())
        databases.sweep()
        assert not list(scratch.glob("rose-*"))


def test_old_runs_of_a_released_store_go_unless_they_are_in_use(home, cli):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection, connection:
        connection.executescript(RELEASED.read_text())
        connection.execute("UPDATE runs SET finished = '2020-01-01 00:00:00'")
    # Each of its results and replies is some run's.
    assert removed(cli, "--older-than", 0, "--replies").keys() <= {"responses"}
    pruned = cli("prune", "--older-than", 30, "--runs", "--replies", "--json").json
    assert (pruned["removed"]["runs"], pruned["removed"]["results"], pruned["runs_in_use"]) == (2, 1, 2)
    with Store() as store, store.reading() as connection:
        names = set(connection.scalars(sa.select(tables.runs.c.name)))
        results = filter(None, connection.scalars(sa.select(tables.run_cases.c.result)))
        asked = {step["request"] for result in results for step in result["steps"]}
        assert asked == set(connection.scalars(sa.select(tables.replies.c.key)))
    assert names == {"careful", "careless", "labels", "Audit of plants@1"}
