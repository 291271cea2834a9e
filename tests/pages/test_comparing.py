import html
import re

import pytest
from playwright.sync_api import expect

from support.browsing import fits_a_phone, sign_in


def numbers(name, count=30):
    return [{"db_id": "ferries", "question": f"What is {name} {n}?", "SQL": f"SELECT {n}"} for n in range(count)]


def answers(right, count=30):
    """None is the gold's own text, which would put the run in doubt."""
    return [f"SELECT ({n if n in right else n + 1000})" for n in range(count)]


def test_two_runs_are_compared_and_a_score_is_followed_over_time(site, tab):
    site.add_dataset("nightly", numbers("night"))
    first = site.add_run("nightly", "assistant", answers(range(29)))
    site.add_run("nightly", "assistant", answers(range(28)))
    site.add_dataset("nightly", numbers("night", 31))
    last = site.add_run("nightly", "assistant", answers([0, 1, 28], 31))
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/runs/{last}")
    tab.get_by_role("link", name="Compare").click()
    expect(tab.locator("#outcome")).to_contain_text(re.compile(r"-83.33\s*more than noise"))
    expect(tab.get_by_text("Not compared: 1 question that the baseline lacks.")).to_be_visible()
    expect(tab.get_by_role("link", name="Broken 26")).to_be_visible()
    assert fits_a_phone(tab)

    tab.get_by_label("Baseline").select_option(first)
    tab.get_by_role("button", name="Compare").click()
    tab.get_by_role("link", name="Next").click()
    expect(tab.get_by_text("21 to 26 of 26")).to_be_visible()
    expect(tab.get_by_role("link", name="Fixed 0")).to_be_visible()
    card = tab.locator("article").first
    expect(card.locator("pre")).to_have_text(["SELECT (22)", "SELECT (1022)"])
    card.get_by_role("link", name="Open the case").first.click()
    expect(tab).to_have_url(f"{site.url}/runs/{first}/cases/22")

    tab.go_back()
    tab.get_by_role("link", name="Score over time").click()
    expect(tab.locator("tbody b")).to_have_text(["9.68", "93.33", "96.67"])
    expect(tab.locator("tbody tr").nth(1)).to_contain_text("Dataset: nightly@1 → nightly@2")
    assert [tab.locator(f".series .{part}").count() for part in ("rose", "trend", "break")] == [3, 1, 1]
    assert fits_a_phone(tab)


def main_of(client, path):
    return html.unescape(client.get(path).raise_for_status().text.partition("<main")[2])


def test_a_wrong_upload_is_marked_and_is_no_default_baseline_unless_that_would_tell(site):
    site.add_dataset("mistaken", numbers("mistake", 6), hidden="true")
    secret = site.new_key("submitter")["secret"]
    client, owner, curator = site.client(secret), site.signed_in(secret), site.visitor("curator")
    others = [{"question_id": n, "question": f"Who is {n}?", "predicted_sql": "SELECT -1"} for n in range(6)]
    sent = answers([0], 6), [f"SELECT {n}" for n in range(6)], others, answers(range(3), 6)
    first, golds, astray, last = (site.add_run("mistaken", "bot", each, client) for each in sent)

    def baselines(client):
        history = client.get(f"/v1/runs/{last}/history").json()["items"]
        default = client.get(f"/v1/runs/{last}/comparison").json()["baseline"]["id"]
        return default, [(each["previous"], len(each["grave_warnings"])) for each in history]

    assert baselines(site.admin) == (first, [(first, 0), (None, 1), (None, 1), (None, 0)])
    assert baselines(client) == (astray, [(astray, 0), (golds, 0), (first, 0), (None, 0)])
    compared = [f"/runs/{last}/compare?baseline={each}" for each in (golds, astray)]
    for path in ("/runs?dataset=mistaken", f"/runs/{last}/history", *compared):
        assert re.search("own gold|ask other questions", main_of(curator, path))
        assert not re.search("own gold|other questions|in doubt", main_of(owner, path))
    assert main_of(curator, f"/runs/{last}/history").count('<line class="trend"') == 1
    assert ">Most of the records ask" in main_of(curator, f"/runs/{astray}")
    page = main_of(curator, f"/runs/{last}/compare")
    assert 'aria-current="true">Fixed 2' in page and f"bot {first[:8]}" in page


def test_runs_with_no_dataset_have_a_history_that_says_in_words_what_changed(site):
    for count in (1, 2):
        cases = [each | {"predicted_sql": "SELECT 0"} for each in numbers("loose", count)]
        run = site.finished(site.admin.post("/v1/runs", json={"cases": cases, "name": "loose"}).json()["id"])["id"]
    curator = site.visitor("curator")
    assert f"/runs/{run}/history" in main_of(curator, f"/runs/{run}")
    assert "Other questions or golds" in main_of(curator, f"/runs/{run}/history")


def test_a_submitters_pages_show_no_hidden_case_and_no_rivals_run(site):
    site.add_dataset("veiled", numbers("secret"), hidden="true")
    key = site.new_key("submitter")
    client, visitor = site.client(key["secret"]), site.signed_in(key["secret"])
    rival = site.add_run("veiled", "rival", answers(range(30)))
    before = site.add_run("veiled", "mine", answers(range(10)), client)
    assert "no earlier complete run" in visitor.get(f"/runs/{before}/compare").text
    runs = [site.add_run("veiled", "mine", answers(right), client) for right in (range(18), range(12, 30))]
    for change in ("broken", "fixed", "unscored", "left_out", "removed"):
        pages = [visitor.get(f"/runs/{run}/compare", params={"baseline": before, "change": change}) for run in runs]
        outcomes = {page.text.partition("<main")[2].partition("</form>")[2] for page in pages}
        assert len(outcomes) == 1 and "+26.67" in outcomes.pop()
    for page in (*pages, visitor.get(f"/runs/{before}/history")):
        assert not re.search(f"What is secret|SELECT|{rival}", page.text.partition("<main")[2])
    assert visitor.get(f"/runs/{before}/compare", params={"baseline": rival}).status_code == 404
    assert "What is secret" in site.visitor("curator").get(f"/runs/{runs[1]}/compare?baseline={before}").text


LONG = "a-long-family-of-systems-with-one-prefix-"


@pytest.fixture
def write(cli, garden, tab):
    """Runs a command on three systems, with absolute paths, and opens its HTML file."""
    questions = [
        {"question_id": 0, "db_id": "garden", "question": "Which plants grow here?", "SQL": "SELECT name FROM plant"},
        {"question_id": 1, "db_id": "garden", "question": "How many beds hold plants?", "SQL": "SELECT no FROM plant"},
        {"question_id": 2, "db_id": "garden", "question": "Which plants are tall?", "SQL": "SELECT tall FROM plant"},
        {"question_id": 3, "db_id": "absent", "question": "Who is away?", "SQL": "SELECT 1", "now": "soon"},
    ]
    (garden.folder / "systems").mkdir()
    for name, sql in ((f"{LONG}small", "SELECT 0"), (f"{LONG}large", "SELECT name FROM plant"), ("other", "SELECT 1")):
        garden.write([{"question_id": 0, "predicted_sql": sql, "gold_sql": "SELECT 'old'"}], f"systems/{name}.json")

    def write(command, *flags, size=4):
        dataset, file = garden.write(questions[:size], "spring.json"), garden.folder / f"{command}.html"
        given = {
            "score": [garden.folder / "systems/other.json", "--dataset", dataset],
            "audit": [dataset, "--submissions", garden.folder / "systems"],
            "leaderboard": [garden.folder / "systems", "--dataset", dataset],
        }
        run = cli(command, *given[command], "--databases", garden.databases, "--html", file, "--json", *flags)
        tab.goto(file.as_uri())
        return run, file

    return write


@pytest.mark.parametrize(
    ("command", "items", "words"),
    [
        ("score", "#cases tbody tr", " tall  WHICH "),
        ("audit", "article", " tall  WHICH "),
        ("leaderboard", "#ranks tbody tr", " large  FAMILY "),
    ],
)
def test_a_file_says_what_it_is_about_and_can_be_searched(write, tab, garden, command, items, words):
    run, file = write(command)
    assert str(garden.folder) in run.out + run.err and str(garden.folder) not in file.read_text()
    header = tab.locator("main header").first
    for text in ("spring.json", re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC"), *["other"] * (command == "score")):
        expect(header).to_contain_text(text)
    shown = tab.locator(f"{items}:visible")
    everything = shown.count()
    tab.get_by_role("searchbox").fill(words)
    expect(shown).to_have_count(1)
    expect(tab.locator("#sieve output")).to_have_text(f"1 of {everything}")
    tab.get_by_role("searchbox").fill(" ")
    expect(shown).to_have_count(everything)


def test_on_a_phone_a_board_keeps_whole_names_intervals_and_earlier_scores(write, tab, garden):
    old, _ = write("leaderboard", size=1)
    garden.write([{"question_id": 0, "predicted_sql": "SELECT name FROM plant"}], "systems/other.json")
    write("leaderboard", "--baseline", old.json["id"], size=1)
    assert fits_a_phone(tab)
    tab.set_viewport_size({"width": 375, "height": 700})
    assert "0.00 → 100.00" in " ".join(tab.locator("#changes").inner_text().split())
    row = tab.locator("#ranks tbody tr").first.inner_text()
    assert "20.65 to 100.00" in row and "1 to 3" in row
    labels = tab.locator(".chart .label")
    expect(labels).to_contain_text([f"{LONG}large", "other", f"{LONG}small"], use_inner_text=True)
    assert labels.evaluate_all("labels => labels.every((label) => label.scrollWidth <= label.clientWidth)")
