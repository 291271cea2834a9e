from concurrent.futures import ThreadPoolExecutor

import pytest

from rose.digests import digest
from rose.store.store import utc_now
from rose.store.tables import responses


@pytest.fixture
def once(unique):
    return {"Idempotency-Key": unique}


def test_a_repeat_gets_the_first_response(api, cases, once):
    client = api.new_client("submitter")
    first = client.post("/v1/runs", json={"cases": cases}, headers=once)
    api.finished(first.json()["id"])
    again = client.post("/v1/runs", json={"cases": cases}, headers=once)
    assert (again.status_code, again.json(), again.headers["Idempotent-Replayed"]) == (202, first.json(), "true")
    assert client.get("/v1/runs").json()["total"] == 1
    assert api.refused(client.post("/v1/runs", json={"cases": cases[:1]}, headers=once)) == {"Idempotency-Key"}
    assert api.ok(api.submitter.post("/v1/runs", json={"cases": cases}, headers=once))["id"] != first.json()["id"]


def test_a_repeated_upload_is_known_despite_its_new_boundary(api, cases, once):
    first, again, other = (
        api.submitter.post("/v1/runs/upload", files=api.file(given), headers=once)
        for given in (cases, cases, cases[:1])
    )
    assert first.request.headers["content-type"] != again.request.headers["content-type"]
    assert api.ok(first) == api.ok(again)
    assert api.refused(other) == {"Idempotency-Key"}


def test_a_reply_that_is_a_bare_number_is_replayed(api, once):
    label = {"data_source": "garden", "ground_truth": {"target": "SELECT name FROM plant"}}
    sample = {"prompt": "Which plants?", "response": "<answer>SELECT name FROM plant</answer>", "label": label}
    first, again = (api.submitter.post("/v1/rewards/slime", json=sample, headers=once) for _ in "12")
    assert api.ok(first) == api.ok(again) and "Idempotent-Replayed" in again.headers


def test_a_refusal_leaves_the_key_free(api, cases, once):
    api.refused(api.submitter.post("/v1/runs", json={"cases": []}, headers=once))
    api.ok(api.submitter.post("/v1/runs", json={"cases": cases}, headers=once))


@pytest.mark.parametrize("path", ["/v1/runs", "/v1/keys"])
def test_twins_in_flight_act_once(api, cases, unique, once, path):
    body = {"name": unique} | ({"cases": cases} if path == "/v1/runs" else {})
    with ThreadPoolExecutor(8) as pool:
        twins = list(pool.map(lambda _: api.admin.post(path, json=body, headers=once), range(8)))
    assert len({api.ok(twin)["id"] for twin in twins}) == 1
    assert sum("Idempotent-Replayed" not in twin.headers for twin in twins) == 1
    assert [item["name"] for item in api.admin.get(path).json()["items"]].count(unique) == 1
    assert sum(bool(twin.json().get("secret")) for twin in twins) == (path == "/v1/keys")


def test_the_claim_of_a_dead_server_lapses(api, cases, unique, once):
    claim = {"key": digest("first", unique), "request": "", "status": 0, "body": b"", "expires": utc_now()}
    with api.store() as store, store.writing() as connection:
        connection.execute(responses.insert().values(claim))
    first, again = (api.admin.post("/v1/runs", json={"cases": cases}, headers=once) for _ in "12")
    assert api.ok(first) == api.ok(again) and "Idempotent-Replayed" in again.headers


def test_an_old_response_is_forgotten(api, unique, once):
    api.ok(api.admin.post("/v1/keys", json={"name": unique}, headers=once))
    this = responses.c.key == digest("first", unique)
    with api.store() as store:
        with store.writing() as connection:
            assert (connection.execute(responses.select().where(this)).one().expires - utc_now()).days == 6
            connection.execute(responses.update().where(this).values(expires=utc_now()))
        api.ok(api.admin.post("/v1/keys", json={"name": unique}, headers={"Idempotency-Key": f"{unique}-2"}))
        with store.reading() as connection:
            assert connection.execute(responses.select().where(this)).all() == []
