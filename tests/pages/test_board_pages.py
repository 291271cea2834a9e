"""A leaderboard maintainer's work, in Chromium."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from support.browsing import fits_a_phone, sign_in
from support.model_server import Fault, ModelServer
from support.scenes import passing
from support.servers import wait_until

RIGHT = [f"SELECT {n}" for n in range(6)]
WEAK = [*RIGHT[:2], *["SELECT 99"] * 4]


@pytest.fixture
def name():
    return f"b{uuid.uuid4().hex[:8]}"


@pytest.fixture
def questions(site, name):
    words = ["None", "One", "Two", "Three", "Four", "Five"]
    made = [
        {"db_id": "ferries", "question": f"{word}? ({name})", "gold_sql": f"SELECT {n} + 0"}
        for n, word in enumerate(words)
    ]
    site.add_dataset(name, made)
    return made


def ranked(tab):
    return tab.get_by_role("group", name="Ranks").locator("td.text a")


def press(tab, button):
    tab.get_by_role("button", name=button, exact=True).click()


def rank(tab, site, name, judge="offline"):
    tab.goto(f"{site.url}/leaderboards")
    tab.get_by_label("Name").fill(name)
    tab.get_by_label("Dataset").select_option(f"{name}@1")
    tab.get_by_label("Judge").select_option(judge)
    press(tab, "Rank")


def add_judge(site, model, name):
    body = {"model": f"compatible/{name}", "base_url": model.url, "price": [1000, 1000]}
    return site.admin.post("/v1/judges", json=body).raise_for_status().json()["name"]


def test_systems_come_and_go_and_the_public_link_stays_fresh(site, tab, browser, name, questions):
    weak = site.add_run(name, "ours", WEAK)
    first = site.add_board(name, name)
    sign_in(tab, site, "admin")
    tab.goto(link := f"{site.url}/leaderboards/{first}")
    press(tab, "Make public")
    site.add_run(name, "ours", [*RIGHT[:5], None])
    site.add_run(name, "copier", [question["gold_sql"] for question in questions])
    tab.reload()
    expect(tab.get_by_text("Not on the board yet: copier, ours (a newer upload).")).to_be_visible()
    assert fits_a_phone(tab)
    press(tab, "Add these")
    expect(tab.get_by_role("listitem")).to_have_text(["Add copier", "Replace ours"])
    expect(tab.get_by_text("copier: nearly every prediction is the dataset's own gold")).to_be_visible()
    press(tab, "Make the edition")
    expect(ranked(tab)).to_have_text(["copier", "ours"])

    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        guest = context.new_page()
        guest.goto(link)
        expect(guest.get_by_text(f"2 systems on 6 questions of {name}@1")).to_be_visible()
        expect(guest.get_by_text("copier: nearly every prediction is the dataset's own gold")).to_be_visible()
        expect(guest.locator("#changes").get_by_text("33.33 →")).to_be_visible()
        assert not re.search(r"/runs/|question_id|Questions gained|method=\"post\"", guest.inner_html("main"))
        press(guest, "Compare")
        expect(guest.get_by_text("It passes 1 question that ours fails")).to_be_visible()
        assert "Questions that only" not in guest.inner_text("main") and fits_a_phone(guest)

        tab.get_by_label("System to withdraw").select_option("copier")
        press(tab, "Withdraw")
        press(tab, "Make the edition")
        expect(ranked(tab)).to_have_text(["ours"])
        tab.go_back()
        expect(tab.get_by_role("alert")).to_contain_text("The board has no system 'copier'.")
        tab.get_by_role("link", name="Go to the leaderboard", exact=True).click()
        guest.goto(link)
        expect(guest.locator("#ranks td.text")).to_have_text([re.compile("^ours")])
        press(guest, "Show")
        expect(guest.locator("td b")).to_have_text(["83.33", "83.33", "33.33"])
        assert fits_a_phone(guest)
        guest.get_by_role("link", name="Edition 1").click()
        expect(guest.get_by_role("link", name="See edition 3")).to_be_visible()

    tab.get_by_label("Recent complete run").select_option(weak)
    press(tab, "Use this run")
    press(tab, "Make the edition")
    expect(tab.locator("#ranks td b")).to_have_text("33.33")
    assert fits_a_phone(tab)


def test_a_new_version_says_what_it_cannot_pair_and_going_back_sends_nothing(site, tab, name, questions):
    site.add_run(name, "ours", RIGHT)
    board = site.add_board(name, name)
    reworded = questions[5] | {"question": f"{questions[5]['question']} Exactly."}
    site.add_dataset(name, [*questions[:2], *questions[3:5], reworded])
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/leaderboards/{board}")
    expect(tab.get_by_text(f"The dataset has a newer version, {name}@2.")).to_be_visible()
    press(tab, "See the cost")
    expect(tab.locator(".notice")).to_have_text([re.compile("1 question reworded")])
    expect(tab.get_by_role("listitem").last).to_have_text("1 question dropped: question_id 2")
    assert fits_a_phone(tab)
    press(tab, "Re-score")
    expect(tab.get_by_text(f"1 system on 5 questions of {name}@2 ·").first).to_be_visible()
    expect(tab.locator("#ranks td b")).to_have_text("100.00")
    sent = []
    tab.on("request", lambda request: sent.append(request.method))
    tab.go_back()
    expect(tab.get_by_text("Nothing has changed yet.")).to_be_visible()
    tab.go_back()
    expect(ranked(tab)).to_have_text(["ours"])
    assert set(sent) == {"GET"} and site.admin.get(f"/v1/leaderboards/{board}/editions").json()["total"] == 2


def test_a_broken_gold_is_named_and_its_edition_is_overtaken_by_the_mended_one(site, name, questions):
    site.add_run(name, "ours", RIGHT), site.add_run(name, "theirs", [f"{sql}.001" for sql in RIGHT])
    home, curator, guest = f"/leaderboards/{site.add_board(name, name)}", site.visitor("curator"), site.client()
    site.admin.patch(f"/v1{home}", json={"public": True}).raise_for_status()

    def rescore(gold):
        site.add_dataset(name, [questions[0], questions[1] | {"gold_sql": gold}, *questions[2:5]])
        preview = curator.get(f"{home}/next?dataset={name}").text
        made = site.admin.post(f"/v1{home}/rescore", json={"dataset": name}).json()["id"]
        wait_until(lambda: site.admin.get(f"/v1/leaderboards/{made}").json()["state"] != "scoring")
        return preview

    def listed():
        return re.search(rf">{name}</a>.*?</tr>", curator.get("/leaderboards").text, re.S)[0]

    assert "1 gold changed: question_id 1" in rescore("SELECT nothing")
    failed = curator.get(home).text
    assert f'href="/datasets/{name}/2/questions/1"' in failed and "next:" in listed()
    assert ">Retry<" not in failed and "holds up" not in failed
    rescore("SELECT 11")
    assert "next:" not in listed() and "Edition 3 has taken its place." in curator.get(f"{home}/editions/2").text
    assert "dropped" not in curator.get(home).text.partition("<main")[2].partition('id="ranks"')[0]

    public = guest.get(home).text
    assert "1 gold changed, 1 question dropped." in public
    for text in (public, guest.get(f"{home}/editions/3/compare?system=ours&other=theirs").text):
        assert re.search(r"unsure of \d+ of these 10 verdicts", text) and "take every verdict as right" in text
    site.admin.patch(f"/v1/datasets/{name}", json={"hidden": True}).raise_for_status()
    public = guest.get(home).text
    assert "has 5 questions, and had 6." in public and "gold changed" not in public


def test_a_refusal_leads_to_the_nearest_page(site, name, questions):
    run, board = site.add_run(name, "ours", RIGHT), site.add_board(name, name)
    curator, guest = site.visitor("curator"), site.client()

    def links(client, path):
        return re.findall(r'href="([^"]*)"', client.get(path).text.partition("<main")[2])

    assert links(curator, f"/runs/{run}/cases/99") == [f"/runs/{run}", "/runs"]
    assert links(curator, "/leaderboards/none/editions/1") == ["/leaderboards"]
    assert "private, or it does not exist" in guest.get(f"/leaderboards/{board}/editions/9").text
    lasting = site.admin.patch(f"/v1/leaderboards/{board}", json={"public": True}).json()["board"]
    assert links(guest, f"/leaderboards/{board}/editions/9") == [f"/leaderboards/{lasting}"]
    site.admin.post(f"/v1/datasets/{name}/rename", json={"name": f"{name}-2"}).raise_for_status()
    assert links(curator, f"/datasets/{name}") == [f"/datasets/{name}-2", "/datasets"]


def test_a_model_rescore_fails_with_its_cause_and_resumes(site, tab, name, questions):
    site.add_run(name, "ours", ["SELECT nothing", *WEAK[1:]])
    board = site.add_board(name, name)
    site.admin.patch(f"/v1/leaderboards/{board}", json={"public": True}).raise_for_status()
    with ModelServer(lambda call: passing(call) if "One?" in call.content else Fault(401)) as model:
        judge = add_judge(site, model, name)
        sign_in(tab, site, "curator")
        tab.goto(f"{site.url}/leaderboards/{board}")
        tab.get_by_label("Judge").select_option(judge)
        press(tab, "See the cost")
        expect(tab.locator(".figures b").nth(1)).to_have_text("5 to 9")
        assert model.calls == []
        press(tab, "Re-score")
        for cause, button in (("The judge refused the API key", "Cancel"), ("The edition was cancelled", "Retry")):
            expect(tab.get_by_role("heading", level=2).first).to_have_text(f"Edition 2 is incomplete. {cause}.")
            expect(tab.locator("#ranks td b")).to_have_text("16.67")
            assert "→" not in tab.inner_text("main") and fits_a_phone(tab)
            public = site.client().get(f"/leaderboards/{board}").raise_for_status().text
            assert judge not in public and "Edition 2" not in public
            assert site.client().get(f"/leaderboards/{board}/editions/2").status_code == 404
            model.script = passing
            press(tab, button)
        expect(tab.locator("#ranks td b")).to_have_text("83.33")
    expect(tab.get_by_text(f"Judged by {judge} (not validated)")).to_be_visible()
    expect(tab.get_by_role("heading", name="Changes since edition 1")).to_be_visible()
    expect(tab.get_by_role("button", name="Retry")).to_have_count(0)


def test_a_run_that_differs_is_named_with_its_cost_before_a_model_is_paid(site, tab, name, questions):
    def upload(system, predictions, **options):
        body = {"dataset": name, "name": system, "predictions": predictions} | options
        return site.finished(site.admin.post("/v1/runs", json=body).json()["id"])["id"]

    with ModelServer(passing) as model:
        judge = add_judge(site, model, name)
        upload("ours", RIGHT, judge=judge), upload("hasty", RIGHT, judge=judge, timeout_seconds=5)
        sign_in(tab, site, "curator")
        rank(tab, site, name, judge)
        expect(tab.get_by_role("row", name="hasty its run has a time limit of 5 s")).to_be_visible()
        press(tab, "Re-score")
        expect(ranked(tab)).to_have_text(["hasty", "ours"])

        board, calls = tab.url.rpartition("/")[2], len(model.calls)
        preview = f"/leaderboards/{board}/next?add={upload('offline', WEAK)}"
        refusal = site.send(site.visitor("curator"), preview, seen="another cost", _page=preview, _form="edition")
        assert "The new cost: must be agreed to first" in refusal.text and len(model.calls) == calls
        tab.goto(site.url + preview)
        expect(tab.get_by_role("row", name="offline its run has the judge offline")).to_be_visible()
        expect(tab.locator(".lead b")).not_to_have_text("$0.00")
        press(tab, "Re-score")
        expect(ranked(tab)).to_have_text(["hasty", "offline", "ours"])

        model.script = lambda call: Fault(401)
        tab.goto(f"{site.url}/leaderboards/{board}/next?add={upload('refused', ['SELECT 77'] * 6, judge=judge)}")
        press(tab, "Make the edition")
        model.script = passing
        press(tab, "Retry")
        expect(tab.get_by_role("row", name="refused its run has unscored cases")).to_be_visible()
        press(tab, "Re-score")
        expect(ranked(tab)).to_have_count(4)
