import socket
from datetime import datetime

import pytest

from rose import Limits
from rose.cases import Table
from rose.execution.database import DatabaseUnavailable
from rose.solving.sandbox import run_python

ASKED = "rows = query('SELECT name, height FROM plant')\n"


@pytest.fixture
def python(garden):
    with garden.running() as side:
        yield lambda code, **limits: run_python(code, side, Limits(**limits), datetime(2026, 1, 2))


def test_a_program_reads_rows_and_the_runs_clock_and_its_cells_are_a_databases(python):
    code = """import datetime, decimal
result = [{'n': r['name'], 'tall': r['height'] > 50, 'm': decimal.Decimal(r['height']) / 100,
           'day': datetime.datetime.now()} for r in rows[2:]]"""
    assert python(ASKED + code) == Table(("n", "tall", "m", "day"), [("reed", 1, 0.9, "2026-01-02")])


@pytest.mark.parametrize(
    ("code", "limits", "said"),
    [
        ("while True: pass", {"timeout_seconds": 0.2}, "ran past its time limit"),
        ("x = []\nwhile True: x.append('a' * 100_000 + str(len(x)))", {"memory_mib": 16}, "limit on memory"),
        ("print('a' * 2_000_000)\nresult = rows", {}, "printed output"),
        ("while True: query('SELECT 1')", {}, "only 50 times"),
        ("while True:\n  try: query(1)\n  except Exception: pass", {}, "suspension limit"),
        ("def f(): return f()\nf()", {}, "RecursionError"),
        ("result = [{'a': 'x' * 1_000_000}] * 1000", {}, "more than 20,000,000 characters"),
        ("result = [{'a': 1}] * 200_000", {}, "more than 100,000 rows"),
        ("result = [{'a': 10 ** 5000}]", {}, "finite number"),
        ("result = [{'a': [1]}]", {}, "finite number"),
        ("result = [{'a': 1}, {'b': 1}]", {}, "same keys"),
        ("result = 3", {}, "list of dicts"),
        ("answer = rows", {}, "does not set `result`"),
        ("rows[0]['bed']", {}, "KeyError on line 2"),
        ("def (", {}, "SyntaxError"),
        ("result = query('SELECT id, id FROM plant')", {}, "same name"),
    ],
)
def test_a_bad_program_ends_with_an_error_and_the_next_runs(python, code, limits, said):
    assert said in python(ASKED + code, **limits).message
    assert len(python(ASKED + "result = rows").rows) == 3


def test_a_result_must_come_from_the_data(python):
    assert "never calls query()" in python("result = [{'n': 3}]").message


def test_a_program_has_no_files(python, tmp_path):
    (path := tmp_path / "note.txt").write_text("private")
    for code in (f"result = [{{'a': open({str(path)!r}).read()}}]", f"open({str(path)!r}, 'w').write('x')"):
        assert "PermissionError" in python(ASKED + code).message
    assert path.read_text() == "private"


def test_a_program_has_no_network(python):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        failure = python(f"{ASKED}import socket\nsocket.create_connection({listener.getsockname()})")
        assert "No module named 'socket'" in failure.message
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_write_is_refused(python, garden):
    before = garden.path.read_bytes()
    assert "ValueError on line 1: the query" in python("result = query('DELETE FROM plant RETURNING id')").message
    assert garden.path.read_bytes() == before


def test_a_program_cannot_hide_that_the_database_is_gone():
    def gone(sql):
        raise DatabaseUnavailable("gone")

    with pytest.raises(DatabaseUnavailable):
        run_python("try: query('SELECT 1')\nexcept Exception: result = []", gone, Limits(), datetime(2026, 1, 1))
