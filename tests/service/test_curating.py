"""The curator's and the leaderboard maintainer's loops, through the routes."""

import duckdb

from support.deployment import Deployment
from support.scenes import record
from support.servers import wait_until

WRONG = "SELECT count(CASE WHEN bed = 'north' THEN 1 ELSE 0 END) FROM plant"
SYSTEMS = {"careful": "SELECT count(*) FROM plant WHERE bed = 'north'", "copycat": WRONG}


def published(api, name, **form):
    questions = [
        record(None, WRONG, f"How many plants are in the north bed? ({name})", 7),
        record(None, "SELECT 1", f"One? ({name})", 8),
    ]
    api.publish(name, questions, **form)
    return {
        system: api.run(dataset=name, predictions=[sql, "SELECT 1"], name=system)["id"]
        for system, sql in SYSTEMS.items()
    }


def settled(api, board):
    return wait_until(
        lambda: (seen := api.ok(api.curator.get(f"/v1/leaderboards/{board['id']}")))["state"] == "done" and seen
    )


def test_audit_decide_publish_export_and_rescore(api, unique):
    published(api, unique)
    curator, version = api.curator, f"/v1/datasets/{unique}/1"
    old = api.ok(curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))
    assert [entry["ex"] for entry in old["entries"]] == [50, 100]

    audit = api.finished(api.ok(curator.post("/v1/audits", json={"dataset": unique}))["id"])
    report = api.ok(curator.get(f"/v1/audits/{audit['id']}"))
    assert (report["submissions"], [each["tags"] for each in report["results"]]) == (list(SYSTEMS), [["GoldX"], []])
    assert WRONG in curator.get(f"/v1/audits/{audit['id']}", params={"format": "markdown"}).text
    api.refused(curator.post(f"{version}/publish"), 409)
    assert api.refused(
        curator.post(f"{version}/decisions", json={"question_id": 7, "action": "edit", "sql": "SELECT no"})
    ) == {"sql"}
    api.ok(curator.post(f"{version}/decisions", json={"question_id": 7, "action": "accept"}))
    assert api.ok(curator.get(f"{version}/findings"))["items"][0]["decisions"][0]["author"] == "curator"
    assert api.ok(curator.post(f"{version}/publish"))["version"] == 2
    api.refused(curator.post(f"{version}/publish"), 409)
    assert api.ok(curator.get(f"/v1/datasets/{unique}/2/export"))[0]["SQL"] == report["results"][0]["fix"]

    new = settled(api, api.ok(curator.post(f"/v1/leaderboards/{old['id']}/rescore", json={"dataset": unique})))
    assert {move["name"]: (move["rank"], move["lost"]) for move in new["moves"]} == {
        "careful": (1, []),
        "copycat": (2, [7]),
    }
    assert api.ok(curator.get(f"/v1/leaderboards/{old['id']}")) == old


def test_a_rescore_under_a_model_is_estimated_first(api, unique):
    published(api, unique)
    path = (
        "/v1/leaderboards/"
        + api.ok(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))["id"]
    )
    estimate = api.ok(api.curator.post(f"{path}/estimate", json={"judge": api.judge}))
    assert not [call for call in api.model.calls if unique in call.content]
    new = settled(api, api.ok(api.curator.post(f"{path}/rescore", json={"judge": api.judge})))
    assert len([call for call in api.model.calls if unique in call.content]) == estimate["most_calls"] == 4
    mixed = {
        "name": unique,
        "dataset": unique,
        "runs": [new["runs"]["careful"], api.ok(api.curator.get(path))["runs"]["copycat"]],
    }
    alike = settled(api, api.ok(api.curator.post("/v1/leaderboards", json=mixed | {"judge": api.judge})))
    assert (alike["entries"], alike["signature"]) == (new["entries"], new["signature"])


def test_a_submitter_sees_only_a_public_boards_aggregates(api, unique):
    published(api, unique, hidden="true")
    verdicts = {"theirs": [{"question_id": 7, "score": 1, "judgement": "SECRET"}]}
    board = api.ok(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique, "verdicts": verdicts}))
    path = f"/v1/leaderboards/{board['id']}"
    api.refused(api.submitter.get(path), 404)
    api.ok(api.admin.patch(path, json={"public": True}))
    shown = api.submitter.get(path)
    assert [(entry["rank"], entry["rose"], entry["scored"]) for entry in shown.json()["entries"]] == [(None, 100, 1)]
    assert not any(text in shown.text for text in ("SECRET", "scores", "question_ids"))


def test_an_admin_connects_a_database_by_its_variable(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("CREATE TABLE sale AS SELECT 2 AS price")
    with Deployment(tmp_path, ROSE_DB_SHOP=f"duckdb:///{tmp_path}/shop.duckdb") as service:
        assert (
            service.admin.post("/v1/connections", json={"db_id": "shop", "url_variable": "ROSE_DB_NONE"}).status_code
            == 422
        )
        assert service.admin.post("/v1/connections", json={"db_id": "shop", "url_variable": "ROSE_DB_SHOP"}).is_success
        case = record("FROM sale", "SELECT price FROM sale", db_id="shop")
        run = service.finished(service.admin.post("/v1/runs", json={"cases": [case], "also": ["soft-f1"]}).json()["id"])
        assert (run["summary"]["ex"], run["summary"]["metrics"], "duckdb" in run["signature"]) == (
            100,
            {"soft-f1": 100},
            True,
        )
        assert str(tmp_path) not in service.admin.get("/v1/databases").text


def test_a_submitter_cannot_replace_a_rivals_entry(api, unique):
    published(api, unique)
    rival = api.new_client("submitter")
    upload = api.file(["SELECT 0", "SELECT 0"], "careful.json")
    run = api.finished(api.ok(rival.post("/v1/runs/upload", data={"dataset": unique}, files=upload))["id"])
    board = api.ok(api.curator.post("/v1/leaderboards", json={"name": unique, "dataset": unique}))
    scores = {entry["name"]: entry["rose"] for entry in board["entries"]}
    assert run["name"] == "careful"
    assert (scores["careful"], scores[f"careful (key {api.ok(rival.get('/v1/me'))['id'][:6]})"]) == (100, 0)


def test_a_new_version_keeps_other_fields_and_closes_the_old_to_decisions(api, unique):
    api.publish(unique, [record(None, WRONG, f"{unique}?", 7, source="ours", weight=float("nan"))])
    decision = {"question_id": 7, "action": "edit", "sql": SYSTEMS["careful"]}
    made = api.ok(api.curator.post(f"/v1/datasets/{unique}/1/decisions", json=decision))
    assert made["result"]["rows"] == [[2]]
    api.ok(api.curator.post(f"/v1/datasets/{unique}/1/publish"))
    (exported,) = api.ok(api.curator.get(f"/v1/datasets/{unique}/2/export"))
    assert (exported["SQL"], exported["source"], exported["weight"]) == (SYSTEMS["careful"], "ours", None)
    api.refused(api.curator.post(f"/v1/datasets/{unique}/1/decisions", json=decision), 409)
