"""`rose episodes` on each layout."""

import json

import pytest

from rose.conversations.scoring import read_conversations
from rose.errors import InputError
from rose.formats.submission import read_submission
from support.model_server import ModelServer
from support.scenes import Scene, model_flags, passing

SHOP = "CREATE TABLE sale (id INTEGER PRIMARY KEY, total INT, flag INT); INSERT INTO sale VALUES (1,50,0), (2,150,0);"
FLAG, FLAG_ALL = "UPDATE sale SET flag = 1 WHERE total > 100", "UPDATE sale SET flag = 1"
COUNT = "SELECT count(*) FROM sale WHERE flag = 1"
TASK = {
    "instance_id": "garden_M_1",
    "selected_database": "garden",
    "query": "Flag sales above 100.",
    "amb_user_query": "Flag the notable sales.",
    "category": "Management",
    "preprocess_sql": ["INSERT INTO sale VALUES (3, 300, 0)"],
    "sol_sql": [],
    "test_cases": ["raise SystemExit('a task test ran')"],
    "follow_up": {"query": "How many are flagged?", "category": "Query", "sol_sql": []},
}
GOLD = {
    "instance_id": "garden_M_1",
    "sol_sql": ["UPDATE sale SET flag = 1 WHERE total > 200; -- first", "UPDATE sale SET flag = 1 WHERE total >= 101"],
    "follow_up": {"sol_sql": COUNT},
}
KNOWLEDGE = [
    {"id": 0, "knowledge": "Threshold", "definition": "100", "children_knowledge": [1]},
    {"id": 1, "knowledge": "Big Sale (BS)", "definition": "total > Threshold", "children_knowledge": [0]},
    {"id": 2, "knowledge": "Amount Returned Early (ARE)", "definition": "unused", "children_knowledge": -1},
]


@pytest.fixture
def shop(tmp_path):
    return Scene(tmp_path, SHOP)


def lines(path, *records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def adk(folder):
    def submit(sql, result):
        return {"tool": "submit_sql", "args": {"sql": sql}, "result": result}

    calls = [
        {"tool": "ask_user", "args": {"question": "Notable?"}, "result": "I mean big sales."},
        submit(FLAG_ALL, "SQL failed Phase 1."),
        submit(FLAG, "Phase 1 correct!\nFollow-up question: How many are flagged?\nBudget remaining: 0"),
        submit(COUNT, "Phase 2 correct!"),
    ]
    item = {"instance_id": "garden_M_1", "database": "garden", "tool_trajectory": calls}
    return lines(folder / "adk.json", {"mode": "c-interact", "results": [item]})


def conversation(folder):
    run = folder / "run"
    turns = {"prediction_turn_1": "Hm. <s>Notable?</s>", "prediction_turn_2": f"<t>```postgresql\n{FLAG_ALL}```</t>"}
    lines(run / "system_interaction.jsonl", TASK | turns)
    lines(run / "user_2_interaction.jsonl", TASK | {"prediction_turn_1": "<s>I mean big sales.</s>"})
    for stem, sql, status in (("", FLAG_ALL, "failed"), ("_debug", FLAG, "success"), ("_fu", COUNT, "success")):
        lines(run / f"sql_results{stem}_output_with_status.jsonl", TASK | {"pred_sqls": [sql], "status": status})
    (run / "sql_results_fu_debug.jsonl").touch()
    return run


def agent(folder):
    history = [
        {"action": "ask('Notable?')", "observation": "I mean big sales."},
        {"action": "execute('SELECT 1')"},
        {"action": f'submit("{FLAG_ALL}\n")', "reward": 0},
        {"action": f'submit("""{FLAG}""")', "reward": 0.7},
        {"action": f'submit("{COUNT}")', "reward": 0.3},
    ]
    return lines(folder / "agent.jsonl", {"idx": 0, "original_data": TASK, "interaction_history": history})


@pytest.mark.parametrize(("layout", "reward"), [(adk, 0.8), (conversation, 0.8), (agent, 1.0)])
def test_a_follow_up_has_the_dialogue_the_knowledge_and_the_accepted_write(layout, reward, shop, cli, tmp_path):
    run, out = layout(tmp_path), tmp_path / "cases.jsonl"
    tasks, gold = lines(tmp_path / "tasks.jsonl", TASK), lines(tmp_path / "gold.jsonl", GOLD)
    lines(tmp_path / "garden_kb.jsonl", *KNOWLEDGE)
    before = shop.path.read_bytes()
    files = ["--dataset", tasks, "--gold", gold, "--knowledge", tmp_path, "--cases-out", out]
    done = cli("episodes", run, "--databases", shop.databases, *files, "--json")
    assert done.code == 0, done.err
    report = done.json
    assert [result["score"] for result in report["results"]] == [0, 1, 1]
    assert report["results"][2]["predicted_result"]["rows"] == [[2]]
    assert report["official"]["reward"] == report["rose"]["reward"] == reward
    assert shop.path.read_bytes() == before
    cases = read_conversations(run, tasks, gold, tmp_path).cases
    assert read_submission(out).cases == cases
    assert [case.writes for case in cases] == [True, True, False]
    assert cases[2].context.setup_sql == (*TASK["preprocess_sql"], FLAG)
    assert cases[2].context.documents == ("Threshold\n100", "Big Sale (BS)\ntotal > Threshold")
    said = ["Flag the notable sales.", "Notable?", "I mean big sales.", FLAG]
    assert [text for _, text in cases[2].context.dialogue] == said


def test_a_follow_up_builds_on_the_final_sql_of_a_reply(shop, cli, tmp_path):
    replies = (f"<think>{FLAG_ALL}</think>```sql\n{FLAG}\n```\nCheck:\n```sql\n{COUNT}\n```", f"Here it is: {COUNT}")
    history = [{"action": f"submit({reply!r})", "reward": 0.7} for reply in replies]
    run = lines(tmp_path / "agent.jsonl", {"idx": 0, "original_data": TASK, "interaction_history": history})
    gold = lines(tmp_path / "gold.jsonl", GOLD)
    results = cli("episodes", run, "--databases", shop.databases, "--gold", gold, "--json").json["results"]
    assert [result["score"] for result in results] == [1, 1]
    assert results[1]["predicted_result"]["rows"] == [[2]]


def test_with_the_gold_withheld_the_prover_decides_alone(shop, cli, tmp_path):
    with ModelServer(passing) as server:
        report = cli("episodes", agent(tmp_path), "--databases", shop.databases, *model_flags(server), "--json").json
    assert [call.stage for call in server.calls] == ["prover"] * 3
    assert all("I mean big sales." in call.content for call in server.calls)
    assert report["rose"]["reward"] == 1


def test_offline_a_withheld_gold_leaves_the_reward_unscored(shop, cli, tmp_path):
    run = cli("episodes", agent(tmp_path), "--databases", shop.databases)
    assert run.code == 3
    assert "reward unscored 1.000 (over 1)" in " ".join(run.out.split())


def test_single_turn_outputs_use_the_clear_question_and_count_a_missing_answer(tmp_path):
    answered = TASK | {"pred_sqls": [FLAG, COUNT], "status": "success"}
    lines(tmp_path / "output_with_status.jsonl", answered, TASK | {"instance_id": "other", "pred_sqls": []})
    first, second = read_conversations(tmp_path).cases
    assert (first.question, first.prediction) == (TASK["query"], f"{FLAG}\n;\n{COUNT}")
    assert second.prediction is None


@pytest.mark.parametrize("reward", ["high", float("nan"), float("inf"), 10**400], ids=lambda each: str(each)[:4])
def test_a_recorded_reward_must_be_a_number_that_a_float_holds(reward, tmp_path):
    history = [{"action": f'submit("{COUNT}")', "reward": reward}]
    with pytest.raises(InputError, match="reward must be a number"):
        read_conversations(lines(tmp_path / "agent.jsonl", {"original_data": TASK, "interaction_history": history}))


@pytest.fixture
def spider(shop, tmp_path):
    (tmp_path / "gold.txt").write_text(f"SELECT id FROM sale\tgarden\n{COUNT}\tgarden\n\n{COUNT}\tgarden\n")
    (tmp_path / "predict.txt").write_text(f"select id from sale\nSELECT missing\n\n{COUNT}\n\n")
    return ["episodes", tmp_path / "predict.txt", "--databases", shop.databases, "--gold", tmp_path / "gold.txt"]


def test_line_files_are_judged_offline_and_refuse_a_model(spider, cli):
    figures = cli(*spider, "--json").json["rose"]
    assert ([phase["success"] for phase in figures["phases"]], figures["reward"]) == ([100, 0], 0.5)
    with ModelServer(passing) as server:
        run = cli(*spider, *model_flags(server))
    assert (run.code, server.calls) == (2, [])
    assert "utterances" in run.err


def test_split_operators_are_closed_up_outside_literals(spider):
    spider[1].write_text("SELECT 1 ! = 2, '> ='\nSELECT 2\n\nSELECT 3\n")
    assert read_conversations(spider[1], gold=spider[-1]).cases[0].prediction == "SELECT 1 != 2, '> ='"


def test_utterances_become_the_dialogue(spider, shop):
    spoken = [["List the sales.", "How many are flagged?"], ["Count flags."]]
    records = [{"database_id": "garden", "interaction": [{"utterance": text} for text in each]} for each in spoken]
    cases = read_conversations(spider[1], shop.write(records), spider[-1]).cases
    assert [case.question for case in cases] == [*spoken[0], *spoken[1]]
    assert cases[1].context.dialogue == (("user", "List the sales."), ("assistant", "select id from sale"))
    assert (cases[2].context.dialogue, cases[2].golds) == ((), (COUNT,))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("SELECT 1\n\nSELECT 2\nSELECT 3\n", "conversation 1: the number of lines is 1"),
        ('{"mode": "chat", "results": []}', "mode is"),
        ('{"mode": "c-interact", "results": [{"instance_id": "a", "database": "garden"}]}', "--dataset"),
        ('[{"instance_id": "a", "query": "?", "selected_database": "../x", "pred_sqls": []}]', "not a plain name"),
        ('[{"instance_id": "a", "pred_sqls": [1]}]', "pred_sqls must be text"),
        ('[{"question": "?"}]', "not an episode"),
    ],
)
def test_bad_runs_are_refused(content, message, spider, cli):
    spider[1].write_text(content)
    run = cli(*(spider if content.startswith("SELECT") else spider[:-2]))
    assert run.code == 2
    assert message in run.err
    assert "predict.txt" in run.err


def two_phases(folder, first, second, verdicts=("Phase 1 correct!\nFollow-up question: And now?", "Phase 2 correct!")):
    calls = [
        {"tool": "submit_sql", "args": {"sql": sql}, "result": result}
        for sql, result in zip((first, second), verdicts, strict=True)
    ]
    asked = [{"type": "user_message", "message": "User Query:\nFlag the big sales."}]
    item = {"instance_id": "garden_1", "database": "garden", "tool_trajectory": calls, "adk_events": asked}
    return lines(folder / "adk.json", {"mode": "c-interact", "results": [item]})


def test_a_gold_is_not_blamed_for_the_state_that_the_system_left(shop, cli, tmp_path):
    """The category is not known either, and the first answer is part of a reply."""
    run = two_phases(tmp_path, "```sql\nALTER TABLE sale ADD large INT\n```", "SELECT large FROM sale")
    golds = {
        "sol_sql": "ALTER TABLE sale ADD big INT",
        "follow_up": {"sol_sql": "SELECT big FROM sale", "category": "Query"},
    }
    gold = lines(tmp_path / "gold.jsonl", {"instance_id": "garden_1"} | golds)
    first, second = cli("episodes", run, "--databases", shop.databases, "--gold", gold, "--json").json["results"]
    assert (first["status"], second["status"], second["score"], second["tags"]) == ("ok", "gold-error", None, [])


def test_sql_that_ran_in_the_benchmark_does_not_fail_for_lack_of_its_set_up(shop, cli, tmp_path):
    verdicts = "Phase 1 correct!\nFollow-up question: And now?", "SQL failed Phase 2."
    run = two_phases(tmp_path, "SELECT * FROM prepared", "SELECT * FROM invented", verdicts)
    done = cli("episodes", run, "--databases", shop.databases, "--json")
    assert ([result["score"] for result in done.json["results"]], done.code) == ([None, 0], 3)
    assert "--dataset" in done.json["results"][0]["reason"] and done.json["rose"]["reward"] is None
