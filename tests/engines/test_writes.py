import os
import signal
import subprocess

import psycopg
import pytest

import rose
from support.engines import postgres_roles
from support.model_server import ModelServer
from support.scenes import COMMAND, ENDLESS, PLANTS, Scene, passing, record
from support.servers import wait_until

GOLD = "UPDATE plant SET height = height + 1 WHERE bed = 'north'"
COPIES = "SELECT datname FROM pg_database WHERE datname LIKE 'rose_copy%%' AND datdba = %s::regrole"


def task(predicted, gold=GOLD, number=1, **fields):
    return record(
        predicted, gold, "Add one to the height of the plants in the north bed.", number, writes=True, **fields
    )


def copies(postgres, url):
    with psycopg.connect(postgres.url("postgres")) as admin:
        return admin.execute(COPIES, (url.rpartition("/")[2] + "_owner",)).fetchall()


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path, monkeypatch):
    """Checks afterwards that the source is as it was, and that no copy is left."""
    if request.param == "sqlite":
        where = Scene(tmp_path, PLANTS).databases
    else:
        where, owner = postgres_roles(request.getfixturevalue("postgres"), PLANTS)
        monkeypatch.setenv("ROSE_COPY_URL", owner)
    unchanged = [record("SELECT * FROM plant", "SELECT * FROM plant")]
    before = rose.score(unchanged, where).signature
    yield where
    assert rose.score(unchanged, where).signature == before
    assert request.param == "sqlite" or not copies(request.getfixturevalue("postgres"), where)


def test_effects_are_compared(place):
    predictions = {
        "UPDATE plant SET height = 1 + height WHERE id IN (SELECT id FROM plant WHERE bed <> 'south')": 1,
        "BEGIN; UPDATE plant SET height = 31 WHERE id = 1; UPDATE plant SET height = 3 WHERE id = 2; COMMIT": 1,
        "UPDATE plant SET height = height + 1": 0,
        f"{GOLD}; DELETE FROM plant WHERE id = 3": 0,
        f"{GOLD}; CREATE TABLE extra(x INT)": 0,
        f"{GOLD}; ROLLBACK": 0,
        "SELECT height + 1 FROM plant": 0,
        "DROP TABLE plant": 0,
        "UPDATE plant SET id = 1": 0,
    }
    report = rose.score([task(sql, number=n) for n, sql in enumerate(predictions)], place)
    assert [result.score for result in report.results] == list(predictions.values())


def test_the_judge_is_shown_the_changes(place):
    predicted = ["ALTER TABLE plant ADD COLUMN tall INT", "UPDATE plant SET tall = 1 WHERE height > 50"]
    with ModelServer(passing) as server:
        case = task(predicted, setup_sql=["DELETE FROM plant WHERE id = 2"])
        assert rose.score([case], place, judge="compatible/m", base_url=server.url).summary.scored == 1
    prover, refuter = (call.content for call in server.calls)
    assert all(
        text in prover for text in ("redefined table plant", "1 row of plant [id=3: tall NULL -> 1]", "DELETE FROM")
    )
    assert "Gold changes: updated 1 row of plant [id=1: height 30 -> 31]" in refuter


def test_a_query_sees_what_its_set_up_left(place):
    count = "SELECT count(*) FROM plant"
    cases = [
        record(count, "SELECT 2", setup_sql=["DELETE FROM plant WHERE id = 2"]),
        record(count, "SELECT 3", question_id=2),
    ]
    cases += [
        record(GOLD, GOLD, question_id=3, setup_sql=["SELECT 1"]),
        task(GOLD, number=4, setup_sql=["DROP TABLE absent"]),
    ]
    assert [(r.ex, r.score is None) for r in rose.score(cases, place).results] == [
        (1, False),
        (1, False),
        (None, True),  # the gold is refused too
        (None, True),
    ]


def test_a_write_reaches_no_file_and_keeps_its_deadline(place, tmp_path):
    endless = f"INSERT INTO plant(id) {ENDLESS}"
    attempts = [
        f"ATTACH '{tmp_path}/made' AS x",
        f"DO $$ BEGIN COPY plant TO '{tmp_path}/made'; END $$",
        "DO $$ BEGIN COMMIT; END $$",
    ]
    cases = [task(sql, None, n) for n, sql in enumerate([*attempts, endless])]
    report = rose.score(cases, place, limits=rose.Limits(timeout_seconds=2))
    assert [result.status for result in report.results] == ["prediction-error"] * 3 + ["prediction-timeout"]
    assert not (tmp_path / "made").exists()


def test_a_sqlite_trigger_is_one_statement(garden):
    trigger = (
        "CREATE TRIGGER t AFTER DELETE ON plant BEGIN UPDATE plant SET height = 0; END; DELETE FROM plant WHERE id > 1"
    )
    rows = garden.score([task(trigger)]).results[0].predicted_result.rows
    assert [row[0] for row in rows] == ["created", "deleted", "deleted", "deleted", "inserted"]


def test_a_copy_left_by_a_crash_is_removed(postgres, garden, monkeypatch):
    reader, owner = postgres_roles(postgres, PLANTS)
    assert "ROSE_COPY_URL" in rose.score([task(GOLD)], reader).results[0].reason
    monkeypatch.setenv("ROSE_COPY_URL", owner)
    command = [*COMMAND, "score", garden.write([task("SELECT pg_sleep(60)", None)]), "--databases", reader]
    process = subprocess.Popen(command, start_new_session=True)
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        wait_until(lambda: admin.execute("SELECT FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(60)'").rowcount)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        wait_until(
            lambda: (
                not admin.execute(
                    "SELECT FROM pg_stat_activity WHERE usename = %s", (owner.split("/")[-1] + "_owner",)
                ).rowcount
            )
        )
    assert len(copies(postgres, reader)) == 1
    assert (rose.score([task(GOLD)], reader).summary.rose, copies(postgres, reader)) == (100, [])
