"""An evaluator scores single cases as `rose.score` does, for as long as a process lives."""

import asyncio
import copy
import gc
import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import duckdb
import psycopg
import pytest

import rose
from rose.example import write_example
from rose.execution.sqlite import SqliteDatabase
from rose.formats.rulings import Ruling, add_rulings
from rose.formats.writing import case_of
from rose_api.cli.project import project_evaluator
from support.model_server import Answer, Fault, ModelServer, in_turn
from support.scenes import PLANTS, passing, record
from support.servers import descendants, wait_until

COUNT = "SELECT count(*) FROM plant"
RIGHT = record("SELECT count(id) FROM plant", COUNT)


def numbered(n):
    sql = "SELECT name FROM plant WHERE height < {}"
    return record(sql.format(50 + n), sql.format(50 + n + 50 * (n % 2)), f"Which are under {n}?", n)


def counted(evaluator):
    return evaluator.score(RIGHT).predicted_result.rows[0][0]


def with_model(garden, server, **options):
    return rose.Evaluator(garden.databases, judge="compatible/scripted", base_url=server.url, **options)


def test_results_and_signature_are_those_of_one_run(tmp_path):
    file, databases = write_example(tmp_path)
    cases = json.loads(file.read_text())
    cases += [cases[0] | {"question_id": 98, "predicted_sql": "SELECT date('now')"}]
    cases += [cases[0] | {"question_id": 99, "db_id": "absent"}]
    add_rulings(rulings := tmp_path / "rulings.jsonl", [Ruling.on(case_of(cases[4]), 1, by="ada")])
    options = {"now": "2025-06-30", "rulings": rulings, "also": ["soft-f1"], "limits": rose.Limits(timeout_seconds=9)}
    with rose.Evaluator(databases, **options) as evaluator:
        assert evaluator.signature is None
        results = [evaluator.score(case) for case in cases]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROSE_HOME", str(tmp_path / "another store"))
        report = rose.score(cases, databases, **options)
    assert (results, evaluator.signature, evaluator.warnings) == (report.results, report.signature, report.warnings)
    assert results[4].ruling and (results[-1].score, results[-1].status) == (None, "database-missing")


def test_a_case_is_a_record_or_keywords_or_both(garden):
    with rose.Evaluator(garden.path, field={"question": "input"}) as evaluator:
        assert evaluator.score(input="How many?", gold_sql=COUNT, predicted_sql=COUNT).score == 1
        assert evaluator.score({"input": "How many?", "gold_sql": COUNT, "x": 1}, predicted_sql=None).score == 0
        assert evaluator.score(case_of(RIGHT)).score == 1
        for case, fields, complaint in [
            (None, {"input": "How many?", "gold": COUNT, "predicted_sql": COUNT}, "gold is no field"),
            ({"input": "How many?", "gold_sql": COUNT}, {}, "has a prediction"),
            (RIGHT, {"sql": COUNT, "response": "Three."}, "sql is no field"),
            (COUNT, {}, "cannot score a str"),
            (case_of(RIGHT), {"predicted_sql": COUNT}, "with keywords"),
            (None, {}, "no record"),
        ]:
            with pytest.raises(rose.InputError, match=complaint):
                evaluator.score(case, **fields)
    with pytest.raises(rose.InputError, match="is closed"):
        evaluator.score(RIGHT)


def test_with_no_databases_it_takes_the_projects_file(garden, monkeypatch):
    monkeypatch.chdir(garden.folder)
    with pytest.raises(rose.InputError, match=r"no databases are given.*rose\.toml"):
        project_evaluator()
    model = 'judge = "compatible/scripted"\nbase-url = "http://127.0.0.1:1/v1"\ndry-run = true'
    Path("rose.toml").write_text(f'databases = "databases"\ntimeout = 7\nfield = {{ question = "input" }}\n{model}')
    with project_evaluator(judge="offline", field={"predicted_sql": "output"}) as evaluator:
        monkeypatch.chdir(garden.databases)
        assert evaluator.score(input="How many?", gold_sql=COUNT, output=COUNT).score == 1
        assert "|timeout:7|" in evaluator.signature


def test_threads_and_loops_share_one_evaluator_and_its_cap(garden):
    async def in_a_loop(numbers):
        plain = evaluator.score(numbered(numbers[0]))  # as in a notebook
        return [plain, *await asyncio.gather(*(copy.deepcopy(evaluator).ascore(numbered(n)) for n in numbers[1:]))]

    def dear(call):
        return Answer(passing(call), tokens=(100, 0, 2000))

    with ModelServer(dear) as server, with_model(garden, server, max_cost=0.05, price=(1, 1)) as evaluator:
        with ThreadPoolExecutor(4) as threads:
            groups = threads.map(lambda start: asyncio.run(in_a_loop(range(start, start + 8))), range(0, 32, 8))
            results = [result for group in groups for result in group]
        assert pickle.loads(pickle.dumps(evaluator)) is evaluator
    assert [result.question_id for result in results] == list(range(32))
    assert {(result.score, result.status) for result in results} == {(1, "ok"), (None, "budget-spent")}
    assert evaluator.usage.calls == len(server.calls) and 0.01 < evaluator.usage.cost_usd <= 0.05


def test_a_providers_refusal_does_not_outlast_its_case(garden):
    script = in_turn(Fault(401), {"reason": "Fine.", "verdict": "uphold"})
    with ModelServer(script) as server, with_model(garden, server) as evaluator:
        assert [evaluator.score(RIGHT).score for _ in range(2)] == [None, 1]
    assert len(evaluator.warnings) == 1


def test_closing_leaves_a_case_in_progress_unscored(garden):
    with ModelServer(lambda call: Answer(passing(call), delay=600)) as server, ThreadPoolExecutor() as threads:
        with with_model(garden, server) as evaluator:
            waiting = threads.submit(evaluator.score, RIGHT)
            wait_until(lambda: server.calls)
        assert (waiting.result().score, waiting.result().status) == (None, "cancelled")


def test_a_forgotten_evaluator_leaves_no_process_or_loop(garden):
    def living():
        gc.collect()
        return {*descendants(os.getpid()), *threading.enumerate()}

    before, evaluator = living(), rose.Evaluator(garden.databases)
    assert counted(evaluator) == 3 and any(isinstance(each, int) for each in living() - before)
    del evaluator
    wait_until(lambda: living() <= before)


FORKING = """
import multiprocessing, os, sys, rose
case = dict(question="How many?", gold_sql="SELECT count(*) FROM plant")

def score(evaluator, n):
    try:
        return evaluator.score(case, predicted_sql=f"SELECT count({n}) FROM plant").score
    except rose.InputError as error:
        return error.source

if __name__ == "__main__":
    evaluator = rose.Evaluator(sys.argv[1])
    capped = rose.Evaluator(sys.argv[1], judge="compatible/scripted", base_url=sys.argv[2], max_cost=1, price=(1, 1))
    print(score(evaluator, 1), score(capped, 1), flush=True)
    if not os.fork():
        print(score(evaluator, 2), score(capped, 2))
        sys.exit()
    os.wait()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.starmap(score, [(evaluator, 3), (capped, 3)]))
    print(score(evaluator, "DISTINCT bed"), score(capped, 4))
"""


def test_forks_and_copies_start_their_own_and_nothing_needs_closing(tmp_path):
    (table := tmp_path / "plant.csv").write_text("id,bed\n1,north\n2,north\n")  # read through a private copy
    (script := tmp_path / "forking.py").write_text(FORKING)
    with ModelServer(passing) as server:
        command = [sys.executable, "-W", "ignore::DeprecationWarning", script, table, server.url]
        run = subprocess.run(command, capture_output=True, text=True)
    assert (run.stdout.splitlines(), run.stderr) == (["1 1", "1 max_cost", "1 max_cost", "0 1"], "")


@pytest.mark.parametrize("scheme", ["", "duckdb:///"])
def test_duckdb_can_be_written_to_between_cases(tmp_path, scheme):
    with duckdb.connect(path := tmp_path / "garden.duckdb") as connection:
        connection.execute(PLANTS)
    with rose.Evaluator(f"{scheme}{path}") as evaluator:
        assert counted(evaluator) == 3
        with duckdb.connect(path):
            result = evaluator.score(numbered(1))
            assert result.score is None and "lock" in result.reason
        with duckdb.connect(path) as connection:
            connection.execute("DELETE FROM plant WHERE id = 1")
        assert counted(evaluator) == 2


def test_a_write_during_a_case_starts_it_again(garden, monkeypatch):
    with rose.Evaluator(garden.databases) as evaluator:
        assert counted(evaluator) == 3
        before, run, writes = evaluator.signature, SqliteDatabase.run, ["DELETE FROM plant WHERE id = 1"]
        monkeypatch.setattr(
            SqliteDatabase, "run", lambda *given: (writes and garden.execute(writes.pop())) or run(*given)
        )
        assert evaluator.score(RIGHT, predicted_sql=COUNT).predicted_result.rows == [[2]]
    assert evaluator.warnings == []
    signed = [text.split("|")[3] for text in (before, evaluator.signature, garden.score([RIGHT]).signature)]
    assert len(set(signed)) == 3 and all(part.startswith("databases:") for part in signed)


def test_a_servers_rows_are_always_fresh_and_its_schema_is_kept_for_a_time(postgres, monkeypatch):
    def tables():
        return server.calls[-1].content

    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection, ModelServer(passing) as server:
        connection.execute(PLANTS)
        for seconds, column in ((600, "colour"), (0, "scent")):
            monkeypatch.setattr("rose.runs.series.SCHEMA_SECONDS", seconds)
            with rose.Evaluator(url, allow_privileged=True, judge="compatible/scripted", base_url=server.url) as kept:
                rows = counted(kept)
                connection.execute(f"DELETE FROM plant WHERE id = {rows}; ALTER TABLE plant ADD {column} TEXT")
                assert (counted(kept), column in tables()) == (rows - 1, not seconds)


def test_the_clock_moves_on_with_the_days(garden, monkeypatch):
    today = record("SELECT date('now')", "SELECT current_date")
    with rose.Evaluator(garden.databases) as evaluator:
        for day in (1, 4):
            monkeypatch.setattr("rose.store.store.utc_now", lambda day=day: datetime(2030, 5, day, 13))
            assert evaluator.score(today).predicted_result.rows == [[f"2030-05-0{day}"]]
        assert evaluator.score(today, now="2001-02-03").predicted_result.rows == [["2001-02-03"]]
    assert "|now:2030-05-01+2030-05-04|" in evaluator.signature


def test_a_new_ruling_holds_at_once(garden):
    wrong, other = record("SELECT 7", COUNT), record("SELECT 8", COUNT, "Another question?", 0)
    add_rulings(file := garden.folder / "rulings.jsonl", [Ruling.on(case_of(other), 1, by="ada")])
    with rose.Evaluator(garden.databases, rulings=file) as evaluator:
        assert evaluator.score(wrong, question_id=None).score == 0
        add_rulings(file, [Ruling.on(case_of(wrong), 1, by="ada")])
        assert (evaluator.score(wrong).score, evaluator.warnings) == (1, [])
        assert evaluator.score(wrong, question="Reworded?").score == 0 and "lapsed" in evaluator.warnings[0]
