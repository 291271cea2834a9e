"""Commits in a log are read, and a database that changes during a run gives no score."""

import gc
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import duckdb
import psycopg
import pytest
from sqlalchemy import func, make_url, select

import rose
from rose.engines.duckdb import DuckdbDriver
from rose.execution import sqlite
from rose.execution.database import DatabaseChanged
from rose.execution.pool import Pool
from rose.execution.servers import ServerDatabase
from rose.execution.sources import DatabaseFolder, open_source
from rose.execution.sqlite_logs import find_damage
from rose.runs.processes import WORTH_PROCESSES, Processes
from rose.store.store import Store
from rose.store.tables import findings, results
from support.engines import write_and_count
from support.model_server import ModelServer
from support.scenes import COMMAND, PLANTS, counting, passing, record
from support.servers import program, wait_until

COUNT, TALLEST = "SELECT count(*) FROM plant", "SELECT max(height) FROM plant"
NOW, LIMITS = datetime(2026, 1, 1), rose.Limits()
WEEDS = f"INSERT INTO plant (name) {counting(3000, 'hex(zeroblob(50)) || i')}"


def counted(place):
    report = rose.score([record(COUNT, COUNT)], place)
    return report.results[0].gold_result.rows[0][0], report.signature


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def stored(table):
    with Store() as store, store.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def crash_after(module, path, script):
    """Leaves the files as a writer does that is killed."""
    code = f"import os, sys, {module}; c = {module}.connect(sys.argv[1]); "
    code += f"c.{'executescript' if module == 'sqlite3' else 'execute'}(sys.argv[2]); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, path, script], check=True)


def test_commits_in_the_log_are_read_and_signed_and_no_file_is_written(garden):
    garden.execute("PRAGMA journal_mode = WAL")
    seen = [counted(garden.databases)]
    assert list(contents(garden.path.parent)) == ["garden.sqlite"]
    for gone in (1, 2):
        uncommitted = f"PRAGMA cache_size = 1; BEGIN; {WEEDS}"
        crash_after("sqlite3", garden.path, f"DELETE FROM plant WHERE id = {gone}; {uncommitted}")
        Path(f"{garden.path}-shm").unlink()
        before = contents(garden.path.parent)
        seen.append(counted(garden.databases))
        assert contents(garden.path.parent) == before and "garden.sqlite-wal" in before
    assert [count for count, _ in seen] == [3, 2, 1] and len({signature for _, signature in seen}) == 3
    garden.execute(COUNT)  # the last connection to close merges the log
    assert list(contents(garden.path.parent)) == ["garden.sqlite"]
    assert counted(garden.databases) == seen[-1]


def test_a_log_is_read_in_a_folder_that_may_not_be_written(garden):
    crash_after("sqlite3", garden.path, "PRAGMA journal_mode = WAL; DELETE FROM plant WHERE id = 1")
    Path(f"{garden.path}-shm").unlink()
    for path in (*garden.path.parent.iterdir(), garden.path.parent):
        path.chmod(0o555)
    # Root may write anywhere, unless it gives that right up.
    plain = [program("setpriv"), "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*plain, "touch", garden.path.with_name("x")], capture_output=True, check=False).returncode
    command = [*plain, *COMMAND, "score", *garden.arguments([record("SELECT 2", COUNT)]), "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["summary"]["ex"] == 100


def test_the_copy_that_holds_the_log_serves_all_work_and_is_removed(garden, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    crash_after("sqlite3", garden.path, "PRAGMA journal_mode = WAL; DELETE FROM plant WHERE id = 1")
    write = record("DELETE FROM plant", "DELETE FROM plant WHERE id > 1", writes=True)
    many = [record("SELECT 2", COUNT, f"How many ({n})?", n + 2) for n in range(WORTH_PROCESSES)]
    assert garden.score([write, *many]).summary.ex == 100
    gc.collect()
    assert list(scratch.iterdir()) == []


def test_commits_in_duckdbs_log_are_read_and_signed(tmp_path):
    (folder := tmp_path / "databases").mkdir()
    with duckdb.connect(path := folder / "garden.duckdb") as connection:
        connection.execute(PLANTS)
    (tmp_path / "link.duckdb").symlink_to(path)
    seen = [counted(f"duckdb:///{path}")]
    for gone in (1, 2):
        crash_after("duckdb", path, f"DELETE FROM plant WHERE id = {gone}")
        before = contents(folder)
        seen.append(counted(f"duckdb:///{path}"))
        assert contents(folder) == before and "garden.duckdb.wal" in before
    assert [count for count, _ in seen] == [3, 2, 1] and len({signature for _, signature in seen}) == 3
    linked = rose.score([record(COUNT, COUNT, "Through a link?")], f"duckdb:///{tmp_path}/link.duckdb")
    assert linked.results[0].gold_result.rows == [[1]]


def test_duckdb_stays_open_between_queries_but_never_on_old_data(tmp_path):
    for name, script in (("garden", PLANTS), ("next", f"{PLANTS}; DELETE FROM plant WHERE id = 1")):
        with duckdb.connect(tmp_path / f"{name}.duckdb") as connection:
            connection.execute(script)
    url = make_url(f"duckdb:///{tmp_path}/garden.duckdb")

    def write():
        with suppress(duckdb.IOException), duckdb.connect(url.database) as connection:
            return connection.execute("DELETE FROM plant WHERE id = 2").fetchall()

    with closing(Pool(1)) as pool:

        def ask(sql):
            return ServerDatabase(url, "garden", pool).run(sql, NOW, LIMITS).outcome.rows[0][0]

        assert ask(COUNT) == 3
        (tmp_path / "next.duckdb").replace(url.database)
        assert ask(COUNT) == 2
        wait_until(write)
        assert ask(COUNT) == 1


def test_duckdb_is_opened_again_after_a_table_function(tmp_path, monkeypatch):
    duckdb.connect(path := str(tmp_path / "empty.duckdb")).close()
    opened, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda *given, **named: opened.append(1) or connect(*given, **named))
    monkeypatch.setattr("rose.engines.duckdb._IDLE_SECONDS", 600)
    counts = []
    for sql in ("SELECT 1", "FROM range(2)", "FROM QUERY /**/ ('SELECT 1')", "FROM duckdb_tables()"):
        with closing(DuckdbDriver({"database": path, "version": 1}, 10, 256)) as driver:
            list(driver.query(sql, ""))
        counts.append(len(opened))
    assert counts == [1, 1, 1, 2]


def test_half_of_a_transaction_is_never_read(garden):
    crash_after("sqlite3", garden.path, f"PRAGMA cache_size = 1; BEGIN; DELETE FROM plant; {WEEDS}")
    before = contents(garden.path.parent)
    result = garden.offline(COUNT, COUNT)
    assert (result.score, result.status) == (None, "database-changed") and "in the middle of a write" in result.reason
    assert contents(garden.path.parent) == before
    garden.execute(f"{COUNT}; PRAGMA journal_mode = PERSIST; DELETE FROM plant WHERE id = 1")  # as the message advises
    assert Path(f"{garden.path}-journal").stat().st_size and counted(garden.databases)[0] == 2


class Meddler:
    """Changes a row, and later puts back the file's bytes and its time of modification."""

    def __init__(self, engine, garden):
        self.path, self.place, self._connect = garden.path, garden.databases, sqlite3.connect
        if engine == "duckdb":
            self.path, self._connect = garden.folder / "garden.duckdb", duckdb.connect
            self.place = f"duckdb:///{self.path}"
            with duckdb.connect(self.path) as connection:
                connection.execute(PLANTS)
        self._saved = shutil.copy2(self.path, garden.folder / "saved")

    def change(self):
        with closing(self._connect(self.path)) as connection:
            connection.execute("UPDATE plant SET height = 999 WHERE id = 3")
            connection.commit()

    def restore(self):
        shutil.copy2(self._saved, self.path)

    def around_query(self, monkeypatch, sql):
        """Only this query sees the change, and only once."""
        send, done = Pool.send, []

        def meddling(pool, work, *rest, **options):
            if done or sql not in str(work):
                return send(pool, work, *rest, **options)
            done.append(self.change())
            try:
                return send(pool, work, *rest, **options)
            finally:
                self.restore()

        monkeypatch.setattr(Pool, "send", meddling)


@pytest.fixture(params=["sqlite", "duckdb"])
def meddler(request, garden):
    return Meddler(request.param, garden)


def test_a_row_that_is_changed_and_restored_leaves_no_result(meddler, garden, cli, monkeypatch):
    meddler.around_query(monkeypatch, TALLEST)
    arguments = "score", garden.write([record("SELECT 90", TALLEST)]), "--databases", meddler.place, "--json"
    disturbed = cli(*arguments)
    assert disturbed.code == 3 and stored(results) == 0
    assert [(r["score"], r["ex"], r["tags"], r["status"]) for r in disturbed.json["results"]] == [
        (None, None, [], "database-changed")
    ]
    assert ["garden changed during the run" in text for text in disturbed.json["warnings"]] == [True]
    calm = cli(*arguments).json
    assert (calm["summary"]["ex"], calm["signature"], calm["warnings"]) == (100, disturbed.json["signature"], [])


def test_an_audit_blames_no_gold_for_a_change(meddler, garden, cli, monkeypatch):
    meddler.around_query(monkeypatch, TALLEST)
    run = cli("audit", garden.write([record(None, TALLEST)]), "--databases", meddler.place, "--json")
    assert [(r["status"], r["tags"], r["p_gold_wrong"]) for r in run.json["results"]] == [
        ("database-changed", [], None)
    ]
    assert run.code == 3 and stored(findings) == 0 and "changed during the run" in run.json["warnings"][0]


def test_what_a_child_read_during_the_change_is_forgotten(meddler, monkeypatch):
    meddler.around_query(monkeypatch, TALLEST)
    with open_source(str(meddler.place)) as source:
        first = source.open("garden")
        for _ in range(2):
            with pytest.raises(DatabaseChanged):
                first.run(TALLEST, NOW, LIMITS)
        second = source.open("garden")
        assert (second.digest, second.run(TALLEST, NOW, LIMITS).outcome.rows) == (first.digest, [(90,)])


def test_a_copy_that_was_made_during_the_change_is_forgotten(garden, monkeypatch):
    Meddler("sqlite", garden).around_query(monkeypatch, TALLEST)
    with DatabaseFolder(garden.databases) as folder:
        with pytest.raises(DatabaseChanged):
            folder.open("garden").apply([], [TALLEST], NOW, LIMITS, writes=False)
        assert folder.open("garden").apply([], [TALLEST], NOW, LIMITS, writes=False).outcome.rows == [(90,)]


def test_a_change_while_the_model_thinks_stores_no_result_and_wastes_no_reply(garden):
    meddler, cases = Meddler("sqlite", garden), [record(TALLEST, TALLEST)]

    def script(call):
        meddler.change()
        meddler.restore()
        return passing(call)

    with ModelServer(script) as server:
        assert garden.score(cases, server).results[0].status == "database-changed" and stored(results) == 0
        assert (garden.score(cases, server).results[0].score, len(server.calls)) == (1, 1)


def test_a_large_run_keeps_what_came_before_the_change_and_other_databases(garden, monkeypatch):
    meddler, examine, batches = Meddler("sqlite", garden), Processes.examine, itertools.count()
    shutil.copy(garden.path, garden.databases / "yard.sqlite")
    cases = [record("SELECT 90", f"{TALLEST} WHERE {n} >= 0", question_id=n) for n in range(WORTH_PROCESSES)]
    cases.append(record("SELECT 90", TALLEST, question_id="other", db_id="yard"))

    def meddling(*arguments, **options):
        if next(batches) == 3:
            meddler.change()
        return examine(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr("rose.runs.run.THREADS", 1)
        patch.setattr(Processes, "examine", meddling)
        report = garden.score(cases)
    assert report.summary.statuses == {"ok": 49, "database-changed": WORTH_PROCESSES - 48} and stored(results) == 49
    assert (report.summary.ex, report.results[-1].status) == (100, "ok")
    meddler.restore()
    assert (garden.score(cases).summary.ex, stored(results)) == (100, len(cases))


@pytest.mark.parametrize(("writes", "status"), [(2, "ok"), (99, "database-changed")])
def test_a_write_during_the_opening_means_opening_again(garden, monkeypatch, writes, status):
    file_digest, left = sqlite.file_digest, iter(range(writes))

    def meddling(path):
        if next(left, None) is not None:
            garden.execute("UPDATE plant SET height = height + 1")
        return file_digest(path)

    monkeypatch.setattr(sqlite, "file_digest", meddling)
    assert garden.offline(COUNT, COUNT).status == status


def test_a_reader_is_no_change(garden):
    garden.execute("PRAGMA journal_mode = WAL")
    with DatabaseFolder(garden.databases) as folder, closing(sqlite3.connect(garden.path)) as reader:
        database = folder.open("garden")
        reader.execute(COUNT).fetchall()
        assert Path(f"{garden.path}-wal").exists() and folder.open("garden") is database
        reader.close()
        assert database.run(COUNT, NOW, LIMITS).outcome.rows == [(3,)]


def test_a_server_whose_rows_change_is_scored_with_a_warning(postgres):
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
        write_and_count(connection, PLANTS)

        def meddling(call):
            write_and_count(connection, "UPDATE plant SET height = height + 1")
            return passing(call)

        for script, warned in ((passing, False), (meddling, True)):
            with ModelServer(script) as server:
                options = {"judge": "compatible/scripted", "base_url": server.url, "allow_privileged": True}
                report = rose.score([record("SELECT 1", TALLEST, f"{warned}?")], url, **options)
            assert report.summary.scored == 1
            assert any("rows of garden changed during the run" in text for text in report.warnings) == warned


def test_an_applications_own_collations_and_functions_are_no_damage(garden):
    with closing(sqlite3.connect(garden.path)) as connection:
        connection.create_collation("LOCALIZED", lambda a, b: (a < b) - (a > b))
        connection.create_function("half", 1, lambda n: n and n / 2, deterministic=True)
        indexes = "CREATE INDEX a ON plant(name COLLATE LOCALIZED); CREATE INDEX b ON plant(half(height))"
        connection.executescript(f"{indexes}; {WEEDS}")
    assert find_damage(garden.path) is None
    garden.path.write_bytes((whole := garden.path.read_bytes())[:-4096].ljust(len(whole), b"\0"))
    assert find_damage(garden.path)


def test_a_folder_does_not_list_litter(garden):
    for name in ("Thumbs.db", "._garden.sqlite"):
        (garden.databases / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with DatabaseFolder(garden.databases) as folder:
        assert folder.names() == ["garden"]
