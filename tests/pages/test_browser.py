"""The pages as people use them, in Chromium."""

import json
import re
import subprocess

from playwright.sync_api import expect

from rose.audit.proposals import Proposal
from support.browsing import fits_a_phone, sign_in
from support.drafts import NEWER, lines, reading, solved
from support.scenes import COMMAND


def test_upload_to_result(site, tab):
    site.add_dataset("uploaded")
    sign_in(tab, site, "submitter")
    assert tab.evaluate("document.cookie") == ""
    tab.get_by_label("Predictions").set_input_files(site.cases_file)
    tab.get_by_label("Dataset").first.select_option("uploaded@1")
    tab.get_by_role("button", name="Score").click()

    expect(tab.locator("#cases tbody tr")).to_have_count(12)  # with no reload
    run = site.finished(tab.url.rpartition("/")[2])
    assert run["name"] == "cases"
    expect(tab.locator(".lead b")).to_have_text(f"{run['summary']['rose']:.2f}")
    assert fits_a_phone(tab)

    tab.get_by_role("link", name="ROSE passes, EX fails").click()
    differing = site.admin.get(f"/v1/runs/{run['id']}/results?disagree=true&score=1").json()["total"]
    expect(tab.locator("#cases tbody tr")).to_have_count(differing)
    tab.get_by_role("link", name="Which vessel was built first?").click()
    expect(tab.locator("pre mark")).to_have_text(["WHERE built IS NOT NULL"])
    expect(tab.locator(".rows.marked")).to_have_count(2)
    expect(tab.locator(".path")).to_contain_text("Offline judge")
    assert fits_a_phone(tab)

    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Key")).to_be_visible()


def test_review_to_publish_to_rescore(site, tab):
    cases = [case | {"question": f"Reviewed: {case['question']}"} for case in site.cases]
    site.add_dataset("reviewed", cases)
    golds = [case["gold_sql"] for case in cases]
    corrected = "SELECT count(*) FROM vessel WHERE fuel <> 'electric'"
    site.add_run("reviewed", "copier", golds)
    site.add_run("reviewed", "thinker", [corrected, *golds[1:]])
    sign_in(tab, site, "curator")
    tab.get_by_role("link", name="Leaderboards").click()
    tab.get_by_label("Name").fill("Reviewed ferries")
    tab.get_by_label("Dataset").select_option("reviewed@1")
    tab.get_by_role("button", name="Rank").click()
    ranks = tab.get_by_role("group", name="Ranks").locator("td.text a")
    expect(ranks).to_have_text(["copier", "thinker"])
    board = tab.url

    tab.get_by_role("link", name="Datasets").click()
    tab.get_by_role("link", name="reviewed", exact=True).click()
    tab.get_by_role("link", name="Review the questions").click()
    tab.get_by_role("button", name="Start an audit").click()
    findings = tab.locator(".finding")
    expect(findings.nth(1).get_by_role("button", name="Dismiss")).to_be_visible()
    expect(tab.get_by_role("progressbar")).to_have_count(0)
    tab.keyboard.press("a")  # nothing is in focus, so nothing is decided
    for key in "jjk":
        tab.keyboard.press(key)
    expect(findings.first).to_be_focused()
    tab.keyboard.press("p")
    expect(findings.first.locator(".proof").first).to_be_visible()
    tab.keyboard.press("a")
    expect(findings.first).to_contain_text("Fix accepted")
    expect(findings.nth(1)).to_be_focused()
    tab.keyboard.press("d")
    expect(findings.nth(1)).to_contain_text("Dismissed")
    assert fits_a_phone(tab)

    tab.get_by_role("link", name="All questions").click()
    electric = findings.filter(has_text="How many vessels are electric?")
    electric.focus()
    tab.keyboard.press("e")
    tab.keyboard.press("Control+a")
    tab.keyboard.type(corrected)  # its letters are no shortcuts here
    electric.get_by_role("button", name="Save").click()
    expect(electric).to_contain_text("Gold edited")
    tab.get_by_role("link", name="Check and publish").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("2 corrections to reviewed@1")
    tab.get_by_role("button", name="Publish version 2").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("reviewed@2")
    published = site.admin.get("/v1/datasets/reviewed/2/export?format=gold").text.splitlines()
    assert sum(line.split("\t")[0] != gold for line, gold in zip(published, golds, strict=True)) == 2

    tab.goto(board)
    tab.get_by_role("button", name="See the cost").click()
    expect(tab.locator(".lead b")).to_have_text("$0.00")
    tab.get_by_role("button", name="Re-score").click()
    expect(ranks).to_have_text(["thinker", "copier"])
    changes = tab.locator("#changes tr", has_text="thinker")
    expect(changes.get_by_role("img", name="up from 2")).to_be_visible()
    assert fits_a_phone(tab)
    changes.get_by_role("link", name="1", exact=True).click()
    expect(tab.get_by_role("heading", level=1)).to_have_text(re.compile("How many vessels are electric"))


def test_proposed_golds_are_uploaded_and_decided_on(site, tab):
    questions = [{"question_id": n, "db_id": "ferries", "question": f"Which number is {n}?"} for n in range(3)]
    site.add_dataset("drafted", questions)
    drafts = Proposal((reading("SELECT 1", 3, 1), reading("SELECT 2 -- <b>", 1, 2)), 4, "drafter")
    records = [solved(each, drafts) for each in (*questions, questions[0] | {"question": "Another?"})]
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/datasets/drafted/1")
    tab.get_by_text("Upload proposed golds").click()
    file = {"name": "drafts.jsonl", "mimeType": "text/plain", "buffer": lines(*records).encode()}
    tab.get_by_label("File of drafts").set_input_files(file)
    tab.get_by_role("button", name="Upload").click()
    expect(tab.get_by_role("status")).to_have_text("3 proposed golds entered the queue.")
    expect(tab.get_by_text("These were left out")).to_be_visible()
    cards = tab.locator(".finding")
    expect(cards.first.locator(".reading").first).to_contain_text("3 of 4 drafts agree")
    assert fits_a_phone(tab)

    newer = {"file": ("drafts.jsonl", json.dumps(solved(questions[0], NEWER)))}
    site.admin.post("/v1/datasets/drafted/1/proposals", files=newer).raise_for_status()
    cards.first.focus()
    tab.keyboard.press("a")
    expect(cards.first).to_contain_text("New gold")
    cards.nth(1).get_by_role("button", name="Take reading 2").click()
    expect(tab.locator(".decided")).to_contain_text("Proposed gold accepted")
    cards.nth(2).get_by_role("button", name="Dismiss").click()
    cards.nth(2).get_by_role("button", name="Undo").click()
    expect(tab.locator(".publishing")).to_contain_text("2 corrections ready, 1 still to decide")
    items = site.admin.get("/v1/datasets/drafted/1/questions").json()["items"]
    assert [each["revised"].get("gold_sql", "")[:8] for each in items] == ["SELECT 1", "SELECT 2", ""]


def test_an_unsure_verdict_is_ruled_on_and_the_ruling_taken_back(site, tab):
    site.add_dataset("ruled")
    run = site.add_run("ruled", "ours", [case["predicted_sql"] for case in site.cases])
    before = site.finished(run)["summary"]
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/runs/{run}")
    tab.get_by_role("link", name="Unsure").click()
    expect(tab.locator("#cases tbody tr")).to_have_count(before["unsure"])
    tab.get_by_role("link", name="Which vessels are electric?").click()
    tab.get_by_label("Why").fill("All <b>new</b> vessels are.")
    tab.get_by_role("button", name="Rule a pass").click()
    expect(tab.locator(".path li").last).to_contain_text("All <b>new</b> vessels are.")
    assert fits_a_phone(tab)
    after = site.finished(run)["summary"]
    assert (after["passed"], after["unsure"], after["ruled"]) == (before["passed"] + 1, before["unsure"] - 1, 1)
    tab.get_by_role("button", name="Take the ruling back").click()
    expect(tab.locator(".path li").last).to_contain_text("Offline judge")
    assert site.finished(run)["summary"] == before


def test_a_file_filters_and_opens_its_cases_with_no_request(site, tab, tmp_path):
    path, requests = tmp_path / "run.html", []
    databases = site.cases_file.parent / "databases"
    # Its own process, since Playwright holds this thread's event loop.
    subprocess.run([*COMMAND, "score", site.cases_file, "--databases", databases, "--html", path], check=True)
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    rows = tab.locator("#cases tbody tr:visible")
    expect(rows).to_have_count(12)
    run = site.finished(site.admin.post("/v1/runs", json={"cases": site.cases}).json()["id"])["id"]
    for words in ("1", "fail", "\u2018Electric\u2019", "?"):
        tab.get_by_label("Search the cases").fill(words)
        expect(rows).to_have_count(site.admin.get(f"/v1/runs/{run}/counts", params={"words": words}).json()["all"])
    tab.get_by_label("Show").select_option("GoldX")
    tab.get_by_label("Search the cases").fill("built first")
    expect(rows).to_have_count(1)
    rows.get_by_role("link").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Which vessel was built first?")
    tab.get_by_role("link", name="All cases").click()
    expect(rows).to_have_count(1)
    assert requests == [path.as_uri()]
