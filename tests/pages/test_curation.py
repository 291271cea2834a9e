"""A curator's work, in Chromium."""

import json
import subprocess
import threading
import uuid

import pytest
from playwright.sync_api import expect

from support.browsing import fits_a_phone, sign_in
from support.model_server import Fault, ModelServer
from support.scenes import COMMAND

OLDEST = "SELECT name FROM vessel ORDER BY built LIMIT 1"
SECOND = "SELECT 'Puffin' AS oldest"
NONE = "SELECT name FROM vessel WHERE 0"


def question(number, text, gold):
    return {"question_id": number, "db_id": "ferries", "question": text, "gold_sql": gold}


QUESTIONS = [
    question(1, "Which vessel was built first?", [OLDEST, SECOND]),
    question(2, "Name the ports.", "SELECT name FROM port"),
    question(3, "Which ferry is the finest?", None),
]


class Desk:
    """A dataset with a curator in the browser, and a colleague who uses the routes."""

    def __init__(self, site, tab):
        self.site, self.tab, self.name = site, tab, f"c{uuid.uuid4().hex[:8]}"
        self.key = sign_in(tab, site, "curator")

    def open(self, cases=QUESTIONS, *, audit=True, query="?show=all"):
        self.site.add_dataset(self.name, cases)
        if audit:
            self.site.finished(self.site.admin.post("/v1/audits", json={"dataset": self.name}).json()["id"])
        self.tab.goto(f"{self.site.url}/datasets/{self.name}/1{query}")

    def card(self, number):
        return self.tab.locator(".finding").filter(has_text=f"Question {number} ·")

    def form(self, number, title):
        self.card(number).get_by_text(title).first.click()
        return self.card(number).locator(".deciding details[open]")

    def save(self, form, sql=None, button="Save"):
        if sql:
            form.locator("textarea").fill(sql)
        self.press(form, button)

    def press(self, within, button):
        with self.tab.expect_navigation():
            within.get_by_role("button", name=button).click()

    def colleague(self, number, action, **body):
        body |= {"question_id": number, "action": action}
        self.site.admin.post(f"/v1/datasets/{self.name}/1/decisions", json=body).raise_for_status()

    def saved(self, number, version=1):
        items = self.site.admin.get(f"/v1/datasets/{self.name}/{version}/questions").json()["items"]
        return next(each for each in items if each["question_id"] == number)


@pytest.fixture
def desk(site, tab):
    return Desk(site, tab)


@pytest.fixture
def refused_desk(site, browser):
    """Chromium logs a refusal's status as an error, so this tab's console is not watched."""
    with browser.new_context() as context:
        yield Desk(site, context.new_page())


def test_forms_start_from_the_saved_state_and_show_every_gold(desk):
    desk.open()
    edited = "SELECT name FROM port ORDER BY name"
    desk.save(desk.form(2, "Edit the gold"), edited)
    form = desk.form(2, "Edit the gold")
    expect(form.locator("textarea")).to_have_value(edited)
    form.get_by_label("Note").fill("Sorted.")
    desk.save(form)
    for label, text in (("Question", "Name every port."), ("Note", "Clearer.")):
        form = desk.form(2, "Rewrite the question")
        form.get_by_label(label).fill(text)
        desk.save(form)
    saved = desk.saved(2)
    assert (saved["revised"]["gold_sql"], saved["revised"]["question"]) == (edited, "Name every port.")
    assert [each["note"] for each in saved["decisions"]] == ["", "Sorted.", "", "Clearer."]

    expect(desk.card(1).locator(".pair h3")).to_have_text(["Gold 1", "Proposed fix", "Gold 2"])
    fix = desk.saved(1)["finding"]["fix"]
    desk.press(desk.card(1), "Keep both")
    assert desk.saved(1)["revised"]["gold_sql"] == [OLDEST, SECOND, fix]
    desk.press(desk.card(1), "Undo")
    desk.press(desk.card(1), "Accept the fix")
    assert desk.saved(1)["revised"]["gold_sql"] == [fix, SECOND]
    desk.save(desk.form(1, "Edit gold 2"), "SELECT 'Tern'")
    assert desk.saved(1)["revised"]["gold_sql"] == [fix, "SELECT 'Tern'"]
    assert fits_a_phone(desk.tab)
    desk.press(desk.card(1), "Remove gold 2")
    assert desk.saved(1)["revised"]["gold_sql"] == fix


def test_a_stale_dismissal_save_or_publish_is_refused_and_the_text_kept(refused_desk):
    desk, tab = refused_desk, refused_desk.tab
    desk.open(query="?show=undecided")
    desk.colleague(1, "edit", sql="SELECT 'Theirs'")
    desk.press(desk.card(1), "Dismiss")
    expect(tab.get_by_role("alert")).to_contain_text("admin decided on this question after you read it")
    assert desk.saved(1)["state"] == "corrected"

    form = desk.form(1, "Edit gold 1")
    desk.colleague(1, "edit", sql="SELECT 'Theirs again'")
    desk.save(form, "SELECT 'Ours'", "Try it")  # a trial must not make a stale form fresh
    desk.save(form)
    expect(form.get_by_role("alert")).to_contain_text("nothing was saved")
    expect(desk.card(1).locator(".pair")).to_contain_text("Theirs again")
    tab.context.clear_cookies()
    desk.save(form)
    tab.get_by_label("Key").fill(desk.key["secret"])
    desk.press(tab, "Sign in")
    expect(form.locator("textarea")).to_have_value("SELECT 'Ours'")
    desk.save(form)
    assert desk.saved(1)["revised"]["gold_sql"] == ["SELECT 'Ours'", SECOND]

    tab.goto(f"{desk.site.url}/datasets/{desk.name}/1/publish")
    desk.colleague(2, "edit", sql="SELECT 'Unseen'")
    desk.press(tab, "Publish version 2")
    expect(tab.get_by_role("alert")).to_contain_text("The corrections have changed")
    expect(tab.locator("article").first).to_contain_text("Unseen")
    desk.press(tab, "Publish version 2")
    expect(tab.get_by_role("heading", level=1)).to_have_text(f"{desk.name}@2")

    tab.get_by_role("link", name="All questions").click()
    form = desk.form(2, "Edit the gold")
    desk.site.add_dataset(desk.name, QUESTIONS[:2])
    desk.save(form, "SELECT 'Too late'")
    expect(tab.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(tab.get_by_text("Version 3 is newer")).to_have_count(1)
    assert "Too late" in tab.content()


def test_an_unchanged_gold_is_no_correction_warnings_stay_and_undo_is_no_dismissal(refused_desk):
    desk, tab = refused_desk, refused_desk.tab
    desk.open()
    form = desk.form(2, "Edit the gold")
    desk.save(form)
    expect(form.get_by_role("alert")).to_contain_text("unchanged")
    tab.get_by_role("link", name="Back to the queue").click()
    expect(tab.locator(".publishing")).to_have_count(0)

    desk.save(desk.form(1, "Edit gold 1"), NONE)
    expect(tab.get_by_text("The new gold returns no rows.")).to_be_in_viewport()
    tab.get_by_role("link", name="Back to the queue").click()
    expect(tab.locator(".publishing")).to_contain_text("1 correction ready, 1 with a warning")
    tab.get_by_role("link", name="Check and publish").click()
    expect(tab.locator("article")).to_contain_text("The new gold returns no rows.")
    assert fits_a_phone(tab)

    tab.get_by_role("link", name="Back to the queue").click()
    desk.press(desk.card(1), "Undo")
    expect(tab.locator(".lead b")).to_have_text("1")
    expect(desk.card(1)).not_to_contain_text("Dismissed")
    desk.card(1).get_by_text("History (2)").click()
    expect(desk.card(1).locator(".history .proof").first).to_contain_text("undone")

    tab.get_by_role("link", name="To decide").click()
    desk.press(desk.card(1), "Dismiss")
    expect(tab.get_by_role("status")).to_contain_text("Dismissed: question 1")
    with tab.expect_navigation():
        tab.keyboard.press("u")
    expect(desk.card(1)).to_be_focused()

    asked = []
    tab.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    draft = desk.form(1, "Rewrite the question").get_by_label("Hint")
    draft.fill("Half typed")
    desk.card(1).get_by_role("button", name="Dismiss").click()
    with tab.expect_event("dialog"):
        tab.get_by_role("link", name="No gold").click(no_wait_after=True)
    expect(draft).to_have_value("Half typed")
    assert (asked, desk.saved(1)["state"]) == (["confirm", "beforeunload"], "open")
    desk.press(desk.card(1).locator(".deciding details[open]"), "Save")
    expect(desk.card(1)).to_contain_text("Gold 1 is flagged as wrong, and stays")

    tab.get_by_role("link", name="Back to the queue").click()
    tab.get_by_role("link", name="No gold").click()
    desk.press(desk.card(3), "Drop the question")
    tab.get_by_role("link", name="Check and publish").click()
    expect(tab.locator("article").last).to_contain_text("dropped from the next version")
    desk.press(tab, "Publish version 2")
    expect(tab.locator(".empty")).to_contain_text("1 question has not been audited")
    tab.get_by_role("link", name="All versions").click()
    expect(tab.get_by_role("link", name="gold lines")).to_have_count(1)
    expect(tab.locator("article").last).to_contain_text("no gold query")


def test_an_unaudited_question_is_found_and_its_query_tried_before_it_is_saved(desk):
    desk.open([*QUESTIONS, question(4, "How tall?", "SELECT 1") | {"db_id": "towers"}], audit=False, query="")
    tab = desk.tab
    for words, db_id, found in (
        ("", "towers", "How tall?"),
        ("2", "", "ports"),
        ("FINEST which ", "ferries", "finest"),
    ):
        tab.get_by_role("searchbox").fill(words)
        tab.get_by_label("Database").select_option(db_id)
        desk.press(tab, "Search")
        expect(tab.locator(".finding h2")).to_contain_text([found])
        expect(tab.locator(".finding")).to_have_count(1)
    form = desk.form(3, "Give it a gold")
    desk.save(form, "SELECT name FROM vessel", "Try it")
    expect(form.get_by_role("status")).to_contain_text("Tried, and not saved")
    assert form.locator("tbody tr").count() > 5
    assert (desk.saved(3)["decisions"], fits_a_phone(tab)) == ([], True)
    desk.save(form)
    assert desk.saved(3)["revised"]["gold_sql"] == "SELECT name FROM vessel"
    tab.get_by_role("link", name="Back to the queue").click()
    expect(tab.get_by_role("searchbox")).to_have_value("FINEST which ")


def test_keys_act_only_on_a_card_in_view_and_cross_pages(desk):
    desk.open([question(number, f"Which is oldest? ({number})", OLDEST) for number in range(27)], query="")
    tab = desk.tab
    tab.keyboard.press("j")
    expect(desk.card(0)).to_be_focused()
    desk.card(24).evaluate("card => card.scrollIntoView()")
    for key in "adj":
        tab.keyboard.press(key)
    expect(desk.card(24)).to_be_focused()
    for key, number in (("j", 25), ("k", 24), ("d", 25), ("a", 26)):
        with tab.expect_navigation():
            tab.keyboard.press(key)
        expect(desk.card(number)).to_be_focused()
        expect(desk.card(number)).to_be_in_viewport()
    assert [desk.saved(number)["state"] for number in (0, 24, 25)] == ["open", "dismissed", "corrected"]


def test_a_model_audit_fails_with_its_cause_resumes_and_never_hides_the_queue(desk):
    tab, going, refused = desk.tab, threading.Event(), {"Name the ports.", "built first"}

    def script(call):
        if any(text in call.content for text in refused):
            return Fault(401)
        going.wait(60)
        if call.stage == "readings":
            return {"action": "write", "readings": [{"meaning": "As asked.", "sql": SECOND, "likelihood": 0.9}]}
        wrong = {"reason": "A model objects.", "kind": "other", "fix": "SELECT 'Tern'", "p_gold_wrong": 0.9}
        return wrong | {"p_ambiguous": 0} | ({} if "built first" in call.content else {"p_gold_wrong": 0.1})

    with ModelServer(script) as model:
        body = {"model": f"compatible/{desk.name}", "base_url": model.url, "price": [1, 1]}
        judge = desk.site.admin.post("/v1/judges", json=body).raise_for_status().json()["name"]
        desk.open(audit=False, query="")
        tab.get_by_label("Judge").select_option(judge)
        desk.press(tab, "Start an audit")
        expect(tab.get_by_role("alert")).to_contain_text("The judge refused the API key")
        expect(tab.get_by_role("alert")).to_be_in_viewport()
        assert fits_a_phone(tab)
        tab.get_by_role("link", name="Flagged").click()
        expect(tab.locator("main")).not_to_contain_text("audited yet")

        refused.clear()
        desk.press(tab, "Retry")
        tab.get_by_role("link", name="All questions").click()
        desk.save(desk.form(3, "Give it a gold"), SECOND)
        expect(tab.get_by_role("progressbar")).to_be_visible()
        typing = desk.form(2, "Edit the gold").locator("textarea")
        typing.fill("SELECT 'half typed")
        going.set()
        expect(tab.locator(".figures")).to_contain_text("of 1 flagged")
        expect(tab.get_by_role("progressbar")).to_have_count(0)
        expect(typing).to_have_value("SELECT 'half typed")
        tab.get_by_role("link", name="Show the newest findings").click()
        expect(desk.card(1)).to_contain_text("A model objects.")
        expect(tab.get_by_role("alert")).to_have_count(0)


def test_a_twin_dataset_keeps_its_own_decisions_and_cannot_rewrite_a_published_record(desk):
    tab, site, twin = desk.tab, desk.site, f"{desk.name}-twin"
    site.add_dataset(twin, QUESTIONS)
    desk.open(audit=False)
    desk.colleague(2, "edit", sql="SELECT 'Published'")
    site.admin.post(f"/v1/datasets/{desk.name}/1/publish").raise_for_status()
    tab.goto(f"{site.url}/datasets/{twin}/1")
    expect(desk.card(2)).not_to_contain_text("Published")
    desk.save(desk.form(2, "Edit the gold"), "SELECT 'Elsewhere'")
    tab.goto(f"{site.url}/datasets/{desk.name}/2")
    tab.get_by_role("link", name="1 correction").click()
    expect(tab.locator("article")).to_contain_text("Published in version 2")
    expect(tab.locator("article pre")).to_have_text(["SELECT name FROM port", "SELECT 'Published'"])


def test_an_upload_says_which_corrections_lapsed(desk):
    desk.open(audit=False)
    for number in (1, 2):
        desk.colleague(number, "edit", sql=f"SELECT {number}")
    desk.site.add_dataset(desk.name, QUESTIONS[1:])
    desk.tab.goto(f"{desk.site.url}/datasets/{desk.name}/2")
    expect(desk.tab.locator(".publishing")).to_contain_text("1 correction ready")
    desk.tab.get_by_role("link", name="1 unpublished correction lapsed").click()
    expect(desk.tab.locator("article h2")).to_have_text(["Which vessel was built first?"])


def test_the_audit_file_filters_and_says_what_it_is_of(site, tab, tmp_path):
    dataset, page = tmp_path / "harbour.json", tmp_path / "audit.html"
    odd = question(99, "How tall?", "SELECT 1") | {"db_id": "towers", "now": "soon"}  # its warning names the file
    dataset.write_text(json.dumps([*site.cases, odd]))
    flags = "--databases", site.cases_file.parent / "databases", "--html", page
    # Its own process, since Playwright holds this thread's event loop.
    assert subprocess.run([*COMMAND, "audit", dataset, *flags], capture_output=True).returncode == 3
    assert "harbour.json: now is ignored" in page.read_text()
    assert not any(str(folder) in page.read_text() for folder in (tmp_path, site.folder))
    tab.goto(page.as_uri())
    expect(tab.get_by_role("heading", level=1)).to_have_text("Audit of harbour.json")
    expect(tab.locator("main > header")).to_contain_text("UTC")
    assert tab.locator(".finding:visible").count() > 1
    tab.get_by_label("Search the findings").fill("first built ")
    expect(tab.locator(".finding:visible h2")).to_have_text(["Which vessel was built first?"])
