"""ROSE's own trouble never becomes a 0 or a GoldX."""

import json
import signal
import subprocess
import sys
import threading
from datetime import datetime

import duckdb
import psycopg
import pytest

import rose
from rose import Limits
from rose.audit import auditor
from rose.execution.sources import open_source
from rose_api.cli import main
from support.scenes import ENDLESS, PLANTS, Scene, counting, has_note, record

NAMES = "SELECT name FROM plant"
NOW = datetime(2026, 1, 1)


@pytest.fixture
def place(request, tmp_path):
    if request.param == "sqlite":
        return Scene(tmp_path, PLANTS).databases
    if request.param == "duckdb":
        with duckdb.connect(tmp_path / "garden.duckdb") as connection:
            connection.execute(PLANTS)
        return f"duckdb:///{tmp_path}/garden.duckdb"
    url = request.getfixturevalue("postgres").new_database()
    with psycopg.connect(url) as connection:
        connection.execute(PLANTS)
    return url


def scored(place, predicted, gold, **options):
    return rose.score([record(predicted, gold)], place, allow_privileged=True, **options).results[0]


@pytest.mark.parametrize(
    ("place", "slow"),
    [
        ("sqlite", counting(1_000_000, "count(*)")),
        ("duckdb", "SELECT count(*) FROM range(20000000) t(i) WHERE hash(i) % 7 < 9"),
        ("postgres", "SELECT count(*) FROM pg_sleep(0.4)"),
    ],
    indirect=["place"],
)
def test_a_query_that_is_suspended_past_its_limit_still_gets_its_time(place, slow):
    limits = Limits(timeout_seconds=2)
    with open_source(str(place), allow_privileged=True) as source:
        database = source.open("garden")
        expected = database.run(slow, NOW, limits).outcome
        (child,) = source.pool.children.living
        wake = threading.Timer(3, child.process.send_signal, [signal.SIGCONT])
        threading.Timer(0.05, child.process.send_signal, [signal.SIGSTOP]).start()
        wake.start()
        assert database.run(slow, NOW, limits).outcome.rows == expected.rows
        assert not wake.is_alive() or wake.finished.wait(0.5), "the query ended before it was suspended"


def test_a_wait_for_another_sessions_lock_is_not_a_timeout(postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as connection, open_source(url, allow_privileged=True) as source:
        connection.execute(PLANTS)
        connection.commit()
        database = source.open("garden")
        connection.execute("LOCK plant")
        with pytest.raises(rose.RoseError, match="lock timeout"):
            database.run(NAMES, NOW, Limits(timeout_seconds=2))


@pytest.mark.parametrize(
    ("sql", "limits"),
    [
        (ENDLESS, Limits(timeout_seconds=0.2)),
        (NAMES, Limits(result_rows=2)),
        (NAMES + " " * 100 + "WHERE 1", Limits(sql_bytes=100)),
        ("SELECT length(zeroblob(200000000) || 'x')", Limits(memory_mib=64)),
        ("DELETE FROM plant", Limits()),
        ("SELECT load_extension('x')", Limits()),
    ],
)
def test_a_limit_or_a_refusal_that_the_gold_also_meets_scores_nothing(garden, sql, limits):
    both = garden.offline(sql, f"{sql} -- the gold", limits=limits)
    assert (both.score, both.ex, both.tags, both.mistake) == (None, None, (), None)
    assert both.status in ("gold-timeout", "gold-error") and "says nothing of the prediction" in both.reason
    alone = garden.offline(sql, "SELECT 1", limits=limits)
    assert (alone.score, alone.mistake) == (0, "invalid-sql")


def test_a_model_is_not_asked_about_a_prediction_that_met_the_golds_limit(garden):
    result, shown = garden.judged(NAMES, "SELECT id FROM plant", limits=Limits(result_rows=2))
    assert (result.score, shown) == (None, {})


def test_a_broken_gold_is_still_wrong_and_a_broken_prediction_still_fails(garden):
    result = garden.offline("SELECT nome FROM plant", "SELEC name FROM plant")
    assert (result.score, result.tags) == (0, ("GoldX",))


def test_the_audit_does_not_blame_a_gold_for_a_limit(garden, capsys):
    arguments = garden.arguments([record(None, NAMES)])
    main(["audit", *map(str, arguments), "--max-rows", "2", "--json"])
    out = capsys.readouterr().out
    assert "gold-stopped" in out and '"tags": []' in out.replace("\n", "")


def test_a_view_over_a_file_that_may_not_be_read_is_nobodys_fault(tmp_path):
    with duckdb.connect(tmp_path / "garden.duckdb") as connection:
        connection.execute(f"COPY (SELECT 'fern' AS name) TO '{tmp_path}/plant.parquet'")
        connection.execute(f"CREATE VIEW plant AS FROM '{tmp_path}/plant.parquet'")
    result = scored(f"duckdb:///{tmp_path}/garden.duckdb", NAMES, f"{NAMES} ORDER BY 1")
    assert result.score != 0 and not result.tags


def test_stored_timeouts_can_be_run_again(garden, monkeypatch):
    cases = [record(NAMES, NAMES), record("SELECT id FROM plant", NAMES, question_id=2)]
    with monkeypatch.context() as slow:
        timeout = rose.execution.database.Execution(rose.execution.database.Failure("timeout", "ran out of time"))
        run = rose.execution.sqlite.SqliteDatabase.run
        slow.setattr(
            "rose.execution.sqlite.SqliteDatabase.run", lambda *a: timeout if "id" in a[1] else run(*a), raising=True
        )
        garden.score(cases)
    statuses = [garden.score(cases, retry_timeouts=again).results[1].status for again in (False, True, False)]
    assert statuses == ["prediction-timeout", "ok", "ok"]


def test_an_unforeseen_exception_costs_one_case(garden, monkeypatch, capsys):
    align = rose.analysis.answers.align
    monkeypatch.setattr("rose.analysis.answers.align", lambda a, b: align(a, b) if len(a.table.rows) > 1 else 1 / 0)
    cases = [record(f"{NAMES} LIMIT 1", NAMES), record(f"{NAMES} ORDER BY 1", NAMES, question_id=2)]
    broken, whole = garden.score(cases).results
    assert (broken.score, broken.status, whole.score) == (None, "worker-error", 1)
    assert "ZeroDivisionError" in broken.reason
    assert main(["score", *map(str, garden.arguments(cases)), "--fail-under", "90"]) == 3
    monkeypatch.undo()
    assert garden.score(cases).results[0].score == 0  # nothing was stored


def test_an_unforeseen_exception_costs_one_gold_of_an_audit(garden, monkeypatch, capsys):
    check = auditor.check_gold
    monkeypatch.setattr("rose.audit.auditor.check_gold", lambda q: check(q) if q.case.question_id == 2 else 1 / 0)
    arguments = garden.arguments([record(None, NAMES), record(None, NAMES, "Names?", 2)])
    assert main(["audit", *map(str, arguments), "--json"]) == 3
    findings = json.loads(capsys.readouterr().out)["results"]
    assert [(each["status"], each["tags"]) for each in findings] == [("ok", []), ("worker-error", [])]


def test_an_unforeseen_exception_never_looks_like_a_failed_gate(garden, monkeypatch, capsys):
    monkeypatch.setattr("rose.runs.run.summarize", lambda results: 1 / 0)
    assert main(["score", *map(str, garden.arguments([record(NAMES, NAMES)]))]) == 3
    assert "bug in ROSE" in capsys.readouterr().err


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
def test_fetch_first_is_judged(place):
    result = scored(
        place, f"{NAMES} ORDER BY height DESC FETCH FIRST 2 ROWS ONLY", f"{NAMES} ORDER BY height DESC LIMIT 2"
    )
    assert (result.score, result.sure, result.notes) == (1, True, ())


ORDERS = f"""
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer_id INT REFERENCES customer(id), total INT) WITHOUT ROWID;
INSERT INTO customer {counting(50, "i, 'c' || i")};
INSERT INTO orders {counting(40_000, "i, 1 + i % 50, i")};
"""
JOINED = "FROM customer c JOIN orders o ON o.customer_id = c.id"


def test_a_verdict_does_not_change_with_the_size_of_the_table(tmp_path, monkeypatch):
    """The least budget is shrunk, which is the same as a table that is some hundred times larger."""
    monkeypatch.setattr("rose.execution.sqlite._PROBE_SECONDS", 0.002)
    question = "How many customers have an order?"
    result = Scene(tmp_path, ORDERS).offline(
        f"SELECT count(DISTINCT c.id) {JOINED}", f"SELECT count(c.id) {JOINED}", question
    )
    assert (result.score, result.tags) == (1, ("GoldX",))


def test_a_check_that_runs_out_of_its_budget_leaves_a_note_and_a_doubt(tmp_path, monkeypatch):
    monkeypatch.setattr("rose.execution.sqlite._PROBE_SECONDS", 0.002)
    gold = "SELECT total FROM orders WHERE id = 7 AND total != 'none'"
    result = Scene(tmp_path, ORDERS).offline(gold.replace("total FROM", "total, id FROM"), gold)
    assert (result.score, result.sure) == (1, False) and has_note(result, "skipped-check", "gold")


def test_repeated_rows_are_found_in_a_table_without_rowid(tmp_path):
    sql = "SELECT sum(o.total) FROM orders o JOIN customer c ON c.id <= 2"
    assert has_note(Scene(tmp_path, ORDERS).offline(sql, "SELECT 1"), "multiplied-rows", "prediction")


def test_a_costly_query_is_not_run_again_when_no_verdict_needs_it(tmp_path, monkeypatch):
    monkeypatch.setattr("rose.analysis.side._CHEAP_SECONDS", 0.001)
    sent, send = [], rose.execution.pool.Pool.send
    monkeypatch.setattr("rose.execution.pool.Pool.send", lambda *a: sent.append(a[1][-1]) or send(*a))
    gold = f"SELECT name, sum(total) {JOINED} GROUP BY c.id ORDER BY 2 DESC LIMIT 3"
    predicted = gold.replace("name,", "c.id, name,").replace("BY 2", "BY 3")
    result = Scene(tmp_path, ORDERS).offline(predicted, gold)
    assert (result.score, result.sure, sorted(sent)) == (1, True, sorted([predicted, gold]))


@pytest.mark.parametrize(
    ("joins", "repeats"),
    [
        ("JOIN customer c ON c.id = o.customer_id", False),
        ("LEFT JOIN customer c ON o.customer_id = c.id AND c.id > 3", False),
        (", customer c WHERE (c.id = o.customer_id)", False),
        ("JOIN customer c ON c.id = o.customer_id OR c.id = 1", True),
        ("JOIN customer c ON c.id = o.customer_id JOIN orders p ON p.customer_id = c.id AND p.id < 200", True),
        ("CROSS JOIN customer a LEFT JOIN customer b ON b.id = o.customer_id AND a.id = b.id", True),
        ("JOIN (SELECT 1 AS id UNION ALL SELECT 1) c ON c.id = o.customer_id", True),
    ],
)
def test_keys_clear_only_the_joins_that_cannot_repeat_rows(tmp_path, joins, repeats):
    with Scene(tmp_path, ORDERS.replace("40000", "400")).running() as run:
        side = run(f"SELECT sum(o.total) FROM orders o {joins}")
        assert [fact.kind for fact in side.facts] == ["multiplied-rows"] * repeats


def test_date_functions_are_sqlites_own():
    """A replaced function would be listed a second time, as not built in."""
    code = (
        "import sqlite3; from rose.execution.sqlite_child import Sandbox; s = Sandbox(64); s.set_clock('2021-03-20');"
        "c = sqlite3.connect(':memory:'); s.pin(c);"
        "print(c.execute(\"SELECT date('n' || 'ow'), min(builtin) FROM pragma_function_list \""
        "\"WHERE name = 'strftime'\").fetchall())"
    )
    assert python(code) == "[('2021-03-20', 1)]"
    hidden = "import ctypes; ctypes.CDLL = lambda name: None; "
    assert python(hidden + code) == "[('2021-03-20', 0)]"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip()
