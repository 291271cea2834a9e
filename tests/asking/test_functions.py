"""A Python function as the system."""

import asyncio
import json
import sys
import threading
from dataclasses import dataclass

import duckdb
import pytest

import rose
from support.scenes import record

RIGHT = "def answer(case): note(case); return GOLD"


def statuses(report):
    return [result["status"] for result in report["results"]]


def test_each_failure_costs_one_case_and_the_answers_score_alike_from_their_file(project, cli):
    project.questions(9)
    project.system("""
        import ctypes, re
        print("loading")
        def answer(case):
            os.write(1, b"noise")
            match case["question_id"]:
                case 0: raise KeyError("plants")
                case 1: sys.exit(4)
                case 2: os._exit(7)
                case 3: ctypes.string_at(0)
                case 4: re.match("(a+)+$", "a" * 99 + "b")  # holds the interpreter's lock
                case 5: return 12
                case 6: return {"query": GOLD, "response": "Here you are."}
                case 7: return {"sql": GOLD, "trace": object()}
            return GOLD
    """)
    run = project.run("--json", "--system-timeout", 1.5, "--save-answers", "answers.jsonl", "--fail-under", 50)
    assert run.code == 1
    assert statuses(run.json) == [*["system-error"] * 4, "system-timeout", *["system-error"] * 2, "ok", "ok"]
    causes = "KeyError: 'plants' (bot.py, line", "SystemExit: 4", "exit code 7", "signal 11", "1.5 s", "12", "'query'"
    for cause, result in zip(causes, run.json["results"], strict=False):
        assert cause in result["reason"] and cause in run.err
    assert run.json["summary"]["latency"]["max"] == 1.5
    scored = cli("score", "answers.jsonl", "--dataset", project.dataset, "--databases", "databases", "--json").json
    assert set(scored) == set(run.json) and scored["signature"] == run.json["signature"]
    assert [r["score"] for r in scored["results"]] == [r["score"] for r in run.json["results"]] == [0] * 7 + [1, 1]


def test_the_system_sees_no_gold_and_no_label(project):
    seen = []
    hidden = {"answerable": True, "label": 1, "difficulty": "hard", "notes": "x", "response": "Fern."}
    turns = [{"role": "user", "content": "Hello"}]
    cases = [record("SELECT 1", project.gold, evidence="By name.", dialogue=turns, **hidden)]
    report = rose.run(cases, "databases", system=seen.append, now="2025-06-30")
    told = {"question": "Which plants?", "evidence": "By name.", "dialogue": turns, "now": "2025-06-30T00:00:00"}
    assert seen == [{"question_id": 1, "db_id": "garden", **told}]
    assert (report.results[0].score, report.cases[0].prediction, report.cases[0].response) == (0, None, None)


def test_an_async_function_in_a_file_answers_several_questions_at_once(project):
    (project.folder / "app").mkdir()
    (project.folder / "app/sibling.py").write_text("WIDTH = 2")
    code = """
        import asyncio, sibling
        async def answer(case):
            note(case)
            while len(open("asked").readlines()) < sibling.WIDTH:
                await asyncio.sleep(0.01)
            return GOLD if case["question_id"] < 2 else sys.exit()
    """
    project.system(code, "app/my-bot.py")
    run = project.run("--json", "--system-concurrency", 2, "--system-timeout", 30, system="app/my-bot.py:answer")
    assert statuses(run.json) == ["ok", "ok", "system-error"]


@pytest.mark.parametrize(
    ("code", "system", "cause"),
    [
        (RIGHT, "absent:answer", "No module named 'absent'"),
        (RIGHT, "bot:reply", "no attribute 'reply'"),
        (RIGHT, "bot", "names no function"),
        (RIGHT, "localhost:8000/ask", "http://"),
        ("def answer(question, schema): pass", "bot:answer", "one argument"),
        ("os.environ['ABSENT_KEY']", "bot:answer", "KeyError: 'ABSENT_KEY' (bot.py"),
        ("os._exit(1)", "bot:answer", "exit code 1"),
    ],
)
def test_a_system_that_cannot_be_loaded_is_bad_input(project, code, system, cause):
    project.system(code)
    run = project.run(system=system)
    assert (run.code, run.out) == (2, "") and cause in run.err


@pytest.mark.parametrize(
    "flags",
    [
        ["--judge", "openai/gpt-5"],
        ["--databases", "nowhere"],
        ["--rulings", "absent.jsonl"],
        ["--save-answers", "questions.json"],
        ["--junit", "nowhere/rose.xml"],
        ["--repeats", 0],
        ["--repeats", 2, "--max-cases", 5],
        ["--system-timeout", "nan"],
    ],
)
def test_mistakes_are_refused_before_the_first_question(project, flags):
    project.system(RIGHT)
    assert (project.run(*flags).code, project.asked()) == (2, [])


def test_a_dry_run_asks_nothing_and_gives_no_score(project):
    project.system(RIGHT)
    run = project.run("--dry-run", "--json", "--judge", "openai/gpt-5")
    assert (run.code, run.json["summary"]["rose"], run.json["estimate"]["least_calls"]) == (0, None, 3)
    assert (project.run("--dry-run", "--json").json["summary"]["scored"], project.asked()) == (0, [])


def test_the_system_may_lock_the_database(project):
    with duckdb.connect("garden.duckdb") as database:
        database.execute("CREATE TABLE plant AS SELECT 'fern' AS name")
    project.system(f"import duckdb\nlocked = duckdb.connect('garden.duckdb')\n{RIGHT}")
    assert project.run("--databases", "garden.duckdb", "--fail-under", 100).code == 0
    run = project.run("--databases", "garden.duckdb", "--system-concurrency", 2)
    assert run.code == 2 and "--system-concurrency 1" in run.err


def test_a_given_function_that_hangs_or_exits_costs_one_case(project):
    release = threading.Event()

    @dataclass
    class Reply:
        sql: str

    def plain(case):
        return [release.wait, sys.exit, lambda: Reply(project.gold)][case["question_id"]]()

    async def waiting(case):
        return plain(case) if case["question_id"] else await asyncio.Event().wait()

    try:
        for system in plain, waiting:
            report = rose.run(project.dataset, "databases", system=system, system_timeout=0.5)
            assert statuses(report.to_dict()) == ["system-timeout", "system-error", "ok"]
    finally:
        release.set()
    with pytest.raises(TypeError, match="judje"):
        rose.run(project.dataset, "databases", system=plain, judje="offline")


def test_with_no_database_an_answer_brings_its_rows(project):
    rows = {"columns": ["name"], "rows": [["fern"]]}
    project.questions(3, gold_result=rows)
    replies = [{"predicted_result": rose.Table(("name",), [("fern",)])}, {"error": "no such table"}, {}]
    report = rose.run(
        project.dataset, no_execute=True, system=lambda case: {"sql": project.gold} | replies[case["question_id"]]
    )
    assert statuses(json.loads(json.dumps(report.to_dict()))) == ["ok", "prediction-error", "system-error"]
    assert report.results[0].score == 1


def test_a_system_that_always_raises_scores_0_and_says_why(project):
    project.system("def answer(case): raise PermissionError('no key')")
    run = project.run()
    assert run.code == 0 and "ROSE 0.00" in run.out and run.out.count("PermissionError: no key") == 1


def test_a_failure_is_no_refusal(project):
    cases = [record(None, question_id=number, answerable=False) for number in range(7)]
    sorry = OSError("Sorry, I have no data.")
    replies = [None, {"response": str(sorry)}, {"error": sorry}, {}, sorry, {"response": sorry}, (None, str(sorry))]
    report = rose.run(cases, "databases", system=lambda case: replies[case["question_id"]])
    assert [result.score for result in report.results] == [1, 1, 0, 0, 0, 0, 0]
    assert report.summary.statuses["system-error"] == 5
