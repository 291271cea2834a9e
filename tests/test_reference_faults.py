"""Faults measured in the code that accompanies the paper, none of which ROSE may share."""

import os
import subprocess
import threading

import pytest

from rose.store import tables
from rose.store.store import Store
from support.model_server import Answer, Fault, ModelServer
from support.scenes import COMMAND, has_note, model_flags, passing, record
from support.servers import wait_until

NAMES = "SELECT name FROM plant"


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE plant",
        "DELETE FROM plant",
        "DELETE FROM plant RETURNING name",
        "WITH x AS (SELECT 1) DELETE FROM plant RETURNING name",
    ],
)
def test_a_write_changes_nothing_and_reaches_no_judge(garden, sql):
    before = garden.path.read_bytes()
    result, shown = garden.judged(sql, NAMES)
    assert (result.score, result.ex, shown) == (0, 0, {})
    assert garden.path.read_bytes() == before


@pytest.mark.parametrize("gold_rows", [100_000, 3])
def test_large_results_are_scored_and_previewed(garden, gold_rows):
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n LIMIT {}) SELECT i, 'row' FROM n"
    result, shown = garden.judged(rows.format(100_000), rows.format(gold_rows))
    assert (result.score, result.ex) == (1, gold_rows == 100_000)
    assert "100,000 rows" in shown["refuter"]
    assert len(shown["refuter"]) < 1500


def test_an_empty_gold_is_flagged(garden):
    assert has_note(garden.offline(NAMES, f"{NAMES} WHERE 0"), "empty", "gold")


@pytest.mark.parametrize(
    ("predicted", "gold"),
    [
        ("VALUES ('a'),('a'),('b'),('b')", "VALUES (5),(5),(7),(7)"),
        ("SELECT 1, 1", "SELECT 9, 9"),
        ("VALUES (1,'a'),(2,'b')", "VALUES (1,'b'),(2,'a')"),
        ("SELECT name, bed AS name FROM plant", "SELECT name, name FROM plant"),
        ("SELECT NULL", "SELECT 'None'"),
        ("SELECT 4", "SELECT '4'"),
    ],
)
def test_different_results_go_to_the_prover(garden, predicted, gold):
    assert list(garden.judged(predicted, gold)[1]) == ["prover", "refuter"]


@pytest.mark.parametrize(("predicted", "gold"), [("SELECT 4", "SELECT 4.0"), ("SELECT 0.1 + 0.2", "SELECT 0.3")])
def test_equal_numbers_cost_no_prover_call(garden, predicted, gold):
    assert list(garden.judged(predicted, gold)[1]) == ["refuter"]


def test_reversed_order_is_told(garden):
    assert "another order" in garden.judged(f"{NAMES} ORDER BY 1 DESC", f"{NAMES} ORDER BY 1")[1]["refuter"]


def test_a_failing_gold_ends_no_run(garden):
    with ModelServer(passing) as server:
        report = garden.score([record(NAMES, "SELECT nothing FROM"), record(NAMES, NAMES, question_id=2)], server)
    assert [(result.score, result.status) for result in report.results] == [(1, "gold-error"), (1, "ok")]


def test_text_that_is_not_utf8(garden):
    garden.execute("INSERT INTO plant VALUES (4, CAST(x'6f61ff6b' AS TEXT), 'east', 1)")
    assert (garden.offline(NAMES, NAMES).score, garden.offline(NAMES, NAMES).ex) == (1, 1)
    assert garden.judged(NAMES, NAMES)[0].score == 1
    assert garden.offline("SELECT CAST(x'ff' AS TEXT)", "SELECT CAST(x'fe' AS TEXT)").ex == 0


def test_a_missing_database_is_not_created_or_scored(garden, cli):
    before = set(garden.databases.rglob("*"))
    run = cli(
        "score", *garden.arguments([record(NAMES, NAMES), record(NAMES, NAMES, "?", 2, db_id="orchard")]), "--json"
    )
    assert run.code == 3
    assert [(r["score"], r["status"]) for r in run.json["results"]] == [(1, "ok"), (None, "database-missing")]
    assert set(garden.databases.rglob("*")) == before


@pytest.mark.parametrize(
    "reply",
    [
        Fault(429, headers={"Retry-After": "0"}),
        "It looks right to me.",
        Answer('{"reason": "x", "verdict": "uph', truncated=True),
        Fault(200, {"choices": [{"message": {"content": None}, "finish_reason": "stop"}]}),
        {"reason": "x"},
        {"verdict": "false"},
    ],
)
def test_an_unusable_reply_is_retried_then_counted(garden, cli, reply):
    with ModelServer(lambda call: reply) as server:
        run = cli("score", *garden.arguments([record(NAMES, NAMES)]), *model_flags(server), "--json")
    assert (run.code, run.json["summary"]["unscored"], run.json["results"][0]["status"]) == (3, 1, "judge-error")
    assert len(server.calls) > 1


@pytest.mark.parametrize(
    "reply", ['{"reason": "```sql x```", "verdict": "uphold"}', '<think>{}</think>{"verdict": "uphold"}']
)
def test_a_valid_reply_with_noise_is_read(garden, reply):
    assert garden.judged(NAMES, NAMES, script=lambda call: reply)[0].score == 1


def test_a_killed_run_resumes_and_pays_only_for_the_call_in_flight(garden, cli):
    arguments = garden.arguments([record(NAMES, NAMES, f"Question {n}?", n) for n in range(8)])
    held = threading.Event()

    def hold_the_sixth(call):
        if len(server.calls) == 6:
            held.wait(60)
        return passing(call)

    with ModelServer(hold_the_sixth) as server:
        flags = [*model_flags(server), "--concurrency", "1"]
        process = subprocess.Popen([*COMMAND, "score", *arguments, *flags])
        wait_until(lambda: len(server.calls) == 6)
        with Store() as store:
            wait_until(lambda: stored_replies(store) == 5)
        process.kill()
        process.wait()
        held.set()
        run = cli("score", *arguments, *flags, "--json")
    assert (run.code, run.json["summary"]["scored"], run.json["usage"]["calls"]) == (0, 8, 3)


def stored_replies(store):
    with store.reading() as connection:
        return len(connection.execute(tables.replies.select()).all())


def test_a_damaged_store_is_named_and_never_reset(garden, cli, home):
    arguments = garden.arguments([record(NAMES, NAMES)])
    cli("score", *arguments)
    damaged = (home / "store.sqlite").read_bytes()[:3000]
    (home / "store.sqlite").write_bytes(damaged)
    run = cli("score", *arguments)
    assert run.code == 2
    assert "store.sqlite" in run.err
    assert (home / "store.sqlite").read_bytes() == damaged


def test_new_predictions_under_old_ids_get_new_scores(garden, cli):
    scores = [
        cli("score", *garden.arguments([record(sql, NAMES)]), "--json").json["summary"]["rose"]
        for sql in (NAMES, "SELECT 1")
    ]
    assert scores == [100, 0]


def test_prompts_are_the_same_in_every_process(garden):
    garden.execute("".join(f"CREATE TABLE {name}(id INT REFERENCES plant);" for name in "qwertyuiop"))
    arguments = garden.arguments([record(f"{NAMES}, q, w", NAMES), record(NAMES, f"{NAMES} ORDER BY 1", "?", 2)])
    files = [garden.folder / f"{seed}.jsonl" for seed in (1, 2)]
    for file in files:
        command = [*COMMAND, "score", *arguments, "--judge", "openai/any", "--batch-out", file]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": file.stem}, capture_output=True)
    assert files[0].read_bytes() == files[1].read_bytes() != b""


def test_previews_keep_columns_and_digits(garden):
    shown = garden.judged(f"SELECT 1234567.891, {', '.join(map(str, range(30)))}")[1]["prover"]
    assert f"(1234567.891, {', '.join(map(str, range(30)))})" in shown
