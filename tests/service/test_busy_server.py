from contextlib import closing

import psycopg

from rose.store.store import Store
from rose_api.service.databases import ServiceDatabases
from support.scenes import PLANTS


def test_a_worker_goes_on_though_a_server_has_changed_since_the_run_was_accepted(postgres, monkeypatch):
    monkeypatch.setenv("ROSE_DB_GARDEN", url := postgres.new_database())
    with psycopg.connect(url, autocommit=True) as connection, Store() as store:
        connection.execute(PLANTS)
        with closing(ServiceDatabases(store, None, allow_privileged=True)) as server:
            server.connect("garden", "ROSE_DB_GARDEN")
            _, pins = server.pin(["garden"])
        connection.execute("CREATE TABLE weed(name TEXT)")
        with closing(ServiceDatabases(store, None, allow_privileged=True)) as worker:
            assert worker.open_pinned("garden", pins).digest != pins["garden"]["digest"]
