"""The pages keep the API's rules: keys, roles, limits and hidden datasets. Forms come only from their own pages."""

import importlib
import pkgutil
from types import SimpleNamespace

import pytest

from rose_api.pages import routes
from support.deployment import ADMIN_KEY
from support.servers import wait_until

SECRET_QUESTION = "Which vessel was built first?"
ROLES = (None, "submitter", "curator", "admin")
# The least role that each page and form needs. A guest's are those of a public board.
PAGES = {
    None: """
        GET /leaderboards/{id}  GET /leaderboards/{id}/history
        GET /leaderboards/{id}/editions/{number}  GET /leaderboards/{id}/editions/{number}/compare
        GET /sign-in  POST /sign-in
    """,
    "submitter": """
        GET /  POST /sign-out  GET /judges  GET /databases  GET /datasets  GET /datasets/{name}  GET /leaderboards
        GET /runs  POST /runs  GET /runs/{id}  GET /runs/{id}/report  GET /runs/{id}/cases/{position}
        GET /runs/{id}/compare  GET /runs/{id}/history  POST /runs/{id}/cancel  POST /runs/{id}/retry
        GET /runs/{id}/manage  POST /runs/{id}/rename  POST /runs/{id}/remove
    """,
    "curator": """
        POST /runs/{id}/cases/{position}/ruling  POST /databases
        POST /datasets  POST /datasets/{name}/hiding
        GET /datasets/{name}/manage  POST /datasets/{name}/rename  POST /datasets/{name}/remove
        GET /datasets/{name}/{version}  POST /datasets/{name}/{version}  POST /datasets/{name}/{version}/audit
        GET /datasets/{name}/{version}/questions/{position}  POST /datasets/{name}/{version}/trial
        POST /datasets/{name}/{version}/proposals
        GET /datasets/{name}/{version}/publish  POST /datasets/{name}/{version}/publish
        GET /datasets/{name}/{version}/changes  GET /datasets/{name}/{version}/export
        POST /leaderboards  GET /leaderboards/{id}/next  POST /leaderboards/{id}/next
        GET /leaderboards/{id}/retry  POST /leaderboards/{id}/retry  POST /leaderboards/{id}/cancel
        GET /leaderboards/{id}/manage  POST /leaderboards/{id}/rename  POST /leaderboards/{id}/remove
    """,
    "admin": """
        POST /leaderboards/{id}/public  POST /databases/connections
        GET /databases/{db_id}/manage  POST /databases/{db_id}/rename  POST /databases/{db_id}/remove
        GET /keys  POST /keys  POST /keys/{id}  POST /keys/{id}/revoke
    """,
}
LEAST = {
    (method, path): role
    for role, text in PAGES.items()
    for method, path in zip(text.split()[::2], text.split()[1::2], strict=True)
}


def absent(path):
    """So a request that is let in changes nothing."""
    return path.format(id="absent", name="absent", db_id="absent", version=1, number=1, position=0)


@pytest.fixture(scope="module")
def hidden(site):
    site.add_dataset("hidden", hidden="true")
    secret = site.new_key("submitter")["secret"]
    predictions = [case["predicted_sql"] for case in site.cases]
    run = site.add_run("hidden", "owned", predictions, site.client(secret))
    return SimpleNamespace(owner=site.signed_in(secret), run=run, board=site.add_board("hidden"))


def test_the_table_has_every_page():
    modules = [importlib.import_module(f"{routes.__name__}.{m.name}") for m in pkgutil.iter_modules(routes.__path__)]
    assert {(*route.methods, route.path) for module in modules for route in module.router.routes} == set(LEAST)


@pytest.mark.parametrize("role", ROLES)
def test_every_page_with_every_role(site, role):
    client = site.visitor(role) if role else site.client()
    token = site.token(client)
    for (method, path), least in LEAST.items():
        if path.startswith("/sign-") and (role or not least):
            continue
        fields = {"token": token} if method == "POST" else None
        response = client.request(method, absent(path), params={"system": "a", "other": "b"}, data=fields)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        if role is None:  # who cannot tell a private board from none
            assert (response.status_code, 'type="password"' in response.text) == (401, True), path
        elif ROLES.index(role) < ROLES.index(least):
            assert response.status_code == 403, path
        else:
            assert response.status_code in ((404, 422) if "{" in path or fields else (200, 303)), path


def test_a_session_is_no_key(site):
    secret, client = site.new_key("admin")["secret"], site.client()
    assert site.send(client, "/sign-in", key="wrong").status_code == 401
    response = site.send(client, "/sign-in", key=secret, then="/judges")
    assert response.headers["location"] == "/judges"
    assert "HttpOnly" in response.headers["set-cookie"] and "SameSite=lax" in response.headers["set-cookie"]
    session = client.cookies["rose_session"]
    assert secret not in session + site.logs() + client.get("/runs").text
    for path in ("/v1/runs", "/metrics", "/openapi.json"):
        assert client.get(path).status_code == site.client(session).get(path).status_code == 401
    assert not {"/runs", "/sign-in", "/leaderboards"} & set(site.admin.get("/openapi.json").json()["paths"])


def test_a_session_cannot_be_moved_to_another_key(site):
    sealed = site.visitor("submitter").cookies["rose_session"].partition(".")[2]
    for session in (f"first.{sealed}", "first.", "first.abc", "nobody.abc", ADMIN_KEY):
        assert site.client().get("/runs", headers={"Cookie": f"rose_session={session}"}).status_code == 401


@pytest.mark.parametrize("then", ["//elsewhere.invalid", "https://elsewhere.invalid/runs", "/\\elsewhere.invalid"])
def test_signing_in_leads_only_to_our_own_pages(site, then):
    assert site.send(site.client(), "/sign-in", key=ADMIN_KEY, then=then).headers["location"] == "/runs"


def test_a_guest_cannot_send_much(site):
    assert site.send(site.client(), "/sign-in", key="k" * 1_000_000).status_code == 413


def test_revoking_a_key_ends_its_session(site):
    key = site.new_key("curator")
    client = site.signed_in(key["secret"])
    assert client.get("/runs").status_code == 200
    site.admin.delete(f"/v1/keys/{key['id']}").raise_for_status()
    assert client.get("/runs").status_code == 401


def test_pages_and_the_api_share_a_rate_limit(site):
    secret = site.new_key("submitter", requests_per_minute=2)["secret"]
    client = site.signed_in(secret)
    assert client.get("/judges").is_success and site.client(secret).get("/v1/runs").is_success
    refused = client.get("/judges")
    assert refused.status_code == 429 and int(refused.headers["retry-after"]) > 0


def test_wrong_keys_and_guests_are_limited_by_address(site, hidden):
    guesser, neighbour, other = (site.client() for _ in range(3))
    for client, address in ((guesser, "2001:db8::1"), (neighbour, "2001:db8::2"), (other, "192.0.2.7")):
        client.headers["X-Forwarded-For"] = address  # as a proxy on this machine says it
    assert [site.send(guesser, "/sign-in", key="guess").status_code for _ in range(11)] == [401] * 10 + [429]
    refused = site.send(neighbour, "/sign-in", key=ADMIN_KEY)
    assert refused.status_code == 429 and int(refused.headers["retry-after"]) > 0
    assert [guesser.get("/leaderboards/none").status_code for _ in range(121)] == [401] * 120 + [429]
    assert other.get("/leaderboards/none").status_code == 401
    assert site.send(other, "/sign-in", key=ADMIN_KEY).status_code == 303


def test_a_submitter_sees_only_its_own(site, hidden):
    assert hidden.owner.get(f"/leaderboards/{hidden.board}").status_code == 404
    assert hidden.board not in hidden.owner.get("/leaderboards").text

    stranger, curator = site.visitor("submitter"), site.visitor("curator")
    assert hidden.run in hidden.owner.get("/runs").text and hidden.run not in stranger.get("/runs").text
    for method, path in LEAST:
        if path.startswith("/runs/{id}") and not path.endswith("ruling"):
            path = path.format(id=hidden.run, position=0)
            if method == "GET":
                assert stranger.get(path).status_code == 404, path
            else:
                assert [site.send(each, path, name="mine").status_code for each in (stranger, curator)] == [404, 403]


def test_a_hidden_dataset_shows_its_submitter_only_aggregates(site, hidden):
    path = f"/runs/{hidden.run}"
    details = (SECRET_QUESTION, "challenging", "/cases/")
    in_full = site.visitor("curator").get(path).text
    assert all(detail in in_full for detail in details)
    for query in ("", "?view=GoldX", "?view=failed&db=ferries"):
        text = hidden.owner.get(path + query).text
        assert f"{site.finished(hidden.run)['summary']['rose']:.2f}" in text
        assert not any(detail in text for detail in details)
    assert hidden.owner.get(f"{path}/cases/6").status_code == 403


def test_a_public_board_needs_no_key_and_shows_only_aggregates(site, hidden):
    admin, guest = site.signed_in(ADMIN_KEY), site.client()
    site.add_dataset("hidden", [site.cases[0] | {"gold_sql": "SELECT 'changed'"}, *site.cases[1:]])
    site.admin.post(f"/v1/leaderboards/{hidden.board}/rescore", json={"dataset": "hidden@2"}).raise_for_status()
    path = f"/leaderboards/{hidden.board}"
    wait_until(lambda: "Questions lost" in admin.get(path).text)
    assert guest.get(path).status_code == 401
    site.send(admin, f"{path}/public", public="True")
    text = guest.get(path).raise_for_status().text
    assert "owned" in text and "Changes since" in text
    assert not any(detail in text for detail in ("Questions lost", "/runs/", 'method="post"'))
    site.send(admin, f"{path}/public", public="False")
    assert guest.get(path).status_code == 401


def test_every_form_refuses_another_site(site, hidden):
    admin = site.signed_in(ADMIN_KEY)
    token, strangers = site.token(admin), site.token(hidden.owner)
    for path in [absent(path) for method, path in LEAST if method == "POST"]:
        for fields, headers in (
            ({}, {}),
            ({"token": strangers}, {}),
            ({"token": token}, {"Origin": "https://elsewhere.invalid"}),
            ({"token": token}, {"Sec-Fetch-Site": "same-site"}),
        ):
            response = admin.post(path, data=fields | {"key": ADMIN_KEY}, headers=headers)
            assert response.status_code == 403 and "did not come from" in response.text, path
    assert site.client().post("/sign-in", data={"key": ADMIN_KEY}).status_code == 403
    assert admin.post("/sign-out", data={"token": token}, headers={"Origin": site.url}).status_code == 303
