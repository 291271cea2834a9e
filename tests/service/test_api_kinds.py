"""The service runs what the library runs: only scoring has a score, and every route warns alike."""

from support.model_server import Fault
from support.scenes import record
from support.servers import wait_until

NAMES = "SELECT name FROM plant"


def test_an_audit_and_a_validation_have_no_score(api, unique):
    cases = [record(NAMES, NAMES, f"Names? ({unique})", 1), record(NAMES, "SELECT nothing", f"More? ({unique})", 2)]
    api.publish(unique, cases)
    score = api.run(dataset=unique, predictions=[NAMES, NAMES])
    audit = api.finished(api.ok(api.curator.post("/v1/audits", json={"dataset": unique}))["id"])
    labelled = {"cases": [cases[0] | {"label": 1}], "name": unique}
    validation = api.finished(api.ok(api.admin.post("/v1/validations", json=labelled))["id"])

    described = [(run["kind"], run["summary"]["rose"], run["summary"]["ex"]) for run in (score, audit, validation)]
    assert described == [("score", 100, 100), ("audit", None, None), ("validation", None, None)]
    assert (audit["signature"], audit["summary"]["scored"], audit["summary"]["tags"]) == (None, 2, {"GoldX": 1})
    assert [result["score"] for result in api.results(audit["id"])] == [None, None]
    assert api.results(audit["id"], scored=False) == []
    assert api.ok(api.curator.post(f"/v1/runs/{audit['id']}/retry"))["state"] == "done"
    for run in (audit, validation):
        api.refused(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique, "runs": [run["id"]]}))


def test_every_way_in_warns_of_a_misnamed_gold(api, unique):
    case = {"db_id": "garden", "question": f"Names? ({unique})", "gold": NAMES, "predicted_sql": NAMES}
    replies = [
        api.ok(api.submitter.post("/v1/score", json=case)),
        api.ok(api.submitter.post("/v1/candidates", json=case | {"candidates": [NAMES]})),
        api.run(cases=[case]),
        api.scene.score([case]).to_dict(),
    ]
    said = [[warning.partition(": ")[2] for warning in reply["warnings"]] for reply in replies]
    advice = "If 'gold' holds it, name that field gold_sql, or add --field gold_sql=gold."
    assert said == [[f"no record has a gold. {advice}"]] * 4


def test_a_run_that_its_provider_stops_says_so_until_it_is_retried(api, unique):
    case, passing = record(NAMES, NAMES, f"Names? ({unique})"), api.model.script
    api.model.script = lambda call: Fault(401)
    at_once = api.ok(api.submitter.post("/v1/score", json=case, params={"judge": api.judge}))
    run = api.run(cases=[case], judge=api.judge)
    assert run["warnings"] == at_once["warnings"]
    assert "stopped early: the API key was rejected" in run["warnings"][0]
    api.model.script = passing
    api.ok(api.submitter.post(f"/v1/runs/{run['id']}/retry"))
    assert wait_until(lambda: (again := api.finished(run["id"]))["summary"]["scored"] and again)["warnings"] == []


def test_a_board_ranks_a_system_that_reads_the_clock_beside_one_that_does_not(api, unique):
    api.publish(unique, [record(None, "SELECT 1", f"One? ({unique})")])
    for name, sql in (("still", "SELECT 1"), ("ticking", "SELECT date('now') > '2000'")):
        api.run(dataset=unique, predictions=[sql], name=name)
    board = api.ok(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))
    assert ([entry["rank"] for entry in board["entries"]], "|now:" in board["signature"]) == ([1, 1], True)
