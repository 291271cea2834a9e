"""Stored data keeps opening. Each dump was written by the release whose format it names, and is never edited."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rose.audit.finding import stored_findings
from rose.audit.review import decisions_on
from rose.store import tables
from rose.store.replies import StoredReplies
from rose.store.store import REVISION, Store
from rose_api.service.boards import Boards
from rose_api.service.service import Service
from rose_api.service.settings import ServiceSettings
from rose_validation.catalogue import describe_history, describe_judges
from support.deployment import ADMIN_KEY

DUMPS = sorted(Path(__file__).parent.glob("store-*.sql"))


@pytest.fixture(params=DUMPS, ids=lambda dump: dump.stem)
def store(request, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript(request.param.read_text())
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        counts = {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in names}
    with Store() as opened:
        with opened.reading() as connection:
            for name, table in tables.metadata.tables.items():
                assert len(connection.execute(table.select()).all()) >= counts.get(name, 0), name
        yield opened


def test_the_current_format_has_a_dump():
    assert f"store-{REVISION}.sql" in [dump.name for dump in DUMPS]


def test_every_kind_of_record_is_read(store):
    service = Service(ServiceSettings(), store)
    assert service.keys.find(ADMIN_KEY).role == "admin"
    assert [judge["validated"] for judge in describe_judges(store)] == [False, True]
    assert describe_history(store)[0]["forced"] == "a trial"
    cases = service.datasets.cases(service.datasets.named("plants@1"))
    assert (stored_findings(store, cases)[0].tags, decisions_on(store, cases)[0][0].action) == (("GoldX",), "accept")
    board = Boards(service).view(Boards(service).listing(public_only=False)[0]["id"])
    ((entry,), _) = service.runs.entries(board.runs["ours"])
    assert (board.board.entries[0].rose, entry.result.stage) == (100, "refuter")
    assert "north bed" in StoredReplies(store).exchange(entry.result.steps[0].request)["content"]
    assert "plant" in service.databases.pin(["garden"])[0]["garden"].schema.relations
    service.databases.close()


def test_paid_replies_are_still_found(store, cli, garden):
    service = Service(ServiceSettings(), store)
    (run,), _ = service.runs.page(0, 1, name="ours")
    cases = [entry.case for entry in service.runs.entries(run)[0]]
    report = garden.score(cases, judge=run.judge, batch_out=garden.folder / "requests.jsonl")
    assert (report.exported, report.summary.rose) == (0, 100)
