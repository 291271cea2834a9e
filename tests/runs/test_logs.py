"""Logs, which have no gold: symptoms, the list to review, samples, and the dataset that can be made of one."""

import json
import random
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rose
from rose.runs.result import Result, Ruled
from rose.runs.sampling import draw
from rose.runs.summary import summarize, wilson
from support.model_server import ModelServer
from support.scenes import model_flags, passing, record

COUNT, NAMES, TALLEST = "SELECT count(*) FROM plant", "SELECT name FROM plant", "SELECT max(height) FROM plant"
LOG = f"""at,user,question,sql,response
2025-06-30 09:00:00,ann,How many plants?,{COUNT},There are 3 plants.
2025-06-30T09:01:00Z,bo,How many plants?,{COUNT},There are 99 plants.
2025-06-30 11:02:00+02:00,bo,Which beds?,SELECT bed FROM plant,
2025-06-30 09:03:00.123,cy,What is in the west bed?,{NAMES} WHERE bed = 'west',Nothing.
2025-06-30 09:04:00,cy,What do they cost?,SELECT price FROM plant,Something went wrong.
2025-06-30 09:05:00,di,Who waters them?,,"Sorry, I have no data on staff."
2025-06-30 09:06:00,di,Which is best?,,Best in what way?
2025-06-30 09:07:00,di,What day is it?,SELECT date('now') FROM plant LIMIT 1,
2025-06-30 09:08:00,ann,How many plants?,select COUNT(*) from plant,There are 3 plants.
"""
FIELDS = ["--field", "now=at", "--field", "predicted_sql=sql"]


def reader(call):
    if call.stage == "prover" and "Which beds?" in call.content:
        return {"reason": "A bed is listed twice.", "verdict": "incorrect", "mistake": "duplicates"}
    if call.stage == "response" and "99 plants" in call.content:
        return {"reason": "The rows say 3.", "verdict": "incorrect"}
    return passing(call)


@pytest.fixture
def log(garden, cli, monkeypatch):
    monkeypatch.chdir(garden.folder)
    (garden.folder / "log.csv").write_text(LOG)
    return lambda *flags: cli("score", "log.csv", "--databases", garden.databases, *FIELDS, *flags)


@pytest.fixture
def model():
    with ModelServer(reader) as server:
        yield model_flags(server)


def lines(path):
    return {each["question"]: each for each in map(json.loads, path.read_text().splitlines())}


def test_with_no_model_a_log_gets_symptoms_and_no_score(log, garden):
    run = log("--markdown", "a.md", "--junit", "a.xml", "--html", "a.html")
    report = log("--json").json
    summary = report["summary"]
    assert [summary[name] for name in ("scored", "rose", "ex", "interval", "range")] == [1, None, None, None, None]
    kinds = ["absent-literal", "does-not-run", "empty", "repeated-rows", "untraced-figure"]
    assert summary["symptoms"] == {"no-query": 2} | dict.fromkeys(kinds, 1)
    assert (run.code, report["review"]) == (3, [4, 1, 2, 3, 5, 6])
    for text in (run.out, *((garden.folder / name).read_text() for name in ("a.md", "a.html"))):
        assert ("no score" in text, "0.00" in text, "repeated-rows" in text) == (True, False, True)
    suite = ElementTree.parse(garden.folder / "a.xml").find("testsuite")
    assert [suite.get(name) for name in ("failures", "errors", "skipped")] == ["1", "0", "8"]


def test_a_gate_on_a_log_with_no_score_fails_only_if_the_failures_alone_decide(log):
    assert log("--fail-under", "80").code == log("--fail-under", "80", "--allow-unscored", "9").code == 3
    assert log("--fail-under", "95").code == 1
    assert log("--allow-unscored", "9").code == 0


def test_with_a_model_a_log_gets_verdicts_and_the_lack_of_golds_is_no_fault(log, model, garden):
    run = log(*model, "--markdown", "a.md")
    report = log(*model, "--json").json
    assert [result["score"] for result in report["results"]] == [1, 0, 0, 1, 0, 1, 1, 1, 1]
    assert report["summary"]["mistakes"] == {"duplicates": 1, "invalid-sql": 1, "wrong-response": 1}
    assert (run.code, report["review"]) == (0, [1, 2, 4, 3])
    for text in (run.out, (garden.folder / "a.md").read_text()):
        assert ("ROSE 66.67" in text, "To review (4)" in text, "A bed is listed twice." in text) == (True,) * 3
        assert [word for word in ("gold", "EX", "by both") if word in text] == []


def test_a_log_may_have_unix_times_and_ids_of_conversations(garden):
    times = [1701101211, 1701101211.5, "1701101211234", 1701101211234567, "2023-11-27 16:06:51.2 UTC"]
    records = [{"id": "chat", "at": at, "question": f"At {at}?", "predicted_sql": COUNT} for at in times]
    report = garden.score(records, field={"now": "at"})
    assert [(case.question_id, str(case.now)) for case in report.cases] == [
        (n, "2023-11-27 16:06:51") for n in range(5)
    ]
    assert "known by its position" in report.warnings[0]


def test_a_question_that_a_dataset_marks_unanswerable_needs_no_review(garden):
    report = garden.score([record(COUNT, answerable=False)])
    assert (report.results[0].mistake, report.to_review) == ("invented-answer", [])


def test_a_logs_sql_is_not_taken_for_its_gold(log, cli, garden):
    run = cli("score", "log.csv", "--databases", garden.databases)
    assert (run.code, "--field predicted_sql=sql" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ({"broken": 3, "unscored": 1}, None),
        ({"wrong": 2, "waiting": 1}, None),
        ({"wrong": 2, "unscored": 1}, 0),
        ({"broken": 5, "ruled": 2, "right": 1, "unscored": 90}, None),
        ({"broken": 3}, 0),
        ({"ruled": 9, "broken": 1, "unscored": 2}, 90),
        ({"right": 3, "broken": 1, "unscored": 20}, 75),
    ],
)
def test_a_score_is_withheld_if_the_scored_cases_are_no_fair_sample(kinds, expected):
    blank = Result(question_id=0, db_id="garden", status="ok", reason="")
    results = {
        "unscored": blank,
        "waiting": replace(blank, status="waiting"),
        "broken": replace(blank, score=0, stage="syntax"),
        "wrong": replace(blank, score=0, stage="prover"),
        "right": replace(blank, score=1, stage="prover"),
        "ruled": replace(blank, score=1, stage="ruling", ruling=Ruled(True, "ann", "", None, "")),
    }
    assert summarize([results[kind] for kind, count in kinds.items() for _ in range(count)]).rose == expected


def cases_of(pairs):
    return [rose.Case(question_id=n, db_id="d", question=q, prediction=p) for n, (q, p) in enumerate(pairs)]


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("xyz")), min_size=2), st.integers(0, 9), st.data())
def test_a_sample_depends_on_neither_order_nor_answers_and_grows_by_addition(pairs, seed, data):
    def drawn(pairs, size):
        return sorted((case.question, case.prediction) for case in draw(cases_of(pairs), size, seed)[0])

    size = data.draw(st.integers(1, len(pairs) - 1))
    chosen, more = drawn(pairs, size), drawn(pairs, size + 1)
    assert (len(chosen), drawn(data.draw(st.permutations(pairs)), size)) == (size, chosen)
    assert [q for q, _ in drawn([(q, "other") for q, _ in pairs], size)] == [q for q, _ in chosen]
    assert all(more.count(pair) >= chosen.count(pair) for pair in chosen)


def test_the_interval_of_a_sample_covers_the_whole_log_though_questions_repeat():
    chance = random.Random(0)
    questions = [int(chance.paretovariate(0.7)) for _ in range(400)]
    cases = cases_of((f"q{n}", str(int(chance.random() < (0.9 if n == 1 else 0.5)))) for n in questions)
    truth = 100 * sum(int(case.prediction) for case in cases) / len(cases)
    passed = [sum(int(case.prediction) for case in draw(cases, 50, seed)[0]) for seed in range(100)]
    assert sum(low <= truth <= high for low, high in (wilson(each, 50) for each in passed)) >= 92
    assert abs(2 * sum(passed) / len(passed) - truth) < 2


def test_a_sample_is_named_in_the_report_and_is_the_same_in_python(garden, cli, monkeypatch):
    monkeypatch.chdir(garden.folder)
    records = [record(COUNT if n % 4 else TALLEST, COUNT, f"Count {n}?", n) for n in range(20)]
    command = ["score", *garden.arguments(records), "--sample", "8", "--seed", "3"]
    saved, report = cli(*command, "--json").json, garden.score(records, sample=8, seed=3)
    assert saved["sample"] == {"size": 8, "drawn_from": 20, "seed": 3}
    assert (saved["signature"], report.signature.rpartition("|")[2]) == (report.signature, "sample:8-seed-3")
    assert f"About {round(20 - report.summary.rose / 5)} of them all would fail" in cli(*command).out
    assert garden.score(records, sample=8).cases != report.cases
    assert garden.score(records, sample=20).signature == garden.score(records).signature
    with pytest.raises(rose.InputError, match="--sample"):
        garden.score(records, sample=0)
    (garden.folder / "run.json").write_text(json.dumps(saved))
    cli(*command[:4], "--save-baseline", "all.json")
    compare = ["compare", "run.json", "--baseline", "all.json"]
    assert [cli(*compare, *flags).code for flags in ([], ["--common"], command[2:4])] == [2, 0, 0]


@pytest.mark.parametrize("name", ["made.jsonl", "made.json"])
def test_passed_cases_become_a_dataset_that_can_be_scored(log, model, garden, cli, name):
    assert f"Wrote 4 questions to {name}: 4 model-labelled." in log(*model, "--save-dataset", name).err
    answers = [{"question_id": 3, "predicted_sql": NAMES}, {"question_id": 5, "response": "Sorry, I cannot tell."}]
    answers += [{"question_id": 7, "predicted_sql": "SELECT max(date('now')) FROM plant"}]
    answers += [{"question_id": 8, "predicted_sql": "SELECT count(id) FROM plant"}]
    run = cli("score", *garden.arguments(answers), "--dataset", name, "--json")
    found = {each["question_id"]: (each["score"], each.get("now")) for each in run.json["results"]}
    assert (found, run.err) == ({3: (0, None), 5: (1, None), 7: (1, "2025-06-30T09:07:00"), 8: (1, None)}, "")


def test_a_person_labels_what_they_passed_and_what_they_failed_is_never_a_gold(log, model, garden, cli):
    made, rulings = garden.folder / "made.jsonl", ["--rulings", "rulings.jsonl"]
    (garden.folder / "run.json").write_text(log("--json").out)
    for number, ruling in (("0", "fail"), ("2", "pass"), ("3", "pass"), ("5", "pass"), ("6", "pass")):
        assert cli("rule", "run.json", number, ruling, *rulings, "--author", "ann").code == 0
    log(*rulings, "--save-dataset", made)
    ruled = lines(made)
    assert {(each["provenance"], each["labelled_by"]) for each in ruled.values()} == {("ruled by a person", "ann")}
    assert list(ruled) == ["Which beds?", "What is in the west bed?", "Who waters them?"]
    assert (ruled["Who waters them?"]["answerable"], "gold_sql" in ruled["Who waters them?"]) == (False, False)
    # The model passes the failed query at another moment, in a log that lacks the ruled case.
    (garden.folder / "log.csv").write_text("".join(line for line in LOG.splitlines(True) if "09:00" not in line))
    log(*model, *rulings, "--save-dataset", made)
    assert list(lines(made)) == [*ruled, "What day is it?"]
    assert lines(made)["What day is it?"]["labelled_by"] == "compatible/scripted"


def test_the_gold_is_the_bare_sql_and_keeps_the_clock_of_a_relative_question(garden):
    made, sql = garden.folder / "made.jsonl", f"{COUNT} WHERE height < 50"
    with ModelServer(passing) as server:
        records = [record(f"Here:\n```sql\n{sql}\n```", question="How many were short last month?")]
        garden.score(records, server, now="2025-06-30", save_dataset=made, save_rulings=garden.folder / "r.jsonl")
        (exported,) = lines(made).values()
    assert (exported["gold_sql"], exported["now"]) == (sql, "2025-06-30")
    garden.score(records, now="2025-06-30", save_dataset=made, rulings=garden.folder / "r.jsonl")
    assert list(lines(made).values()) == [exported]  # a model's saved ruling is no person's


def test_nothing_is_lost_when_there_is_nothing_to_save(log, garden):
    (garden.folder / "made.json").write_text("earlier")
    assert "made.json was not written" in log("--save-dataset", "made.json").err
    assert (garden.folder / "made.json").read_text() == "earlier"
    assert [log("--save-dataset", name).code for name in ("log.csv", "made.txt")] == [2, 2]
