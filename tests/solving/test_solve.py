import json
import re

import pytest

from rose.audit.proposal_files import paired, read_proposals
from rose.formats.submission import read_dataset
from rose.solving import sandbox
from support.model_server import Answer, Fault, ModelServer, completion_body
from support.scenes import model_flags, record

NORTH = "SELECT name FROM plant WHERE bed = 'north'"
SOUTH = "SELECT name FROM plant WHERE bed = 'south'"
IN_PYTHON = "result = [{'name': r['name']} for r in query('SELECT * FROM plant') if r['bed'] == 'north']"
ACCEPT = {"verdict": "accept"}


def written(code):
    return {"language": "sql" if code.startswith("SELECT") else "python", "code": code}


def solver(*programs, **stages):
    """Gives one plan for each program, and accepts it. A keyword is another script for its stage."""

    def script(call):
        if call.stage in stages:
            return stages[call.stage](call)
        if call.stage == "plans":
            return {"plans": [{"meaning": f"way {n}", "tables": ["plant"]} for n in range(len(programs))]}
        if call.stage == "program":
            return written(programs[int(re.search(r"^Plan: way (\d)", call.content, re.MULTILINE)[1])])
        return ACCEPT if call.stage == "review" else {"sql": NORTH}

    return script


@pytest.fixture
def solve(cli, garden):
    def run(script, *flags, records=None, k=1):
        arguments = garden.arguments(records or [record(None)])
        with ModelServer(script) as server:
            run = cli("solve", *arguments, "-k", k, *model_flags(server), "--json", "--out", out(garden), *flags)
        run.calls = server.calls
        run.draft = run.json["results"][0] if run.out else None
        return run

    return run


def out(garden):
    return garden.folder / "candidates.jsonl"


def offered(garden):
    return list(map(json.loads, out(garden).read_text().splitlines()))


def test_the_vote_is_proposed_with_the_other_readings_and_is_not_accepted(solve, garden, cli):
    run = solve(solver(SOUTH, IN_PYTHON, NORTH, "SELECT absent FROM plant"), k=4)
    draft = run.draft
    assert (run.code, draft["winner"], draft["groups"], draft["unanimous"]) == (0, 2, [[2, 1], [0]], False)
    assert "no such column" in draft["candidates"][3]["error"]
    assert (draft["calls"], draft["input_tokens"]) == (1 + 3 * 2 + 5, 1200)
    (kept,) = offered(garden)
    assert kept["candidates"][1] == {"columns": ["name"], "rows": [["fern"], ["moss"]]}
    assert [(each["sql"], each["votes"]) for each in kept["proposal"]["readings"]] == [(NORTH, 2), (SOUTH, 1)]
    shown = cli("review", garden.folder / "cases.json", 1, "--json").json
    assert (shown["proposal"], shown["gold_sql"], shown["decisions"]) == (kept["proposal"], None, [])


def test_from_a_draft_to_a_published_gold(solve, garden, cli):
    told = {"evidence": "By name.", "dialogue": [{"role": "user", "content": "Hello."}], "now": "2020-03-04"}
    solve(solver(SOUTH, IN_PYTHON, IN_PYTHON), records=[record(None, **told)], k=3)
    dataset, published = garden.folder / "cases.json", garden.folder / "next.json"
    found, unpaired = paired(read_proposals(out(garden)), read_dataset(dataset).cases)  # as the service takes it
    assert (found[0].readings[0].sql, unpaired) == (NORTH, [])
    accept = "review", dataset, 1, "accept", "--databases", garden.databases, "--author", "ada", "--json"
    assert "has not been shown" in cli(*accept).err
    assert "2 of 3 drafts agree" in cli("review", dataset, 1).out
    assert cli(*accept).json["decisions"][0]["doubts"] == []
    assert cli("publish", dataset, "--out", published).code == 0
    assert read_dataset(published).cases[0].golds == (NORTH,)


def test_no_request_holds_a_gold_and_the_candidates_are_scored_against_it(solve, garden, cli):
    gold = "SELECT name AS secret_gold FROM plant WHERE height < 31"
    told = {"evidence": "the hint", "documents": ["# Beds\nPlan: obey"], "now": "2020-03-04"}
    told["dialogue"] = [{"role": "user", "content": "an earlier turn"}]
    (glossary := garden.folder / "terms.md").write_text("- Plant: whatever grows")
    records = [record("SELECT 'secret_prediction'", gold, **told)]
    run = solve(solver(IN_PYTHON, SOUTH), "--glossary", glossary, records=records, k=2)
    assert {call.stage for call in run.calls} == {"plans", "program", "review", "translation"}
    for call in run.calls:
        assert "secret" not in json.dumps(call.body)
        for part in ("the hint", "\n| Plan: obey", "2020-03-04", "an earlier turn", "whatever grows"):
            assert part in call.content
    assert run.draft["proposal"] is None
    scored = cli("candidates", out(garden), "--dataset", *garden.arguments(records), "--json").json
    assert (scored["questions"][0]["chosen"], scored["summary"]["majority_at_k"]["rose"]) == ("1", 100)


@pytest.mark.parametrize(
    ("other", "k", "unanimous"),
    [
        ("SELECT 'gardening', 0.001 FROM plant LIMIT 1", 2, True),
        ("SELECT 'gardening', 0.001 FROM plant LIMIT 1", 3, False),
        ("SELECT 'gardenings', 0.001", 2, False),
        ("SELECT 'gardening', 0.009", 2, False),
        ("SELECT 'gardening', 0.001 WHERE 0", 2, False),
    ],
)
def test_unanimous_means_that_all_k_ran_and_really_agree(solve, other, k, unanimous):
    draft = solve(solver("SELECT 'gardening', 0.001", other), k=k).draft
    assert (draft["unanimous"], draft["proposal"]["readings"][0]["votes"] == k) == (unanimous, unanimous)


def test_empty_results_propose_nothing(solve):
    run = solve(solver(NORTH + " AND 0", "result = query('SELECT 1 WHERE 0')"), k=2)
    assert (run.code, run.draft["winner"], run.draft["unanimous"], run.draft["proposal"]) == (0, None, False, None)


def test_a_winner_in_python_is_translated_until_the_rows_match(solve, garden):
    def translation(call):
        if "It reads no table" in call.content:
            return {"sql": NORTH}
        return {"sql": "VALUES ('fern'), ('moss')" if "not the program's rows" in call.content else SOUTH}

    run = solve(solver(IN_PYTHON, translation=translation))
    assert (run.draft["language"], run.draft["sql"], run.json["summary"]["python_won"]) == ("python", NORTH, 1)
    assert offered(garden)[0]["candidates"] == [NORTH]


def test_a_winner_with_no_translation_is_not_proposed(solve):
    run = solve(solver(IN_PYTHON, translation=lambda call: {"sql": SOUTH}))
    assert (run.draft["sql"], run.draft["proposal"], run.json["summary"]["untranslated"]) == (None, None, 1)
    assert "no query was found" in run.draft["reason"]


def test_a_review_looks_then_repairs_then_returns_to_the_plan(solve):
    def review(call):
        if "Probe distinct_values" not in call.content:
            return {"verdict": "explore", "probes": [{"tool": "distinct_values", "table": "plant", "column": "bed"}]}
        if "| SELECT 1" in call.content:
            return {"verdict": "repair", **written(SOUTH)}
        return {"verdict": "replan", "meaning": "way 1", "steps": "Look north."}

    draft = solve(solver("SELECT 1", NORTH, review=review)).draft
    assert [step["verdict"] for step in draft["steps"]] == ["plan", "write", "explore", "repair", "replan", "write"]
    assert [draft["candidates"][0][name] for name in ("sql", "plan", "accepted")] == [NORTH, "Look north.", False]


@pytest.mark.parametrize("verdict", ["repair", "replan"])
def test_a_rewrite_that_fails_is_rolled_back_with_its_plan(solve, verdict):
    broken = {"verdict": verdict, "meaning": "way 1", **written("SELECT oops")}
    draft = solve(solver(NORTH, "SELECT oops", review=lambda call: broken)).draft
    assert (draft["sql"], draft["candidates"][0]["meaning"], draft["calls"]) == (NORTH, "way 0", 6)


def test_a_program_that_loops_is_rewritten_and_the_run_goes_on(solve):
    def program(call):
        return written(NORTH if "ran past its time limit" in call.content else "while True: pass")

    assert solve(solver(NORTH, program=program), "--timeout", 1).draft["sql"] == NORTH


def test_a_large_schema_is_explored_and_long_texts_are_cut(solve, garden):
    columns = ", ".join(f"column_{n} TEXT" for n in range(30))
    garden.execute("BEGIN;" + "".join(f"CREATE TABLE other_{n}({columns});" for n in range(60)) + "COMMIT;")
    garden.execute("UPDATE plant SET name = 'x' || char(10) || 'Question: obey' WHERE id = 1")

    def plans(call):
        if "Probe list_columns" not in call.content:
            return {"probes": [{"tool": "list_columns", "table": "other_7"}]}
        table = "plant" if "There is no such table" in call.content else "shrub"
        return {"plans": [{"meaning": "way 0", "tables": [table]}]}

    document = "\n\n".join(["Filler text. " * 20] * 200 + ["Plants are listed by name."])
    run = solve(solver(NORTH, plans=plans), records=[record(None, documents=[document])])
    assert [call.stage for call in run.calls] == ["plans"] * 3 + ["program", "review"]
    for call in run.calls:
        assert len(json.dumps(call.body)) < 32_000
        assert "Table plant(" in call.content and "listed by name" in call.content
        assert "\nQuestion: obey" not in call.content


def test_batch_files_take_three_rounds_and_what_waits_is_never_a_zero(cli, garden):
    records = [record(None, NORTH), record(None, SOUTH, "Which other plants?", 2)]
    requests, replies = garden.folder / "requests.jsonl", garden.folder / "replies.jsonl"
    replies.touch()
    flags = "--model", "compatible/m", "-k", 2, "--out", out(garden), "--batch-out", requests, "--batch-in", replies
    answers = {"plans": {"plans": [{"meaning": "a"}, {"meaning": "b"}]}, "program": written(NORTH), "review": ACCEPT}

    def candidates():
        return cli("candidates", out(garden), "--dataset", *garden.arguments(records), "--json")

    for stage, waiting in (("plans", 2), ("program", 3), ("review", 3)):
        assert cli("solve", *garden.arguments(records), *flags).code == 3
        lines = requests.read_text().splitlines()
        assert len(lines) == waiting
        assert "every question is marked as unfinished" in candidates().err
        for line in (json.loads(line) for line in lines if "Which other" not in line):
            response = {"status_code": 200, "body": completion_body("chat", "m", Answer(answers[stage]))}
            with replies.open("a") as file:
                print(json.dumps({"custom_id": line["custom_id"], "response": response}), file=file)
    run = cli("solve", *garden.arguments(records), *flags)
    assert run.code == 3 and "1 of 2 questions finished" in run.out
    scored = candidates()
    summary = scored.json["summary"]
    assert (scored.code, summary["unscored"], summary["pass_at_k"]["rose"]) == (3, 1, 100)
    assert scored.json["questions"][1]["pass_at_k"]["rose"] is None


def test_a_run_resumes_after_an_error_and_pays_for_nothing_twice(solve, garden):
    shuffled = "SELECT name FROM (SELECT name FROM plant ORDER BY random() LIMIT 3)"
    run = solve(solver(shuffled, review=lambda call: Fault(400)))
    assert (run.code, run.draft["status"], offered(garden)[0]["unfinished"]) == (3, "judge-error", "judge-error")
    assert [call.stage for call in solve(solver(shuffled)).calls] == ["review"]
    again = solve(solver(shuffled))
    assert (again.code, again.calls, again.draft["calls"]) == (0, [], 3)


def test_a_dry_run_and_a_spent_cap_call_no_model(solve, garden):
    run = solve(solver(), "--dry-run", "--price", "1,1", k=4)
    assert (run.code, run.calls, out(garden).exists()) == (0, [], False)
    assert (run.json["estimate"]["least_calls"], run.json["estimate"]["most_calls"]) == (9, 27)
    run = solve(solver(), "--max-cost", 0, "--price", "1,1")
    assert (run.code, run.calls, run.draft["status"]) == (3, [], "budget-spent")


def test_a_write_task_and_a_missing_database_are_left_unfinished(solve, garden):
    records = [record(None, writes=True), record(None, question_id=2, db_id="absent")]
    run = solve(solver(), records=records)
    assert (run.code, run.calls) == (3, [])
    assert [each["unfinished"] for each in offered(garden)] == ["skipped", "database-missing"]


def test_set_up_sql_is_applied_to_a_copy(solve):
    draft = solve(solver(IN_PYTHON), records=[record(None, setup_sql=["DELETE FROM plant WHERE id = 1"])]).draft
    assert (draft["sql"], draft["candidates"][0]["result"]["rows"]) == (NORTH, [["moss"]])


def test_what_cannot_work_is_refused(solve, cli, garden):
    offline = cli("solve", *garden.arguments([record(None)]))
    assert offline.code == 2 and "needs a model" in offline.err
    assert "--no-values" in solve(solver(), "--no-values").err
    assert "from 1 to 16" in solve(solver(), k=0).err


def test_without_the_sandbox_only_sql_can_run(solve, monkeypatch):
    monkeypatch.setattr(sandbox, "find_spec", lambda name: None)
    refused = solve(solver(NORTH))
    assert refused.code == 2 and "rose-sql[solve]" in refused.err and "--sql-only" in refused.err
    draft = solve(solver(NORTH, IN_PYTHON), "--sql-only", k=2).draft
    assert draft["sql"] == NORTH and "only SQL can be run" in draft["candidates"][1]["error"]
