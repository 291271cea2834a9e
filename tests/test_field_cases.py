"""Faults that people met in other evaluators, each with the right outcome."""

import json
from pathlib import Path

import pytest

from rose import Limits
from support.model_server import Fault, ModelServer, in_turn
from support.scenes import ENDLESS, Scene, failing, has_note, model_flags, passing, record

COUNT = "SELECT count(*) FROM plant"
FIRST = "SELECT name FROM plant WHERE id=1"
SHORT = Limits(timeout_seconds=0.5)


def children():
    return {pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()}


def test_a_timeout_stops_the_query(garden):
    before = children()
    slow, following = garden.score([record(ENDLESS, COUNT), record(COUNT, COUNT, question_id=2)], limits=SHORT).results
    assert (slow.score, slow.status) == (0, "prediction-timeout")
    assert following.score == 1
    assert children() <= before


def test_a_slow_gold_is_listed_and_never_a_zero(garden, cli):
    run = cli("score", *garden.arguments([record(COUNT, ENDLESS)]), "--timeout", 0.5)
    assert run.code == 3
    assert "the gold ran past the limit of 0.5 s" in run.out
    result, shown = garden.judged(COUNT, ENDLESS, limits=SHORT)
    assert (result.score, result.status, list(shown)) == (1, "gold-timeout", ["prover"])


def test_a_gold_that_does_not_run(garden):
    cases = [record(COUNT, 'SELECT count(*) FROM "plant list"'), record(COUNT, COUNT, question_id=2)]
    report = garden.score(cases)
    broken, following = report.results
    assert (broken.score, broken.status, broken.tags) == (None, "gold-error", ("GoldX",))
    assert "no such table: plant list" in broken.reason
    assert following.score == 1
    assert (report.summary.unscored, report.summary.statuses["gold-error"], report.summary.rose) == (1, 1, 100)
    result, _ = garden.judged(COUNT, 'SELECT count(*) FROM "plant list"')
    assert (result.score, result.stage, result.tags) == (1, "prover", ("GoldX",))
    assert "The Prover decided alone" in result.reason


def test_a_gold_that_depends_on_the_clock(tmp_path):
    loans = Scene(
        tmp_path, "CREATE TABLE loan(id INT, taken TEXT); INSERT INTO loan VALUES (1,'2021-03-10'),(2,'2020-01-05')"
    )
    case = record(
        "SELECT count(*) FROM loan WHERE taken >= date(CURRENT_DATE,'-3 day')",
        "SELECT count(*) FROM loan WHERE taken >= date('now','-30 day')",
        "How many loans were taken in the last 30 days?",
    )
    report = loans.score([case], now="2021-03-20")
    (result,) = report.results
    assert (result.gold_result.rows, result.predicted_result.rows, result.score) == ([[1]], [[0]], 0)
    assert has_note(result, "clock", "gold")
    assert "|now:2021-03-20|" in report.signature


def test_a_double_quoted_string(garden):
    gold = 'SELECT height FROM plant WHERE name = "fern"'
    result = garden.offline("SELECT height FROM plant WHERE name = 'fern'", gold, "How tall is the fern?")
    assert (result.score, result.ex, result.notes) == (1, 1, ())
    misspelt, shown = garden.judged('SELECT "heigth" FROM plant', gold)
    assert has_note(misspelt, "quoted-text", "prediction")
    assert '"heigth" names no column' in shown["prover"]


@pytest.mark.parametrize("gold", ["SELECT count(*) AS total FROM plant", f"{COUNT} WHERE strftime('%Y', 0) < 'a'"])
def test_an_alias_or_a_function_in_the_gold(garden, gold):
    assert garden.offline(COUNT, gold, "How many plants are there?").score == 1


def test_comments_and_filler_answers(garden):
    gold = f"{COUNT} WHERE bed='south'"
    assert garden.offline(f"-- south only\n{gold}", gold).score == 1
    for nothing in ("", " ", "-- SELECT 1", "/* SELECT 1 */;", None):
        result = garden.offline(nothing, gold)
        assert (result.score, result.ex, result.status) == (0, 0, "prediction-missing")


@pytest.mark.parametrize(
    "text", ["```{}```", "```sql\n{}\n```", "```SQL {};```", "Here it is:\n```sqlite\n{}\n```\nDone.", "```sql\n{}"]
)
def test_a_markdown_fence(garden, text):
    result = garden.offline(text.format("SELECT count(*) FROM `plant`"), COUNT)
    assert result.score == 1
    assert has_note(result, "fenced")


def test_backticks_inside_sql_are_untouched(garden):
    result = garden.offline("SELECT count(*) FROM `plant` WHERE name != '```'", COUNT)
    assert (result.ex, has_note(result, "fenced")) == (1, False)


def test_several_statements(garden):
    before = garden.path.read_bytes()
    result = garden.offline(f"{COUNT}; DROP TABLE plant", COUNT)
    assert (result.score, result.stage) == (0, "syntax")
    assert "several statements" in result.reason
    assert garden.path.read_bytes() == before
    assert garden.offline(f"{COUNT};", COUNT).score == 1
    assert garden.offline(f"{COUNT} WHERE name != ';'; -- done", COUNT).ex == 1


def test_float_noise(tmp_path):
    bills = Scene(tmp_path, "CREATE TABLE bill(a REAL,b REAL,c REAL); INSERT INTO bill VALUES (0.1,0.2,0.3)")
    sides = "SELECT a+(b+c) FROM bill", "SELECT a+b+c FROM bill", "What is the bill in total?"
    assert (bills.offline(*sides).score, bills.offline(*sides).ex) == (1, 0)
    assert list(bills.judged(*sides)[1]) == ["refuter"]


@pytest.mark.parametrize(
    ("stand_in", "score", "sure"),
    [("0", 0, True), ("'0'", 0, True), ("-1", 0, True), ("''", 1, False), ("'no reading'", 1, True)],
)
def test_null_is_not_zero(tmp_path, stand_in, score, sure):
    rain = Scene(tmp_path, "CREATE TABLE gauge(day TEXT, mm INT); INSERT INTO gauge VALUES ('mon',NULL),('tue',4)")
    sides = f"SELECT day, coalesce(mm,{stand_in}) FROM gauge", "SELECT day, mm FROM gauge"
    question = "Show the recorded rainfall per day, blank where there was no reading."
    result, shown = rain.judged(*sides, question)
    assert result.ex == 0
    assert "prover" in shown
    assert '("mon", NULL)' in shown["refuter"]
    result = rain.offline(*sides, "Show the recorded rainfall per day.")
    assert (result.score, result.sure) == (score, sure)


def test_requested_order(garden):
    sides = "SELECT name FROM plant ORDER BY height", "SELECT name FROM plant ORDER BY height DESC"
    result = garden.offline(*sides, "List plants from tallest to shortest.")
    assert (result.score, result.ex) == (0, 1)
    assert "the same rows in another order, and the gold sorts them" in garden.judged(*sides)[1]["refuter"]


def test_column_order(garden):
    sides = "SELECT bed,name FROM plant", "SELECT name,bed FROM plant", "Show names and beds of plants."
    assert (garden.offline(*sides).score, garden.offline(*sides).ex) == (1, 0)
    assert list(garden.judged(*sides)[1]) == ["refuter"]


def test_empty_against_empty(garden):
    sides = "SELECT name FROM plant WHERE bed='moon'", "SELECT name FROM plant WHERE height>200"
    result = garden.offline(*sides, "Which plants are over 200 tall?")
    assert (result.score, result.ex) == (0, 1)
    assert has_note(result, "empty", "gold")
    assert '"moon" is nowhere in plant.bed' in garden.judged(*sides)[1]["prover"]


def test_limit_cuts_through_a_tie(tmp_path):
    teams = Scene(
        tmp_path, "CREATE TABLE team(name TEXT, pts INT); INSERT INTO team VALUES ('owls',9),('bats',9),('cats',4)"
    )
    sides = (
        "SELECT name FROM team WHERE pts=(SELECT max(pts) FROM team)",
        "SELECT name FROM team ORDER BY pts DESC LIMIT 1",
        "Which team has the most points?",
    )
    result = teams.offline(*sides)
    assert result.score == 1
    assert [note.text for note in result.notes] == ['LIMIT cuts through a tie of 2 rows: "owls", "bats"']
    assert "Gold fact: LIMIT cuts through a tie" in teams.judged(*sides)[1]["refuter"]


@pytest.mark.parametrize(
    ("script", "question", "gold", "predicted", "fact"),
    [
        pytest.param(
            "CREATE TABLE jam(name TEXT, price REAL); INSERT INTO jam VALUES ('plum',NULL),('fig',3),('pear',2)",
            "Which jam is cheapest?",
            "SELECT name FROM jam ORDER BY price LIMIT 1",
            "SELECT name FROM jam WHERE price IS NOT NULL ORDER BY price LIMIT 1",
            "NULL sorts first",
            id="null sorts first",
        ),
        pytest.param(
            "CREATE TABLE kite(name TEXT, span TEXT); INSERT INTO kite VALUES ('red','9'),('blue','12')",
            "Which kite has the widest span?",
            "SELECT name FROM kite ORDER BY span DESC LIMIT 1",
            "SELECT name FROM kite ORDER BY CAST(span AS REAL) DESC LIMIT 1",
            "kite.span holds numbers as text",
            id="numbers sorted as text",
        ),
        pytest.param(
            "CREATE TABLE plant(bed TEXT); INSERT INTO plant VALUES ('north'),('north'),('south')",
            "How many plants are in the north bed?",
            "SELECT count(CASE WHEN bed='north' THEN 1 ELSE 0 END) FROM plant",
            "SELECT count(*) FROM plant WHERE bed='north'",
            "COUNT of a condition also counts",
            id="the gold answers another question",
        ),
    ],
)
def test_a_wrong_gold(tmp_path, script, question, gold, predicted, fact):
    scene = Scene(tmp_path, script)
    result = scene.offline(predicted, gold, question)
    assert (result.score, result.ex, result.tags) == (1, 0, ("GoldX",))
    assert f"Gold fact: {fact}" in scene.judged(predicted, gold, question)[1]["refuter"]
    copy, shown = scene.judged(gold, gold, question, script=failing)
    assert f"Prediction fact: {fact}" in shown["refuter"]
    assert (copy.score, copy.ex) == (0, 1)


def test_a_line_break_shifts_nothing(garden, cli):
    broken = "SELECT name\nFROM plant WHERE id=1"
    dataset = garden.write([record(None, FIRST, question_id=7), record(None, COUNT, question_id=3)], "dev.json")
    flags = "--dataset", dataset, "--databases", garden.databases, "--json"
    assert cli("score", garden.write({"1": COUNT, "0": broken}), *flags).json["summary"]["rose"] == 100
    lines = garden.folder / "predictions.txt"
    lines.write_text(f"{broken}\n{COUNT}\n")
    refused = cli("score", lines, *flags)
    assert (refused.code, refused.out) == (2, "")
    assert "predictions.txt" in refused.err


def test_duplicate_ids_and_two_editions(garden, cli):
    case, other = record(FIRST, FIRST, question_id=7), record(FIRST, FIRST.replace("1", "2"), question_id=7)
    twice = garden.score([case, case])
    assert "question_id 7" in twice.warnings[0]
    refused = cli("score", *garden.arguments([case, other]))
    assert refused.code == 2
    assert "7" in refused.err
    assert garden.score([other]).signature != twice.signature == garden.score([case]).signature


@pytest.mark.parametrize("flag", ["--databases", "--batch-out", "--batch-in", "--dataset", "--gold"])
def test_a_bad_argument_is_noticed_first(garden, cli, flag):
    absent = garden.folder / "absent" / "file"
    with ModelServer(passing) as server:
        run = cli("score", *garden.arguments([record(ENDLESS, FIRST)]), *model_flags(server), flag, absent)
    assert (run.code, run.out, server.calls) == (2, "", [])
    assert str(absent) in run.err
    assert not absent.parent.exists()


def test_descriptions_in_mixed_encodings(garden):
    folder = garden.path.with_name("database_description")
    folder.mkdir()
    content = b"\xef\xbb\xbforiginal_column_name,column_description\nheight,size \x96 in cm\nghost,gone\n"
    (folder / "plant.csv").write_bytes(content)
    (folder / "plants.csv").write_bytes(content)
    with ModelServer(passing) as server:
        case = record("SELECT height FROM plant WHERE id=1", "SELECT height FROM plant WHERE name='fern'")
        report = garden.score([case], server)
    assert "plant.height: size \ufffd in cm" in server.calls[0].content
    assert "ghost" in str(report.warnings)
    assert "plants.csv" in str(report.warnings)


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"reason": "x", "verdict": true}\n```',
        json.dumps({"reason": "try ```sql SELECT 1``` too", "verdict": True}),
        '<think>{x}</think>{"reason": "x", "verdict": true}',
    ],
)
def test_a_reply_in_a_fence_or_a_fence_in_a_reply(garden, reply):
    with ModelServer(lambda call: reply if call.stage == "prover" else passing(call)) as server:
        report = garden.score([record("SELECT name,bed FROM plant WHERE id=1", FIRST)], server)
    assert report.results[0].score == 1
    assert [call.stage for call in server.calls] == ["prover", "refuter"]


def test_false_as_a_string_is_no_pass(garden):
    wrong = "SELECT bed FROM plant WHERE id=1"
    with ModelServer(lambda call: {"reason": "x"}) as server:
        (result,) = garden.score([record(wrong, FIRST)], server).results
    assert (result.score, result.status) == (None, "judge-error")
    assert len(server.calls) > 1
    assert garden.judged(wrong, FIRST, script=lambda call: {"verdict": "false"})[0].score == 0


def test_an_outage_is_no_score(garden, cli):
    busy = Fault(429, headers={"Retry-After": "0"})
    assert garden.judged(FIRST, FIRST, script=in_turn(busy, busy, {"verdict": "uphold"}))[0].score == 1
    cases = [record(FIRST, FIRST, "Lucky?"), record(FIRST, FIRST, "Unlucky?", question_id=2)]
    with ModelServer(lambda call: busy if "Unlucky" in call.content else passing(call)) as server:
        run = cli("score", *garden.arguments(cases), *model_flags(server), "--json", "--fail-under", 90)
    assert run.code == 3
    assert [result["score"] for result in run.json["results"]] == [1, None]
    assert (run.json["summary"]["unscored"], run.json["summary"]["rose"]) == (1, 100)
    with ModelServer(passing) as server:
        assert cli("score", *garden.arguments(cases), *model_flags(server)).code == 0
    assert ["Unlucky" in call.content for call in server.calls] == [True]
