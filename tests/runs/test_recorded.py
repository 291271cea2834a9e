"""`--no-execute`: judging by the rows that came with the cases."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import rose
from rose.errors import InputError
from rose.runs.processes import WORTH_PROCESSES
from support.model_server import ModelServer
from support.scenes import has_note, model_flags, passing, record

GOLD = "SELECT TOP 5 name, height FROM plant ORDER BY height DESC"
PLAIN = "SELECT [name], height FROM plant"
SCHEMA = "CREATE TABLE plant (name varchar(20), height int -- in centimetres\n)"


def rows(*values, columns=("name", "height")):
    return {"columns": list(columns), "rows": list(values)}


BOTH = rows(["reed", 90], ["fern", 30])


def case(sql=PLAIN, result=BOTH, gold=PLAIN, **fields):
    return record(sql, gold, **{"predicted_result": result, "gold_result": BOTH} | fields)


@pytest.fixture
def score(tmp_path):
    (tmp_path / "schema.sql").write_text(SCHEMA)
    usual = {"no_execute": True, "dialect": "tsql", "schema": tmp_path / "schema.sql"}
    return lambda *cases, **options: rose.score(cases, **usual | options)


def test_the_rows_decide_and_the_signature_says_that_nothing_ran(score):
    report = score(
        case("SELECT height, name FROM plant", rows([30, "fern"], [90, "reed"], columns=("height", "name"))),
        case(f"{PLAIN} WHERE height > 50", rows(["reed", 90]), question_id=2),
        case("SELECT nme FROM plant", None, predicted_error="Invalid column name 'nme'", question_id=3),
    )
    assert [(each.score, each.sure) for each in report.results] == [(1, True), (0, True), (0, True)]
    assert "Invalid column name" in report.results[2].reason
    assert "|no-execute:yes|engine:none (" in report.signature and not report.warnings


def test_one_query_with_other_rows_is_another_case(score):
    sql = "SELECT name, height FROM plant WHERE height > 0"
    assert [score(case(sql, result)).results[0].score for result in (BOTH, rows(["reed", 90]))] == [1, 0]


def test_rows_that_were_recorded_on_other_data_are_pointed_out(score):
    (warning,) = score(case(result=rows(["reed", 90]))).warnings
    assert "the prediction is the gold's query but has other rows, for question_id 1" in warning


def test_what_needs_a_probe_or_a_schema_is_unsure(score):
    sql = "SELECT name, height FROM plant WHERE name <> 'moss' AND name IN ('reed', 'fern')"
    (result,) = score(case(sql)).results
    assert result.sure is False and has_note(result, "skipped-check")
    report = score(case(f"{PLAIN} WHERE height > 50", rows(["reed", 90])), schema=None)
    assert (report.results[0].score, report.results[0].sure) == (0, False)
    assert report.warnings == ["With no --schema the queries cannot be checked, so most verdicts are unsure."]


@pytest.mark.parametrize("sql", ["SEL name, height FROM plant", f"USE garden; {PLAIN}", "EXEC all_plants", "-- none"])
def test_sql_that_rose_cannot_read_is_not_failed_for_that(score, sql):
    assert score(case(sql)).results[0].score == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"result": None}, "question_id 1: --no-execute runs nothing, and predicted_sql has no predicted_result"),
        ({"gold": [PLAIN, GOLD]}, "2 golds in SQL and 1 gold_result"),
        ({"predicted_error": "none"}, "both rows and a predicted_error"),
        ({"writes": True}, "a write task"),
        ({"result": BOTH | {"row_count": 40}}, "only 2 of its 40 rows"),
    ],
)
def test_a_case_without_its_rows_is_refused(score, fields, message):
    with pytest.raises(InputError, match=message):
        score(case(**fields))


def test_options_that_contradict_each_other_are_refused(score, garden):
    with pytest.raises(InputError, match="--no-execute: uses no database"):
        score(case(), databases=garden.databases)
    with pytest.raises(InputError, match="--schema: is for recorded rows only"):
        score(case(), databases=garden.databases, no_execute=False)


def test_without_the_flag_the_sql_is_run_and_its_recorded_outcome_is_not_read(garden):
    sql = "SELECT name FROM plant"
    cases = [record(sql, sql, predicted_result="[('fern',), ...]", predicted_error="timed out")]
    assert garden.score(cases).to_dict() == garden.score([record(sql, sql)]).to_dict()


def test_python_values_and_data_frames_equal_their_json(score):
    columns = ("day", "at", "price", "count", "tags", "took")
    plain = rows(
        ["2026-06-17", "2026-06-17 09:30:00", 1.1, 3, ["a"], "1:00:00"], ["2026-06-18", *[None] * 5], columns=columns
    )
    first = [date(2026, 6, 17), datetime(2026, 6, 17, 9, 30, tzinfo=UTC), Decimal("1.10"), np.int64(3), np.array(["a"])]
    values = [(*first, timedelta(hours=1)), (np.datetime64("2026-06-18", "ns"), pd.NaT, np.nan, pd.NA, None, None)]
    frame = pd.DataFrame(values, columns=columns).astype({"day": "datetime64[ns]"})
    for given in (rose.Table(columns, values), frame, frame.set_index("day")):
        asked = {"question_id": 1, "db_id": "garden", "question": "When?"}
        built = rose.Case(**asked, prediction="SELECT * FROM sale", predicted_result=given, golds=given)
        for each in (case(result=given, gold=None, gold_result=plain), built):
            (result,) = score(each).results
            assert (result.score, result.ex) == (1, 1)
            assert result.predicted_result.rows[0] == ["2026-06-17", "2026-06-17 09:30:00", 1.1, 3, '["a"]', "1:00:00"]


def test_a_model_sees_the_sql_the_rows_and_the_schema(garden, cli):
    (garden.folder / "garden.sql").write_text(SCHEMA)
    file = garden.write([case("SELECT name, height FROM plant", rows(["sedge", 7]), GOLD, db_id=None)])
    with ModelServer(passing) as server:
        flags = ["--no-execute", "--dialect", "teradata", "--schema", garden.folder, *model_flags(server), "--json"]
        (result,) = cli("score", file, *flags).json["results"]
    assert (result["db_id"], result["score"]) == ("garden", 1)
    prover, refuter = (call.content for call in server.calls)
    assert all(text in prover for text in ("teradata", "in centimetres", "FROM plant", "sedge"))
    assert "reed" not in prover and "reed" in refuter and "TOP 5" in refuter


def test_many_cases_go_through_processes(score):
    cases = [case(f"{PLAIN} WHERE height > -{n}", question_id=n) for n in range(WORTH_PROCESSES)]
    assert score(*cases, dialect="fabric").summary.rose == 100


def test_validate_leaderboard_compare_and_rule(garden, cli):
    wrong = case(f"{PLAIN} WHERE height > 50", rows(["reed", 90]), question_id=2)
    flags = ["--no-execute", "--dialect", "tsql", "--json"]
    file = garden.write([case(label=1), wrong | {"label": 0}])
    assert cli("validate", file, *flags).json["accuracy"] == 100
    (systems := garden.folder / "systems").mkdir()
    (systems / "ours.json").write_text(json.dumps([case(), wrong]))
    assert cli("leaderboard", systems, "--dataset", file, *flags).json["entries"][0]["rose"] == 50
    (run := garden.folder / "run.json").write_text(cli("score", file, *flags).out)
    assert cli("compare", run, "--baseline", run, "--max-regressions", 0).code == 0
    assert cli("rule", run, 2, "pass", "--rulings", rulings := garden.folder / "rulings.jsonl").code == 0
    assert "reed" not in rulings.read_text()
    assert cli("score", file, *flags, "--rulings", rulings).json["summary"]["rose"] == 100
