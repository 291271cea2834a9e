"""`rose backup` and `rose restore`."""

import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest

from rose.store import backups, tables
from rose.store.store import REVISION, Store
from support.deployment import Deployment
from support.model_server import ModelServer
from support.scenes import failing, passing, record
from support.servers import wait_until

RELEASED = Path(__file__).parents[1] / "promises/store-0001-full.sql"


@pytest.fixture(params=["sqlite", "postgresql"])
def new_url(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    names = iter("abc")
    return lambda: f"sqlite:///{tmp_path}/{next(names)}.sqlite"


@pytest.fixture
def released(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript(RELEASED.read_text())
    return home / "store.sqlite"


def contents(url=None):
    with Store(url) as store, store.reading() as connection:
        return {
            name: sorted(map(repr, connection.execute(table.select())))
            for name, table in tables.metadata.tables.items()
        }


def test_a_backup_taken_during_a_run_restores_and_the_run_finishes(new_url, garden, tmp_path, cli, monkeypatch):
    cases = [record(f"SELECT {n}", f"SELECT {n}", f"Is {n} {'odd' if n % 2 else 'even'}?", n) for n in range(24)]
    go_on, backup, urls = threading.Event(), tmp_path / "backup", (new_url(), new_url())

    def script(call):
        if "Is 23 " in call.content:
            go_on.wait(60)
        return (passing if " even?" in call.content else failing)(call)

    with ModelServer(script) as model:
        with Deployment(tmp_path, store_url=urls[0]) as first:
            post = first.admin.post
            post("/v1/databases", files={"file": ("garden.sqlite", garden.path.read_bytes())}).raise_for_status()
            judge = post("/v1/judges", json={"model": "compatible/scripted", "base_url": model.url}).json()["name"]
            path = "/v1/runs/" + post("/v1/runs", json={"cases": cases, "judge": judge}).json()["id"]
            wait_until(lambda: first.admin.get(path).json()["finished_cases"] >= 16)
            monkeypatch.setenv("ROSE_STORE_URL", urls[0])
            assert cli("backup", backup).code == 0
            assert first.admin.get(path).json()["state"] == "running"
        go_on.set()
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600
        monkeypatch.setenv("ROSE_STORE_URL", urls[1])
        stored, paid = cli("restore", backup, "--json").json["rows"]["replies"], len(model.calls)
        (elsewhere := tmp_path / "elsewhere").mkdir()
        with Deployment(elsewhere, store_url=urls[1]) as second:
            assert second.finished(path.rpartition("/")[2])["state"] == "done"
            assert [each["score"] for each in second.admin.get(f"{path}/results").json()["items"]] == [1, 0] * 12
            assert stored >= 16 and len(model.calls) - paid == 24 - stored
            # New rows get ids after the restored ones.
            files = {"file": ("other.sqlite", garden.path.read_bytes())}
            assert second.admin.post("/v1/databases", files=files).status_code == 201


def test_a_backup_is_of_one_moment(new_url, tmp_path, monkeypatch):
    monkeypatch.setenv("ROSE_STORE_URL", new_url())
    copy_table = backups._copy_table
    with Store() as store:

        def write_meanwhile(source, target, name):
            with store.writing() as connection:
                connection.execute(tables.datasets.insert().values(name=f"before-{name}", hidden=False))
            return copy_table(source, target, name)

        monkeypatch.setattr(backups, "_copy_table", write_meanwhile)
        assert backups.back_up(tmp_path / "backup")["datasets"] == 0
    assert len(contents()["datasets"]) == len(tables.metadata.tables)


def test_an_older_store_is_backed_up_as_it_is_and_moves_between_engines(released, tmp_path, cli, monkeypatch, postgres):
    assert cli("backup", tmp_path / "old").code == 0
    with closing(sqlite3.connect(released)) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
    expected = contents()
    monkeypatch.setenv("ROSE_STORE_URL", postgres.new_database())
    assert cli("restore", tmp_path / "old").code == cli("backup", tmp_path / "new").code == 0
    on_postgresql = contents()
    assert {name: len(rows) for name, rows in on_postgresql.items()} == {n: len(rows) for n, rows in expected.items()}
    monkeypatch.setenv("ROSE_STORE_URL", f"sqlite:///{tmp_path}/back.sqlite")
    assert cli("restore", tmp_path / "new").code == 0
    assert contents() == on_postgresql


def test_nothing_is_overwritten_unasked(released, tmp_path, cli):
    backup = tmp_path / "backup"
    backup.write_text("precious")
    assert "--replace" in cli("backup", backup).err and backup.read_text() == "precious"
    assert "the store itself" in cli("backup", released, "--replace").err
    assert "cannot be written" in cli("backup", tmp_path / "absent/backup").err
    assert cli("backup", backup, "--replace").code == 0 and stat.S_IMODE(backup.stat().st_mode) == 0o600
    with Store() as store, store.writing() as connection:
        connection.execute(tables.datasets.insert().values(name="later", hidden=False))
    before = contents()
    refused = cli("restore", backup)
    assert refused.code == 2 and "not empty" in refused.err and contents() == before
    assert "the store itself" in cli("restore", released, "--replace").err
    assert cli("restore", backup, "--replace").code == 0 and len(contents()["datasets"]) == 1


def test_a_bad_backup_leaves_the_store_as_it_was(released, tmp_path, cli, garden, new_url, monkeypatch):
    backup, bad = tmp_path / "backup", tmp_path / "bad"
    cli("backup", backup)
    monkeypatch.setenv("ROSE_STORE_URL", new_url())
    cli("restore", backup)
    before, whole = contents(), backup.read_bytes()
    for content in (b"", b"text", whole[: len(whole) // 2], garden.path.read_bytes()):
        bad.write_bytes(content)
        assert "is damaged, or is not a backup" in cli("restore", bad, "--replace").err
    for change, cause in (
        ("DROP TABLE uploads", "is damaged"),
        ("UPDATE alembic_version SET version_num = '0000'", "is damaged"),
        (f"UPDATE alembic_version SET version_num = '{int(REVISION) + 1:04}'", "newer ROSE"),
    ):
        bad.write_bytes(whole)
        with closing(sqlite3.connect(bad)) as connection, connection:
            connection.execute(change)
        refused = cli("restore", bad, "--replace")
        assert refused.code != 0 and cause in refused.err and "Traceback" not in refused.err
    assert contents() == before


def test_a_store_that_is_not_there_is_not_backed_up(tmp_path, cli):
    assert "there is no store here" in cli("backup", tmp_path / "backup").err
    assert not (tmp_path / "backup").exists()
