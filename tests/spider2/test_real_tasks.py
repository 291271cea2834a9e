"""A right and a wrong query for each Spider 2.0 task that has a stand-in database."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest

from rose.cases import Table
from rose.formats.submission import read_dataset, read_submission

_SALES = """WITH sale AS (
  SELECT i.CustomerId, a.ArtistId, r.Name, l.UnitPrice * l.Quantity AS amount
  FROM invoice_items l JOIN invoices i USING (InvoiceId) JOIN tracks t USING (TrackId)
  JOIN albums a USING (AlbumId) JOIN artists r USING (ArtistId)),
best AS (SELECT ArtistId FROM sale GROUP BY ArtistId ORDER BY sum(amount) DESC, Name LIMIT 1),
worst AS (SELECT ArtistId FROM sale GROUP BY ArtistId ORDER BY sum(amount), Name LIMIT 1),
spent AS (SELECT CustomerId, ArtistId, sum(amount) AS total FROM sale GROUP BY CustomerId, ArtistId)
"""

# The right query, a part of it, and what a wrong query has in that part's place.
_TASKS = {
    "local054": (
        _SALES + "SELECT FirstName, total FROM spent JOIN best USING (ArtistId) JOIN customers USING (CustomerId) "
        "WHERE total < 1",
        "total < 1",
        "total < 2",
    ),
    "local055": (
        _SALES + "SELECT abs((SELECT avg(total) FROM spent JOIN best USING (ArtistId)) "
        "- (SELECT avg(total) FROM spent JOIN worst USING (ArtistId)))",
        "avg(total)",
        "max(total)",
    ),
    "local198": (
        """WITH country AS (
          SELECT sum(Total) AS sales FROM customers JOIN invoices USING (CustomerId)
          GROUP BY Country HAVING count(DISTINCT CustomerId) > 4),
        ranked AS (SELECT sales, row_number() OVER (ORDER BY sales) AS place, count(*) OVER () AS n FROM country)
        SELECT avg(sales) FROM ranked WHERE place IN ((n + 1) / 2, (n + 2) / 2)""",
        "count(DISTINCT CustomerId)",
        "count(CustomerId)",
    ),
    "local128": (
        """WITH won AS (
          SELECT BowlerID, BowlerFirstName, BowlerLastName, MatchID, GameNumber, HandiCapScore, TourneyDate,
            TourneyLocation
          FROM Bowler_Scores JOIN Bowlers USING (BowlerID) JOIN Tourney_Matches USING (MatchID)
          JOIN Tournaments USING (TourneyID)
          WHERE WonGame = 1 AND HandiCapScore <= 190
            AND TourneyLocation IN ('Thunderbird Lanes', 'Totem Lanes', 'Bolero Lanes'))
        SELECT * FROM won
        WHERE BowlerID IN (SELECT BowlerID FROM won GROUP BY BowlerID HAVING count(DISTINCT TourneyLocation) = 3)""",
        "= 3",
        ">= 2",
    ),
    "local131": (
        """SELECT s.StyleID, StyleName, count(CASE PreferenceSeq WHEN 1 THEN 1 END) AS firsts,
          count(CASE PreferenceSeq WHEN 2 THEN 1 END) AS seconds, count(CASE PreferenceSeq WHEN 3 THEN 1 END) AS thirds
        FROM Musical_Styles s LEFT JOIN Musical_Preferences p USING (StyleID) GROUP BY s.StyleID""",
        "PreferenceSeq WHEN",
        "PreferenceSeq - 1 WHEN",
    ),
    "local132": (
        """WITH act AS (
          SELECT EntertainerID, max(CASE StyleStrength WHEN 1 THEN StyleID END) AS one,
            max(CASE StyleStrength WHEN 2 THEN StyleID END) AS two
          FROM Entertainer_Styles GROUP BY EntertainerID HAVING count(*) <= 3),
        fan AS (
          SELECT CustomerID, max(CASE PreferenceSeq WHEN 1 THEN StyleID END) AS one,
            max(CASE PreferenceSeq WHEN 2 THEN StyleID END) AS two
          FROM Musical_Preferences GROUP BY CustomerID HAVING count(*) <= 3)
        SELECT EntStageName, CustLastName
        FROM act JOIN fan ON (act.one = fan.one AND act.two = fan.two) OR (act.one = fan.two AND act.two = fan.one)
        JOIN Entertainers USING (EntertainerID) JOIN Customers USING (CustomerID)""",
        "act.one = fan.one AND act.two = fan.two",
        "act.one = fan.one",
    ),
    "local133": (
        """WITH style AS (
          SELECT StyleName, sum(4 - PreferenceSeq) AS score
          FROM Musical_Preferences JOIN Musical_Styles USING (StyleID) GROUP BY StyleID)
        SELECT StyleName, abs(score - (SELECT avg(score) FROM style)) AS difference FROM style""",
        "4 - PreferenceSeq",
        "PreferenceSeq",
    ),
}
RIGHT = {task: sql for task, (sql, _, _) in _TASKS.items()}
WRONG = {task: sql.replace(part, fault) for task, (sql, part, fault) in _TASKS.items()}


@pytest.fixture(scope="module")
def lite(real_data):
    return real_data / "formats/spider2-lite"


@pytest.fixture
def flags(lite):
    return ["--dataset", lite / "spider2-lite.jsonl", "--databases", lite / "databases", "--json"]


@pytest.fixture(scope="module")
def rows_of(lite):
    tasks = map(json.loads, (lite / "spider2-lite.jsonl").read_text().splitlines())
    databases = {task["instance_id"]: lite / "databases" / f"{task['db']}.sqlite" for task in tasks}

    def run(task, sql):
        with closing(sqlite3.connect(f"{databases[task].as_uri()}?immutable=1", uri=True)) as connection:
            cursor = connection.execute(sql)
            return [[column[0] for column in cursor.description], *cursor]

    return run


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def verdicts(run):
    return {r["question_id"]: (r["score"], r["metrics"]["spider2"]) for r in run.json["results"] if r["metrics"]}


@pytest.mark.parametrize("form", ["sql", "csv"])
@pytest.mark.parametrize(("queries", "verdict"), [(RIGHT, 1), (WRONG, 0)], ids=["right", "wrong"])
def test_the_runnable_tasks_get_the_right_verdict(cli, tmp_path, flags, rows_of, form, queries, verdict):
    for task, sql in queries.items():
        if form == "sql":
            (tmp_path / f"{task}.sql").write_text(f"```sql\n{sql}\n```")
        else:
            save(tmp_path / f"{task}.csv", rows_of(task, sql))
    run = cli("score", tmp_path, *flags)
    assert verdicts(run) == dict.fromkeys(queries, (verdict, verdict))
    assert (run.code, run.json["summary"]["statuses"]) == (3, {"database-missing": 540, "ok": 7})


def test_scrambled_pairings_pass_the_official_comparison_and_fail_ours(cli, tmp_path, flags, rows_of):
    tasks = ["local128", "local131", "local132", "local133"]
    for task in tasks:
        header, *rows = rows_of(task, RIGHT[task])
        moved = [(*row[:-1], other[-1]) for row, other in zip(rows, rows[1:] + rows[:1], strict=True)]
        save(tmp_path / f"{task}.csv", [header, *moved])
    found = verdicts(cli("score", tmp_path, *flags))
    assert {task: found[task] for task in tasks} == dict.fromkeys(tasks, (0, 1))


@pytest.mark.parametrize(("many", "few", "majority"), [(RIGHT, WRONG, 1), (WRONG, RIGHT, 0)], ids=["won", "lost"])
def test_a_flexsql_run(cli, tmp_path, flags, rows_of, many, few, majority):
    (tmp_path / "run/evaluation").mkdir(parents=True)
    for task in RIGHT:
        (folder := tmp_path / "run" / task).mkdir()
        (folder / "program_0_0.sql").write_text(few[task])
        (folder / "program_1_0.py").write_text("raise SystemExit('never run')")
        (folder / "program_2_0.sql").write_text(many[task])
        (folder / "program_3_0.sql.bak").write_text(few[task])
        for plan, queries in enumerate((few, many, many)):
            save(folder / f"program_output_{plan}_0.csv", rows_of(task, queries[task]))
    run = cli("candidates", tmp_path / "run", *flags)
    scored = {q["question_id"]: q for q in run.json["questions"] if q["scored"]}
    assert scored.keys() == RIGHT.keys()
    for question in scored.values():
        scores = {name: result["score"] for name, result in question["candidates"].items()}
        assert scores == {"0_0": 1 - majority, "1_0": majority, "2_0": majority}
        assert (question["chosen"], question["votes"]) == ("2_0", 2)
    summary = run.json["summary"]
    assert (run.code, summary["k"], summary["unscored"]) == (3, 3, 540)
    for measure in ("rose", "spider2"):
        assert (summary["pass_at_k"][measure], summary["majority_at_k"][measure]) == (100, 100 * majority)


def test_tasks_come_with_their_tables_and_documents(lite):
    tasks = {case.question_id: case for case in read_dataset(lite / "spider2-lite.jsonl").cases}
    assert all(isinstance(gold, Table) for case in tasks.values() for gold in case.golds)
    assert tasks["local128"].golds[0].columns == ("BowlerFirstName", "BowlerLastName", "MatchID", "TourneyLocation")
    assert [len(gold.rows) for gold in tasks["local131"].golds] == [25]  # its stale SQL returns 20
    assert tasks["local003"].context.documents == ((lite / "documents/RFM.md").read_text(),)


@pytest.mark.parametrize(("name", "files"), [("example_submission_folder", 4), ("example_submission_folder_csv", 6)])
def test_the_example_submissions_are_read(lite, name, files):
    cases = read_submission(lite / name, lite / "spider2-lite.jsonl").cases
    assert sum(case.prediction is not None for case in cases) == files


def test_snow_is_read_with_no_results(real_data):
    snow = read_dataset(real_data / "formats/spider2-snow/spider2-snow.jsonl")
    assert (len(snow.cases), snow.cases[0].db_id) == (547, "GA4")
    assert "no result for 547 of 547" in snow.warnings[0]
