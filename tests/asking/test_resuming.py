"""When saved answers are used again, and when they are not."""

import json
import subprocess
import time
from pathlib import Path

import pytest

import rose
from rose.asking import journal
from support.model_server import ModelServer
from support.scenes import COMMAND, answer_batch, model_flags

RIGHT = "def answer(case): note(case); return GOLD"
BATCH = "--judge", "openai/gpt-5", "--batch-out", "requests.jsonl"


def wait_until(condition):
    while not condition():  # pytest's own timeout ends a wait in vain
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state


def test_a_killed_run_asks_again_only_what_was_in_flight(project, home):
    project.questions(10)
    project.system("""
        def answer(case):
            note(case)
            if case["question_id"] in (3, 6) and os.path.exists("stall"):
                open(f"{os.getpid()}.pid", "w").close()
                time.sleep(600)
            return 1 / 0 if case["question_id"] == 1 else GOLD
    """)
    Path("stall").touch()
    arguments = project.arguments("--json", "--system-concurrency", 2)
    with subprocess.Popen([*COMMAND, *arguments]) as command:
        try:
            wait_until(lambda: len(list(Path().glob("*.pid"))) == 2 or command.poll() is not None)
        finally:
            command.kill()
    assert sorted(project.asked()) == list(range(7))
    wait_until(lambda: not any(is_running(file.stem) for file in Path().glob("*.pid")))
    (journal,) = (home / "answers").iterdir()
    with journal.open("a") as file:
        file.write('\n{"key": "cut sh')
    Path("stall").unlink()
    report = json.loads(subprocess.run([*COMMAND, *arguments], capture_output=True, check=True).stdout)
    assert sorted(project.asked()) == [3, 6, 7, 8, 9]
    assert report["summary"]["statuses"] == {"ok": 9, "system-error": 1}
    assert "Resumed: 5 of 10 answers" in report["warnings"][0]
    assert not list((home / "answers").iterdir())


def test_a_finished_run_is_asked_again(project, monkeypatch):
    project.system("def answer(case): return os.environ['QUERY']")
    for query, score in (project.gold, 100), ("SELECT bed FROM plant", 0):
        monkeypatch.setenv("QUERY", query)
        assert project.run("--json").json["summary"]["rose"] == score


def test_the_rounds_of_a_batch_share_their_answers_until_the_last(project):
    project.system("def answer(case): note(case); return f'SELECT name, {os.getpid()} FROM plant'")
    assert (project.run(*BATCH).code, project.asked()) == (3, [0, 1, 2])
    assert (project.run().code, project.asked()) == (0, [0, 1, 2])  # another command
    for code in 3, 0:
        answer_batch(Path("requests.jsonl"), Path("replies.jsonl"))
        assert (project.run(*BATCH, "--batch-in", "replies.jsonl").code, project.asked()) == (code, [])
    assert (project.run(*BATCH).code, project.asked()) == (3, [0, 1, 2])


def test_saved_answers_are_set_aside_when_the_system_may_have_changed(project, monkeypatch):
    def asks(*flags):
        return "were not used" in project.run(*BATCH, *flags).err, len(project.asked())

    project.system("import helper\n" + RIGHT)
    Path("helper.py").write_text("A = 1")
    assert [asks(), asks(), asks("--fresh")] == [(False, 3), (False, 0), (False, 3)]
    Path("helper.py").write_text("A = 2")
    assert [asks("--resume"), asks()] == [(False, 0), (True, 3)]
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
    for step in ["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]:
        subprocess.run([*git, *step], check=True)
    assert asks() == (True, 3)
    monkeypatch.setattr(journal, "_FRESH_SECONDS", 0)
    assert asks() == (True, 3)


def test_an_unfinished_run_of_nothing_but_failures_is_not_resumed(project):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    replies = [{"error": "no key"}] * 2 + [project.gold] * 3
    keywords = {"system": lambda case: replies.pop(0), "system_concurrency": 1, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        rose.run(project.dataset, "databases", progress=interrupt, **keywords)
    assert rose.run(project.dataset, "databases", **keywords).summary.rose == 100


def test_answers_wait_for_a_judge_only_while_the_gate_is_undecided(project):
    project.system(RIGHT)
    with ModelServer(lambda call: {}) as server:
        flags = *model_flags(server), "--price", "1,1", "--max-cost", 0
        outcomes = [(project.run(*flags, *more).code, project.asked()) for more in ([], ["--allow-unscored", 3], [])]
    assert outcomes == [(3, [0, 1, 2]), (0, []), (3, [0, 1, 2])]


def test_a_given_function_resumes_only_when_told_to_and_a_longer_deadline_asks_the_late_again(project):
    asked, delays = [], [1]

    def system(case):
        asked.append(case["question_id"])
        time.sleep(delays.pop() if delays else 0)
        return project.gold

    def run(**more):
        asked.clear()
        batch = {"judge": "openai/gpt-5", "batch_out": "requests.jsonl"}
        rose.run(project.dataset, "databases", system=system, system_concurrency=1, **batch, **more)
        return list(asked)

    assert run(system_timeout=0.3) == [0, 1, 2]
    assert [run(system_timeout=0.3, resume=True), run(resume=True), run()] == [[], [0], [0, 1, 2]]


def test_two_runs_at_once_share_no_answers(project):
    inner = []

    def system(case):
        if case["question_id"] == 2 and not inner:
            inner.append(None)
            inner.append(run())
        return "SELECT bed FROM plant" if inner == [None] else project.gold

    def run():
        return rose.run(project.dataset, "databases", system=system, system_concurrency=1, resume=True)

    assert (run().summary.rose, inner[1].summary.rose) == (100, 0)
    assert "running elsewhere" in inner[1].warnings[0]
