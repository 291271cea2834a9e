"""Whole benchmarks, against a plain sqlite3 loop."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

import pytest

import rose
from rose.analysis.side import Side
from rose.execution.sources import DatabaseFolder
from rose.formats.submission import read_dataset, read_submission
from support.model_server import ModelServer
from support.scenes import passing

BENCHMARKS = {
    "gpt-5": ("minidev/submissions/gpt-5.json", None, 190, 190),
    "dail-sql": ("formats/spider/dev_pred_dail_sql_gpt4.txt", "formats/spider/dev.json", 1034, 972),
    "bird-dev": ("formats/bird/predict_dev.json", "formats/bird/dev.json", 1534, 595),
    "mini-dev": ("formats/bird/predict_mini_dev_gpt-4_sqlite.json", "formats/bird/mini_dev_sqlite.json", 500, 190),
}


@cache
def plain_rows(path, sql):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        try:
            return set(connection.execute(sql).fetchall())
        except (sqlite3.Error, TypeError):
            return None


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_real_submission_and_its_ex(real_data, cli, name):
    predictions, dataset, total, scored = BENCHMARKS[name]
    predictions, dataset = real_data / predictions, dataset and real_data / dataset
    flags = ["--now", datetime.now(UTC).isoformat(), "--timeout", 300, *(["--dataset", dataset] if dataset else [])]
    run = cli("score", predictions, "--databases", real_data / "databases", "--json", *flags)
    assert (run.json["summary"]["cases"], run.json["summary"]["scored"]) == (total, scored)
    assert run.code == (0 if total == scored else 3)
    for case, result in zip(read_submission(predictions, dataset).cases, run.json["results"], strict=True):
        if result["score"] is not None:
            path = real_data / "databases" / case.db_id / f"{case.db_id}.sqlite"
            ours, gold = plain_rows(path, case.prediction), plain_rows(path, case.golds[0])
            assert result["ex"] == (ours is not None and ours == gold), case


@pytest.mark.parametrize(
    ("gold", "dataset"),
    [
        ("spider/dev_gold.sql", "spider/dev.json"),
        ("bird/dev.sql", "bird/dev.json"),
        ("bird/mini_dev_sqlite_gold.sql", "bird/mini_dev_sqlite.json"),
    ],
)
def test_every_gold_passes_as_its_own_prediction(real_data, gold, dataset):
    gold, dataset = real_data / "formats" / gold, real_data / "formats" / dataset
    queries = [case.golds[0] for case in read_dataset(dataset).cases]
    for report in (
        rose.score(queries, real_data / "databases", dataset=dataset),
        rose.score(gold, real_data / "databases", dataset=dataset, gold=gold),
    ):
        assert {(r.score, r.ex) for r in report.results if r.status != "database-missing"} == {(1, 1)}


def test_prompts_stay_within_2500_tokens_a_case(real_data):
    def wordy(call):
        return passing(call) | {"reason": "A long reason. " * 100}

    cases = real_data / "labelled/rose-vec-dev.json"
    with ModelServer(wordy) as server:
        options = {"judge": "compatible/scripted", "base_url": server.url}
        report = rose.score(cases, real_data / "databases", **options)
        assert rose.score(cases, real_data / "databases", **options).usage.calls == 0
    sent = sum(len(c.instructions + c.content + json.dumps(c.body["response_format"])) for c in server.calls)
    assert report.summary.scored == 182
    assert sent / 4 / 182 <= 2500


def test_canonical_sql_returns_what_the_original_does(real_data):
    limits, now = rose.Limits(timeout_seconds=300), datetime(2025, 1, 1)
    files = ["labelled/rose-vec-dev.json", "minidev/submissions/gpt-5.json", "minidev/submissions/omni-32b.json"]
    compared = 0
    with DatabaseFolder(real_data / "databases") as folder:
        for case in (case for file in files for case in read_submission(real_data / file).cases):
            side = Side(case.prediction, folder.open(case.db_id), limits, now)
            if not side.failure:
                again = Side(side.canonical, side.database, limits, now)
                assert again.table.rows == side.table.rows, case.prediction
                compared += 1
    assert compared > 500
