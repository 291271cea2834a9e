import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose import Limits, Table
from rose.execution.database import DatabaseUnavailable, Failure
from rose.execution.sources import DatabaseFolder
from support.scenes import PLANTS, Scene

NOW = datetime(2021, 3, 20, 14, 30)
LIMITS = Limits(memory_mib=64, result_rows=50_000)
ROWS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n LIMIT {}) SELECT {} FROM n"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    script = PLANTS + "CREATE VIRTUAL TABLE memo USING fts5(body); INSERT INTO memo VALUES ('water the fern');"
    scene = Scene(tmp_path_factory.mktemp("sandbox"), script + "CREATE VIEW today AS SELECT date('now') AS day;")
    with DatabaseFolder(scene.databases) as folder:
        yield folder.open("garden")


def value(database, sql):
    return database.run(sql, NOW, LIMITS).outcome.rows[0][0]


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH '{}' AS other",
        "VACUUM INTO '{}'",
        "CREATE TEMP TABLE t(x)",
        "PRAGMA writable_schema = 1",
        "UPDATE plant SET name = ''",
        "SELECT load_extension('{}')",
        "BEGIN",
        "SELECT 1; SELECT 2",
        "SELECT '\0'",
    ],
)
def test_the_engine_itself_permits_only_reading(database, tmp_path, sql):
    assert isinstance(database.run(sql.format(tmp_path / "made"), NOW, LIMITS).outcome, Failure)
    assert not (tmp_path / "made").exists()


def test_table_valued_functions_and_full_text_search_work(database):
    assert value(database, "SELECT sum(value) FROM json_each('[1,2]')") == 3
    assert value(database, "SELECT count(*) FROM memo WHERE memo MATCH 'fern'") == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT length(randomblob(200000000))",
        ROWS.format(10_000, "randomblob(100000)"),
        ROWS.format(10_000, "randomblob(100000)") + " ORDER BY 1",
    ],
)
def test_memory_is_bounded(database, sql):
    assert "64 MiB" in database.run(sql, NOW, LIMITS).outcome.message
    assert value(database, "SELECT 1") == 1


def test_rows_are_bounded(database):
    assert len(database.run(ROWS.format(50_000, "i"), NOW, LIMITS).outcome.rows) == 50_000
    assert "50,000 rows" in database.run(ROWS.format(50_001, "i"), NOW, LIMITS).outcome.message


def test_sql_length_is_bounded(garden):
    limits = Limits(sql_bytes=10)
    assert garden.offline("SELECT 123", "SELECT 123", limits=limits).score == 1
    assert "limit of 10 bytes" in garden.offline("SELECT 1234", "SELECT 123", limits=limits).reason


def test_a_function_that_cannot_be_interrupted_is_killed(garden):
    stuck = "SELECT instr(printf('%.9000000c', 'a'), printf('%.4000000c', 'a') || 'b')"
    with DatabaseFolder(garden.databases) as folder:
        database = folder.open("garden")
        assert database.run(stuck, NOW, Limits(timeout_seconds=0.3)).outcome.kind == "timeout"
        assert value(database, "SELECT 1") == 1


def test_a_child_killed_from_outside_is_not_the_querys_fault(garden):
    with DatabaseFolder(garden.databases) as folder:
        database = folder.open("garden")
        value(database, "SELECT 1")
        for child in folder.pool.children.living:
            child.process.kill()
        assert value(database, "SELECT 2") == 2


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("date('now')", "2021-03-20"),
        ("date('NOW', '+1 day')", "2021-03-21"),
        ("date('n' || 'ow')", "2021-03-20"),
        ("date()", "2021-03-20"),
        ("strftime('%Y')", "2021"),
        ("CURRENT_TIMESTAMP", "2021-03-20 14:30:00"),
        ("current_time", "14:30:00"),
        ("datetime('now', 'localtime')", "2021-03-20 14:30:00"),
        ("julianday('now') - julianday('2021-03-19 14:30')", 1),
        ("day FROM today", "2021-03-20"),
    ],
)
def test_the_clock_is_pinned(database, sql, expected):
    execution = database.run(f"SELECT {sql}", NOW, LIMITS)
    assert (execution.outcome.rows, execution.reads_clock) == ([(expected,)], True)


@given(
    function=st.sampled_from(["date(", "time(", "datetime(", "julianday(", "strftime('%Y %j now', "]),
    moment=st.one_of(st.datetimes().map(lambda d: f"'{d}'"), st.sampled_from(["NULL", "2459000.5", "7", "'soon'"])),
    modifier=st.sampled_from(["", ", '+1 month'", ", 'start of year'", ", 'unixepoch'", ", NULL"]),
)
def test_other_dates_are_as_sqlite_computes_them(database, function, moment, modifier):
    sql = f"SELECT {function}{moment}{modifier})"
    with closing(sqlite3.connect(":memory:")) as plain:
        expected = plain.execute(sql).fetchall()
    execution = database.run(sql, NOW, LIMITS)
    assert (execution.outcome.rows, execution.reads_clock) == (expected, False)


def test_random_repeats(database):
    first, second = (database.run("SELECT random() FROM plant", NOW, LIMITS).outcome for _ in range(2))
    assert first == second
    assert len(set(first.rows)) == 3


def test_a_probe_is_bounded_by_work(database):
    assert database.probe(ROWS.format(10**9, "count(*)"), NOW, LIMITS) is None
    assert database.probe("SELECT 1", NOW, LIMITS) == Table(("1",), [(1,)])


def test_a_flat_folder_and_awkward_names(garden, tmp_path):
    flat = tmp_path / "100% flat? #1"
    flat.mkdir()
    garden.path.rename(flat / "garden.sqlite")
    with DatabaseFolder(flat) as folder:
        assert value(folder.open("garden"), "SELECT count(*) FROM plant") == 3
        with pytest.raises(DatabaseUnavailable):
            folder.open(f"../{flat.name}/garden")


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs\n" * 9])
def test_a_file_that_is_no_database_is_unavailable(garden, content):
    garden.path.write_bytes(content)
    with DatabaseFolder(garden.databases) as folder, pytest.raises(DatabaseUnavailable):
        folder.open("garden")
