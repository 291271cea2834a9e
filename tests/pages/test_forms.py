"""No form loses what was typed, none is done twice, and messages speak of the page."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from rose_api.pages.wording import sentence, worded
from support.browsing import fits_a_phone, sign_in


def named(site, path, name):
    return [each for each in site.admin.get(path).json()["items"] if each["name"] == name]


def test_a_double_click_makes_one_run_and_one_board(site, tab):
    site.add_dataset("clicked")
    sign_in(tab, site, "curator")
    tab.get_by_label("Predictions").set_input_files(site.cases_file)
    tab.get_by_label("System").fill("clicked twice")
    tab.get_by_label("Dataset").first.select_option("clicked@1")
    tab.get_by_role("button", name="Score").dblclick()
    expect(tab.get_by_role("heading", level=1)).to_contain_text("clicked twice")
    tab.goto(f"{site.url}/leaderboards")
    tab.get_by_label("Name").fill("clicked twice")
    tab.get_by_label("Dataset").select_option("clicked@1")
    tab.get_by_role("button", name="Rank").dblclick()
    expect(tab.get_by_role("heading", level=1)).to_contain_text("clicked twice")
    assert [len(named(site, path, "clicked twice")) for path in ("/v1/runs", "/v1/leaderboards")] == [1, 1]


def test_a_form_sent_twice_with_no_script_is_done_once(site):
    client = site.visitor("submitter")
    files = {"file": ("sent twice.json", site.cases_file.read_bytes())}

    def load():
        return re.search(r'action="(/runs\?once=\w+)"', client.get("/runs").text)[1]

    def send(action):
        return site.send(client, action, files, dataset="").headers["location"]

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(send, [load()] * 3))) == 1
    send(load())  # from the page loaded anew, it is meant
    assert len(named(site, "/v1/runs", "sent twice")) == 2


def test_typed_sql_outlasts_an_error_and_an_ended_sign_in(site, tab):
    site.add_dataset("outlasting")
    key = sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/datasets/outlasting/1/questions/0")
    tab.get_by_text("Edit the gold").click()
    gold, save = tab.get_by_role("textbox", name="The gold"), tab.get_by_role("button", name="Save")
    gold.fill("SELECT nothing_such\nFROM vessel")
    save.click()
    expect(tab.get_by_role("alert")).to_contain_text("nothing_such")
    expect(gold).to_have_value("SELECT nothing_such\nFROM vessel")

    gold.fill("SELECT count(id)\nFROM vessel")
    tab.context.clear_cookies()
    save.click()
    for secret in ("a slip", key["secret"]):
        tab.get_by_label("Key").fill(secret)
        tab.get_by_role("button", name="Sign in").click()
    expect(tab.get_by_role("alert")).to_contain_text("nothing was done")
    expect(gold).to_have_value("SELECT count(id)\nFROM vessel")
    save.click()
    expect(tab.locator(".finding")).to_contain_text("Gold edited")


def test_an_upload_keeps_its_file_and_names_no_flag_or_route(site, tab):
    site.add_dataset("kept-file")
    key = sign_in(tab, site, "admin")
    lines = "\n".join(f"SELECT {n}" for n in range(len(site.cases))).encode()
    tab.get_by_label("Predictions").set_input_files({"name": "lines.sql", "mimeType": "text/plain", "buffer": lines})
    dataset, score = tab.get_by_label("Dataset").first, tab.get_by_role("button", name="Score")
    dataset.select_option("")
    score.click()
    expect(tab.get_by_role("alert")).to_have_text(re.compile(r"^Predictions: [^-]*the Dataset field\.$"))
    assert fits_a_phone(tab)  # with all of an admin's navigation

    dataset.select_option("kept-file@1")
    tab.context.clear_cookies()
    score.click()
    with tab.expect_popup() as opened:
        tab.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Key").fill(key["secret"])
    opened.value.get_by_role("button", name="Sign in").click()
    expect(opened.value.get_by_role("heading", level=1)).to_have_text("Runs")
    score.click()
    expect(tab.get_by_role("heading", level=1)).to_contain_text("lines")


def test_what_was_typed_is_shown_when_its_page_has_gone(site):
    back = {"_form": "edit", "_page": "/datasets/gone/1"}
    typed = {"question_id": "1", "action": "edit", "sql": "SELECT 1 AS mine"}
    response = site.send(site.visitor("curator"), "/datasets/gone/1", **back, **typed)
    assert response.status_code == 404 and "<pre>SELECT 1 AS mine</pre>" in response.text


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "db_id: no database is called x. See GET /v1/databases.",
            "db_id: no database is called x. See the Databases page.",
        ),
        ("Raise --max-cases.", "Raise the service's “max cases” setting."),
        (
            "--dataset is empty. Name a model with --judge PROVIDER/MODEL.",
            "The Dataset field is empty. Name a model with the Judge field.",
        ),
        (
            "the text 'SELECT 1 --dataset' and `rose score --json`",
            "the text 'SELECT 1 --dataset' and `rose score --json`",
        ),
    ],
)
def test_flags_and_routes_are_put_in_the_pages_words(message, expected):
    assert worded(message) == expected


@pytest.mark.parametrize(
    ("message", "expected"), [("the key is bad", "The key is bad."), ("It is gone!.", "It is gone!")]
)
def test_a_message_is_made_a_sentence(message, expected):
    assert sentence(message) == expected
