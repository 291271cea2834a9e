import json
import re

import pytest

from rose.store.tables import metadata
from support.deployment import Deployment
from support.model_server import Fault, ModelServer
from support.scenes import record
from support.servers import wait_until

ROLES = (None, "submitter", "curator", "admin")
# The least role that each route needs.
ROUTES = {
    "GET /healthz": None,
    "GET /readyz": None,
    "GET /metrics": "curator",
    "GET /openapi.json": "submitter",
    "POST /v1/score": "submitter",
    "POST /v1/runs": "submitter",
    "POST /v1/runs/upload": "submitter",
    "GET /v1/runs": "submitter",
    "GET /v1/runs/{id}": "submitter",
    "GET /v1/runs/{id}/events": "submitter",
    "POST /v1/runs/{id}/cancel": "submitter",
    "POST /v1/runs/{id}/retry": "submitter",
    "GET /v1/runs/{id}/results": "submitter",
    "GET /v1/runs/{id}/results/{position}": "submitter",
    "GET /v1/runs/{id}/results/{position}/rows": "submitter",
    "GET /v1/runs/{id}/counts": "submitter",
    "GET /v1/runs/{id}/report": "submitter",
    "GET /v1/runs/{id}/comparison": "submitter",
    "GET /v1/runs/{id}/history": "submitter",
    "POST /v1/runs/{id}/rename": "submitter",
    "GET /v1/runs/{id}/removal": "submitter",
    "DELETE /v1/runs/{id}": "submitter",
    "PUT /v1/runs/{id}/results/{position}/ruling": "curator",
    "DELETE /v1/runs/{id}/results/{position}/ruling": "curator",
    "GET /v1/rulings": "curator",
    "POST /v1/rulings": "curator",
    "GET /v1/databases": "submitter",
    "POST /v1/databases": "curator",
    "POST /v1/databases/{db_id}/rename": "admin",
    "GET /v1/databases/{db_id}/removal": "admin",
    "DELETE /v1/databases/{db_id}": "admin",
    "GET /v1/datasets": "submitter",
    "POST /v1/datasets": "curator",
    "PATCH /v1/datasets/{name}": "curator",
    "GET /v1/datasets/{name}/{version}/cases": "submitter",
    "POST /v1/candidates": "submitter",
    "POST /v1/rewards": "submitter",
    "POST /v1/rewards/slime": "submitter",
    "POST /v1/connections": "admin",
    "POST /v1/audits": "curator",
    "GET /v1/audits/{id}": "curator",
    "GET /v1/datasets/{name}/{version}/findings": "curator",
    "POST /v1/datasets/{name}/{version}/decisions": "curator",
    "POST /v1/datasets/{name}/{version}/publish": "curator",
    "GET /v1/datasets/{name}/{version}/export": "curator",
    "GET /v1/datasets/{name}/{version}/changes": "curator",
    "GET /v1/datasets/{name}/{version}/questions": "curator",
    "POST /v1/datasets/{name}/{version}/trials": "curator",
    "POST /v1/datasets/{name}/{version}/proposals": "curator",
    "POST /v1/datasets/{name}/rename": "curator",
    "GET /v1/datasets/{name}/removal": "curator",
    "DELETE /v1/datasets/{name}": "curator",
    "POST /v1/leaderboards/estimate": "curator",
    "POST /v1/leaderboards": "curator",
    "GET /v1/leaderboards": "submitter",
    "GET /v1/leaderboards/{id}": "submitter",
    "PATCH /v1/leaderboards/{id}": "admin",
    "POST /v1/leaderboards/{id}/estimate": "curator",
    "POST /v1/leaderboards/{id}/rescore": "curator",
    "POST /v1/leaderboards/{id}/editions": "curator",
    "POST /v1/leaderboards/{id}/retry": "curator",
    "POST /v1/leaderboards/{id}/cancel": "curator",
    "GET /v1/leaderboards/{id}/uploads": "curator",
    "POST /v1/leaderboards/{id}/rename": "curator",
    "GET /v1/leaderboards/{id}/removal": "curator",
    "DELETE /v1/leaderboards/{id}": "curator",
    "GET /v1/leaderboards/{id}/editions": "submitter",
    "GET /v1/leaderboards/{id}/history": "submitter",
    "GET /v1/leaderboards/{id}/comparison": "submitter",
    "GET /v1/judges": "submitter",
    "POST /v1/judges": "admin",
    "GET /v1/judges/{name}": "submitter",
    "POST /v1/validations": "admin",
    "GET /v1/validations/{id}": "curator",
    "GET /v1/promotions": "submitter",
    "POST /v1/promotions": "admin",
    "POST /v1/promotions/rollback": "admin",
    "GET /v1/me": "submitter",
    "GET /v1/keys": "admin",
    "POST /v1/keys": "admin",
    "PATCH /v1/keys/{id}": "admin",
    "DELETE /v1/keys/{id}": "admin",
}


def operations(api):
    paths = api.ok(api.admin.get("/openapi.json"))["paths"]
    return {f"{method.upper()} {path}": each for path in paths for method, each in paths[path].items()}


def test_the_table_has_every_route_and_the_document_its_role(api):
    roles = {route: each.get("security", [{"HTTPBearer": [None]}]) for route, each in operations(api).items()}
    assert roles == {route: [{"HTTPBearer": [role]}] for route, role in ROUTES.items()}


@pytest.mark.parametrize("role", ROLES)
def test_every_route_with_every_role(api, role):
    """Ids are absent and bodies are empty, so a request that is let in changes nothing."""
    client = getattr(api, role) if role else api.deployment.client()
    for route, least in ROUTES.items():
        method, path = route.split()
        response = client.request(
            method, path.format(id="absent", name="absent", db_id="absent", version=1, position=0)
        )
        if ROLES.index(role) >= ROLES.index(least):
            assert response.status_code in ((404, 422) if "{" in path or method == "POST" else (200,)), route
        else:
            api.refused(response, 403 if role else 401)


def test_nothing_of_a_hidden_dataset_reaches_a_submitter(api, unique):
    marks = {kind: f"{kind}_{unique[::-1]}" for kind in ("gold", "result", "error", "question", "reason", "fault")}
    question = f"{unique} {marks['question']}"
    result = f"SELECT 'result_' || '{unique[::-1]}' WHERE '{marks['gold']}' > ''"
    golds = [result, f"SELECT {marks['error']} FROM plant", "SELECT 3"]
    api.publish(unique, [record(None, gold, f"{question} {n}", n) for n, gold in enumerate(golds)], hidden=True)

    def script(call):
        if f"{question} 2" in call.content:
            return Fault(400, {"error": {"message": marks["fault"]}})
        return {"reason": marks["reason"], "verdict": "correct" if call.stage == "prover" else "uphold"}

    api.model.script, client, replies = script, api.new_client("submitter"), []
    client.event_hooks["response"] = [replies.append]
    # A gold of one's own draws a warning if it is not the dataset's.
    predictions = [{"question_id": n, "predicted_sql": "SELECT 1", "gold_sql": "SELECT 3"} for n in range(3)]
    choices = {"dataset": unique, "judge": api.judge}
    for _ in "12":
        inline = client.post("/v1/runs", json=choices | {"predictions": predictions}, headers={"Idempotency-Key": "a"})
        client.post("/v1/runs/upload", data=choices, files=api.file(predictions), headers={"Idempotency-Key": "b"})
        run_id = api.finished(api.ok(inline)["id"])["id"]
        assert inline.json()["warnings"] == []
    for misfit in ([], ["SELECT 1"], [{"question_id": 9, "predicted_sql": "1"}], {"0": "1\t----- bird -----\tother"}):
        api.refused(client.post("/v1/runs", json=choices | {"predictions": misfit}))
        api.refused(client.post("/v1/runs/upload", data=choices, files=api.file(misfit)))
    client.post("/v1/score", json=record("SELECT 1", None, "Any?", 0), params={"dataset": unique})

    names = {"id": run_id, "name": unique, "version": 1, "db_id": "garden"}

    def everything(client):
        for route in operations(api):
            method, path = route.split()
            if method == "DELETE" and "{position}" not in path:
                continue
            for position in range(3 if "{position}" in path else 1):
                yield client.request(method, path.format(**names, position=position))
                api.finished(run_id)

    trusted = "".join(response.text for response in everything(api.curator))
    assert [kind for kind, mark in marks.items() if mark not in trusted] == []
    list(everything(client))
    seen = "".join(f"{response.headers.raw} {response.text}" for response in replies)
    assert "event: end" in seen and "Replayed" in seen.title()
    assert unique[::-1] not in seen
    run = api.ok(client.get(f"/v1/runs/{run_id}"))
    assert (run["aggregates_only"], run["summary"]["passed"], run["usage"], run["warnings"]) == (True, 2, None, [])
    assert not any(run["summary"][name] for name in ("statuses", "tags", "by_database", "by_difficulty"))


def test_hiding_covers_earlier_runs(api, cases, unique):
    api.publish(unique, cases)
    results = f"/v1/runs/{api.run(dataset=unique, predictions=cases)['id']}/results"
    api.ok(api.submitter.get(results))
    api.ok(api.curator.patch(f"/v1/datasets/{unique}", json={"hidden": True}))
    api.refused(api.submitter.get(results), 403)


def test_a_revoked_key_is_refused_at_once(api):
    client = api.new_client("admin")
    assert api.ok(api.admin.delete(f"/v1/keys/{api.ok(client.get('/v1/me'))['id']}"))["revoked"]
    for stranger in (client, api.deployment.client("rose_wrong")):
        response = stranger.get("/v1/me")
        api.refused(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_rate_limit_binds_one_key(api):
    client = api.new_client("submitter", requests_per_minute=3)
    responses = [client.get("/v1/me") for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert 0 < int(responses[3].headers["Retry-After"]) <= 61
    api.ok(api.submitter.get("/v1/me"))
    api.ok(api.admin.patch(f"/v1/keys/{responses[0].json()['id']}", json={"requests_per_minute": None}))
    api.ok(client.get("/v1/me"))


def test_a_spending_cap_leaves_cases_unscored_until_it_is_raised(api, cases, unique):
    client = api.new_client("submitter", cap_usd=0.0001)
    assert api.ok(client.post("/v1/score", json=cases[0], params={"judge": api.judge}))["status"] == "budget-spent"
    run = api.run(client, cases=cases[:2], judge=api.judge)
    assert run["summary"]["statuses"] == {"budget-spent": 2}
    assert not any(unique in call.content for call in api.model.calls)
    api.ok(api.admin.patch(f"/v1/keys/{client.get('/v1/me').json()['id']}", json={"cap_usd": 1}))
    api.ok(client.post(f"/v1/runs/{run['id']}/retry"))
    run = api.finished(run["id"])
    assert run["summary"]["rose"] == 100
    assert client.get("/v1/me").json()["spent_usd"] == pytest.approx(run["usage"]["cost_usd"]) != 0
    unpriced = api.ok(api.admin.post("/v1/judges", json={"model": f"compatible/{unique}", "base_url": api.model.url}))
    assert api.refused(client.post("/v1/score", json=cases[0], params={"judge": unpriced["name"]})) == {"judge"}


def test_a_key_is_in_no_log_reply_or_table(api, unique):
    made = [api.admin.post("/v1/keys", json={"name": "CI"}, headers={"Idempotency-Key": unique}) for _ in "12"]
    secret = api.ok(made[0])["secret"]
    client = api.deployment.client(secret)
    replies = [made[1], api.admin.get("/v1/keys"), client.get("/v1/me"), client.get(f"/v1/runs/{secret}?key={secret}")]
    replies += [client.post("/v1/runs", json={"now": secret}), api.admin.get("/metrics")]
    with api.store() as store, store.reading() as connection:
        tables = [connection.execute(table.select()).all() for table in metadata.sorted_tables]
    text = json.dumps([list(map(tuple, rows)) for rows in tables], default=repr)
    assert made[0].json()["id"] in text
    text += api.deployment.logs() + "".join(reply.text for reply in replies)
    assert secret not in text and api.secret(api.admin) not in text


def test_the_first_key_is_printed_once_and_a_providers_key_never(garden):
    """The provider is ours, and echoes its made-up key in an error, as real ones do."""
    environment = {"ROSE_ADMIN_KEY": "", "ROSE_COMPATIBLE_API_KEY": "made-up-provider-key"}
    echo = ModelServer(lambda call: Fault(401, {"error": {"message": f"Bad key: {call.headers['authorization']}"}}))
    with echo, Deployment(garden.folder, "--databases", garden.databases, **environment) as service:
        (secret,) = re.findall(r"rose_[\w-]{43}", service.logs())
        admin = service.client(secret)
        judge = admin.post("/v1/judges", json={"model": "compatible/echo", "base_url": echo.url}).json()["name"]
        reply = admin.post("/v1/score", json=record("SELECT 1", "SELECT 1"), params={"judge": judge})
        assert reply.json()["status"] == "judge-error" and echo.calls
        assert "made-up-provider-key" not in reply.text + service.logs()
        assert admin.delete("/v1/keys/first").status_code == 409
        service.server.kill()
        service.server.wait()
        service.start_server()
        assert admin.get("/v1/keys").is_success and re.findall(r"rose_[\w-]{43}", service.logs()) == [secret]


def test_requests_have_ids_log_lines_and_metrics(api, unique):
    assert api.admin.get("/v1/runs/absent", headers={"X-Request-ID": unique}).headers["X-Request-ID"] == unique
    (line,) = wait_until(lambda: [json.loads(line) for line in api.deployment.logs().splitlines() if unique in line])
    assert (line["request_id"], line["route"], line["status"], line["key"]) == (unique, "/v1/runs/{id}", 404, "first")
    stranger = api.deployment.client().get("/v1/me", headers={"X-Request-ID": "not an id"})
    assert re.fullmatch("[0-9a-f]{32}", stranger.headers["X-Request-ID"])
    metrics = api.curator.get("/metrics").text
    assert 'rose_request_seconds_count{method="GET",route="/v1/runs/{id}",status="404"}' in metrics
    assert re.search(r"^rose_waiting_cases \d", metrics, re.MULTILINE)
