"""`rose interact` from end to end, with a scripted system and a scripted user."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.engines import postgres_roles
from support.model_server import Fault, ModelServer
from support.scenes import PLANTS, answer_batch, model_flags, passing
from support.talks import ALL, FOLLOW_UP, KNOWLEDGE, LABELLED, OWN, TALL, do, obliging

TWO = OWN | {"follow_up": FOLLOW_UP}
COUNT, ASK, AGENT = FOLLOW_UP["gold_sql"], do("ask", "How tall?"), ("--mode", "a-interact")
PRUNE = "UPDATE plant SET height = 25 WHERE height > 25"
WRITE = OWN | {"question": "Prune them.", "clear_question": "Cut all to 25 cm at most.", "gold_sql": PRUNE}
WRITE |= {
    "writes": True,
    "follow_up": {"question": "The greatest height?", "gold_sql": "SELECT max(height) FROM plant"},
}


def observed(turn):
    return [step["observation"] for step in turn["history"]]


@pytest.mark.parametrize(
    ("turns", "reward", "ending"),
    [
        ([ASK, TALL, COUNT], 1, "Every request was met."),
        ([ALL, TALL, COUNT], 0.8, "Every request was met."),
        ([TALL, ALL, {"sql": COUNT}], 0.9, "Every request was met."),
        ([TALL, ALL, ALL, COUNT], 0.7, "The retry was rejected too."),
        ([ALL, "SELECT nothing", TALL], 0, "The retry was rejected too."),
        ([TALL, "crash"], 0.7, "The system failed: it raised ValueError: no idea"),
        ([{"query": TALL}], 0, "The system failed: its reply has no action"),
        ([ASK], 0, "The system gave up."),
        ([do("run_sql", ALL)] * 9, 0, "The system kept to actions that it could not take."),
    ],
)
def test_the_fixed_protocol_and_its_file_give_the_published_rewards(talk, cli, garden, turns, reward, ending):
    out = garden.folder / "talks.jsonl"
    ran = talk([TWO], turns, "--json", "--out", out)
    assert (ran.code, ran.json["summary"]["reward"]) == (0, reward)
    assert ran.json["episodes"][0]["ending"].startswith(ending)
    again = cli("episodes", out, "--databases", garden.databases, "--json")
    assert (again.json["rose"]["reward"], again.json["official"]["reward"], again.json["warnings"]) == (
        reward,
        reward,
        [],
    )


def test_the_system_is_told_nothing_that_only_the_user_knows(talk, garden):
    (garden.folder / "garden_kb.jsonl").write_text("\n".join(map(json.dumps, KNOWLEDGE)))
    garden.write({"garden|Plant|Height": "In centimetres."}, "garden_column_meaning_base.json")
    reads = [do("all_definitions"), do("definition", "Giant"), do("definition", "SB"), do("meaning", "plant.height")]
    turns = [[*reads, do("knowledge_names"), do("schema")], ALL, do("ask", "What is a giant?")]
    ran = talk([LABELLED], turns, *AGENT, "--knowledge", garden.folder, "--json")
    assert observed(ran.turns[-1]) == [
        "Shade Bed (SB) The north bed.",
        "There is no such definition.",
        "Shade Bed (SB) The north bed.",
        "plant.height: In centimetres.",
        "Shade Bed (SB)",
        "Table plant(id integer PK, name text, bed text, height int)",
        "Rejected. That is not what I need.",
        "Over 25 cm.",
    ]
    assert [mark for mark in ("Hiddenmark", "tallest", "> 25", "west", "Reasonmark") if mark in str(ran.turns)] == []
    # Two ambiguities and a patience of three.
    assert [turn["budget"] for turn in ran.turns] == [16, 12, 9, 7]


def test_the_fixed_protocol_counts_questions_and_gives_the_schema(talk):
    ran = talk([OWN], [[ASK] * 3, TALL], "--patience", 1, "--json")
    schema, *replies = observed(ran.turns[-1])
    assert schema.startswith("Table plant(") and replies[:2] == ["Over 25 cm."] * 2 and "budget" in replies[2]
    assert ran.turns[-1]["dialogue"][:2] == [
        {"role": "user", "content": OWN["question"]},
        {"role": "assistant", "content": "How tall?"},
    ]
    assert (ran.json["summary"]["reward"], ran.json["summary"]["questions"]["unlabelled"]) == (0.7, 2)


def test_an_agent_may_retry_until_its_budget_is_spent(talk):
    ran = talk([TWO], [do("run_sql", ALL), ALL, "SELECT nothing", TALL, COUNT], *AGENT, "--patience", 0, "--json")
    assert [turn["budget"] for turn in ran.turns] == [8, 7, 4, 1]
    assert observed(ran.turns[-1])[0].startswith("3 rows of (name)") and "syntax error" in observed(ran.turns[-1])[2]
    assert (ran.json["summary"]["reward"], ran.json["episodes"][0]["ending"]) == (0.7, "The budget is spent.")


def test_with_no_asking_no_model_is_needed_and_the_signature_differs(talk):
    asking, silent = (talk([OWN], [ASK, TALL], "--json", *flags) for flags in ([], ["--no-ask"]))
    assert observed(silent.turns[-1])[1].startswith("Not done.") and "ask" not in silent.turns[0]["actions"]
    assert silent.calls == [] and silent.json["signature"] != asking.json["signature"]
    assert talk([OWN], [ALL, ALL], "--no-ask", "--fail-under", 50).code == 1


WRITING = [
    [do("run_sql", "DELETE FROM plant"), do("run_sql", "SELECT max(height) FROM plant")],
    PRUNE,
    [do("run_sql", "SELECT max(height) FROM plant"), do("run_sql", "DELETE FROM plant")],
    "SELECT max(height) FROM plant",
]


def check_writes(ran):
    deleted, before, _, after, refused = observed(ran.turns[-1])
    assert "deleted" in deleted and before.endswith("90") and after.endswith("25") and "only a SELECT" in refused
    assert ran.json["summary"]["reward"] == 1 and ran.json["results"][1]["predicted_result"]["rows"] == [[25]]


def test_writes_go_to_a_copy_and_the_follow_up_starts_from_the_accepted_state(talk, garden):
    check_writes(talk([WRITE], WRITING, *AGENT, "--no-ask", "--json"))
    with closing(sqlite3.connect(garden.path)) as connection:
        assert connection.execute("SELECT count(*), max(height) FROM plant").fetchall() == [(3, 90)]


def test_writes_on_postgresql(talk, postgres, monkeypatch):
    reader, owner = postgres_roles(postgres, PLANTS)
    lacking = talk([WRITE], WRITING, *AGENT, "--no-ask", "--json", "--databases", reader)
    assert (lacking.code, lacking.json["summary"]["reward"]) == (3, None)
    monkeypatch.setenv("ROSE_COPY_URL", owner)
    check_writes(talk([WRITE], WRITING, *AGENT, "--no-ask", "--json", "--databases", reader))


def test_our_trouble_is_no_zero_and_the_run_resumes_without_asking_the_system_twice(talk, cli, garden):
    tasks, out = [OWN], garden.folder / "talks.jsonl"
    failed = talk(tasks, [ASK, TALL], "--json", "--out", out, user=lambda call: Fault(401), name="ours")
    assert (failed.code, failed.json["summary"]["reward"], failed.json["summary"]["unfinished"]) == (3, None, 1)
    resumed = talk(tasks, [ASK, TALL], "--json", name="ours")
    assert (resumed.json["summary"]["reward"], len(resumed.turns)) == (0.7, 1) and "Resumed: 1 " in resumed.err
    again = talk(tasks, [ASK, TALL], "--json", name="ours")
    assert (len(again.turns), again.calls) == (2, [])  # the system may have changed, and the user has not
    out.write_text(out.read_text() + json.dumps(again.json["episodes"][0] | {"id": "other"}))
    scored = cli("episodes", out, "--databases", garden.databases, "--json")
    assert (scored.code, [each["rose"]["reward"] for each in scored.json["episodes"]]) == (3, [None, 0.7])


def test_a_gold_that_does_not_run_costs_only_its_task(talk):
    ran = talk([OWN, OWN | {"question_id": "bad", "gold_sql": "SELECT nothing"}], [TALL], "--no-ask", "--json")
    assert (ran.code, ran.json["summary"]["reward"], ran.json["episodes"][1]["unfinished"]) == (3, 0.7, "gold-error")


def everyone(call):
    """One model in all three parts."""
    if call.stage == "system":
        return {"thought": "", "actions": [do("submit", f"{TALL} + 0") if "Over 25" in call.content else ASK]}
    return obliging(call) if call.stage in ("classing", "replying") else passing(call)


def test_one_batch_file_carries_the_system_the_user_and_the_judge(cli, garden):
    requests, replies = garden.folder / "requests.jsonl", garden.folder / "replies.jsonl"
    command = ["interact", *garden.arguments([OWN | {"gold_sql": None}]), "--system", "openai/gpt-4o", "--json"]
    command += ["--judge", "openai/gpt-4o", "--batch-out", requests]
    ran, seen = cli(*command), []
    while ran.json["exported"]:
        assert (ran.code, ran.json["summary"]["reward"]) == (3, None)
        answer_batch(requests, replies, lambda call: seen.append(call) or everyone(call))
        ran = cli(*command, "--batch-in", replies)
    assert [call.stage for call in seen] == ["system", "classing", "replying", "system", "prover"]
    assert ["clearmark" in call.content for call in seen] == [False, True, True, False, True]
    assert (ran.code, ran.json["summary"]["reward"], ran.json["warnings"]) == (0, 0.7, [])


def test_a_dry_run_calls_nobody_and_a_cap_covers_every_part(cli, garden, talk):
    assert talk([OWN], [ASK], "--dry-run").turns == []
    with ModelServer(everyone) as server:
        command = ["interact", *garden.arguments([OWN]), "--system", "compatible/other", *model_flags(server)]
        command += ["--price", "1000,1000", "--json"]
        estimate = cli(*command, "--dry-run").json["estimate"]
        capped = cli(*command, "--max-cost", 0.01)
        assert (server.calls, capped.code, capped.json["episodes"][0]["unfinished"]) == ([], 3, "budget-spent")
        usage = cli(*command).json["usage"]
    assert estimate["least_calls"] <= usage["calls"] == 5 <= estimate["most_calls"] and estimate["most_usd"] > 0
    assert {call.stage: call.model for call in server.calls}["system"] == "other"


@pytest.mark.parametrize(
    ("tasks", "flags", "said"),
    [
        ([OWN], [], "the simulated user needs a model"),
        ([OWN | {"gold_sql": None}], ["--no-ask"], "needs a gold for every request"),
        ([LABELLED], ["--no-ask"], "--knowledge"),
        ([OWN, OWN], ["--no-ask"], "used twice"),
        ([OWN | {"answerable": False}], ["--no-ask"], "rose run"),
        ([OWN | {"follow_up": "And now?"}], ["--no-ask"], "follow_up must be an object"),
        ([OWN], ["--user", "openai/a", "--judge", "openai/b", "--batch-out", "out.jsonl"], "only one model"),
        ([OWN], ["--user", "openai/gpt-4o"], "OPENAI_API_KEY"),
        ([OWN], ["--no-ask", "--patience", -1], "0 or more"),
    ],
)
def test_mistakes_are_refused_before_the_system_is_loaded(cli, garden, monkeypatch, tasks, flags, said):
    monkeypatch.chdir(garden.folder)
    ran = cli("interact", *garden.arguments(tasks), "--system", "absent:act", *flags)
    assert ran.code == 2 and said in ran.err
