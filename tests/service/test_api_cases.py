"""Finding, explaining and downloading a run's cases, and what a run says of its own failure."""

import csv
import io
import json

import pytest

from rose.store.tables import run_cases
from support.model_server import Fault
from support.scenes import PLANTS, Scene, counting, passing, record

GOLD = "SELECT name, height FROM plant"


@pytest.fixture
def local(embedded):
    """For what does not depend on the kind of store."""
    yield embedded
    embedded.model.script = passing


def rows(api, run, position=0, **asked):
    return api.ok(api.submitter.get(f"/v1/runs/{run['id']}/results/{position}/rows", params=asked))


def marks(table):
    return [row["mark"] for row in table["rows"]]


def test_each_view_holds_what_its_count_says(api, cases, unique):
    question = f"Sort the plants of the 5 Gärten by height, the tallest first. ({unique})"
    backwards = record(f"{GOLD} ORDER BY height", f"{GOLD} ORDER BY height DESC", question, "g-7")
    run = api.run(cases=[*cases, backwards, record(f"{GOLD} WHERE height > 5", GOLD, f"Which? ({unique})", 5)])["id"]
    counts = api.ok(api.submitter.get(f"/v1/runs/{run}/counts"))
    found = {view: [each["question_id"] for each in api.results(run, view=view)] for view in counts}
    assert {view: len(ids) for view, ids in found.items()} == counts
    assert (found["only-rose"], found["only-ex"], found["differ"]) == ([1], ["g-7"], [1, "g-7"])
    assert (found["invalid-sql"], found["wrong-filter"], found["unscored"]) == ([2], [5], [3])
    for words, ids in {"g-7": ["g-7"], " GÄRT  plants ": ["g-7"], "5": ["g-7", 5], "%": [], "\\_": []}.items():
        assert [each["question_id"] for each in api.results(run, words=words)] == ids
    assert api.ok(api.submitter.get(f"/v1/runs/{run}/counts", params={"words": "5"}))["failed"] == 2
    assert api.refused(api.submitter.get(f"/v1/runs/{run}/results", params={"view": "other-view"})) == {"view"}


def test_whole_results_are_paged_under_the_runs_own_clock(local):
    gold = counting(300, "i, i * 7, date('now')")
    run = local.run(cases=[record(counting(300, "date('now'), iif(i = 250, 1, i * 7), i"), gold)], now="2020-02-03")
    last = rows(local, run, offset=298)
    assert [row["cells"] for row in last["gold"]["rows"]] == [[299, 2093, "2020-02-03"], [300, 2100, "2020-02-03"]]
    assert (marks(last["prediction"]), last["same"], last["notes"]) == (["same", "same"], False, [])
    (ours,), (theirs,) = (rows(local, run, differing=True)[side]["rows"] for side in ("prediction", "gold"))
    assert (ours["index"], ours["changed"], theirs["changed"]) == (249, {"1": 1750}, {"1": 1})


def test_rows_with_several_golds_with_none_and_with_one_that_fails(local):
    golds = ["SELECT nothing", f"{GOLD} WHERE id = 1", GOLD]
    given = [(GOLD, golds), (GOLD, None), (GOLD, golds[0]), (golds[0], GOLD), ("SELECT 8", GOLD)]
    run = local.run(cases=[record(sql, gold, question_id=n) for n, (sql, gold) in enumerate(given)])
    with local.store() as store, store.writing() as connection:  # as if the query had no steady result
        last = run_cases.update().where(run_cases.c.run_id == run["id"], run_cases.c.position == 4)
        connection.execute(last.values(case=record("SELECT 9", GOLD)))
    nearest, alone, no_gold, broken, unsteady = (rows(local, run, position) for position in range(5))
    assert (nearest["gold_number"], nearest["gold_count"], nearest["same"]) == (3, 3, True)
    assert marks(rows(local, run, gold=2)["prediction"]) == ["same", "only", "only"]
    assert rows(local, run, gold=1)["gold"]["failure"] == no_gold["gold"]["failure"] == broken["prediction"]["failure"]
    assert marks(alone["prediction"]) == marks(no_gold["prediction"]) == marks(broken["gold"]) == [None] * 3
    assert alone["gold"] is None and "other rows than those that were judged" in unsteady["notes"][0]
    local.refused(local.submitter.get(f"/v1/runs/{run['id']}/results/0/rows?gold=4"), 404)


def test_recorded_results_are_marked_with_nothing_run(local):
    ours, theirs = ({"columns": ["n"], "rows": [[n] for n in range(end)]} for end in (9, 8))
    case = record("SELECT n FROM far", "SELECT n FROM far WHERE n < 8", predicted_result=ours, gold_result=theirs)
    shown = rows(local, local.run(cases=[case | {"db_id": "far"}], no_execute=True), differing=True)
    assert [row["cells"] for row in shown["prediction"]["rows"]] == [[8]] and shown["gold"]["rows"] == []


def test_rows_are_refused_once_the_database_has_changed_or_gone(local, unique, tmp_path):
    scene = Scene(tmp_path, PLANTS)
    scene.path = scene.path.rename(local.scene.databases / f"{unique}.sqlite")
    run = local.run(cases=[record(GOLD, GOLD, db_id=unique)])
    assert rows(local, run)["same"]
    for change, said in (
        (lambda: scene.execute("DELETE FROM plant"), "has changed"),
        (scene.path.unlink, "cannot be op"),
    ):
        change()
        refusal = local.submitter.get(f"/v1/runs/{run['id']}/results/0/rows")
        assert refusal.status_code == 409 and f"{unique} {said}" in refusal.json()["detail"]


def test_a_download_is_the_report_of_rose_score(local, cases, cli, tmp_path):
    cases = [
        *cases[:3],
        record("SELECT name FROM plant WHERE 0", None, "=1+1", "log"),
        record("SELECT nothing", None, "?", 9),
    ]
    run = local.run(cases=cases, name='our "best"', now="2026-01-15")
    response = local.submitter.get(f"/v1/runs/{run['id']}/report")
    assert response.headers["content-disposition"] == f'attachment; filename="our-best--{run["id"][:8]}.json"'
    printed = cli("score", *local.scene.arguments(cases), "--now", "2026-01-15", "--json")
    assert response.json() == printed.json and printed.json["review"] == [9, "log"]
    (tmp_path / "served.json").write_text(response.text)
    (tmp_path / "printed.json").write_text(printed.out)
    assert (
        cli("compare", tmp_path / "served.json", "--baseline", tmp_path / "printed.json", "--json").json["broken"] == []
    )
    table = list(csv.DictReader(io.StringIO(local.submitter.get(f"/v1/runs/{run['id']}/report?format=csv").text)))
    assert [row["score"] for row in table] == ["1", "1", "0", "", "0"] and table[3]["question"] == "'=1+1"


def test_a_long_download_has_every_case_once(local):
    run = local.run(cases=[record(GOLD, GOLD, question_id=n) for n in range(501)])
    report = local.ok(local.submitter.get(f"/v1/runs/{run['id']}/report"))
    assert [result["question_id"] for result in report["results"]] == list(range(501))


def test_runs_are_listed_by_dataset_and_system_with_their_key(api, unique):
    api.publish(unique, [record(None, GOLD)])
    alpha, beta = (api.run(dataset=unique, name=name, predictions=[GOLD])["id"] for name in ("Alpha 50%", "beta 500"))
    for asked, expected in (({}, [beta, alpha]), ({"system": "alpha"}, [alpha]), ({"system": "50%"}, [alpha])):
        listed = api.ok(api.curator.get("/v1/runs", params={"dataset": unique} | asked))["items"]
        assert [(run["id"], run["key_name"]) for run in listed] == [(each, "submitter") for each in expected]


def test_an_incomplete_run_names_its_cause(api, cases, unique):
    assert api.run(cases=[record(GOLD, "SELECT nothing")])["trouble"] is None  # a retry cannot mend a gold
    missing = api.run(cases=cases)["trouble"]
    assert (missing["cause"], missing["unfinished"], missing["cases"]) == ("A database is missing", 1, 4)
    assert missing["details"] == [f"The service has no database {unique}."]
    capped = api.run(api.new_client("submitter", name="thrifty", cap_usd=0), cases=cases[:3], judge=api.judge)
    assert capped["trouble"]["cause"] == "The spending cap was reached"
    assert "“thrifty” has a spending cap of $0" in capped["trouble"]["details"][0]


def test_a_hidden_datasets_submitter_learns_the_cause_but_no_detail(local, unique):
    local.publish(unique, [record(None, GOLD, f"Which? ({unique})")], hidden=True)
    local.model.script = lambda call: Fault(400, {"error": {"message": "it quotes the gold"}})
    run = local.run(dataset=unique, predictions=[GOLD], judge=local.judge)
    assert "it quotes the gold" in run["trouble"]["details"][0]
    own = local.ok(local.submitter.get(f"/v1/runs/{run['id']}"))["trouble"]
    assert own == run["trouble"] | {"details": []}


def test_the_flaws_of_a_file_do_not_depend_on_the_hidden_golds(api, unique):
    given = ["", "-- nothing", "I cannot say.", "SELECT name FROM (", "SELECT nothing FROM plant", "SELECT 1", GOLD]
    sent = [
        {"question_id": f"id-{n}", "predicted_sql": sql, "response": "No." * (n == 4)} for n, sql in enumerate(given)
    ]
    told = []
    for kind, fields in enumerate([{"gold_sql": GOLD}, {"gold_sql": "SELECT nothing"}, {"answerable": False}]):
        questions = [record(None, None, f"Which {n}?", f"id-{n}") | fields for n in range(9)]
        api.publish(f"{unique}-{kind}", questions, hidden=True)
        run = api.run(dataset=f"{unique}-{kind}", predictions=sent)
        told.append(api.ok(api.submitter.get(f"/v1/runs/{run['id']}"))["flaws"])
    assert told[0] == told[1] == told[2]
    assert [(each["flaw"], each["count"], each["question_ids"]) for each in told[0]] == [
        ("missing", 2, []),
        ("empty", 2, ["id-0", "id-1"]),
        ("unparsable", 2, ["id-2", "id-3"]),
        ("failing", 1, ["id-4"]),
    ]
    by_position = api.run(dataset=f"{unique}-0", predictions=[*given, None, None])["id"]
    paths = (f"/v1/runs/{by_position}{end}" for end in ("", "/report", "/report?format=csv"))
    run, report, table = (api.submitter.get(path).text for path in paths)
    assert "id-" not in run + report + table and json.loads(run)["flaws"][-1]["positions"] == [4]
    assert "results" not in json.loads(report) and json.loads(report)["summary"]["passed"] == 1
    assert [row["passed"] for row in csv.DictReader(io.StringIO(table))] == ["1"]
    for end in ("counts", "results?words=which", "results/0/rows"):
        api.refused(api.submitter.get(f"/v1/runs/{by_position}/{end}"), 403)


def test_a_refused_file_is_told_only_its_own_faults_on_a_hidden_dataset(local, unique):
    local.publish(unique, [record(None, GOLD, question_id=name) for name in ("veiled-1", "veiled-2")], hidden=True)

    def refusal(predictions):
        return local.submitter.post("/v1/runs", json={"dataset": unique, "predictions": predictions}).json()["detail"]

    assert "the number of predictions is 1, but of questions 2" in refusal([GOLD])
    assert "no record has a prediction" in refusal([{"question_id": "a", "my_query": GOLD}])
    for misfit in ([{"question_id": "a", "predicted_sql": GOLD}], [{"db_id": "other", "predicted_sql": GOLD}] * 2):
        said = refusal(misfit)
        assert "record 1" in said and "does not fit" in said and "veiled" not in said and "garden" not in said
