import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from support.model_server import Answer, Fault, ModelServer
from support.scenes import COMMAND, ENDLESS, answer_batch, model_flags, passing, record
from support.servers import heed_interrupts, wait_until

NAMES = "SELECT name FROM plant"
HALF = [record(NAMES, NAMES, difficulty="simple"), record("SELECT 1", NAMES, question_id=2, difficulty="challenging")]
MANY = [record(NAMES, NAMES, f"Question {n}?", n) for n in range(30)]


def test_the_json_report(garden, cli):
    run = cli("score", *garden.arguments(HALF), "--json")
    summary = run.json["summary"]
    assert (run.code, run.json["judge"], run.json["usage"]["calls"]) == (0, "offline", 0)
    assert [summary[key] for key in ("cases", "scored", "unscored", "rose", "ex")] == [2, 2, 0, 50, 50]
    assert summary["interval"] == [9.45, 90.55]
    assert {name: tally["rose"] for name, tally in summary["by_difficulty"].items()} == {
        "simple": 100,
        "challenging": 0,
    }
    assert {"question_id", "score", "ex", "stage", "tags", "reason"} <= run.json["results"][0].keys()


def test_the_report_for_a_person(garden, cli):
    swapped = record("SELECT bed, name FROM plant", "SELECT name, bed FROM plant", "[bold]Beds\x1b[2J?", 3)
    out = cli("score", *garden.arguments([*HALF, swapped])).out
    for text in ("ROSE 66.67", "EX 33.33", "disagree (1)", "[bold]Beds", "challenging", "judge:offline", "estimate"):
        assert text in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("unscored", "threshold", "code"), [(0, 50, 0), (0, 50.1, 1), (1, 30, 3), (1, 66, 3), (1, 67, 1), (0, 0.5, 2)]
)
def test_the_gate(garden, cli, unscored, threshold, code):
    cases = HALF + [record(NAMES, question_id=3)] * unscored
    run = cli("score", *garden.arguments(cases), "--fail-under", threshold)
    assert run.code == code
    assert ("within noise" in run.err) == (code < 2)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--judge", "gpt"], "gpt"),
        (["--judge", "openai/any"], "OPENAI_API_KEY"),
        (["--judge", "compatible/any"], "--base-url"),
        (["--batch-out", "requests.jsonl"], "--judge"),
        (["--judge", "openai/any", "--batch-out", "cases.json"], "overwritten"),
        (["--now", "yesterday"], "--now"),
        (["--timeout", "0"], "timeout"),
        (["--concurrency", "0"], "--concurrency"),
    ],
)
def test_mistakes_are_refused(garden, cli, monkeypatch, flags, named):
    monkeypatch.chdir(garden.folder)
    run = cli("score", *garden.arguments([record(ENDLESS, NAMES)]), *flags)
    assert (run.code, run.out) == (2, "")
    assert named in run.err


def test_a_key_never_changes_the_judge(garden, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-unused")
    assert cli("score", *garden.arguments(HALF), "--json").json["judge"] == "offline"


@pytest.mark.parametrize(("provider", "key"), [("openai", "OPENAI_API_KEY"), ("google", "GEMINI_API_KEY")])
def test_each_hosted_provider_scores(garden, cli, monkeypatch, provider, key):
    monkeypatch.setenv(key, "secret")
    with ModelServer(lambda call: Answer(passing(call), model="snapshot")) as server:
        flags = "--judge", f"{provider}/any", "--base-url", server.url, "--price", "1,10", "--json"
        report = cli("score", *garden.arguments(HALF), *flags).json
    assert (report["summary"]["rose"], report["usage"]["models"]) == (100, {"snapshot": 3})
    assert report["usage"]["cost_usd"] == pytest.approx(3 * (100 * 1 + 20 * 10) / 1e6)


def test_a_bad_key_stops_the_run(garden, cli):
    with ModelServer(lambda call: Fault(401)) as server:
        run = cli("score", *garden.arguments(MANY), *model_flags(server), "--concurrency", 2)
    assert (run.code, "stopped early" in run.err) == (3, True)
    assert len(server.calls) <= 2


def test_a_dry_run_calls_nothing_and_keeps_nothing(garden, cli):
    with ModelServer(passing) as server:
        flags = *garden.arguments(HALF), *model_flags(server), "--price", "1,10", "--json"
        dry = cli("score", *flags, "--dry-run")
        assert (dry.code, server.calls, dry.json["summary"]["scored"]) == (0, [], 0)
        estimate = dry.json["estimate"]
        assert (estimate["least_calls"], estimate["most_calls"]) == (2, cli("score", *flags).json["usage"]["calls"])
        assert 0 < estimate["least_usd"] < estimate["most_usd"]
        assert cli("score", *flags, "--dry-run").json["estimate"]["most_calls"] == 0


def test_the_cost_is_capped(garden, cli):
    with ModelServer(lambda call: Answer(passing(call), tokens=(100, 0, 1000))) as server:
        run = cli(
            "score", *garden.arguments(MANY), *model_flags(server), "--price", "1,10", "--max-cost", 0.15, "--json"
        )
    assert run.code == 3
    assert 0.05 < run.json["usage"]["cost_usd"] <= 0.15
    assert set(run.json["summary"]["statuses"]) == {"ok", "budget-spent"}


def test_batch_files_until_done(garden, cli):
    requests, replies = garden.folder / "requests.jsonl", garden.folder / "replies.jsonl"
    flags = *garden.arguments(HALF), "--judge", "openai/any", "--batch-out", requests, "--json"
    runs = [cli("score", *flags)]
    while runs[-1].code == 3:
        answer_batch(requests, replies)
        runs.append(cli("score", *flags, "--batch-in", replies))
    assert [run.json["exported"] for run in runs] == [2, 1, 0]
    assert (runs[-1].code, runs[-1].json["summary"]["rose"], requests.read_text()) == (0, 100, "")
    assert cli("score", *garden.arguments(HALF), "--judge", "openai/any").code == 0


def test_a_reply_file_given_twice_is_no_mistake(garden, cli):
    requests, replies = garden.folder / "requests.jsonl", garden.folder / "replies.jsonl"
    flags = *garden.arguments(HALF), "--judge", "openai/any", "--batch-out", requests, "--json"
    cli("score", *flags)
    answer_batch(requests, replies)
    first, second = (cli("score", *flags, "--batch-in", replies).json for _ in range(2))
    assert (first["warnings"], first["results"]) == (second["warnings"], second["results"])


def test_a_terminal_gets_a_progress_bar_and_an_interrupt_is_clean(garden):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "score", *garden.arguments([*HALF, record(ENDLESS, NAMES, question_id=3)])]
    process = subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, preexec_fn=heed_interrupts)
    os.set_blocking(screen, False)
    seen = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            seen.extend(os.read(screen, 4096))
        return text in seen

    wait_until(lambda: shows(b"2/3"))
    process.send_signal(signal.SIGINT)
    wait_until(lambda: shows(b"resume"))
    assert process.wait(20) == 130
    os.close(screen)
    os.close(terminal)


def test_help_and_offline_scoring_load_nothing_heavy(garden):
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from rose_api.cli import main; main()"

    def loaded(*arguments):
        return set(
            subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True).stdout.split()
        )

    assert not loaded("--help") & {"sqlglot", "sqlalchemy", "rich"}
    scoring = loaded("score", *garden.arguments(HALF))
    assert scoring & {"sqlglot", "openai", "google.genai", "sklearn", "numpy", "fastapi", "docket"} == {"sqlglot"}


def test_the_demo(cli, tmp_path):
    results = cli("demo", tmp_path / "example", "--json").json["results"]
    assert len(results) == 12
    assert {(1, 0), (0, 1), (1, 1), (0, 0)} == {(result["score"], result["ex"]) for result in results}
    assert any("GoldX" in result["tags"] for result in results)
    (tmp_path / "example/cases.json").write_text("mine")
    assert cli("demo", tmp_path / "example").code == 2
    assert (tmp_path / "example/cases.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("threshold", "allowed", "code", "said"),
    [
        (30, 0, 3, "--allow-unscored 1 would pass"),
        (30, 1, 0, "Passed: ROSE is at least 30, counting 1 unscored case as wrong"),
        (40, 1, 1, "Failed: ROSE is below 40, counting"),
    ],
)
def test_allowed_unscored_cases_count_as_wrong_and_the_summary_says_why(garden, cli, threshold, allowed, code, said):
    cases, summary = [*HALF, record(NAMES, "SELECT nothing", question_id=3)], garden.folder / "summary.md"
    flags = "--fail-under", threshold, "--allow-unscored", allowed, "--markdown", summary
    run = cli("score", *garden.arguments(cases), *flags)
    assert (run.code, said in run.err, "Wrong by both (1)" in run.out) == (code, True, True)
    assert said in summary.read_text() and "The gold does not run" in summary.read_text()
