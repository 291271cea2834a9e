"""Nothing of a hidden dataset reaches a submitter or a guest, through any page or route that reads."""

import json
import re
from types import SimpleNamespace

import pytest

from support.servers import wait_until

MARKS = {kind: f"{kind}mark" for kind in ("question", "hint", "gold", "result", "ruling", "decision", "fix")}


@pytest.fixture(scope="module")
def secrets(site):
    """Two versions, two systems, a ruling, a decision, and two editions of a public board."""

    def post(path, **body):
        return site.admin.post(f"/v1{path}", json=body).raise_for_status().json()

    gold = "SELECT 'result' || 'mark', count(*) + {} FROM port AS goldmark"
    about = {"db_id": "ferries", "evidence": "hintmark"}
    cases = [about | {"question": f"questionmark {n}?", "gold_sql": gold.format(n)} for n in range(4)]
    site.add_dataset("shrouded", cases, hidden="true")
    secret = site.new_key("submitter")["secret"]
    answers = [f"SELECT 'result' || 'mark', count(*) + {n} FROM port" for n in (0, 1, 2, 3, 9)]
    # The two runs have one score, and differ in which questions they get right.
    first = site.add_run("shrouded", "first", [*answers[:2], answers[4], answers[4]], site.client(secret))
    second = site.add_run("shrouded", "second", [answers[4], answers[4], *answers[2:4]], site.client(secret))
    again = site.add_run("shrouded", "second", [answers[4], answers[4], *answers[2:4]], site.client(secret))
    board = site.add_board("shrouded", "Shrouded")
    site.admin.patch(f"/v1/leaderboards/{board}", json={"public": True}).raise_for_status()
    post("/datasets/shrouded/1/decisions", question_id=0, action="edit", sql="SELECT 'fixmark'", note="decisionmark")
    post("/datasets/shrouded/1/publish")
    edition = post(f"/leaderboards/{board}/rescore", dataset="shrouded@2")["id"]
    wait_until(lambda: site.admin.get(f"/v1/leaderboards/{edition}").json()["state"] == "done")
    ruled = site.add_run("shrouded@1", "ruled", [answers[4]] * 4, site.client(secret))
    ruling = {"ruling": "pass", "note": "rulingmark"}
    site.admin.put(f"/v1/runs/{ruled}/results/1/ruling", json=ruling).raise_for_status()
    site.finished(ruled)
    runs = SimpleNamespace(first=first, second=second, again=again, ruled=ruled)
    return SimpleNamespace(secret=secret, runs=runs, board=board)


def addresses(site, secrets):
    """Every route that reads, and the page of the same path, each with every option that could show more."""
    options = f"?baseline={secrets.runs.first}&system=first&other=second&dataset=shrouded"
    paths = [path for path, each in site.admin.get("/openapi.json").json()["paths"].items() if "get" in each]
    paths += [f"/runs/{{id}}/{end}" for end in ("cases/{position}", "compare", "manage")]
    paths += [f"/leaderboards/{{id}}/{end}" for end in ("editions/1", "editions/2", "editions/2/compare", "next")]
    paths += ["/datasets/{name}", "/datasets/{name}/{version}", "/datasets/{name}/{version}/questions/{position}"]
    for path in paths:
        name = secrets.board if "leaderboards" in path else secrets.runs.ruled
        path = path.format(id=name, name="shrouded", version=1, position=1, db_id="ferries")
        ends = ["", options, *["?format=csv", "?format=html"] * path.endswith("report")]
        yield from {each + end for each in (path, path.removeprefix("/v1")) for end in ends}


def holding(site, secret):
    """A client for both the routes and the pages."""
    client = site.signed_in(secret)
    client.headers["Authorization"] = f"Bearer {secret}"
    return client


def test_no_text_of_it_is_shown(site, secrets):
    everywhere = sorted(addresses(site, secrets))
    guest = site.client()
    guest.headers["X-Forwarded-For"] = "192.0.2.20"  # so that it uses up no other guest's requests
    curator, owner = holding(site, site.new_key("curator")["secret"]), holding(site, secrets.secret)

    def marks_seen_by(client):
        texts = {address: client.get(address).text for address in everywhere}
        return {kind: address for kind, mark in MARKS.items() for address, text in texts.items() if mark in text}

    assert marks_seen_by(curator).keys() == MARKS.keys()
    assert marks_seen_by(owner) == marks_seen_by(guest) == {}
    assert "second" in guest.get(f"/leaderboards/{secrets.board}").text


def test_a_search_tells_nothing(site, secrets):
    run = secrets.runs.first
    paths = [f"/runs/{run}", f"/v1/runs/{run}/results", f"/v1/runs/{run}/counts", f"/v1/runs/{run}/report"]
    paths += ["/datasets/shrouded", "/datasets/shrouded/1", "/v1/datasets/shrouded/1/questions", "/runs", "/v1/runs"]

    def telling(client):
        def shown(path, words):
            return re.sub(rf"once=\w+|{words}", "", client.get(path, params={"words": words, "show": "all"}).text)

        return [path for path in paths if shown(path, "questionmark") != shown(path, "somethingelse")]

    assert len(telling(holding(site, site.new_key("curator")["secret"]))) >= 4
    assert telling(holding(site, secrets.secret)) == []


def test_a_comparison_tells_only_what_the_totals_do(site, secrets):
    runs = secrets.runs

    def telling(client):
        """Against one baseline four verdicts changed, and against the other none."""

        def shown(baseline):
            body = client.get(f"/v1/runs/{runs.again}/comparison", params={"baseline": baseline}).raise_for_status()
            return json.dumps({name: value for name, value in body.json().items() if name != "baseline"})

        return shown(runs.first) != shown(runs.second)

    assert telling(site.admin)
    assert not telling(site.client(secrets.secret))
