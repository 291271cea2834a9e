"""From an audit to a new edition, at the command line."""

import csv
import json

import pytest

from rose.formats.submission import read_dataset
from support.model_server import Fault, ModelServer
from support.scenes import model_flags, passing, record

WRONG = "SELECT count(CASE WHEN bed = 'north' THEN 1 ELSE 0 END) FROM plant"
RIGHT = "SELECT count(*) FROM plant WHERE bed = 'north'"
QUESTIONS = [
    record(None, "SELECT name FROM plant", "Name the plants.", "a"),
    record(None, WRONG, "How many plants are in the north bed?", "b"),
    record(None, "SELECT nothing FROM plant", "=cmd() <b>[x](y)</b> @team?", "c"),
]


@pytest.fixture
def dataset(garden):
    return garden.write(QUESTIONS, "dev.json")


@pytest.fixture
def review(cli, garden, dataset):
    return lambda *words: cli("review", dataset, *words, "--databases", garden.databases, "--author", "ada")


def published(cli, dataset, *flags):
    assert cli("publish", dataset, "--out", dataset.with_name("next.json"), *flags).code == 0
    return dataset.with_name("next.json")


def test_the_report_is_ranked_and_carries_proof(cli, garden, dataset):
    run = cli("audit", dataset, "--databases", garden.databases, "--json")
    broken, wrong, sound = run.json["results"]
    assert (run.code, [each["tags"] for each in (broken, wrong, sound)]) == (0, [["GoldX"], ["GoldX"], []])
    assert broken["p_gold_wrong"] >= wrong["p_gold_wrong"] > sound["p_gold_wrong"]
    assert (wrong["gold_result"]["rows"], wrong["fix_result"]["rows"]) == ([[3]], [[2]])
    assert wrong["evidence"][0]["sql"]
    assert "2 likely wrong golds" in cli("audit", dataset, "--databases", garden.databases).out
    assert "Proposed fix" in cli("review", dataset, "b").out


def test_text_stays_text_in_the_files(cli, garden, dataset):
    table, page = garden.folder / "audit.csv", garden.folder / "audit.md"
    cli("audit", dataset, "--databases", garden.databases, "--csv", table, "--markdown", page)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["question"][:2] for row in rows] == ["'=", "Ho", "Na"]
    assert not any(markup in page.read_text() for markup in ("<b>", "[x](y)", "@team"))
    assert WRONG in page.read_text()


def test_audit_accept_export_and_rescore_with_no_new_prover_call(cli, garden, dataset, review):
    predictions = ["SELECT bed FROM plant", "SELECT count(*) + 0 * unixepoch() + 7 FROM plant", "SELECT 1"]
    flags = garden.write(predictions, "predictions.json"), "--databases", garden.databases, "--json"
    with ModelServer(passing) as server:
        before = cli("score", *flags, "--dataset", dataset, *model_flags(server)).json
        assert [call.stage for call in server.calls].count("prover") == 3
        server.calls.clear()
        cli("audit", dataset, "--databases", garden.databases)
        assert review("b", "accept").code == 0
        after = cli("score", *flags, "--dataset", published(cli, dataset), *model_flags(server)).json
    assert [(call.stage, "north bed" in call.content) for call in server.calls] == [("refuter", True)]
    assert (after["results"][1]["gold_result"]["rows"], after["now"]) == ([[2]], before["now"])
    assert after["signature"] != before["signature"]


def test_decisions_have_an_author_and_survive_a_new_audit(cli, garden, dataset, review):
    review("b", "dismiss", "--note", "meant so")
    report = cli("audit", dataset, "--databases", garden.databases, "--json").json
    (decision,) = report["results"][1]["decisions"]
    assert (decision["author"], decision["note"], decision["time"][:2]) == ("ada", "meant so", "20")
    assert report["summary"]["undecided"] == 1


@pytest.mark.parametrize("layout", ["bird", "spider"])
def test_every_kind_of_decision_is_published(cli, garden, dataset, review, layout):
    review("a", "add-gold", "--sql", "SELECT name, bed FROM plant")
    review("a", "rewrite", "--question", "Name each plant.", "--hint", "A bed may be shown.")
    review("b", "edit", "--sql", "SELECT count(*) -- north only\nFROM plant WHERE bed = 'north'")
    review("c", "edit", "--sql", "SELECT 1")
    review("c", "dismiss")
    lines = garden.folder / "gold.sql"
    edition = published(cli, dataset, "--format", layout, "--gold-out", lines)
    first, _, third = read_dataset(edition).cases
    assert (first.question, first.evidence, len(first.golds)) == ("Name each plant.", "A bed may be shown.", 2)
    assert third.golds == ("SELECT nothing FROM plant",)
    assert json.loads(edition.read_text())[0][{"bird": "SQL", "spider": "query"}[layout]] == "SELECT name FROM plant"
    assert lines.read_text().splitlines()[1] == f"{RIGHT}\tgarden"
    scored = garden.score(["SELECT name, bed FROM plant", RIGHT, None], dataset=edition)
    assert [result.ex for result in scored.results] == [1, 1, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["z", "dismiss"], "no question_id"),
        (["a", "accept"], "proposes no fix"),
        (["a", "edit"], "needs a query"),
        (["a", "edit", "--sql", "DELETE FROM plant"], "only a SELECT"),
        (["a", "rewrite"], "needs one of them"),
    ],
)
def test_a_bad_decision_is_refused_and_not_kept(cli, dataset, review, words, message):
    run = review(*words)
    assert (run.code, message in run.err) == (2, True)
    assert cli("review", dataset, "a", "--json").json["decisions"] == []


def test_submissions_and_tags_are_pooled(cli, garden):
    questions = [record(None, "SELECT name FROM plant WHERE height > 1", "Which plants are tall?", 1)]
    (garden.folder / "systems").mkdir()
    for number in range(8):
        cases = [record(f"SELECT name FROM plant WHERE height > {10 + number}"), record("SELECT 1", question_id=99)]
        garden.write(cases, f"systems/{number}.json")
    flags = garden.write(questions, "dev.json"), "--databases", garden.databases, "--json"
    (alone,) = cli("audit", *flags).json["results"]
    (pooled,) = cli("audit", *flags, "--submissions", garden.folder / "systems").json["results"]
    assert (alone["tags"], "GoldX" in pooled["tags"], pooled["fix_result"]["row_count"]) == ([], True, 2)
    with ModelServer(lambda call: passing(call) | {"gold_wrong": True}) as server:
        garden.score(["SELECT 'reed'"], server, dataset=questions)
    assert cli("audit", *flags).json["results"][0]["p_gold_wrong"] > alone["p_gold_wrong"]


def test_a_lucky_match_gets_a_counterexample(cli, garden):
    (garden.folder / "systems").mkdir()
    garden.write([record("SELECT name FROM plant WHERE height > 50")], "systems/lucky.json")
    dataset = garden.write([record(None, "SELECT name FROM plant WHERE bed = 'south'")], "dev.json")
    run = cli("audit", dataset, "--databases", garden.databases, "--submissions", garden.folder / "systems", "--json")
    (proof,) = [each for each in run.json["results"][0]["evidence"] if each["kind"] == "counterexample"]
    assert "INSERT INTO" in proof["setup_sql"]


def test_a_missing_database_and_a_waiting_model_leave_questions_unaudited(cli, garden):
    dataset = garden.write([*QUESTIONS[:2], record(None, "SELECT 1", db_id="orchard")], "dev.json")
    flags = dataset, "--databases", garden.databases, "--judge", "openai/any", "--json"
    run = cli("audit", *flags, "--batch-out", garden.folder / "requests.jsonl")
    assert (run.code, run.json["exported"]) == (3, 2)
    assert {(each["status"], each["p_gold_wrong"]) for each in run.json["results"]} == {
        ("waiting", None),
        ("database-missing", None),
    }
    estimate = cli("audit", *flags, "--dry-run").json["estimate"]
    assert 2 < estimate["least_calls"] < estimate["most_calls"]


def test_an_edition_keeps_the_layout_and_the_other_fields(cli, garden):
    derived = {"sql": {"select": []}, "query_toks": ["SELECT"], "source": "ours"}
    records = [{"db_id": "garden", "question": f"{n}?", "query": WRONG, **derived} for n in range(2)]
    dataset = garden.write(records, "dev.json")
    cli("review", dataset, 1, "edit", "--sql", RIGHT, "--databases", garden.databases)
    kept, changed = json.loads(published(cli, dataset).read_text())
    assert kept == records[0] | {"question_id": 0}
    assert changed == {"question_id": 1, "db_id": "garden", "question": "1?", "query": RIGHT, "source": "ours"}


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ('SELECT "nmae" FROM plant', "names no column"),
        ("SELECT name FROM plant WHERE 0", "returns no rows"),
        ("SELECT name, bed FROM plant", "has 2 columns, and the old one 1"),
    ],
)
def test_a_doubtful_new_gold_is_shown_with_its_result(review, sql, doubt):
    run = review("a", "edit", "--sql", sql)
    assert (run.code, doubt in run.out, " in all)" in run.out) == (0, True, True)


def test_only_the_audits_own_fix_counts_as_accepted(cli, garden, dataset, review):
    cli("audit", dataset, "--databases", garden.databases)
    assert review("b", "accept", "--sql", RIGHT, "--json").json["decisions"][-1]["action"] == "edit"
    assert cli("review", dataset, "b", "dismiss").code == 0  # no query, so no database is needed
    assert cli("review", dataset, "b", "--sql", RIGHT).code == 2
    assert "unchanged" in review("a", "rewrite", "--question", "Name the plants.").err
    assert [each["question_id"] for each in cli("review", dataset, "--json").json["results"]] == ["c", "b", "a"]


def test_publishing_says_what_it_leaves_undone(cli, garden, dataset, review, home):
    def warnings(path):
        return " ".join(cli("publish", path, "--out", garden.folder / "out.json", "--json").json["warnings"])

    assert f"No decision in the store at {home}" in warnings(dataset)
    cli("audit", dataset, "--databases", garden.databases)
    review("b", "accept")
    assert warnings(dataset) == "These golds are flagged as wrong, and stay as they are: question_id 'c'."
    assert "not applied" not in warnings(published(cli, dataset))
    retyped = garden.write([QUESTIONS[1] | {"question": "How many plants grow in the north bed?"}], "retyped.json")
    assert "were not applied: question_id 'b'" in warnings(retyped)


@pytest.mark.parametrize(
    "gold",
    [
        "SELECT name FROM plant ORDER BY bed LIMIT 1",
        "WITH p AS (SELECT * FROM plant) SELECT upper(name), name AS place FROM p GROUP BY id ORDER BY bed LIMIT 1",
        "SELECT name FROM plant WHERE id IN (SELECT id FROM plant ORDER BY bed LIMIT 1)",
    ],
)
def test_the_fix_of_a_tie_holds_on_other_data_and_passes_one_of_the_tied_rows(cli, garden, gold):
    dataset = garden.write([record(None, gold, "Which plant is in the first bed?")], "dev.json")
    fix = cli("audit", dataset, "--databases", garden.databases, "--json").json["results"][0]["fix"]
    assert garden.offline(gold, fix).gold_result.row_count == 2
    if "IN" not in gold:
        assert garden.offline(gold, fix).score == 1
    garden.execute("INSERT INTO plant VALUES (4, 'ivy', 'north', 5)")
    assert garden.offline(gold, fix).gold_result.row_count == 3


def test_a_fix_leaves_the_rest_of_the_gold_as_written(cli, garden):
    gold = "SELECT name FROM plant WHERE name IS NOT NULL AND bed NOT IN ('NOT x IS NULL') ORDER BY bed LIMIT 1"
    dataset = garden.write([record(None, gold, "Which plant is in the first bed?")], "dev.json")
    fix = cli("audit", dataset, "--databases", garden.databases, "--json").json["results"][0]["fix"]
    assert fix.startswith(gold.partition(" ORDER")[0].replace("WHERE ", "WHERE (") + ") AND bed = (SELECT MIN(bed)")
    assert garden.offline(gold.replace("BY bed", "BY bed, height"), fix).score == 1  # its own way to break the tie


def golds_published(cli, dataset):
    return [case.golds for case in read_dataset(published(cli, dataset)).cases]


def test_a_decision_belongs_to_its_file_and_follows_a_move(cli, garden, dataset, review):
    review("b", "edit", "--sql", RIGHT)
    copy, part = garden.write(QUESTIONS, "copy.json"), garden.write(QUESTIONS[1:2], "part.json")
    for other in (copy, part):
        run = cli("publish", other, "--out", garden.folder / "out.json", "--json").json
        assert (run["changed"], f"the file {dataset} were not applied" in run["warnings"][1]) == ([], True)
    garden.write([*QUESTIONS, record(None, "SELECT 1", "One?", "d")], "dev.json")
    assert golds_published(cli, dataset)[1] == (RIGHT,)
    moved = dataset.rename(garden.folder / "moved.json")
    assert golds_published(cli, moved)[1] == (RIGHT,)
    assert golds_published(cli, copy)[1] == (WRONG,)


def test_the_next_edition_keeps_dismissals_and_does_not_reach_back(cli, garden, dataset, review):
    cli("audit", dataset, "--databases", garden.databases)
    review("b", "accept")
    review("c", "dismiss")
    published(cli, dataset)
    edition = published(cli, dataset).rename(garden.folder / "dev-2.json")
    assert [each["action"] for each in cli("review", edition, "c", "--json").json["decisions"]] == ["dismiss"]
    cli("review", edition, "a", "rewrite", "--question", "Name them.")
    assert read_dataset(published(cli, dataset)).cases[0].question == "Name the plants."
    cli("review", edition, "b", "edit", "--sql", RIGHT, "--databases", garden.databases)
    third = cli("publish", published(cli, edition), "--out", garden.folder / "out.json")
    assert (third.code, "not applied" in third.err) == (0, False)


def test_each_gold_can_be_changed_and_each_change_undone(cli, garden, review):
    second, other = "SELECT 2", "SELECT 1 + 1"
    dataset = garden.write([QUESTIONS[1] | {"gold_sql": [WRONG, second]}], "dev.json")
    cli("audit", dataset, "--databases", garden.databases)
    fix = review("b", "--json").json["fix"]
    assert second in review("b").out
    steps = [["accept"], ["edit", "--number", 2, "--sql", other], ["remove-gold"]]
    stages = [(WRONG, second), (fix, second), (fix, other), (other,)]
    for step, golds in zip(steps, stages[1:], strict=True):
        assert (review("b", *step).code, golds_published(cli, dataset)) == (0, [golds])
    assert "has been removed" in review("b", "accept").err
    assert "only gold" in review("b", "remove-gold").err
    assert "has 1 gold" in review("b", "edit", "--number", 2, "--sql", second).err
    for golds in reversed(stages[:-1]):
        assert (review("b", "undo").code, golds_published(cli, dataset)) == (0, [golds])
    assert review("b").out.count("(undone)") == 3
    assert "no decision to undo" in review("b", "undo").err
    assert cli("audit", dataset, "--databases", garden.databases, "--json").json["summary"]["undecided"] == 1


def test_a_save_that_changes_nothing_is_no_correction(cli, dataset, review):
    relaid = WRONG.replace(" FROM", "\r\n  FROM") + " ;"
    assert "unchanged" in review("b", "edit", "--sql", relaid).err
    review("b", "edit", "--sql", relaid, "--note", "Looks odd.")
    for _ in range(2):  # a script may be run twice
        made = review("b", "edit", "--sql", RIGHT, "--json").json["decisions"]
    assert [each["action"] for each in made] == ["note", "edit"]
    review("b", "edit", "--sql", RIGHT.replace("north", "north  "))  # white space in a value is a change
    assert "north  " in golds_published(cli, dataset)[1][0]
    review("b", "edit", "--sql", relaid)
    assert golds_published(cli, dataset)[1] == (WRONG,)


def test_the_file_of_a_failed_audit_leads_with_the_cause(cli, garden, dataset):
    page = garden.folder / "audit.html"
    with ModelServer(lambda call: Fault(401)) as server:
        assert cli("audit", dataset, "--databases", garden.databases, *model_flags(server), "--html", page).code == 3
    html = page.read_text()
    assert html.index("The judge refused the API key") < html.index("Wrong golds")
    assert "audited yet" not in html


def test_only_the_derived_fields_that_are_out_of_date_go(cli, garden):
    derived = {"sql": {"select": []}, "query_toks": ["SELECT"], "question_toks": ["?"]}
    dataset = garden.write([{"db_id": "garden", "question": f"{n}?", "query": WRONG, **derived} for n in range(3)])
    for words in ((0, "edit", "--sql", RIGHT), (1, "add-gold", "--sql", RIGHT), (2, "rewrite", "--question", "Two?")):
        assert cli("review", dataset, *words, "--databases", garden.databases).code == 0
    edition = published(cli, dataset)
    records = json.loads(edition.read_text())
    kept = [[name for name in derived if name in each] for each in records]
    assert kept == [["question_toks"], list(derived), ["sql", "query_toks"]]

    assert read_dataset(edition).warnings == []
    records[1]["query"] = "SELECT 'edited by hand'"
    edition.write_text(json.dumps(records))
    assert read_dataset(edition).cases[1].golds == (WRONG, RIGHT)
    for words in (["review", edition], ["publish", edition, "--out", garden.folder / "third.json"]):
        assert "gold_sql is used and query is ignored: question_id 1." in " ".join(cli(*words).err.split())


def test_a_question_is_dropped_but_not_with_its_copy(cli, garden, dataset, review):
    assert review("b", "drop").code == 0
    assert [case.question_id for case in read_dataset(published(cli, dataset)).cases] == ["a", "c"]
    twice = garden.write([*QUESTIONS, QUESTIONS[0] | {"question_id": "d"}], "twice.json")
    assert "copies of one question" in cli("review", twice, "d", "drop").err
