"""The pages keep the API's rules: keys, roles, limits and hidden datasets. Forms come only from their own pages."""

from types import SimpleNamespace

import pytest

from support.deployment import ADMIN_KEY
from support.servers import wait_until

SECRET_QUESTION = "Which vessel was built first?"


@pytest.fixture(scope="module")
def hidden(site):
    site.add_dataset("hidden", hidden="true")
    secret = site.new_key("submitter")["secret"]
    predictions = [case["predicted_sql"] for case in site.cases]
    run = site.add_run("hidden", "owned", predictions, site.client(secret))
    board = site.add_board("hidden")
    curators = [f"/datasets/hidden/1{end}" for end in ("", "/audit", "/publish")]
    curators += ["/datasets", "/leaderboards", f"/leaderboards/{board}/estimate", f"/leaderboards/{board}/rescore"]
    curators += [f"/runs/{run}/cases/6/ruling"]
    others = ["/runs", f"/runs/{run}/cancel", f"/runs/{run}/retry", f"/leaderboards/{board}/public", "/sign-out"]
    pages = ["/", "/runs", f"/runs/{run}", f"/runs/{run}/cases/6", "/datasets", "/datasets/hidden/1", "/judges"]
    pages += ["/datasets/hidden/1/export", "/datasets/hidden/1/publish", "/leaderboards", f"/leaderboards/{board}"]
    return SimpleNamespace(
        owner=site.signed_in(secret), run=run, board=board, curators=curators, forms=curators + others, pages=pages
    )


def test_without_a_session_every_page_asks_for_a_key(site, hidden):
    guest = site.client()
    responses = [guest.get(path) for path in [*hidden.pages, "/leaderboards/none"]]
    for response in responses + [site.send(guest, path) for path in hidden.forms]:
        assert response.status_code == 401, response.url
        assert 'type="password"' in response.text
        assert "default-src 'none'" in response.headers["content-security-policy"]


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


def test_roles(site, hidden):
    for path in hidden.curators:
        assert site.send(hidden.owner, path).status_code == 403, path
    for path in ("/datasets/hidden/1", "/datasets/hidden/1/export"):
        assert hidden.owner.get(path).status_code == 403
    assert hidden.owner.get(f"/leaderboards/{hidden.board}").status_code == 404
    assert hidden.board not in hidden.owner.get("/leaderboards").text

    stranger, curator = site.visitor("submitter"), site.visitor("curator")
    assert hidden.run in hidden.owner.get("/runs").text and hidden.run not in stranger.get("/runs").text
    for path in (f"/runs/{hidden.run}", f"/runs/{hidden.run}/cases/0"):
        assert stranger.get(path).status_code == 404
    for path in (f"/runs/{hidden.run}/cancel", f"/leaderboards/{hidden.board}/public"):
        assert site.send(curator, path, public="True").status_code == 403
    assert all(curator.get(path, follow_redirects=True).status_code == 200 for path in hidden.pages)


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
    site.add_dataset("other", [site.cases[0] | {"gold_sql": "SELECT 'changed'"}, *site.cases[1:]], hidden="true")
    path = site.send(admin, f"/leaderboards/{hidden.board}/rescore", dataset="other@1").headers["location"]
    wait_until(lambda: "Questions lost" in admin.get(path).text)
    assert guest.get(path).status_code == 401
    site.send(admin, f"{path}/public", public="True")
    text = guest.get(path).raise_for_status().text
    assert "owned" in text and "Changes since" in text
    assert not any(detail in text for detail in ("Questions lost", "/runs/", "<form", hidden.board))
    site.send(admin, f"{path}/public", public="False")
    assert guest.get(path).status_code == 401


def test_every_form_refuses_another_site(site, hidden):
    admin = site.signed_in(ADMIN_KEY)
    token, strangers = site.token(admin), site.token(hidden.owner)
    for path in [*hidden.forms, "/sign-in"]:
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


def test_a_refused_form_comes_back_with_what_was_typed(site):
    site.add_dataset("typed", [case | {"evidence": "Typed."} for case in site.cases])
    curator = site.visitor("curator")
    response = site.send(curator, "/runs", {"file": ("bad.json", "{")}, name="my system", dataset="typed@1")
    assert response.status_code == 422 and 'value="my system"' in response.text and 'role="alert"' in response.text

    site.finished(site.admin.post("/v1/audits", json={"dataset": "typed"}).json()["id"])
    path = "/datasets/typed/1"
    response = site.send(curator, path, question_id="7", action="edit", sql="SELECT nothing_such FROM vessel")
    assert response.status_code == 422 and "SELECT nothing_such FROM vessel</textarea>" in response.text
    site.send(curator, path, question_id="7", action="rewrite", question="Which is oldest?", hint="", note="")
    site.send(curator, path, question_id="7", action="add-gold", sql="SELECT 1\r\nFROM port")
    assert site.send(curator, f"{path}/publish").headers["location"] == "/datasets/typed/2"
    case = site.admin.get("/v1/datasets/typed/2/cases").json()["items"][6]
    assert (case["question"], case.get("evidence", "")) == ("Which is oldest?", "")
    assert case["gold_sql"][1] == "SELECT 1\nFROM port"


def test_a_curator_adds_a_dataset_from_the_page(site):
    curator = site.visitor("curator")
    refused = site.send(curator, "/datasets", {"file": ("dev.json", "[1")}, name="paged", hidden="")
    assert (refused.status_code, "not valid JSON" in refused.text, 'value="paged"' in refused.text) == (422, True, True)
    added = site.send(
        curator, "/datasets", {"file": ("dev.json", site.cases_file.read_bytes())}, name="paged", hidden="true"
    )
    assert added.headers["location"] == "/datasets/paged/1"
    assert site.new_client("submitter").get("/v1/datasets/paged/1/cases").status_code == 403
