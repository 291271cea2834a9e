"""Renaming and removing, through the routes, on SQLite and on PostgreSQL."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

import rose
from rose.store import tables
from rose.store.locks import still_there
from rose_api.service.runs import Runs
from support.model_server import Fault
from support.scenes import PLANTS, Scene, passing, record
from support.servers import wait_until
from support.traces import files_holding, tables_holding

GOLD = "SELECT name FROM plant"
OTHER = "SELECT bed FROM plant"


def questions(word, count=2, **fields):
    return [record(None, f"{GOLD} WHERE bed <> '{word}{n}'", f"Which {word} {n}?", n, **fields) for n in range(count)]


def posted(client, path, **request):
    """With an Idempotency-Key, so that the response is stored too."""
    return client.post(path, headers={"Idempotency-Key": uuid.uuid4().hex}, **request).raise_for_status().json()


def exchanges(api, run):
    return api.ok(api.admin.get(f"/v1/runs/{run['id']}/results/0"))["exchanges"]


def ranked(api, dataset, **body):
    board = api.ok(api.curator.post("/v1/leaderboards", json={"name": "Secret plans", "dataset": dataset} | body))
    return f"/v1/leaderboards/{board['id']}"


def systems(api, dataset):
    """The run that stands for each system."""
    with api.store() as store:
        return Runs(store).by_system(dataset)


def upload(api, folder, db_id, word):
    scene = Scene(folder / uuid.uuid4().hex, f"{PLANTS} INSERT INTO plant VALUES (4, '{word}', 'east', 1);")
    return api.ok(api.curator.post("/v1/databases", files=api.file(scene.path.read_bytes(), f"{db_id}.sqlite")))


def auditing(call):
    if call.stage == "readings":
        return {"action": "write", "readings": [{"meaning": "As asked.", "sql": OTHER, "likelihood": 0.9}]}
    return {"reason": "A model objects.", "kind": "other", "fix": OTHER, "p_gold_wrong": 0.9, "p_ambiguous": 0}


def test_nothing_is_left_of_a_confidential_dataset(api, unique):
    word = f"zq{unique}"
    posted(api.curator, "/v1/datasets", data={"name": unique, "hidden": "true"}, files=api.file(questions(word, 3)))
    # One case gets its Prover's reply and never a result.
    api.model.script = lambda call: (
        Fault(400) if call.stage == "refuter" and f"{word} 2" in call.content else passing(call)
    )
    body = {"dataset": unique, "predictions": [f"{OTHER} -- {word}"] * 3}
    judged = api.finished(posted(api.submitter, "/v1/runs", json=body | {"name": "a", "judge": api.judge})["id"])
    assert judged["summary"]["unscored"] == 1
    api.ok(api.curator.put(f"/v1/runs/{judged['id']}/results/0/ruling", json={"ruling": "fail", "note": word}))
    api.model.script = auditing
    api.run(**body, name="b")
    audit = api.finished(posted(api.curator, "/v1/audits", json={"dataset": unique, "judge": api.judge})["id"])
    assert audit["usage"]["calls"] and not audit["summary"]["unscored"]
    decision = {"question_id": 0, "action": "edit", "sql": f"{GOLD} WHERE bed <> 'new {word}'"}
    posted(api.curator, f"/v1/datasets/{unique}/1/decisions", json=decision)
    posted(api.curator, f"/v1/datasets/{unique}/1/publish")
    board = ranked(api, f"{unique}@1")
    again = posted(api.curator, f"{board}/rescore", json={"dataset": f"{unique}@2"})
    wait_until(lambda: api.ok(api.admin.get(f"/v1/leaderboards/{again['id']}"))["state"] == "done")
    name = f"{unique}-renamed"
    api.ok(api.curator.post(f"/v1/datasets/{unique}/rename", json={"name": name}))
    posted(api.curator, f"/v1/datasets/{name}/2/decisions", json=decision | {"question_id": 1})

    with api.store() as store:
        expected = {"questions", "run_cases", "results", "replies", "findings", "dataset_decisions", "responses"}
        assert tables_holding(store, word) >= expected | {"rulings", "run_rulings"}
        assert "Secret plans" in api.admin.delete(f"/v1/datasets/{name}?runs=4").json()["detail"]
        assert api.ok(api.curator.delete(board))["removed"]["runs"] == 1
        assert "Only an admin" in api.curator.delete(f"/v1/datasets/{name}?runs=3").json()["detail"]
        for agreed in (0, 2):
            assert "3 runs" in api.admin.delete(f"/v1/datasets/{name}?runs={agreed}").json()["detail"]
        preview = api.ok(api.admin.get(f"/v1/datasets/{name}/removal"))
        assert preview["removed"].items() >= {"versions": 2, "runs": 3, "rulings": 1, "decisions": 2}.items()
        assert api.ok(api.admin.delete(f"/v1/datasets/{name}?runs=3")) == preview
        assert tables_holding(store, unique) == tables_holding(store, judged["id"]) == set()
    assert api.admin.get(f"/v1/runs/{judged['id']}").status_code == 404


def test_a_reply_goes_with_its_last_user(api, unique):
    case = record(OTHER, GOLD, f"Which {unique}?")
    first, second = (api.run(cases=[case], judge=api.judge) for _ in range(2))
    measuring = api.ok(api.admin.post("/v1/validations", json={"cases": [case | {"label": 1}], "judge": api.judge}))
    api.finished(measuring["id"])
    calls, shown = len(api.model.calls), exchanges(api, second)
    assert len(shown) == 2

    removal = api.ok(api.submitter.delete(f"/v1/runs/{first['id']}"))
    assert (removal["removed"], removal["shared"]) == ({"runs": 1, "cases": 1}, 3)
    assert exchanges(api, second) == shown
    api.ok(api.submitter.delete(f"/v1/runs/{second['id']}"))
    assert exchanges(api, measuring) == shown and len(api.model.calls) == calls

    removal = api.ok(api.admin.delete(f"/v1/runs/{measuring['id']}"))
    assert removal["removed"] == {"runs": 1, "cases": 1, "results": 1, "replies": 2}
    with api.store() as store:
        assert tables_holding(store, unique) == set()


@pytest.mark.parametrize("command_line_first", [True, False])
def test_the_command_lines_cache_is_kept(embedded, unique, monkeypatch, command_line_first):
    api, case = embedded, record(OTHER, GOLD, f"Which {unique}?")
    monkeypatch.setenv("ROSE_STORE_URL", api.deployment.store_url)

    def calls_of_command_line():
        return rose.score([case], api.scene.databases, judge=api.judge).usage.calls

    assert not command_line_first or calls_of_command_line() == 2
    run = api.run(cases=[case], judge=api.judge)
    assert command_line_first or calls_of_command_line() == 0
    assert api.ok(api.submitter.delete(f"/v1/runs/{run['id']}"))["shared"] == 3
    assert calls_of_command_line() == 0


def test_a_reply_that_arrives_after_its_run_is_removed_is_not_kept(api, unique):
    asked, go_on = threading.Event(), threading.Event()

    def slow(call):
        asked.set()
        go_on.wait(60)
        return passing(call)

    api.model.script = slow
    client = api.new_client("submitter")
    run_id = api.start(client, cases=[record(GOLD, GOLD, f"Which {unique}?")], judge=api.judge)
    try:
        assert asked.wait(60)
        assert "Cancel it first" in client.delete(f"/v1/runs/{run_id}").json()["detail"]
        api.ok(client.post(f"/v1/runs/{run_id}/cancel"))
        api.ok(client.delete(f"/v1/runs/{run_id}"))
    finally:
        go_on.set()
    wait_until(lambda: api.ok(client.get("/v1/me"))["spent_usd"])
    api.run(cases=[record(GOLD, GOLD, uuid.uuid4().hex)], judge=api.judge)  # the worker has got past the late reply
    with api.store() as store:
        assert tables_holding(store, unique) == tables_holding(store, run_id) == set()
    assert not [line for line in api.deployment.logs().splitlines() if run_id in line and '"error"' in line.lower()]


def test_a_removal_waits_for_a_run_that_is_being_written(distributed, unique):
    api = distributed
    api.publish(unique, questions(unique))
    other = api.run(cases=[record(GOLD, GOLD, unique)])
    waiting = sa.text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    with api.store() as store, ThreadPoolExecutor() as threads:
        with store.writing() as connection:
            assert still_there(connection, tables.datasets, name=unique)
            removing = threads.submit(api.admin.delete, f"/v1/datasets/{unique}")
            wait_until(lambda: connection.scalar(waiting))
            connection.execute(tables.runs.update().where(tables.runs.c.id == other["id"]).values(dataset=unique))
        assert "1 run" in removing.result().json()["detail"]


def test_runs_sent_during_a_removal_are_kept_with_their_dataset_or_refused(api, unique):
    api.publish(unique, questions(unique))
    body = {"dataset": unique, "predictions": [GOLD, GOLD]}
    with ThreadPoolExecutor(5) as threads:
        sending = [threads.submit(api.submitter.post, "/v1/runs", json=body) for _ in range(4)]
        removed = threads.submit(api.admin.delete, f"/v1/datasets/{unique}").result()
    statuses = {each.result().status_code for each in sending}
    assert (removed.status_code == 200 and statuses <= {404, 409}) or (removed.status_code, statuses) == (409, {202})


def test_a_run_in_use_is_kept_and_a_submitter_is_not_told_by_what(api, unique):
    api.publish(unique, questions(unique))
    run = f"/v1/runs/{api.run(dataset=unique, name='ours', predictions=[GOLD, GOLD])['id']}"
    board = ranked(api, unique)
    for response in (api.submitter.delete(run), api.submitter.get(f"{run}/removal")):
        assert "curators are using" in response.text
        assert not any(text in response.text for text in ("Secret", "leaderboard", board.rpartition("/")[2]))
    assert "'Secret plans'" in api.admin.delete(run).json()["detail"]
    assert api.new_client("submitter").delete(run).status_code == 404
    assert api.curator.delete(run).status_code == 403

    api.ok(api.submitter.post(f"{run}/rename", json={"name": " renamed "}))
    api.ok(api.curator.post(f"{board}/rename", json={"name": "Open plans"}))
    assert api.ok(api.admin.get(run))["name"] == "renamed"
    shown = api.ok(api.admin.get(board))
    assert (shown["name"], [entry["name"] for entry in shown["entries"]]) == ("Open plans", ["ours"])

    api.ok(api.admin.patch(board, json={"public": True}))
    assert api.curator.delete(board).status_code == 403
    assert api.curator.post(f"{board}/rename", json={"name": "Ours"}).status_code == 403
    assert api.ok(api.admin.delete(board))["removed"] == {"editions": 1}
    assert api.admin.get(board).status_code == 404
    api.ok(api.submitter.delete(run))


def test_a_submitter_cannot_remove_its_tries_on_a_hidden_dataset(embedded, unique):
    api = embedded
    api.publish(unique, questions(unique), hidden="true")
    run = f"/v1/runs/{api.run(dataset=unique, predictions=[OTHER, GOLD], judge=api.judge)['id']}"
    preview = api.ok(api.submitter.get(f"{run}/removal"))
    assert (preview["removed"], preview["shared"]) == ({}, 0)  # the count of replies would tell of the golds
    assert api.submitter.delete(run).status_code == 403
    api.ok(api.admin.delete(run))


def test_renaming_or_removing_a_run_hands_no_name_to_a_rival(api, unique):
    api.publish(unique, questions(unique))
    rival, body = api.new_client("submitter"), {"dataset": unique, "predictions": [GOLD, GOLD]}
    early = api.run(rival, **body, name="early")
    first = api.run(**body, name="alpha")
    api.ok(rival.post(f"/v1/runs/{early['id']}/rename", json={"name": "alpha"}))
    theirs = f"alpha (key {early['key_id'][:6]})"
    assert systems(api, unique) == {"alpha": first["id"], theirs: early["id"]}

    first, theirs_too, second = (api.run(client, **body, name="beta") for client in (None, rival, None))
    api.ok(api.submitter.delete(f"/v1/runs/{first['id']}"))
    assert systems(api, unique)["beta"] == second["id"]
    assert systems(api, unique)[theirs.replace("alpha", "beta")] == theirs_too["id"]


def test_a_renamed_dataset_keeps_all_that_it_had(api, unique):
    new = f"new-{unique}"
    api.publish(unique, questions(unique), hidden="true")
    api.publish(f"taken-{unique}", questions("other"))
    run = api.run(dataset=unique, name="ours", predictions=[GOLD, OTHER])
    audit = api.finished(api.ok(api.curator.post("/v1/audits", json={"dataset": unique}))["id"])
    board = ranked(api, unique)
    before = api.ok(api.admin.get(f"/v1/datasets/{unique}/1/findings")), api.ok(api.admin.get(board))["entries"]
    for name in (f"taken-{unique}", "two words", ""):
        assert api.refused(api.curator.post(f"/v1/datasets/{unique}/rename", json={"name": name})) == {"name"}

    api.ok(api.curator.post(f"/v1/datasets/{unique}/rename", json={"name": new}))
    assert (api.ok(api.admin.get(f"/v1/datasets/{new}/1/findings")), api.ok(api.admin.get(board))["entries"]) == before
    assert api.ok(api.admin.get(f"/v1/runs/{run['id']}")) == run | {"dataset": new}
    assert api.ok(api.admin.get(f"/v1/runs/{audit['id']}"))["name"] == f"Audit of {new}@1"
    assert api.submitter.get(f"/v1/runs/{run['id']}/results").status_code == 403
    for response in (
        api.admin.get(f"/v1/datasets/{unique}/1/cases"),
        api.submitter.post("/v1/runs", json={"dataset": unique, "predictions": [GOLD, GOLD]}),
    ):
        assert response.status_code == 404 and f"renamed to {new}" in response.text


def test_a_database_is_renamed_and_removed_once_nothing_uses_it(api, unique, tmp_path):
    word, new = f"zq{unique}", f"new-{unique}"
    upload(api, tmp_path, unique, f"old{word}")
    upload(api, tmp_path, unique, word)
    for name in ("garden", "two words"):
        assert api.refused(api.admin.post(f"/v1/databases/{unique}/rename", json={"name": name})) == {"name"}
    api.publish(unique, questions("x", db_id=new))
    api.ok(api.admin.post(f"/v1/databases/{unique}/rename", json={"name": new}))
    assert unique not in [each["db_id"] for each in api.ok(api.admin.get("/v1/databases"))["items"]]
    run = api.run(dataset=unique, name="ours", predictions=[GOLD, OTHER], judge=api.judge)
    assert run["summary"]["scored"] == 2
    posted(api.submitter, f"/v1/score?judge={api.judge}", json=record(GOLD, OTHER, db_id=new))

    path = f"/v1/databases/{new}"
    for response in (api.admin.delete(path), api.admin.post(f"{path}/rename", json={"name": "other"})):
        assert f"1 dataset ('{unique}') and by 1 run ('ours')" in response.json()["detail"]
    api.ok(api.admin.delete(f"/v1/datasets/{unique}?runs=1"))

    def copies():
        homes = api.deployment.folder.glob("*/databases")
        return [path for home in homes for path in files_holding(home, word)]

    with api.store() as store:
        assert tables_holding(store, word) == {"blobs", "results", "replies", "responses"} and copies()
        assert api.ok(api.admin.delete(path))["removed"] == {"uploads": 2, "results": 1, "replies": 2}
        assert tables_holding(store, word) == set()
    wait_until(lambda: not copies())  # a worker elsewhere deletes its own
    assert api.admin.delete(path).status_code == 404


def test_a_file_that_two_databases_share_is_kept(embedded, unique, tmp_path):
    api = embedded
    for name in ("a", "b"):
        upload(api, tmp_path, f"{name}{unique}", unique)
    api.ok(api.admin.delete(f"/v1/databases/a{unique}"))
    assert api.ok(api.submitter.post("/v1/score", json=record(GOLD, GOLD, db_id=f"b{unique}")))["score"] == 1


def test_the_folders_database_cannot_be_removed_here(embedded):
    admin = embedded.admin
    for response in (
        admin.delete("/v1/databases/garden"),
        admin.post("/v1/databases/garden/rename", json={"name": "x"}),
    ):
        assert response.status_code == 409 and "in the service's folder" in response.text
