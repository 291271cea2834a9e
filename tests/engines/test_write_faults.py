"""ROSE's own work on a copy never becomes a 0 or a GoldX, and does not grow with the table."""

import contextlib
import os
import resource
import sqlite3
from datetime import datetime
from pathlib import Path

import pytest

import rose
from rose import Limits
from rose.execution.sources import open_source
from support.engines import postgres_roles
from support.scenes import ENDLESS, PLANTS, Scene, counting, record

NOW = datetime(2026, 1, 1)
GOLD, SAME = "UPDATE plant SET height = 31 WHERE id = 1", "UPDATE plant SET height = height + 1 WHERE id < 2"
ONE_ROW = "UPDATE orders SET customer_id = 2 WHERE id = 5"


def orders(rows, key="PRIMARY KEY"):
    filling = counting(rows, "i, i % 50 + 10, 'a note that makes the row wider, ' || i")
    return f"CREATE TABLE orders(id INTEGER {key}, customer_id INT, note TEXT); INSERT INTO orders {filling};"


@pytest.fixture(params=["sqlite", "postgres"])
def build(request, tmp_path, monkeypatch):
    """Gives a function from a script to the place of its database."""

    def on_server(script):
        reader, owner = postgres_roles(request.getfixturevalue("postgres"), script)
        monkeypatch.setenv("ROSE_COPY_URL", owner)
        return reader

    return on_server if request.param == "postgres" else lambda script: Scene(tmp_path, script).databases


only_postgres = pytest.mark.parametrize("build", ["postgres"], indirect=True)


def scored(place, predictions, gold, setup=(), **limits):
    cases = [record(sql, gold, question_id=n, writes=True, setup_sql=[*setup]) for n, sql in enumerate(predictions)]
    return rose.score(cases, place, limits=Limits(**limits)).results


def changes(database, *statements, setup=(), **limits):
    return database.apply(setup, statements, NOW, Limits(**limits), writes=True).outcome


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_one_row_of_a_table_far_beyond_the_limits(build, key):
    predictions = [
        "UPDATE orders SET customer_id = 1 + 1 WHERE id BETWEEN 5 AND 5",
        "CREATE TEMP TABLE five AS SELECT 5 AS id; UPDATE orders SET customer_id = 2 WHERE id IN (SELECT id FROM five)",
        ONE_ROW.replace("5", "6"),
        "UPDATE orders SET customer_id = 2 WHERE id < 100",
    ]
    results = scored(build(orders(100_000, key)), predictions, ONE_ROW, result_rows=10, memory_mib=4)
    assert [(result.score, result.tags) for result in results] == [(1, ()), (1, ()), (0, ()), (0, ())]
    assert results[0].predicted_result.rows[0][2] == "id=5: customer_id 15 -> 2"
    assert "changes more than the limit of 10 rows" in results[3].reason


def bytes_read(source):
    (child,) = source.pool.children.living
    return int(Path(f"/proc/{child.process.pid}/io").read_text().split()[1])


@pytest.mark.skipif(not os.access("/proc/self/io", os.R_OK), reason="needs Linux's count of bytes read")
@pytest.mark.parametrize("key", ["PRIMARY KEY(id))", "PRIMARY KEY(kind, id)) WITHOUT ROWID", "UNIQUE(id))"])
def test_a_later_small_write_neither_copies_nor_scans_the_file(tmp_path, key):
    filling = counting(40_000, "i, 1, zeroblob(100)")
    scene = Scene(tmp_path, f"CREATE TABLE t(id INTEGER, kind INT, x, {key}; INSERT INTO t {filling}")
    with open_source(scene.databases) as source:
        database = source.open("garden")
        changes(database, "DELETE FROM t WHERE id = 7 AND kind = 1")
        before = bytes_read(source)
        for sql in ("UPDATE t SET x = 0 WHERE id = 7 AND kind = 1", "REPLACE INTO t VALUES (7, 1, 0)"):
            assert [row[0] for row in changes(database, sql).rows] == ["updated"]
        assert bytes_read(source) - before < scene.path.stat().st_size / 10


def test_a_write_too_large_to_log_is_still_exact(tmp_path):
    with open_source(Scene(tmp_path, orders(30_000)).databases) as source:
        sql = "UPDATE orders SET customer_id = CASE id WHEN 29999 THEN 0 ELSE customer_id END"
        assert changes(source.open("garden"), sql).rows == [("updated", "orders", "id=29999: customer_id 59 -> 0")]


def test_one_task_leaves_nothing_for_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "copies"))
    (tmp_path / "copies").mkdir()
    with open_source(Scene(tmp_path, PLANTS).databases) as source:
        database = source.open("garden")
        changes(database, "DELETE FROM plant", "CREATE TABLE more_than_the_cache AS SELECT zeroblob(5000000)")
        for turn in range(70):  # more than one copy serves
            setup = ["DELETE FROM plant WHERE id = 3"] * (turn % 35 == 34)
            assert len(changes(database, "DELETE FROM plant", setup=setup).rows) == 3 - len(setup)
        assert not list((tmp_path / "copies").iterdir())


@pytest.mark.parametrize("log_is_pending", [True, False])
def test_a_database_with_a_write_ahead_log_is_copied_whole(tmp_path, log_is_pending):
    scene = Scene(tmp_path, PLANTS)
    with contextlib.closing(sqlite3.connect(scene.path)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; UPDATE plant SET height = 7")
        if not log_is_pending:
            writer.close()
        for setup in ([], ["DELETE FROM plant WHERE id = 3"]):
            (result,) = scored(scene.databases, [GOLD], GOLD, setup)
            assert result.predicted_result.rows[0][2] == "id=1: height 7 -> 31"


def test_a_copy_that_the_disk_has_no_room_for_scores_nothing(tmp_path):
    with open_source(Scene(tmp_path, orders(5_000)).databases) as source:
        database = source.open("garden")
        changes(database, ONE_ROW, setup=["SELECT 1"])
        (child,) = source.pool.children.living
        most = resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE)[1]
        resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE, (10_000, most))
        with pytest.raises(rose.RoseError, match=r"cannot be copied to .*TMPDIR"):
            changes(database, ONE_ROW)
        resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE, (most, most))
        assert len(changes(database, ONE_ROW).rows) == 1


def test_the_search_for_changes_is_not_the_querys_time(build):
    """The view is slow to read, and the write does not read it."""
    slow = f"CREATE VIEW slow AS SELECT * FROM ({counting(1_500_000, 'count(*) AS n')}) t"
    with open_source(str(build(f"{PLANTS}; {slow}"))) as source:
        dropped = changes(source.open("garden"), "DROP VIEW slow", timeout_seconds=0.15)
    assert dropped.rows == [("dropped", "view slow", ""), ("deleted", "slow", "n=1500000")]


@only_postgres
def test_set_up_is_not_the_querys_time(build):
    (result,) = scored(
        build(PLANTS),
        [f"DO $$ BEGIN PERFORM pg_sleep(1.1); END $$; {SAME}"],
        GOLD,
        ["SELECT pg_sleep(1.1)"],
        timeout_seconds=2,
    )
    assert result.score == 1


def test_set_up_that_meets_a_limit_scores_nothing(build):
    (result,) = scored(build(PLANTS), [SAME], None, [ENDLESS], timeout_seconds=0.3)
    assert (result.score, result.tags) == (None, ()) and "set-up SQL takes more than 0.3 s" in result.reason


def test_a_limit_or_a_refusal_that_the_gold_meets_too_scores_nothing(build):
    place = build(PLANTS)
    for sql in ("DELETE FROM plant", f"SAVEPOINT s; {GOLD}", f"INSERT INTO plant(id) {ENDLESS}"):
        (result,) = scored(place, [sql], f"{sql} -- the gold", result_rows=2, timeout_seconds=0.3)
        assert (result.score, result.tags) == (None, ()), sql


def test_a_view_that_never_ends_is_the_doing_of_the_sql_that_made_it(build):
    (result,) = scored(build(PLANTS), [f"CREATE VIEW v AS {ENDLESS}"], None, timeout_seconds=0.3)
    assert (result.score, result.status) == (0, "prediction-timeout")


def test_a_view_that_was_broken_before_fails_no_write(build, request):
    broken = "1 / (height - 30)" if "postgres" in request.node.name else "absent"
    place = build(f"{PLANTS}; CREATE VIEW v AS SELECT {broken} AS x FROM plant")
    (result,) = scored(place, [f"{SAME}; DROP VIEW v"], f"DROP VIEW v; {GOLD}")
    assert (result.score, result.tags) == (1, ())


def test_values_that_are_new_on_every_run_decide_nothing(build, request):
    fresh = "timestamptz DEFAULT now()" if "postgres" in request.node.name else "BLOB DEFAULT (randomblob(9))"
    place = build(f"CREATE TABLE visit(id INT, made {fresh})")
    right, wrong = scored(
        place, [f"INSERT INTO visit(id) SELECT {n}" for n in (1, 2)], "INSERT INTO visit(id) VALUES (1)"
    )
    assert (right.score, wrong.score, wrong.sure) == (None, 0, True) and "new on every run" in right.reason


def test_the_wording_of_a_definition_is_no_sure_fault(garden):
    predictions = ["CREATE INDEX i ON plant(bed ASC)", "CREATE INDEX i ON plant(bed); DELETE FROM plant"]
    results = scored(garden.databases, predictions, "CREATE INDEX i ON plant(bed)")
    assert [(result.score, result.sure) for result in results] == [(0, False), (0, True)]


@only_postgres
def test_what_fails_only_because_nothing_is_committed_scores_nothing(build):
    place = build(f"{PLANTS}; CREATE TYPE size AS ENUM ('low'); CREATE TABLE pot(id INT, size size)")
    impossible = [
        "CREATE INDEX CONCURRENTLY i ON plant(bed)",
        "ALTER TYPE size ADD VALUE 'high'; INSERT INTO pot VALUES (1, 'high')",
        f"{GOLD}; DO $$ BEGIN DISCARD TEMP; END $$",
    ]
    assert [(result.score, result.tags) for result in scored(place, impossible, GOLD)] == [(None, ())] * 3


@only_postgres
def test_a_deferred_check_fails_the_sql_that_broke_it(build):
    place = build(f"{PLANTS}; CREATE TABLE pot(plant INT REFERENCES plant INITIALLY DEFERRED)")
    orphan = "INSERT INTO pot VALUES (99)"
    assert scored(place, [orphan], GOLD)[0].status == "prediction-error"
    assert [(result.score, result.tags) for result in scored(place, [SAME], GOLD, [orphan])] == [(None, ())]


@only_postgres
@pytest.mark.parametrize(
    "sql",
    [
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END; SELECT f()",
        "CREATE RULE r AS ON DELETE TO plant DO INSTEAD (SELECT 1; UPDATE plant SET height = 0); DELETE FROM plant",
        "UPDATE plant SET sown = 'infinity'",
    ],
)
def test_less_common_postgresql_is_run(build, sql):
    (result,) = scored(build(f"{PLANTS}; ALTER TABLE plant ADD sown date"), [sql], sql)
    assert (result.score, result.tags) == (1, ())
