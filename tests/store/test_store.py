from datetime import datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rose import StoreError
from rose.store import tables
from rose.store.cache import StoredReplies
from rose.store.store import Store
from support.model_server import ModelServer
from support.scenes import record


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("ROSE_STORE_URL", request.getfixturevalue("postgres").new_database())
    with Store() as opened:
        yield opened


def test_the_migrations_build_the_current_format(store):
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_run_is_kept_with_its_exchanges(store, garden):
    cases = [record("SELECT 'a' || char(0)", "SELECT CAST(x'ff' AS TEXT)", "Nul \0?")]
    with ModelServer(lambda call: {"reason": "\0\ud800", "verdict": "incorrect"}) as server:
        first, second = garden.score(cases, server), garden.score(cases, server)
    assert (first.results, len(server.calls)) == (second.results, 1)
    exchange = StoredReplies(store).exchange(first.results[0].steps[0].request)
    assert (exchange["instructions"], exchange["content"]) == (server.calls[0].instructions, server.calls[0].content)


def test_a_dataset_keeps_the_day_it_was_first_seen(store, garden):
    garden.offline("SELECT 1", "SELECT date('now')")
    with store.writing() as connection:
        connection.execute(tables.clocks.update().values(now=datetime(2001, 2, 3)))
    assert garden.offline("SELECT 2", "SELECT date('now')").gold_result.rows == [["2001-02-03"]]


def test_a_newer_format_is_refused(store):
    with store.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer ROSE"):
        Store()


def test_a_password_stays_out_of_the_message(postgres):
    with pytest.raises(StoreError) as raised:
        Store(postgres.url("absent", user="admin:hunter2"))
    assert "hunter2" not in str(raised.value)
